"""Steps through the rows of a stream, from where earlier training stopped."""

from dataclasses import replace

import numpy as np

from fastsgd.constants import FRESH_ROWS, MISPLACED_LOSS, PROBE_ROWS
from fastsgd.core.centering import find_centering
from fastsgd.core.constant import best_constant
from fastsgd.core.problem import Problem
from fastsgd.core.targets import Batch
from fastsgd.models.function import RowFunction
from fastsgd.models.model import Model
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.sgd.learner import Learner, Tally, add_tallies, layout_of
from fastsgd.solvers.sgd.probe import Probe, next_look
from fastsgd.solvers.sgd.replicas import Advance, Stepper
from fastsgd.solvers.sgd.settings import StepRule


def successor(
    earlier: Learner | None, problem: Problem, rule: StepRule, function: RowFunction
) -> Learner | None:
    """A learner that shares the weights of `earlier`; None if that state does not suit."""
    if earlier is not None and earlier.layout == layout_of(problem, rule, function):
        learner = earlier.copy(share_weights=earlier.weights.flags.writeable)
        learner.problem, learner.rule = problem, rule
        return learner
    if function.editable:
        return None
    if earlier is None:
        raise ValueError("partial_fit cannot go on: this model has no training state.")
    raise ValueError(
        "partial_fit cannot go on after a change to the model's shape, its loss, "
        "fit_intercept or whether it has an L1 penalty. Call fit, or start from a clone."
    )


def is_edited(model: Model, learner: Learner) -> bool:
    if np.asarray(model.intercept).tolist() != learner.intercept().tolist():
        return True
    if not (model.shared and model.function.editable):
        return False
    return not np.array_equal(model.read_out(), learner.coefficients())


def begin_batch(
    learner: Learner, counted: np.ndarray, sampling: str | None, seed: int
) -> np.ndarray:
    """Gives the order of its rows."""
    seen = learner.clock["rows"]
    learner.stream.flowing = True
    learner.stream.fresh_until = seen + FRESH_ROWS if sampling else np.inf
    if len(counted) == 1:
        return counted
    return next(epoch_orders(counted, sampling, seed + (int(seen) << 32)))


def train(learner: Learner, batch: Batch, advance: Advance) -> Tally:
    """Looks at no row before its turn, so batches can be cut anywhere."""
    order, tallies, stream = batch.counted, [], learner.stream
    if stream.places is not None:
        numbers = stream.places[batch.targets.values.astype(np.intp)].astype(np.float64)
        batch = replace(batch, targets=replace(batch.targets, values=numbers))
    while len(order):
        count, end = len(order), next_look(stream.rows)
        has_offset = batch.targets.offset is not None or stream.probe is not None
        if _may_center(learner) or (end == PROBE_ROWS and _may_start_over(learner, has_offset)):
            count, start = min(end - stream.rows, count), end - PROBE_ROWS - stream.rows
            if start < count:
                stream.probe = Probe.of(batch.of_rows(order[max(start, 0) : count]), stream.probe)
        tallies.append(_steps(learner, batch.of_rows(order[:count]), advance))
        stream.rows, order = stream.rows + count, order[count:]
        if stream.probe and stream.rows == end:
            _look(learner, stream.probe)
    return tallies[0] if len(tallies) == 1 else add_tallies(tallies)


def _steps(learner: Learner, batch: Batch, advance: Advance) -> Tally:
    problem = learner.problem
    blank = not (learner.clock["rows"] or learner.intercepts.any())
    if problem.regression and problem.fit_intercept and blank:
        first = batch.targets.take(batch.counted[:1])
        offset = 0.0 if first.offset is None else first.offset
        learner.start_from(None, problem.loss.score_for(first.values) - offset)
    return Stepper(learner).train(batch, advance)


def _may_center(learner: Learner) -> bool:
    return learner.centering is None and learner.can_center


def _may_start_over(learner: Learner, has_offset: bool) -> bool:
    """The intercept starts at 0 or at the first target, which may be far from where it belongs."""
    problem, loss = learner.problem, learner.problem.loss
    slow = bool(loss.bounded_slope or loss.power) if problem.regression else has_offset
    return (
        slow
        and problem.fit_intercept
        and learner.clock["rows"] == learner.stream.rows <= PROBE_ROWS
    )


def _look(learner: Learner, probe: Probe) -> None:
    n_columns, learner.stream.probe = learner.function.n_columns, None
    if _may_start_over(learner, bool(probe.offset.any())):
        _start_over(learner, probe)
    if _may_center(learner) and (centering := find_centering(probe.rows(n_columns))):
        learner.center(centering)


def _start_over(learner: Learner, probe: Probe) -> None:
    """A bounded slope is slow to leave a wild target, and an offset may put the start anywhere."""
    problem, loss, n_columns = learner.problem, learner.problem.loss, learner.function.n_columns
    if problem.regression and not loss.power:
        if tamed := probe.without_wild_start(n_columns):
            learner.clear(learner.weights.dtype)
            _steps(learner, tamed, lambda rows: None)
    elif probe.offset.any():
        again = probe.batch(n_columns, problem.regression)
        constant = best_constant(loss, again.targets, True)
        if loss.power or loss.mean(again.targets, np.zeros(1)) > constant.loss + MISPLACED_LOSS:
            learner.clear(learner.weights.dtype)
            learner.start_from(None, constant.scores)
            _steps(learner, again, lambda rows: None)
