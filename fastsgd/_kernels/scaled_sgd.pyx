"""SGD with one step size for all columns: lazy scale, cumulative L1 and lazy averaging."""

from fastsgd import constants

from libc.math cimport pow, sqrt
from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.lookahead cimport look_ahead, prefetch_weights
from fastsgd._kernels.losses cimport evaluate, require_formula
from fastsgd._kernels.primitives cimport KEPT_BYTES, Row, ScaledStep, Weights
from fastsgd._kernels.progress cimport Problem, Statistics, Tally, Units, observe, record, units_of
from fastsgd._kernels.views cimport (
    Matrix, Targets, add_offset, address, row_at, targets_at, view_learner_weights, view_matrix,
    view_targets, weight_at
)


cpdef enum ScheduleKind:
    CONSTANT
    OPTIMAL
    INVSCALING
    PA1
    PA2


cdef struct Schedule:
    int kind
    double eta0, power_t, alpha
    double first_step  # Where the optimal schedule's clock starts.
    double average_from  # In rows; infinite for no averaging.
    bint averaged, l1


cdef struct Clock:
    double steps, rows, rows_per_step
    double scale, scale_sum, mean_count, l1_due
    double slowdown  # What the adaptive schedule has divided eta0 by.


cdef double INTERCEPT_LIMIT = constants.INTERCEPT_LIMIT
cdef double REPLICA_SPEEDUP = constants.REPLICA_SPEEDUP
cdef double SMALLEST_SCALE = 1e-6
cdef double MOST_CANCELLATION = 16  # The lazy mean loses about this factor in precision.
cdef double WIPE = 1e-20  # Stands for a decay of 0, which a scale cannot hold.


cdef inline double step_size(const Schedule* schedule, double t) noexcept nogil:
    if schedule.kind == OPTIMAL:
        return 1 / (schedule.alpha * (schedule.first_step + t - 1))
    if schedule.kind == INVSCALING:
        return schedule.eta0 / pow(t, schedule.power_t)
    return schedule.eta0


cdef inline double aggressive_size(
    const Schedule* schedule, double loss, double squares
) noexcept nogil:
    if schedule.kind == PA2:
        return loss / (squares + 0.5 / schedule.eta0)
    return min(schedule.eta0, loss / squares) if squares > 0 else 0.0


cdef inline double intercept_rate(const Statistics* seen) noexcept nogil:
    """The intercept steps like a column that always holds a typical stored value."""
    return seen.squares / seen.nonzeros if seen.nonzeros else 1.0


cdef inline bint needs_fold(const Clock* clock, double decay) noexcept nogil:
    if clock.scale == 1 and clock.scale_sum == 0:
        return False
    cdef double scale = clock.scale * decay
    return scale < SMALLEST_SCALE or clock.scale_sum > MOST_CANCELLATION * clock.mean_count * scale


cdef inline int64_t take_steps(
    const Matrix* X, const Targets* Y, const int32_t* order, int64_t count, Weights W,
    int64_t outputs, double* intercept, double* y,
    const Problem* problem, const Schedule* schedule, Clock* clock, Statistics* seen, Tally* tally,
) noexcept nogil:
    cdef double* intercept_sum = intercept + outputs
    cdef double* scores = y + outputs
    cdef double* slopes = y + 2 * outputs
    cdef double eta, decay, weight, value, size, squares, unused, bias_step
    cdef double unit_weight = 0, bias_rate = 0, bias_limit = 0
    cdef double pace = 1 + REPLICA_SPEEDUP * (1 - 1 / clock.rows_per_step)
    cdef double next_eta = step_size(schedule, clock.steps + 1), scale
    cdef Units units
    cdef int64_t done, k
    cdef bint moved
    cdef Row row
    cdef ScaledStep step
    step.averaged, step.l1 = schedule.averaged, schedule.l1

    for done in range(count):
        eta = next_eta
        decay = max(1 - eta * problem.l2, WIPE)
        if needs_fold(clock, decay):
            return done
        row, weight = row_at(X, order[done]), weight_at(Y, order[done])
        targets_at(Y, order[done], y)
        if problem.streaming:
            observe(seen, problem, X, row, Y, order[done])
        if problem.streaming or done == 0:
            unit_weight = seen.rows / seen.weight
            bias_rate = intercept_rate(seen) if problem.fit_intercept else 0.0
            units = units_of(problem, seen)
            bias_limit = INTERCEPT_LIMIT * units.score / units.slope if units.slope else 0.0

        X.ops.dot(row, W, scores)
        # The divisions come here, where the processor is waiting for the score anyway.
        bias_step = eta * bias_rate
        if schedule.kind < PA1:
            bias_step = min(bias_step, bias_limit / sqrt(clock.steps + 1))
        clock.steps += pace
        next_eta = step_size(schedule, clock.steps + 1)
        scale = clock.scale
        clock.scale *= decay
        size = -eta * (weight * unit_weight) / clock.scale
        look_ahead(X, Y, W, order + done, count - done)
        if problem.far_weights:
            prefetch_weights(X, W, order + done, count - done)
        for k in range(outputs):
            scores[k] = scale * scores[k] + intercept[k]
        add_offset(Y, order[done], scores)
        record(tally, &problem.loss, y, scores, outputs, weight, slopes)

        if schedule.kind >= PA1:
            squares = X.ops.squares(row) + bias_rate
            for k in range(outputs):
                value = evaluate(&problem.loss, y[k], scores[k], &unused)
                slopes[k] *= aggressive_size(schedule, value, squares) / eta
        clock.l1_due += eta * problem.l1
        weight *= unit_weight
        moved = schedule.l1
        for k in range(outputs):
            moved |= slopes[k] != 0
            intercept[k] -= slopes[k] * (weight * bias_step)
            slopes[k] *= size
        if moved:
            step.scale, step.scale_sum, step.l1_due = clock.scale, clock.scale_sum, clock.l1_due
            X.ops.scaled_update(row, W, slopes, &step)

        clock.rows += clock.rows_per_step
        if clock.rows >= schedule.average_from:
            clock.scale_sum += clock.scale
            clock.mean_count += 1
            for k in range(outputs):
                intercept_sum[k] += intercept[k]
    return count


def run(
    rows, targets, const int32_t[::1] order, weights, intercepts, scratch,
    Problem problem, Schedule schedule, Clock clock, Statistics seen, Tally tally,
):
    """Step through `order`. Stops early where the scale must be folded into the weights."""
    require_formula(&problem.loss)
    cdef Matrix X = view_matrix(rows)
    cdef Targets Y = view_targets(targets)
    cdef Weights W = view_learner_weights(weights)
    cdef double* intercept = <double*>address(intercepts, True)
    cdef double* spare = <double*>address(scratch, True) + KEPT_BYTES // sizeof(double)
    W.kept = address(scratch, True)
    cdef int64_t done
    schedule.eta0 /= clock.slowdown
    with nogil:
        if W.outputs == 1:
            done = take_steps(&X, &Y, &order[0], order.shape[0], W, 1, intercept, spare,
                              &problem, &schedule, &clock, &seen, &tally)
        else:
            done = take_steps(&X, &Y, &order[0], order.shape[0], W, W.outputs, intercept, spare,
                              &problem, &schedule, &clock, &seen, &tally)
    return done, clock, seen, tally
