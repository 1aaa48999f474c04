"""Every exact solver reaches an optimum that was found without it, and its gap tells the truth."""

import warnings
from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import LinearConstraint, minimize, nnls
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning

from fastsgd import LinearClassifier, LinearRegressor, reference
from fastsgd.core.constant import best_constant
from fastsgd.core.rows import checked_rows
from fastsgd.core.sums import Evaluation, RowSums
from fastsgd.datasets import make_sparse_classification, make_sparse_regression
from fastsgd.estimators.base import job_of
from fastsgd.solvers.exact import choice
from fastsgd.solvers.exact.objective import ExactSettings, Objective
from fastsgd.solvers.exact.solve import solve
from tests.samples import EXACT_LOSSES, SMOOTH_LOSSES, exact_model, optimum, posed, problem_for

ALPHA = 0.02
STRENGTHS = {
    "l2": {"l2": ALPHA},
    "l1": {"l1": ALPHA},
    "elasticnet": {"l1": 0.15 * ALPHA, "l2": 0.85 * ALPHA},
    None: {},
}
KINKED = [loss for loss in EXACT_LOSSES if loss not in SMOOTH_LOSSES]


def able_models(loss, **params):
    for solver in ("auto", *choice.SOLVERS):
        model = exact_model(loss, solver=solver, **{"alpha": ALPHA, "tol": 1e-7} | params)
        try:
            job_of(model)
        except ValueError:
            continue
        yield model


def check_all_solvers(loss, X, y, weights, best, at_least, **params):
    models = list(able_models(loss, max_iter=5000, **params))
    assert len(models) >= at_least
    for model in models:
        value = model.fit(X, y, weights).objective(X, y, weights)
        assert value == pytest.approx(best, rel=2e-6), model.solver
        assert value == pytest.approx(model.history_["objective"][-1], rel=1e-12)
        assert not value / best - 1 > model.gap_ + 1e-9, model.solver
    return models


@pytest.mark.parametrize("penalty", STRENGTHS)
@pytest.mark.parametrize("loss", SMOOTH_LOSSES)
def test_smooth_losses(loss, penalty):
    X, y, Y, weights = problem_for(loss)
    X = X.astype(np.float32)
    best = optimum(X.astype(float), Y, loss=loss, sample_weight=weights, **STRENGTHS[penalty])
    auto, *_ = check_all_solvers(loss, sp.csr_array(X), y, weights, best, 3, penalty=penalty)
    assert np.isnan(auto.gap_) if penalty is None else auto.gap_ <= 1e-7


def constrained_optimum(X, Y, loss, weights, l1=0.0, l2=0.0, bounds=None, l1_radius=None):
    """By SLSQP on w = plus - minus. A loss with kinks is a slack above each of its two lines."""
    (n, d), shares, y = X.shape, weights / weights.sum(), Y[:, 0]
    A, slacks = np.c_[X, -X, np.ones(n)], n * (loss in KINKED)
    low, high = bounds or (-np.inf, np.inf)

    def value_and_gradient(z):
        w = z[:d] - z[d : 2 * d]
        value = l1 * z[: 2 * d].sum() + l2 / 2 * w @ w
        gradient = np.r_[l1 + l2 * w, l1 - l2 * w, 0]
        if slacks:
            return value + shares @ z[-n:], np.r_[gradient, shares]
        losses, slopes = reference.loss_and_slope(loss, y, A @ z)
        return value + shares @ losses, gradient + A.T @ (shares * slopes)

    lines = {  # The slope and the height at 0.
        "hinge": [(-y, 1)],
        "epsilon_insensitive": [(1, -y - 0.1), (-1, y - 0.1)],
        "quantile": [(0.9, -0.9 * y), (-0.1, 0.1 * y)],
    }
    constraints = [
        LinearConstraint(np.c_[-A * np.reshape(slope, (-1, 1)), np.eye(n)], height)
        for slope, height in lines.get(loss, [])
    ]
    if l1_radius:
        constraints += [LinearConstraint(np.r_[np.ones(2 * d), np.zeros(1 + slacks)], ub=l1_radius)]
    box = [(0, high)] * d + [(0, -low)] * d + [(None, None)] + [(0, None)] * slacks
    start = np.r_[np.zeros(2 * d + 1), np.full(slacks, 10.0)]
    return minimize(
        value_and_gradient, start, jac=True, bounds=box, constraints=constraints, tol=1e-12
    ).fun


