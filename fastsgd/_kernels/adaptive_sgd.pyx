"""SGD with a step size for each weight: AdaGrad, FTRL, and the scale-free default."""

from fastsgd import constants

from cython cimport floating
from libc.math cimport fabs, log, pow, sqrt
from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.drift cimport Evidence, alarm, best_blend, weigh_in
from fastsgd._kernels.lookahead cimport look_ahead, prefetch_weights
from fastsgd._kernels.losses cimport (
    LOG_LOSS, MULTINOMIAL, PERCEPTRON, Loss, evaluate, evaluate_row, logistic_parts, multinomial,
    require_formula,
)
from fastsgd._kernels.nonlinear cimport (
    Expansion, expand_next, prefetch_next, view_expansion, view_factor_weights, view_factors
)
from fastsgd._kernels.primitives cimport KEPT_BYTES, AdaptiveStep, Factors, Row, Weights
from fastsgd._kernels.progress cimport Problem, Statistics, Tally, Units, observe, record, units_of
from fastsgd._kernels.views cimport (
    Matrix, Targets, add_offset, address, row_at, targets_at, view_learner_weights, view_matrix,
    view_targets, view_weights, weight_at
)


cdef struct Rule:
    bint scale_free
    bint refresh  # Bring a row's weights up to date with the penalty before scoring it.
    bint late_weighted  # Average with weights t^2 instead of evenly.
    double damping, offset  # Of the named rules; the scale-free one derives its own.
    double average_from
    bint watchful  # Look out for a change in the stream, and then forget.
    double fading  # How many times as much a row counts as the one before it.
    # Later rows of a shuffled batch are like its first, and say little of how the next will be.
    double fresh_until


cdef struct Clock:
    double steps, rows, rows_per_step
    double mean_count, l1_due, l2_due
    double inherited  # If the weights came without histories: what stands for them, in floors.
    # The past fades because new rows count more and more: this much in the steps, and in the mean.
    double gain, mean_gain
    double blend  # The model lies this share of the way from the mean to the iterate.


cdef struct Watch:
    Evidence drift, fresh  # From all rows, and from those that set the blend.


cdef double DAMPING = constants.DAMPING
cdef double HISTORY_FLOOR = constants.HISTORY_FLOOR
cdef double INTERCEPT_DAMPING = constants.INTERCEPT_DAMPING
cdef double TRUSTED_SCORES = constants.TRUSTED_SCORES
cdef double FACTOR_START = constants.FACTOR_START
cdef double FACTOR_DAMPING = constants.FACTOR_DAMPING
cdef double FACTOR_FLOOR = constants.FACTOR_FLOOR
cdef double FACTOR_STRENGTH = constants.FACTOR_STRENGTH
cdef double LATE_WEIGHT = 2.0 ** -30  # Keeps the sum of t^2 within float32 for any real t.
cdef double DRIFT_ROWS = constants.DRIFT_ROWS
cdef double DRIFT_BAR = constants.DRIFT_BAR
cdef double FORGETTING_RATE = constants.FORGETTING_RATE
cdef double MOST_EVIDENCE = 1e6  # From one row, in typical losses. Keeps the sums finite.
cdef double MOST_GAIN = 2.0 ** 40  # Leaves float32 room for the values themselves.
cdef double FADED = 1.9  # A gain just short of one half-life, and of what a fold leaves.
cdef double TINY = 1e-300


cdef inline Units set_units(
    AdaptiveStep* step, const Rule* rule, const Problem* problem, const Statistics* seen
) noexcept nogil:
    if not rule.scale_free:
        step.damping, step.offset, step.floor, step.limit = rule.damping, rule.offset, 0, 0
        return Units(1, 1)
    cdef Units units = units_of(problem, seen)
    step.offset = 0
    step.floor = HISTORY_FLOOR * units.slope
    step.limit = TRUSTED_SCORES * units.score
    step.damping = 0  # Until the targets have shown a scale, there is nothing to learn.
    if units.score > 0 and units.slope > 0:
        step.damping = DAMPING * sqrt(seen.nonzeros / seen.rows + 1) / units.score
    return units


