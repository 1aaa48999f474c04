"""The training state of a stochastic solver. Kernels borrow it; Python owns all of it."""

import copy
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from fastsgd._kernels.rows import KEPT_BYTES
from fastsgd.constants import PROBE_ROWS
from fastsgd.core.arrays import LazyArray, aligned_copy, aligned_zeros
from fastsgd.core.centering import Centering
from fastsgd.core.problem import Problem
from fastsgd.core.statistics import Statistics, no_statistics, row_totals
from fastsgd.core.targets import Batch
from fastsgd.core.threads import map_range
from fastsgd.models.function import RowFunction
from fastsgd.models.model import Model
from fastsgd.solvers.sgd.probe import Probe
from fastsgd.solvers.sgd.settings import StepRule

Tally = dict[str, float]
Clock = dict[str, float]
Evidence = dict[str, dict[str, float]]  # See _kernels/drift.pxd.
Views = dict[str, dict[str, np.ndarray]]
Zeros = Callable[[tuple[int, ...], np.dtype], np.ndarray]

_thread = threading.local()


def no_evidence() -> Evidence:
    return {
        name: {"at_mean": 0.0, "at_iterate": 0.0, "scatter": 0.0} for name in ("drift", "fresh")
    }


@dataclass
class Stream:
    """The part of a learner that only `partial_fit` uses: see online.py and growth.py."""

    flowing: bool = False  # Whether the statistics grow with each row.
    rows: int = 0  # That `partial_fit` has given it.
    fresh_until: float = np.inf  # The row from which it has met others of the same batch.
    evidence: Evidence = field(default_factory=no_evidence)  # That the stream has changed.
    probe: Probe | None = None  # The part that it has of the next one.
    room: np.ndarray | None = None  # For more columns and classes: `weights` may be its corner.
    places: np.ndarray | None = None  # Of each output in the arrays, unless they are in order.


def add_tallies(tallies: Sequence[Tally]) -> Tally:
    """Of finished tallies, whose product has gone into the loss."""
    total = {"loss": 0.0, "mistakes": 0.0, "weight": 0.0}
    for tally in tallies:
        for key in total:
            total[key] += tally[key]
    return total


