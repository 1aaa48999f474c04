"""SGD as a solver: its start, its epochs, and the verdict on its result."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter

import numpy as np

from fastsgd.constants import POOR
from fastsgd.core.centering import Centering, find_centering
from fastsgd.core.problem import Problem
from fastsgd.core.targets import Batch
from fastsgd.core.threads import slices
from fastsgd.models.model import losses
from fastsgd.solvers.candidate import Candidate
from fastsgd.solvers.loop import History, Iteration, Loop, empty_history
from fastsgd.solvers.plateau import Epoch, Plateau, new_plateau
from fastsgd.solvers.sgd import divergence
from fastsgd.solvers.sgd.learner import Learner, Tally, add_tallies
from fastsgd.solvers.sgd.rules import new_learner
from fastsgd.solvers.sgd.shrinkage import no_worse_than
from fastsgd.solvers.source import Position, Source, Trainee
from fastsgd.solvers.task import Outcome, Task


@dataclass(slots=True)
class Run:
    """A fit under way: all that is needed to go on from between two segments."""

    learner: Trainee
    plateau: Plateau
    constant_loss: float
    position: Position = field(default_factory=Position)
    history: History = field(default_factory=empty_history)
    converged: bool = False
    penalty: float = 0.0  # After the last whole epoch.
    tally: Tally = field(default_factory=lambda: add_tallies([]))  # Of the epoch under way.
    seconds: float = 0.0  # Likewise.


Save = Callable[[Run], None]  # Is offered the run after each segment.


def fit(task: Task[Source], run: Run | None = None, save: Save = lambda run: None) -> Outcome:
    """Train from the task's start, or go on with `run`."""
    with task.loop(run.position.epochs if run else 0) as loop:
        if run:
            loop.history, loop.began = run.history, loop.began - run.seconds
        return train(task, loop, run, save)


def train(
    task: Task[Source], loop: Loop[Candidate], run: Run | None = None, save: Save = lambda run: None
) -> Outcome:
    run, source = run or _begin(task, loop.history), task.source

    def has_converged(epoch: Epoch) -> bool:
        run.converged = run.plateau(epoch) and not run.learner.slow_down()
        return run.converged

    if not (run.converged or loop.is_spent):
        with closing(_epochs(task, loop, run, save)) as epochs:
            loop.run(epochs, has_converged)
        save(run)

    learner, complaints = run.plateau.result(run.learner), []
    if loop.history["objective"][-1] > POOR * run.constant_loss > 0:
        # The running objective looks bad, but it lags: the exact one decides.
        loss, penalty, weight = source.fold_with(learner, partial(_objective_sums, task.problem))
        excess = (loss + penalty) / weight / run.constant_loss
        complaints += divergence.judge(task.problem.loss, task.settings.rule, excess)
    complaints += [] if run.converged else task.unconverged()
    result, held = learner.finished(), task.stopping_rows or task.validation
    if held and task.settings.optional_stopping and task.settings.stopping == "validation":
        constant = source.constant(task.problem, source.typical).scores
        result = no_worse_than(constant, result, held.rows, source.threads)
    outcome = outcome_of(result, loop.history, source.threads)
    return replace(outcome, complaints=complaints)


def outcome_of(learner: Learner, history: History, threads: int) -> Outcome:
    model = learner.model(threads)
    # A sum needs no array of flags, and is finite only if every term is.
    if not np.isfinite(np.einsum("i->", model.read_out().ravel()) + model.intercept.sum()):
        divergence.diverged(learner.rule)
    return Outcome(model, history, learner.clock["rows"], learner=learner)


def _begin(task: Task[Source], history: History) -> Run:
    """A new learner, with its statistics and its starting point."""
    source, start, settings = task.source, task.start, task.settings
    learner = new_learner(task.problem, settings.rule, task.function, source.dtype, settings.seed)
    found = source.calibrate(learner)
    learner.statistics = found.statistics
    if found.sample is not None:
        learner.centering = find_centering(found.sample)
    intercept = found.constant.scores if start.intercept is None else start.intercept
    learner.start_from(start.array(), intercept)
    if start.weights is not None:
        largest = partial(_largest_values, learner.centering)
        learner.trust_weights(lambda: source.fold(largest, np.maximum))
    plateau = new_plateau(task, learner, found.constant.loss)
    adopted = source.adopt(learner, blank=start.weights is None)
    return Run(adopted, plateau, found.constant.loss, history=history)


def _epochs(
    task: Task[Source], loop: Loop[Candidate], run: Run, save: Save
) -> Generator[Epoch, None, None]:
    source, learner, rule = task.source, run.learner, task.settings.rule
    with closing(source.segments(learner, task.settings, run.position, loop.advance)) as segments:
        for run.position, tally in segments:
            tally = run.tally = add_tallies([run.tally, tally])
            if not np.isfinite(tally["loss"]):
                divergence.diverged(rule)
            if not run.position.offset:
                # Loss and penalty trade against each other, so both must stand for mid-epoch.
                earlier, run.penalty = run.penalty, learner.penalty(source.threads)
                value = (
                    tally["loss"] / tally["weight"] + (run.penalty + (earlier or run.penalty)) / 2
                )
                if not np.isfinite(value):
                    divergence.diverged(rule)
                run.tally, run.seconds = add_tallies([]), 0.0
                yield Iteration(learner, value, mistakes=tally["mistakes"] / tally["weight"])
            run.seconds = perf_counter() - loop.began
            save(run)


def _objective_sums(problem: Problem, batch: Batch, candidate: Candidate) -> np.ndarray:
    model, weight = candidate.model(), batch.counted_targets().total_weight()
    with np.errstate(all="ignore"):
        penalty = model.penalty(problem.penalty)
        return np.array([model.total(losses(problem.loss), batch), weight * penalty, weight])


def _largest_values(centering: Centering | None, batch: Batch) -> np.ndarray:
    largest = np.zeros(batch.rows.n_columns, batch.rows.dtype)
    for rows in (part.rows for part in (centering.view(batch) if centering else [batch])):
        for start, stop in slices(0, rows.n_stored, 1 << 16):
            np.maximum.at(largest, rows.columns[start:stop], np.abs(rows.values[start:stop]))
    return largest
