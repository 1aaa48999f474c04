"""One pass over a batch, from where earlier training stopped."""

from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastsgd.constants import HOPELESS_DISTANCE
from fastsgd.core.centering import find_centering, sample_of
from fastsgd.core.problem import Problem
from fastsgd.core.targets import Batch
from fastsgd.models.model import Model
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.progress import History, empty_history, progress_bar
from fastsgd.solvers.sgd import divergence
from fastsgd.solvers.sgd.learner import Learner, layout_of
from fastsgd.solvers.sgd.replicas import Stepper
from fastsgd.solvers.sgd.settings import SGDSettings, StepRule

TELLING_ROWS = 30  # Fewer say too little about a column's spread.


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
    if not np.array_equal(model.intercept, learner.intercept()):
        return True
    if not (model.shared and model.function.editable):
        return False
    weights = model.weights.toarray() if sp.issparse(model.weights) else model.weights
    return not np.array_equal(weights, learner.coefficients())


def off_center_complaints(learner: Learner, batch: Batch) -> list[str]:
    if not learner.can_center or len(batch.counted) < TELLING_ROWS:
        return []
    centering = find_centering(sample_of(batch))
    if centering is None or centering.distances.max() < HOPELESS_DISTANCE:
        return []
    worst = centering.distances.argmax()
    return [
        f"Column {centering.columns[worst]} lies {centering.distances[worst]:.0f} standard "
        "deviations from 0, so its weight will hardly be learnt. Subtract its mean first: "
        "`partial_fit` cannot do that by itself."
    ]


def fit_batch(learner: Learner, batch: Batch, settings: SGDSettings) -> History:
    """Looks at no row before its turn, so batches can be cut anywhere.

    The history's objective leaves out the penalty, which would cost a pass over the columns.
    """
    began, problem, counted = perf_counter(), learner.problem, batch.counted
    if not len(counted):
        return empty_history()
    seed = settings.seed + (int(learner.clock["rows"]) << 32)
    order = next(epoch_orders(counted, settings.sampling if len(counted) > 1 else None, seed))
    learner.streaming = True
    blank = not (learner.clock["rows"] or learner.intercepts.any())
    if problem.regression and problem.fit_intercept and blank:
        learner.start_from(None, problem.loss.score_for(batch.targets.values[order[:1]]))
    with (
        learner.undoable(batch.rows) as touched,
        progress_bar(settings.verbose, len(order), "rows") as bar,
    ):
        tally = Stepper(learner).train(batch.of_rows(order), bar.update)
        divergence.check_batch(learner, touched, batch.targets, tally)
    loss = tally["loss"] / tally["weight"]
    return empty_history() | {"objective": [loss], "seconds": [perf_counter() - began]}
