"""The sums of a linear problem on landmark features that are too many to keep."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from fastsgd.core.losses import Loss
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
        self._like_values = full_rows(np.zeros((self._block, basis.padded)))
        self._like_features = full_rows(np.zeros((self._block, basis.count)))
        sample = self._features(self._all[:: -(-len(targets) // self._block)])
        nothing = np.broadcast_to(0.0, len(targets) * basis.count)
        offsets = np.arange(len(targets) + 1) * basis.count
        squares = float(np.square(sample).sum()) / len(sample) * len(targets)
        super().__init__(Rows(offsets, nothing, nothing, basis.count, squares), targets, loss, threads)

    def evaluate(self, at: Point) -> Evaluation:
        self._at = None
        with np.errstate(over="ignore", invalid="ignore"):  # A trial step may overflow.
            point = Point(self._landmarks.coefficients(at.coefficients, padded=True), at.smoothing)

            def part(chosen: np.ndarray) -> Sums:
                block = self._on_values(chosen)
                found = block.evaluate(point)
                self._slopes[chosen], self._curvatures[chosen] = block._per_row(point)
                return found

            gradient, *rest = self._total(part, self._all)
            self._at = at
            return Evaluation(self._landmarks.gradient(gradient), *rest)

    def hessian_product(self, at: Point, direction: np.ndarray) -> np.ndarray:
        turned, curvatures = self._landmarks.coefficients(direction, padded=True), self._per_row(at)[1]

        def part(chosen: np.ndarray) -> Sums:
            block = self._on_values(chosen)
            block._at, block._curvatures = at, curvatures[chosen]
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
        *shared, tally = rest
        for at in range(start, stop, self._block):
            chosen, kept = order[at : min(at + self._block, stop)].copy(), tally["kept"]
            features, own = self._cache.fetch(chosen), records[chosen]
            rows, places = full_rows(features, self._like_features), self._all[: len(chosen)].copy()
            block = RowSums(rows, self.targets.take(chosen), self.loss, columns=self.columns)
            tally = block.ascend(places, 0, len(chosen), own, *shared, tally | {"kept": 0})
            records[chosen], places = own, places[: tally["kept"]]
            self._cache.remember(chosen, features, places)
            tally["kept"] += kept
            order[kept : tally["kept"]] = chosen[places]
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
        rows = full_rows(self._landmarks.basis.block(self._cache.read, chosen), self._like_values)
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
