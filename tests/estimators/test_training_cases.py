"""Inputs on which other SGD implementations go silently wrong."""

import os
import signal
import threading
import tracemalloc

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils import compute_sample_weight

from fastsgd import SGDClassifier, SGDRegressor
from fastsgd.core import threads
from fastsgd.core.sums import RowSums
from fastsgd.datasets import make_sparse_classification
from fastsgd.solvers.sgd.adaptive import AdaptiveSGD
from tests.samples import assert_same_model, logistic_problem, optimum, plane, signs

RULES = [{}, {"learning_rate": "invscaling"}]


def test_unscaled_line():
    x = np.random.default_rng(0).uniform(0, 1000, (200, 1))
    assert SGDRegressor(random_state=0).fit(x, 2 * x[:, 0] + 5).score(x, 2 * x[:, 0] + 5) > 0.9999


@pytest.mark.parametrize("rule", RULES)
def test_offset_target_sparse_as_dense(rule):
    X, y = plane()
    model = SGDRegressor(random_state=0, **rule).fit(sp.csr_array(X), y)
    assert model.score(X, y) > 0.999
    assert_same_model(model, clone(model).fit(X, y))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("x_scale", "y_scale", "y_offset"),
    [(1, 0.01, 0), (1, 1, 1e6), (1e6, 1, 0), (1, 1e9, 0), (1, 1e-9, 0), ([1e9, 1, 1e3], 1, 0)],
)
def test_any_scale(x_scale, y_scale, y_offset, streaming, dtype):
    X, y = plane()
    X, y = sp.csr_array((X * x_scale).astype(dtype)), y * y_scale + y_offset
    model = SGDRegressor(random_state=0)
    assert (model.partial_fit if streaming else model.fit)(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("loss", ["hinge", "log_loss", "squared_hinge"])
def test_without_a_penalty_column_scales_change_nothing(loss):
    X, y = logistic_problem(500, 6)
    scales = 2.0 ** np.array([-40, -20, 0, 3, 20, 40])
    model = SGDClassifier(loss, penalty=None, random_state=0)
    assert_allclose(clone(model).fit(X * scales, y).coef_ * scales, model.fit(X, y).coef_)


def test_heavy_tailed_columns():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 3, (2000, 5))
    y = X @ rng.normal(size=5) + rng.normal(size=2000)
    assert SGDRegressor(random_state=0).fit(X, y).score(X, y) > 0.99


def test_a_tiny_first_value_does_not_ruin_its_column():
    X, y = plane()
    X[0] = 1e-12
    X[1, 0] = 1e-9
    assert SGDRegressor(penalty=None, shuffle=False).partial_fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("streaming", [False, True])
def test_a_robust_loss_ignores_wild_targets(streaming):
    X, y = plane(4000)
    wild = y.copy()
    wild[50::100] = 1e9
    model = SGDRegressor("huber", random_state=0)
    assert (model.partial_fit if streaming else model.fit)(X, wild).score(X, y) > 0.999


def test_squared_hinge_on_noisy_labels():
    X, y = logistic_problem(1000, 20)
    model = SGDClassifier("squared_hinge", random_state=0).fit(X, y)
    assert model.objective(X, y) < 1.005 * optimum(X, signs(y), loss="squared_hinge", l2=1e-4)


def test_one_pass():
    X, y = logistic_problem(4000, 20)
    model = SGDClassifier("log_loss", random_state=0).partial_fit(X[:2000], y[:2000], [0, 1])
    exact = LogisticRegression().fit(X[:2000], y[:2000])
    ours, best = (log_loss(y[2000:], m.predict_proba(X[2000:])) for m in (model, exact))
    assert ours < 1.03 * best


@pytest.mark.parametrize("rule", RULES)
def test_alpha_means_nothing_without_a_penalty(rule):
    X, y = logistic_problem(300, 5)
    settings = [{"penalty": None, "alpha": 1e-6}, {"penalty": None, "alpha": 5}, {"alpha": 0}]
    first, *others = (SGDClassifier(random_state=0, **rule, **s).fit(X, y) for s in settings)
    for other in others:
        assert_same_model(first, other)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("kind", [SGDClassifier, SGDRegressor])
