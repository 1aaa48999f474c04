"""The epoch loop that every stochastic solver shares."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from fastsgd.constants import POOR
from fastsgd.core.centering import Centering, find_centering
from fastsgd.core.problem import Problem
from fastsgd.core.targets import Batch
from fastsgd.core.threads import slices
from fastsgd.models.model import Model, losses
from fastsgd.solvers.progress import History, empty_history, progress_bar
from fastsgd.solvers.sgd import divergence
from fastsgd.solvers.sgd.learner import Learner, Tally, add_tallies
from fastsgd.solvers.sgd.rules import new_learner
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.sgd.stopping import Candidate, Epoch, Stopping, new_stopping
from fastsgd.solvers.sgd.validation import validation_score
from fastsgd.solvers.source import Batches, Position, Source

Start = tuple[np.ndarray | None, np.ndarray | None]  # Weights and intercept; None for the usual.


@dataclass(slots=True)
class Run:
    """A fit under way: all that the loop needs to go on from between two segments."""

    learner: Learner
    stopping: Stopping
    constant_loss: float
    position: Position = field(default_factory=Position)
    history: History = field(default_factory=empty_history)
    converged: bool = False
    penalty: float = 0.0  # After the last whole epoch.
    tally: Tally = field(default_factory=lambda: add_tallies([]))  # Of the epoch under way.
    seconds: float = 0.0  # Likewise.


@dataclass(frozen=True, slots=True)
class Outcome:
    model: Model
    history: History
    rows: float  # That were trained on, in all epochs.
    solvers: tuple[str, ...] = ("sgd",)
    complaints: Sequence[str] = ()  # The reasons not to trust the model.
    learner: Learner | None = None  # If it holds the model.
    gap: float = np.nan  # At most or about this share above the optimum, where that is known.


def fit(
    problem: Problem,
    function: Any,
    source: Source,
    settings: SGDSettings,
    held: Batches | None = None,
    start: Start = (None, None),
    run: Run | None = None,
    callbacks: Sequence[Callable[[Run], object]] = (),
) -> Outcome:
    """Train from `start`, or go on with `run`."""
    if run is None:
        learner = new_learner(problem, settings.rule, function, source.dtype, settings.seed)
        run = begin(learner, source, settings, start)
    learner, complaints = train(run, source, settings, held, callbacks)
    return replace(outcome_of(learner, run.history, source.threads), complaints=complaints)


def outcome_of(learner: Learner, history: History, threads: int) -> Outcome:
    model = learner.model(threads)
    # A sum needs no array of flags, and is finite only if every term is.
    if not np.isfinite(np.einsum("i->", model.weights.ravel()) + model.intercept.sum()):
        divergence.diverged(learner.rule)
    return Outcome(model, history, learner.clock["rows"], learner=learner)


def begin(learner: Learner, source: Source, settings: SGDSettings, start: Start) -> Run:
    """Give a new learner its statistics and its starting point."""
    (weights, intercept), found = start, source.calibrate(learner)
    learner.statistics = found.statistics
    if found.sample is not None:
        learner.centering = find_centering(found.sample)
    learner.start_from(weights, found.constant if intercept is None else intercept)
    if weights is not None:
        largest = partial(_largest_values, centering=learner.centering)
        learner.trust_weights(lambda: source.fold(largest, None, np.maximum))
    stopping = new_stopping(settings, learner, found.constant_loss)
    return Run(source.adopt(learner, blank=weights is None), stopping, found.constant_loss)


def train(
    run: Run,
    source: Source,
    settings: SGDSettings,
    held: Batches | None = None,
    callbacks: Sequence[Callable[[Run], object]] = (),
) -> tuple[Learner, list[str]]:
    """Go on to the end. Gives the result, and the reasons not to trust it."""
    total = (settings.max_epochs - run.position.epochs) * source.n_rows
    with (
        progress_bar(settings.verbose, total if settings.tol is None else None, "rows") as bar,
        closing(source.segments(run.learner, settings, run.position, bar.update)) as segments,
    ):
        while not run.converged and run.position.epochs < settings.max_epochs:
            began = perf_counter()
            run.position, tally = next(segments)
            run.tally = add_tallies([run.tally, tally])
            run.seconds += perf_counter() - began
            if not np.isfinite(tally["loss"]):
                divergence.diverged(run.learner.rule)
            if not run.position.offset:
                _end_epoch(run, held, source.threads)
                show_epoch(bar, run.history)
            for callback in callbacks:
                callback(run)

    learner, complaints = run.stopping.result(run.learner), []
    if run.history["objective"][-1] > POOR * run.constant_loss > 0:
        # The running objective looks bad, but it lags: the exact one decides.
        loss, penalty, weight = source.fold(_objective_sums, learner)
        complaints += divergence.judge(learner, (loss + penalty) / weight / run.constant_loss)
    complaints += [] if run.converged else unconverged(settings)
    return source.collect(learner).finished(), complaints


def unconverged(settings: SGDSettings) -> list[str]:
    if settings.tol is None:
        return []
    return [
        f"Training had not converged after max_iter={settings.max_epochs} epochs. "
        "Raise max_iter or tol."
    ]


def record_epoch(
    history: History,
    objective: float,
    began: float,
    candidate: Candidate,
    held: Batches | None,
    threads: int,
) -> Epoch:
    score = None if held is None else validation_score(held, candidate, threads)
    history["objective"].append(objective)
    history["validation_score"] += [] if score is None else [score]
    history["seconds"].append(perf_counter() - began)
    return Epoch(objective, score)


def show_epoch(bar: Any, history: History) -> None:
    shown = {key: values[-1] for key, values in history.items() if values}
    bar.set_postfix({"epoch": len(history["objective"]), **shown}, refresh=False)


def _end_epoch(run: Run, held: Batches | None, threads: int) -> None:
    began, learner, tally = perf_counter() - run.seconds, run.learner, run.tally
    # Loss and penalty trade against each other, so both must stand for mid-epoch.
    earlier, penalty = run.penalty, learner.penalty(threads)
    objective = tally["loss"] / tally["weight"] + (penalty + (earlier or penalty)) / 2
    if not np.isfinite(objective):
        divergence.diverged(learner.rule)
    epoch = record_epoch(run.history, objective, began, learner, held, threads)
    epoch = replace(epoch, mistakes=tally["mistakes"] / tally["weight"])
    run.converged = run.stopping.on_plateau(epoch, learner) and not learner.slow_down()
    run.penalty, run.tally, run.seconds = penalty, add_tallies([]), 0.0


def _objective_sums(batch: Batch, learner: Learner) -> np.ndarray:
    model, problem, weight = (
        learner.model(),
        learner.problem,
        batch.counted_targets().total_weight(),
    )
    with np.errstate(all="ignore"):
        penalty = model.penalty(problem.penalty)
        return np.array([model.total(losses(problem.loss), batch), weight * penalty, weight])


def _largest_values(batch: Batch, _: Any, centering: Centering | None) -> np.ndarray:
    largest = np.zeros(batch.rows.n_columns, batch.rows.dtype)
    for rows in (part.rows for part in (centering.view(batch) if centering else [batch])):
        for start, stop in slices(0, rows.n_stored, 1 << 16):
            np.maximum.at(largest, rows.columns[start:stop], np.abs(rows.values[start:stop]))
    return largest
