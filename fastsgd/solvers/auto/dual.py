"""Epochs of dual steps, which need no step size, and whose gap says when to stop."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastsgd import constants
from fastsgd.core.regularization import Penalty
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.solvers.auto import blocks
from fastsgd.solvers.auto.facts import unevenness
from fastsgd.solvers.candidate import Candidate, Iterate
from fastsgd.solvers.dual.ascent import Ascent
from fastsgd.solvers.dual.hardness import hardness
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.exact.stopping import StallTest
from fastsgd.solvers.loop import Iteration, Loop
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.plateau import Epoch, new_plateau
from fastsgd.solvers.source import MemorySource
from fastsgd.solvers.task import Outcome, Start, Task


def train(
    task: Task[MemorySource], loop: Loop[Candidate], objective: Objective | None, patient: bool
) -> Outcome:
    """Gives up on a gap that closes too slowly; less readily if it is `patient`.

    `objective` may have more L2 penalty than the problem, which the history then leaves out.
    """
    assert objective is not None
    if task.problem.one_vs_rest:
        return blocks.train(task, loop, objective, patient)
    goal, ascent = task.settings.gap, Ascent(objective, task.settings.seed)
    if task.start.duals is not None and (coefficients := task.start.coefficients()) is not None:
        ascent.duals.start_from(coefficients, task.start.duals)
    first = Iterate(ascent.weights, ascent.intercept, task.source.dtype)
    plateau = new_plateau(task, first, objective.constant_loss)
    stalls = StallTest(goal or 0.0, constants.DUAL_EPOCHS)
    least_epochs = loop.count + patient * constants.LEAST_LONE_EPOCHS

    def is_over(epoch: Epoch) -> bool:
        if goal is None:
            return False
        gives_up = stalls(epoch) and loop.count >= least_epochs
        return gives_up or ((epoch.proven or task.settings.on_path) and epoch.distance <= goal)

    last, rule = loop.run(_epochs(task, loop, ascent), plateau, is_over)
    assert last is not None
    model, rows = plateau.result(last.candidate).model(), loop.count * task.source.n_rows
    complaints = [] if rule else task.unconverged()
    return Outcome(
        model, loop.history, rows, ["sdca"], complaints, None, last.distance, ascent.duals.slopes
    )


def _epochs(task: Task[MemorySource], loop: Loop[Candidate], ascent: Ascent) -> Iterator[Epoch]:
    source, settings = task.source, task.settings
    added = Penalty(0.0, ascent.duals.objective.l2 - task.problem.penalty.l2)
    # Drawing with replacement could give two threads the same row.
    threads = 1 if settings.sampling == "uniform" else source.threads
    # A search's rough fits go by the estimate, since a proof would cost a third of an epoch.
    proved_within = -1.0 if settings.gap is None or settings.on_path else settings.gap
    for order in epoch_orders(source.batch.counted, settings.sampling, settings.seed):
        ascent.epoch(order, threads, loop.advance)
        standing = ascent.standing(proved_within)
        if not np.isfinite(standing.value):
            raise ValueError("The objective overflows float64. Scale X or y down.")
        iterate = Iterate(ascent.weights, ascent.intercept, source.dtype)
        value = standing.value - added.value(ascent.weights)
        yield Iteration(iterate, value, standing.gap, proven=standing.bound is not None)


def train_smoothed(
    task: Task[MemorySource], loop: Loop[Candidate], objective: Objective | None, hardest: float
) -> Outcome | None:
    """Nesterov's smoothing of the dual, by an L2 penalty that is weakened until it is harmless.

    None if the problem would by then be too hard for dual steps.
    """
    assert objective is not None and task.settings.gap is not None
    l1, goal, aim = objective.l1, task.settings.gap, constants.L1_HARDNESS
    unit, task = (
        hardness(replace(objective, penalty=Penalty(l1, 1.0))),
        replace(task, start=Start()),
    )
    while unit and aim <= min(hardest / unevenness(task.source), constants.HARDEST_L1):
        added = Penalty(0.0, unit / aim)
        outcome = train(task, loop, replace(objective, penalty=Penalty(l1, added.l2)), True)
        held = outcome.model.held()
        weights = held.values if isinstance(held, SparseWeights) else held
        share = objective.relative(added.value(weights), loop.history["objective"][-1])
        harm = constants.L2_HARM * share**2
        # A column of small values would be held back without adding much to that share.
        pressure = added.l2 * float(np.abs(weights).max(initial=0)) / (constants.L2_PRESSURE * l1)
        if harm <= goal and pressure <= 1:
            return outcome
        if loop.is_spent:
            return replace(outcome, complaints=task.unconverged())
        aim *= 2 * max(harm / (goal or 1e-300), pressure)
    return None
