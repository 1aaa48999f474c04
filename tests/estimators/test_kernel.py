"""The kernel estimators as users meet them."""

import os
import pickle
import signal

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastsgd import KernelClassifier, KernelRegressor, make_model, reference
from fastsgd.solvers.kernel.cache import GramCache
from tests.samples import logistic_problem, plane, sparse_rows

SIZES = pytest.mark.parametrize("n_components", [None, 30])


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [KernelClassifier(), KernelRegressor(), KernelRegressor(n_components=100)],
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@SIZES
def test_attributes_describe_the_prediction(n_components):
    X, y = logistic_problem(150, 4, classes=3, noise=0.1)
    model = KernelClassifier(n_components=n_components).fit(X, np.array(["a", "b", "c"])[y])
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert len(model.support_) < 150 and model.dual_coef_.any(axis=0).all()
    K = reference.gram(X, model.support_vectors_, gamma=1 / (4 * X.var()))
    assert_allclose(model.decision_function(X), K @ model.dual_coef_.T + model.intercept_)
    stored = pickle.loads(pickle.dumps(model))
    assert b"Basis" not in pickle.dumps(model)
    stored.set_params(kernel="linear", gamma=9.0)
    assert_array_equal(stored.decision_function(X), model.decision_function(X))


@SIZES
def test_storage_width_and_threads_do_not_matter(n_components):
    X = sparse_rows(np.random.default_rng(0), 700, 8).astype(np.float32)
    y = X[:, 0] * X[:, 1] > 0
    model = KernelClassifier(gamma=0.3, n_components=n_components)
    expected = clone(model).fit(X, y).decision_function(X)
    rows = sp.csr_array(X)
    assert_array_equal(model.set_params(n_jobs=2).fit(rows, y).decision_function(X), expected)
    assert sp.issparse(model.support_vectors_)
    wide = sp.csr_array((rows.data, rows.indices << 27, rows.indptr), (700, 2**31 - 1))
    assert_allclose(model.fit(wide, y).decision_function(wide), expected, atol=1e-9)


@SIZES
def test_rows_without_weight_are_absent(n_components):
    X, y = logistic_problem(200, 3)
    weights = (np.arange(200) % 3 > 0) * 1000.0
    X[0] = 1e4  # It would overflow the kernel.
    model = KernelClassifier(kernel="exp_dot", alpha=0.01, n_components=n_components)
    expected = clone(model).fit(X[weights > 0], y[weights > 0]).decision_function(X[1:])
    assert_allclose(model.fit(X, y, weights).decision_function(X[1:]), expected, atol=1e-6)


def test_class_weight_is_a_row_weight():
    X, y = logistic_problem(100, 3, classes=3)
    model = KernelClassifier(class_weight={0: 5, 1: 1, 2: 0.5}).fit(X, y)
    twin = KernelClassifier().fit(X, y, np.array([5, 1, 0.5])[y])
    assert_array_equal(model.decision_function(X), twin.decision_function(X))


@SIZES
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_a_class_without_weight_is_never_predicted(loss, n_components):
    X, y = logistic_problem(100, 3, classes=3)
    model = KernelClassifier(loss, n_components=n_components).fit(X, y, y != 2)
    assert set(model.predict(X)) == {0, 1}


@SIZES
@pytest.mark.parametrize(
    ("x_scale", "x_shift", "y_scale", "y_shift"),
    [(1e6, 0, 1, 0), (1e-6, 0, 1, 0), (1, 1e9, 1, 0), (1, 0, 0.01, 0), (1, 0, 1, 1e6)],
)
def test_units_do_not_matter(x_scale, x_shift, y_scale, y_shift, n_components):
    X, y = plane(200)
    model = KernelRegressor(n_components=n_components)
    expected = model.fit(X, y).score(X, y)
    X, y = X * x_scale + x_shift, y * y_scale + y_shift
    assert expected > 0.9
    assert model.fit(X, y).score(X, y) == pytest.approx(expected, abs=1e-4)


