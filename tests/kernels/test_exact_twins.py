"""The kernels of the exact solvers against the reference, on every instruction set and dtype."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastsgd import reference
from fastsgd._kernels import saga, sdca
from fastsgd.core.constant import best_constant
from fastsgd.core.loss import LOSSES
from fastsgd.core.regularization import Penalty, soft
from fastsgd.core.rows import checked_rows
from fastsgd.core.sums import DualState, Point, RowSums
from fastsgd.core.targets import Targets
from fastsgd.solvers.exact import quadratic
from fastsgd.solvers.exact.objective import Objective
from tests.samples import (
    EXACT_LOSSES,
    SMOOTH_LOSSES,
    loss_named,
    parameter_of,
    problem_for,
    sparse_rows,
)

close = partial(assert_allclose, rtol=1e-9, atol=1e-10)


@pytest.fixture(params=[np.float32, np.float64])
def build(request, isa):
    def build(loss):
        X, y, Y, weights = problem_for(loss, 30, 21)
        X, weights = X.astype(request.param), weights + 0.5
        values = y * 1.0 if loss == "multinomial" else Y[:, 0].copy()
        targets = Targets(
            values=values, weights=weights, outputs=Y.shape[1], regression=LOSSES[loss].regresses
        )
        return RowSums(checked_rows(X), targets, loss_named(loss)), X.astype(float), Y, weights

    return build


@pytest.mark.parametrize("loss", SMOOTH_LOSSES)
def test_sums(build, loss):
    sums, X, Y, weights = build(loss)
    rng, A = np.random.default_rng(1), np.c_[X, np.ones(len(X))]
    point, direction = rng.normal(size=(2, 22, Y.shape[1])) / 5
    losses, slopes = reference.loss_and_slope(loss, Y, A @ point, parameter_of(loss))
    at, weights = Point(point), weights[:, None]

    found = sums.evaluate(at)
    close(found.loss, (weights * losses).sum())
    close(found.gradient, A.T @ (weights * slopes))
    close(found.flows.sum(axis=0), found.gradient[-1])
    height, gradient = sums.tangent(at, np.ones(len(found.flows)))
    close(height + (gradient * point).sum(), found.loss)

    units = np.eye(point.size).reshape(-1, *point.shape)
    hessian = np.array([sums.hessian_product(at, unit).ravel() for unit in units])
    close(sums.diagonal(at)[..., 1].ravel(), hessian.diagonal())
    if Y.shape[1] == 1:
        close(sums.hessian(at), hessian)
        close(sums.diagonal(at)[:, 0, 0], hessian[-1])
    if "huber" not in loss:  # Their straight tails are given a little curvature on purpose.
        ahead, behind = (sums.evaluate(Point(point + h * direction)) for h in (1e-6, -1e-6))
        difference = (ahead.gradient - behind.gradient) / 2e-6
        assert_allclose(sums.hessian_product(at, direction), difference, atol=1e-6)


@pytest.mark.parametrize("outputs", [2, 7, 16, 31])
def test_many_outputs(isa, outputs):
    rng = np.random.default_rng(0)
    X, y = sparse_rows(rng, 40, 13), np.arange(40) % outputs
    sums = RowSums(
        checked_rows(X),
        Targets(values=y * 1.0, weights=None, outputs=outputs),
        LOSSES["multinomial"],
    )
    point, A = rng.normal(size=(14, outputs)), np.c_[X, np.ones(40)]
    slopes = reference.loss_and_slope("multinomial", 2 * np.eye(outputs)[y] - 1, A @ point)[1]
    close(sums.evaluate(Point(point)).gradient, A.T @ slopes)


def dual_settings(weights, l1=0.0, bias=0.0, least_seen=1.0):
    """For an L2 penalty of 0.1."""
    return {
        "reach": 10 / weights.sum(), "threshold": 10 * l1, "bias": bias, "relaxation": 1,
        "margin": np.inf, "growth": 1 / weights.sum(), "least_seen": least_seen, "noise": 0,
    }  # fmt: skip


def check_dual_steps(data, X, Y, weights, loss, **options):
    order = np.r_[np.arange(30), np.arange(0, 30, 3)].astype(np.int32)
    problem = {"loss": loss, "parameter": parameter_of(loss), "sample_weight": weights}
    expected = reference.sdca(X, Y, order, l2=0.1, **problem, **options)
    sums, duals, centers = np.zeros(data.shape), np.zeros(Y.shape), np.zeros(Y.shape[1])
    settings = dual_settings(weights, **options)
    tally = dict.fromkeys(["seen", "violations", "violators"], 0)
    state = DualState(duals, sums, centers, settings)
    data.ascend(order, state, tally, np.empty(len(order), np.uint8))
    close(soft(sums[:-1], settings["threshold"]), expected[0])
    close(settings["bias"] * sums[-1], expected[1])

    scores, chosen = X @ expected[0] + expected[1], np.arange(1, 30, 2, dtype=np.int32)
    losses = reference.loss_and_slope(loss, Y, scores, parameter_of(loss))[0].sum(axis=1)
    close(data.inspect(*expected, duals, chosen, False), (weights * losses)[chosen].sum())
    gaps = data.inspect(*expected, duals, np.arange(30, dtype=np.int32), True)
    close(gaps, weights @ (losses - (duals * scores).sum(axis=1)) - data.height(duals))


DUAL_OPTIONS = [{}, {"l1": 0.02}, {"l1": 0.02, "bias": 0.5, "least_seen": 0.3}]


@pytest.mark.parametrize("options", DUAL_OPTIONS)
@pytest.mark.parametrize("loss", EXACT_LOSSES)
def test_sdca(build, loss, options):
    check_dual_steps(*build(loss), loss, **options)


@pytest.mark.parametrize("options", DUAL_OPTIONS[1:])
@pytest.mark.parametrize("outputs", [3, 13])
def test_multinomial_sdca(isa, outputs, options):
    loss = "multinomial"
    rng = np.random.default_rng(0)
    X, y, weights = sparse_rows(rng, 30, 21), np.arange(30) % outputs, rng.uniform(0.5, 2, 30)
    targets = Targets(values=y * 1.0, weights=weights, outputs=outputs)
    data = RowSums(checked_rows(X), targets, loss_named(loss))
    check_dual_steps(data, X, 2 * np.eye(outputs)[y] - 1, weights, loss, **options)


@pytest.mark.parametrize("l1", [0, 0.02])
@pytest.mark.parametrize("loss", ["hinge", "quantile"])
def test_short_passes_end_where_plain_ones_do(build, loss, l1):
    data, X, Y, weights = build(loss)
    rows, problem = np.arange(30, dtype=np.int32), {"loss": loss, "sample_weight": weights}
    expected = plain_passes(X, Y, l1, **problem)
    sums, settings = np.zeros(data.shape), dual_settings(weights, l1)
    state = np.zeros(Y.shape), sums, np.zeros(1), settings
    sdca.settle(
        data.rows, data.targets, data.loss.as_struct(), rows, 30, *state, None, 0, 30_000, 0
    )
    assert_allclose(soft(sums[:-1], 10 * l1), expected, atol=2e-3)
    assert sorted(rows) == list(range(30))


def plain_passes(X, Y, l1, known={}, **problem):  # noqa: B006  The twin is slow.
    if (key := (l1, problem["loss"])) not in known:
        known[key] = reference.sdca(X, Y, list(range(30)) * 60, l1=l1, l2=0.1, **problem)[0]
    return known[key]


@pytest.mark.parametrize("loss", ["log_loss", "multinomial", "huber"])
def test_saga(build, loss):
    data, X, Y, weights = build(loss)
    order = np.random.default_rng(0).integers(0, 30, 90, dtype=np.int32)
    settings = {"step": 0.05, "intercept_step": 0.02, "l1": 0.01, "l2": 0.1}
    expected = reference.saga(
        X, Y, order, loss=loss, bounds=(-0.02, 0.03), sample_weight=weights, **settings
    )
    holders = np.zeros(21)
    longest = saga.longest_row(data.rows, data.targets, np.arange(30, dtype=np.int32), 1.0, holders)
    close(longest, (weights * (1 + (X**2).sum(axis=1))).max())
    columns = np.c_[30 / holders, np.full(21, -0.02), np.full(21, 0.03)]
    point, mean = np.zeros((2, *data.shape))
    saga.run(
        *(data.rows, data.targets, data.loss.as_struct(), order),
        *(point, mean, np.zeros(Y.shape), columns),
        settings | {"count": 30, "unit_weight": 1 / weights.mean()},
    )
    close(point, np.vstack(expected))


def test_coordinate_descent(build, monkeypatch):
    data, X, Y, weights = build("squared_error")
    monkeypatch.setattr(quadratic, "MOST_SWEEPS", 2)
    penalty = Penalty(0.02, 0.1, (np.array([[-0.1]]), np.array([[0.3]])))
    objective = Objective(data, penalty, True, best_constant(data.loss, data.targets, True))
    state, working = objective.at(np.zeros(data.shape)), np.arange(21, dtype=np.int32)
    for wanted in (working % 2 == 0, working >= 0):
        data.columns.fetch(wanted)
    columns = data.columns.transposed
    close(columns.to_csr().toarray(), X.T)
    model = quadratic.OutputModel(objective, state, columns, working, 0, weights)
    found, _ = quadratic.minimise(model, objective, len(working))
    expected = reference.coordinate_descent(
        X, Y, iterations=2, l1=0.02, l2=0.1, bounds=(-0.1, 0.3), sample_weight=weights
    )
    close(np.append(*found), np.append(*expected))
