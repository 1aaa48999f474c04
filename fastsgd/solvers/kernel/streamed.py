"""The sums of a linear problem on landmark features that are too many to keep."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from fastsgd.core.loss import Loss
from fastsgd.core.rows import Rows, full_rows
from fastsgd.core.sums import Evaluation, Point, RowSums
from fastsgd.core.targets import Targets
from fastsgd.core.threads import run_together, slices
from fastsgd.solvers.kernel.features import FeatureCache

Sums = tuple[Any, ...]


class StreamedSums(RowSums):
    """Does each job of `RowSums` a block at a time. Its own `rows` have sizes, but no contents.

    Turning kernel values into features costs landmarks^2 a row. So where it can, a pass works on
    the kernel values themselves, and only the coefficients and the gradient are turned.
    """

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
        self._records = np.zeros((count, targets.outputs + 1))

    def evaluate(self, at: Point) -> Evaluation:
        self._at = None
        with np.errstate(over="ignore", invalid="ignore"):  # A trial step may overflow.
            point = Point(self._landmarks.coefficients(at.coefficients, padded=True), at.smoothing)

            def part(chosen: np.ndarray) -> Sums:
                block = self._on_values(chosen)
                found = block.evaluate(point)
                self._slopes[chosen], self._curvatures[chosen] = block.per_row(point)
                return found

            gradient, *rest = self._total(part, self._all)
            self._at = at
            return Evaluation(self._landmarks.gradient(gradient), *rest)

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

    def combine(self, factors: np.ndarray) -> np.ndarray:
        def part(chosen: np.ndarray) -> Sums:
            return (self._on_values(chosen).combine(factors[chosen]),)

        return self._landmarks.gradient(*self._total(part, _nonzero_rows(factors)))

    def ascend(
        self, order: np.ndarray, start: int, stop: int, records: np.ndarray, *rest: Any
    ) -> dict[str, Any]:
        (*shared, tally), cache, slotted = rest, self._cache, self._slotted.targets
        for at in range(start, stop, cache.batch):
            chosen, kept = order[at : min(at + cache.batch, stop)], tally["kept"]
            slots = cache.place(chosen)
            self._records[slots] = records.take(chosen, axis=0)
            slotted.values[slots] = self.targets.values[chosen]
            if slotted.weights is not None and self.targets.weights is not None:
                slotted.weights[slots] = self.targets.weights[chosen]
            wanted, tally = slots.copy(), tally | {"kept": 0}
            tally = self._slotted.ascend(wanted, 0, len(slots), self._records, *shared, tally)
            records[chosen], wanted = self._records.take(slots, axis=0), wanted[: tally["kept"]]
            tally["kept"] += kept
            order[kept : tally["kept"]] = cache.keep_only(slots, wanted)
        return tally

    def inspect(
        self, coefficients: np.ndarray, records: np.ndarray, leeways: np.ndarray | None
    ) -> float:
        turned = self._landmarks.coefficients(coefficients, padded=True)

        def part(chosen: np.ndarray) -> Sums:
            span = slice(chosen[0], chosen[-1] + 1)
            own = None if leeways is None else leeways[span]
            return (self._on_values(chosen).inspect(turned, records[span], own),)

        return self._total(part, self._all)[0]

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
