"""Random row orders. Draw i depends only on the seed and i, so work can be cut anywhere."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from fastsgd._kernels.draws cimport draw_below
from fastsgd._kernels.views cimport prefetch


cdef enum:
    BATCH = 64


def shuffle(int32_t[::1] order, uint64_t seed, int64_t start, int64_t stop):
    """Steps [start, stop) of a Fisher-Yates shuffle."""
    cdef int64_t partners[BATCH]
    cdef int64_t i, count
    with nogil:
        while start < stop:
            count = min(<int64_t>BATCH, stop - start)
            for i in range(count):
                partners[i] = draw_below(start + i + 1, seed, start + i)
                prefetch(&order[partners[i]])
            for i in range(count):
                order[start + i], order[partners[i]] = order[partners[i]], order[start + i]
            start += count


def draw(const int32_t[::1] pool, int32_t[::1] order, uint64_t seed, int64_t start, int64_t stop):
    """Fill order[start:stop] from the pool, with replacement."""
    cdef int64_t i
    with nogil:
        for i in range(start, stop):
            order[i] = pool[draw_below(pool.shape[0], seed, i)]
