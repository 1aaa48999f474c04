"""Check what is to be written as svmlight text, without changing the caller's arrays."""

from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastsgd.io._limits import MAX_FEATURES


def checked_matrix(name: str, X: Any) -> sp.csr_array:
    """Give X as CSR with sorted, distinct columns, and values that read back exactly."""
    if not sp.issparse(X):
        X = _numbers(name, X)
    if X.ndim != 2 or not 0 < X.shape[1] <= MAX_FEATURES:
        raise ValueError(
            f"{name} must be a matrix with 1 to {MAX_FEATURES:,} columns, not of shape {X.shape}"
        )
    if sp.issparse(X):
        try:
            X = _checked_structure(X)
        except ValueError as error:
            raise ValueError(f"{name} is not a valid sparse matrix: {error}") from error
    X = sp.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    _check_exact(name, _numbers(name, X.data), X.indptr)
    return X


def checked_labels(
    y: Any, n_rows: int, multilabel: bool
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Give the labels of all rows end to end, after the indptr that divides them."""
    if not multilabel:
        labels = _numbers("y", y.toarray() if sp.issparse(y) and y.shape[1:] == (1,) else y)
        if labels.shape[1:] not in ((), (1,)) or labels.ndim == 0:
            raise ValueError(f"y has shape {labels.shape}: several labels need multilabel=True")
        indptr = np.arange(len(labels) + 1)
    elif isinstance(y, list) and all(isinstance(row, tuple) for row in y):
        labels = _numbers("y", list(chain.from_iterable(y)))
        if labels.ndim != 1:
            raise ValueError("a list given as a multilabel y must hold tuples of numbers")
        if np.isin(labels, (0, 1)).all() and any(list(row) != sorted(set(row)) for row in y):
            raise ValueError("tuples in y list a row's labels: pass a 0/1 matrix as an array")
        indptr = np.cumsum([0, *map(len, y)])
    else:
        indicator = checked_matrix("y", y).copy()
        indicator.eliminate_zeros()
        if (indicator.data != 1).any():
            raise ValueError("a multilabel y must be a matrix of 0 and 1, or a list of tuples")
        labels, indptr = indicator.indices, indicator.indptr
    if len(indptr) - 1 != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(indptr) - 1}")
    _check_exact("y", labels.ravel(), indptr)
    return indptr.astype(np.int64), labels.astype(np.float64).ravel()


def checked_query_ids(query_id: Any, n_rows: int) -> NDArray[np.int64]:
    if query_id is None:
        return np.empty(0, np.int64)
    given = _numbers("query_id", query_id)
    if given.shape != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but query_id has shape {given.shape}")
    with np.errstate(invalid="ignore"):
        query_ids = given.astype(np.int64)
    if len(changed := np.flatnonzero(query_ids != given)):
        row = changed[0]
        raise ValueError(f"query_id has {given[row]} in row {row}: not a 64-bit integer")
    return query_ids


def _checked_structure(X: sp.sparray) -> sp.sparray:
    """SciPy's conversions trust the indices. Its checks trim and recast, so they get a wrapper."""
    if X.format == "coo":
        return sp.coo_array((_numbers("it", X.data), (X.row, X.col)), X.shape)
    if X.format in ("csr", "csc"):
        X = type(X)((_numbers("it", X.data), X.indices, X.indptr), X.shape)
        if (np.diff(X.indptr) < 0).any():  # SciPy skips this when the last one is 0
            raise ValueError("indptr decreases")
        X.check_format(full_check=True)
    return X


def _numbers(name: str, values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype == object and array.ndim:  # as a table with columns of several types gives
        array = np.array(array.tolist()).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    # SciPy has no sparse float16.
    return array.astype(np.float32) if array.dtype == np.float16 else array


def _check_exact(name: str, values: np.ndarray, indptr: np.ndarray) -> None:
    with np.errstate(invalid="ignore", over="ignore"):
        read_back = values.astype(np.float64, copy=False).astype(values.dtype, copy=False)
    if len(bad := np.flatnonzero(~np.isfinite(values) | (read_back != values))):
        row = np.searchsorted(indptr, bad[0], side="right") - 1
        raise ValueError(
            f"{name} has {values[bad[0]]} in row {row}: values must be finite and exact in float64"
        )
