"""Epochs of dual steps, which need no step size, and whose gap says when to stop."""

from dataclasses import dataclass, replace
from itertools import islice
from time import perf_counter

import numpy as np

from fastsgd import constants
from fastsgd.core.problem import Problem
from fastsgd.core.regularization import Penalty
from fastsgd.models.linear import Linear
from fastsgd.models.model import Model
from fastsgd.solvers.exact.ascent import Ascent, hardness
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.exact.stopping import StallTest
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.progress import empty_history, progress_bar
from fastsgd.solvers.sgd.epochs import Outcome, Start, record_epoch, show_epoch, unconverged
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.sgd.stopping import new_stopping
from fastsgd.solvers.source import Batches, MemorySource


@dataclass(frozen=True, slots=True)
class Iterate:
    """What the stopping rules see of dual ascent, whose next pass may overwrite the weights."""

    problem: Problem
    dtype: np.dtype
    weights: np.ndarray
    intercept: np.ndarray

    def coefficients(self, threads: int = 1) -> np.ndarray:
        return self.weights.copy()

    def model(self, threads: int = 1) -> Model:
        weights = self.weights.astype(self.dtype, copy=False)
        return Model(Linear(len(weights)), weights, self.intercept)

    def copy(self) -> "Iterate":
        return replace(self, weights=self.weights.copy())


def train(
    problem: Problem,
    objective: Objective,
    source: MemorySource,
    settings: SGDSettings,
    held: Batches | None,
    alone: bool,
    start: Start = (None, None),
) -> Outcome:
    """Gives up on a gap that closes too slowly; less readily if no other method will follow.

    `objective` may have more L2 penalty than the problem, which the history then leaves out.
    """
    least_epochs = constants.LEAST_LONE_EPOCHS * alone
    added = Penalty(0.0, objective.l2 - problem.penalty.l2)
    ascent, history = Ascent(objective, settings.seed), empty_history()
    if source.duals is not None and start[0] is not None and start[1] is not None:
        ascent.start_from(np.vstack([start[0], start[1]]), source.duals)
    source.duals = ascent.duals if source.on_path else None
    iterate = Iterate(problem, source.dtype, ascent.weights, ascent.intercept)
    stopping = new_stopping(settings, iterate, objective.constant_loss)
    enough = -1.0 if settings.gap is None else settings.gap
    stall_test, done = StallTest(enough, constants.DUAL_EPOCHS), False
    # Drawing with replacement could give two threads the same row.
    threads = 1 if settings.sampling == "uniform" else source.threads
    orders = epoch_orders(source.batch.counted, settings.sampling, settings.seed)
    total = settings.max_epochs * source.n_rows if settings.tol is None else None
    with progress_bar(settings.verbose, total, "rows") as bar:
        began = perf_counter()
        for order in islice(orders, settings.max_epochs):
            unsettled = ascent.sweep(order, threads, bar.update)[0]
            if np.count_nonzero(unsettled) <= constants.SETTLING_SHARE * len(order):
                epochs = min(ascent.hardness, constants.ROUND_EPOCHS)
                ascent.settle(order[unsettled], epochs, threads=threads)
            standing = ascent.standing(enough)
            if not np.isfinite(standing.value):
                raise ValueError("The objective overflows float64. Scale X or y down.")
            iterate = replace(iterate, weights=ascent.weights, intercept=ascent.intercept)
            value = standing.value - added.value(ascent.weights)
            epoch = record_epoch(history, value, began, iterate, held, source.threads)
            show_epoch(bar, history)
            began, done = perf_counter(), stopping.on_plateau(epoch, iterate)
            if settings.gap is not None:
                done |= standing.bound is not None and standing.gap <= enough
                stalled = stall_test.stalled(standing.value, standing.gap)
                done |= stalled and len(history["objective"]) >= least_epochs
            if done:
                break
    model = stopping.result(iterate).model()
    complaints = [] if done else unconverged(settings)
    rows = float(len(history["objective"]) * source.n_rows)
    return Outcome(model, history, rows, ("sdca",), complaints, gap=standing.gap)


def train_l1(
    problem: Problem,
    objective: Objective,
    source: MemorySource,
    settings: SGDSettings,
    held: Batches | None,
    hardest: float,
) -> Outcome | None:
    """Dual steps need an L2 penalty, so this adds one. None if no harmless one is strong enough."""
    assert settings.gap is not None
    l1, goal = objective.l1, constants.L1_HARDNESS
    unit = hardness(replace(objective, penalty=Penalty(l1, 1.0)))
    while unit and goal <= min(hardest, constants.HARDEST_L1):
        added = Penalty(0.0, unit / goal)
        padded = replace(objective, penalty=Penalty(l1, added.l2))
        outcome = train(problem, padded, source, settings, held, True)
        weights = outcome.model.weights
        share = objective.relative(added.value(weights), outcome.history["objective"][-1])
        harm = constants.L2_HARM * share**2
        # A column of small values would be held back without adding much to that share.
        pressure = added.l2 * float(np.abs(weights).max()) / (constants.L2_PRESSURE * l1)
        if harm <= settings.gap and pressure <= 1:
            return outcome
        goal *= 2 * max(harm / (settings.gap or 1e-300), pressure)
    return None