@SIZES
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("loss", ["squared_error", "epsilon_insensitive", "poisson"])
def test_nothing_to_learn(loss, kernel, n_components):
    X, y = plane(40)
    model = KernelRegressor(loss, kernel=kernel, n_components=n_components)
    assert_allclose(model.fit(X, np.full(40, 3.0)).predict(X), 3.0, atol=0.101)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    assert model.objective(X, np.full(40, 3.0)) < 1e-9
    assert_allclose(model.fit(0 * X, y).predict(X), y.mean(), rtol=0.02)
    assert_allclose(model.fit(X[:1], y[:1]).predict(X), y[0], atol=0.101)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"kernel": "sigmoid"}, "'kernel' parameter"),
        ({"gamma": 0}, "'gamma' parameter"),
        ({"degree": 2.5}, "'degree' parameter"),
        ({"degree": 10**30}, "'degree' parameter"),
        ({"coef0": -1}, "'coef0' parameter"),
        ({"n_components": 0}, "'n_components' parameter"),
        ({"cache_size": 0}, "'cache_size' parameter"),
        ({"penalty": "l1"}, "'penalty' parameter"),
        ({"loss": "perceptron"}, "all zeros"),
        ({"alpha": 0}, "needs penalty='l2'"),
        ({"kernel": "exp_dot", "gamma": 1e3}, "overflows in row 0 .* lower gamma"),
        ({"loss": "log_loss", "penalty": None, "cache_size": 0.001}, "Set n_components"),
    ],
)
def test_a_refused_fit_leaves_the_model(params, message):
    X, y = logistic_problem(60, 30)
    model = KernelClassifier().fit(X, y)
    expected = model.decision_function(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(X, 1 - y)
    assert_array_equal(model.decision_function(X), expected)


@SIZES
def test_structure_lost_to_rounding_is_reported(n_components):
    X, y = plane(100)
    with pytest.warns(ConvergenceWarning, match="rounding may hide"):
        KernelRegressor(kernel="linear", n_components=n_components).fit(X + 1e7, y)


def test_too_many_landmarks():
    X, y = plane(20_001)
    with pytest.raises(ValueError, match="above the limit"):
        KernelRegressor(n_components=10**6).fit(X, y)
    assert len(KernelRegressor(n_components=10**6).fit(X[:9], y[:9]).support_) == 9


def test_overflow_in_predict_names_the_row():
    X, y = plane(50)
    model = KernelRegressor(kernel="exp_dot", alpha=0.1).fit(X, y)
    X[3] *= 1e5
    with pytest.raises(ValueError, match="overflows in row 3"):
        model.predict(X)


def test_the_seed_picks_the_landmarks():
    X, y = plane(200)
    seeds = [None, None, 1, np.random.RandomState(1)]
    picks = [
        tuple(KernelRegressor(n_components=9, random_state=s).fit(X, y).support_) for s in seeds
    ]
    assert picks[0] == picks[1] and len(set(picks)) == 3


def test_max_iter_warns_and_progress_is_shown(capsys):
    X, y = logistic_problem(1500, 5)
    with pytest.warns(ConvergenceWarning, match="max_iter=1") as caught:
        model = KernelClassifier(max_iter=1, tol=1e-12, verbose=1).fit(X, y)
    assert caught[0].filename == __file__
    assert model.n_iter_ == 1 and model.gap_ > 1e-12
    assert "objective" in capsys.readouterr().err


def test_ctrl_c_stops_every_thread(monkeypatch):
    X, y = logistic_problem(3000, 5, classes=4)
    calls, product = [], GramCache.product

    def press(*arguments):
        calls.append(None)
        if len(calls) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        return product(*arguments)

    monkeypatch.setattr(GramCache, "product", press)
    model = KernelClassifier(n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert len(calls) < 10 and not hasattr(model, "intercept_")


@pytest.mark.parametrize(
    ("name", "kind", "loss", "penalty"),
    [
        ("kernel_regression", KernelRegressor, "squared_error", None),
        ("kernel_svr", KernelRegressor, "epsilon_insensitive", "l2"),
        ("kernel_svm", KernelClassifier, "hinge", "l2"),
        ("kernel_l2_svm", KernelClassifier, "squared_hinge", "l2"),
    ],
)
def test_named_models(name, kind, loss, penalty):
    model = make_model(name, gamma=2.0)
    assert (type(model), model.loss, model.penalty) == (kind, loss, penalty)
    X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    assert_allclose(model.fit(X, [0, 1, 1, 0]).predict(X), [0, 1, 1, 0], atol=0.11)
