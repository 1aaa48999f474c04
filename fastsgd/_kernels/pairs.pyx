"""Dual ascent by pairs of rows, within one working set.

Row i has the slope u and the coefficient -reach * u. It wants its score where the loss has that
slope, which is a range if the loss is straight there. A step moves some coefficient from a row
whose score is too high to one whose score is too low. Their sum stays 0, so the intercept is free.
"""

from libc.math cimport INFINITY, fabs, log
from libc.stdint cimport int64_t

from fastsgd._kernels.duals cimport (
    Form, form_of, highest, log_link_limit, log_link_score, lowest
)
from fastsgd._kernels.losses cimport LOG_LOSS, Loss
from fastsgd._kernels.primitives cimport Choice, GramPrimitives, Wants
from fastsgd._kernels.tables cimport primitives_for
from fastsgd._kernels.views cimport address


cdef struct Dual:
    Form form
    bint logistic
    double power  # Of a loss with a log link.
    double floor  # Probabilities and rates count as at least this, which keeps their logs finite.


cdef struct Member:
    double y, slope, reach


cdef inline Dual dual_of(Loss* loss, double floor) except *:
    cdef Dual dual
    dual.form, dual.logistic = form_of(loss), loss.kind == LOG_LOSS
    dual.power, dual.floor = loss.power, floor
    if not (dual.form.piecewise or dual.logistic or dual.power):
        raise ValueError(f"The loss of kind {loss.kind} has no dual for single rows.")
    return dual


cdef inline double barrier(const Dual* dual, const Member* row, double way) noexcept nogil:
    """The next bound or kink that the slope meets, going up (way = 1) or down (-1)."""
    if dual.logistic:
        return 0.5 * (way - row.y)
    if dual.power:
        return log_link_limit(dual.power, row.y, way)
    if dual.form.dead and row.slope * way < 0:
        return 0
    return highest(&dual.form, row.y) if way > 0 else lowest(&dual.form, row.y)


cdef inline double wanted_score(
    const Dual* dual, double y, double u, double way, double* bend
) noexcept nogil:
    """The conjugate's derivative on one side of u. `bend` is its second derivative."""
    cdef double wrong, right
    if dual.form.piecewise:
        bend[0] = dual.form.softness
        return y + bend[0] * u + (dual.form.dead if (u or way) > 0 else -dual.form.dead)
    if dual.logistic:
        wrong, right = max(fabs(u), dual.floor), max(1 - fabs(u), dual.floor)
        bend[0] = 1 / (wrong * right)
        return y * log(right / wrong)
    return log_link_score(dual.power, y, u, dual.floor, bend)


cdef inline void describe(
    const Dual* dual, const Member* row, double* low, double* high, double* bend
) noexcept nogil:
    low[0] = high[0] = wanted_score(dual, row.y, row.slope, -1, bend)
    if dual.form.dead:
        high[0] = wanted_score(dual, row.y, row.slope, 1, bend)
    if row.slope <= barrier(dual, row, -1):
        low[0] = -INFINITY
    if row.slope >= barrier(dual, row, 1):
        high[0] = INFINITY
    # At a bound, the bend of a logarithm would hide all that the row has to gain.
    bend[0] = (bend[0] if dual.form.piecewise or row.slope else 0.0) / row.reach


cdef inline double room(const Dual* dual, const Member* row, double way) noexcept nogil:
    return fabs(barrier(dual, row, way) - row.slope) * row.reach if row else INFINITY


cdef inline double wanted_after(
    const Dual* dual, const Member* row, double way, double step, double* bend
) noexcept nogil:
    cdef double own, score
    if not row:
        return 0
    score = wanted_score(dual, row.y, row.slope + way * step / row.reach, way, &own)
    bend[0] += own / row.reach
    return score


