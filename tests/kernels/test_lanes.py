"""The kernels that take dual steps for a block of outputs, against their twin."""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize

from fastsgd import reference
from fastsgd.core.loss import LOSSES
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import checked_full_rows, checked_rows
from fastsgd.reference.lanes import block_sdca
from fastsgd.solvers.lanes.block import Block
from fastsgd.solvers.lanes.gap import prove
from fastsgd.solvers.lanes.packing import pack

DUAL_LOSSES = [name for name, loss in LOSSES.items() if loss.classifies and not loss.least_at_zero]
ROWS, L2 = 24, 0.03
ORDERS = [np.random.default_rng(seed).permutation(ROWS).astype(np.int32) for seed in range(2)]
TOLERANCE = {np.float32: 3e-5, np.float64: 1e-10}


def sample(outputs, weighted=False, columns=70):
    """It has an empty row, and columns of no row, of one and of many."""
    rng = np.random.default_rng(outputs)
    X = rng.normal(size=(ROWS, columns)).astype(np.float32).astype(float)
    X *= rng.random(X.shape) < 0.7 / (1 + np.arange(columns) / 3)
    X[3] = 0
    weights = rng.lognormal(size=ROWS) * (np.arange(ROWS) != 5) if weighted else None
    return X, np.where(rng.random((ROWS, outputs)) < 0.3, 1.0, -1.0), weights


def run(block, epochs):
    """Every third pass takes up the settled rows again."""
    for left in range(epochs, 0, -3):
        block.ascend(block.counted.copy(), min(left, 3))


def block_of(packed, Y, loss, l1=0.0, weights=None, l2=L2, **settings):
    members = ((Y > 0) @ (1 << np.arange(Y.shape[1]))).astype(np.uint16)
    loss = LOSSES[loss].shaped(0.3) if LOSSES[loss].shaped_by else LOSSES[loss]
    return Block(packed, members, Y.shape[1], loss, Penalty(l1, l2), weights, **settings)


def weights_of(block, n_columns, scales=None):
    found, last = np.zeros((n_columns, block.outputs)), -1
    for columns, weights in block.parts(16, scales):
        assert (np.diff(columns, prepend=last) > 0).all()
        found[columns], last = weights[:, : block.outputs], columns[-1]
    return found


@cache
def twin(loss, outputs, weighted, l1, tie, free):
    X, Y, weights = sample(outputs, weighted)
    orders = [order[order != 5] if weighted else order for order in ORDERS]
    keywords = {"l1": l1, "sample_weight": weights, "tie": tie, "free": free, "parameter": 0.3}
    return orders, block_sdca(X, Y, orders, loss=loss, l2=L2, **keywords)


def assert_follows_twin(
    loss, outputs, dtype, weighted=False, l1=0.0, tie=0.0, free=False, stored=np.float64
):
    X, Y, weights = sample(outputs, weighted)
    packed = pack(checked_rows(sp.csr_array(X), stored), fold=not (l1 or tie))
    intercept = "free" if free else "penalised"
    block = block_of(packed, Y, loss, l1, weights, intercept=intercept, dtype=dtype, tie=tie)
    block.bias[:] = 1
    orders, expected = twin(loss, outputs, weighted, l1, tie, free)
    for order in orders:
        block.ascend(order.copy(), shuffle=False)
    assert np.count_nonzero(expected[0]) > outputs
    np.testing.assert_allclose(weights_of(block, X.shape[1]), expected[0], atol=TOLERANCE[dtype])
    np.testing.assert_allclose(block.intercept, expected[1], atol=TOLERANCE[dtype])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("loss", DUAL_LOSSES)
@pytest.mark.parametrize(
    "variant",
    [{}, {"weighted": True, "free": True}, {"l1": 0.02, "weighted": True}, {"l1": 0.01, "tie": 2}],
    ids=str,
)
def test_every_loss_follows_the_twin(isa, loss, dtype, variant):
    assert_follows_twin(loss, 16, dtype, **variant)