def test_weights_are_relative(kind, rule):
    X, y = logistic_problem(1000, 5)
    model = kind(random_state=0, **rule)
    heavy = clone(model).fit(X, y, sample_weight=np.full(1000, 1000))
    assert_same_model(heavy, clone(model).fit(X, y), 1e-9)
    kept = np.arange(1000) % 10 == 3
    X[~kept] *= 1e6
    assert_same_model(clone(model).fit(X, y, sample_weight=kept), model.fit(X[kept], y[kept]), 1e-9)


@pytest.mark.parametrize("first", [False, True])
def test_a_batch_without_weight_changes_nothing(first):
    X, y = plane()
    model, plain = SGDRegressor(random_state=0), SGDRegressor(random_state=0)
    for weight in (0, 1, 1) if first else (1, 0, 1):
        model.partial_fit(X, y, sample_weight=np.full(400, weight))
    assert_same_model(model, plain.partial_fit(X, y).partial_fit(X, y))


def test_balanced_classes_are_row_weights():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 1000, p=[0.9, 0.07, 0.03])
    X = rng.normal(size=(1000, 4)) + np.eye(4)[y]
    balanced = SGDClassifier(class_weight="balanced", random_state=0).fit(X, y)
    weights = compute_sample_weight("balanced", y)
    weighted = SGDClassifier(random_state=0).fit(X, y, sample_weight=weights)
    assert_same_model(balanced, weighted, 1e-9)
    assert balanced.objective(X, y) == pytest.approx(weighted.objective(X, y, weights))


def test_l1_stays_sparse_in_batches():
    X, y = make_sparse_classification(5000, 2000, dtype=np.float64, random_state=0)
    model = SGDClassifier(penalty="l1", alpha=1e-3, learning_rate="optimal", shuffle=False)
    whole = clone(model).partial_fit(X, y, [0, 1])
    for start in range(0, 5000, 100):
        model.partial_fit(X[start : start + 100], y[start : start + 100], [0, 1])
    assert_same_model(model, whole)
    assert 0 < np.count_nonzero(model.coef_) < 200


def test_l1_with_averaging_is_the_mean_of_the_iterates():
    X, y = logistic_problem(200, 5)
    stepper = SGDClassifier(penalty="l1", alpha=0.02, learning_rate="constant", shuffle=False)
    averaged = clone(stepper).set_params(average=True).partial_fit(X, y, [0, 1])
    iterates = [stepper.partial_fit(X[[i]], y[[i]], [0, 1]).coef_ for i in range(200)]
    assert_allclose(averaged.coef_, np.mean(iterates, axis=0), atol=1e-12)


def test_an_untouched_float32_weight_decays():
    n = 2_000_000
    X = sp.csr_array((np.ones(n, np.float32), np.zeros(n, np.int32), np.arange(n + 1)), (n, 2))
    model = SGDRegressor(learning_rate="constant", eta0=1e-4, alpha=1e-4, max_iter=1, tol=None)
    model.fit(X, np.arange(n) % 2, coef_init=[0, 1])
    assert model.coef_[1] == pytest.approx(0.9802, abs=1e-4)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("model", "eta0"),
    [(SGDRegressor(), 10), (SGDRegressor(), 0.7), (SGDClassifier("log_loss"), 1e3)],
)
def test_a_constant_step_far_too_large(model, eta0, method):
    X, y = logistic_problem(300, 5)
    model = clone(model).set_params(learning_rate="constant", eta0=eta0, random_state=0)
    classes = [[0, 1]] * (method == "partial_fit" and isinstance(model, SGDClassifier))
    with pytest.raises(ValueError, match=r"diverged.*'constant' with eta0=.*lower eta0"):
        getattr(model, method)(X, y, *classes)
    assert not hasattr(model, "coef_")


def test_a_poor_model_under_a_shrinking_step_warns():
    X, y = logistic_problem(300, 5)
    with pytest.warns(ConvergenceWarning, match="poor.*'optimal'"):
        SGDClassifier(learning_rate="optimal", max_iter=3, tol=None, random_state=0).fit(100 * X, y)


