"""An exact solver on a budget: for a small problem, or one that epochs have left unproved."""

import numpy as np

from fastsgd import constants
from fastsgd.core.memory import can_hold
from fastsgd.solvers.auto.facts import affordable_passes, pass_cost
from fastsgd.solvers.candidate import Candidate, Iterate
from fastsgd.solvers.exact.objective import Budget, ExactSettings
from fastsgd.solvers.exact.outputs import ABSENT, fit_exact
from fastsgd.solvers.loop import Iteration, Loop
from fastsgd.solvers.source import MemorySource
from fastsgd.solvers.task import Outcome, Task

CALL_COST = 50_000  # In weights met, as all work is here.


def can_finish(task: Task[MemorySource]) -> bool:
    """Blocks may have fitted a sparse model that is too large to hold in float64 arrays."""
    return can_hold(3 * 8 * task.source.n_columns * task.problem.outputs)


def finish(task: Task[MemorySource], loop: Loop[Candidate], earlier: Outcome | None) -> Outcome:
    """Goes on from `earlier`, or else from the task's start. It counts as one epoch."""
    problem, source, goal = task.problem, task.source, task.settings.gap
    assert goal is not None
    barred: tuple[str, ...] = ("sdca",) if earlier else ()
    barred += ("cd",) if source.totals["nonzeros"] > constants.MOST_COPIED else ()
    passes = affordable_passes(task)
    settings = ExactSettings(
        # A gradient that is small for its units says less than a gap does.
        tol=goal if problem.penalty.confines else goal / constants.GAP_OVER_TOL,
        seed=task.settings.seed,
        budget=Budget(max(passes, constants.FINISH_PASSES), CALL_COST / pass_cost(source)),
        barred=barred,
    )
    start = earlier.warm_start if earlier else task.start
    solution = fit_exact(problem, source.compressed(), settings, start)
    weights, intercept = solution.coefficients[:-1], solution.coefficients[-1].copy()
    if (absent := intercept == ABSENT).any():  # `partial_fit` may yet meet these classes.
        intercept[absent] = intercept[~absent].min() - constants.ABSENT_DISTANCE
    value, iterate = solution.value, Iterate(weights, intercept, source.dtype)
    gap = solution.excess / max(value - solution.excess, solution.floor)
    gap = float(np.fmin(gap, earlier.gap)) if earlier else gap
    if earlier and passes < constants.SMALL_PASSES:
        # So few passes seldom prove much. That they find little more to gain is the better guide.
        gain = (loop.history["objective"][-1] - value) / max(value, solution.floor)
        gap = gap if gain > goal else min(gap, goal)
    loop.advance(source.n_rows)
    loop.run([Iteration(iterate, value, gap)])
    solvers = [*(earlier.solvers if earlier else ()), *solution.solvers]
    return Outcome(iterate.model(), loop.history, loop.count * source.n_rows, solvers, gap=gap)
