"""The training state of a stochastic solver. Kernels borrow it; Python owns all of it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels.rows import KEPT_BYTES
from fastsgd.core.arrays import aligned_copy, aligned_zeros
from fastsgd.core.linear import score_rows
from fastsgd.core.losses import Loss
from fastsgd.core.penalty import Penalty
from fastsgd.core.rows import Rows
from fastsgd.core.statistics import Statistics, no_statistics
from fastsgd.core.targets import Targets
from fastsgd.core.threads import map_range

Tally = dict[str, float]


def empty_tally() -> Tally:
    return {"loss": 0.0, "mistakes": 0.0, "weight": 0.0, "product": 1.0}


def add_tallies(tallies: Sequence[Tally]) -> Tally:
    """Of finished tallies, whose product has gone into the loss."""
    return {key: sum((t[key] for t in tallies), 0.0) for key in ("loss", "mistakes", "weight")}


@dataclass(frozen=True, slots=True)
class Recipe:
    """What is minimised, and by which step rule."""

    loss: Loss
    penalty: Penalty
    fit_intercept: bool = True
    rule: str = "auto"
    eta0: float = 0.01
    power_t: float = 0.5
    alpha: float = 1e-4  # Sets the optimal schedule, with or without a penalty.
    average: int = 0  # The row at which averaging starts; 0 for never.

    @property
    def average_from(self) -> float:
        return self.average or np.inf

    @property
    def layout(self) -> tuple[object, ...]:
        """State built under one recipe keeps its meaning under another of the same layout."""
        return self.rule, self.average, self.fit_intercept, self.loss.name, bool(self.penalty.l1)


class Learner(ABC):
    """`weights` is columns x slots x outputs, `intercepts` slots x outputs.

    Slot 0 is the weight; a rule keeps its state in the others. Every slot is such that the mean
    of two copies that took equally many steps is a valid state: that is how threads merge.
    """

    def __init__(
        self, recipe: Recipe, shape: tuple[int, int, int], dtype: DTypeLike, regression: bool
    ) -> None:
        self.recipe, self.regression = recipe, regression
        self.weights = aligned_zeros(shape, dtype)
        self.intercepts = aligned_zeros((3, shape[2]))
        self.clock = {"steps": 0.0, "rows": 0.0, "rows_per_step": 1.0, "mean_count": 0.0}
        self.statistics: Statistics = no_statistics()
        self.streaming = True
        self.far_weights = False  # Whether kernels prefetch weights. It never changes a result.

    @abstractmethod
    def run(self, rows: Rows, targets: Targets, order: np.ndarray, tally: Tally) -> Tally:
        """Take one step for each row in `order`, and add their losses to the tally."""

    @abstractmethod
    def read_out(self, records: np.ndarray) -> np.ndarray:
        """The model's weights, for some rows of `weights`."""

    @abstractmethod
    def intercept(self) -> np.ndarray: ...

    @abstractmethod
    def start_from(self, weights: np.ndarray | None, intercept: np.ndarray) -> None:
        """Take these as the current model. The step sizes carry on; the mean starts again."""

    def monitored(self, records: np.ndarray) -> np.ndarray:
        """The weights whose losses the tally adds up."""
        return self.read_out(records)

    def prepare_warm_start(self, rows: Rows) -> None:  # noqa: B027
        """A look at all the data, in any number of calls, before a fit that does not start at 0."""

    def study(self, rows: Rows, counted: np.ndarray) -> None:  # noqa: B027
        """Amend the `statistics` of a fit, which describe the rows as they are stored."""

    def work_per_row(self, rows: Rows) -> int:
        """About how many weights a step touches for each output."""
        return rows.n_stored // rows.n_rows

    def finished(self) -> "Learner":
        """The state to keep when a fit is over."""
        return self

    def slow_down(self) -> bool:
        """On a plateau: True if training should go on with smaller steps."""
        return False

    def problem(self) -> dict[str, object]:
        recipe = self.recipe
        return {
            "loss": recipe.loss.for_kernel(),
            "l1": recipe.penalty.l1,
            "l2": recipe.penalty.l2,
            "fit_intercept": recipe.fit_intercept,
            "regression": self.regression,
            "streaming": self.streaming,
            "far_weights": self.far_weights,
        }

    def scratch(self) -> np.ndarray:
        return aligned_zeros((KEPT_BYTES // 8 + 5 * self.intercepts.shape[1],))

    def coefficients(self, threads: int = 1) -> np.ndarray:
        """Columns x outputs, in an array of their own."""
        n_columns, shape = len(self.weights), self.read_out(self.weights[:0]).shape[1:]
        coefficients = aligned_zeros((n_columns, *shape), self.weights.dtype)

        def read(start: int, stop: int) -> None:
            with np.errstate(all="ignore"):
                coefficients[start:stop] = self.read_out(self.weights[start:stop])

        map_range(read, n_columns, self.weights.size, threads)
        return coefficients

    def penalty_of(self, coefficients: np.ndarray) -> float:
        return self.recipe.penalty.value(coefficients)

    def penalty(self, threads: int = 1) -> float:
        """The penalty that goes with the tally's loss."""

        def part(start: int, stop: int) -> float:
            with np.errstate(all="ignore"):
                return self._monitored_penalty(self.weights[start:stop])

        if self.recipe.penalty == Penalty():
            return 0.0
        return sum(map_range(part, len(self.weights), self.weights.size, threads))

    def _monitored_penalty(self, records: np.ndarray) -> float:
        return self.penalty_of(self.monitored(records))

    def scores(self, rows: Rows, subset: np.ndarray | None, threads: int = 1) -> np.ndarray:
        scores = score_rows(rows, self.coefficients(threads), subset, threads)
        scores += self.intercept()
        return scores

    def touched(self, rows: Rows) -> np.ndarray | slice:
        """Covers every row of `weights` that training on these rows changes in place."""
        return rows.columns if rows.n_stored < len(self.weights) else slice(None)

    def copy(self, share_weights: bool = False) -> Self:
        twin = copy.copy(self)
        twin.clock, twin.intercepts = dict(self.clock), aligned_copy(self.intercepts)
        if not share_weights:
            twin.weights = aligned_copy(self.weights)
        return twin

    @contextmanager
    def draft(self, rows: Rows) -> Iterator[Self]:
        """A successor to train on `rows`. If that fails, this learner is as it was.

        The two share their weights, since a copy would cost the columns and not the non-zeros.
        """
        if not self.weights.flags.writeable:
            yield self.copy()
            return
        touched = self.touched(rows)
        before = np.array(self.weights[touched])
        try:
            yield self.copy(share_weights=True)
        except BaseException:
            self.weights[touched] = before
            raise