cdef void set_factor_units(
    Factors* factors, const Problem* problem, const Statistics* seen
) noexcept nogil:
    cdef Units units = units_of(problem, seen)
    cdef double length = seen.nonzeros / seen.rows + 1
    cdef double degree = min(factors.degree, length) if factors.distinct else factors.degree
    # The size of factor * x at which the products of some degree reach the size of a score.
    cdef double size = sqrt(units.score)
    if size > 1 and degree > 2:
        size = pow(units.score, 1 / degree)
    factors.start = factors.damping = factors.floor = 0
    factors.strength = FACTOR_STRENGTH * units.slope
    if units.score > 0 and units.slope > 0:
        factors.start = FACTOR_START * size / sqrt(length * sqrt(factors.count))
        factors.damping = FACTOR_DAMPING * sqrt(length) / size
        factors.floor = FACTOR_FLOOR * units.slope * units.score / size


def factor_strength(Problem problem, Statistics seen):
    return FACTOR_STRENGTH * units_of(&problem, &seen).slope


cdef inline void add_norms(
    const floating* records, int64_t count, int64_t outputs, floating per_count, double* norms
) noexcept nogil:
    cdef double mean, sizes = 0, squares = 0
    cdef int64_t i, k
    for i in range(count):
        for k in range(outputs):
            mean = records[4 * i * outputs + k] - records[(4 * i + 3) * outputs + k] * per_count
            sizes += fabs(mean)
            squares += mean * mean
    norms[0], norms[1] = sizes, squares


def mean_norms(records, double mean_count):
    """The sums of |w| and of w^2 over the averaged weights, in one pass."""
    cdef Weights W = view_weights(records, False)
    cdef int64_t count = len(records)
    cdef bint single = records.itemsize == 4
    cdef double norms[2]
    with nogil:
        if single:
            add_norms[float](<const float*>W.data, count, W.outputs, 1 / mean_count, norms)
        else:
            add_norms[double](<const double*>W.data, count, W.outputs, 1 / mean_count, norms)
    return norms[0], norms[1]


def late_count(double steps):
    """The weight of the late-weighted mean after so many steps."""
    return LATE_WEIGHT * steps * (steps + 1) * (2 * steps + 1) / 6


def step_units(Problem problem, Rule rule, Statistics seen):
    cdef AdaptiveStep step
    set_units(&step, &rule, &problem, &seen)
    return step.damping, step.offset, step.floor


cdef inline double weigh_without_overshoot(
    const Loss* loss, const double* y, const double* scores, const double* reach, int64_t outputs,
    double weight, double* slopes, const double* leads,
) noexcept nogil:
    """Weigh the slopes, but no step passes the point where the loss's tangent reaches 0.

    Gives the loss's derivative along `leads`.
    """
    cdef double drop = 0, along = 0, value, factor
    cdef int64_t k
    if loss.kind == MULTINOMIAL:
        value = multinomial(y, scores, outputs, slopes)
        for k in range(outputs):
            drop += slopes[k] * slopes[k] * reach[k]
            along += slopes[k] * leads[k]
        weight = value / drop if weight * drop > value else weight
        for k in range(outputs):
            slopes[k] *= weight
        return along
    for k in range(outputs):
        if loss.kind == LOG_LOSS:
            value = logistic_parts(y[k], scores[k], &slopes[k], &factor)
            along += slopes[k] * leads[k]
            drop = slopes[k] * slopes[k] * reach[k]
            if weight * drop <= value + 0.69 * (factor - 1):  # A chord of the log saves the log.
                slopes[k] *= weight
                continue
            value += log(factor)
        else:
            # Rounding may take the deviance of a perfect fit below 0.
            value = max(evaluate(loss, y[k], scores[k], &slopes[k]), 0.0)
            along += slopes[k] * leads[k]
            drop = slopes[k] * slopes[k] * reach[k]
        # The perceptron has to pass the point of zero loss.
        slopes[k] *= value / drop if weight * drop > value and loss.kind != PERCEPTRON else weight
    return along


