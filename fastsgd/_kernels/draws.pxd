from libc.stdint cimport int64_t, uint64_t


cdef extern from * nogil:
    """
    #define SCALED_TO(bits, bound) ((uint64_t)(((unsigned __int128)(bits) * (bound)) >> 64))
    """
    uint64_t scaled_to "SCALED_TO"(uint64_t bits, uint64_t bound)


cdef inline int64_t draw_below(uint64_t bound, uint64_t seed, uint64_t i) noexcept nogil:
    """Output i of the SplitMix64 generator, scaled to [0, bound)."""
    cdef uint64_t z = seed + (i + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return scaled_to(z ^ (z >> 31), bound)
