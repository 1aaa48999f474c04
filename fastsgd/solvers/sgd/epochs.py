"""The epoch loop that every stochastic solver shares."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from fastsgd.constants import POOR
from fastsgd.core.centering import Centering, find_centering
from fastsgd.core.targets import Batch
from fastsgd.core.threads import slices
from fastsgd.models.model import Model, losses
from fastsgd.solvers.progress import History, empty_history, progress_bar
from fastsgd.solvers.sgd import divergence
from fastsgd.solvers.sgd.learner import Learner, Tally, add_tallies
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.sgd.stopping import Epoch, Stopping, new_stopping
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
                shown = {key: values[-1] for key, values in run.history.items() if values}
                bar.set_postfix({"epoch": run.position.epochs, **shown}, refresh=False)
            for callback in callbacks:
                callback(run)

    learner, complaints = run.stopping.result(run.learner), []
    if run.history["objective"][-1] > POOR * run.constant_loss > 0:
        # The running objective looks bad, but it lags: the exact one decides.
        loss, penalty, weight = source.fold(_objective_sums, learner)
        complaints += divergence.judge(learner, (loss + penalty) / weight / run.constant_loss)
    if settings.tol is not None and not run.converged:
        complaints.append(
            f"Training had not converged after max_iter={settings.max_epochs} epochs. "
            "Raise max_iter or tol."
        )
    return source.collect(learner).finished(), complaints


def final_model(learner: Learner, threads: int) -> Model:
    model = learner.model(threads)
    # A sum needs no array of flags, and is finite only if every term is.
    if not np.isfinite(np.einsum("i->", model.weights.ravel()) + model.intercept.sum()):
        divergence.diverged(learner.rule)
    return model


def _end_epoch(run: Run, held: Batches | None, threads: int) -> None:
    began, learner, tally, history = perf_counter(), run.learner, run.tally, run.history
    # Loss and penalty trade against each other, so both must stand for mid-epoch.
    earlier, penalty = run.penalty, learner.penalty(threads)
    objective = tally["loss"] / tally["weight"] + (penalty + (earlier or penalty)) / 2
    if not np.isfinite(objective):
        divergence.diverged(learner.rule)
    score = None if held is None else validation_score(held, learner, threads)

    history["objective"].append(objective)
    history["validation_score"] += [] if score is None else [score]
    history["seconds"].append(run.seconds + perf_counter() - began)
    epoch = Epoch(objective, tally["mistakes"] / tally["weight"], score)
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