cdef inline void follow(
    Clock* clock, Watch* watch, double at_mean, double at_iterate, bint fresh
) noexcept nogil:
    """The mean is stale if the iterate is better, and the iterate lags if going on would help."""
    cdef double kept = 1 - 1 / DRIFT_ROWS
    if not fabs(at_mean) + fabs(at_iterate) < MOST_EVIDENCE:
        return
    weigh_in(&watch.drift, at_mean, at_iterate, at_iterate, kept)
    clock.gain *= 1 + FORGETTING_RATE * alarm(&watch.drift, 1, DRIFT_BAR)
    clock.mean_gain *= 1 + FORGETTING_RATE * alarm(&watch.drift, 0.5, DRIFT_BAR)
    if fresh:
        weigh_in(&watch.fresh, at_mean, at_iterate, at_mean, kept)
        clock.blend = best_blend(&watch.fresh)


cdef inline int64_t take_steps(
    const Matrix* X, const Targets* Y, const int32_t* order, int64_t count, Weights W,
    int64_t outputs, double* intercept, double* y,
    const Problem* problem, const Rule* rule, Clock* clock, Watch* watch, Statistics* seen,
    Tally* tally, Expansion* expansion, Factors* factors,
) noexcept nogil:
    """The model is linear in the row, in its `expansion`, or has `factors` besides.

    Gives the number of steps, which is short if the gains must be folded into the weights.
    """
    cdef double* history = intercept + outputs
    cdef double* lag = intercept + 2 * outputs
    cdef double* slopes = y + outputs
    cdef double* scores = y + 2 * outputs
    cdef double* mean_scores = y + 3 * outputs
    cdef double* reach = y + 4 * outputs
    cdef double* leads = y + 5 * outputs  # Of the iterate's scores over the mean's.
    cdef double weight, size, change, per_count, unit_weight = 0, bias_damping = 0
    cdef double at_mean, at_iterate = 0, evidence, unit_loss = 1
    cdef Units units
    cdef bint fresh
    cdef double spare  # Lets the compiler drop the work on a lone slope that nobody reads.
    cdef double* unused = &spare if outputs == 1 else reach
    cdef int64_t done, k
    cdef Row row
    cdef AdaptiveStep step
    step.scale_free = rule.scale_free
    if expansion and count:
        expand_next(expansion, X, order[0])

    for done in range(count):
        if max(clock.gain, clock.mean_gain) > MOST_GAIN:
            return done
        row = expansion.next if expansion else row_at(X, order[done])
        weight = weight_at(Y, order[done])
        targets_at(Y, order[done], y)
        if problem.streaming:
            observe(seen, problem, X, row, Y, order[done])
        if problem.streaming or done == 0:
            unit_weight = seen.rows / seen.weight
            units = set_units(&step, rule, problem, seen)
            unit_loss = units.score * units.slope
            step.floor *= max(clock.gain, clock.inherited)
            bias_damping = step.damping * (INTERCEPT_DAMPING if rule.scale_free else 1)
            if factors:
                set_factor_units(factors, problem, seen)
                factors.floor *= clock.gain
        per_count = 1 / clock.mean_count if clock.mean_count else 0.0
        step.mean_count = clock.mean_count
        # A history that was never known, or has faded, cannot tell what values a weight has met.
        step.per_lag = (per_count or 1.0) if clock.inherited or clock.gain > FADED else 0.0
        if rule.refresh:
            for k in range(outputs):
                slopes[k] = 0
            step.l1_due, step.l2_due = clock.l1_due, clock.l2_due
            X.ops.adaptive_update(row, W, slopes, &step)
        clock.l1_due += problem.l1 * clock.gain
        clock.l2_due += problem.l2 * clock.gain
        step.l1_due, step.l2_due = clock.l1_due, clock.l2_due

        if factors:
            X.ops.factor_scores(row, W, factors[0], &step, scores)
        else:
            X.ops.adaptive_scores(row, W, &step, scores)
        look_ahead(X, Y, W, order + done, count - done)
        if expansion:
            if done + 1 < count:
                expand_next(expansion, X, order[done + 1])
                if problem.far_weights:
                    prefetch_next(expansion, X, W)
        elif problem.far_weights:
            prefetch_weights(X, W, order + done, count - done)
        add_offset(Y, order[done], scores)
        for k in range(outputs):
            scores[k] += intercept[k]
            leads[k] = (mean_scores[k] + lag[k]) * per_count
            mean_scores[k] = scores[k] - (1 - clock.blend) * leads[k]
            if problem.fit_intercept:
                history[k] = max(history[k], step.floor)
                reach[k] += 1 / (bias_damping * history[k] + TINY)

        if rule.scale_free:
            at_iterate = weigh_without_overshoot(
                &problem.loss, y, scores, reach, outputs, weight * unit_weight * clock.gain, slopes,
                leads,
            )
        else:
            evaluate_row(&problem.loss, y, scores, outputs, slopes)
            for k in range(outputs):
                slopes[k] *= weight * unit_weight
        # The loss of the mean is far less noisy than the iterate's, so fits stop sooner.
        record(tally, &problem.loss, y, mean_scores, outputs, weight, unused)
        if rule.watchful and step.damping:
            if clock.blend:
                for k in range(outputs):
                    mean_scores[k] = scores[k] - leads[k]
                evaluate_row(&problem.loss, y, mean_scores, outputs, unused)
            at_mean, evidence = 0, weight * unit_weight / unit_loss
            for k in range(outputs):
                at_mean += unused[k] * leads[k]
            fresh = clock.rows < rule.fresh_until
            follow(clock, watch, evidence * at_mean, evidence * at_iterate, fresh)
        if step.damping and problem.fit_intercept:
            for k in range(outputs):
                size = fabs(slopes[k])
                if rule.scale_free:
                    change = -slopes[k] / (bias_damping * max(history[k], 0.5 * size))
                    history[k] += size * (size / (2 * history[k] + size))
                else:
                    history[k] = sqrt(history[k] * history[k] + size * size)
                    change = -slopes[k] / (bias_damping * history[k] + step.offset)
                intercept[k] += change
                lag[k] += clock.mean_count * change
        if step.damping and factors:
            X.ops.factor_update(row, W, factors[0], &step, slopes)
        elif step.damping:
            X.ops.adaptive_update(row, W, slopes, &step)

        clock.steps += 1
        clock.rows += clock.rows_per_step
        if rule.late_weighted:
            clock.mean_count += clock.mean_gain * LATE_WEIGHT * clock.steps * clock.steps
        elif clock.rows >= rule.average_from:
            clock.mean_count += clock.mean_gain
        clock.gain *= rule.fading
        clock.mean_gain *= rule.fading
    return count


