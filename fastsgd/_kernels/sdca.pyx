"""Stochastic dual coordinate ascent. A row's duals are its slopes u, one for each output.

Only the multinomial loss has several outputs here. Those that are independent train in `lanes`.

`sums` is -[X 1]' (weight * u) / (l2 * total weight); soft-thresholded, it is the weights.
"""

import numpy as np

from fastsgd import constants

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from fastsgd._kernels.affine cimport add_row, soft, value_at
from fastsgd._kernels.draws cimport draw_below
from fastsgd._kernels.duals cimport (
    Form, conjugate, form_of, leeway, log_link_curvature, log_link_score, peak
)
from fastsgd._kernels.lookahead cimport OFFSETS_AHEAD, look_ahead, prefetch_bytes
from fastsgd._kernels.losses cimport LOG_LOSS, Loss, evaluate, evaluate_row, logistic_parts
from fastsgd._kernels.primitives cimport Row, Weights
from fastsgd._kernels.views cimport (
    Matrix, Targets, add_offset, address, prefetch, row_at, targets_at, view_matrix, view_targets,
    weight_at
)


cdef extern from *:
    """
    // A loop that is called with the constant 1 for its outputs must be compiled again for it.
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """


cdef struct Settings:
    double reach  # 1 / (l2 * total weight), times the number of replicas.
    double threshold  # l1 / l2
    double bias  # The squared value of the column that stands for the intercept.
    double relaxation  # Below 2: how far past the best step to go, under a loss with kinks.
    double margin  # A row with more leeway than this is settled.
    # A first pass solves the problem of the rows so far, whose share of the weight grows by this
    # for each unit, and counts as no less than the other.
    double growth, least_seen
    double noise  # A violation below this is rounding error.


cdef struct Tally:
    double seen  # The share of the weight that has had its first step.
    double violations, violators  # The sum of the squared negative leeways, and their number.


cdef int64_t CACHED_COLUMNS = 1 << 18
cdef double SETTLED_LEEWAY = constants.SETTLED_LEEWAY
cdef double ROUND_DROP = constants.ROUND_DROP
cdef int64_t ROUND_PASSES = constants.ROUND_PASSES


cdef inline void prefetch_next(
    const Matrix* X, const double* sums, int64_t outputs, const int32_t* upcoming, int64_t left
) noexcept nogil:
    """The next row's weights, if they are too many for the cache. Several outputs see to theirs."""
    cdef int64_t at
    cdef Row row
    if outputs == 1 and X.n_columns > CACHED_COLUMNS and left > 1:
        row = row_at(X, upcoming[1])
        for at in range(row.length):
            prefetch(sums + row.columns[at])


cdef inline void shrunk_scores(
    const Matrix* X, Row row, const double* sums, int64_t outputs, double threshold, double* scores
) noexcept nogil:
    cdef int64_t at, k
    cdef double total
    if threshold == 0 and outputs == 1:
        scores[0] = X.ops.wide.dot(row, sums)
    elif threshold == 0:
        X.ops.wide.dots(row, sums, outputs, scores)
    else:
        for k in range(outputs):
            total = 0
            for at in range(row.length):
                total += value_at(X, row, at) * soft(sums[row.columns[at] * outputs + k], threshold)
            scores[k] = total


# The smooth steps move u toward the slope at the current score, as far as the conjugate's least
# curvature on the way allows. So the dual cannot fall, and no step needs a logarithm or a search.

cdef inline double logistic_step(double y, double p, double u, double q) noexcept nogil:
    cdef double slope, factor
    logistic_parts(y, p, &slope, &factor)
    cdef double a = fabs(u), b = fabs(slope)
    cdef double nearest = min(max(0.5, min(a, b)), max(a, b))
    return u + (slope - u) / (1 + q * nearest * (1 - nearest))


cdef inline double log_link_step(
    const Loss* loss, double y, double p, double u, double q
) noexcept nogil:
    cdef double slope, bend, h = log_link_curvature(loss.power, y, 0, u)
    p = min(max(p, -200.0), 200.0) if loss.power > 1 else min(p, 200.0)
    evaluate(loss, y, p, &slope)
    if y and loss.power > 1:  # Only then does the curvature at u need the score there.
        log_link_score(loss.power, y, u, 0, &bend)
        h = 1 / bend
    h = max(h, log_link_curvature(loss.power, y, p, slope))  # It is convex: an end is highest.
    return u + (slope - u) / (1 + q * h)


cdef inline void multinomial_step(
    const Loss* loss, const double* y, const double* p, const double* u, int64_t outputs, double q,
    double* out,
) noexcept nogil:
    cdef double length = 0, bend = 1e-300, change
    cdef int64_t k
    evaluate_row(loss, y, p, outputs, out)
    for k in range(outputs):
        change = out[k] - u[k]
        length += change * change
        bend += change * change / (max(out[k], u[k]) + (y[k] > 0) + 1e-16)
    cdef double share = bend / (bend + q * length)
    for k in range(outputs):
        out[k] = u[k] + (out[k] - u[k]) * share