cdef inline double best_step(
    const Dual* dual, const Member* up, const Member* down, double lead, double distance
) noexcept nogil:
    """`lead` is up's score less down's; `distance` is how fast that grows with the step."""
    cdef double bend = distance, step = 0, low = 0, high, conflict, first
    cdef int _
    first = wanted_after(dual, up, -1, 0, &bend) - wanted_after(dual, down, 1, 0, &bend) - lead
    conflict, high = max(first, 0.0), min(room(dual, up, -1), room(dual, down, 1))
    if dual.form.piecewise:
        return min(conflict / (bend + 1e-300), high)
    step = high = min(conflict / (distance + 1e-300), high)
    for _ in range(60):  # Newton's method, within a bracket.
        bend = distance
        conflict = wanted_after(dual, up, -1, step, &bend) - lead - step * distance
        conflict -= wanted_after(dual, down, 1, step, &bend)
        low, high = (step, high) if conflict > 0 else (low, step)
        if fabs(conflict) <= 0.01 * first or low == high:
            return step
        step += conflict / bend
        if not low < step < high:
            step = 0.5 * (low + high) if low else 0.1 * high
    return low


cdef inline void move(const Dual* dual, Member* row, double way, double step) noexcept nogil:
    if step >= room(dual, row, way) * (1 - 1e-14):  # Rounding must not leave a crumb of room.
        row.slope = barrier(dual, row, way)
    else:
        row.slope += way * step / row.reach


def wanted_ranges(Loss loss, double floor, members, ranges):
    """For members x (y, slope, reach), fill ranges: (low, high) x members."""
    cdef Dual dual = dual_of(&loss, floor)
    cdef const Member* rows = <const Member*>address(members)
    cdef double* low = <double*>address(ranges, True)
    cdef int64_t count = len(members), i
    cdef double bend
    with nogil:
        for i in range(count):
            describe(&dual, rows + i, low + i, low + count + i, &bend)


def ascend(
    Loss loss, double floor, bint fit_intercept, gram, members, state, double share,
    int64_t most_steps,
):
    """Step until the worst conflict is `share` of the first. Gives the best intercept.

    `state` is (scores, low, high, bends) x padded, with the scores filled in; `gram` has one row
    more than there are members. The place after the members stands for a row of zeros that is
    content with a score of 0. Without an intercept it takes part, and frees the sum.
    """
    cdef const GramPrimitives* ops = &primitives_for(8).gram
    cdef Dual dual = dual_of(&loss, floor)
    cdef Member* member = <Member*>address(members, True)
    cdef const double* K = <const double*>address(gram)
    cdef double* scores = <double*>address(state, True)
    cdef int64_t count = len(members), padded = state.shape[1], i, j, k, steps = 0
    cdef Wants wants = Wants(
        padded, scores, scores + padded, scores + 2 * padded, scores + 3 * padded
    )
    cdef Choice up, down
    cdef double step, distance, enough = 0
    cdef Member* raised
    cdef Member* lowered
    with nogil:
        for k in range(padded):
            wants.low[k], wants.high[k], wants.bends[k] = -INFINITY, INFINITY, 0
            if k < count:
                refresh(&dual, member, &wants, K, k)
        if not fit_intercept:
            wants.low[count] = wants.high[count] = 0
        up = ops.shift(wants, K, K, 0)
        while True:
            i = up.index
            down = ops.partner(wants, K + i * padded, i)
            j = down.index
            if steps == 0:
                enough = max(share * (up.value - down.value), 0.0)
            if not up.value - down.value > enough or steps == most_steps or j > count:
                break
            raised, lowered = member + i if i < count else NULL, member + j if j < count else NULL
            distance = K[i * padded + i] + K[j * padded + j] - 2 * K[i * padded + j]
            step = best_step(&dual, raised, lowered, scores[i] - scores[j], max(distance, 0.0))
            if not step > 0:
                break
            if raised:
                move(&dual, raised, -1, step)
                refresh(&dual, member, &wants, K, i)
            if lowered:
                move(&dual, lowered, 1, step)
                refresh(&dual, member, &wants, K, j)
            up = ops.shift(wants, K + i * padded, K + j * padded, step)
            steps += 1
    if not fit_intercept:
        return 0.0
    if up.value == -INFINITY or down.value == INFINITY:
        return down.value if up.value == -INFINITY else up.value
    return 0.5 * (up.value + down.value)


cdef inline void refresh(
    const Dual* dual, const Member* members, Wants* wants, const double* gram, int64_t k
) noexcept nogil:
    describe(dual, members + k, wants.low + k, wants.high + k, wants.bends + k)
    wants.bends[k] += gram[k * wants.padded + k]