def run(
    rows, targets, const int32_t[::1] order, weights, intercepts, scratch,
    Problem problem, Rule rule, Clock clock, Watch watch, Statistics seen, Tally tally,
    expansion=None, factors=None,
):
    require_formula(&problem.loss)
    cdef Matrix X = view_matrix(rows)
    cdef Targets Y = view_targets(targets)
    cdef Weights W = view_learner_weights(weights)
    cdef double* intercept = <double*>address(intercepts, True)
    cdef double* spare = <double*>address(scratch, True) + KEPT_BYTES // sizeof(double)
    W.kept = NULL if rule.refresh else address(scratch, True)
    cdef Expansion E
    cdef Factors F
    cdef Expansion* expanded = NULL
    cdef Factors* factorized = NULL
    if expansion is not None:
        E, expanded = view_expansion(expansion, weights), &E
    if factors is not None:
        F, factorized, W = view_factors(factors), &F, view_factor_weights(weights, True)
    cdef int64_t done
    clock.blend *= rule.watchful
    with nogil:
        if expanded or factorized:
            done = take_steps(&X, &Y, &order[0], order.shape[0], W, W.outputs, intercept, spare,
                              &problem, &rule, &clock, &watch, &seen, &tally, expanded, factorized)
        elif W.outputs == 1:
            done = take_steps(&X, &Y, &order[0], order.shape[0], W, 1, intercept, spare,
                              &problem, &rule, &clock, &watch, &seen, &tally, NULL, NULL)
        else:
            done = take_steps(&X, &Y, &order[0], order.shape[0], W, W.outputs, intercept, spare,
                              &problem, &rule, &clock, &watch, &seen, &tally, NULL, NULL)
    return done, clock, watch, seen, tally
