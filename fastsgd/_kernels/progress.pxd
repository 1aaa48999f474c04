# What every stochastic kernel is told about the problem, and what it keeps count of.

from libc.math cimport fabs, log, pow, sqrt
from libc.stdint cimport int64_t

from fastsgd._kernels.losses cimport (
    HUBER, LOG_LOSS, PERCEPTRON, Loss, evaluate_row, logistic_parts
)
from fastsgd._kernels.primitives cimport Row
from fastsgd._kernels.views cimport Matrix, Targets, weight_at


cdef extern from *:
    """
    // A loop that is called with the constant 1 for its outputs must be compiled again for it.
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """


cdef struct Problem:
    Loss loss
    double l1, l2
    bint fit_intercept
    bint regression
    bint streaming  # Statistics grow with each row, instead of being known beforehand.
    bint far_weights  # Prefetch the weights too.


cdef struct Statistics:
    double rows, weight, nonzeros, squares  # Sums over the rows of positive weight.
    double center, spread  # Of a regression target: its typical value and distance from that.


cdef struct Tally:
    double loss, mistakes, weight
    double product  # Its log is part of the loss: one log then serves hundreds of rows.


cdef inline void observe(
    Statistics* seen, const Problem* problem, const Matrix* X, Row row, const Targets* Y, int64_t i
) noexcept nogil:
    cdef double weight = weight_at(Y, i)
    seen.rows += 1
    seen.weight += weight
    seen.nonzeros += row.length
    seen.squares += X.ops.squares(row)
    if not problem.regression:
        return
    cdef double y = Y.values[i]
    if Y.offset and not problem.loss.power:  # Under a log link, slopes have the units of y itself.
        y -= Y.offset[i]
    if seen.rows == 1 and problem.fit_intercept:
        seen.center = y
    cdef double share = weight / seen.weight, deviation = y - seen.center
    if problem.loss.bounded_slope:  # A robust loss needs a robust scale.
        if seen.spread > 0:
            deviation = min(max(deviation, -10 * seen.spread), 10 * seen.spread)
        seen.spread += share * (fabs(deviation) - seen.spread)
    else:
        seen.spread = sqrt((1 - share) * seen.spread * seen.spread + share * deviation * deviation)
    if problem.fit_intercept:
        seen.center += share * deviation


cdef struct Units:
    double score, slope  # Typical sizes; 0 while a stream's targets have all been equal.


cdef inline Units units_of(const Problem* problem, const Statistics* seen) noexcept nogil:
    cdef Units units = Units(1, 1)
    if problem.loss.power:
        units.slope = pow(seen.center + seen.spread, 2 - problem.loss.power)
    elif problem.regression:
        units.score = seen.spread
        units.slope = 1.0 if problem.loss.bounded_slope else units.score
    if problem.loss.kind == HUBER:
        units.slope = min(units.score, problem.loss.parameter)
    return units


cdef inline void record(
    Tally* tally, const Loss* loss, const double* y, const double* scores, int64_t outputs,
    double weight, double* slopes,
) noexcept nogil:
    """Find a row's slopes, and add its loss to the tally."""
    cdef int64_t k
    cdef double factor
    tally.weight += weight
    if loss.kind == LOG_LOSS and weight == 1:
        for k in range(outputs):
            tally.loss += logistic_parts(y[k], scores[k], &slopes[k], &factor)
            tally.product *= factor
            if tally.product > 1e300:
                tally.loss += log(tally.product)
                tally.product = 1
        return
    tally.loss += weight * evaluate_row(loss, y, scores, outputs, slopes)
    if loss.kind == PERCEPTRON:
        for k in range(outputs):
            tally.mistakes += weight * (slopes[k] != 0)
