"""Join rows of raw batches into the matrix and labels that the caller gets."""

from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels.bytearrays import resize_unfilled
from fastsgd.core import sparse as sp
from fastsgd.io._batches import RawBatch
from fastsgd.io._options import ReadOptions

# (X, y) or (X, y, query_id), with y an array or a list: what the user passes in decides.
Loaded: TypeAlias = tuple[Any, ...]

LEAST_GROWTH, MOST_GROWTH = 1.125, 64.0


class _GrowingArray:
    """Grows by realloc; concatenating the pieces at the end would hold everything twice."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._bytes = bytearray()
        self.size = 0

    def extend(self, piece: np.ndarray, growth: float = LEAST_GROWTH) -> None:
        start, self.size = self.size, self.size + len(piece)
        needed = self.size * self._dtype.itemsize
        if needed > len(self._bytes):
            resize_unfilled(self._bytes, int(needed * growth))
        # NumPy lets go of the GIL to copy, so parsing threads do not wait on the page faults.
        np.frombuffer(self._bytes, self._dtype, self.size)[start:] = piece

    def finish(self) -> np.ndarray:
        resize_unfilled(self._bytes, self.size * self._dtype.itemsize)
        return np.frombuffer(self._bytes, self._dtype)


class RowCollector:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._indptr = _GrowingArray(np.int64)
        self._indptr.extend(np.zeros(1))
        self._columns = _GrowingArray(np.int32)
        self._values = _GrowingArray(options.dtype)
        self._labels = _GrowingArray(np.float64)
        self._label_sets: list[tuple[float, ...]] = []
        self._query_ids = _GrowingArray(np.int64)

    @property
    def n_rows(self) -> int:
        return self._indptr.size - 1

    def add(self, batch: RawBatch, start: int, stop: int, expected_growth: float = 1) -> None:
        """Take the batch's rows from `start` up to `stop`.

        `expected_growth` guesses the final size over the size so far, to spare reallocations.
        """
        growth = min(expected_growth * LEAST_GROWTH, MOST_GROWTH)
        first, last = batch.indptr[start], batch.indptr[stop]
        row_ends = batch.indptr[start + 1 : stop + 1].astype(np.int64) - first
        self._indptr.extend(row_ends + self._columns.size, growth)
        self._columns.extend(batch.columns[first:last], growth)
        self._values.extend(batch.values[first:last], growth)
        self._query_ids.extend(batch.query_ids[start:stop], growth)
        if self._options.multilabel:
            bounds = pairwise(batch.label_indptr[start : stop + 1].tolist())
            self._label_sets += (tuple(batch.labels[a:b].tolist()) for a, b in bounds)
        else:
            self._labels.extend(batch.labels[start:stop], growth)

    def finish(self, base: int, n_features: int) -> Loaded:
        """The collector is spent afterwards."""
        columns = self._columns.finish()
        if base:
            columns -= base
        X = sp.csr_matrix(
            (self._values.finish(), columns, self._indptr.finish()), (self.n_rows, n_features)
        )
        X.has_canonical_format = True
        y = self._label_sets if self._options.multilabel else self._labels.finish()
        return (X, y, self._query_ids.finish()) if self._options.query_id else (X, y)
