"""Chooses the methods from the sizes and scales of the problem, and runs them in turn."""

from dataclasses import replace

import numpy as np

from fastsgd import constants
from fastsgd.core.constant import best_constant
from fastsgd.core.problem import Problem
from fastsgd.core.sums import RowSums
from fastsgd.models.linear import Linear
from fastsgd.solvers.auto import dual
from fastsgd.solvers.auto.finish import finish, is_small
from fastsgd.solvers.exact.ascent import hardness
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.sgd import epochs
from fastsgd.solvers.sgd.epochs import Outcome, Start
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import Batches, MemorySource


def fit(
    problem: Problem,
    source: MemorySource,
    settings: SGDSettings,
    held: Batches | None,
    start: Start,
) -> Outcome:
    """Dual steps where they suit, else adaptive ones, and an exact finish for what is unproved."""
    may_finish = settings.gap is not None and _fits_in_float64(problem, source)
    small, wide = is_small(problem, source), source.n_columns >= source.n_rows
    cold = start[0] is None or source.on_path  # Dual steps cannot go on from weights alone.
    objective = _dual_objective(problem, source) if cold else None
    difficulty, outcome = np.inf, None
    if objective is not None and objective.l2:
        difficulty = hardness(objective) * _unevenness(source)

    long_enough = settings.max_epochs >= constants.LEAST_ITERATIONS
    if difficulty > constants.EASY and may_finish and small and long_enough:
        return _judged(problem, finish(problem, source, settings, held, start), settings)
    if objective is not None:
        hardest = constants.HARDEST_WIDE if wide else constants.HARDEST_TALL
        if settings.searched and problem.loss.margin and not (wide or problem.loss.smooth):
            # Near the optimum most rows of noisy, tall data sit on the kink, and say little.
            # The mean of adaptive steps is within the tolerance too, and scores better.
            hardest = 0.0
        elif source.duals is not None:
            hardest = max(hardest, constants.HARDEST_ON_PATH)
        alone = not may_finish or (not small and (wide or source.on_path))
        if difficulty <= hardest:
            outcome = dual.train(problem, objective, source, settings, held, alone, start)
        elif not objective.l2 and may_finish and long_enough:
            hardest /= _unevenness(source)
            outcome = dual.train_l1(problem, objective, source, settings, held, hardest)
        may_finish &= outcome is None or not alone
    if outcome is None:
        function = Linear(source.n_columns)
        outcome = epochs.fit(problem, function, source.compressed(), settings, held, start)
        may_finish &= small or not source.on_path  # It would hardly change the score.
    if len(outcome.history["objective"]) >= settings.max_epochs:
        return outcome
    if may_finish and not outcome.gap <= (settings.gap or 0.0):
        outcome = finish(problem, source, settings, held, start, outcome)
    return _judged(problem, outcome, settings)


def _fits_in_float64(problem: Problem, source: MemorySource) -> bool:
    """The exact solvers square what the adaptive rule only compares."""
    sizes = [source.totals["squares"] / source.n_rows or 1.0]
    if problem.regression:
        sizes.append(float(np.abs(source.typical.values).max()) or 1.0)
    return all(1e-60 < size < 1e60 for size in sizes)


def _dual_objective(problem: Problem, source: MemorySource) -> Objective | None:
    """None if there can be no dual steps."""
    batch = source.batch
    if not (problem.penalty.confines and _fits_in_float64(problem, source)):
        return None
    if len(batch.targets) * problem.outputs > constants.MOST_DUALS:
        return None
    targets = batch.masked_targets()
    sums = RowSums(batch.rows, targets, problem.loss, source.threads, totals=source.totals)
    constant = best_constant(problem.loss, batch.counted_targets(), problem.fit_intercept)
    return Objective(
        sums, problem.penalty, problem.fit_intercept, *constant, floor=constants.OBJECTIVE_FLOOR
    )


def _unevenness(source: MemorySource) -> float:
    """Uneven weights make the rows count as this many times fewer."""
    if (weights := source.batch.counted_targets().weights) is None:
        return 1.0
    return float(np.square(weights / weights.mean()).mean())


def _judged(problem: Problem, outcome: Outcome, settings: SGDSettings) -> Outcome:
    if settings.gap is None or not outcome.gap > constants.FAR * settings.gap:
        return outcome
    distance = f"up to {outcome.gap:.1%}" if outcome.gap < 1 else "far"
    exact = "LinearRegressor" if problem.regression else "LinearClassifier"
    exact += "" if problem.loss.smooth or problem.penalty.l2 else " with an L2 penalty"
    complaint = (
        f"The objective may be {distance} above its optimum, and getting closer would take long. "
        f"Scale X, or raise alpha, or use {exact}, which takes that time."
    )
    return replace(outcome, complaints=[complaint])
