"""Checks and repairs of CSR rows."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from fastsgd._kernels cimport primitives
from fastsgd._kernels.primitives cimport Row, Scan
from fastsgd._kernels.scan cimport block_rows, scan_rows
from fastsgd._kernels.views cimport Matrix, address, offset_at, row_at, view_matrix

KEPT_BYTES = primitives.KEPT_BYTES


def scan(rows, int64_t start, int64_t stop):
    """Counts of what rows [start, stop) hold, or None if their offsets are broken."""
    cdef Matrix X = view_matrix(rows)
    cdef int64_t block = block_rows(&X, rows.n_rows)
    cdef Scan found = Scan(0, 0, 0, 0, 0, 0)
    cdef bint sound = True
    with nogil:
        while sound and start < stop:
            sound = scan_rows(&X, start, min(start + block, stop), &found)
            start += block
    return found if sound else None


def sort_rows(rows, int64_t start, int64_t stop, columns_out, values_out):
    cdef Matrix X = view_matrix(rows)
    cdef int32_t* columns = <int32_t*>address(columns_out, True)
    cdef char* values = <char*>address(values_out, True)
    cdef int64_t i, at
    with nogil:
        for i in range(start, stop):
            at = offset_at(&X, i)
            X.ops.sort(row_at(&X, i), columns + at, values + at * X.item_size)


def totals(rows, const int32_t[::1] subset):
    """The number of non-zeros in some rows, and the sum of their squares."""
    cdef Matrix X = view_matrix(rows)
    cdef int64_t i, stored = 0
    cdef double squares = 0
    cdef Row row
    with nogil:
        for i in range(subset.shape[0]):
            row = row_at(&X, subset[i])
            stored += row.length if X.column_stride else X.ops.nonzeros(row)
            squares += X.ops.squares(row)
    return stored, squares


def distinct(const int32_t[::1] columns, uint8_t[::1] flags):
    """The columns without their repeats. `flags` has a 0 for each column, before and after."""
    out = np.empty(min(columns.shape[0], flags.shape[0] + 1), np.int64)
    cdef int64_t* found = <int64_t*>address(out, True)
    cdef const int32_t* given = &columns[0] if columns.shape[0] else NULL
    cdef uint8_t* met = &flags[0]
    cdef int64_t at, column, count = 0
    with nogil:
        for at in range(columns.shape[0]):  # No branch to mispredict.
            column = found[count] = given[at]
            count += 1 - met[column]
            met[column] = 1
        for at in range(count):
            met[found[at]] = 0
    return out[:count]
