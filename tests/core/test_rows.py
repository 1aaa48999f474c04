from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastsgd.core.rows import checked_rows
from fastsgd.models.linear import Linear
from tests.samples import sparse_rows

DTYPES = [np.float32, np.float64]


def linear_scores(weights, X, threads=1):
    return Linear(len(weights)).scorer(X, weights, threads)(0, X.shape[0])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("offsets", [np.int32, np.int64])
def test_canonical_rows_are_not_copied(dtype, offsets):
    X = sp.csr_array(sparse_rows(np.random.default_rng(0), 30, 20).astype(dtype))
    X.indptr = X.indptr.astype(offsets)
    rows = checked_rows(X)
    for ours, given in (rows.values, X.data), (rows.columns, X.indices), (rows.offsets, X.indptr):
        assert np.shares_memory(ours, given)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("width", [40, 100_000])
def test_repairs_give_the_canonical_matrix(isa, dtype, width):
    rng = np.random.default_rng(0)
    offsets = np.cumsum([0, *rng.integers(0, 70, 200), 0, 3000, 0])
    values = rng.integers(-1, 3, offsets[-1]).astype(dtype)
    X = sp.csr_array((values, rng.integers(width, size=len(values)), offsets), (203, width))
    expected, rows = sp.csr_array(X.toarray()), checked_rows(X)
    assert_array_equal(rows.offsets, expected.indptr)
    assert_array_equal(rows.columns, expected.indices)
    assert_array_equal(rows.values, expected.data)
    assert rows.squares == (expected.data**2).sum()


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_fault_is_found_wherever_it_is(isa, dtype):
    rng = np.random.default_rng(0)
    clean = sp.csr_array(sparse_rows(rng, 300, 50).astype(dtype))
    score = partial(linear_scores, np.ones((50, 1), dtype))
    faults = [("data", np.nan), ("data", -np.inf), ("indices", -1), ("indices", 50)]
    for at in [*range(40), *range(2030, 2060), *range(clean.nnz - 40, clean.nnz)]:
        X, (name, value) = clean.copy(), faults[rng.integers(4)]
        getattr(X, name)[at] = value
        row = np.searchsorted(X.indptr, at, side="right") - 1
        for reader in checked_rows, score:
            with pytest.raises(ValueError, match=rf"row {row}\b"):
                reader(X)


def test_a_repeat_is_found_wherever_it_is(isa):
    for at in [*range(1, 40), *range(2040, 2056), *range(2480, 2500)]:
        X = sp.csr_array(np.ones((1, 2500)))
        X.indices[at] -= 1
        assert checked_rows(X).values[at - 1] == 2


def test_mangled_structure_is_refused_or_read_as_scipy_would(isa):
    rng = np.random.default_rng(0)
    clean, refused = sp.csr_array(sparse_rows(rng, 40, 30)), 0
    weights = rng.normal(size=(30, 1))
    for _ in range(400):
        X = clean.copy()
        array = (X.indptr, X.indices)[rng.integers(2)]
        at = rng.integers(len(array))
        array[at] = rng.choice([-1, 0, array[at] - 1, array[at] + 1, 2**31 - 1, -(2**31)])
        try:
            scores = linear_scores(weights, X)
        except ValueError:
            refused += 1
            with pytest.raises(ValueError, match=r"row|indptr"):
                checked_rows(X)
        else:
            assert_allclose(scores, X @ weights, atol=1e-12)
            assert_allclose(checked_rows(X).to_csr().toarray(), X.toarray())
    assert 100 < refused < 350


def test_huge_finite_values_are_not_taken_for_infinity():
    assert checked_rows(np.full((3, 40), 1e300)).n_stored == 120


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("outputs", [1, 2, 3, 20, 31])
@pytest.mark.parametrize("threads", [1, 3])
def test_scores(isa, dtype, outputs, threads):
    rng = np.random.default_rng(0)
    X, weights = sparse_rows(rng, 9000, 70).astype(dtype), rng.normal(size=(70, outputs))
    scores = linear_scores(weights.astype(dtype), sp.csr_array(X), threads)
    assert_allclose(scores, X @ weights, atol=100 * np.finfo(dtype).eps)


def test_checked_rows_of_ones_can_be_scored_again():
    X, weights = sp.csr_array(np.tri(40)), np.arange(80.0).reshape(40, 2)
    rows = checked_rows(X)
    assert rows.ones is not None
    np.testing.assert_array_equal(linear_scores(weights, rows), X @ weights)
