"""The rows as blocks read them."""

from dataclasses import dataclass, replace

import numpy as np

from fastsgd._kernels.lanes import compiled
from fastsgd.core.rows import Rows
from fastsgd.core.threads import slices

# A column without a weight of its own saves as much as copying so many values costs.
VALUES_PER_COLUMN = 16
FIRST_SLICE = 1 << 20  # Values.
_WORD = np.dtype([("used", "u8"), ("shared", "u8"), ("n_used", "i4"), ("n_shared", "i4")])


@dataclass(frozen=True, slots=True)
class PackedRows:
    """`rows` has only the columns that several rows share.

    A lone column, which one row holds, needs no weight during training: that weight is the row's
    dual times its value, and adds to no other row's score. Most bigrams are such columns.
    """

    rows: Rows
    norms: np.ndarray  # Rows x 2: the sum of the squares of all its values, and of its lone ones.
    # For each column in use, ascending. All are None if `rows` is X itself.
    columns: np.ndarray | None = None  # Its number in X.
    sources: np.ndarray | None = None  # Its number in `rows`; or if it is lone, ~ that of its row.
    lone_values: np.ndarray | None = None

    @property
    def n_used(self) -> int:
        return self.rows.n_columns if self.columns is None else len(self.columns)


def pack(
    rows: Rows, chosen: np.ndarray | None = None, fold: bool = True, single: bool = False
) -> PackedRows:
    """The `chosen` rows, which are int32, or all. Without `fold`, no column counts as lone.

    All the rows are copied only if that pays. A copy's cost follows its non-zeros, and with
    `single` it is in float32.
    """
    whole, kernels = chosen is None, compiled()
    first_slice = 1 + FIRST_SLICE * rows.n_rows // (1 + rows.n_stored)
    if whole and rows.n_columns * VALUES_PER_COLUMN <= rows.n_stored:
        return _as_they_are(rows, first_slice)
    chosen = np.arange(rows.n_rows, dtype=np.int32) if chosen is None else chosen
    words = np.zeros(rows.n_columns // 64 + 2, _WORD)
    n_stored = sum(
        kernels.mark_columns(rows, chosen[start:stop], words, fold)
        for start, stop in slices(0, len(chosen), first_slice)
    )
    kernels.count_columns(words)
    n_used, n_shared = words[-1].item()[2:]
    if whole and (rows.n_columns - n_shared) * VALUES_PER_COLUMN <= rows.n_stored:
        return _as_they_are(rows, first_slice)

    room, dtype = n_stored - (n_used - n_shared) + 1, np.float32 if single else rows.dtype
    offsets, values = np.zeros(len(chosen) + 1, np.int64), np.empty(room, dtype)
    shared = Rows(offsets, np.empty(room, np.int32), values, n_shared)
    columns, sources = np.empty((2, n_used), np.int32)
    norms = np.empty((len(chosen), 2))
    packed = PackedRows(shared, norms, columns, sources, np.zeros(n_used, dtype))
    kernels.list_columns(words, packed)
    for start, stop in slices(0, len(chosen), first_slice):
        kernels.pack_rows(rows, chosen, start, stop, words, packed)
    return replace(packed, rows=replace(shared, columns=shared.columns[:-1], values=values[:-1]))


def _as_they_are(rows: Rows, first_slice: int) -> PackedRows:
    norms = np.empty((rows.n_rows, 2))
    for start, stop in slices(0, rows.n_rows, first_slice):
        compiled().measure_rows(rows, start, stop, norms)
    return PackedRows(rows, norms)
