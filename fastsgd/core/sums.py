"""All that the batch solvers know of the data: weighted sums over its rows.

Coefficients, gradients and directions are (columns + 1) x outputs, with the intercepts last. Only
the multinomial loss has several outputs. Every result is a plain sum, without penalty or
division, so results for blocks of rows add up to the result for all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np

from fastsgd._kernels import sdca
from fastsgd._kernels import sums as compiled
from fastsgd.core.loss import Loss
from fastsgd.core.rows import Rows
from fastsgd.core.statistics import Statistics
from fastsgd.core.targets import Targets
from fastsgd.core.threads import WORK_PER_THREAD, map_range, run_together, slices
from fastsgd.core.transposed import Transposed

Struct = dict[str, float]  # A C struct, as Cython passes it.


@dataclass(frozen=True, slots=True, eq=False)
class Point:
    coefficients: np.ndarray  # Never changed afterwards.
    smoothing: float = 0.0  # The width over which the kinks of a loss are rounded off.


class Evaluation(NamedTuple):
    gradient: np.ndarray
    smoothed: float  # The loss that `gradient` belongs to.
    loss: float
    slack: float  # How far the tangents of the smoothed loss lie below the loss.
    mistakes: float  # The weight of the misclassified rows.
    flows: np.ndarray  # The intercepts' gradient from each group of rows: see `slope_groups`.


class DualState(NamedTuple):
    """What dual steps change, and their settings: see _kernels/sdca.pyx."""

    duals: np.ndarray
    sums: np.ndarray
    centers: np.ndarray
    settings: Struct
    squares: np.ndarray | None = None


class LossSums(Protocol):
    loss: Loss
    total_weight: float

    def evaluate(self, at: Point) -> Evaluation: ...

    def hessian_product(self, at: Point, direction: np.ndarray) -> np.ndarray: ...

    def diagonal(self, at: Point) -> np.ndarray:
        """With h the curvature of a row: the sums of h x and h x^2, on a last axis of 2."""

    def tangent(self, at: Point, scales: np.ndarray) -> tuple[float, np.ndarray]:
        """A plane below the loss, as its height at 0 and its gradient: the source of the gap.

        Each row's slopes are those at the point, times the scale of its group.
        """

    def hessian(self, at: Point) -> np.ndarray:
        """The whole matrix, for one output. Asked for only if the `Objective` is `narrow`."""


def slope_groups(targets: Targets, slopes: np.ndarray) -> np.ndarray:
    """Within a group, an output's slopes share a sign: 0 or 1 by that sign, or else the class."""
    return (slopes[:, 0] > 0 if targets.outputs == 1 else targets.values).astype(np.intp)


def weighted(targets: Targets, per_row: np.ndarray) -> np.ndarray:
    return per_row if targets.weights is None else per_row * targets.weights[:, None]


def group_flows(targets: Targets, slopes: np.ndarray) -> np.ndarray:
    """The weighted sum of the slopes, groups x outputs."""
    slopes = weighted(targets, slopes)
    if targets.outputs == 1:
        return np.array([[np.minimum(slopes, 0).sum()], [np.maximum(slopes, 0).sum()]])
    groups = slope_groups(targets, slopes)
    return np.array([np.bincount(groups, column, targets.outputs) for column in slopes.T]).T


