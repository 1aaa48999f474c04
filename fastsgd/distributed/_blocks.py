"""The user's Dask arrays as blocks of whole rows, and errors that name their block."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.array as da
import numpy as np
import scipy.sparse as sp

from fastsgd.fitting.reader import require_length


def is_lazy(X: Any) -> bool:
    return isinstance(X, da.Array) or hasattr(X, "to_dask_array")


def by_rows(X: Any) -> da.Array:
    if not is_lazy(X):
        raise TypeError(
            f"X must be a Dask array or DataFrame, not {type(X).__name__}. For rows in this "
            "process, call the estimator's own method."
        )
    if not isinstance(X, da.Array):
        kinds = list(X.dtypes) if X.ndim == 2 else []
        if words := [k for k, kind in enumerate(kinds) if kind.kind not in "biuf"]:
            raise ValueError(f"Column {X.columns[words[0]]!r} of X does not hold numbers.")
        X = X.astype("float32" if set(map(str, kinds)) == {"float32"} else float).to_dask_array()
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, not {X.ndim}. Reshape your data.")
    if math.isnan(X.shape[1]):
        raise ValueError("The width of X is unknown. Call X.compute_chunk_sizes() first.")
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def cut_alike(X: da.Array, **others: Any) -> list[da.Array]:
    """X and the others, cut into the same rows."""
    arrays = [_as_array(values, name) for name, values in others.items()]
    if all(not _is_sized(each) and len(each.chunks[0]) == X.numblocks[0] for each in [X, *arrays]):
        return [X, *arrays]  # As from one DataFrame. Each block's lengths will be checked.
    X, *arrays = map(_sized, [X, *arrays])
    for name, values in zip(others, arrays, strict=True):
        require_length(values.shape[0], X.shape[0], name)
    return [X, *(values.rechunk({0: X.chunks[0]}) for values in arrays)]


def _is_sized(array: da.Array) -> bool:
    return not math.isnan(array.shape[0])


def _sized(array: da.Array) -> da.Array:
    return array if _is_sized(array) else array.copy().compute_chunk_sizes()


def _as_array(values: Any, name: str) -> da.Array:
    if hasattr(values, "to_dask_array"):  # Which itself cannot take categories or strings.
        values = values.map_partitions(np.asarray)
    elif not isinstance(values, da.Array):
        values = da.from_array(np.asarray(values) if hasattr(values, "to_numpy") else values, -1)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, not {values.ndim}.")
    return values.rechunk({1: -1}) if values.ndim == 2 and values.numblocks[1] > 1 else values


def blank_row(X: Any) -> Any:
    """Stands in for X where only its width, dtype and the names of its columns matter."""
    if hasattr(X, "columns"):
        row = np.zeros((1, len(X.columns)), by_rows(X).dtype)
        return sys.modules["pandas"].DataFrame(row, columns=X.columns)
    return sp.csr_array((1, X.shape[1]), dtype=np.float32 if X.dtype == np.float32 else float)


@contextmanager
def in_block(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In block {number}: {error}") from None
