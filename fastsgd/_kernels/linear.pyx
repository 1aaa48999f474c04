"""Scores of a linear model."""

from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.primitives cimport Scan, Weights
from fastsgd._kernels.scan cimport block_rows, is_canonical, scan_rows
from fastsgd._kernels.views cimport Matrix, row_at, view_matrix, view_weights


def score_subset(rows, weights, const int32_t[::1] subset, double[:, ::1] out):
    cdef Matrix X = view_matrix(rows)
    cdef Weights W = view_weights(weights, False)
    cdef int64_t i
    with nogil:
        for i in range(subset.shape[0]):
            X.ops.dot(row_at(&X, subset[i]), W, &out[i, 0])


def score_unchecked(rows, weights, int64_t first, double[:, ::1] out):
    """Check each block of rows, and score it while it is in cache. False unless canonical."""
    cdef Matrix X = view_matrix(rows)
    cdef Weights W = view_weights(weights, False)
    cdef int64_t start = first, stop = first + out.shape[0]
    cdef int64_t block = block_rows(&X, rows.n_rows), end, i
    cdef Scan found = Scan(0, 0, 0, 0, 0, 0)
    with nogil:
        while start < stop:
            end = min(start + block, stop)
            if not (scan_rows(&X, start, end, &found) and is_canonical(&found)):
                break
            for i in range(start, end):
                X.ops.dot(row_at(&X, i), W, &out[i - first, 0])
            start = end
    return start >= stop
