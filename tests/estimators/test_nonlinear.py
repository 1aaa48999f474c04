"""The polynomial and FM estimators, as a user meets them."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastsgd import (
    FMClassifier,
    FMRegressor,
    PolynomialClassifier,
    PolynomialRegressor,
)
from fastsgd.core.arrays import LazyArray
from tests.samples import assert_same_model, optimum, posed, signs, sparse_rows

REGRESSORS, CLASSIFIERS = [PolynomialRegressor, FMRegressor], [PolynomialClassifier, FMClassifier]
WEIGHT_IS_NOT_REPETITION = dict.fromkeys(
    [
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    ],
    "One step on a row of weight 2 is not two steps on it; only the optimum is the same.",
)
BRIEF = {"max_iter": 3, "tol": None, "random_state": 0}


def saddle(n_rows=1000):
    X = np.random.default_rng(0).normal(size=(n_rows, 4))
    return X, X[:, 0] * X[:, 1] + X[:, 2] - X[:, 2] * X[:, 3]


def pairs(n_columns, n_rows=2000):
    """Rows of two ones among 40 scattered columns, labelled by whether they are of one kind."""
    rng = np.random.default_rng(0)
    used = np.sort(rng.choice(n_columns, 40, replace=False))
    picks = rng.integers(20, size=(n_rows, 2)) + np.array([0, 20])
    entries = np.ones(2 * n_rows, np.float32), used[picks].ravel(), 2 * np.arange(n_rows + 1)
    return sp.csr_array(entries, (n_rows, n_columns)), picks.sum(axis=1) % 2


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [kind() for kind in REGRESSORS + CLASSIFIERS],
    expected_failed_checks=lambda _: WEIGHT_IS_NOT_REPETITION,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("penalty", [None, "l2", "l1", "elasticnet"])
def test_polynomial_reaches_the_optimum(penalty):
    X, score = saddle(500)
    rng = np.random.default_rng(1)
    y, weights = score + rng.logistic(size=500) > 0, rng.uniform(0, 2, 500)
    model = PolynomialClassifier(penalty=penalty, alpha=0.01, l1_ratio=0.7, **BRIEF)
    model.set_params(max_iter=100).fit(X, y, weights)
    features = PolynomialFeatures(include_bias=False).fit_transform(X)
    strengths = {name: getattr(posed(model, y)[0].penalty, name) for name in ("l1", "l2")}
    best = optimum(features, signs(y), loss="log_loss", sample_weight=weights, **strengths)
    assert model.objective(X, y, weights) == pytest.approx(best, rel=2e-3)
    assert_allclose(model.decision_function(X), features @ model.coef_[0] + model.intercept_)
    assert model.n_buckets_ is None
    zeros = np.count_nonzero(model.coef_ == 0)
    assert (zeros > 0) == (penalty in ("l1", "elasticnet"))


@pytest.mark.parametrize("penalty", [None, "l2", "l1"])
def test_fm_minimises_the_documented_objective(penalty):
    X, y = saddle(300)
    y = 3 * y + np.random.default_rng(1).normal(size=300)
    model = FMRegressor(n_factors=4, penalty=penalty, alpha=0.02, **BRIEF | {"max_iter": 1000})
    model.fit(X, y)
    alpha = 0.02 * (penalty is not None)
    assert model.factor_alpha_ == pytest.approx(3 * alpha * y.std())

    def objective(flat):
        b, w, V = flat[0], flat[1:5], flat[5:].reshape(4, 4)
        scores = b + X @ w + np.einsum("ni,ij,nj->n", X, np.triu(V @ V.T, 1), X)
        on_weights = abs(w).sum() if penalty == "l1" else w @ w / 2
        on_factors = model.factor_alpha_ * (V**2).sum() / 2
        return np.mean((y - scores) ** 2) / 2 + alpha * on_weights + on_factors

    fitted = np.r_[model.intercept_, model.coef_, model.factors_.ravel()]
    assert model.objective(X, y) == pytest.approx(objective(fitted))
    assert model.history_["objective"][-1] == pytest.approx(objective(fitted), rel=0.01)
    best = minimize(objective, np.random.default_rng(2).normal(size=21)).fun
    assert objective(fitted) == pytest.approx(best, rel=0.01)


def test_fm_of_degree_three_learns_what_degree_two_cannot():
    X = np.random.default_rng(0).choice([-1.0, 1.0], (2000, 5))
    y = X[:, 0] * X[:, 1] * X[:, 2]
    fits = [FMClassifier(degree=d, **BRIEF | {"max_iter": 20}).fit(X, y) for d in (2, 3)]
    assert fits[0].score(X, y) < 0.7
    assert fits[1].score(X, y) == 1


def test_fm_with_powers_learns_a_square():
    X = saddle()[0]
    y = X[:, 0] ** 2
    assert FMRegressor(interaction_only=False, random_state=0).fit(X, y).score(X, y) > 0.99
    assert FMRegressor(random_state=0).fit(X, y).score(X, y) < 0.1


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("degree", [2, 4])
@pytest.mark.parametrize(
    ("x_scale", "y_scale", "y_offset"),
    [(1, 0.01, 0), (1, 1, 1e6), (1e6, 1, 0), ([1, 1e4, 10, 1e8], 1, 0)],
)
def test_defaults_on_unscaled_float32(kind, degree, x_scale, y_scale, y_offset):
    X, y = saddle()
    X, y = (X * x_scale).astype(np.float32), y * y_scale + y_offset
    assert kind(degree=degree, random_state=0).fit(X, y).score(X, y) > 0.99


def test_fm_does_not_depend_on_the_units_of_y():
    X, y = saddle()
    small, large = (FMRegressor(alpha=0.01, **BRIEF).fit(X, y * unit) for unit in (1 / 64, 1024))
    assert_allclose(small.predict(X) * 64, large.predict(X) / 1024, atol=1e-9)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("multi_class", ["ovr", "multinomial"])
def test_three_classes_on_raw_measurements(kind, multi_class):
    X, y = load_wine(return_X_y=True)
    model = kind(multi_class=multi_class, **BRIEF | {"max_iter": 100}).fit(X.astype("f"), y)
    assert np.mean(model.predict_proba(X).argmax(axis=1) == y) > 0.9
    assert len(model.coef_) == 3


@pytest.mark.parametrize(("n_columns", "n_buckets"), [(2894, None), (2895, 2**22), (2**24, 2**22)])
def test_auto_hashes_past_the_limit(n_columns, n_buckets):
    X, y = pairs(n_columns)
    model = PolynomialClassifier(**BRIEF).fit(X, y)
    assert model.n_buckets_ == n_buckets
    assert model.coef_.shape == (1, n_buckets or n_columns * (n_columns + 3) // 2)
    assert model.score(X, y) > 0.98


def test_too_many_exact_weights():
    with pytest.raises(ValueError, match="n_buckets='auto'"):
        PolynomialClassifier(n_buckets=None).fit(*pairs(70_000))


def test_long_row_is_refused_everywhere():
    short, y = sp.eye_array(3, 400, format="csr"), np.arange(3.0)
    long = sp.vstack([short[:2], np.ones((1, 400))], format="csr")
    model = PolynomialRegressor(degree=3, n_buckets=64, **BRIEF).fit(short, y)
    expected = model.predict(short)
    for call in (
        lambda: model.fit(long, y),
        lambda: model.fit(short, y, X_val=long, y_val=y),
        lambda: model.partial_fit(long, y),
        lambda: model.predict(long),
    ):
        with pytest.raises(ValueError, match=r"Row 2 of X has 400 non-zeros.*FMRegressor"):
            call()
    assert_array_equal(model.predict(short), expected)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_overflow_is_an_error(kind):
    X, y = saddle()
    model = kind(**BRIEF).fit(X.astype(np.float32), y)
    with pytest.raises(ValueError, match="row 1 of X overflow"):
        model.predict(X[:2] * [[1], [1e30]])
    with pytest.raises(ValueError, match="diverged"):
        model.fit(X * 1e200, y)


@pytest.mark.parametrize("params", [{}, {"degree": 3, "interaction_only": False, "penalty": None}])
def test_unseen_column_adds_nothing(params):
    X, y = saddle()
    extra = np.zeros((1000, 2))
    extra[0, 1] = 1  # Only in a row of weight 0.
    model = FMRegressor(**BRIEF | params).fit(np.c_[X, extra], y, np.arange(1000) > 0)
    assert model.factors_.shape == (1, 6, 16)
    assert not model.factors_[:, 4:].any()
    assert_array_equal(model.predict(np.c_[X, extra + 7]), model.predict(np.c_[X, 0 * extra]))


@pytest.mark.parametrize("kind", REGRESSORS)
def test_early_stopping_restores_the_best_epoch(kind):
    rng = np.random.default_rng(0)
    X = sparse_rows(rng, 300, 30)
    y = X[:, 0] + rng.normal(size=300)
    model = kind(early_stopping=True, random_state=0)
    scores = model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:]).history_["validation_score"]
    assert model.score(X[200:], y[200:]) == pytest.approx(max(scores))
    assert max(scores) > scores[-1]


@pytest.mark.parametrize("kind", REGRESSORS)
def test_threads_are_reproducible_and_as_good(kind):
    X, y = saddle(120_000)
    y += np.random.default_rng(1).normal(size=len(y))
    one, two, again = (kind(n_jobs=n, **BRIEF).fit(X, y) for n in (1, 2, 2))
    assert_array_equal(two.predict(X), again.predict(X))
    assert not np.array_equal(one.coef_, two.coef_)
    assert two.objective(X, y) == pytest.approx(one.objective(X, y), rel=2e-3)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_small_batches_read_only_the_weights_they_meet(kind, monkeypatch):
    X, y = pairs(500)
    model = kind(random_state=0)
    with monkeypatch.context() as patch:
        patch.delattr(LazyArray, "whole")
        for start in [*range(0, 2000, 100)] * 5:
            model.partial_fit(X[start : start + 100], y[start : start + 100], classes=[0, 1])
        few = model.decision_function(X[:50])
    assert model.score(X, y) > 0.98
    assert model.coef_.any()
    assert_allclose(model.decision_function(X[:50]), few, rtol=1e-5)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_pickled_model_goes_on_alike_after_a_failed_batch(kind):
    X, y = saddle()
    X = np.c_[X, np.zeros((1000, 20))]
    model = kind(**BRIEF).fit(X, y)
    twin = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="diverged"):
        model.partial_fit(X[:2] * 1e200, y[:2])
    assert_same_model(model.partial_fit(X, y), twin.partial_fit(X, y))
    assert_array_equal(model.predict(X), twin.predict(X))


@pytest.mark.parametrize("kind", REGRESSORS)
def test_changed_parameters(kind):
    X, y = saddle()
    model = kind(**BRIEF).fit(X, y)
    expected = model.predict(X)
    assert_array_equal(model.set_params(degree=3).predict(X), expected)
    with pytest.raises(ValueError, match="Call fit"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0] = 1
    assert not hasattr(clone(model), "coef_")


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (PolynomialRegressor, "degree", 0),
        (PolynomialRegressor, "degree", 10**9),
        (PolynomialRegressor, "n_buckets", 0),
        (PolynomialRegressor, "n_buckets", 2**31),
        (PolynomialRegressor, "n_buckets", "many"),
        (FMRegressor, "degree", 1),
        (FMRegressor, "degree", 2.5),
        (FMRegressor, "n_factors", 0),
        (FMRegressor, "interaction_only", "yes"),
    ],
)
def test_bad_parameter(kind, name, value):
    with pytest.raises(ValueError, match=f"'{name}' parameter"):
        kind(**{name: value}).fit(*saddle())


@pytest.mark.parametrize("kind", REGRESSORS)
def test_empty_rows_predict_the_mean(kind):
    X, y = sp.csr_array((50, 3), dtype=np.float32), np.arange(50.0)
    assert_allclose(kind(degree=3, random_state=0).fit(X, y).predict(X), y.mean(), atol=1)
