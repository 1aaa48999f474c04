"""Sparse weights are the array that they stand for, however they are put together."""

import numpy as np
import pytest
import scipy.sparse as sp

from fastsgd._kernels import linear, ranking
from fastsgd.core import arrays, sparse_weights
from fastsgd.core.rows import checked_rows
from fastsgd.core.sparse_weights import SparseWeights, entries, smallest

DTYPES = [np.float32, np.float64]


def array_of(n_outputs, dtype, density=0.1, n_columns=300):
    """With empty columns, full ones, and some on both sides of half full."""
    rng = np.random.default_rng(n_outputs)
    shares = np.full((n_columns, 1), density)
    shares[::20], shares[1::20], shares[2::20], shares[3::20] = 0, 1, 0.5, 0.8
    shape = n_columns, n_outputs
    return (rng.normal(size=shape) * (rng.random(shape) < shares)).astype(dtype)


def assert_holds(weights, array):
    assert (weights.shape, weights.dtype) == (array.shape, array.dtype)
    np.testing.assert_array_equal(weights.toarray(), array)
    matrix = sp.csr_array((weights.values, weights.outputs, weights.offsets), array.shape)
    assert matrix.has_canonical_format
    counts = np.count_nonzero(array, axis=1)
    padded = np.where(2 * counts > array.shape[1], array.shape[1], counts)
    np.testing.assert_array_equal(np.diff(weights.offsets), padded)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n_outputs", [1, 2, 17, 40])
@pytest.mark.parametrize("threshold", [0.0, 0.5, 100.0])
def test_from_an_array_and_from_sparse_weights(dtype, n_outputs, threshold, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_ITEMS", 100)
    array = array_of(n_outputs, dtype)
    array[5, 0], array[6, 0] = threshold, np.nan
    expected = np.where(np.abs(array) <= threshold, 0, array)
    for given in (array, np.asfortranarray(array), SparseWeights.of(array)):
        weights = SparseWeights.of(given, threshold)
        assert_holds(weights, expected)
    places, _ = map(np.concatenate, zip(*entries(weights), strict=True))
    np.testing.assert_array_equal(places, np.flatnonzero(expected))


def test_the_smaller_form_is_chosen():
    thin, thick = array_of(40, np.float32), array_of(40, np.float32, density=0.5)
    assert smallest(thin).nbytes < thin.nbytes
    assert isinstance(smallest(thin), SparseWeights)
    assert smallest(thick) is thick
    np.testing.assert_array_equal(smallest(SparseWeights.of(thick)), thick)
    assert isinstance(smallest(np.zeros((1000, 1))), np.ndarray)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n_outputs", [2, 3, 15, 16, 17, 77])
@pytest.mark.parametrize("offsets", [np.int32, np.int64])
def test_scores_are_those_of_the_array_bit_for_bit(isa, dtype, n_outputs, offsets, monkeypatch):
    monkeypatch.setattr(sparse_weights, "offset_type", lambda count: offsets)
    array, rng = array_of(n_outputs, dtype), np.random.default_rng(0)
    X = rng.normal(size=(30, 300)) * (rng.random((30, 300)) < np.linspace(0, 0.5, 30)[:, None])
    rows, dense, sparse = checked_rows(X, dtype), *np.empty((2, 30, n_outputs))
    assert linear.score_unchecked(rows, array[:, None], 0, dense)
    assert linear.score_unchecked(rows, SparseWeights.of(array), 0, sparse)
    np.testing.assert_array_equal(sparse, dense)
    np.testing.assert_allclose(sparse, X @ array, atol=1e-4)


@pytest.mark.parametrize("k", [1, 5, 40])
def test_ranking_is_a_stable_sort(k):
    scores = np.random.default_rng(0).integers(-5, 5, (50, 40)).astype(float)
    scores[0], scores[1, 3] = -np.inf, np.inf
    numbers, best = np.empty((50, k), np.int64), np.empty((50, k))
    ranking.rank(scores, numbers, best)
    np.testing.assert_array_equal(numbers, np.argsort(-scores, axis=1, kind="stable")[:, :k])
    np.testing.assert_array_equal(best, np.take_along_axis(scores, numbers, axis=1))