cdef struct Ascent:
    Matrix X
    Targets Y
    Loss loss
    Form form
    Settings settings
    double* duals
    double* sums
    double* centers
    double* scratch  # Three for each output.
    double* squares  # Of each row's values, once they are known; or NULL, to keep none.


cdef Ascent view_ascent(
    rows, targets, Loss loss, duals, sums, centers, Settings settings, scratch
) except *:
    cdef Ascent ascent
    ascent.X, ascent.Y = view_matrix(rows), view_targets(targets)
    ascent.loss, ascent.form, ascent.settings = loss, form_of(&loss), settings
    ascent.duals, ascent.sums = <double*>address(duals, True), <double*>address(sums, True)
    ascent.centers = <double*>address(centers, True)
    ascent.scratch = <double*>address(scratch, True)
    ascent.squares = NULL
    return ascent


cdef inline void take_steps(
    const Ascent* ascent, int64_t outputs, const int32_t* order, int64_t count, Tally* total,
    uint8_t* unsettled,
) noexcept nogil:
    cdef const Matrix* X = &ascent.X
    cdef const Targets* Y = &ascent.Y
    cdef Form form = ascent.form
    cdef Settings settings = ascent.settings
    cdef Tally tally = total[0]
    cdef double* sums = ascent.sums
    cdef double* y = ascent.scratch
    cdef double* p = y + outputs
    cdef double* new = y + 2 * outputs
    cdef double* u
    cdef double weight, squares, q, room, bend, boost = 1
    cdef int64_t at, i, k
    cdef Weights fetched
    cdef Row row
    fetched.slots, fetched.outputs = 1, outputs
    for at in range(count):
        i = order[at]
        row, weight, u = row_at(X, i), weight_at(Y, i), ascent.duals + i * outputs
        if tally.seen < 1:
            tally.seen = min(tally.seen + weight * settings.growth, 1.0)
            boost = 1 / max(tally.seen, settings.least_seen)
        targets_at(Y, i, y)
        shrunk_scores(X, row, sums, outputs, settings.threshold / boost, p)
        look_ahead(X, Y, fetched, order + at, count - at)
        prefetch_next(X, sums, outputs, order + at, count - at)
        if at + OFFSETS_AHEAD < count:
            prefetch_bytes(ascent.duals + order[at + OFFSETS_AHEAD] * outputs, 8 * outputs)
            if ascent.squares:
                prefetch(ascent.squares + order[at + OFFSETS_AHEAD])
        for k in range(outputs):
            p[k] += settings.bias * sums[X.n_columns * outputs + k]
            p[k] = boost * p[k] + ascent.centers[k]
        add_offset(Y, i, p)

        room = -INFINITY
        if form.piecewise and outputs == 1:
            room = leeway(&form, y[0], p[0], u[0])
            tally.violations += min(room, 0.0) * min(room, 0.0)
            tally.violators += room < -settings.noise
        unsettled[at] = room <= settings.margin
        if room >= 0:
            continue

        squares = ascent.squares[i] if ascent.squares else 0
        if not squares:
            squares = X.ops.squares(row) if X.value_stride else row.length
            if ascent.squares:
                ascent.squares[i] = squares
        q = (squares + settings.bias) * (weight * settings.reach * boost) + 1e-300
        if outputs > 1:
            multinomial_step(&ascent.loss, y, p, u, outputs, q, new)
        elif form.piecewise:
            bend = (form.softness + q) / settings.relaxation
            new[0] = peak(&form, y[0], p[0] - y[0] + (bend - form.softness) * u[0], 1 / bend)
        elif ascent.loss.kind == LOG_LOSS:
            new[0] = logistic_step(y[0], p[0], u[0], q)
        else:
            new[0] = log_link_step(&ascent.loss, y[0], p[0], u[0], q)
        for k in range(outputs):
            p[k] = (u[k] - new[k]) * (weight * settings.reach)
            u[k] = new[k]
        add_row(X, row, p, outputs, sums)
    total[0] = tally


cdef void sweep(
    const Ascent* ascent, const int32_t* order, int64_t count, Tally* tally, uint8_t* unsettled
) noexcept nogil:
    if ascent.Y.outputs == 1:
        take_steps(ascent, 1, order, count, tally, unsettled)
    else:
        take_steps(ascent, ascent.Y.outputs, order, count, tally, unsettled)


