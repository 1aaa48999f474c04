"""The linear prediction function. Its weights are columns x outputs, dense or sparse."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastsgd._kernels import linear as compiled
from fastsgd.core.arrays import LazyArray
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import Rows, Scored, checked_rows, describe_non_finite, unchecked_rows
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.core.threads import map_range
from fastsgd.io._archive import Section, Tree
from fastsgd.models.function import RowFunction, Scorer, Weights
from fastsgd.models.sparsified import Sparsified, settled

SMALL = 1 << 16  # Weights that take no time to lay out densely.
FEW_ROWS = 16


@dataclass(frozen=True)
class Linear(RowFunction):
    n_columns: int
    editable = True

    @classmethod
    def read(cls, fields: Section, n_columns: int, outputs: int) -> tuple[Self, Weights]:
        sparsified = fields.flag("sparsified")
        weights = fields.weights("weights", (n_columns, outputs), sparse=sparsified)
        return cls(n_columns), Sparsified.of(weights) if sparsified else weights

    def write(self, weights: Weights) -> Tree:
        return {"weights": settled(weights), "sparsified": isinstance(weights, Sparsified)}

    @property
    def n_weights(self) -> int:
        return self.n_columns

    def exact_penalty(self, weights: Weights, penalty: Penalty) -> float:
        weights = settled(weights)
        stored = weights.values if isinstance(weights, SparseWeights) else weights
        return super().exact_penalty(stored, penalty)

    def score_into(self, rows: Rows, weights: Weights, subset: np.ndarray, out: np.ndarray) -> None:
        compiled.score_subset(rows, _records(weights), subset, out)

    def score_few(self, X: Scored, weights: Weights, intercept: np.ndarray) -> np.ndarray | None:
        if X.shape[0] > FEW_ROWS or isinstance(X, np.ndarray):
            return None
        if isinstance(weights := settled(weights), LazyArray):
            return None
        return compiled.score_few(unchecked_rows(X, weights.dtype), _records(weights), intercept)

    def scorer(self, X: Scored, weights: Weights, threads: int) -> Scorer:
        if isinstance(weights := settled(weights), LazyArray):
            return super().scorer(X, weights, threads)
        if isinstance(X, np.ndarray):
            if isinstance(weights, SparseWeights) and math.prod(weights.shape) > max(X.size, SMALL):
                return super().scorer(X, weights, threads)
            array = weights.toarray() if isinstance(weights, SparseWeights) else weights
            return lambda start, stop: _score_dense(X, array, start, stop)
        # The other float is converted a block at a time, which spares a copy of all the values.
        by_blocks = (isinstance(X, Rows) or X.format == "csr") and X.dtype.char in "fd"
        rows, records = (
            unchecked_rows(X, X.dtype if by_blocks else weights.dtype),
            _records(weights),
        )

        def score(first: int, last: int) -> np.ndarray:
            nonlocal rows
            scores = np.empty((last - first, weights.shape[1]))

            def part(a: int, b: int) -> bool:
                if rows.dtype == weights.dtype:
                    return compiled.score_unchecked(rows, records, first + a, scores[a:b])
                block = rows.unchecked_block(first + a, first + b, weights.dtype)
                return compiled.score_unchecked(block, records, 0, scores[a:b])

            work = rows.n_stored * len(scores) // rows.n_rows
            if not all(map_range(part, len(scores), work, threads)):
                rows = checked_rows(X, weights.dtype, threads)  # Repairs them, or says why not.
                map_range(part, len(scores), work, threads)
            return scores

        return score


def _records(weights: Weights) -> Weights:
    """As the kernels take them."""
    return weights[:, None] if isinstance(weights, np.ndarray) else weights


def _score_dense(X: np.ndarray, weights: np.ndarray, first: int, last: int) -> np.ndarray:
    scores, size = np.empty((last - first, weights.shape[1])), 1 + (1 << 20) // sum(weights.shape)
    for start in range(first, last, size):
        values = X[start : min(start + size, last)]
        if not (finite := np.isfinite(values)).all():
            row, column = np.unravel_index(finite.argmin(), values.shape)
            where = f"row {start + row}, column {column}"
            raise ValueError(describe_non_finite(values[row, column], where))
        scores[start - first : start - first + size] = values @ weights
    return scores
