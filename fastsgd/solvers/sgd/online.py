"""Steps through the rows of a stream, from where earlier training stopped."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastsgd.constants import FRESH_ROWS, PROBE_ROWS
from fastsgd.core.centering import find_centering
from fastsgd.core.problem import Problem
from fastsgd.core.targets import Batch
from fastsgd.models.model import Model
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.sgd.learner import Learner, Tally, add_tallies, layout_of
from fastsgd.solvers.sgd.probe import Probe, next_look
from fastsgd.solvers.sgd.replicas import Advance, Stepper
from fastsgd.solvers.sgd.settings import SGDSettings, StepRule


def successor(
    earlier: Learner | None, problem: Problem, rule: StepRule, function: Any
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
    weights = model.weights.toarray() if sp.issparse(model.weights) else model.weights
    return not np.array_equal(weights, learner.coefficients())


def begin_batch(learner: Learner, counted: np.ndarray, settings: SGDSettings) -> np.ndarray:
    """Gives the order of its rows."""
    seen = learner.clock["rows"]
    learner.streaming = True
    learner.fresh_until = seen + FRESH_ROWS if settings.sampling else np.inf
    if len(counted) == 1:
        return counted
    return next(epoch_orders(counted, settings.sampling, settings.seed + (int(seen) << 32)))


def train(learner: Learner, batch: Batch, advance: Advance) -> Tally:
    """Looks at no row before its turn, so batches can be cut anywhere."""
    order, tallies = batch.counted, []
    if learner.lanes is not None:
        numbers = learner.lanes[batch.targets.values.astype(np.intp)].astype(np.float64)
        batch = replace(batch, targets=replace(batch.targets, values=numbers))
    while len(order):
        count, end = len(order), next_look(learner.streamed)
        if _may_center(learner) or (end == PROBE_ROWS and _may_start_over(learner)):
            count, start = min(end - learner.streamed, count), end - PROBE_ROWS - learner.streamed
            if start < count:
                learner.probe = Probe.of(batch.of_rows(order[max(start, 0) : count]), learner.probe)
        tallies.append(_steps(learner, batch.of_rows(order[:count]), advance))
        learner.streamed, order = learner.streamed + count, order[count:]
        if learner.probe and learner.streamed == end:
            _look(learner, learner.probe)
    return tallies[0] if len(tallies) == 1 else add_tallies(tallies)


def _steps(learner: Learner, batch: Batch, advance: Advance) -> Tally:
    problem = learner.problem
    blank = not (learner.clock["rows"] or learner.intercepts.any())
    if problem.regression and problem.fit_intercept and blank:
        learner.start_from(None, problem.loss.score_for(batch.targets.values[batch.counted[:1]]))
    return Stepper(learner).train(batch, advance)


def _may_center(learner: Learner) -> bool:
    return learner.centering is None and learner.can_center


def _may_start_over(learner: Learner) -> bool:
    """The intercept starts at the first target, and a bounded slope is slow to leave a wild one."""
    problem = learner.problem
    robust = problem.regression and problem.fit_intercept and problem.loss.bounded_slope
    return robust and learner.clock["rows"] == learner.streamed <= PROBE_ROWS


def _look(learner: Learner, probe: Probe) -> None:
    n_columns, learner.probe = learner.function.n_columns, None
    if _may_start_over(learner) and (again := probe.without_wild_start(n_columns)):
        learner.clear()
        _steps(learner, again, lambda rows: None)
    if _may_center(learner) and (centering := find_centering(probe.rows(n_columns))):
        learner.center(centering)
