"""Scores of a linear model, whose weights are an array of columns x 1 x outputs, or sparse."""

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from fastsgd._kernels.primitives cimport Scan, SparseWeights, Weights
from fastsgd._kernels.scan cimport block_rows, is_canonical, scan_rows
from fastsgd._kernels.sparse_view cimport view_sparse_weights
from fastsgd._kernels.views cimport Matrix, address, row_at, view_matrix, view_weights

import numpy as np


cdef object empty = np.empty, ndarray = np.ndarray, FLOAT64 = np.dtype(np.float64)


cdef struct Either:
    Weights dense
    SparseWeights sparse
    double* scratch  # NULL if they are dense.


cdef inline int view_either(object weights, Either* W, vector[double]* scratch) except -1:
    W.scratch = NULL
    if not isinstance(weights, ndarray):
        W.sparse = view_sparse_weights(weights)
        scratch.resize(W.sparse.n_outputs + 8)
        W.scratch = <double*>((<size_t>scratch.data() + 63) & ~<size_t>63)
    else:
        W.dense = view_weights(weights, False)
    return 0


cdef inline void score_row(const Matrix* X, int64_t i, const Either* W, double* out) noexcept nogil:
    if W.scratch:
        X.ops.sparse_dot(row_at(X, i), W.sparse, W.scratch, out)
    else:
        X.ops.dot(row_at(X, i), W.dense, out)


def score_subset(rows, weights, const int32_t[::1] subset, double[:, ::1] out):
    cdef Matrix X = view_matrix(rows)
    cdef Either W
    cdef vector[double] scratch
    view_either(weights, &W, &scratch)
    cdef int64_t i
    with nogil:
        for i in range(subset.shape[0]):
            score_row(&X, subset[i], &W, &out[i, 0])


cdef bint check_and_score(
    const Matrix* X, int64_t n_rows, const Either* W, int64_t first, int64_t stop, double* out,
    int64_t outputs,
) noexcept nogil:
    """Check each block of rows, and score it while it is in cache. False unless canonical."""
    cdef int64_t start = first, block = block_rows(X, n_rows), end, i
    cdef Scan found = Scan(0, 0, 0, 0, 0, 0)
    while start < stop:
        end = min(start + block, stop)
        if not (scan_rows(X, start, end, &found) and is_canonical(&found)):
            return False
        for i in range(start, end):
            score_row(X, i, W, out + (i - first) * outputs)
        start = end
    return True


def score_unchecked(rows, weights, int64_t first, double[:, ::1] out):
    """False unless the rows are canonical."""
    cdef Matrix X = view_matrix(rows)
    cdef Either W
    cdef vector[double] scratch
    view_either(weights, &W, &scratch)
    cdef int64_t n_rows = rows.n_rows, stop = first + out.shape[0]
    cdef bint sound
    with nogil:
        sound = check_and_score(&X, n_rows, &W, first, stop, &out[0, 0], out.shape[1])
    return sound


def score_few(rows, weights, intercept):
    """With the intercept. None unless the rows are canonical, and that is a float64 an output."""
    cdef Matrix X = view_matrix(rows)
    cdef Either W
    cdef vector[double] scratch
    view_either(weights, &W, &scratch)
    cdef int64_t n_rows = len(rows.offsets) - 1, i, k
    cdef int64_t outputs = W.sparse.n_outputs if W.scratch else W.dense.outputs
    if not (  # A user may have assigned anything.
        type(intercept) is ndarray
        and intercept.dtype == FLOAT64
        and intercept.strides == (8,)
        and len(intercept) == outputs
    ):
        return None
    scores = empty((n_rows, outputs))
    cdef double* out = <double*>address(scores, True)
    cdef const double* added = <const double*>address(intercept)
    cdef bint sound
    with nogil:
        sound = check_and_score(&X, n_rows, &W, 0, n_rows, out, outputs)
    if not sound:
        return None
    for i in range(n_rows):
        for k in range(outputs):
            out[i * outputs + k] += added[k]
    return scores
