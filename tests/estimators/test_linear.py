"""LinearClassifier and LinearRegressor as a user meets them."""

import os
import pickle
import signal
import threading
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastsgd import LinearClassifier, LinearRegressor
from fastsgd._kernels import sdca, sums
from fastsgd._kernels.lanes import compiled
from fastsgd.datasets import make_sparse_classification, make_sparse_regression
from tests.samples import assert_same_model, exact_model, logistic_problem, plane, problem_for

SOLVERS = ["normal", "newton", "sdca", "cd", "gd", "saga"]


@parametrize_with_checks([LinearClassifier(), LinearRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


X1 = np.array([[1.0], [2.0], [4.0]])
ALL = np.c_[np.ones(3), X1, np.eye(3)]
TARGET = np.array([1.8, 3.2, 5.4])


@pytest.mark.parametrize(
    ("X", "params", "coefficients", "rmse"),
    [
        (X1, {}, [0.7, 83 / 70], 0.092582),
        (X1, {"penalty": "l2"}, [0.867114, 1.114094], None),
        (ALL, {"penalty": "l2"}, [0.497334, 1.180209, 0.094198, 0.263268, 0.139869], None),
        (ALL, {}, [0.517949, 1.189744, 0.092308, 0.302564, 0.123077], 0),
        (ALL, {"bounds": (-2, 2)}, None, 0),
        (ALL, {"l1_radius": 3}, None, 0),
        (ALL, {"bounds": (-0.5, 0.5)}, [0.5] * 5, 1.558846),
        (ALL, {"l1_radius": 1.5}, [0.16, 1.34, 0, 0, 0], 0.279285),
    ],
)
def test_the_overfitting_example(X, params, coefficients, rmse):
    params = {"penalty": None, "alpha": 0.1, "fit_intercept": X is X1, "tol": 1e-10} | params
    model = LinearRegressor(**params).fit(X, TARGET)
    if coefficients:
        found = np.append(model.intercept_, model.coef_) if X is X1 else model.coef_
        assert_allclose(found, coefficients, atol=1e-6)
    if rmse is not None:
        assert np.sqrt(np.mean((model.predict(X) - TARGET) ** 2)) == pytest.approx(rmse, abs=1e-6)


@pytest.mark.parametrize("penalty", ["l2", "l1", None])
@pytest.mark.parametrize(
    ("x_scale", "x_shift", "y_scale", "y_shift"),
    [(1, 0, 1, 0), (1, 0, 0.1, 0), (1, 0, 1, 1e6), (1e6, 0, 1, 0), (1, 1e4, 1, 0)],
)
def test_scales_and_offsets(penalty, x_scale, x_shift, y_scale, y_shift):
    X, y = plane()
    X, y = sp.csr_array(X * x_scale + x_shift), y * y_scale + y_shift
    assert LinearRegressor(penalty=penalty).fit(X, y).score(X, y) > 0.9999


@pytest.mark.parametrize("loss", ["squared_error", "huber", "quantile", "poisson"])
@pytest.mark.parametrize("value", [0.1, 1.0, 1e6])
def test_an_optimum_of_zero(loss, value):
    X, _ = plane()
    model = LinearRegressor(loss).fit(X, np.full(len(X), value))
    assert model.gap_ <= 1e-4
    assert_allclose(model.predict(X), value)


@pytest.mark.parametrize("solver", SOLVERS)
def test_empty_rows_leave_the_constant(solver):
    model = LinearRegressor(solver=solver, tol=1e-10).fit(sp.csr_array((6, 3)), np.arange(6))
    assert_allclose(np.append(model.coef_, model.intercept_), [0, 0, 0, 2.5], atol=1e-4)


@pytest.mark.parametrize("solver", ["auto", "newton", "gd", "cd", "saga"])
@pytest.mark.parametrize("multi_class", ["ovr", "multinomial"])
def test_separable_classes_without_a_penalty(solver, multi_class):
    y = np.arange(30) % 3
    X = np.eye(3)[y] + np.random.default_rng(0).uniform(0, 0.3, (30, 3))
    model = LinearClassifier(penalty=None, solver=solver, multi_class=multi_class, max_iter=100)
    with pytest.warns(ConvergenceWarning, match="separable"):
        model.fit(X, y)
    assert model.score(X, y) == 1 and np.isnan(model.gap_)


@pytest.mark.parametrize("solver", ["auto", *SOLVERS[1:]])
def test_missing_the_tolerance_warns(solver):
    X, y = logistic_problem(200, 5)
    with pytest.warns(ConvergenceWarning, match="max_iter=1 ") as caught:
        model = LinearClassifier(solver=solver, max_iter=1, tol=1e-9).fit(X, y)
    assert caught[0].filename == __file__
    assert model.n_iter_ == len(model.history_["seconds"]) == 1 and model.gap_ > 1e-9


def test_a_tolerance_below_rounding_ends():
    X, y = logistic_problem(200, 5)
    with pytest.warns(ConvergenceWarning, match="no further"):
        assert LinearClassifier(solver="newton", tol=1e-30).fit(X, y).n_iter_ < 200


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"loss": "hinge", "solver": "newton"}, "cannot fit loss='hinge'. Use solver='sdca'"),
        ({"solver": "normal"}, "cannot fit loss='log_loss'. Use solver='newton'"),
        ({"solver": "newton", "penalty": "l1"}, "L1 penalty. Use solver='cd'"),
        ({"solver": "sdca", "alpha": 0}, "needs an L2 penalty. Use solver='newton'"),
        ({"solver": "sdca", "bounds": (0, 1)}, "bounds. Use solver='cd'"),
        ({"solver": "saga", "l1_radius": 1}, "l1_radius. Use solver='gd'"),
        ({"loss": "hinge", "penalty": "l1"}, "needs an L2 penalty.*SGDClassifier"),
        ({"loss": "perceptron"}, "SGDClassifier"),
        ({"solver": "lbfgs"}, "'solver' parameter"),
        ({"tol": None}, "'tol' parameter"),
        ({"l1_radius": -1}, "'l1_radius' parameter"),
        ({"bounds": 1}, "a pair"),
        ({"bounds": (1, 0)}, "low <= high"),
        ({"bounds": (np.nan, 0)}, "low <= high"),
        ({"bounds": ("a", 0)}, "Each side of bounds"),
        ({"bounds": ([0, 0], None)}, "X has 5 columns"),
        ({"bounds": (1, 2), "l1_radius": 4}, "at least 5"),
    ],
)
def test_refusals_keep_the_fitted_model(params, message):
    X, y = logistic_problem(50, 5)
    model = LinearClassifier().fit(X, y)
    coef = model.coef_.copy()
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(X, y)
    assert_array_equal(model.coef_, coef)


