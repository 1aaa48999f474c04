"""Each rule ends near an optimum that SciPy found."""

import itertools

import numpy as np
import pytest
from sklearn.base import clone

from fastsgd import SGDClassifier, SGDRegressor, reference
from fastsgd.core.regularization import Penalty
from fastsgd.datasets import make_sparse_classification, make_sparse_regression
from fastsgd.solvers.sgd import replicas
from tests.samples import assert_same_model, logistic_problem, optimum, posed, signs

PENALTIES = [None, "l2", "l1", "elasticnet"]


def excess(model, X, y, weights=None):
    Y = y[:, None] if isinstance(model, SGDRegressor) else signs(y)
    loss, penalty = posed(model, y)[0].loss, Penalty.named(model.penalty, model.alpha, 0.15)
    problem = {"loss": loss.name, "parameter": loss.parameter, "sample_weight": weights}
    problem |= {"l1": penalty.l1, "l2": penalty.l2}
    reached = reference.objective(X, Y, np.atleast_2d(model.coef_).T, model.intercept_, **problem)
    assert model.objective(X, y, weights) == pytest.approx(reached, rel=1e-5)
    return reached / optimum(X, Y, **problem) - 1


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", ["hinge", "log_loss", "modified_huber", "squared_hinge", "huber"])
@pytest.mark.parametrize("classes", [2, 3])
def test_default_classifier(classes, loss, penalty):
    X, y = logistic_problem(2000, 8, classes=classes)
    model = SGDClassifier(loss, penalty=penalty, alpha=1e-3, random_state=0).fit(X, y)
    assert excess(model, X, y) < 0.01


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(
    "loss",
    [
        "squared_error",
        "huber",
        "epsilon_insensitive",
        "squared_epsilon_insensitive",
        "poisson",
        "gamma",
        "tweedie",
        "quantile",
    ],
)
def test_default_regressor(loss, penalty):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 8))
    y = rng.poisson(np.exp(2 + X @ rng.normal(0, 0.2, 8))) + 0.5 * (loss == "gamma")
    model = SGDRegressor(loss, penalty=penalty, alpha=1e-3, quantile=0.8, random_state=0).fit(X, y)
    assert excess(model, X, y) < 0.01
    if loss == "poisson":
        assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.02)
    if loss == "quantile":
        assert (y < model.predict(X)).mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    "rule",
    [
        {},
        {"learning_rate": "optimal"},
        {"learning_rate": "invscaling", "eta0": 3.0, "power_t": 0.4},
        {"learning_rate": "constant", "eta0": 0.05},
        {"learning_rate": "adaptive", "eta0": 0.1},
        {"learning_rate": "adagrad", "eta0": 0.5},
        {"learning_rate": "ftrl", "eta0": 0.5},
    ],
    ids=lambda rule: rule.get("learning_rate", "auto"),
)
def test_features_in_combination(monkeypatch, rule):
    monkeypatch.setattr(replicas, "WORK_PER_THREAD", 1)
    X, y = make_sparse_classification(3001, 25, nonzeros_per_row=8, n_classes=3, random_state=0)
    weights = np.random.default_rng(0).exponential(50, 3001)
    weights[::7] = 0
    choices = itertools.product(["l2", "l1", "elasticnet"], [False, 20_000], [1, 2])
    for number, (penalty, average, n_jobs) in enumerate(choices):
        model = SGDClassifier("log_loss", penalty=penalty, alpha=1e-3, average=average, **rule)
        model.set_params(n_jobs=n_jobs, max_iter=40, tol=None, random_state=0)
        model.multi_class = ("ovr", "multinomial")[number % 3 == 0]
        model.sampling = ("permutation", "block", "uniform")[number // 2 % 3]
        model.fit(X.astype((np.float32, np.float64)[number % 5 < 2]), y, sample_weight=weights)
        assert excess(model, X, y, weights) < 0.02, model


def test_default_l1_has_real_zeros():
    X, y = make_sparse_classification(4000, 300, random_state=0)
    model = SGDClassifier("log_loss", penalty="l1", alpha=1e-3, random_state=0).fit(X, y)
    assert excess(model, X, y) < 0.01
    assert 10 < np.count_nonzero(model.coef_) < 100


# Blocks take other dual steps than a single output does, so the two meet only at the optimum.
@pytest.mark.parametrize(("rule", "epochs", "tol"), [("adagrad", 5, 1e-9), ("auto", 100, 1e-3)])
def test_multilabel_is_one_model_for_each_label(rule, epochs, tol):
    X, y = logistic_problem(1000, 6, classes=3)
    Y = np.column_stack([y == 0, y < 2, X[:, 0] > 0]).astype(int)
    model = SGDClassifier("log_loss", learning_rate=rule, max_iter=epochs, tol=None, random_state=0)
    model.fit(X, Y)
    for k, single in enumerate(clone(model).fit(X, column) for column in Y.T):
        np.testing.assert_allclose(model.coef_[k], single.coef_[0], rtol=tol, atol=tol)
        chances = model.predict_proba(X)[:, k], single.predict_proba(X)[:, 1]
        np.testing.assert_allclose(*chances, atol=tol)
        np.testing.assert_array_equal(model.predict(X)[:, k], single.predict(X))


@pytest.mark.parametrize(
    "rule", [{}, {"average": True}, {"learning_rate": "optimal", "alpha": 1e-3}]
)
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("n_jobs", [2, 3])
def test_threads_are_reproducible_and_as_good(task, rule, n_jobs):
    if task == "regression":
        model, (X, y) = SGDRegressor(), make_sparse_regression(40_001, 2000, random_state=0)
    else:
        classes, model = 2 if task == "binary" else 4, SGDClassifier("log_loss")
        X, y = make_sparse_classification(40_001, 2000, n_classes=classes, random_state=0)
    model.set_params(max_iter=8, tol=None, random_state=0, **rule)
    threaded = clone(model).set_params(n_jobs=n_jobs).fit(X, y)
    model.fit(X, y)
    assert_same_model(threaded, clone(threaded).fit(X, y))
    if rule:  # Dual steps use threads only where that costs no extra epochs.
        assert not np.array_equal(threaded.coef_, model.coef_)
    assert threaded.objective(X, y) < 1.01 * model.objective(X, y)
    assert threaded.t_ == model.t_