@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
@pytest.mark.parametrize("loss", KINKED)
def test_losses_with_kinks(loss, penalty):
    X, y, Y, weights = problem_for(loss, 40, 5)
    best = constrained_optimum(X, Y, loss, weights, **STRENGTHS[penalty])
    models = check_all_solvers(loss, X, y, weights, best, 2, penalty=penalty)
    assert [model.solver_ for model in models] == ["newton" if penalty == "l2" else "cd", "sdca"]


@pytest.mark.parametrize(
    "limits",
    [
        {"bounds": (0, np.inf)},
        {"bounds": (-0.1, 0.3)},
        {"l1_radius": 0.7},
        {"l1_radius": 0.5, "bounds": (0, 0.3)},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("loss", "penalty"),
    [("log_loss", None), ("squared_error", "l1"), ("poisson", "elasticnet"), ("hinge", "l2")],
)
def test_constraints(loss, penalty, limits):
    X, y, Y, weights = problem_for(loss, 40, 5)
    best = constrained_optimum(X, Y, loss, weights, **STRENGTHS[penalty], **limits)
    low, high = limits.get("bounds", (-np.inf, np.inf))
    for model in check_all_solvers(loss, X, y, weights, best, 1, penalty=penalty, **limits):
        assert low <= model.coef_.min() and model.coef_.max() <= high
        assert abs(model.coef_).sum() <= limits.get("l1_radius", np.inf) * (1 + 1e-12)


def test_non_negative_least_squares():
    X, y, *_ = problem_for("squared_error")
    model = LinearRegressor(penalty=None, bounds=(0, None), fit_intercept=False, tol=1e-9)
    assert_allclose(model.fit(X, y).coef_, nnls(X, y)[0], atol=1e-7)


@pytest.mark.parametrize("solver", ["cd", "gd", "saga"])
def test_bounds_for_each_column(solver):
    X, y, *_ = problem_for("multinomial", n_columns=3)
    low, high = np.array([0.5, -np.inf, 0]), np.array([0.5, np.inf, 0.01])
    model = exact_model("multinomial", alpha=ALPHA, bounds=(low, high), solver=solver, tol=1e-7)
    coef = model.fit(X, y).coef_
    assert ((low <= coef) & (coef <= high)).all() and np.ptp(coef[:, 1]) > 0.1
    assert model.gap_ < 1e-6


@pytest.mark.parametrize("max_iter", [1, 2, 5])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_gap_is_a_bound_far_from_the_optimum(penalty, fit_intercept, max_iter):
    params = {"penalty": penalty, "fit_intercept": fit_intercept}
    for loss in EXACT_LOSSES:
        X, y, _, weights = problem_for(loss, 60, 6)
        X += 0.5
        models = list(able_models(loss, max_iter=max_iter, **params))
        for model in models:
            value = model.fit(X, y, weights).objective(X, y, weights)
            if model is models[0]:
                best = exact_model(loss, alpha=ALPHA, tol=1e-7, **params).fit(X, y, weights)
                lowest = best.objective(X, y, weights)
            assert value / lowest - 1 <= model.gap_ + 1e-12, (loss, model.solver)


@pytest.mark.parametrize(
    ("loss", "twin", "params"),
    [
        ("squared_error", reference.normal_equations, {}),
        ("squared_error", reference.coordinate_descent, {"iterations": 50}),
        ("poisson", reference.newton, {"iterations": 15, "loss": "poisson"}),
        ("multinomial", reference.newton, {"iterations": 15, "loss": "multinomial"}),
        ("log_loss", reference.gradient_descent, {"iterations": 400, "loss": "log_loss"}),
    ],
)
def test_the_batch_twins_agree(loss, twin, params):
    X, y, Y, weights = problem_for(loss)
    expected = twin(X, Y, l2=ALPHA, sample_weight=weights, **params)[0]
    for model in able_models(loss, tol=1e-11):
        assert_allclose(np.atleast_2d(model.fit(X, y, weights).coef_).T, expected, atol=5e-5)


N = 150
C = 1 / (N * ALPHA)
EXACTLY = {"tol": 1e-9, "max_iter": 10**6}
FREE, NO_INTERCEPT = {}, {"fit_intercept": False}


@pytest.mark.parametrize(
    ("loss", "params", "peer"),
    [
        ("squared_error", FREE, linear_model.Ridge(N * ALPHA)),
        ("squared_error", {"penalty": None}, linear_model.LinearRegression()),
        ("squared_error", {"penalty": "l1"}, linear_model.Lasso(ALPHA, **EXACTLY)),
        (
            "squared_error",
            {"penalty": "elasticnet", "l1_ratio": 0.6},
            linear_model.ElasticNet(ALPHA, l1_ratio=0.6, **EXACTLY),
        ),
        ("log_loss", FREE, linear_model.LogisticRegression(C=C, **EXACTLY)),
        ("multinomial", FREE, linear_model.LogisticRegression(C=C, **EXACTLY)),
        ("hinge", FREE, svm.SVC(kernel="linear", C=C, tol=1e-9)),
        ("hinge", NO_INTERCEPT, svm.LinearSVC(loss="hinge", C=C, **NO_INTERCEPT, **EXACTLY)),
        ("squared_hinge", NO_INTERCEPT, svm.LinearSVC(C=C, **NO_INTERCEPT, **EXACTLY)),
        ("epsilon_insensitive", FREE, svm.SVR(kernel="linear", C=C, tol=1e-9)),
        (
            "epsilon_insensitive",
            NO_INTERCEPT,
            svm.LinearSVR(epsilon=0.1, C=C, **NO_INTERCEPT, **EXACTLY),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # Only from scikit-learn 1.10 on.
def test_scikit_learn_agrees(loss, params, peer):
    X, y, *_ = problem_for(loss, N)
    model = exact_model(loss, alpha=ALPHA, tol=1e-10, **params).fit(X, y)
    peer.fit(X, y)
    assert_allclose(model.coef_.ravel(), peer.coef_.ravel(), atol=1e-4)
    intercept = model.intercept_ - model.intercept_.mean() * (loss == "multinomial")
    assert_allclose(intercept, peer.intercept_, atol=1e-4)


@pytest.mark.parametrize(
    ("loss", "penalty"),
    [*product(EXACT_LOSSES, ["l2", "elasticnet"]), *product(SMOOTH_LOSSES, ["l1"])],
)
def test_auto_on_badly_scaled_columns(loss, penalty):
    X, y, _, weights = problem_for(loss, 300)
    X = ((X + X[:, :1] + 2) * np.geomspace(0.01, 1000, 9)).astype(np.float32)
    assert exact_model(loss, penalty=penalty).fit(X, y, weights).gap_ <= 1e-4


@pytest.mark.parametrize("shape", [(40, 12), (20, 60), (30, 1100)])
@pytest.mark.parametrize("solver", ["auto", "normal"])
def test_singular_least_squares_has_the_smallest_norm(shape, solver):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape) * rng.uniform(0.1, 10, shape[1]), rng.normal(size=shape[0])
    X[:, :3], X[:, 3], X[:, 4], X[:, 5] = np.eye(3)[np.arange(len(X)) % 3], 7.1, 0, 30 * X[:, 6]
    model = LinearRegressor(penalty=None, solver=solver, tol=1e-8, warm_start=True)
    model.fit(X + rng.normal(size=shape), y).fit(sp.csr_array(X), y)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(model.coef_, expected, atol=1e-6)
    assert model.solver_ == "normal"


@pytest.mark.parametrize("loss", ["log_loss", "hinge", "squared_error", "multinomial"])
@pytest.mark.parametrize("shape", [(20_000, 300), (1500, 4000)])
def test_float32_rows_are_proved_to_many_digits(loss, shape):
    if loss == "squared_error":
        X, y = make_sparse_regression(*shape, random_state=0)
    else:
        classes = 4 if loss == "multinomial" else 2
        X, y = make_sparse_classification(*shape, n_classes=classes, random_state=0)
    tol = 1e-6 if loss == "hinge" else 1e-10
    model = exact_model(loss, tol=tol).fit(X, y)
    assert model.gap_ <= tol
    rough = exact_model(loss, n_jobs=2).fit(X, y)
    assert 0 <= rough.objective(X, y) / model.objective(X, y) - 1 + tol <= rough.gap_ + tol


@pytest.mark.parametrize("loss", ["log_loss", "hinge"])
def test_auto_changes_course_when_sdca_stalls(loss, monkeypatch):
    monkeypatch.setattr(choice, "hardness", lambda objective: 0.0)
    monkeypatch.setattr(choice, "MOST_FACTORED", 0)
    X, y, *_ = problem_for(loss, 300)
    model = LinearClassifier(loss).fit((X + 3) * np.geomspace(1, 1000, 9), y)
    assert model.solver_ == "sdca+newton" and model.gap_ <= 1e-4


def test_gd_and_newton_stop_by_their_own_rules():
    X, y, Y, _ = problem_for("log_loss")
    A, ridge = np.c_[X, np.ones(len(X))], np.append(np.full(9, ALPHA), 0)

    def gradient_norm(model):
        point = np.append(model.coef_, model.intercept_)
        slopes = reference.loss_and_slope("log_loss", Y[:, 0], A @ point)[1]
        return np.linalg.norm(A.T @ slopes / len(X) + ridge * point)

    def fit(solver, max_iter=1000):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return LinearClassifier(alpha=ALPHA, solver=solver, max_iter=max_iter).fit(X, y)

    done = fit("gd")
    assert gradient_norm(done) <= 1e-4 < gradient_norm(fit("gd", done.n_iter_ - 1))
    ends = [fit("newton", fit("newton").n_iter_ - back) for back in (2, 1, 0)]
    steps = np.diff([np.append(end.coef_, end.intercept_) for end in ends], axis=0)
    assert np.linalg.norm(steps[1]) <= 1e-4 < np.linalg.norm(steps[0])


class Blocks:
    """Offers only sums over blocks of rows, and remembers nothing, as a cluster would."""

    def __init__(self, X, targets, loss):
        self.loss, self.total_weight = loss, targets.total_weight()
        self._parts = [(checked_rows(X[k::3]), targets.take(slice(k, None, 3))) for k in range(3)]

    def _each(self, name, *arguments):
        return [getattr(RowSums(*part, self.loss), name)(*arguments) for part in self._parts]

    def evaluate(self, at):
        return Evaluation(*map(sum, zip(*self._each("evaluate", at), strict=True)))

    def tangent(self, at, scales):
        return tuple(map(sum, zip(*self._each("tangent", at, scales), strict=True)))

    def hessian_product(self, at, direction):
        return sum(self._each("hessian_product", at, direction))

    def diagonal(self, at):
        return sum(self._each("diagonal", at))


@pytest.mark.parametrize(
    ("name", "penalty", "solver"),
    [
        ("log_loss", "l2", "newton"),
        ("log_loss", "l1", "gd"),
        ("multinomial", "elasticnet", "auto"),
        ("hinge", "l2", "auto"),
        ("squared_error", "l2", "auto"),
    ],
)
def test_batch_solvers_need_only_sums_over_blocks(name, penalty, solver):
    X, y, *_, weights = problem_for(name)
    local = exact_model(name, alpha=ALPHA, penalty=penalty, tol=1e-8).fit(X, y, weights)
    problem, targets = posed(local, y, weights)
    loss, penalty = problem.loss, problem.penalty
    objective = Objective(
        Blocks(X, targets, loss), penalty, True, best_constant(loss, targets, True)
    )
    solution = solve(objective, X.shape[1], ExactSettings(solver, tol=1e-7))
    assert solution.complaint is None and solution.gap < 1e-5
    assert solution.value == pytest.approx(local.objective(X, y, weights), rel=2e-7)
