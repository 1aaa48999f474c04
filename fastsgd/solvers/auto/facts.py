"""Measures the facts that a plan is made from. None of them takes a clock."""

from dataclasses import replace

import numpy as np

from fastsgd import constants
from fastsgd.core.constant import best_constant
from fastsgd.core.sums import RowSums
from fastsgd.solvers.auto.plan import Facts
from fastsgd.solvers.dual.hardness import hardness
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.source import MemorySource
from fastsgd.solvers.task import Task


def measure(task: Task[MemorySource]) -> tuple[Facts, Objective | None]:
    """Also the objective for dual steps, if they can start."""
    problem, source, settings = task.problem, task.source, task.settings
    facts = Facts(
        hinge=bool(problem.loss.margin) and not problem.loss.smooth,
        wide=source.n_columns >= source.n_rows,
        breadth=source.n_columns / source.n_rows if problem.one_vs_rest else 0.0,
        small=affordable_passes(task) >= constants.SMALL_PASSES,
        extreme=_is_extreme(task),
        by_gap=settings.gap is not None,
        has_duals=task.start.duals is not None,
        search="path" if settings.on_path else "last" if settings.searched else None,
    )
    duals = len(source.batch.targets) * problem.outputs
    has_room = problem.one_vs_rest or duals <= constants.MOST_DUALS
    if facts.extreme or not (task.start.can_start_afresh and has_room and problem.penalty.confines):
        return facts, None
    objective = _objective(task)
    if not objective.l2:
        return replace(facts, l1_alone=True), objective
    return replace(facts, hardness=hardness(objective) * unevenness(source)), objective


def pass_cost(source: MemorySource) -> float:
    """In weights met, for each output."""
    return source.totals["nonzeros"] + 10 * (source.n_rows + source.n_columns)


def affordable_passes(task: Task[MemorySource]) -> float:
    return constants.FINISH_WORK / (pass_cost(task.source) * task.problem.outputs)


def unevenness(source: MemorySource) -> float:
    """Kish's design effect: uneven weights make the rows count as this many times fewer."""
    if (weights := source.batch.counted_targets().weights) is None:
        return 1.0
    return float(np.square(weights / weights.mean()).mean())


def _is_extreme(task: Task[MemorySource]) -> bool:
    sizes = [task.source.totals["squares"] / task.source.n_rows or 1.0]
    if task.problem.regression:
        sizes.append(float(np.abs(task.source.typical.values).max()) or 1.0)
    return not all(1e-60 < size < 1e60 for size in sizes)


def _objective(task: Task[MemorySource]) -> Objective:
    problem, source, batch = task.problem, task.source, task.source.batch
    sums = RowSums(
        batch.rows, batch.masked_targets(), problem.loss, source.threads, totals=source.totals
    )
    constant = best_constant(problem.loss, batch.counted_targets(), problem.fit_intercept)
    return Objective(
        sums, problem.penalty, problem.fit_intercept, constant, floor=constants.OBJECTIVE_FLOOR
    )