class RowSums:
    """The `LossSums` of rows in memory. Remembers their slopes and curvatures at the last point."""

    in_place = True  # Whether `rows` has contents, so that `settle` can run.

    def __init__(
        self,
        rows: Rows,
        targets: Targets,
        loss: Loss,
        threads: int = 1,
        columns: Transposed | None = None,
        totals: Statistics | None = None,
    ) -> None:
        """`totals` are those of the rows that have weight, if they are known."""
        self.totals = totals or {
            "rows": rows.n_rows,
            "nonzeros": rows.n_stored,
            "squares": rows.squares,
        }
        self.columns = columns or Transposed(rows)  # Problems on the same rows may share them.
        self.rows, self.targets, self.loss, self.threads = rows, targets, loss, threads
        self.total_weight = targets.total_weight()
        self.shape = (rows.n_columns + 1, targets.outputs)
        self._at: Point | None = None

    @cached_property
    def _slopes(self) -> np.ndarray:
        return np.zeros((self.rows.n_rows, self.targets.outputs))

    @cached_property
    def _curvatures(self) -> np.ndarray:
        return np.zeros(self._slopes.shape)

    def evaluate(self, at: Point) -> Evaluation:
        self._at = None
        add = partial(
            compiled.evaluate,
            *(self.rows, self.targets, self.loss.as_struct(), at.smoothing, at.coefficients),
            *(self._slopes, self._curvatures),
        )
        sums = self._accumulate(add, (at.coefficients.size + 4,))
        self._at = at
        smoothed, loss, slack, mistakes = sums[-4:].tolist()
        with np.errstate(invalid="ignore", over="ignore"):  # A trial step may overflow.
            flows = group_flows(self.targets, self._slopes)
        return Evaluation(sums[:-4].reshape(self.shape), smoothed, loss, slack, mistakes, flows)

    def hessian_product(self, at: Point, direction: np.ndarray) -> np.ndarray:
        add = partial(compiled.hessian_product, self.rows, self.per_row(at)[1], direction)
        return self._accumulate(add, self.shape)

    def diagonal(self, at: Point) -> np.ndarray:
        add = partial(compiled.moments, self.rows, self.curvatures(at))
        return self._accumulate(add, (*self.shape, 2))

    def tangent(self, at: Point, scales: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = self.per_row(at)[0]
        slopes = slopes * scales[slope_groups(self.targets, slopes), None]
        return self.height(slopes), self.combine(weighted(self.targets, slopes))

    def hessian(self, at: Point) -> np.ndarray:
        side, curvatures = self.shape[0], self.curvatures(at)
        if self.rows.n_stored == self.rows.n_rows * self.rows.n_columns:
            return self._dense_hessian(curvatures)
        add = partial(compiled.gram, self.rows, curvatures)
        lower = self._accumulate(add, (side, side), 1 + self.rows.n_stored // self.rows.n_rows)
        return lower + np.tril(lower, -1).T

    def slopes(self, at: Point) -> np.ndarray:
        return self.per_row(at)[0]

    def curvatures(self, at: Point) -> np.ndarray:
        """Each row's weighted second derivative in each of its scores."""
        kept = self.per_row(at)[1]
        if self.targets.outputs == 1:
            return kept
        return kept * (1 - kept / np.maximum(kept.sum(axis=1, keepdims=True), 1e-300))

    def height(self, slopes: np.ndarray, targets: Targets | None = None) -> float:
        """The value at 0 of the highest plane below the loss that has these slopes."""
        total = partial(compiled.conjugates, targets or self.targets, self.loss.as_struct(), slopes)
        return -sum(map_range(total, len(slopes), 4 * slopes.size, self.threads))

    def combine(
        self, factors: np.ndarray, chosen: np.ndarray | None = None, out: np.ndarray | None = None
    ) -> np.ndarray:
        """[X 1]' factors, for all the rows; or for the chosen ones, added to `out`."""
        add = partial(compiled.add_rows, self.rows, factors, chosen)
        if out is None:
            return self._accumulate(add, self.shape)
        map_range(partial(add, out=out), len(factors), self._work(len(factors)))
        return out

    def ascend(
        self, order: np.ndarray, state: DualState, tally: Struct, flags: np.ndarray
    ) -> Struct:
        """Dual steps: see `run` in _kernels/sdca.pyx."""
        loss = self.loss.as_struct()
        return sdca.run(self.rows, self.targets, loss, order, *state, tally, flags)

    def inspect(
        self,
        weights: np.ndarray,
        intercept: np.ndarray,
        duals: np.ndarray,
        chosen: np.ndarray,
        gaps: bool,
        margin: float = 0.0,
        unsettled: np.ndarray | None = None,
    ) -> float:
        """The weighted loss of the chosen rows, or their gaps: see _kernels/sdca.pyx."""
        problem = self.rows, self.targets, self.loss.as_struct(), weights, intercept, duals

        def total(start: int, stop: int) -> float:
            flags = None if unsettled is None else unsettled[start:stop]
            return sdca.inspect(*problem, chosen[start:stop], gaps, margin, flags)

        return sum(map_range(total, len(chosen), self._work(len(chosen)), self.threads))

    def recall(self, at: Point, slopes: np.ndarray, curvatures: np.ndarray) -> None:
        """Take over what `per_row` gave for the same problem. `evaluate` would overwrite it."""
        self._at, self._slopes, self._curvatures = at, slopes, curvatures

    def per_row(self, at: Point) -> tuple[np.ndarray, np.ndarray]:
        """The slopes, and the curvatures in the form that the kernels keep."""
        if at is not self._at:
            self.evaluate(at)
        return self._slopes, self._curvatures

    def _dense_hessian(self, curvatures: np.ndarray) -> np.ndarray:
        """Full rows are a matrix already, and BLAS is far faster on them."""
        X, side = self.rows.values.reshape(self.rows.n_rows, -1), self.shape[0]
        hessian, block = np.zeros((side, side)), (1 << 18) // side
        for first, last in slices(0, -(-len(X) // block), 1):
            for start in range(first * block, last * block, block):
                roots = np.sqrt(curvatures[start : start + block])
                scaled = np.hstack([X[start : start + block] * roots, roots])
                hessian += scaled.T @ scaled
        return hessian

    def _work(self, count: int) -> int:
        """The weights that so many rows meet."""
        return (self.rows.n_stored * count // self.rows.n_rows + count) * self.shape[1]

    def _accumulate(
        self,
        add: Callable[[int, int, np.ndarray], None],
        shape: tuple[int, ...],
        work_per_value: int = 1,
    ) -> np.ndarray:
        """Each thread adds a fixed share of the rows, in order, into an array of its own."""
        count = self.rows.n_rows
        work = self._work(count) * work_per_value
        threads = max(min(self.threads, work // (WORK_PER_THREAD + 2 * int(np.prod(shape)))), 1)

        def share(k: int) -> np.ndarray:
            out, size = np.zeros(shape), 1 + (count << 21) // (work + 1)
            for start, stop in slices(count * k // threads, count * (k + 1) // threads, size):
                add(start, stop, out)
            return out

        first, *others = run_together([partial(share, k) for k in range(threads)])
        return sum(others, first)