def run(
    rows, targets, Loss loss, const int32_t[::1] order, duals, sums, centers, Settings settings,
    squares, Tally tally, uint8_t[::1] unsettled,
):
    """One step for each row in `order`. Flags the places of those that are worth another."""
    scratch = np.empty(3 * targets.outputs)
    cdef Ascent ascent = view_ascent(rows, targets, loss, duals, sums, centers, settings, scratch)
    ascent.squares = <double*>address(squares, True)
    with nogil:
        sweep(&ascent, &order[0], order.shape[0], &tally, &unsettled[0])
    return tally


cdef inline double margin_after(const Tally* tally, double margin) noexcept nogil:
    return SETTLED_LEEWAY * sqrt(tally.violations / tally.violators) if tally.violators else margin


def next_margin(Tally tally, double margin):
    return margin_after(&tally, margin)


def settle(
    rows, targets, Loss loss, int32_t[::1] order, int64_t count, duals, sums, centers,
    Settings settings, anchor, double tie_share, int64_t steps, uint64_t seed,
):
    """Passes over fewer and fewer of order[:count], too short to be worth a call each.

    After each, the anchor moves up to the weights. A round that ends with `steps` to spare is
    followed by another from all of `order`. Gives the number of passes, and the last margin.
    """
    scratch, flags = np.empty(3 * targets.outputs), np.empty(len(order), np.uint8)
    cdef Ascent ascent = view_ascent(rows, targets, loss, duals, sums, centers, settings, scratch)
    cdef uint8_t* unsettled = <uint8_t*>address(flags, True)
    cdef double* tied = <double*>address(anchor, True)
    cdef int64_t size = ascent.X.n_columns
    cdef int64_t passes = 0, in_round = 0, draws = 0, at, other, kept
    cdef double first = 0, weight
    cdef Tally tally
    with nogil:
        while True:
            for at in range(count):
                other = draw_below(at + 1, seed, draws + at)
                order[at], order[other] = order[other], order[at]
            tally = Tally(1, 0, 0)
            sweep(&ascent, &order[0], count, &tally, unsettled)
            for at in range(size if tied else 0):
                weight = soft(ascent.sums[at], settings.threshold)
                ascent.sums[at] += tie_share * (weight - tied[at])
                tied[at] = weight
            ascent.centers[0] += settings.bias * ascent.sums[size]
            ascent.settings.margin = margin_after(&tally, ascent.settings.margin)
            passes, in_round, draws, kept = passes + 1, in_round + 1, draws + count, 0
            for at in range(count):
                order[kept], order[at] = order[at], order[kept]
                kept += unsettled[at]
            count, first = kept, first or tally.violations
            if not count or in_round == ROUND_PASSES or tally.violations <= ROUND_DROP * first:
                count, in_round, first = order.shape[0], 0, 0
                if draws + count >= steps:
                    break
            elif draws >= steps:
                break
    return passes, ascent.settings.margin


def inspect(
    rows, targets, Loss loss, weights, intercept, duals, const int32_t[::1] chosen, bint gaps,
    double margin, unsettled,
):
    """The weighted sum of the chosen rows' losses, or of their duality gaps.

    Unless `unsettled` is None, flags the places of the rows whose leeway is within the margin.
    """
    cdef Matrix X = view_matrix(rows)
    cdef Targets Y = view_targets(targets)
    cdef int64_t outputs = Y.outputs, count = chosen.shape[0], at, i, k
    cdef const double* point = <const double*>address(weights)
    cdef const double* shift = <const double*>address(intercept)
    cdef const double* slopes = <const double*>address(duals)
    cdef uint8_t* flags = <uint8_t*>address(unsettled, True)
    scratch = np.empty(3 * outputs)
    cdef double* y = <double*>address(scratch, True)
    cdef double* p = y + outputs
    cdef const double* u
    cdef double total = 0, value
    cdef Form form = form_of(&loss)
    cdef Weights fetched
    fetched.slots, fetched.outputs = 1, outputs
    with nogil:
        for at in range(count):
            i = chosen[at]
            u = slopes + i * outputs
            targets_at(&Y, i, y)
            shrunk_scores(&X, row_at(&X, i), point, outputs, 0, p)
            prefetch_next(&X, point, outputs, &chosen[at], count - at)
            if gaps:  # They are of a sample, whose rows lie apart.
                look_ahead(&X, &Y, fetched, &chosen[at], count - at)
            for k in range(outputs):
                p[k] += shift[k]
            add_offset(&Y, i, p)
            value = evaluate_row(&loss, y, p, outputs, p + outputs)
            if gaps:
                value += conjugate(&loss, &form, y, u, outputs)
                for k in range(outputs):
                    value -= u[k] * p[k]
            total += weight_at(&Y, i) * value
            if flags:
                flags[at] = leeway(&form, y[0], p[0], u[0]) <= margin
    return total
