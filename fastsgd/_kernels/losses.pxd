# Each loss gives its value and its slope in the score p. Class targets y are -1 or 1.

from libc.math cimport NAN, copysign, exp, expm1, fabs, isnan, log, pow
from libc.stdint cimport int64_t


cdef extern from "exponential.h" nogil:
    double exp_below_zero(double x)


cpdef enum LossKind:
    HINGE
    PERCEPTRON
    SQUARED_HINGE
    MODIFIED_HUBER
    LOG_LOSS
    MULTINOMIAL
    SQUARED_ERROR
    HUBER
    EPSILON_INSENSITIVE
    SQUARED_EPSILON_INSENSITIVE
    POISSON
    QUANTILE
    GAMMA
    TWEEDIE


cdef struct Loss:
    int kind
    double parameter  # Epsilon, or the quantile.
    double power  # With a log link, the variance of y grows as the mean to this power; else 0.
    bint bounded_slope


cdef inline double hinge(double y, double p, double margin, double* slope) noexcept nogil:
    cdef double shortfall = margin - y * p
    slope[0] = -y if shortfall >= 0 else 0.0
    return 0.0 if shortfall < 0 else shortfall


cdef inline double squared_hinge(double y, double p, double* slope) noexcept nogil:
    cdef double shortfall = hinge(y, p, 1, slope)
    slope[0] *= 2 * shortfall
    return shortfall * shortfall


cdef inline double modified_huber(double y, double p, double* slope) noexcept nogil:
    if y * p < -1:
        slope[0] = -4 * y
        return -4 * y * p
    return squared_hinge(y, p, slope)


cdef inline double logistic_parts(double y, double p, double* slope, double* factor) noexcept nogil:
    """The loss is what this returns plus log(factor), so that many outputs can share one log."""
    cdef double margin = y * p, size = fabs(p)
    # exp(-40) is lost in rounding; smaller slopes would only breed slow denormals in float32.
    cdef double tail = 0.0 if size > 40 else exp_below_zero(-size)
    cdef double wrong = 0.5 - copysign(0.5, margin)  # 0 or 1, without an unpredictable branch.
    factor[0] = 1 + tail
    slope[0] = -y * (wrong + (1 - wrong) * tail) / factor[0]
    return wrong * size


cdef inline double log_loss(double y, double p, double* slope) noexcept nogil:
    cdef double factor
    cdef double linear = logistic_parts(y, p, slope, &factor)
    return linear + log(factor)


cdef inline double squared_error(double y, double p, double* slope) noexcept nogil:
    slope[0] = p - y
    return 0.5 * (p - y) * (p - y)


cdef inline double huber(double y, double p, double epsilon, double* slope) noexcept nogil:
    slope[0] = min(max(p - y, -epsilon), epsilon)
    return slope[0] * (p - y - 0.5 * slope[0])


cdef inline double insensitive(double y, double p, double epsilon, double* slope) noexcept nogil:
    cdef double excess = fabs(p - y) - epsilon
    slope[0] = <double>(p - y > epsilon) - <double>(y - p > epsilon)
    return 0.0 if excess < 0 else excess


cdef inline double squared_insensitive(
    double y, double p, double epsilon, double* slope
) noexcept nogil:
    cdef double excess = insensitive(y, p, epsilon, slope)
    slope[0] *= 2 * excess
    return excess * excess


cdef inline double poisson(double y, double p, double* slope) noexcept nogil:
    """Half the deviance: 0 at a perfect fit, which a relative tolerance needs."""
    slope[0] = exp(p) - y
    return slope[0] + (y * (log(y) - p) if y > 0 else 0.0)


cdef inline double gamma(double y, double p, double* slope) noexcept nogil:
    cdef double log_ratio = log(y) - p
    slope[0] = -expm1(log_ratio)
    return -slope[0] - log_ratio


cdef inline double tweedie(double y, double p, double power, double* slope) noexcept nogil:
    """In this form no digits are lost as the power nears 1 or 2."""
    cdef double rise = 2 - power, fall = power - 1
    if y == 0:
        slope[0] = exp(rise * p)
        return slope[0] / rise
    cdef double excess = p - log(y), size = pow(y, rise)
    cdef double over = expm1(rise * excess), under = expm1(-fall * excess)
    slope[0] = size * (over - under)
    return size * (over / rise + under / fall)


cdef inline double pinball(double y, double p, double quantile, double* slope) noexcept nogil:
    slope[0] = (1 - quantile) * (p > y) - quantile * (p < y)
    return slope[0] * (p - y)


cdef inline double evaluate(const Loss* loss, double y, double p, double* slope) noexcept nogil:
    if loss.kind == LOG_LOSS:
        return log_loss(y, p, slope)
    if loss.kind == HINGE:
        return hinge(y, p, 1, slope)
    if loss.kind == SQUARED_ERROR:
        return squared_error(y, p, slope)
    if loss.kind == PERCEPTRON:
        return hinge(y, p, 0, slope)
    if loss.kind == SQUARED_HINGE:
        return squared_hinge(y, p, slope)
    if loss.kind == MODIFIED_HUBER:
        return modified_huber(y, p, slope)
    if loss.kind == HUBER:
        return huber(y, p, loss.parameter, slope)
    if loss.kind == EPSILON_INSENSITIVE:
        return insensitive(y, p, loss.parameter, slope)
    if loss.kind == SQUARED_EPSILON_INSENSITIVE:
        return squared_insensitive(y, p, loss.parameter, slope)
    if loss.kind == POISSON:
        return poisson(y, p, slope)
    if loss.kind == QUANTILE:
        return pinball(y, p, loss.parameter, slope)
    if loss.kind == GAMMA:
        return gamma(y, p, slope)
    if loss.kind == TWEEDIE:
        return tweedie(y, p, loss.power, slope)
    slope[0] = NAN
    return NAN


cdef inline int require_formula(const Loss* loss) except -1:
    cdef double slope
    if loss.kind != MULTINOMIAL and isnan(evaluate(loss, 1, 0, &slope)):
        raise ValueError(f"The loss of kind {loss.kind} has no formula.")
    return 0


cdef inline double multinomial(
    const double* y, const double* p, int64_t outputs, double* slopes
) noexcept nogil:
    cdef double top = p[0], total = 0, true_score = 0
    cdef int64_t k
    for k in range(outputs):
        top = max(top, p[k])
    for k in range(outputs):
        slopes[k] = 0.0 if top - p[k] > 40 else exp_below_zero(p[k] - top)
        total += slopes[k]
    for k in range(outputs):
        slopes[k] = slopes[k] / total - (y[k] > 0)
        true_score += p[k] * (y[k] > 0)
    return log(total) + (top - true_score)


cdef inline double evaluate_row(
    const Loss* loss, const double* y, const double* p, int64_t outputs, double* slopes
) noexcept nogil:
    """The loss of one row, summed over its outputs."""
    cdef double value = 0, product = 1, factor
    cdef int64_t k
    if outputs == 1:
        return evaluate(loss, y[0], p[0], slopes)
    if loss.kind == MULTINOMIAL:
        return multinomial(y, p, outputs, slopes)
    if loss.kind == LOG_LOSS and outputs < 1024:  # Each factor is at most 2: no overflow.
        for k in range(outputs):
            value += logistic_parts(y[k], p[k], &slopes[k], &factor)
            product *= factor
        return value + log(product)
    for k in range(outputs):
        value += evaluate(loss, y[k], p[k], &slopes[k])
    return value
