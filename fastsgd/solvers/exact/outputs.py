"""Fits a linear model: one problem for each class, or one for all when the loss joins them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from fastsgd.constants import OBJECTIVE_FLOOR, WARM_EPOCHS
from fastsgd.core.problem import Problem
from fastsgd.core.targets import Targets
from fastsgd.core.threads import run_together
from fastsgd.models.linear import Linear
from fastsgd.solvers.exact.choice import is_narrow
from fastsgd.solvers.exact.objective import ExactSettings, Objective
from fastsgd.solvers.exact.solve import Solution, solve
from fastsgd.solvers.loop import side_by_side
from fastsgd.solvers.progress import Bar, progress_bar
from fastsgd.solvers.sgd import epochs
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import MemorySource, Source, SummedSource
from fastsgd.solvers.task import Start, Task

# Takes a problem's targets, the outputs that they stand for, its own threads, and the bar.
SolveOne = Callable[[Targets, np.ndarray, int, Bar], Solution]

ABSENT = -1e6  # The intercept of a class without weight, whose optimum is minus infinity.


def separate_outputs(problem: Problem, targets: Targets) -> list[np.ndarray]:
    """The outputs of each problem. A joint loss leaves out the classes that have no weight."""
    if not problem.loss.joint:
        return list(np.arange(targets.outputs)[:, None])
    return [np.flatnonzero((targets.positive_shares() > 0) | (not problem.fit_intercept))]


def fit_exact(
    problem: Problem, source: SummedSource, settings: ExactSettings, start: Start
) -> Solution:
    warm = start.coefficients()
    if not np.isfinite(source.squares):
        raise ValueError("The squares of X's values overflow float64. Scale X down.")
    penalty = problem.penalty.within(settings.bounds, settings.radius, source.n_columns)
    problem, loss = replace(problem, penalty=penalty), problem.loss
    direct = loss.quadratic and (settings.solver == "normal" or not penalty.l2)
    sizes = source.batch.rows if isinstance(source, MemorySource) else source
    narrow = is_narrow(sizes, problem.outputs if loss.joint else 1, direct)
    # Without a penalty the start would decide among the optima, and a factored Hessian needs none.
    needs_start = (penalty.l1 or penalty.l2) and not (narrow and penalty.smooth)
    if warm is None and needs_start and not source.local:
        warm = _warm_up(problem, source, settings.seed)

    def solve_one(own: Targets, kept: np.ndarray, threads: int, bar: Bar) -> Solution:
        sums, constant = source.sums(loss, own, kept, threads), source.constant(problem, own)
        objective = Objective(sums, penalty, problem.fit_intercept, constant, narrow)
        if settings.budget:
            objective = replace(objective, floor=OBJECTIVE_FLOOR, budget=replace(settings.budget))
        own_start = None if warm is None else warm[:, kept]
        return solve(objective, source.n_columns, settings, own_start, bar)

    threads = source.threads if source.local else 1
    return solve_outputs(solve_one, source.typical, problem, settings.verbose, threads)


def _warm_up(problem: Problem, source: Source, seed: int) -> np.ndarray | None:
    """A few epochs of SGD, which cost far fewer rounds of messages than they save."""
    settings = SGDSettings(max_epochs=WARM_EPOCHS, sampling="permutation", seed=seed)
    with suppress(ValueError):  # Its numbers may overflow where the solver's do not.
        outcome = epochs.fit(Task(problem, Linear(source.n_columns), source, settings))
        return outcome.warm_start.coefficients()
    return None


def solve_outputs(
    solve_one: SolveOne,
    targets: Targets,
    problem: Problem,
    verbose: int,
    threads: int,
) -> Solution:
    if targets.weights is not None:
        targets = replace(targets, weights=targets.weights / targets.weights.max())
    parts = separate_outputs(problem, targets)
    count, workers = len(parts), min(threads, len(parts))

    def fit(k: int) -> Solution:
        own, kept = targets.only(parts[k]), parts[k]
        solution = solve_one(own, kept, threads // workers, bar)
        if len(kept) * count < targets.outputs:
            whole = np.zeros((len(solution.coefficients), targets.outputs))
            whole[:-1], whole[-1] = problem.penalty.project(whole[:-1]), ABSENT
            whole[:, kept], solution.coefficients = solution.coefficients, whole
        return solution

    def share(worker: int) -> list[Solution]:
        return [fit(k) for k in range(worker, count, workers)]

    with progress_bar(verbose, None, "it") as bar:
        shares = run_together([partial(share, worker) for worker in range(workers)])
    return combined([shares[k % workers][k // workers] for k in range(count)])


def combined(parts: list[Solution]) -> Solution:
    """Side by side. Objectives add up, and the largest gap bounds that of their sum."""
    if len(parts) == 1:
        return parts[0]
    return Solution(
        np.hstack([part.coefficients for part in parts]),
        list(dict.fromkeys(name for part in parts for name in part.solvers)),
        side_by_side([part.history for part in parts]),
        float(np.max([part.gap for part in parts])),
        sum(part.excess for part in parts),
        sum(part.floor for part in parts),
        next((part.complaint for part in parts if part.complaint), None),
    )
