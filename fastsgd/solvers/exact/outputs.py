"""Fits rows in memory: one problem for each class, or one for all when the loss joins them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fastsgd.core.columns import Columns
from fastsgd.core.constant import best_constant
from fastsgd.core.losses import Loss
from fastsgd.core.regularizer import Regularizer
from fastsgd.core.rows import Rows
from fastsgd.core.sums import RowSums
from fastsgd.core.targets import Targets
from fastsgd.core.threads import run_together
from fastsgd.solvers.exact.choice import is_narrow
from fastsgd.solvers.exact.loop import Report, Solution, solve
from fastsgd.solvers.exact.objective import Objective, Plan
from fastsgd.solvers.progress import progress_bar

ABSENT = -1e6  # The intercept of a class without weight, whose optimum is minus infinity.


def problems(targets: Targets, loss: Loss) -> int:
    return 1 if loss.name == "multinomial" else targets.outputs


def one_problem(targets: Targets, loss: Loss, k: int) -> Targets:
    if loss.name == "multinomial" or targets.outputs == 1:
        return targets
    member = targets.values[:, k] if targets.values.ndim == 2 else targets.values == k
    return Targets(np.where(member, 1.0, -1.0), targets.weights)


def solve_rows(
    rows: Rows,
    targets: Targets,
    loss: Loss,
    regularizer: Regularizer,
    fit_intercept: bool,
    plan: Plan,
    threads: int = 1,
    warm: np.ndarray | None = None,
    columns: Columns | None = None,
) -> Solution:
    if not np.isfinite(rows.squares):
        raise ValueError("The squares of X's values overflow float64. Scale X down.")
    shared = columns or Columns(rows)

    def fit(own: Targets, kept: np.ndarray, threads: int, report: Report) -> Solution:
        direct = loss.name == "squared_error" and (
            plan.solver == "normal" or not regularizer.penalty.l2
        )
        objective = Objective(
            RowSums(rows, own, loss, threads, shared),
            regularizer,
            fit_intercept,
            *best_constant(loss, own, fit_intercept),
            is_narrow(rows, own.outputs, direct),
        )
        start = None if warm is None else warm[:, kept]
        return solve(objective, rows.n_columns, plan, start, report)

    return solve_outputs(fit, targets, loss, regularizer, fit_intercept, plan, threads)


def solve_outputs(
    solve_one: Callable[[Targets, np.ndarray, int, Report], Solution],
    targets: Targets,
    loss: Loss,
    regularizer: Regularizer,
    fit_intercept: bool,
    plan: Plan,
    threads: int,
) -> Solution:
    """`solve_one` takes a problem's targets, the outputs they stand for, and its own threads."""
    if targets.weights is not None:
        targets = replace(targets, weights=targets.weights / targets.weights.max())
    count = problems(targets, loss)
    workers = min(threads, count)

    def fit(k: int) -> Solution:
        own, kept = one_problem(targets, loss, k), np.array([k])
        if loss.name == "multinomial":
            own, kept = _without_absent_classes(own, fit_intercept)
        solution = solve_one(own, kept, threads // workers, report)
        if len(kept) * count < targets.outputs:
            whole = np.zeros((len(solution.coefficients), targets.outputs))
            whole[:-1], whole[-1] = regularizer.project(whole[:-1]), ABSENT
            whole[:, kept], solution.coefficients = solution.coefficients, whole
        return solution

    def report(value: float, distance: float) -> None:
        bar.set_postfix({"objective": value, "distance": distance}, refresh=False)
        bar.update()

    def share(worker: int) -> list[Solution]:
        return [fit(k) for k in range(worker, count, workers)]

    with progress_bar(plan.verbose, None, "it") as bar:
        shares = run_together([partial(share, worker) for worker in range(workers)])
    return combined([shares[k % workers][k // workers] for k in range(count)])


def _without_absent_classes(targets: Targets, fit_intercept: bool) -> tuple[Targets, np.ndarray]:
    present = (targets.positive_shares() > 0) | (not fit_intercept)
    if present.all():
        return targets, np.arange(targets.outputs)
    numbers = np.maximum(present.cumsum() - 1.0, 0)[targets.values.astype(np.intp)]
    return Targets(numbers, targets.weights, int(present.sum())), np.flatnonzero(present)


def combined(parts: list[Solution]) -> Solution:
    """Side by side. Objectives add up, and the largest gap bounds that of their sum."""
    if len(parts) == 1:
        return parts[0]
    iterations = range(max(len(part.values) for part in parts))
    return Solution(
        np.hstack([part.coefficients for part in parts]),
        list(dict.fromkeys(name for part in parts for name in part.solvers)),
        [sum(part.values[min(i, len(part.values) - 1)] for part in parts) for i in iterations],
        [sum(sum(part.seconds[i : i + 1]) for part in parts) for i in iterations],
        float(np.max([part.gap for part in parts])),
        next((part.complaint for part in parts if part.complaint), None),
    )
