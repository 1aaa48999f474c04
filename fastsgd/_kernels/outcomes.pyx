"""From float64 scores to answers. For one row, each of NumPy's ufuncs takes longer than scoring."""

from libc.math cimport exp
from libc.stdint cimport int64_t

from fastsgd._kernels.views cimport address

import numpy as np


cdef object empty = np.empty, contiguous = np.ascontiguousarray
cdef object FLOAT64 = np.dtype(np.float64), INT64 = np.dtype(np.int64)


def above_zero(scores):
    """1 or 0 for each, in a flat array."""
    scores = contiguous(scores, FLOAT64)
    cdef int64_t i, size = scores.size
    numbers = empty(size, INT64)
    cdef const double* score = <const double*>address(scores)
    cdef int64_t* number = <int64_t*>address(numbers, True)
    for i in range(size):
        number[i] = score[i] > 0
    return numbers


def both_signs(scores):
    """A row (-s, s) for each: the scores of two classes, from their one output."""
    scores = contiguous(scores, FLOAT64)
    cdef int64_t i, size = scores.size
    pairs = empty((size, 2))
    cdef const double* score = <const double*>address(scores)
    cdef double* pair = <double*>address(pairs, True)
    for i in range(size):
        pair[2 * i], pair[2 * i + 1] = -score[i], score[i]
    return pairs


def sigmoids(scores):
    scores = contiguous(scores, FLOAT64)
    cdef int64_t i, size = scores.size
    chances = empty(scores.shape)
    cdef const double* score = <const double*>address(scores)
    cdef double* chance = <double*>address(chances, True)
    with nogil:
        for i in range(size):
            chance[i] = 1 / (1 + exp(-score[i]))
    return chances
