"""Weighted sums of the loss and its derivatives. Each function adds rows [start, stop) to `out`."""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.affine cimport add_row, score_row, value_at
from fastsgd._kernels.duals cimport Form, conjugate, curvature, form_of, peak
from fastsgd._kernels.losses cimport Loss, evaluate_row
from fastsgd._kernels.primitives cimport Row
from fastsgd._kernels.views cimport (
    Matrix, Targets, add_offset, address, row_at, targets_at, view_matrix, view_targets, weight_at
)


cdef inline bint is_mistake(const double* y, const double* p, int64_t outputs) noexcept nogil:
    cdef int64_t k, rivals = 0
    cdef double true_score = 0
    if outputs == 1:
        return y[0] * p[0] <= 0
    for k in range(outputs):
        true_score += p[k] * (y[k] > 0)
    for k in range(outputs):
        rivals += p[k] >= true_score
    return rivals > 1


def evaluate(
    rows, targets, Loss loss, double smoothing, coefficients, slopes_out, curvatures_out,
    int64_t start, int64_t stop, out,
):
    """`out` is the gradient, then the smoothed loss, the exact loss, the slack and the mistakes.

    Keeps each row's slopes, and its weighted curvature (multinomial: weighted probabilities).
    """
    cdef Matrix X = view_matrix(rows)
    cdef Targets Y = view_targets(targets)
    cdef int64_t outputs = Y.outputs, i, k
    cdef const double* point = <const double*>address(coefficients)
    cdef double* slopes = <double*>address(slopes_out, True)
    cdef double* curvatures = <double*>address(curvatures_out, True)
    cdef double* gradient = <double*>address(out, True)
    cdef double* totals = gradient + (X.n_columns + 1) * outputs
    scratch = np.empty(2 * outputs)
    cdef double* y = <double*>address(scratch, True)
    cdef double* p = y + outputs
    cdef double* u
    cdef double weight, exact, value, plane
    cdef Form form = form_of(&loss)
    cdef Row row
    form.softness += smoothing
    with nogil:
        for i in range(start, stop):
            weight, row, u = weight_at(&Y, i), row_at(&X, i), slopes + i * outputs
            if weight == 0:
                continue
            targets_at(&Y, i, y)
            score_row(&X, row, point, outputs, p)
            totals[3] += weight * is_mistake(y, p, outputs)  # An offset separates no classes.
            add_offset(&Y, i, p)
            value = exact = evaluate_row(&loss, y, p, outputs, u)
            if smoothing:
                u[0] = peak(&form, y[0], p[0] - y[0], 1 / smoothing)
                plane = u[0] * (p[0] - y[0]) - form.dead * fabs(u[0])
                value = plane - 0.5 * smoothing * u[0] * u[0]
                totals[2] += weight * (exact - plane)
            totals[0] += weight * value
            totals[1] += weight * exact
            if outputs == 1:
                curvatures[i] = weight * curvature(&loss, &form, y[0], p[0], u[0])
            else:
                for k in range(outputs):
                    curvatures[i * outputs + k] = weight * (u[k] + (y[k] > 0))
            for k in range(outputs):
                p[k] = weight * u[k]
            add_row(&X, row, p, outputs, gradient)


def conjugates(targets, Loss loss, slopes, int64_t start, int64_t stop):
    """The weighted sum of the loss's conjugate at the given slopes."""
    cdef Targets Y = view_targets(targets)
    cdef const double* u = <const double*>address(slopes)
    scratch = np.empty(Y.outputs)
    cdef double* y = <double*>address(scratch, True)
    cdef Form form = form_of(&loss)
    cdef double total = 0
    cdef int64_t i
    with nogil:
        for i in range(start, stop):
            targets_at(&Y, i, y)
            total += weight_at(&Y, i) * conjugate(&loss, &form, y, u + i * Y.outputs, Y.outputs)
            if Y.offset:
                total -= weight_at(&Y, i) * u[i] * Y.offset[i]
    return total


def add_rows(rows, factors, chosen, int64_t start, int64_t stop, out):
    """[X 1]' factors, which are those of the chosen rows, or with None of all."""
    cdef Matrix X = view_matrix(rows)
    cdef int64_t outputs = factors.shape[1], i
    cdef const int32_t* numbers = <const int32_t*>address(chosen)
    cdef const double* steps = <const double*>address(factors)
    cdef double* sums = <double*>address(out, True)
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&X, numbers[i] if numbers else i)
            add_row(&X, row, steps + i * outputs, outputs, sums)


def hessian_product(rows, curvatures, direction, int64_t start, int64_t stop, out):
    """One pass: each row is scored and added while it is in cache."""
    cdef Matrix X = view_matrix(rows)
    cdef int64_t outputs = curvatures.shape[1], i, k
    cdef const double* h = <const double*>address(curvatures) + start * outputs
    cdef const double* vector = <const double*>address(direction)
    cdef double* sums = <double*>address(out, True)
    scratch = np.empty(outputs)
    cdef double* change = <double*>address(scratch, True)
    cdef double weight, shared
    with nogil:
        for i in range(start, stop):
            weight = shared = 0
            for k in range(outputs):
                weight += h[k]
            if weight != 0:
                score_row(&X, row_at(&X, i), vector, outputs, change)
                if outputs > 1:
                    for k in range(outputs):
                        shared += h[k] * change[k]
                    shared /= weight
                for k in range(outputs):
                    change[k] = h[k] * (change[k] - shared)
                add_row(&X, row_at(&X, i), change, outputs, sums)
            h += outputs


def moments(rows, curvatures, int64_t start, int64_t stop, out):
    """For each column and output, the sums of h x and of h x^2, side by side."""
    cdef Matrix X = view_matrix(rows)
    cdef int64_t outputs = curvatures.shape[1], i, at, k, column
    cdef const double* h = <const double*>address(curvatures) + start * outputs
    cdef double* sums = <double*>address(out, True)
    cdef double* record
    cdef double x
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&X, i)
            if outputs > 1 or h[0] != 0:
                for at in range(row.length + 1):
                    x = value_at(&X, row, at) if at < row.length else 1.0
                    column = row.columns[at] if at < row.length else X.n_columns
                    record = sums + 2 * outputs * column
                    for k in range(outputs):
                        record[2 * k] += h[k] * x
                        record[2 * k + 1] += h[k] * x * x
            h += outputs


def gram(rows, curvatures, int64_t start, int64_t stop, out):
    """The lower triangle of [X 1]' diag(h) [X 1], for one output."""
    cdef Matrix X = view_matrix(rows)
    cdef const double* h = <const double*>address(curvatures)
    cdef double* sums = <double*>address(out, True)
    cdef int64_t side = X.n_columns + 1, i
    with nogil:
        for i in range(start, stop):
            if h[i] != 0:
                X.ops.wide.add_outer(row_at(&X, i), h[i], side, sums)
                add_row(&X, row_at(&X, i), h + i, 1, sums + X.n_columns * side)
