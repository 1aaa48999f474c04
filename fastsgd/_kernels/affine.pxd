# Rows against float64 coefficients: (columns + 1) x outputs, with the intercepts last.

from libc.stdint cimport int64_t

from fastsgd._kernels.primitives cimport Row
from fastsgd._kernels.views cimport Matrix


cdef inline double value_at(const Matrix* X, Row row, int64_t at) noexcept nogil:
    if X.item_size == 4:
        return (<const float*>row.values)[at]
    return (<const double*>row.values)[at]


cdef inline double soft(double value, double threshold) noexcept nogil:
    return value - min(max(value, -threshold), threshold)


cdef inline void score_row(
    const Matrix* X, Row row, const double* coefficients, int64_t outputs, double* scores
) noexcept nogil:
    cdef int64_t k
    if outputs == 1:
        scores[0] = X.ops.wide.dot(row, coefficients) + coefficients[X.n_columns]
        return
    X.ops.wide.dots(row, coefficients, outputs, scores)
    for k in range(outputs):
        scores[k] += coefficients[X.n_columns * outputs + k]


cdef inline void add_row(
    const Matrix* X, Row row, const double* steps, int64_t outputs, double* sums
) noexcept nogil:
    cdef int64_t k
    if outputs > 1:
        X.ops.wide.adds(row, steps, outputs, sums)
    elif steps[0] != 0:
        X.ops.wide.add(row, steps[0], sums)
    for k in range(outputs):
        sums[X.n_columns * outputs + k] += steps[k]
