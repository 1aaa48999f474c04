"""The linear prediction function."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from fastsgd._kernels import linear as kernel
from fastsgd.core.rows import Rows, checked_rows, describe_non_finite, unchecked_rows
from fastsgd.core.threads import map_range


class WeightSource(Protocol):
    """Training state from which weights can be read out."""

    weights: np.ndarray

    def read_out(self, records: np.ndarray) -> np.ndarray: ...
    def coefficients(self, threads: int = 1) -> np.ndarray: ...


class LinearModel:
    """Weights as columns x outputs, dense or sparse.

    Given only their source, they are read out when needed, so that predicting between small
    batches costs the non-zeros and not the columns.
    """

    def __init__(self, weights: Any = None, source: WeightSource | None = None) -> None:
        self._weights, self._source = weights, source
        self.handed_out = False  # Whoever holds the array may have edited it.

    @property
    def weights(self) -> Any:
        if self._weights is None:
            assert self._source is not None
            self._weights = self._source.coefficients()
        return self._weights

    def scores(self, X: Any, threads: int = 1) -> np.ndarray:
        """X w in float64, for a SciPy matrix or a 2-D array of the right width."""
        source = self._source
        if self._weights is None and source and X.size < len(source.weights):
            return score_touched(checked_rows(X, source.weights.dtype), source)
        weights = self.weights
        if sp.issparse(weights):
            return (checked_rows(X, np.float64).to_csr() @ weights).toarray()
        if not sp.issparse(X):
            return _score_dense(X, weights)
        # The other float is converted a block at a time, which spares a copy of all the values.
        by_blocks = X.format == "csr" and X.dtype in (np.float32, np.float64)
        rows = unchecked_rows(X, X.dtype if by_blocks else weights.dtype)
        records, scores = weights[:, None], np.empty((rows.n_rows, weights.shape[1]))

        def score(start: int, stop: int) -> bool:
            if rows.dtype == weights.dtype:
                return kernel.score_unchecked(rows, records, start, stop, scores)
            block = rows.unchecked_block(start, stop, weights.dtype)
            return kernel.score_unchecked(block, records, 0, stop - start, scores[start:stop])

        if all(map_range(score, rows.n_rows, rows.n_stored, threads)):
            return scores
        return score_rows(checked_rows(X, weights.dtype, threads), weights, threads=threads)


def score_rows(
    rows: Rows, weights: np.ndarray, subset: np.ndarray | None = None, threads: int = 1
) -> np.ndarray:
    """X w for checked rows, or for some of them."""
    chosen = np.arange(rows.n_rows, dtype=np.int32) if subset is None else subset
    records, scores = weights[:, None], np.empty((len(chosen), weights.shape[1]))

    def score(start: int, stop: int) -> None:
        kernel.score_subset(rows, records, chosen[start:stop], scores[start:stop])

    map_range(score, len(chosen), rows.n_stored * len(chosen) // rows.n_rows, threads)
    return scores


def score_touched(rows: Rows, source: WeightSource) -> np.ndarray:
    """X w, reading out only the weights that the rows meet."""
    own = np.arange(rows.n_stored, dtype=np.int32)
    touched = source.read_out(source.weights[rows.columns])
    return score_rows(replace(rows, columns=own, n_columns=len(own)), touched)


def _score_dense(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if not (finite := np.isfinite(X)).all():
        row, column = np.unravel_index(finite.argmin(), X.shape)
        raise ValueError(describe_non_finite(X[row, column], f"row {row}, column {column}"))
    return (X @ weights).astype(np.float64, copy=False)
