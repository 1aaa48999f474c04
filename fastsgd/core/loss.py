"""All that is known of each loss. Its formula is in _kernels/losses.pxd."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from fastsgd._kernels.losses import LossKind, evaluate_rows
from fastsgd.core.probabilities import of_clipped_scores, of_log_odds, of_softmax
from fastsgd.core.threads import map_range

if TYPE_CHECKING:
    from fastsgd.core.targets import Targets

Scores = TypeVar("Scores", float, np.ndarray)


@dataclass(frozen=True, slots=True)
class Loss:
    name: str  # In capitals, that of its kind in the kernels.
    curvature: float | None  # The largest second derivative; None for a loss with a kink.
    classifies: bool = False
    regresses: bool = False
    bounded_slope: bool = False
    shaped_by: str | None = None  # The estimator's parameter that gives `parameter`.
    parameter: float = 0.0
    power: float = 0.0  # With a log link, y's variance grows as its mean to this power; else 0.
    quadratic: bool = False
    logistic: bool = False  # It never reaches 0, and its best constant is the log odds.
    joint: bool = False  # One loss for all outputs, and not a sum over them.
    margin: float | None = None  # The y * score from which it is 0.
    probabilities: Callable[[np.ndarray, bool, bool], np.ndarray] | None = None

    @property
    def smooth(self) -> bool:
        return self.curvature is not None

    @property
    def least_at_zero(self) -> bool:
        """Weights of 0 are its optimum, so only its steps and its mistakes mean anything."""
        return self.margin == 0

    @property
    def insensitive(self) -> bool:
        """It is the distance from a range of scores, as passive-aggressive steps need."""
        return self.classifies and not self.smooth and not self.least_at_zero

    def shaped(self, parameter: float) -> "Loss":
        if self.shaped_by != "power":
            return replace(self, parameter=parameter)
        ends = {loss.power: loss for loss in LOSSES.values() if not loss.shaped_by}
        return ends.get(parameter) or replace(self, parameter=parameter, power=parameter)

    def prediction(self, scores: Scores) -> Scores:
        return np.exp(scores) if self.power else scores

    def score_for(self, prediction: Scores, least: float = 1.0) -> Scores:
        """The inverse of `prediction`. A log link takes `least` in place of 0."""
        return np.log(prediction + least * (prediction == 0)) if self.power else prediction

    def slope_unit(self, score: float) -> float:
        """How slopes and curvatures grow with the score: under a log link, as a power of y."""
        return float(np.exp((2 - self.power) * score)) if self.power else 1.0

    def require_valid(self, y: np.ndarray) -> None:
        if not self.power:
            return
        positive = self.power == 2
        if (invalid := y <= 0 if positive else y < 0).any():
            raise ValueError(
                f"loss={self.name!r} needs y {'>' if positive else '>='} 0, but row "
                f"{invalid.argmax()} is {'negative' if y[invalid.argmax()] else '0'}."
            )

    def as_struct(self) -> dict[str, float]:
        return {
            "kind": LossKind[self.name.upper()],
            "parameter": self.parameter,
            "power": self.power,
            "bounded_slope": self.bounded_slope,
        }

    def evaluate(self, targets: "Targets", scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, summed over outputs, and its slopes, at its whole scores. Unweighted."""
        return evaluate_rows(self.as_struct(), targets, np.ascontiguousarray(scores, np.float64))

    def mean(self, targets: "Targets", scores: np.ndarray) -> float:
        """The weighted mean loss of a model's scores: rows x outputs, or one row for all."""
        scores = np.broadcast_to(scores, (len(targets), targets.outputs))

        def total(start: int, stop: int) -> float:
            part = targets.take(slice(start, stop))
            weight, whole = part.total_weight(), part.with_offset(scores[start:stop])
            return weight and weight * part.mean(self.evaluate(part, whole)[0])

        return sum(map_range(total, len(targets), 4 * scores.size)) / targets.total_weight()


_of_classes = partial(Loss, classifies=True)
_of_numbers = partial(Loss, regresses=True)
_of_both = partial(Loss, classifies=True, regresses=True)
_RECORDS = (
    _of_classes("hinge", None, bounded_slope=True, margin=1),
    _of_classes("perceptron", None, bounded_slope=True, margin=0),
    _of_classes("squared_hinge", 2.0, margin=1),
    _of_classes(
        "modified_huber", 2.0, bounded_slope=True, margin=1, probabilities=of_clipped_scores
    ),
    _of_classes("log_loss", 0.25, bounded_slope=True, logistic=True, probabilities=of_log_odds),
    # Reached through multi_class, and not by its name.
    Loss(
        "multinomial", 0.5, bounded_slope=True, logistic=True, joint=True, probabilities=of_softmax
    ),
    _of_both("squared_error", 1.0, quadratic=True),
    _of_both("huber", 1.0, bounded_slope=True, shaped_by="epsilon"),
    _of_both("epsilon_insensitive", None, bounded_slope=True, shaped_by="epsilon"),
    _of_both("squared_epsilon_insensitive", 2.0, shaped_by="epsilon"),
    _of_numbers("quantile", None, bounded_slope=True, shaped_by="quantile"),
    _of_numbers("poisson", np.inf, power=1.0),
    _of_numbers("tweedie", np.inf, shaped_by="power", power=1.5),
    _of_numbers("gamma", np.inf, power=2.0),
)
LOSSES = {loss.name: loss for loss in _RECORDS}
