"""The linear prediction function. Its weights are columns x outputs, dense or sparse."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from fastsgd._kernels import linear as compiled
from fastsgd.core.arrays import LazyArray
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import Matrix, Rows, checked_rows, describe_non_finite, unchecked_rows
from fastsgd.core.threads import map_range
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.models.function import RowFunction, Scorer, Weights


@dataclass(frozen=True)
class Linear(RowFunction):
    n_columns: int
    editable = True

    @classmethod
    def read(cls, fields: Section, n_columns: int, outputs: int) -> tuple[Self, Weights]:
        weights = fields.array("weights", (n_columns, outputs), FLOATS)
        sparsified = fields.flag("sparsified")
        return cls(n_columns), sp.csr_matrix(weights.T).T if sparsified else weights

    def write(self, weights: Weights) -> Tree:
        return {"weights": weights, "sparsified": sp.issparse(weights)}

    @property
    def n_weights(self) -> int:
        return self.n_columns

    def exact_penalty(self, weights: Weights, penalty: Penalty) -> float:
        dense = isinstance(weights, np.ndarray | LazyArray)
        return super().exact_penalty(weights if dense else sp.csr_array(weights).data, penalty)

    def score_into(
        self, rows: Rows, weights: np.ndarray, subset: np.ndarray, out: np.ndarray
    ) -> None:
        compiled.score_subset(rows, weights[:, None], subset, out)

    def scorer(self, X: Matrix, weights: Weights, threads: int) -> Scorer:
        if isinstance(weights, LazyArray):
            return super().scorer(X, weights, threads)
        if not isinstance(weights, np.ndarray):  # Sparse.
            matrix, by_column = checked_rows(X, np.float64).to_csr(), weights.tocsr()
            return lambda start, stop: (matrix[start:stop] @ by_column).toarray()
        if isinstance(X, np.ndarray):
            return lambda start, stop: _score_dense(X, weights, start, stop)
        # The other float is converted a block at a time, which spares a copy of all the values.
        by_blocks = X.format == "csr" and X.dtype in (np.float32, np.float64)
        rows, records = unchecked_rows(X, X.dtype if by_blocks else weights.dtype), weights[:, None]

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
