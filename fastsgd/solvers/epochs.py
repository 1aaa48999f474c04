"""The epoch loop that every stochastic solver shares."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.solvers import divergence
from fastsgd.solvers.centered_sgd import centered_if_needed
from fastsgd.solvers.learner import Learner, Tally, add_tallies
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.pacing import Pacer
from fastsgd.solvers.progress import progress_bar
from fastsgd.solvers.sources import MemorySource, Plan, Position, Source
from fastsgd.solvers.stopping import (
    Epoch,
    ObjectiveStopping,
    Stopping,
    ValidationStopping,
    WeightStopping,
)
from fastsgd.solvers.validation import Validation, hold_out

History = dict[str, list[float]]
Start = tuple[np.ndarray | None, np.ndarray | None]  # Weights and intercept; None for the usual.


def empty_history() -> History:
    return {"objective": [], "validation_score": [], "seconds": []}


@dataclass(slots=True)
class Outcome:
    learner: Learner
    history: History = field(default_factory=empty_history)
    converged: bool = False
    complaint: str | None = None  # Why the model should not be trusted.


@dataclass(slots=True)
class Course:
    """A fit under way: all that the loop needs to go on from between two legs."""

    learner: Learner
    stopping: Stopping
    constant_loss: float
    position: Position = field(default_factory=Position)
    history: History = field(default_factory=empty_history)
    converged: bool = False
    penalty: float = 0.0  # After the last whole epoch.
    tally: Tally = field(default_factory=lambda: add_tallies([]))  # Of the epoch under way.
    seconds: float = 0.0  # Likewise.


def fit(
    learner: Learner,
    rows: Rows,
    targets: Targets,
    plan: Plan,
    validation: Validation | None = None,
    start: Start = (None, None),
) -> Outcome:
    """Train a new learner on rows in memory."""
    counted = targets.counted_rows()
    if plan.stopping == "validation" and validation is None:
        counted, held = hold_out(counted, targets, plan.validation_fraction, plan.seed)
        validation = Validation(rows, targets.take(held), held)
    source = MemorySource(rows, targets, counted)
    course = begin(centered_if_needed(learner, rows, counted), source, plan, start)
    outcome = train(course, source, plan, validation)
    outcome.learner = outcome.learner.finished()
    return outcome


def begin(learner: Learner, source: Source, plan: Plan, start: Start = (None, None)) -> Course:
    """Give a new learner its statistics and starting point."""
    weights, intercept = start
    constant, constant_loss = source.calibrate(learner)
    learner.streaming = False
    learner.start_from(weights, constant if intercept is None else intercept)
    if weights is not None:
        source.prepare_warm_start(learner)
    return Course(learner, new_stopping(plan, learner, constant_loss), constant_loss)


def new_stopping(plan: Plan, learner: Learner, constant_loss: float) -> Stopping:
    if plan.stopping == "validation":
        return ValidationStopping(plan.tol, plan.patience)
    if plan.stopping == "weights":
        return WeightStopping(plan.tol, plan.patience, learner)
    return ObjectiveStopping(plan.tol, plan.patience, constant_loss)


def train(
    course: Course,
    source: Source,
    plan: Plan,
    validation: Validation | None = None,
    after_leg: Callable[[Course], object] = lambda course: None,
) -> Outcome:
    """Run a course to its end."""
    total = (plan.max_epochs - course.position.epochs) * source.n_rows
    with (
        progress_bar(plan.verbose, total if plan.tol is None else None, "rows") as bar,
        closing(source.legs(course.learner, plan, course.position, bar.update)) as legs,
    ):
        while not course.converged and course.position.epochs < plan.max_epochs:
            began = perf_counter()
            course.position, tally = next(legs)
            course.tally = add_tallies([course.tally, tally])
            course.seconds += perf_counter() - began
            if not np.isfinite(tally["loss"]):
                divergence.diverged(course.learner.recipe)
            if not course.position.offset:
                _end_epoch(course, plan, validation)
                shown = {key: values[-1] for key, values in course.history.items() if values}
                bar.set_postfix({"epoch": course.position.epochs, **shown}, refresh=False)
            after_leg(course)

    outcome = Outcome(course.stopping.result(course.learner), course.history, course.converged)
    if course.history["objective"][-1] > divergence.POOR * course.constant_loss > 0:
        outcome.complaint = _judge(outcome.learner, source, course.constant_loss)
    return outcome


def _end_epoch(course: Course, plan: Plan, validation: Validation | None) -> None:
    began, learner, tally, history = perf_counter(), course.learner, course.tally, course.history
    # Loss and penalty trade against each other, so both must stand for mid-epoch.
    earlier, penalty = course.penalty, learner.penalty(plan.threads)
    objective = tally["loss"] / tally["weight"] + (penalty + (earlier or penalty)) / 2
    if not np.isfinite(objective):
        divergence.diverged(learner.recipe)
    score = None if validation is None else validation.score(learner, plan.threads)

    history["objective"].append(objective)
    history["validation_score"] += [] if score is None else [score]
    history["seconds"].append(course.seconds + perf_counter() - began)
    epoch = Epoch(objective, tally["mistakes"] / tally["weight"], score)
    course.converged = course.stopping.on_plateau(epoch, learner) and not learner.slow_down()
    course.penalty, course.tally, course.seconds = penalty, add_tallies([]), 0.0


def _judge(learner: Learner, source: Source, constant_loss: float) -> str | None:
    """The running objective looks bad, but it lags: the exact one decides."""
    recipe = learner.recipe
    loss = source.mean_loss(learner)
    excess = (loss + learner.penalty_of(learner.coefficients())) / constant_loss
    if not excess <= divergence.RUINED and divergence.can_run_away(recipe):
        divergence.diverged(recipe, divergence.describe(excess))
    if excess <= divergence.POOR:
        return None
    return f"The model is poor: {divergence.describe(excess)}. {divergence.advice(recipe)}"


def fit_batch(learner: Learner, rows: Rows, targets: Targets, plan: Plan) -> Outcome:
    """One pass that looks at no row before its turn, so batches can be cut anywhere.

    The history's objective leaves out the penalty, which would cost a pass over the columns.
    """
    began, counted = perf_counter(), targets.counted_rows()
    if not len(counted):
        return Outcome(learner)
    order = next(epoch_orders(counted, plan.sampling if len(counted) > 1 else None, plan.seed))
    learner.streaming = True
    blank = not (learner.clock["rows"] or learner.intercepts.any())
    if targets.regression and learner.recipe.fit_intercept and blank:
        first = targets.values[order[:1]]
        poisson = learner.recipe.loss.name == "poisson"
        learner.start_from(None, np.log(first + (first == 0)) if poisson else first)
    with progress_bar(plan.verbose, len(order), "rows") as bar:
        tally = Pacer(learner).train(rows, targets, order, bar.update)
    divergence.check_batch(learner, learner.touched(rows), targets, tally)
    outcome = Outcome(learner)
    outcome.history["objective"].append(tally["loss"] / tally["weight"])
    outcome.history["seconds"].append(perf_counter() - began)
    return outcome
