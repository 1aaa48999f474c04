"""Checks and repairs of CSR rows."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t

from fastsgd._kernels cimport primitives
from fastsgd._kernels.primitives cimport Row, Scan
from fastsgd._kernels.scan cimport block_rows, scan_rows
from fastsgd._kernels.views cimport Matrix, address, offset_at, row_at, view_matrix

KEPT_BYTES = primitives.KEPT_BYTES


cdef extern from * nogil:
    int trailing_zeros "__builtin_ctzll"(uint64_t)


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


def distinct(const int32_t[::1] columns, int64_t n_columns):
    """The columns in ascending order, without their repeats."""
    flags = np.zeros(n_columns // 64 + 1, np.uint64)
    out = np.empty(min(columns.shape[0], n_columns), np.int64)
    cdef uint64_t* met = <uint64_t*>address(flags, True)
    cdef int64_t* found = <int64_t*>address(out, True)
    cdef int64_t at, count = 0
    cdef uint64_t bits
    with nogil:
        for at in range(columns.shape[0]):
            met[columns[at] >> 6] |= <uint64_t>1 << (columns[at] & 63)
        for at in range(n_columns // 64 + 1):
            bits = met[at]
            while bits:
                found[count] = 64 * at + trailing_zeros(bits)
                count, bits = count + 1, bits & (bits - 1)
    return out[:count]
