"""A linear model holds its weights sparsely where that is smaller, and nobody need notice."""

import copy
import io
import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import fastsgd
from fastsgd import LinearClassifier, SGDClassifier, SGDRegressor
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.estimators.attributes import fitted_of
from fastsgd.models import sparsified


def topics(dtype=np.float64):
    """Of 20 classes, each with a few columns of its own among 5,000."""
    rng = np.random.default_rng(0)
    y = np.arange(400) % 20
    columns = np.c_[y[:, None] * 10 + rng.integers(10, size=(400, 4)), rng.integers(5000, size=400)]
    X = sp.csr_array((rng.random(2000) + 0.5, columns.ravel(), np.arange(0, 2001, 5)), (400, 5000))
    return X.astype(dtype), y


def through_a_file(model, compact=True):
    model.save(file := io.BytesIO(), compact=compact)
    return fastsgd.load(io.BytesIO(file.getvalue()))


def through_a_pickle(model):
    return pickle.loads(pickle.dumps(model))


def is_held_sparsely(model):
    return isinstance(fitted_of(model).model.weights, SparseWeights)


@pytest.mark.parametrize("way", [lambda model: model, through_a_file, through_a_pickle])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "model",
    [
        SGDClassifier(random_state=0),
        LinearClassifier(penalty="l1", alpha=1e-3, multi_class="multinomial", tol=1e-2),
    ],
)
def test_sparse_weights_act_as_the_array_does(model, dtype, way):
    X, y = topics(dtype)
    model = way(copy.copy(model).fit(X, y))
    scores, of_array = model.decision_function(X), model.decision_function(X[:3].toarray())
    of_arrays, objective = model.decision_function(X.toarray()), model.objective(X, y)
    assert is_held_sparsely(model)
    assert len(pickle.dumps(model)) < 5000 * 20 * 4 / 3

    assert type(model.coef_) is np.ndarray
    assert not is_held_sparsely(model)
    assert_array_equal(model.decision_function(X), scores)
    assert_allclose(scores, X @ model.coef_.T + model.intercept_, atol=1e-4)
    assert_allclose(of_array, scores[:3], atol=1e-4)
    assert_allclose(of_arrays, scores, atol=1e-4)
    assert model.objective(X, y) == pytest.approx(objective)
    model.coef_[3] = 0
    assert_array_equal(way(model).decision_function(X)[:, 3], model.intercept_[3])
    assert is_held_sparsely(through_a_pickle(model))


def test_training_goes_on_from_sparse_weights():
    X, y = topics()
    sparse = through_a_file(SGDClassifier(random_state=0).fit(X, y))
    dense = copy.deepcopy(sparse).densify()
    assert is_held_sparsely(sparse) and not is_held_sparsely(dense)
    assert_array_equal(fastsgd.to_sklearn(sparse).coef_, dense.coef_)
    assert_array_equal(sparse.partial_fit(X, y).coef_, dense.partial_fit(X, y).coef_)


def test_a_notebooks_display_leaves_the_weights_sparse():
    model = SGDClassifier(random_state=0).fit(*topics())
    assert "SGDClassifier" in model._repr_html_() and is_held_sparsely(model)


@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize(("outputs", "columns"), [(1, 10**6), (500, 10**5)])
def test_loading_takes_memory_by_the_file(outputs, columns, prune, tmp_path):
    rng = np.random.default_rng(0)
    model = SGDClassifier().fit(
        np.eye(n := max(outputs, 2)).repeat(5, axis=0), np.repeat(range(n), 5)
    )
    places = rng.integers(outputs, size=100_000), rng.integers(columns, size=100_000)
    model.coef_ = sp.csr_matrix((np.ones(100_000, np.float32), places), (outputs, columns))
    (model if prune else model.densify()).save(path := tmp_path / "model", compact=True)
    tracemalloc.start()
    fastsgd.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * path.stat().st_size + 8 * columns


@pytest.mark.parametrize("way", [lambda model: model, through_a_file, through_a_pickle])
@pytest.mark.parametrize("kind", [SGDClassifier, SGDRegressor])
def test_sparsify_drops_the_weights_of_at_most_the_threshold(kind, way):
    X, y = topics()
    model = kind(random_state=0).fit(X, y)
    coef = np.atleast_2d(model.coef_).copy()
    threshold = np.sort(np.abs(coef[coef != 0]))[100]
    model = way(model.sparsify(threshold))
    coef[np.abs(coef) <= threshold] = 0
    assert type(model.coef_) is sp.csr_matrix
    assert model.coef_.nnz == np.count_nonzero(coef)
    assert_array_equal(model.coef_.toarray(), coef)
    scores = getattr(model, "decision_function", model.predict)(X)
    assert_allclose(scores.reshape(400, -1), X @ coef.T + model.intercept_, atol=1e-12)
    assert model.sparsify(1e300).coef_.nnz == 0


@pytest.mark.parametrize("threshold", [-1, np.nan, "0.1", None])
def test_a_bad_threshold_changes_nothing(threshold):
    model = SGDClassifier().fit(*topics())
    with pytest.raises(ValueError, match="'threshold' parameter of sparsify"):
        model.sparsify(threshold)
    assert type(model.coef_) is np.ndarray


def test_edits_of_the_sparse_matrix_take_effect(monkeypatch):
    X, y = topics()
    model = SGDClassifier(random_state=0).fit(X, y).sparsify()

    def assert_current():
        scores = model.decision_function(X)
        assert_allclose(scores, X @ model.coef_.toarray().T + model.intercept_, atol=1e-12)
        return scores - model.intercept_

    before = assert_current()
    model.coef_.data *= 2
    assert_allclose(assert_current(), 2 * before, atol=1e-12)
    view = model.coef_.data[:]
    assert_current()
    view *= 2
    assert_allclose(assert_current(), 4 * before, atol=1e-12)
    coef = model.coef_
    coef.data[coef.data < 0] = 0
    coef.eliminate_zeros()
    assert assert_current().min() >= 0
    assert through_a_file(model).coef_.nnz == coef.nnz

    del view, coef
    model.predict(X)
    monkeypatch.setattr(sparsified.np, "array_equal", None)  # Nobody can edit it any more.
    model.predict(X)
