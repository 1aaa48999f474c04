import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge

from fastsgd import SGDClassifier, SGDRegressor
from fastsgd.core.centering import Centering, find_centering, sample_of
from fastsgd.core.rows import checked_rows
from fastsgd.core.targets import Batch, Targets
from fastsgd.datasets import make_sparse_classification
from fastsgd.solvers.sgd import replicas
from tests.samples import logistic_problem, sparse_rows


def table(n_rows=1000):
    rng = np.random.default_rng(0)
    year, income = rng.integers(1990, 2025, n_rows), rng.normal(5e4, 2e4, n_rows)
    X = np.c_[year, income, rng.integers(2, size=n_rows), np.ones(n_rows)]
    return X, X @ [3, 1e-3, 10, 0] + rng.normal(size=n_rows)


def centering_of(X):
    return find_centering(
        sample_of(Batch.of(checked_rows(X), Targets.of_numbers(np.ones(X.shape[0]))))
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_equal_the_dense_difference(dtype):
    X = sparse_rows(np.random.default_rng(0), 50, 12).astype(dtype)
    X[3, 4], order = 2, np.int32([3, 49, 0, 3, *range(50)])
    centers = np.zeros(12, dtype)
    centers[[0, 4, 11]] = [1, 2, -3]
    rows = Centering(np.int32([0, 4, 11]), centers[[0, 4, 11]], np.ones(3)).take(
        checked_rows(X), order
    )
    assert_array_equal(rows.to_csr().toarray(), X[order] - centers)
    assert rows.values.all()


def test_only_columns_far_from_zero_are_centred():
    assert centering_of(table()[0]).columns.tolist()[:2] == [0, 1]
    assert 3 not in centering_of(table()[0]).columns
    assert centering_of(logistic_problem(500, 5)[0]) is None
    assert centering_of(make_sparse_classification(500, 500, random_state=0)[0]) is None
    assert centering_of(sp.csr_array((5, 3))) is None


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("params", [{}, {"n_jobs": 2}, {"early_stopping": True}, {"penalty": "l1"}])
def test_a_year_column_is_learnt(monkeypatch, params, dtype):
    monkeypatch.setattr(replicas, "WORK_PER_THREAD", 1)
    X, y = table(3000)
    model = SGDRegressor(random_state=0, **params).fit(sp.csr_array(X.astype(dtype)), y)
    assert_allclose(model.coef_[:3], Ridge().fit(X, y).coef_[:3], rtol=0.05)
    assert model.score(X, y) > 0.998
    if "early_stopping" in params:
        assert max(model.history_["validation_score"]) > 0.998


@pytest.mark.parametrize("params", [{}, {"average": 200}, {"average": 10**6, "penalty": "l1"}])
def test_same_steps_as_on_centred_data(params):
    X, y = logistic_problem(300, 4, classes=3)
    X += 500
    model = SGDClassifier("log_loss", max_iter=3, tol=None, random_state=0, **params)
    centred = X - centering_of(X).centers
    expected = clone(model).fit(centred, y).decision_function(centred)
    assert_allclose(model.fit(X, y).decision_function(X), expected, atol=1e-8)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_training_goes_on_from_a_centred_fit(method):
    X, y = table()
    model = SGDRegressor(random_state=0).fit(X, y).set_params(warm_start=True, max_iter=1, tol=None)
    assert getattr(model, method)(X[:100], y[:100]).score(X, y) > 0.995


def test_partial_fit_centres_too():
    X, y = table()
    model = SGDRegressor(random_state=0)
    assert model.partial_fit(X, y).score(X, y) > model.fit(X, y).score(X, y) - 0.01
