"""The table of losses. Their formulas are in _kernels/losses.pxd."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastsgd._kernels.losses import LossKind, evaluate_rows
from fastsgd.core.targets import Targets
from fastsgd.core.threads import map_range


class Traits(NamedTuple):
    classifies: bool
    regresses: bool
    bounded_slope: bool
    curvature: float | None  # The largest second derivative; None for a loss with a kink.
    parameter: str | None = None  # The estimator parameter that shapes it.


LOSSES = {
    "hinge": Traits(True, False, True, None),
    "perceptron": Traits(True, False, True, None),
    "squared_hinge": Traits(True, False, False, 2.0),
    "modified_huber": Traits(True, False, True, 2.0),
    "log_loss": Traits(True, False, True, 0.25),
    "multinomial": Traits(False, False, True, 0.5),  # Reached through multi_class, not by name.
    "squared_error": Traits(True, True, False, 1.0),
    "huber": Traits(True, True, True, 1.0, "epsilon"),
    "epsilon_insensitive": Traits(True, True, True, None, "epsilon"),
    "squared_epsilon_insensitive": Traits(True, True, False, 2.0, "epsilon"),
    "poisson": Traits(False, True, False, np.inf),
    "quantile": Traits(False, True, True, None, "quantile"),
}


@dataclass(frozen=True, slots=True)
class Loss:
    name: str
    parameter: float = 0.0

    @property
    def traits(self) -> Traits:
        return LOSSES[self.name]

    def for_kernel(self) -> dict[str, float]:
        return {
            "kind": LossKind[self.name.upper()],
            "parameter": self.parameter,
            "bounded_slope": self.traits.bounded_slope,
        }

    def evaluate(self, targets: Targets, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, summed over outputs, and its slopes. Neither is weighted."""
        return evaluate_rows(self.for_kernel(), targets, np.ascontiguousarray(scores, np.float64))

    def mean(self, targets: Targets, scores: np.ndarray) -> float:
        """The weighted mean loss. `scores` is rows x outputs, or one row that stands for all."""
        scores = np.broadcast_to(scores, (len(targets), targets.outputs))

        def total(start: int, stop: int) -> float:
            part = targets.take(slice(start, stop))
            weight = part.total_weight()
            return weight and weight * part.mean(self.evaluate(part, scores[start:stop])[0])

        return sum(map_range(total, len(targets), 4 * scores.size)) / targets.total_weight()