@pytest.mark.parametrize("loss", ["log_loss", "modified_huber"])
def test_probabilities_of_very_low_scores(loss):
    model = SGDClassifier(loss)
    model.coef_, model.classes_ = np.zeros((3, 1)), np.arange(3)
    model.intercept_ = np.array([-900.0, -800, -1000])
    assert_allclose(model.predict_proba([[0]]), [[0, 1, 0]], atol=1e-12)
    if loss == "log_loss":
        assert_allclose(model.predict_log_proba([[0]]), [[-100, 0, -200]], atol=1e-12)


@pytest.mark.parametrize("dtypes", [(np.float64, np.float32), (np.float32, np.float64)])
def test_batches_of_different_dtypes(dtypes):
    X, y = plane()
    X, mixed, plain = (
        X.astype(np.float32),
        SGDRegressor(random_state=0),
        SGDRegressor(random_state=0),
    )
    for dtype in dtypes:
        mixed.partial_fit(X.astype(dtype), y)
        plain.partial_fit(X.astype(dtypes[0]), y)
    assert_same_model(mixed, plain)


@pytest.mark.parametrize("rule", RULES)
def test_partial_fit_on_a_read_only_memory_map(tmp_path, rule):
    X, y = logistic_problem(200, 5)
    model = SGDClassifier(random_state=0, average=True, **rule).partial_fit(X, y, [0, 1])
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_same_model(loaded.partial_fit(X, y), model.partial_fit(X, y))


@pytest.mark.parametrize("params", [{}, {"learning_rate": "optimal", "average": True}])
def test_one_row_needs_no_array_as_wide_as_the_model(params):
    X = sp.csr_array(([1.0, 2.0], [5, 2**22 - 1], [0, 2]), (1, 2**22))
    model = SGDClassifier(penalty="elasticnet", **params).partial_fit(X, [1], [0, 1])
    tracemalloc.start()
    score = model.partial_fit(X, [1]).decision_function(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000
    assert_allclose(score, X @ model.coef_[0] + model.intercept_)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("dual", [False, True])
def test_ctrl_c_stops_an_epoch(monkeypatch, n_jobs, dual):
    X, y = make_sparse_classification(50_000, 100, random_state=0)
    model = SGDClassifier(max_iter=1, tol=None, n_jobs=n_jobs, average=not dual).fit(X, y)
    step = (RowSums, "ascend") if dual else (AdaptiveSGD, "run")
    coef, stepped, run = model.coef_.copy(), [], getattr(*step)

    def run_and_press(owner, rows, *rest):
        stepped.append(len(rows if dual else rows.counted))
        if threading.current_thread() is threading.main_thread():
            os.kill(os.getpid(), signal.SIGINT)
        return run(owner, rows, *rest)

    monkeypatch.setattr(*step, run_and_press)
    threads_before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert sum(stepped) < (50_000 if dual else 25_000)
    assert threading.active_count() == threads_before
    assert_array_equal(model.coef_, coef)


def test_slices_shrink_to_keep_ctrl_c_prompt(monkeypatch):
    now, sizes = [0.0], []
    monkeypatch.setattr(threads, "perf_counter", lambda: now[0])
    for start, stop in threads.slices(0, 5000):
        now[0] += (stop - start) * 1e-3
        sizes.append(stop - start)
    assert sum(sizes) == 5000
    assert max(sizes[1:]) <= 11


@pytest.mark.parametrize("width", [5, 5000])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("alpha", [1e-4, 20])
def test_a_failure_leaves_the_previous_model(method, width, alpha):
    X, y = logistic_problem(200, 5)
    X = sp.csr_array(X)
    X.resize(200, width)
    model = SGDRegressor(learning_rate="constant", alpha=alpha, average=True, random_state=0)
    untroubled = clone(model).partial_fit(X, y)
    model.partial_fit(X, y)
    with pytest.raises(ValueError, match="diverged"):
        getattr(model, method)(X * 1e9, y)
    assert_same_model(model.partial_fit(X, y), untroubled.partial_fit(X, y))
