# What every stochastic kernel is told about the problem, and what it keeps count of.

from libc.math cimport fabs
from libc.stdint cimport int64_t

from fastsgd._kernels.losses cimport PERCEPTRON, Loss
from fastsgd._kernels.primitives cimport Row
from fastsgd._kernels.views cimport Matrix


cdef struct Problem:
    Loss loss
    double l1, l2
    bint fit_intercept
    bint regression
    bint streaming  # Statistics grow with each row, instead of being known beforehand.


cdef struct Statistics:
    double rows, weight, nonzeros, squares  # Sums over the rows of positive weight.
    double center, spread  # Of a regression target: its typical value and distance from that.


cdef struct Tally:
    double loss, mistakes, weight


cdef inline void observe(
    Statistics* seen, const Problem* problem, const Matrix* X, Row row, double y, double weight
) noexcept nogil:
    seen.rows += 1
    seen.weight += weight
    seen.nonzeros += row.length
    seen.squares += X.ops.squares(row)
    if not problem.regression:
        return
    if seen.rows == 1 and problem.fit_intercept:
        seen.center = y
    cdef double share = weight / seen.weight, deviation = y - seen.center
    if problem.loss.bounded_slope and seen.spread > 0:  # A robust loss needs a robust scale.
        deviation = min(max(deviation, -10 * seen.spread), 10 * seen.spread)
    seen.spread += share * (fabs(deviation) - seen.spread)
    if problem.fit_intercept:
        seen.center += share * deviation


cdef inline void record(
    Tally* tally, const Loss* loss, double value, const double* slopes, int64_t outputs,
    double weight,
) noexcept nogil:
    cdef int64_t k
    tally.loss += weight * value
    tally.weight += weight
    if loss.kind == PERCEPTRON:
        for k in range(outputs):
            tally.mistakes += weight * (slopes[k] != 0)
