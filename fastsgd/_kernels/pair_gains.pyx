"""How much a weight for each pair of two columns' levels would lower a loss."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from fastsgd._kernels.views cimport address

import numpy as np


cdef extern from *:
    """
    // A slope, a curvature and the slope's square, which one instruction adds.
    typedef float Moments __attribute__((vector_size(16), aligned(4)));
    struct Sums { Moments of = {}; };
    static inline void add_to(Sums& sums, float slope, float curvature) {
        sums.of += Moments{slope, curvature, slope * slope, 0};
    }
    """
    cdef cppclass Sums:
        float of[4]
    void add_to(Sums&, float, float) nogil


cdef struct Pair:
    const uint8_t* first
    const uint8_t* second
    int64_t width, n_cells, n_rows


cdef Pair pair_of(
    const uint8_t* codes, const int32_t* sizes, int64_t n_rows, int a, int b
) noexcept nogil:
    return Pair(codes + a * n_rows, codes + b * n_rows, sizes[b], sizes[a] * sizes[b], n_rows)


cdef void add_up(
    Pair pair, const float* slopes, const float* curvatures, vector[Sums]& cells
) noexcept nogil:
    cells.clear()
    cells.resize(pair.n_cells)
    cdef Sums* sums = cells.data()
    cdef int64_t i
    for i in range(pair.n_rows):
        add_to(sums[pair.first[i] * pair.width + pair.second[i]], slopes[i], curvatures[i])


def measure_pairs(codes, sizes, pairs, slopes, curvatures, priors):
    """3 x pairs: over cells and outputs, the sums of G^2 / d, of Q / d and of (Q / d)^2.

    G, H and Q add up the slopes, the curvatures and the squared slopes of a cell's rows, and d is H
    plus the output's prior. `codes` is views x rows, uint8, each below its view's size.
    `slopes` and `curvatures` are outputs x rows, float32.
    """
    cdef int64_t n_pairs = len(pairs), n_outputs = len(slopes), n_rows = codes.shape[1]
    cdef int64_t k, at, cell
    found = np.zeros((3, n_pairs))
    cdef double* out = <double*>address(found, True)
    cdef const uint8_t* levels = <const uint8_t*>address(codes)
    cdef const int32_t* size = <const int32_t*>address(sizes)
    cdef const int32_t* views = <const int32_t*>address(pairs)
    cdef const float* g = <const float*>address(slopes)
    cdef const float* h = <const float*>address(curvatures)
    cdef const double* prior = <const double*>address(priors)
    cdef vector[Sums] cells
    cdef double share, noise, gain, mean, variance
    cdef Pair pair
    with nogil:
        for k in range(n_pairs):
            pair = pair_of(levels, size, n_rows, views[2 * k], views[2 * k + 1])
            gain = mean = variance = 0
            for at in range(n_outputs):
                add_up(pair, g + at * n_rows, h + at * n_rows, cells)
                for cell in range(pair.n_cells):
                    share = 1 / (cells[cell].of[1] + prior[at])
                    noise = cells[cell].of[2] * share
                    gain += share * cells[cell].of[0] * cells[cell].of[0]
                    mean, variance = mean + noise, variance + noise * noise
            out[k], out[n_pairs + k], out[2 * n_pairs + k] = gain, mean, variance
    return found


def take_out(codes, sizes, int a, int b, slopes, curvatures, priors):
    """Lowers each slope by its curvature times its cell's G / d, as a Newton step would."""
    cdef int64_t n_outputs = len(slopes), n_rows = codes.shape[1], at, i
    cdef Pair pair = pair_of(
        <const uint8_t*>address(codes), <const int32_t*>address(sizes), n_rows, a, b
    )
    cdef float* g = <float*>address(slopes, True)
    cdef const float* h = <const float*>address(curvatures)
    cdef const double* prior = <const double*>address(priors)
    cdef vector[Sums] cells
    with nogil:
        for at in range(n_outputs):
            add_up(pair, g, h, cells)
            for i in range(pair.n_cells):
                cells[i].of[0] /= cells[i].of[1] + prior[at]
            for i in range(n_rows):
                g[i] -= h[i] * cells[pair.first[i] * pair.width + pair.second[i]].of[0]
            g, h = g + n_rows, h + n_rows
