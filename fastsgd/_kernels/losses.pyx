"""Losses and slopes for a batch of scores."""

import numpy as np

from fastsgd._kernels.views cimport Targets, targets_at, view_targets


def evaluate_rows(Loss loss, targets, const double[:, ::1] scores):
    require_formula(&loss)
    cdef Targets y = view_targets(targets)
    if scores.shape[0] != len(targets) or scores.shape[1] != y.outputs:
        raise ValueError("The scores do not match the targets.")
    values, slopes = np.empty(scores.shape[0]), np.empty((scores.shape[0], y.outputs))
    cdef double[::1] value = values, wanted = np.empty(y.outputs)
    cdef double[:, ::1] slope = slopes
    cdef int64_t i
    with nogil:
        for i in range(scores.shape[0]):
            targets_at(&y, i, &wanted[0])
            value[i] = evaluate_row(&loss, &wanted[0], &scores[i, 0], y.outputs, &slope[i, 0])
    return values, slopes
