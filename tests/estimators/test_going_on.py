"""`partial_fit` starts from the fitted model's weights, however it came by them."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastsgd
from fastsgd import SGDClassifier, SGDRegressor
from tests.samples import logistic_problem, plane


def noisy_plane(n_rows=2000):
    X, y = plane(n_rows)
    return X, y + np.random.default_rng(1).normal(size=n_rows)


def through_a_compact_file(model):
    model.save(file := io.BytesIO(), compact=True)
    return fastsgd.load(io.BytesIO(file.getvalue()))


def by_hand(model):
    twin = type(model)(**model.get_params())
    twin.coef_, twin.intercept_ = model.coef_, model.intercept_
    if hasattr(model, "classes_"):
        twin.classes_ = model.classes_
    return twin


WAYS = [lambda model: model, lambda model: model.sparsify(), through_a_compact_file, by_hand]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("penalty", ["l2", "l1", None])
@pytest.mark.parametrize("params", [{}, {"shuffle": False}, {"learning_rate": "invscaling"}])
def test_a_few_more_rows_keep_a_regressor(params, penalty, way):
    X, y = noisy_plane()
    model = SGDRegressor(penalty=penalty, random_state=0, **params).fit(X, y)
    before, model = model.score(X, y), way(model)
    for row in range(5):
        assert model.partial_fit(X[[row]], y[[row]]).score(X, y) > before - 0.005


@pytest.mark.parametrize("way", WAYS)
def test_large_weights_are_trusted(way):
    X, y = logistic_problem(2000, 5, noise=0.02)
    model = SGDClassifier("log_loss", alpha=1e-5, random_state=0).fit(X, y)
    before, model = model.coef_.copy(), way(model)
    model.partial_fit(np.r_[X[:1] / 20, X[1:20]], y[:20])
    assert_allclose(model.densify().coef_, before, rtol=0.03, atol=0.1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(3))
def test_steps_on_small_values_do_not_spoil_a_fit_of_skewed_columns(seed, dtype):
    rng = np.random.default_rng(seed)
    logs = 2 * rng.normal(size=(5000, 20))
    X, y = np.exp(logs).astype(dtype), logs[:, :5].sum(axis=1) > rng.logistic(size=5000)
    model = SGDClassifier("log_loss", random_state=0).fit(X[:2000], y[:2000])
    before = model.objective(X, y)
    assert model.partial_fit(X[2000:], y[2000:]).objective(X, y) < 1.25 * before


@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet"])
def test_weights_that_the_new_rows_lack_stay(penalty):
    X, y = noisy_plane()
    model = SGDRegressor(penalty=penalty, random_state=0).fit(X, y)
    before = model.coef_.copy()
    assert_allclose(model.partial_fit(X[:9] * [1, 1, 0], y[:9]).coef_[2], before[2])


@pytest.mark.parametrize(
    "params", [{}, {"learning_rate": "adaptive"}, {"early_stopping": True}], ids=str
)
def test_it_goes_on_learning(params):
    X, y = noisy_plane()
    model = SGDRegressor(random_state=0, **params).fit(X, y)
    for _ in range(10):
        model.partial_fit(X, 200 - y)
    assert model.score(X, 200 - y) > 0.9
