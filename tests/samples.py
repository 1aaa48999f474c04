"""Small seeded problems, and optima found without fastsgd's solvers."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize

from fastsgd import LinearClassifier, LinearRegressor, reference
from fastsgd.core.loss import LOSSES
from fastsgd.core.row_data import RowData
from fastsgd.estimators.base import job_of
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import MemoryData


def sparse_rows(rng, n_rows, n_columns, density=0.4):
    """Dense array of rows from empty to full, so that every vector tail is met."""
    kept = rng.random((n_rows, n_columns)) < 2 * density * rng.random((n_rows, 1))
    return rng.normal(size=(n_rows, n_columns)) * kept


def logistic_problem(n_rows, n_columns, seed=0, classes=2, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    logits = X @ rng.normal(size=(n_columns, classes)) * 1.5 / np.sqrt(n_columns)
    return X, (logits + noise * rng.gumbel(size=logits.shape)).argmax(axis=1)


def plane(n_rows=400, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, 3))
    return X, X @ [1.0, 2.0, 3.0] + 100


def signs(y):
    """Class labels as the rows x outputs of -1 and 1 that the reference takes."""
    if y.ndim == 2:
        return 2.0 * y - 1
    Y = np.where(y[:, None] == np.unique(y), 1.0, -1.0)
    return Y[:, 1:] if Y.shape[1] == 2 else Y


def parameter_of(loss):
    """The epsilon, quantile or power that tests give a loss."""
    return 1.3 if loss == "tweedie" else 0.1


def loss_named(name, parameter=0.1):
    return LOSSES[name].shaped(parameter_of(name) if name == "tweedie" else parameter)


def posed(model, y, weights=None):
    """The problem and the targets that an estimator makes of its parameters and y."""
    job, blank = job_of(model), np.zeros((len(y), 1))
    data = MemoryData(blank, RowData(y, weights))
    targets = driver.prepare(replace(job, notices=()), data)[1].typical
    return job.criterion.problem(targets.outputs), targets


def optimum(X, Y, *, loss, parameter=None, l1=0.0, l2=0.0, sample_weight=None):
    """The least objective, by L-BFGS-B on w = plus - minus with both parts non-negative."""
    X = X.toarray() if sp.issparse(X) else X
    parameter = parameter_of(loss) if parameter is None else parameter
    shares = np.ones(len(X)) if sample_weight is None else sample_weight
    shares, d = (shares / shares.sum())[:, None], X.shape[1]

    def value_and_gradient(flat):
        plus, minus, intercept = np.split(flat.reshape(-1, Y.shape[1]), [d, 2 * d])
        w = plus - minus
        losses, slopes = reference.loss_and_slope(loss, Y, X @ w + intercept, parameter)
        pull = X.T @ (shares * slopes) + l2 * w
        value = (shares * losses).sum() + l1 * (plus + minus).sum() + l2 / 2 * (w**2).sum()
        return value, np.vstack([l1 + pull, l1 - pull, (shares * slopes).sum(axis=0)]).ravel()

    bounds = [(0, None)] * (2 * d * Y.shape[1]) + [(None, None)] * Y.shape[1]
    start = np.zeros(len(bounds))
    return minimize(value_and_gradient, start, jac=True, bounds=bounds, tol=1e-12).fun


def assert_same_model(one, other, tolerance=0.0):
    for name in ("coef_", "intercept_"):
        np.testing.assert_allclose(
            getattr(one, name), getattr(other, name), rtol=tolerance, atol=tolerance
        )


def problem_for(loss, n_rows=150, n_columns=9, seed=0):
    """X, y, the reference's Y, and row weights of which some are 0."""
    rng = np.random.default_rng(seed)
    X = sparse_rows(rng, n_rows, n_columns)
    scores = X @ rng.normal(size=(n_columns, 3)) * 3 / np.sqrt(n_columns)
    weights = rng.integers(0, 4, n_rows).astype(float)
    if LOSSES[loss].power:
        y = rng.poisson(np.exp(scores[:, 0] / 3)) + 0.3 * (loss == "gamma")
    elif loss == "multinomial" or not LOSSES[loss].regresses:
        classes = 3 if loss == "multinomial" else 2
        y = (scores + rng.gumbel(size=scores.shape))[:, :classes].argmax(axis=1)
        return X, y, signs(y), weights
    else:
        y = scores[:, 0] + 2 + rng.normal(size=n_rows)
    return X, y, y[:, None], weights


def exact_model(loss, **params):
    """The Linear* estimator for a loss, whose epsilon or quantile or power is `parameter_of` it."""
    if loss == "multinomial":
        return LinearClassifier(multi_class="multinomial", **params)
    if LOSSES[loss].regresses:
        return LinearRegressor(loss, quantile=0.1, power=1.3, **params)
    return LinearClassifier(loss, **params)


EXACT_LOSSES = [name for name in LOSSES if name != "perceptron"]
SMOOTH_LOSSES = [name for name in LOSSES if LOSSES[name].curvature]