@pytest.mark.parametrize("stored", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("outputs", [1, 4, 5, 8, 9, 15])
def test_every_width_follows_the_twin(isa, outputs, dtype, stored):
    assert_follows_twin("hinge", outputs, dtype, weighted=True, stored=stored)
    assert_follows_twin("log_loss", outputs, dtype, l1=0.01, tie=1, free=True, stored=stored)


@pytest.mark.parametrize("form", ["ones", "full", "int64", "long"])
def test_every_form_of_rows(isa, form):
    X, Y, _ = sample(6, columns={"full": 3, "long": 900}.get(form, 70))
    X = 1.0 * (X != 0) if form == "ones" else X
    X[0] += 0.1 * (form == "long")  # More lone columns than packing lists at a time.
    matrix = sp.csr_array(X)
    matrix.indptr = matrix.indptr.astype(np.int64 if form == "int64" else np.int32)
    packed = pack(checked_full_rows(X) if form == "full" else checked_rows(matrix))
    assert (packed.columns is None) == (form == "full")
    block = block_of(packed, Y, "log_loss", dtype=np.float64)
    block.ascend(ORDERS[0].copy(), shuffle=False)
    expected = block_sdca(X, Y, ORDERS[:1], loss="log_loss", l2=L2)[0]
    np.testing.assert_allclose(weights_of(block, X.shape[1]), expected, atol=1e-10)


@pytest.mark.parametrize("chosen", [range(0, ROWS, 2), [7], [3], [9, 1, 9]], ids=str)
@pytest.mark.parametrize("loss", ["squared_hinge", "log_loss"])
def test_chosen_rows_reach_the_optimum(isa, loss, chosen):
    (X, Y, _), chosen = sample(5), np.array(chosen, np.int32)
    packed = pack(checked_rows(sp.csr_array(X)), chosen)
    assert packed.rows.n_columns == (np.count_nonzero(X[chosen], axis=0) > 1).sum()
    block = block_of(packed, Y[chosen], loss, l2=0.2)
    run(block, 600)
    found = np.vstack([weights_of(block, X.shape[1]), block.intercept])
    A = np.c_[X[chosen], np.ones(len(chosen))]
    slopes = reference.loss_and_slope(loss, Y[chosen], A @ found)[1]
    np.testing.assert_allclose(A.T @ slopes / len(chosen) + 0.2 * found, 0, atol=2e-5)


@cache
def optimum(loss, l1):
    """Of the first output, by SciPy, with each weight split into two parts that are at least 0."""
    (X, Y, weights), count = sample(5, True), 70
    shares = weights / weights.sum()

    def objective(point):
        w = point[:count] - point[count:-1]
        values, slopes = reference.loss_and_slope(loss, Y[:, 0], X @ w + point[-1], 0.3)
        pull = X.T @ (shares * slopes) + L2 * w
        value = shares @ values + l1 * point[:-1].sum() + L2 / 2 * w @ w
        return value, np.r_[l1 + pull, l1 - pull, shares @ slopes]

    bounds, options = [(0, None)] * 2 * count + [(None, None)], {"ftol": 1e-15, "gtol": 1e-12}
    return minimize(objective, np.zeros(141), jac=True, bounds=bounds, options=options).fun


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("l1", "tie"), [(0, 0), (0.01, 0), (0.01, 2)])
@pytest.mark.parametrize("loss", DUAL_LOSSES)
def test_the_bound_holds_on_the_way_and_closes(isa, loss, l1, tie, dtype):
    X, Y, weights = sample(5, True)
    packed = pack(checked_rows(sp.csr_array(X)), fold=not l1)
    block = block_of(packed, Y, loss, l1, weights, intercept="free", dtype=dtype, tie=tie)
    block.bias[:], bounds = 0.3, []
    keywords = {"loss": loss, "parameter": 0.3, "l1": l1, "l2": L2, "sample_weight": weights}
    for passes in [1, 1, 2, 4, 8, 16, 1500]:
        run(block, passes)
        proof = prove(block)
        model = weights_of(block, X.shape[1], proof.scales[:5]), proof.intercepts[:5]
        value = reference.objective(X, Y, *model, **keywords)
        assert proof.values[:5].sum() == pytest.approx(value, rel=TOLERANCE[dtype])
        bounds.append(proof.bounds[:5])
    assert (np.max(bounds, axis=0) <= proof.values[:5] * (1 + 1e-12)).all()
    assert bounds[-1] == pytest.approx(proof.values[:5], rel=1e-4 if dtype == np.float32 else 1e-6)
    if LOSSES[loss].smooth:
        assert np.max(bounds, axis=0)[0] <= optimum(loss, l1) * (1 + 1e-12)
        assert proof.values[0] == pytest.approx(optimum(loss, l1), rel=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_logistic_loss_keeps_its_digits_far_out(isa, dtype):
    X, Y, _ = sample(16)
    block = block_of(pack(checked_rows(X)), -abs(Y), "log_loss", dtype=dtype, intercept="none")
    block.center[:] = np.arange(-37, 43, 5) + 0.25
    expected = np.logaddexp(0, block.center)
    np.testing.assert_allclose(prove(block).values, expected, rtol=20 * np.finfo(dtype).eps)


def test_a_lane_that_is_not_live_stays_as_it_is(isa):
    X, Y, _ = sample(7)
    block = block_of(pack(checked_rows(X), fold=False), Y, "hinge", intercept="free", tie=1.0)
    block.bias[:] = 1
    run(block, 1)
    block.live[2], before = 0, np.vstack([weights_of(block, 70), block.intercept])
    run(block, 2)
    changed = (np.vstack([weights_of(block, 70), block.intercept]) != before).any(axis=0)
    assert changed.tolist() == [lane != 2 for lane in range(7)]
