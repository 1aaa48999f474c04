"""The rows that the nodes of a label tree train on."""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libcpp.vector cimport vector

from fastsgd._kernels.primitives cimport Row
from fastsgd._kernels.views cimport Matrix, address, offset_at, row_at, view_matrix

import numpy as np


cdef extern from "tree/unit.h" nogil:
    void scale_to_unit(Row, int64_t, float*)


cdef extern from * nogil:
    int count_bits "__builtin_popcountll"(uint64_t)
    int lowest_bit "__builtin_ctzll"(uint64_t)


def scale_rows(rows, int64_t start, int64_t stop, unit):
    cdef Matrix X = view_matrix(rows)
    cdef float* values = <float*>address(unit, True)
    cdef int64_t i
    with nogil:
        for i in range(start, stop):
            scale_to_unit(row_at(&X, i), X.item_size, values + offset_at(&X, i))


def rows_beneath(
    const int64_t[::1] offsets, const int32_t[::1] rows, const int32_t[::1] labels, int64_t n_rows
):
    """Those that have one of the labels, ascending. Label l has rows[offsets[l]:offsets[l + 1]]."""
    cdef vector[uint64_t] marks = vector[uint64_t](n_rows // 64 + 1)
    cdef int64_t i, at, count = 0
    cdef uint64_t bits
    with nogil:
        for i in range(labels.shape[0]):
            for at in range(offsets[labels[i]], offsets[labels[i] + 1]):
                marks[rows[at] >> 6] |= <uint64_t>1 << (rows[at] & 63)
        for bits in marks:
            if bits:
                count += count_bits(bits)
    chosen = np.empty(count, np.int32)
    cdef int32_t* next = <int32_t*>address(chosen, True)
    with nogil:
        for i in range(<int64_t>marks.size()):
            bits = marks[i]
            while bits:
                next[0] = 64 * i + lowest_bit(bits)
                next, bits = next + 1, bits & (bits - 1)
    return chosen


def mark_members(
    const int64_t[::1] offsets, const int32_t[::1] rows, const int32_t[::1] labels,
    const int64_t[::1] bounds, const int32_t[::1] chosen, int32_t[::1] places,
    uint16_t[:, ::1] members,
):
    """Child c has labels[bounds[c]:bounds[c + 1]], and gets bit c % 16 of members[c // 16].

    `places` is scratch with room for all rows.
    """
    cdef int64_t i, child, at
    with nogil:
        for i in range(chosen.shape[0]):
            places[chosen[i]] = i
        for child in range(bounds.shape[0] - 1):
            for i in range(bounds[child], bounds[child + 1]):
                for at in range(offsets[labels[i]], offsets[labels[i] + 1]):
                    members[child >> 4, places[rows[at]]] |= 1 << (child & 15)
