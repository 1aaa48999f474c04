"""Scores of polynomial and factorized polynomial models, and the monomials of a small batch."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from fastsgd._kernels.nonlinear cimport (
    Expansion, expand_next, prefetch_next, view_expansion, view_factor_weights, view_factors
)
from fastsgd._kernels.primitives cimport Factors, Row, Weights
from fastsgd._kernels.views cimport Matrix, address, row_at, view_matrix, view_weights


def score_polynomial(rows, weights, space, const int32_t[::1] subset, double[:, ::1] out):
    cdef Matrix X = view_matrix(rows)
    cdef Weights W = view_weights(weights, False)
    cdef Expansion E = view_expansion(space, weights)
    cdef int64_t i
    cdef Row row
    with nogil:
        for i in range(-1, subset.shape[0]):
            row = E.next
            if i + 1 < subset.shape[0]:
                expand_next(&E, &X, subset[i + 1])
                prefetch_next(&E, &X, W)
            if i >= 0:
                X.ops.dot(row, W, &out[i, 0])


def expand(rows, space, offsets_out, columns_out, values_out):
    cdef Matrix X = view_matrix(rows)
    cdef Expansion E = view_expansion(space, None)
    cdef int64_t* offsets = <int64_t*>address(offsets_out, True)
    cdef int32_t* columns = <int32_t*>address(columns_out, True)
    cdef char* values = <char*>address(values_out, True)
    cdef int64_t i, n_rows = rows.n_rows
    with nogil:
        for i in range(n_rows):
            expand_next(&E, &X, i)
            memcpy(columns + offsets[i], E.next.columns, E.next.length * sizeof(int32_t))
            memcpy(values + offsets[i] * X.item_size, E.next.values, E.next.length * X.item_size)
            offsets[i + 1] = offsets[i] + E.next.length


def score_factorized(rows, weights, space, const int32_t[::1] subset, double[:, ::1] out):
    cdef Matrix X = view_matrix(rows)
    cdef Weights W = view_factor_weights(weights, False)
    cdef Factors F = view_factors(space)
    cdef int64_t i
    with nogil:
        for i in range(subset.shape[0]):
            X.ops.factor_dot(row_at(&X, subset[i]), W, F, &out[i, 0])
