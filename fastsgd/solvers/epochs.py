"""The epoch loop that every stochastic solver shares."""

from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from fastsgd.core.constant import best_constant
from fastsgd.core.rows import Rows
from fastsgd.core.statistics import measure
from fastsgd.core.targets import Targets
from fastsgd.solvers import divergence
from fastsgd.solvers.learner import Learner
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.progress import progress_bar
from fastsgd.solvers.replicas import Replicas
from fastsgd.solvers.stopping import (
    Epoch,
    ObjectiveStopping,
    Stopping,
    ValidationStopping,
    WeightStopping,
)
from fastsgd.solvers.validation import Validation, hold_out

History = dict[str, list[float]]


@dataclass(frozen=True, slots=True)
class Plan:
    max_epochs: int = 1
    sampling: str | None = None
    seed: int = 0
    stopping: str = "objective"  # Or "weights" or "validation".
    tol: float | None = None
    patience: int = 5
    validation_fraction: float = 0.1
    threads: int = 1
    verbose: int = 0


@dataclass(slots=True)
class Outcome:
    learner: Learner
    history: History = field(
        default_factory=lambda: {"objective": [], "validation_score": [], "seconds": []}
    )
    converged: bool = False
    complaint: str | None = None  # Why the model should not be trusted.


def fit(
    learner: Learner,
    rows: Rows,
    targets: Targets,
    plan: Plan,
    validation: Validation | None = None,
    start: tuple[np.ndarray | None, np.ndarray | None] = (None, None),
) -> Outcome:
    """Train a new learner, from the given weights and intercept where they are not None."""
    counted = targets.counted_rows()
    if plan.stopping == "validation" and validation is None:
        counted, held = hold_out(counted, targets, plan.validation_fraction, plan.seed)
        validation = Validation(rows, targets.take(held), held)
    constant_loss = _prepare(learner, rows, targets, counted, *start)
    stopping = _stopping(plan, learner, constant_loss)
    replicas = Replicas(learner, rows, len(counted), plan.threads)
    orders = epoch_orders(counted, plan.sampling, plan.seed)
    outcome, penalty = Outcome(learner), None
    history = outcome.history

    total = plan.max_epochs * len(counted) if plan.tol is None else None
    with progress_bar(plan.verbose, total, "rows") as bar:
        for number in range(1, plan.max_epochs + 1):
            began = perf_counter()
            tally = replicas.run(targets, next(orders), bar.update)
            # Loss and penalty trade against each other, so both must stand for mid-epoch.
            earlier, penalty = penalty, learner.penalty(plan.threads)
            objective = tally["loss"] / tally["weight"] + (penalty + (earlier or penalty)) / 2
            if not np.isfinite(objective):
                divergence.diverged(learner.recipe)
            score = None if validation is None else validation.score(learner, plan.threads)

            history["objective"].append(objective)
            history["validation_score"] += [] if score is None else [score]
            history["seconds"].append(perf_counter() - began)
            shown = {key: values[-1] for key, values in history.items() if values}
            bar.set_postfix({"epoch": number, **shown}, refresh=False)
            epoch = Epoch(objective, tally["mistakes"] / tally["weight"], score)
            if stopping.on_plateau(epoch, learner) and not learner.slow_down():
                outcome.converged = True
                break

    outcome.learner = stopping.result(learner)
    if history["objective"][-1] > divergence.POOR * constant_loss > 0:
        outcome.complaint = _judge(outcome.learner, rows, targets, counted, constant_loss)
    return outcome


def _prepare(
    learner: Learner,
    rows: Rows,
    targets: Targets,
    counted: np.ndarray,
    weights: np.ndarray | None,
    intercept: np.ndarray | None,
) -> float:
    """Give the learner its statistics and starting point. Returns the constant model's loss."""
    recipe = learner.recipe
    trained = targets if len(counted) == len(targets) else targets.take(counted)
    constant, constant_loss = best_constant(recipe.loss, trained, recipe.fit_intercept)
    learner.statistics = measure(rows, counted, trained, recipe.loss, float(constant[0]))
    learner.study(rows, counted)
    learner.streaming = False
    learner.start_from(weights, constant if intercept is None else intercept)
    if weights is not None:
        learner.prepare_warm_start(rows)
    return constant_loss


def _stopping(plan: Plan, learner: Learner, constant_loss: float) -> Stopping:
    if plan.stopping == "validation":
        return ValidationStopping(plan.tol, plan.patience)
    if plan.stopping == "weights":
        return WeightStopping(plan.tol, plan.patience, learner)
    return ObjectiveStopping(plan.tol, plan.patience, constant_loss)


def _judge(
    learner: Learner, rows: Rows, targets: Targets, counted: np.ndarray, constant_loss: float
) -> str | None:
    """The running objective looks bad, but it lags: the exact one decides."""
    recipe = learner.recipe
    loss = recipe.loss.mean(targets.take(counted), learner.scores(rows, counted))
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
        tally = Replicas(learner, rows, len(order), threads=1).run(targets, order, bar.update)
    divergence.check_batch(learner, learner.touched(rows), targets, tally)
    outcome = Outcome(learner)
    outcome.history["objective"].append(tally["loss"] / tally["weight"])
    outcome.history["seconds"].append(perf_counter() - began)
    return outcome
