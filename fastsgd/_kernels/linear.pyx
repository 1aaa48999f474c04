"""Scores of a linear model, whose weights are an array of columns x 1 x outputs, or sparse."""

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from fastsgd._kernels.primitives cimport Scan, SparseWeights, Weights
from fastsgd._kernels.scan cimport block_rows, is_canonical, scan_rows
from fastsgd._kernels.sparse_view cimport view_sparse_weights
from fastsgd._kernels.views cimport Matrix, address, row_at, view_matrix, view_weights


cdef struct Either:
    Weights dense
    SparseWeights sparse
    double* scratch  # NULL if they are dense.


cdef inline int view_either(object weights, Either* W, vector[double]* scratch) except -1:
    W.scratch = NULL
    if hasattr(weights, "offsets"):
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


def score_unchecked(rows, weights, int64_t first, double[:, ::1] out, intercept=None):
    """Check each block of rows, and score it while it is in cache. False unless canonical."""
    cdef const double* added = <const double*>address(intercept)
    cdef Matrix X = view_matrix(rows)
    cdef Either W
    cdef vector[double] scratch
    view_either(weights, &W, &scratch)
    cdef int64_t start = first, stop = first + out.shape[0]
    cdef int64_t block = block_rows(&X, len(rows.offsets) - 1), end, i, k
    cdef Scan found = Scan(0, 0, 0, 0, 0, 0)
    with nogil:
        while start < stop:
            end = min(start + block, stop)
            if not (scan_rows(&X, start, end, &found) and is_canonical(&found)):
                break
            for i in range(start, end):
                score_row(&X, i, &W, &out[i - first, 0])
                for k in range(out.shape[1] if added else 0):
                    out[i - first, k] += added[k]
            start = end
    return start >= stop