@pytest.mark.parametrize("solver", ["auto", "sdca"])
@pytest.mark.parametrize(("x_scale", "y_scale"), [(1e200, 1), (1, 1e200)])
def test_overflow_is_an_error(x_scale, y_scale, solver):
    X, y = plane()
    with pytest.raises(ValueError, match="overflow"):
        LinearRegressor(solver=solver).fit(X * x_scale, y * y_scale)


@pytest.mark.parametrize("solver", SOLVERS)
def test_row_weights_count_like_repeats(solver):
    X, y, _, weights = problem_for("squared_error")
    model = LinearRegressor(alpha=0.05, solver=solver, tol=1e-12)
    repeated = clone(model).fit(X.repeat(weights.astype(int), 0), y.repeat(weights.astype(int)))
    assert_same_model(model.fit(X, y, 1000 * weights), repeated, 1e-5)


@pytest.mark.parametrize("params", [{}, {"penalty": "l1"}, {"loss": "hinge"}])
def test_one_against_the_rest_and_multilabel(params):
    X, y = logistic_problem(200, 5, classes=3)
    model = LinearClassifier(alpha=0.01, **params)
    joint = clone(model).set_params(n_jobs=2).fit(X, y)
    assert_same_model(clone(model).fit(X, np.eye(3, dtype=int)[y]), joint)
    alone = [clone(model).fit(X, y == k) for k in range(3)]
    if joint.solver_ == "sdca":  # Its outputs take their steps together.
        total = sum(own.objective(X, y == k) for k, own in enumerate(alone))
        assert joint.objective(X, y) == pytest.approx(total, rel=model.tol)
    else:
        assert_array_equal(joint.coef_, [own.coef_[0] for own in alone])
    assert joint.history_["objective"][-1] == pytest.approx(joint.objective(X, y))


