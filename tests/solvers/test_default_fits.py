"""What `fit` does under learning_rate="auto": within 1% of the optimum, or a warning."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from fastsgd import LinearClassifier, SGDClassifier, SGDRegressor, constants
from fastsgd.core.loss import LOSSES
from fastsgd.core.regularization import Penalty
from fastsgd.datasets import make_sparse_classification, make_sparse_regression
from tests import sweep
from tests.samples import EXACT_LOSSES, assert_same_model, logistic_problem, optimum, problem_for

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def as_if_large(monkeypatch):
    """So that the epochs run, which a small problem would skip."""
    monkeypatch.setattr(constants, "FINISH_WORK", 0)


def texts(n_rows=2000, n_columns=3000, classes=2):
    X, y = make_sparse_classification(
        n_rows, n_columns, n_classes=classes, dtype=float, random_state=0
    )
    return normalize(X), y


def off(model, X, y, weights=None):
    """Against a solver with a proven gap, which has its own tests against independent optima."""
    shared = {key: getattr(model, key) for key in ("loss", "alpha", "penalty", "multi_class")}
    if model.penalty == "l1" and model.loss == "hinge":
        shared |= {"penalty": "elasticnet", "l1_ratio": 0.9999}
    exact = LinearClassifier(**shared, tol=1e-3).fit(X, y, weights)
    return model.objective(X, y, weights) / exact.objective(X, y, weights) - 1


def test_sweep():
    found = [sweep.outcome(sweep.case(seed), sparse=seed % 3 == 0) for seed in range(65)]
    assert sum(distance > 0.01 for distance, _ in found) <= 3
    assert all(caught for distance, caught in found if distance > 0.05)
    assert sum(bool(caught) for distance, caught in found if distance <= 0.01) <= 1


def assert_near_optimum(*fields):
    distance, caught = sweep.outcome(sweep.Case(*fields))
    assert distance <= 0.01
    assert not caught


def test_l1_beside_a_large_weight():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 30))
    y = X[:, :3] @ [40, 3, 0.6] + rng.normal(size=2000)
    assert_near_optimum(model := SGDRegressor(penalty="l1", alpha=0.1, random_state=0), X, y)
    assert_allclose(model.coef_[:3], [39.9, 2.9, 0.5], atol=0.1)


def test_a_quantile_of_three_rows():
    X, y = np.array([[1.0], [2], [3]]), np.array([1000.0, 5000, 90_000])
    model = SGDRegressor("quantile", quantile=0.9, alpha=0, random_state=0).fit(X, y)
    assert model.objective(X, y) == pytest.approx(1350, rel=0.01)


@pytest.mark.parametrize("columns", ["gaussian", "skewed"])
@pytest.mark.parametrize("shape", [(15, 3), (500, 10), (30, 60)])
def test_poisson(shape, columns):
    rng = np.random.default_rng(0)
    X = sweep.columns(rng, columns, shape)
    y = 1.0 * rng.poisson(np.exp(1 + np.tanh(X[:, 0])))
    assert_near_optimum(SGDRegressor("poisson", random_state=0), X, y)


@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_heavy_tailed_row_weights(loss):
    weights = np.exp(3 * np.random.default_rng(0).normal(size=1000))
    assert_near_optimum(SGDClassifier(loss, random_state=0), *logistic_problem(1000, 30), weights)


def test_a_rare_class_that_is_balanced():
    X, y = np.random.default_rng(0).normal(size=(20_000, 10)), 1 * (np.arange(20_000) < 20)
    X[:20, 0] += 1
    assert_near_optimum(SGDClassifier(class_weight="balanced", random_state=0), X, y)


@pytest.mark.parametrize("rule", ["auto", "adagrad", "optimal"])
def test_epochs_do_not_cost_the_empty_columns(rule, monkeypatch):
    sizes, value = [], Penalty.value
    monkeypatch.setattr(Penalty, "value", lambda own, w: sizes.append(len(w)) or value(own, w))
    narrow, y, places = np.array([[1.0, 0, 2], [0, 3, 1]]), [0, 1], [5, 70_000, 5_999_999]
    X = sp.csr_array(([1.0, 2, 3, 1], np.take(places, [0, 2, 1, 2]), [0, 2, 4]), (2, 6_000_000))
    model = SGDClassifier(learning_rate=rule, alpha=0.1, max_iter=20, tol=None, random_state=0)
    wide = clone(model).fit(X, y)
    assert max(sizes) < 10
    assert np.count_nonzero(wide.coef_) == 3
    assert_allclose(wide.coef_[:, places], model.fit(narrow, y).coef_, rtol=0.05)
    assert np.count_nonzero(wide.partial_fit(X, y).coef_) == 3


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("penalty", ["l2", "elasticnet", "l1"])
@pytest.mark.parametrize(
    ("loss", "classes", "joint"),
    [
        ("hinge", 2, "ovr"),
        ("hinge", 5, "ovr"),
        ("log_loss", 2, "ovr"),
        ("log_loss", 4, "multinomial"),
    ],
)
def test_dual_steps_in_combination(loss, classes, joint, penalty, weighted, dtype):
    X, y = texts(1500, 2000, classes)
    weights = np.random.default_rng(0).integers(0, 3, len(y)) if weighted else None
    model = SGDClassifier(loss, penalty=penalty, alpha=1e-3, multi_class=joint, random_state=0)
    model.fit(X.astype(dtype), y, sample_weight=weights)
    assert model.solver_ == "sdca"
    assert model.coef_.dtype == dtype
    assert off(model, X, y, weights) < 0.0105
    assert model.history_["objective"][-1] == pytest.approx(model.objective(X, y, weights), 0.02)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("classes", [2, 4])
def test_a_weak_penalty_and_twins_with_opposite_labels(classes):
    X, y = texts(1500, 20_000, classes)
    X, y = sp.vstack([X, X[:5]], "csr"), np.r_[y, (y[:5] + 1) % classes]
    assert off(SGDClassifier(alpha=1e-5, random_state=0).fit(X, y), X, y) < 0.0105


@pytest.mark.usefixtures("as_if_large")
def test_l1_does_not_hold_back_a_column_of_small_values():
    X, y = logistic_problem(5000, 2)
    X = np.c_[X / 100, 30 * np.random.default_rng(1).normal(size=5000)]
    model = SGDClassifier("log_loss", penalty="l1", alpha=1e-5, random_state=0).fit(X, y)
    assert off(model, X, y) < 0.01


@pytest.mark.usefixtures("as_if_large")
def test_it_warns_where_it_gives_up():
    X, y = texts(1500, 3000, 3)
    X = sp.hstack([X, np.random.default_rng(0).poisson(3, (1500, 5))], "csr")
    with pytest.warns(ConvergenceWarning, match="Scale X.*LinearClassifier"):
        model = SGDClassifier(alpha=1e-5, random_state=0).fit(X, y)
    assert model.n_iter_ < 100


@pytest.mark.parametrize("alpha", [1e-2, 1e-6])
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_dense_as_sparse(loss, alpha):
    X, y = logistic_problem(20_000, 30)
    X[X < 0] = 0
    model = SGDClassifier(loss, alpha=alpha, random_state=0)
    assert_same_model(clone(model).fit(X, y), model.fit(sp.csr_array(X), y), 1e-6)


def test_dense_rows_are_not_copied():
    X, y = logistic_problem(20_000, 100)
    tracemalloc.start()
    SGDClassifier(alpha=1e-2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize(
    ("params", "solver"),
    [
        ({}, "sdca"),
        ({"alpha": 1e-8, "loss": "log_loss"}, "sgd+newton"),
        ({"shuffle": False}, "sgd"),
        ({"average": True}, "sgd"),
        ({"loss": "perceptron"}, "sgd"),
        ({"learning_rate": "adagrad", "eta0": 0.5}, "sgd"),
    ],
)
@pytest.mark.usefixtures("as_if_large")
def test_solver_says_what_ran(params, solver):
    model = SGDClassifier(random_state=0, **params).fit(*texts(20_000, 200))
    assert model.solver_ == solver


def test_past_the_limit_on_duals_another_method_runs(as_if_large, monkeypatch):
    monkeypatch.setattr(constants, "MOST_DUALS", 19_999)
    X, y = texts(20_000, 200)
    model = SGDClassifier("log_loss", random_state=0).fit(X, y)
    assert model.solver_.startswith("sgd")
    assert off(model, X, y) < 0.01


def test_the_gap_stops_it_unless_tol_is_none():
    X, y = texts(20_000, 200)
    assert SGDClassifier(n_iter_no_change=50, random_state=0).fit(X, y).n_iter_ < 5
    model = SGDClassifier(tol=None, max_iter=12, random_state=0).fit(X, y)
    assert (model.n_iter_, len(model.history_["seconds"]), model.t_) == (12, 12, 240_001)


@pytest.mark.parametrize("sampling", ["permutation", "block", "uniform"])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_samplings_and_threads(sampling, n_jobs):
    X, y = texts(100_000, 500)
    model = SGDClassifier("log_loss", sampling=sampling, n_jobs=n_jobs, random_state=0).fit(X, y)
    assert off(model, X, y) < 0.01
    assert_same_model(model, clone(model).fit(X, y))
    assert not np.array_equal(model.coef_, clone(model).set_params(random_state=1).fit(X, y).coef_)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("loss", EXACT_LOSSES)
def test_every_loss_against_scipys_optimum(loss):
    X, y, Y, weights = problem_for(loss, 2000)
    if loss == "multinomial":
        model = SGDClassifier("log_loss", multi_class=loss)
    elif LOSSES[loss].regresses:
        model = SGDRegressor(loss, quantile=0.1, power=1.3)
    else:
        model = SGDClassifier(loss)
    model.set_params(alpha=0.01, random_state=0).fit(X, y, sample_weight=weights)
    best = optimum(X, Y, loss=loss, l2=0.01, sample_weight=weights)
    assert model.solver_.startswith("sdca")
    assert 0.999 * best < model.objective(X, y, weights) < 1.01 * best


def test_a_solver_on_a_budget_trusts_no_estimate_of_its_objective():
    """Early ones lie below the optimum. Skewed targets, such as wages, make them lowest."""
    X, y = make_sparse_regression(20_000, 1200, dtype=float, random_state=0)
    X.data[:] = 1
    y = np.exp(0.5 * y / y.std() + 1.5 * np.random.default_rng(0).normal(size=len(y)))
    model, best = SGDRegressor(random_state=1).fit(X, y), Ridge(2.0, tol=1e-8).fit(X, y)
    reached, model.coef_, model.intercept_ = model.objective(X, y), best.coef_, best.intercept_
    assert reached < 1.01 * model.objective(X, y)
