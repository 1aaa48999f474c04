"""Random row orders. Draw i depends only on the seed and i, so work can be cut anywhere."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from fastsgd._kernels.views cimport prefetch


cdef extern from * nogil:
    """
    #define SCALED_TO(bits, bound) ((uint64_t)(((unsigned __int128)(bits) * (bound)) >> 64))
    """
    uint64_t scaled_to "SCALED_TO"(uint64_t bits, uint64_t bound)


cdef enum:
    BATCH = 64


cdef inline int64_t draw_below(uint64_t bound, uint64_t seed, uint64_t i) noexcept nogil:
    """Output i of the SplitMix64 generator, scaled to [0, bound)."""
    cdef uint64_t z = seed + (i + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return scaled_to(z ^ (z >> 31), bound)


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
