# What exact solvers need of a loss beyond its value and slope: curvature and conjugate.
#
# All but the logistic and log-link losses have one form, with the slope u at its peak:
#     loss(y, p) = max over low <= u <= high of  u * (p - y) - dead * |u| - softness / 2 * u^2
# Those with a log link share the slope  exp((2 - power) * p) - y * exp((1 - power) * p).

from libc.math cimport INFINITY, exp, fabs, log, log1p, pow
from libc.stdint cimport int64_t

from fastsgd._kernels cimport losses
from fastsgd._kernels.affine cimport soft
from fastsgd._kernels.losses cimport Loss


cdef struct Form:
    bint piecewise  # Whether the loss has the form above.
    bint one_sided  # A margin loss, whose slope runs from 0 to -y * high.
    double low, high, dead, softness


cdef inline Form form_of(const Loss* loss) except *:
    losses.require_formula(loss)
    cdef double unbounded = 1e300, parameter = loss.parameter
    if loss.kind == losses.HINGE:
        return Form(True, True, -1, 1, 0, 0)
    if loss.kind == losses.SQUARED_HINGE:
        return Form(True, True, -unbounded, unbounded, 0, 0.5)
    if loss.kind == losses.MODIFIED_HUBER:
        return Form(True, True, -4, 4, 0, 0.5)
    if loss.kind == losses.SQUARED_ERROR:
        return Form(True, False, -unbounded, unbounded, 0, 1)
    if loss.kind == losses.HUBER:
        return Form(True, False, -parameter, parameter, 0, 1)
    if loss.kind == losses.EPSILON_INSENSITIVE:
        return Form(True, False, -1, 1, parameter, 0)
    if loss.kind == losses.SQUARED_EPSILON_INSENSITIVE:
        return Form(True, False, -unbounded, unbounded, parameter, 0.5)
    if loss.kind == losses.QUANTILE:
        return Form(True, False, -parameter, 1 - parameter, 0, 0)
    if loss.kind == losses.LOG_LOSS or loss.kind == losses.MULTINOMIAL or loss.power:
        return Form(False, False, 0, 0, 0, 0)
    raise ValueError(f"The loss of kind {loss.kind} has no dual.")


cdef inline double lowest(const Form* form, double y) noexcept nogil:
    return form.low * (0.5 + 0.5 * y) if form.one_sided else form.low


cdef inline double highest(const Form* form, double y) noexcept nogil:
    return form.high * (0.5 - 0.5 * y) if form.one_sided else form.high


cdef inline double peak(
    const Form* form, double y, double error, double per_softness
) noexcept nogil:
    """The u that maximises the form for p - y = error and softness = 1 / per_softness."""
    return min(max(soft(error, form.dead) * per_softness, lowest(form, y)), highest(form, y))


cdef inline double leeway(const Form* form, double y, double p, double u) noexcept nogil:
    """How far the score can move with u still its slope. Negative: how far it is from that."""
    cdef double error = p - y - form.softness * u
    cdef double below = error - (form.dead if u > 0 else -form.dead)
    cdef double above = (-form.dead if u < 0 else form.dead) - error
    return min(
        below if u > lowest(form, y) else INFINITY, above if u < highest(form, y) else INFINITY
    )


cdef inline double log_link_curvature(double power, double y, double p, double u) noexcept nogil:
    return (2 - power) * u + (y * exp((1 - power) * p) if y and power > 1 else y)


cdef inline double log_link_limit(double power, double y, double way) noexcept nogil:
    """What the slope tends to as the score rises (way = 1) or falls (-1)."""
    if way > 0:
        return 1.0 if power == 2 else INFINITY
    return -y if power == 1 or y == 0 else -INFINITY


cdef inline double excess_at(double rise, double slope) noexcept nogil:
    """The t >= 0 at which exp(rise * t) - exp((rise - 1) * t) is `slope`."""
    if rise == 0 or rise == 1:
        return log1p(slope) if rise else -log1p(-min(slope, 1 - 1e-16))
    cdef double t = 0, step = 1, tail
    while step > 1e-9 * t + 1e-15:  # Newton's method on a concave function, so from below.
        tail = exp((rise - 1) * t)
        step = (log(slope + tail) - rise * t) / (rise + (1 - rise) * tail / (slope + tail))
        t += step
    return t


cdef inline double log_link_score(
    double power, double y, double u, double floor, double* bend
) noexcept nogil:
    """The score at which the slope is u, at least `floor` above its limit, and 1 / curvature."""
    cdef double rise = 2 - power
    if power == 1 or y == 0:
        bend[0] = 1 / (rise * max(u + y, floor))
        return -log(rise * bend[0]) / rise
    cdef double relative = u / pow(y, rise)
    cdef double excess = excess_at(rise, relative) if u > 0 else -excess_at(1 - rise, -relative)
    cdef double p = log(y) + excess
    bend[0] = 1 / log_link_curvature(power, y, p, u)
    return p


cdef inline double curvature(
    const Loss* loss, const Form* form, double y, double p, double u
) noexcept nogil:
    """The second derivative where the slope is u, for one output."""
    if loss.kind == losses.LOG_LOSS:
        return fabs(u) * (1 - fabs(u))
    if loss.power:
        return log_link_curvature(loss.power, y, p, u)
    if u == 0 and (form.one_sided or form.dead > 0):
        return 0
    if lowest(form, y) < u < highest(form, y):
        return 1 / form.softness
    if u != 0 and p != y:
        # The tails have none. A hundredth of the secant's keeps Newton's step finite.
        return 0.01 * u / (p - y)
    return 0


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x > 0 else 0.0


cdef inline double conjugate(
    const Loss* loss, const Form* form, const double* y, const double* u, int64_t outputs
) noexcept nogil:
    """max over p of u.p - loss(y, p), for slopes that the loss can have."""
    cdef double total = 0, p, unused
    cdef int64_t k
    if form.piecewise:
        for k in range(outputs):
            total += u[k] * (y[k] + 0.5 * form.softness * u[k]) + form.dead * fabs(u[k])
        return total
    if loss.kind == losses.LOG_LOSS:
        for k in range(outputs):
            total += x_log_x(fabs(u[k])) + x_log_x(1 - fabs(u[k]))
        return total
    if loss.power == 1 or (loss.power and y[0] == 0):
        return (x_log_x(u[0] + y[0]) - x_log_x(y[0]) - u[0]) / (2 - loss.power)
    if loss.power:
        p = log_link_score(loss.power, y[0], u[0], 0, &unused)
        return u[0] * p - losses.evaluate(loss, y[0], p, &unused)
    for k in range(outputs):
        total += x_log_x(u[k] + (y[k] > 0))
    return total
