"""Fits along a grid of penalty strengths."""

from typing import Any

import numpy as np
from sklearn.base import clone

from fastsgd.core.constant import best_constant
from fastsgd.core.problem import Problem
from fastsgd.core.row_data import RowData
from fastsgd.core.sums import Point
from fastsgd.estimators.attributes import install
from fastsgd.estimators.base import job_of
from fastsgd.estimators.linear import BaseLinear
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import MemoryData
from fastsgd.solvers.exact.outputs import separate_outputs
from fastsgd.solvers.progress import progress_bar
from fastsgd.solvers.source import SummedSource

GRID_SIZE = 50
GRID_DEPTH = 1e-3  # The last alpha, as a share of the first.
LEAST_L1_SHARE = 1e-3  # L2 never zeroes a weight: its grid starts where this much L1 would.


def regularization_path(
    estimator: Any, X: Any, y: Any, alphas: Any = None, *, sample_weight: Any = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit a linear model at many values of alpha, starting each fit from the one before.

    Parameters
    ----------
    estimator : LinearClassifier or LinearRegressor
        It must have a penalty. A copy is fitted, so the estimator is left as it is.
    X, y : arrays
        As in its `fit`.
    alphas : list of float, optional
        The values of alpha, in the order that the results will have. By default there are 50,
        falling from the least alpha that zeroes every weight to a thousandth of it. A pure L2
        penalty starts a thousand times higher, where the weights are nearly 0.
    sample_weight : array, optional
        How much each row counts.

    Returns
    -------
    alphas, coefs, intercepts : arrays
        `coefs[i]` and `intercepts[i]` are the `coef_` and `intercept_` at `alphas[i]`.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_regression(200, 40, random_state=0)
    >>> alphas, coefs, _ = fastsgd.regularization_path(fastsgd.make_model("lasso"), X, y)
    >>> coefs.shape, bool(coefs[0].any())
    ((50, 40), False)
    """
    if not isinstance(estimator, BaseLinear):
        raise ValueError(
            "regularization_path needs a LinearClassifier or LinearRegressor, not "
            f"{type(estimator).__name__}."
        )
    if estimator.penalty is None:
        raise ValueError("regularization_path needs a penalty, but the estimator's is None.")
    model = clone(estimator).set_params(warm_start=True, verbose=0, alpha=1.0)
    job = job_of(model)
    reader, source = driver.prepare(job, MemoryData(X, RowData(y, sample_weight)))
    assert isinstance(source, SummedSource)
    problem = job.criterion.problem(reader.labels.outputs)
    alphas = _grid(problem, source) if alphas is None else _checked_alphas(alphas)

    coefs = intercepts = np.empty(0)
    with progress_bar(estimator.verbose, len(alphas), "fits") as bar:
        for done, i in enumerate(np.argsort(-alphas, kind="stable")):
            model.alpha = float(alphas[i])
            install(model, driver.train(job_of(model).seeded(), reader, source))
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


def _grid(problem: Problem, source: SummedSource) -> np.ndarray:
    """The weights stay at 0 while the L1 penalty outweighs the gradient at the best constant."""
    loss, targets, steepest, share = problem.loss, source.typical, 0.0, problem.penalty.l1
    for kept in separate_outputs(problem, targets):
        own, blank = targets.only(kept), np.zeros((source.n_columns + 1, len(kept)))
        blank[-1] = best_constant(loss, own, problem.fit_intercept, exact=True).scores
        gradient = source.sums(loss, own, kept, source.threads).evaluate(Point(blank)).gradient
        steepest = max(steepest, float(np.abs(gradient[:-1]).max()) / own.total_weight())
    first = (steepest or 1.0) * (1 + 1e-9) / max(share, LEAST_L1_SHARE)
    return np.geomspace(first, first * GRID_DEPTH ** (1 if share else 2), GRID_SIZE)
