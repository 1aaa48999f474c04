"""The user's Dask arrays as blocks of whole rows, and errors that name their block."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.array as da
import numpy as np
import scipy.sparse as sp

from fastsgd.fitting.reader import require_length


def by_rows(X: Any) -> da.Array:
    if not isinstance(X, da.Array):
        raise TypeError(
            f"X must be a Dask array, not {type(X).__name__}. For rows in this process, call the "
            "estimator's own method."
        )
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, not {X.ndim}. Reshape your data.")
    if math.isnan(X.shape[1]):
        raise ValueError("The width of X is unknown. Call X.compute_chunk_sizes() first.")
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def beside(X: da.Array, values: Any, name: str) -> da.Array:
    """`values`, cut into the same rows as X."""
    values = da.asarray(values)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, not {values.ndim}.")
    if values.ndim == 2 and values.numblocks[1] > 1:
        values = values.rechunk({1: -1})
    if math.isnan(X.shape[0] + values.shape[0]):
        if X.numblocks[0] != values.numblocks[0]:
            raise ValueError(
                f"X has {X.numblocks[0]} blocks and {name} has {values.numblocks[0]}, of unknown "
                "sizes. Call compute_chunk_sizes() on both first."
            )
        return values
    require_length(values.shape[0], X.shape[0], name)
    return values if values.chunks[0] == X.chunks[0] else values.rechunk({0: X.chunks[0]})


def blank_row(X: da.Array) -> sp.csr_array:
    """Stands in for X where only its width and dtype matter."""
    return sp.csr_array((1, X.shape[1]), dtype=np.float32 if X.dtype == np.float32 else float)


@contextmanager
def in_block(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In block {number}: {error}") from None
