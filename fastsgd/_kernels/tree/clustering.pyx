"""The labels' vectors, and their halving by spherical 2-means."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from fastsgd._kernels.draws cimport draw_below
from fastsgd._kernels.primitives cimport Row
from fastsgd._kernels.views cimport Matrix, address, prefetch, row_at, view_matrix


cdef extern from "tree/clustering.h" nogil:
    cdef cppclass LabelVector:
        pass

    void add_squares(const LabelVector&, float*)
    void rescale(LabelVector&, const float*)

    cdef cppclass VectorSum:
        void add(Row, float, float*) except +
        void take(float*, LabelVector&) except +

    cdef cppclass Halving:
        int64_t terms
        void start(
            const LabelVector*, int32_t*, double*, int64_t, int64_t, int64_t, int64_t, float*,
            int64_t,
        ) except +
        int64_t round() except +
        void finish() except +


cdef enum:
    LONG_ROUND = 1 << 20  # Terms.


cdef class LabelVectors:
    """Threads may share it, each with a `dense` of its own: a float32 0 for each column."""

    cdef vector[LabelVector] vectors

    def __init__(self, int64_t count):
        self.vectors.resize(count)

    def sum_rows(
        self, unit_rows, const int64_t[::1] offsets, const int32_t[::1] rows, row_weights,
        int64_t start, int64_t stop, float[::1] dense,
    ):
        """For labels [start, stop), of which l has rows[offsets[l]:offsets[l + 1]]."""
        cdef Matrix X = view_matrix(unit_rows)
        cdef const double* weights = <const double*>address(row_weights)
        cdef VectorSum total
        cdef int64_t label, at, line, last = offsets[stop] - 1
        cdef Row ahead
        with nogil:
            for label in range(start, stop):
                for at in range(offsets[label], offsets[label + 1]):
                    ahead = row_at(&X, rows[min(at + 4, last)])
                    for line in range(0, min(ahead.length, 64), 16):
                        prefetch(ahead.columns + line)
                        prefetch(<const float*>ahead.values + line)
                    total.add(row_at(&X, rows[at]), weights[rows[at]] if weights else 1, &dense[0])
                total.take(&dense[0], self.vectors[label])

    def add_squares(self, int64_t start, int64_t stop, float[::1] masses):
        cdef int64_t label
        with nogil:
            for label in range(start, stop):
                add_squares(self.vectors[label], &masses[0])

    def rescale(self, int64_t start, int64_t stop, const float[::1] scales):
        """Multiplies each column, and brings these vectors back to length 1."""
        cdef int64_t label
        with nogil:
            for label in range(start, stop):
                rescale(self.vectors[label], &scales[0])

    def halve(
        self, int32_t[::1] labels, double[::1] products, int64_t half, uint64_t seed, int rounds,
        double settled, float[::1] dense, poll,
    ):
        """Reorders two or more labels, so that the first `half` are alike, and the others too.

        `products` are NaN at first. They move with the labels, and spare the next halving work.
        `poll` is called between long rounds, and may raise.
        """
        cdef int64_t count = labels.shape[0], one = draw_below(count, seed, 0)
        cdef int64_t other = (one + 1 + draw_below(count - 1, seed, 1)) % count
        cdef Halving halving
        cdef int done
        with nogil:
            halving.start(
                self.vectors.data(), &labels[0], &products[0], count, half, one, other, &dense[0],
                dense.shape[0],
            )
            for done in range(rounds):
                if halving.terms > LONG_ROUND:
                    with gil:
                        poll()
                if halving.round() <= settled * count and done:
                    break
            halving.finish()
