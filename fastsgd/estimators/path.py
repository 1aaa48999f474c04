"""Fits along a grid of penalty strengths."""

from typing import Any

import numpy as np
from sklearn.base import clone

from fastsgd.core.columns import Columns
from fastsgd.core.constant import best_constant
from fastsgd.core.rows import Rows, checked_rows
from fastsgd.core.sums import Point, RowSums
from fastsgd.core.targets import Targets
from fastsgd.estimators.linear_base import BaseLinear
from fastsgd.solvers.exact.outputs import one_problem, problems
from fastsgd.solvers.progress import progress_bar

GRID_SIZE = 50
GRID_DEPTH = 1e-3  # The last alpha, as a share of the first.
LEAST_L1_SHARE = 1e-3  # L2 never zeroes a weight: its grid starts where this much L1 would.


def regularization_path(
    estimator: Any, X: Any, y: Any, alphas: Any = None, *, sample_weight: Any = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit a copy of a LinearClassifier or LinearRegressor at each alpha, each from the last.

    Returns `(alphas, coefs, intercepts)`, where `coefs[i]` and `intercepts[i]` are the `coef_` and
    `intercept_` at `alphas[i]`. Given alphas keep their order. By default there are 50, falling
    from the least alpha that zeroes every weight to a thousandth of it; a pure L2 penalty starts
    a thousand times higher, where the weights are nearly 0.
    """
    if not isinstance(estimator, BaseLinear):
        raise ValueError(
            "regularization_path needs a LinearClassifier or LinearRegressor, not "
            f"{type(estimator).__name__}."
        )
    if estimator.penalty is None:
        raise ValueError("regularization_path needs a penalty, but the estimator's is None.")
    model = clone(estimator).set_params(warm_start=True, verbose=0, alpha=1.0)
    model._check_parameters()
    rows = checked_rows(model._read_matrix(X, reset=True), threads=model._threads)
    targets = model._learn_targets(y, sample_weight, rows.n_rows)
    alphas = _grid(model, rows, targets) if alphas is None else _checked_alphas(alphas)

    coefs = intercepts = np.empty(0)
    columns = Columns(rows)
    with progress_bar(estimator.verbose, len(alphas), "fits") as bar:
        for done, i in enumerate(np.argsort(-alphas, kind="stable")):
            model.alpha = float(alphas[i])
            model._check_parameters()
            model._solve(rows, targets, columns)
            if not done:
                coefs = np.empty((len(alphas), *model.coef_.shape))
                intercepts = np.empty((len(alphas), *model.intercept_.shape))
            coefs[i], intercepts[i] = model.coef_, model.intercept_
            bar.update()
    return alphas, coefs, intercepts


def _checked_alphas(alphas: Any) -> np.ndarray:
    grid = np.array(alphas, np.float64)
    if grid.ndim != 1 or not len(grid) or not (np.isfinite(grid) & (grid >= 0)).all():
        raise ValueError(f"alphas must be a list of finite numbers of at least 0. Got {alphas!r}.")
    return grid


def _grid(model: BaseLinear, rows: Rows, targets: Targets) -> np.ndarray:
    """The weights stay at 0 while the L1 penalty outweighs the gradient at the best constant."""
    loss, steepest = model._loss(targets.outputs), 0.0
    for k in range(problems(targets, loss)):
        own = one_problem(targets, loss, k)
        blank = np.zeros((rows.n_columns + 1, own.outputs))
        blank[-1] = best_constant(loss, own, bool(model.fit_intercept), exact=True)[0]
        gradient = RowSums(rows, own, loss, model._threads).evaluate(Point(blank)).gradient
        steepest = max(steepest, float(np.abs(gradient[:-1]).max()) / own.total_weight())
    share = model._penalty().l1
    first = (steepest or 1.0) * (1 + 1e-9) / max(share, LEAST_L1_SHARE)
    return np.geomspace(first, first * GRID_DEPTH ** (1 if share else 2), GRID_SIZE)
