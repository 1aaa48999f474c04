"""The exact `sdca` for a one-vs-rest or multilabel model, a block of outputs at a time."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastsgd.constants import SDCA_BUDGET
from fastsgd.core.arrays import Scratch
from fastsgd.core.constant import best_constant
from fastsgd.core.problem import Problem
from fastsgd.core.sums import RowSums
from fastsgd.core.tasks import map_tasks
from fastsgd.solvers.exact.choice import is_narrow, solver_sequence
from fastsgd.solvers.exact.objective import ExactSettings, Objective
from fastsgd.solvers.exact.outputs import combined
from fastsgd.solvers.exact.solve import Solution, missed, solve
from fastsgd.solvers.exact.stopping import StallTest
from fastsgd.solvers.lanes.ascent import BlockAscent
from fastsgd.solvers.lanes.assembly import Assembly
from fastsgd.solvers.lanes.problems import Problems
from fastsgd.solvers.loop import Iteration, Loop, side_by_side
from fastsgd.solvers.progress import Bar, progress_bar
from fastsgd.solvers.source import MemorySource, Source
from fastsgd.solvers.task import Outcome, Room, Start

NO_COEFFICIENTS = np.empty((0, 0))  # They are in the model already.


def fit_in_blocks(
    problem: Problem, source: Source, settings: ExactSettings, start: Start, room: Room
) -> Outcome | None:
    """None unless dual steps come first. They cannot go on from weights alone."""
    free = settings.bounds is None and settings.radius is None
    if not (problem.one_vs_rest and problem.penalty.l2 and free and start.can_start_afresh):
        return None
    if not isinstance(source, MemorySource):
        return None
    rows, targets, loss = source.batch.rows, source.batch.masked_targets(), problem.loss
    if not 1e-60 < source.totals["squares"] / source.n_rows < 1e60:
        return None
    sums = RowSums(rows, targets, loss, source.threads, totals=source.totals)
    constant = best_constant(loss, source.batch.counted_targets(), problem.fit_intercept)
    narrow = is_narrow(rows, 1, False)
    objective = Objective(sums, problem.penalty, problem.fit_intercept, constant, narrow)
    if solver_sequence(objective, settings)[0] != "sdca":
        return None
    problems = Problems(objective, settings.tol, settings.seed, start)
    assembly = Assembly(problems, np.float64, room, settings.on_path)

    def take_over(output: int, warm: np.ndarray, spent: int, bar: Bar) -> Solution:
        kept = np.array([output])
        own = replace(targets, weights=problems.row_weights).only(kept)
        alone = replace(
            objective, sums=source.sums(loss, own, kept, 1), baseline=source.constant(problem, own)
        )
        rest = replace(settings, barred=("sdca",), max_iter=settings.max_iter - spent)
        solution = solve(alone, source.n_columns, rest, warm, bar)
        assembly.add_output(output, solution.coefficients)
        return replace(solution, coefficients=NO_COEFFICIENTS)

    def train(scratch: Scratch, outputs: np.ndarray) -> Solution:
        ascent = BlockAscent(problems, outputs, scratch, each=True)
        loop: Loop[BlockAscent] = Loop(settings.max_iter, bar)

        def has_arrived(epoch: Iteration[BlockAscent]) -> bool:
            return epoch.proven and epoch.distance <= settings.tol

        stalls = [StallTest(settings.tol, SDCA_BUDGET)] if settings.solver == "auto" else []
        loop.run(ascent.epochs(settings.tol), has_arrived, *stalls)
        stalled = ~(ascent.gaps <= settings.tol) & (not loop.is_spent)
        assembly.add(ascent, np.flatnonzero(~stalled) if stalled.any() else None)
        loop.history["objective"][-1] = float(ascent.proof.values.sum())
        gap = float(ascent.gaps[~stalled].max(initial=0))
        own = Solution(NO_COEFFICIENTS, ["sdca"], loop.history, gap)
        own.complaint = None if gap <= settings.tol else missed(own, settings, "duality gap", gap)
        if not stalled.any():
            return own
        warm = ascent.coefficients()
        later = [
            take_over(outputs[k], warm[:, [k]], loop.count, bar) for k in np.flatnonzero(stalled)
        ]
        history = side_by_side([solution.history for solution in later])
        arrived = float(ascent.proof.values[~stalled].sum())
        own.history["objective"] += [arrived + value for value in history["objective"]]
        own.history["seconds"] += history["seconds"]
        return replace(combined([own, *later]), history=own.history)

    with progress_bar(settings.verbose, None, "it") as bar:
        whole = combined(map_tasks(partial(train, Scratch()), problems.groups(), source.threads))
    return Outcome(
        assembly.model(),
        whole.history,
        solvers=whole.solvers,
        complaints=[whole.complaint] if whole.complaint else [],
        gap=whole.gap,
        duals=assembly.duals,
        is_compact=True,
    )