class Learner(ABC):
    """`weights` is columns x slots x outputs, `intercepts` slots x outputs.

    Slot 0 is the weight; a rule keeps its state in the others. Every slot is such that the mean
    of two copies that took equally many steps is a valid state: that is how threads merge.
    A stream's classes keep their order of arrival in both arrays. The model's are sorted.
    """

    CLOCK: ClassVar[Clock]  # The rule's own scalars, as they start.

    def __init__(
        self,
        problem: Problem,
        rule: StepRule,
        function: RowFunction,
        dtype: np.dtype,
        seed: int = 0,
        zeros: Zeros = aligned_zeros,
    ) -> None:
        self.problem, self.rule, self.function, self.seed = problem, rule, function, seed
        self.centering: Centering | None = None  # With one, `intercepts` are of centred rows.
        self.stream = Stream()
        self.clear(dtype, zeros)

    def clear(self, dtype: np.dtype, zeros: Zeros = aligned_zeros) -> None:
        """Forget all that the rows have taught, in new arrays."""
        self.weights = zeros((self.function.n_weights, *self.record_shape(dtype)), dtype)
        self.stream.evidence = no_evidence()
        self.intercepts = aligned_zeros((3, self.problem.outputs))
        self.clock = {"steps": 0.0, "rows": 0.0, "mean_count": 0.0, "l1_due": 0.0} | self.CLOCK
        self.clock["rows_per_step"] = 1.0  # Above 1 while it is one of several replicas.
        self.statistics: Statistics = no_statistics()

    @abstractmethod
    def record_shape(self, dtype: np.dtype) -> tuple[int, int]: ...

    @abstractmethod
    def run(self, batch: Batch, tally: Tally, prefetch: bool = False) -> Tally:
        """Take one step for each counted row, and add their losses to the tally."""

    @abstractmethod
    def read_out(self, records: np.ndarray) -> np.ndarray:
        """The model's weights, for some rows of `weights`."""

    @abstractmethod
    def own_intercept(self) -> np.ndarray:
        """The model's, on the rows as this learner sees them."""

    @abstractmethod
    def restart(self, weights: np.ndarray | None, intercept: np.ndarray) -> None:
        """Take these as the current model. The step sizes carry on; the mean starts again."""

    @abstractmethod
    def views(self) -> Views:
        """Its arrays, under their names in the model file. Padding is no part of any."""

    @property
    def layout(self) -> tuple[object, ...]:
        return layout_of(self.problem, self.rule, self.function)

    @property
    def can_center(self) -> bool:
        return False

    def center(self, centering: Centering) -> None:
        """If it `can_center`: go on with centred rows, from the same model."""
        raise NotImplementedError

    def row_totals(self, batch: Batch) -> Statistics:
        return row_totals(batch)

    def monitored(self, records: np.ndarray) -> np.ndarray:
        """The weights whose losses the tally adds up."""
        return self.read_out(records)

    def trust_weights(self, largest_values: Callable[[], np.ndarray]) -> None:  # noqa: B027
        """Before a fit that does not start at 0. It may ask for each column's largest value."""

    def inherit(self, rows: float) -> None:
        """Before it is given weights that so many rows have trained, and none of their state."""
        self.clock["steps"] = self.clock["rows"] = rows
        # With no count, it must still not take itself for new, and start over after its first rows.
        self.stream.rows = 0 if rows else PROBE_ROWS

    def finished(self) -> "Learner":
        """The state to keep when a fit is over, which `partial_fit` can go on from."""
        return self

    def slow_down(self) -> bool:
        """On a plateau: True if training should go on with smaller steps."""
        return False

    def intercept(self) -> np.ndarray:
        if self.centering is None:
            return self._sorted(self.own_intercept())
        moved = self.read_out(self.weights[self.centering.columns])
        return self._sorted(self.own_intercept() - self.centering.shift(moved))

    def start_from(self, weights: np.ndarray | None, intercept: np.ndarray) -> None:
        if self.centering is not None and weights is not None:
            intercept = intercept + self.centering.shift(weights[self.centering.columns])
        if self.stream.places is not None:
            outputs = np.argsort(self.stream.places)
            weights = None if weights is None else weights[:, outputs]
            intercept = intercept[outputs]
        self.restart(weights, intercept)

    def coefficients(self, threads: int = 1) -> np.ndarray:
        """The model's weights, in an array of their own."""
        return self._lazy_weights().whole(threads)

    def model(self, threads: int = 1, lazy: bool = False) -> Model:
        """A lazy one is valid only until the next step."""
        weights = self._lazy_weights() if lazy else self.coefficients(threads)
        return Model(self.function, weights, self.intercept())

    def records(self, columns: np.ndarray | slice) -> np.ndarray:
        """Some rows of `weights`. `take` is the quicker, but would first copy a strided array."""
        if isinstance(columns, slice) or not self.weights.flags.c_contiguous:
            return self.weights[columns]
        return self.weights.take(columns, 0)

    def penalty(self, threads: int = 1) -> float:
        """The penalty that goes with the tally's loss."""

        def part(start: int, stop: int) -> float:
            with np.errstate(all="ignore"):
                return self._monitored_penalty(self.weights[start:stop])

        if not (self.problem.penalty.l1 or self.problem.penalty.l2):
            return 0.0
        return sum(map_range(part, len(self.weights), self.weights.size, threads))

    def copy(self, share_weights: bool = False) -> Self:
        twin = copy.copy(self)
        twin.clock, twin.stream = dict(self.clock), Stream(**vars(self.stream))
        twin.intercepts = self.intercepts.copy()
        if not share_weights:
            twin.weights, twin.intercepts = map(aligned_copy, (self.weights, self.intercepts))
        return twin

    def _lazy_weights(self) -> LazyArray:
        return LazyArray(self.weights, lambda records: self._sorted(self.read_out(records)))

    def _sorted(self, values: np.ndarray) -> np.ndarray:
        places = self.stream.places
        return values if places is None else values.take(places, -1)

    def _monitored_penalty(self, records: np.ndarray) -> float:
        return self.function.penalty(self.monitored(records), self.problem.penalty)

    def _problem_struct(self, prefetch: bool = False) -> dict[str, object]:
        problem = self.problem
        return {
            "loss": problem.loss.as_struct(),
            "l1": problem.penalty.l1,
            "l2": problem.penalty.l2,
            "fit_intercept": problem.fit_intercept,
            "regression": problem.regression,
            "streaming": self.stream.flowing,
            "far_weights": prefetch,
        }

    def _scratch(self) -> np.ndarray:
        """Kernels keep nothing in it between calls, so each thread needs only one."""
        size = KEPT_BYTES // 8 + 6 * self.problem.outputs
        if len(getattr(_thread, "scratch", ())) < size:
            _thread.scratch = aligned_zeros((size,))
        return _thread.scratch


def layout_of(problem: Problem, rule: StepRule, function: RowFunction) -> tuple[object, ...]:
    """State keeps its meaning under any other problem and rule of the same layout."""
    shape = function, problem.outputs, problem.fit_intercept
    return *shape, rule.name, rule.average, problem.loss.name, bool(problem.penalty.l1)
