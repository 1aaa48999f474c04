"""An exact solver, on a budget, for a problem on which the epochs have proved nothing."""

from time import perf_counter

import numpy as np

from fastsgd import constants
from fastsgd.core.problem import Problem
from fastsgd.solvers.auto.dual import Iterate
from fastsgd.solvers.exact.objective import Budget, ExactSettings
from fastsgd.solvers.exact.outputs import ABSENT, fit_exact
from fastsgd.solvers.progress import empty_history
from fastsgd.solvers.sgd.epochs import Outcome, Start, record_epoch
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import Batches, MemorySource

CALL_COST = 50_000  # In weights met, as all work is here.


def is_small(problem: Problem, source: MemorySource) -> bool:
    """Whether an exact solver can afford so many passes that it needs no epochs before it."""
    return _pass_cost(source) * problem.outputs * constants.SMALL_PASSES <= constants.FINISH_WORK


def _pass_cost(source: MemorySource) -> float:
    return source.totals["nonzeros"] + 10 * (source.n_rows + source.n_columns)


def finish(
    problem: Problem,
    source: MemorySource,
    settings: SGDSettings,
    held: Batches | None,
    start: Start,
    earlier: Outcome | None = None,
) -> Outcome:
    """Goes on from `earlier`, or else from `start`. It counts as one more epoch."""
    assert settings.gap is not None
    began, history = perf_counter(), earlier.history if earlier else empty_history()
    barred: tuple[str, ...] = ("sdca",) if earlier else ()
    barred += ("cd",) if source.totals["nonzeros"] > constants.MOST_COPIED else ()
    passes = constants.FINISH_WORK / (_pass_cost(source) * problem.outputs)
    exact = ExactSettings(
        # A gradient that is small for its units says less than a gap does.
        tol=settings.gap if problem.penalty.confines else settings.gap / constants.GAP_OVER_TOL,
        max_iter=settings.max_epochs - len(history["objective"]),
        seed=settings.seed,
        verbose=settings.verbose,
        budget=Budget(max(passes, constants.FINISH_PASSES), CALL_COST / _pass_cost(source)),
        barred=barred,
    )
    if earlier:
        start = earlier.model.weights, earlier.model.intercept
    solution = fit_exact(problem, source.compressed(), exact, start)
    weights, intercept = solution.coefficients[:-1], solution.coefficients[-1].copy()
    if (absent := intercept == ABSENT).any():  # `partial_fit` may yet meet these classes.
        intercept[absent] = intercept[~absent].min() - constants.ABSENT_DISTANCE
    value, iterate = solution.values[-1], Iterate(problem, source.dtype, weights, intercept)
    gap = solution.excess / max(value - solution.excess, solution.floor)
    gap = float(np.fmin(gap, earlier.gap)) if earlier else gap
    if earlier and not is_small(problem, source):
        # So few passes seldom prove much. That they find little more to gain is the better guide.
        gain = (history["objective"][-1] - value) / max(value, solution.floor)
        gap = gap if gain > settings.gap else min(gap, settings.gap)
    record_epoch(history, value, began, iterate, held, source.threads)
    return Outcome(
        iterate.model(),
        history,
        source.n_rows + (earlier.rows if earlier else 0.0),
        (*(earlier.solvers if earlier else ()), *solution.solvers),
        gap=gap,
    )
