"""The highest scores of each row."""

from libc.stdint cimport int64_t


cdef extern from "ranking.h" nogil:
    void rank_rows(const double*, int64_t, int64_t, int64_t, int64_t*, double*) except +


def rank(const double[:, ::1] scores, int64_t[:, ::1] numbers, double[:, ::1] best):
    """Fills both, best first. They are no wider than the scores, and none is empty."""
    with nogil:
        rank_rows(
            &scores[0, 0], scores.shape[0], scores.shape[1], best.shape[1], &numbers[0, 0],
            &best[0, 0],
        )