@pytest.mark.parametrize("multi_class", ["ovr", "multinomial"])
def test_class_weights(multi_class):
    X, y = logistic_problem(200, 5, classes=3)
    model = LinearClassifier(multi_class=multi_class)
    balanced = clone(model).set_params(class_weight="balanced").fit(X, y)
    assert_same_model(balanced, clone(model).fit(X, y, 1 / np.bincount(y)[y]), 1e-9)
    dropped = clone(model).fit(X[y != 1], y[y != 1])
    model.set_params(class_weight={1: 0}).fit(X, y)
    assert (model.predict(X) == dropped.predict(X)).mean() > 0.98 and model.gap_ <= 1e-4


@pytest.mark.parametrize("solver", SOLVERS)
def test_warm_start(solver):
    X, y, *_ = problem_for("squared_error")
    model = LinearRegressor(alpha=0.01, solver=solver, tol=1e-9, warm_start=True).fit(X, y)
    cold = clone(model).set_params(alpha=0.0101).fit(X, y)
    assert model.set_params(alpha=0.0101).fit(X, y).n_iter_ < max(cold.n_iter_, 3)
    assert_same_model(model, cold, 1e-4)
    assert model.set_params(tol=1e-4).fit(X, y).n_iter_ == 1
    with pytest.raises(ValueError, match="fitted coef_ has shape"):
        model.fit(X[:, :3], y)


def test_warm_start_from_outside_the_constraints():
    X, y, *_ = problem_for("squared_error")
    model = LinearRegressor(warm_start=True, tol=1e-10).fit(X, y).sparsify()
    model.set_params(bounds=(0, 0.2), fit_intercept=False).fit(X, y)
    assert_same_model(model, clone(model).fit(X, y), 1e-5)


@pytest.mark.parametrize("params", [{"solver": "newton"}, {"penalty": "l1"}, {"solver": "sdca"}])
def test_threads(params):
    X, y = make_sparse_classification(20_000, 2000, random_state=0)
    one, two, again = (LinearClassifier(n_jobs=n, **params).fit(X, y) for n in (1, 2, 2))
    assert_same_model(two, again)
    assert two.objective(X, y) == pytest.approx(one.objective(X, y), rel=1e-4)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("solver", "kernel", "name", "n_classes"),
    [("newton", sums, "evaluate", 3), ("sdca", sdca, "run", 2), ("sdca", compiled(), "ascend", 3)],
)
def test_ctrl_c_leaves_the_previous_model(monkeypatch, solver, kernel, name, n_classes, n_jobs):
    X, y = make_sparse_classification(20_000, 100, n_classes=n_classes, random_state=0)
    model = LinearClassifier(solver=solver, n_jobs=n_jobs).fit(X[:500], y[:500])
    coef, run, threads_before = model.coef_.copy(), getattr(kernel, name), threading.active_count()

    def press_and_run(*arguments):
        if threading.current_thread() is threading.main_thread():
            os.kill(os.getpid(), signal.SIGINT)
        return run(*arguments)

    monkeypatch.setattr(kernel, name, press_and_run)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert threading.active_count() == threads_before
    assert_array_equal(model.coef_, coef)


@pytest.mark.parametrize(("solver", "copies"), [("newton", 0), ("sdca", 0), ("gd", 0), ("cd", 1)])
def test_only_columns_cost_a_copy_of_x(solver, copies):
    X, y = make_sparse_regression(4000, 3000, nonzeros_per_row=400, random_state=0)
    tracemalloc.start()
    LinearRegressor(solver=solver, alpha=1e-3).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (copies + 0.3) * (X.data.nbytes + X.indices.nbytes)


def test_progress_and_pickling(capsys):
    X, y, *_ = problem_for("multinomial")
    model = exact_model("multinomial").fit(X, y)
    assert capsys.readouterr() == ("", "")
    assert_same_model(pickle.loads(pickle.dumps(model)).set_params(verbose=1).fit(X, y), model)
    assert "objective" in capsys.readouterr().err
