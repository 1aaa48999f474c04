"""The sums of a linear problem on landmark features that are too many to keep."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from fastsgd.core.kernels import BLOCK_VALUES
from fastsgd.core.losses import Loss
from fastsgd.core.rows import Rows, full_rows
from fastsgd.core.sums import Evaluation, Point, RowSums
from fastsgd.core.targets import Targets
from fastsgd.core.threads import run_together, slices
from fastsgd.solvers.kernel.landmarks import Landmarks

Sums = tuple[Any, ...]


class StreamedSums:
    """`LossSums` that work out kernel values afresh in each pass, a block at a time.

    Turning a row into features costs landmarks^2, so where it can, a pass works on the kernel
    values themselves, and only the coefficients and the gradient are turned.
    """

    def __init__(
        self, landmarks: Landmarks, read: Rows, targets: Targets, loss: Loss, threads: int
    ) -> None:
        self.landmarks, self.read, self.targets = landmarks, read, targets
        self.loss, self.threads, self.total_weight = loss, threads, targets.total_weight()
        self._counted = targets.counted_rows()
        self._block = max(BLOCK_VALUES // landmarks.basis.padded, 16)
        self._template = full_rows(np.ones((self._block, landmarks.basis.count)))
        self._curvatures = np.zeros((len(targets), targets.outputs))
        self._at: Point | None = None

    def evaluate(self, at: Point) -> Evaluation:
        point, self._at = self._unwhitened(at), None

        def part(chosen: np.ndarray) -> Sums:
            sums = self._sums(chosen)
            found = sums.evaluate(point)
            self._curvatures[chosen] = sums.curvatures(point)
            return found

        with np.errstate(over="ignore", invalid="ignore"):  # A trial step may overflow.
            gradient, *rest = self._total(part, self._counted)
            self._at = at
            return Evaluation(self._whitened(gradient), *rest)

    def hessian_product(self, at: Point, direction: np.ndarray) -> np.ndarray:
        point, turned = self._unwhitened(at), self.landmarks.coefficients(direction)
        (product,) = self._total(
            lambda chosen: (self._sums(chosen).hessian_product(point, turned),), self._bent(at)
        )
        return self._whitened(product)

    def diagonal(self, at: Point) -> np.ndarray:
        def part(chosen: np.ndarray) -> Sums:
            features, curvatures = self._features(chosen), self._curvatures[chosen]
            return features.T @ curvatures, np.square(features).T @ curvatures

        return np.stack(self._total(part, self._bent(at)), axis=-1)

    def tangent(self, at: Point, scales: np.ndarray) -> tuple[float, np.ndarray]:
        point = self._unwhitened(at)
        height, gradient = self._total(
            lambda chosen: self._sums(chosen).tangent(point, scales), self._counted
        )
        return height, self._whitened(gradient)

    def hessian(self, at: Point) -> np.ndarray:
        def part(chosen: np.ndarray) -> Sums:
            scaled = self._features(chosen)
            scaled *= np.sqrt(self._curvatures[chosen])
            return (scaled.T @ scaled,)

        return self._total(part, self._bent(at))[0]

    def _bent(self, at: Point) -> np.ndarray:
        """The rows that have any curvature at the point; at least one row."""
        if at is not self._at:
            self.evaluate(at)
        bent = np.flatnonzero(self._curvatures.any(axis=1))
        return bent if len(bent) else self._counted[:1]

    def _sums(self, chosen: np.ndarray) -> RowSums:
        rows = full_rows(self.landmarks.basis.block(self.read, chosen), self._template)
        return RowSums(rows, self.targets.take(chosen), self.loss)

    def _features(self, chosen: np.ndarray) -> np.ndarray:
        """With a last column of ones."""
        features, landmarks = np.ones((len(chosen), self.landmarks.basis.count + 1)), self.landmarks
        values = landmarks.basis.block(self.read, chosen)
        np.matmul(values, landmarks.whitening, out=features[:, :-1])
        return features

    def _unwhitened(self, at: Point) -> Point:
        return Point(self.landmarks.coefficients(at.coefficients), at.smoothing)

    def _whitened(self, gradient: np.ndarray) -> np.ndarray:
        return np.vstack([self.landmarks.whitening.T @ gradient[:-1], gradient[-1:]])

    def _total(self, part: Callable[[np.ndarray], Sums], chosen: np.ndarray) -> Sums:
        """Each thread adds up a fixed share of the blocks, in order."""
        size, blocks = self._block, -(-len(chosen) // self._block)
        threads = min(self.threads, blocks)

        def share(k: int) -> Sums:
            total: Sums = ()
            for first, last in slices(blocks * k // threads, blocks * (k + 1) // threads, 1):
                for at in range(first * size, last * size, size):
                    total = _added(total, part(chosen[at : at + size]))
            return total

        return reduce(_added, run_together([partial(share, k) for k in range(threads)]))


def _added(total: Sums, more: Sums) -> Sums:
    with np.errstate(over="ignore", invalid="ignore"):
        return tuple(map(add, total, more)) if total else more
