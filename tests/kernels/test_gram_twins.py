"""Kernel values, features and pair steps against their reference twins."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from fastsgd import reference
from fastsgd._kernels import pairs
from fastsgd.core.gram import KERNELS, Basis, Kernel, scale_gamma
from fastsgd.core.loss import LOSSES
from fastsgd.core.rows import checked_rows
from fastsgd.core.targets import Targets
from fastsgd.solvers.kernel.cache import GramCache
from fastsgd.solvers.kernel.landmarks import span
from tests.samples import logistic_problem, signs, sparse_rows


def values(kernel, A, B):
    basis = Basis.of(kernel, sp.csr_array(B))
    return basis.block(basis.read(checked_rows(A)), np.arange(len(A)))[:, : len(B)], basis


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("width", "density"), [(7, 0.5), (300, 0.01)])
@pytest.mark.parametrize("name", KERNELS)
def test_kernel_values(isa, name, width, density, dtype):
    rng = np.random.default_rng(0)
    A, B = (sparse_rows(rng, count, width, density).astype(dtype) for count in (37, 70))
    kernel = Kernel(name, 0.3, 5, 0.5)
    found, basis = values(kernel, A, B)
    assert (basis.offsets is None) == (width == 7)
    expected = reference.gram(A.astype(float), B.astype(float), name, 0.3, 5, 0.5)
    assert_allclose(found, expected, rtol=1e-12, atol=1e-14)
    assert_allclose(kernel.diagonal(sp.csr_array(B)), values(kernel, B, B)[0].diagonal())


def test_exponential_over_its_whole_range(isa):
    x = np.r_[np.linspace(-599, 709, 5001), -1e300, -750, 720, 1e300][:, None]
    found = values(Kernel("exp_dot", 1.0, 1, 0.0), np.ones((1, 1)), x)[0][0]
    assert_allclose(found[:-4], np.exp(x[:-4, 0]), rtol=1e-15)
    assert found[-4:].tolist() == [0, 0, np.inf, np.inf]


@pytest.mark.parametrize("width", [3, 400])
def test_rbf_keeps_its_digits_far_from_the_origin(width):
    rng = np.random.default_rng(0)
    A, B = (sparse_rows(rng, count, width, 2 / width) for count in (20, 30))
    A[1:, 1] += 1e9
    B[:, 1] += 1e9
    assert_allclose(values(Kernel("rbf", 0.5, 1, 0), A, B)[0], reference.gram(A, B, gamma=0.5))


def test_scale_gamma_counts_rows_by_weight():
    rng = np.random.default_rng(0)
    X, counts = sparse_rows(rng, 50, 6), rng.integers(0, 4, 50)
    for shifted in (X, X + 1e8):
        found = scale_gamma(checked_rows(shifted), Targets.of_numbers(np.ones(50), counts * 1.0))
        assert found == pytest.approx(1 / (6 * shifted.repeat(counts, axis=0).var()))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "count", "rank"), [("rbf", 300, 300), ("poly", 80, 21)])
def test_features_give_the_landmarks_kernel(isa, name, count, rank, dtype):
    X = np.random.default_rng(0).normal(size=(count + 25, 5))
    kernel, K = Kernel(name, 0.5, 2, 1.0), reference.gram(X, X[:count], name, 0.5, 2)
    landmarks = span(kernel, sp.csr_array(X[:count]), count)
    assert len(landmarks.numbers) == rank
    assert span(kernel, sp.csr_array(X[:count]), rank - 1) is None
    read, out = landmarks.basis.read(checked_rows(X)), np.empty((len(X), rank), dtype)
    found = landmarks.features(read, np.arange(len(X)), out)
    expected = reference.landmark_features(K, K[:count])
    assert_allclose(found @ found.T, expected @ expected.T, atol=1e-6 * K.max())


@pytest.mark.parametrize("held", [0, 7, 100])
def test_cache_gives_the_same_products_at_any_size(isa, held):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    basis = Basis.of(Kernel("rbf", 1.0, 1, 0), sp.csr_array(X))
    cache = GramCache(basis, basis.read(checked_rows(X)), held * 8 * basis.padded)
    assert len(cache.stored) == max(held, 1)
    for count in (5, 30, 0, 30, 6):
        chosen, factors = rng.permutation(40)[:count], rng.normal(size=count)
        expected = factors @ reference.gram(X[chosen], X)
        assert_allclose(cache.product(chosen, factors), expected, atol=1e-13)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "squared_error"])
def test_pair_steps(isa, loss):
    X, y = logistic_problem(50, 4)
    y, K = signs(y)[:, 0], reference.gram(X, X, gamma=0.3)
    reach = np.random.default_rng(1).uniform(0.5, 3, 50)
    # Scores that start apart keep rounding from deciding between rows that tie.
    gram, state = np.zeros((51, 64)), np.zeros((4, 64))
    gram[:50, :50], state[0, :50] = K, np.random.default_rng(2).normal(size=50)
    start, members = state[0, :50].copy(), np.column_stack([y, 0 * y, reach])
    pairs.ascend(LOSSES[loss].as_struct(), 0.0, True, gram, members, state, 0.0, 25)
    found = -members[:, 1] * reach
    assert_allclose(found, reference.pair_ascent(K, y, reach, 25, loss, start), atol=1e-10)
    assert_allclose(state[0, :50], start + K @ found, atol=1e-10)


@pytest.mark.parametrize("loss", ["log_loss", "squared_hinge", "squared_error", "multinomial"])
@pytest.mark.parametrize("name", KERNELS)
def test_reference_gradient_by_finite_differences(name, loss):
    rng = np.random.default_rng(0)
    X, y = logistic_problem(12, 3, classes=3)
    K, start, weights = reference.gram(X, X, name, 0.2), rng.normal(size=36) / 9, rng.random(12)

    def at(flat):
        return reference.kernel_objective(
            K, signs(y), flat.reshape(12, 3), 0.2, loss=loss, l2=0.1, sample_weight=weights
        )

    expected = approx_fprime(start, lambda flat: at(flat)[0], 1e-8)
    assert_allclose(at(start)[1].ravel(), expected, atol=1e-4)
