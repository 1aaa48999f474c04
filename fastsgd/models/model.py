"""A prediction function with its weights."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from fastsgd._kernels.outcomes import both_signs
from fastsgd._kernels.ranking import rank
from fastsgd.core.arrays import LazyArray
from fastsgd.core.loss import Loss
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import Scored
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.models.function import PredictionFunction, RowFunction, Scorer, Weights
from fastsgd.models.sparsified import Sparsified, settled

if TYPE_CHECKING:
    from fastsgd.core.targets import Batch, Targets

BLOCK_SCORES = 1 << 21  # Held at a time, so that nothing but a result grows with rows x outputs.
Finish = Callable[[np.ndarray], np.ndarray]
PerRow = Callable[["Targets", np.ndarray], np.ndarray]  # From targets and scores, a number a row.
_SHARING = Lock()


@dataclass(eq=False, repr=False, slots=True)
class Model:
    function: PredictionFunction
    weights: Weights
    intercept: np.ndarray
    shared: bool = False  # Whoever holds the weights may have edited them.

    def held(self) -> np.ndarray | SparseWeights:
        """The weights as they are now, and sparse if they are held so."""
        if isinstance(weights := settled(self.weights), LazyArray):
            weights = self.weights = weights.whole()
        return weights

    def read_out(self) -> np.ndarray:
        """The weights as an array. Of sparse ones, that is a copy."""
        weights = self.held()
        return weights.toarray() if isinstance(weights, SparseWeights) else weights

    def share(self) -> None:
        """Before the weights go to a user, who may edit them. Only `sparsify`'s stay sparse."""
        with _SHARING:  # Or two threads might each get an array of their own.
            if not isinstance(self.weights, Sparsified):
                self.weights = self.read_out()
            self.shared = True

    def scorer(self, X: Scored, threads: int = 1) -> Scorer:
        """Its scores leave out the intercept."""
        weights = self.weights
        if isinstance(weights, LazyArray) and not self.function.reads_few(X, weights):
            weights = self.read_out()
        return self.function.scorer(X, weights, threads)

    def predict(
        self, X: Scored, finish: Finish, threads: int, offset: np.ndarray | None = None
    ) -> np.ndarray:
        """`finish` turns the scores of some rows into their results."""
        if (scores := self.function.score_few(X, self.weights, self.intercept)) is not None:
            return finish(scores if offset is None else scores + offset[:, None])
        score, n_rows, results = self.scorer(X, threads), X.shape[0], np.empty(0)
        for start, stop in self._spans(n_rows):
            scores = score(start, stop)
            scores += self.intercept
            if offset is not None:
                scores += offset[start:stop, None]
            block = finish(scores)
            if stop - start == n_rows:
                return block
            if not start:
                results = np.empty((n_rows, *block.shape[1:]), block.dtype)
            results[start:stop] = block
        return results

    def top_k(
        self, X: Scored, k: int, threads: int, offset: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's best classes, by number, and their scores. One output stands for two."""

        def ranked(scores: np.ndarray) -> np.ndarray:
            scores = both_signs(scores) if scores.shape[1] == 1 else scores
            shape = len(scores), min(k, scores.shape[1])
            numbers, best = np.empty(shape, np.int64), np.empty(shape)
            rank(scores, numbers, best)
            return np.hstack([numbers, best])

        both = self.predict(X, ranked, threads, offset)
        width = both.shape[1] // 2
        return both[:, :width].astype(np.intp), both[:, width:].copy()

    def mean(self, per_row: PerRow, X: Scored, targets: "Targets", threads: int = 1) -> float:
        """The weighted mean of a number for each row."""
        score, total = self.scorer(X, threads), 0.0
        for start, stop in self._spans(len(targets)):
            total += _total(
                per_row, targets.take(slice(start, stop)), score(start, stop) + self.intercept
            )
        return total / targets.total_weight()

    def total(self, per_row: PerRow, batch: "Batch", threads: int = 1) -> float:
        """The weighted sum of a number for each of some checked rows."""
        assert isinstance(self.function, RowFunction)
        weights, total = self.held(), 0.0
        for start, stop in self._spans(len(batch.counted)):
            chosen = batch.counted[start:stop]
            scores = self.function.score(batch.rows, weights, chosen, threads)
            scores += self.intercept
            total += _total(per_row, batch.targets.take(chosen), scores)
        return total

    def penalty(self, penalty: Penalty) -> float:
        return self.function.exact_penalty(self.weights, penalty)

    def _spans(self, n_rows: int) -> list[tuple[int, int]]:
        size = BLOCK_SCORES // (self.weights.shape[1] + 7) + 1
        return [(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def _total(per_row: PerRow, targets: "Targets", scores: np.ndarray) -> float:
    weight = targets.total_weight()
    return weight and weight * targets.mean(per_row(targets, targets.with_offset(scores)))


def losses(loss: Loss) -> PerRow:
    return lambda targets, scores: loss.evaluate(targets, scores)[0]


def is_right(targets: "Targets", scores: np.ndarray) -> np.ndarray:
    """Whether the class of each row is predicted, or all of its labels."""
    if targets.multilabel:
        return ((scores > 0) == targets.flags.toarray()).all(axis=1)
    if targets.outputs == 1:
        return (scores[:, 0] > 0) == (targets.values > 0)
    return scores.argmax(axis=1) == targets.values
