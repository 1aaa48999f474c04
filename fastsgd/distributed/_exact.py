"""The batch solvers on a cluster, from where a few epochs of local SGD end."""

from contextlib import closing
from itertools import islice
from typing import Any, cast

import numpy as np

from fastsgd.core.constant import best_constant
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.distributed._layout import Layout
from fastsgd.distributed._sgd import ClusterSource, RemoteLearner
from fastsgd.distributed._sums import ClusterSums
from fastsgd.estimators.linear_base import BaseLinear
from fastsgd.solvers import sources
from fastsgd.solvers.exact.choice import is_narrow
from fastsgd.solvers.exact.loop import Report, Solution, solve
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.exact.outputs import solve_outputs
from fastsgd.solvers.learner import Learner, Recipe
from fastsgd.solvers.rules import new_learner

BATCH_SOLVERS = ("auto", "newton", "gd", "normal")
WARM_EPOCHS = 4


def require_batch_solver(estimator: BaseLinear) -> None:
    if estimator._loss(1).traits.curvature is None:
        raise ValueError(
            f"loss={estimator.loss!r} is not smooth, so {type(estimator).__name__} cannot fit it "
            "on a cluster. Use SGDClassifier or SGDRegressor."
        )
    if estimator.solver not in BATCH_SOLVERS:
        raise ValueError(
            f"solver={estimator.solver!r} needs all its rows on one machine. On a cluster, use "
            f"one of {', '.join(map(repr, BATCH_SOLVERS))}."
        )


def fit_exact(layout: Layout, draft: BaseLinear) -> Solution:
    if not np.isfinite(layout.squares):
        raise ValueError("The squares of X's values overflow float64. Scale X down.")
    typical, plan, fit_intercept = layout.typical, draft._plan(), bool(draft.fit_intercept)
    loss, regularizer = draft._loss(typical.outputs), draft._regularizer(layout.n_columns)
    penalty = regularizer.penalty
    warm = draft._warm_coefficients(layout.n_columns, typical.outputs)
    direct = loss.name == "squared_error" and (plan.solver == "normal" or not penalty.l2)
    joined = typical.outputs if loss.name == "multinomial" else 1
    narrow = is_narrow(cast(Rows, layout), joined, direct)  # It reads only the sizes.

    shape = layout.n_columns, typical.outputs
    recipe = Recipe(loss, penalty, fit_intercept)
    learner = new_learner(recipe, *shape, layout.dtype, typical.regression)
    passes = sources.Plan(1, "permutation", plan.seed, threads=layout.threads)
    source = ClusterSource(layout, passes, learner)
    constant = source.calibrate(learner)
    # Without a penalty the start would decide among the optima, and a factored Hessian needs none.
    if warm is None and (penalty.l1 or penalty.l2) and not (narrow and regularizer.smooth):
        warm = _warm_up(source, learner, constant[0])

    def solve_one(own: Targets, kept: np.ndarray, threads: int, report: Report) -> Solution:
        best = constant if own.regression else best_constant(loss, own, fit_intercept)
        sums = ClusterSums(layout, loss, kept)
        objective = Objective(sums, regularizer, fit_intercept, *best, narrow)
        start = None if warm is None else warm[:, kept]
        return solve(objective, layout.n_columns, plan, start, report)

    return solve_outputs(solve_one, typical, loss, regularizer, fit_intercept, plan, 1)


def _warm_up(source: ClusterSource, learner: Learner, constant: np.ndarray) -> np.ndarray | None:
    learner = source.centered(learner)
    learner.streaming = False
    learner.start_from(None, constant)
    remote: Any = RemoteLearner(source.layout, learner, blank=True)
    with closing(source.legs(remote, source.plan, sources.Position(), lambda rows: None)) as legs:
        list(islice(legs, WARM_EPOCHS))
    learner = remote.fetch()
    warm = np.vstack([learner.coefficients(), learner.intercept()])
    return warm if np.isfinite(warm).all() else None
