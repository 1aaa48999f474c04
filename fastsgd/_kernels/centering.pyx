"""Copies rows with a number taken off some of their columns."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.lookahead cimport ROW_AHEAD, prefetch_bytes
from fastsgd._kernels.primitives cimport Row
from fastsgd._kernels.views cimport Matrix, address, row_at, view_matrix


cdef int64_t merge_row(
    Row row, const int32_t* moved, const floating* centers, int64_t count,
    int32_t* columns, floating* values,
) noexcept nogil:
    cdef const floating* stored = <const floating*>row.values
    cdef int64_t i = 0, k = 0, length = 0
    while i < row.length or k < count:
        if k == count or (i < row.length and row.columns[i] < moved[k]):
            columns[length], values[length] = row.columns[i], stored[i]
            i += 1
        else:
            columns[length], values[length] = moved[k], -centers[k]
            if i < row.length and row.columns[i] == moved[k]:
                values[length] += stored[i]
                i += 1
            k += 1
        length += values[length] != 0
    return length


def center_rows(rows, order, moved, centers, offsets_out, columns_out, values_out):
    """`moved` ascends. The outputs need room for each row's values and all the moved columns."""
    cdef Matrix X = view_matrix(rows)
    cdef const int32_t* chosen = <const int32_t*>address(order)
    cdef const int32_t* which = <const int32_t*>address(moved)
    cdef const void* by = address(centers)
    cdef int64_t* offsets = <int64_t*>address(offsets_out, True)
    cdef int32_t* columns = <int32_t*>address(columns_out, True)
    cdef void* values = address(values_out, True)
    cdef int64_t i, at = 0, n_rows = len(order), count = len(moved)
    cdef Row row
    with nogil:
        offsets[0] = 0
        for i in range(n_rows):
            row = row_at(&X, chosen[min(i + ROW_AHEAD, n_rows - 1)])
            prefetch_bytes(row.columns, row.length * sizeof(int32_t))
            prefetch_bytes(row.values, row.length * X.item_size)
            row = row_at(&X, chosen[i])
            if X.item_size == 4:
                at += merge_row(row, which, <float*>by, count, columns + at, <float*>values + at)
            else:
                at += merge_row(row, which, <double*>by, count, columns + at, <double*>values + at)
            offsets[i + 1] = at
