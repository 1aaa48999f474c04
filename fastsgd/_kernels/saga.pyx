"""Sparse SAGA: only a row's own columns move, and each is charged by how rarely it is met."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.affine cimport score_row, soft, value_at
from fastsgd._kernels.lookahead cimport look_ahead
from fastsgd._kernels.losses cimport Loss, evaluate_row, require_formula
from fastsgd._kernels.primitives cimport Row, Weights
from fastsgd._kernels.views cimport (
    Matrix, Targets, add_offset, address, row_at, targets_at, view_matrix, view_targets, weight_at
)


cdef struct Settings:
    double step, intercept_step, l1, l2
    double count  # Of the rows with any weight.
    double unit_weight  # Scales those weights to a mean of 1.


cdef struct Column:
    double rarity, low, high


def run(
    rows, targets, Loss loss, const int32_t[::1] order, coefficients, mean_gradient, stored_slopes,
    column_records, Settings settings,
):
    require_formula(&loss)
    cdef Matrix X = view_matrix(rows)
    cdef Targets Y = view_targets(targets)
    cdef int64_t outputs = Y.outputs, count = order.shape[0], done, i, at, j, k
    cdef double* w = <double*>address(coefficients, True)
    cdef double* mean = <double*>address(mean_gradient, True)
    cdef double* stored = <double*>address(stored_slopes, True)
    cdef const Column* columns = <const Column*>address(column_records)
    cdef Weights fetched
    fetched.slots, fetched.outputs = 1, outputs
    scratch = np.empty(3 * outputs)
    cdef double* y = <double*>address(scratch, True)
    cdef double* p = y + outputs
    cdef double* change = y + 2 * outputs
    cdef double x, slope, rate, decay, moved, share = 1 / settings.count
    cdef Column column
    cdef Row row
    with nogil:
        for done in range(count):
            look_ahead(&X, &Y, fetched, &order[done], count - done)
            i = order[done]
            row = row_at(&X, i)
            targets_at(&Y, i, y)
            score_row(&X, row, w, outputs, p)
            add_offset(&Y, i, p)
            evaluate_row(&loss, y, p, outputs, change)
            for k in range(outputs):
                slope = change[k] * weight_at(&Y, i) * settings.unit_weight
                change[k] = slope - stored[i * outputs + k]
                stored[i * outputs + k] = slope
                j = X.n_columns * outputs + k
                w[j] -= settings.intercept_step * (change[k] + mean[j])
                mean[j] += change[k] * share
            for at in range(row.length):
                x, column = value_at(&X, row, at), columns[row.columns[at]]
                rate = settings.step * column.rarity
                decay = 1 / (1 + rate * settings.l2)
                for k in range(outputs):
                    j = row.columns[at] * outputs + k
                    moved = w[j] - settings.step * change[k] * x - rate * mean[j]
                    moved = soft(moved, rate * settings.l1) * decay
                    w[j] = min(max(moved, column.low), column.high)
                    mean[j] += change[k] * x * share


def longest_row(rows, targets, const int32_t[::1] subset, double bias, holders_out):
    """The largest weighted squared length of a row. Counts the rows that hold each column."""
    cdef Matrix X = view_matrix(rows)
    cdef Targets Y = view_targets(targets)
    cdef double* holders = <double*>address(holders_out, True)
    cdef double longest = 0
    cdef int64_t i, at
    cdef Row row
    with nogil:
        for i in range(subset.shape[0]):
            row = row_at(&X, subset[i])
            longest = max(longest, weight_at(&Y, subset[i]) * (X.ops.squares(row) + bias))
            for at in range(row.length):
                holders[row.columns[at]] += 1
    return longest
