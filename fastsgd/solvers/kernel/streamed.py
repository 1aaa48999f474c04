"""The sums of a linear problem on landmark features that are too many to keep."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import cast

import numpy as np

from fastsgd.core.loss import Loss
from fastsgd.core.rows import Rows, full_rows
from fastsgd.core.sums import DualState, Evaluation, Point, RowSums, Struct
from fastsgd.core.targets import Targets
from fastsgd.core.threads import run_together, slices
from fastsgd.solvers.kernel.features import FeatureCache

Sums = tuple[np.ndarray, ...]  # Or numbers, which add up alike.


class StreamedSums(RowSums):
    """Does each job of `RowSums` a block at a time. Its own `rows` have sizes, but no contents.

    Turning kernel values into features costs landmarks^2 a row. So where it can, a pass works on
    the kernel values themselves, and only the coefficients and the gradient are turned.
    """

    in_place = False

    def __init__(self, cache: FeatureCache, targets: Targets, loss: Loss, threads: int) -> None:
        self._cache, self._landmarks, basis = cache, cache.landmarks, cache.landmarks.basis
        self._all, self._block = np.arange(len(targets), dtype=np.int32), basis.block_rows
        sample = self._features(self._all[:: -(-len(targets) // self._block)])
        nothing = np.broadcast_to(0.0, len(targets) * basis.count)
        offsets = np.arange(len(targets) + 1) * basis.count
        squares = float(np.square(sample).sum()) / len(sample) * len(targets)
        sizes = Rows(offsets, nothing, nothing, basis.count, squares)
        super().__init__(sizes, targets, loss, threads)
        # Dual ascent runs on the cache's slots, so what belongs to a row is put in its slot too.
        count, weighted = cache.rows.n_rows, targets.weights is not None
        slotted = replace(
            targets, values=np.zeros(count), weights=np.zeros(count) if weighted else None
        )
        self._slotted = RowSums(cache.rows, slotted, loss)
        self._duals = np.zeros((count, targets.outputs))

    def evaluate(self, at: Point) -> Evaluation:
        self._at = None
        with np.errstate(over="ignore", invalid="ignore"):  # A trial step may overflow.
            point = Point(self._landmarks.coefficients(at.coefficients, padded=True), at.smoothing)

            def part(chosen: np.ndarray) -> Sums:
                block = self._on_values(chosen)
                found = block.evaluate(point)
                self._slopes[chosen], self._curvatures[chosen] = block.per_row(point)
                return cast(Sums, found)

            gradient, *rest = self._total(part, self._all)
            self._at = at
            return Evaluation._make([self._landmarks.gradient(gradient), *rest])

    def hessian_product(self, at: Point, direction: np.ndarray) -> np.ndarray:
        turned, curvatures = (
            self._landmarks.coefficients(direction, padded=True),
            self.per_row(at)[1],
        )

        def part(chosen: np.ndarray) -> Sums:
            block = self._on_values(chosen)
            block.recall(at, self._slopes[chosen], curvatures[chosen])
            return (block.hessian_product(at, turned),)

        return self._landmarks.gradient(*self._total(part, _nonzero_rows(curvatures)))

    def diagonal(self, at: Point) -> np.ndarray:
        curvatures = self.curvatures(at)

        def part(chosen: np.ndarray) -> Sums:
            features = np.column_stack([self._features(chosen), np.ones(len(chosen))])
            return features.T @ curvatures[chosen], np.square(features).T @ curvatures[chosen]

        return np.stack(self._total(part, _nonzero_rows(curvatures)), axis=-1)

    def hessian(self, at: Point) -> np.ndarray:
        curvatures = self.curvatures(at)

        def part(chosen: np.ndarray) -> Sums:
            roots = np.sqrt(curvatures[chosen])
            scaled = np.hstack([self._features(chosen) * roots, roots])
            return (scaled.T @ scaled,)

        # Blocks as long as they are wide repay the adding up of their results.
        size = max(self._block, min(self.shape[0], 512))
        return self._total(part, _nonzero_rows(curvatures), size)[0]

    def combine(
        self, factors: np.ndarray, chosen: np.ndarray | None = None, out: np.ndarray | None = None
    ) -> np.ndarray:
        numbers = self._all if chosen is None else chosen

        def part(places: np.ndarray) -> Sums:
            return (self._on_values(numbers[places]).combine(factors[places]),)

        found = self._landmarks.gradient(*self._total(part, _nonzero_rows(factors)))
        return found if out is None else np.add(out, found, out=out)

    def ascend(
        self, order: np.ndarray, state: DualState, tally: Struct, flags: np.ndarray
    ) -> Struct:
        duals, cache, slotted = state.duals, self._cache, self._slotted.targets
        for at in range(0, len(order), cache.batch):
            chosen, unsettled = order[at : at + cache.batch], flags[at : at + cache.batch]
            slots = cache.place(chosen)
            self._duals[slots] = duals.take(chosen, axis=0)
            slotted.values[slots] = self.targets.values[chosen]
            if slotted.weights is not None and self.targets.weights is not None:
                slotted.weights[slots] = self.targets.weights[chosen]
            tally = self._slotted.ascend(slots, state._replace(duals=self._duals), tally, unsettled)
            duals[chosen] = self._duals.take(slots, axis=0)
            cache.keep_only(slots, unsettled.view(bool))
        return tally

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
        turned = self._landmarks.coefficients(np.vstack([weights, intercept]), padded=True)

        def part(places: np.ndarray) -> Sums:
            flags = None if unsettled is None else unsettled[places[0] : places[-1] + 1]
            rows, in_turn = chosen[places], self._all[: len(places)]
            own = turned[:-1], turned[-1], duals[rows], in_turn
            return (np.array(self._on_values(rows).inspect(*own, gaps, margin, flags)),)

        return float(self._total(part, self._all[: len(chosen)])[0])

    def _on_values(self, chosen: np.ndarray) -> RowSums:
        rows = full_rows(self._landmarks.basis.block(self._cache.read, chosen))
        return RowSums(rows, self.targets.take(chosen), self.loss, columns=self.columns)

    def _features(self, chosen: np.ndarray) -> np.ndarray:
        out = np.empty((len(chosen), self._landmarks.basis.count))
        return self._landmarks.features(self._cache.read, chosen, out)

    def _total(self, part: Callable[[np.ndarray], Sums], chosen: np.ndarray, size: int = 0) -> Sums:
        """Each thread adds up a fixed share of the blocks, in order."""
        size = size or self._block
        blocks = -(-len(chosen) // size)
        threads = min(self.threads, blocks)

        def share(k: int) -> Sums:
            total: Sums = ()
            for first, last in slices(blocks * k // threads, blocks * (k + 1) // threads, 1):
                for at in range(first * size, last * size, size):
                    total = _added(total, part(chosen[at : at + size]))
            return total

        return reduce(_added, run_together([partial(share, k) for k in range(threads)]))


def _nonzero_rows(factors: np.ndarray) -> np.ndarray:
    """At least one row, so that sums have their shape."""
    rows = np.flatnonzero(factors.any(axis=1))
    return rows if len(rows) else np.zeros(1, np.intp)


def _added(total: Sums, more: Sums) -> Sums:
    with np.errstate(over="ignore", invalid="ignore"):
        return tuple(map(add, total, more)) if total else more
