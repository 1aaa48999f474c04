"""Each device of dual ascent does what it is there for. Work is counted in steps, not seconds."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize

from fastsgd import constants
from fastsgd.core.constant import best_constant
from fastsgd.core.loss import LOSSES
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import checked_rows
from fastsgd.core.sums import RowSums
from fastsgd.core.targets import Targets
from fastsgd.datasets import make_sparse_classification
from fastsgd.solvers.dual.ascent import Ascent
from fastsgd.solvers.dual.proximal import ProximalPoint
from fastsgd.solvers.exact.objective import Objective
from tests.samples import logistic_problem, optimum, signs


class Counted(RowSums):
    steps = looks = 0

    def ascend(self, order, *rest):
        self.steps += len(order)
        return super().ascend(order, *rest)

    def inspect(self, weights, intercept, duals, chosen, *rest):
        self.looks += len(chosen)
        return super().inspect(weights, intercept, duals, chosen, *rest)


def texts(n_rows, n_columns):
    X, y = make_sparse_classification(n_rows, n_columns, dtype=float, random_state=0)
    return normalize(X), y


def separable():
    """Wide rows, of which any labels can be told apart."""
    rng = np.random.default_rng(0)
    y, X = rng.integers(2, size=3000), sp.random(3000, 10_000, 0.006, random_state=rng)
    return normalize(sp.hstack([X, sp.csr_array(rng.normal(y[:, None], 1, (3000, 3)))], "csr")), y


def after(epochs, X, y, loss, l2, precise=False):
    targets, loss = Targets.of_classes(y, 2), LOSSES[loss]
    sums, constant = Counted(checked_rows(X), targets, loss), best_constant(loss, targets, True)
    ascent = Ascent(Objective(sums, Penalty(0, l2), True, constant), 0, precise)
    for _ in range(epochs):
        ascent.epoch(ascent.shuffled(targets.counted_rows()), 1, lambda rows: None)
    return ascent


def proven(ascent):
    return ascent.standing(0, np.empty(len(ascent.duals.counted), bool))


@pytest.fixture
def gain(monkeypatch):
    """How many times larger the gap is with a constant that switches a device off."""

    def gain(name, off, *problem):
        with_it = proven(after(*problem)).gap
        monkeypatch.setattr(constants, name, off)
        return proven(after(*problem)).gap / with_it

    return gain


def test_moving_the_anchor_leaves_the_pull_as_it_is():
    sums, weights = np.random.default_rng(0).normal(size=(2, 6, 1))
    proximal = ProximalPoint(0.1, 0.5, 0.9, (5, 1))
    pull, tilt = proximal.free(sums), proximal.strength * sums[-1]
    proximal.move(sums, weights[:-1], passes=2)
    assert proximal.tie == pytest.approx(0.5 * 0.81)
    assert_allclose(proximal.free(sums), pull)
    assert_allclose(proximal.strength * sums[-1], tilt)


def test_the_proximal_point_eases_a_weak_penalty(gain):
    untied = dict.fromkeys(constants.ANCHORS, (np.inf, 1))
    assert gain("ANCHORS", untied, 10, *logistic_problem(3000, 20), "log_loss", 1e-4) > 5


def test_the_mean_of_late_iterates_beats_the_last(gain):
    assert gain("SNAPSHOTS", 1, 3, *logistic_problem(20_000, 20), "log_loss", 1e-3) > 1.2


def test_an_online_first_pass_gets_further(gain):
    assert gain("FIRST_HARDNESS", 1e-300, 1, *texts(20_000, 2000), "log_loss", 2e-3) > 1.2


def test_shrinking_spends_its_steps_on_the_unsettled_rows(gain):
    assert gain("SETTLING_SHARE", -1, 10, *separable(), "hinge", 1e-4) > 5


def test_twins_with_opposite_labels_get_extra_steps(gain):
    X, y = separable()
    X, y = sp.vstack([X, X[:5]], "csr"), np.r_[y, 1 - y[:5]]
    assert gain("EXTRA_PASSES", 0, 8, X, y, "hinge", 1e-6) > 2


def test_rescaling_lifts_rows_off_the_margin(gain):
    assert gain("MOST_SCATTER", 0, 12, *separable(), "hinge", 1e-6) > 1.2


def test_over_relaxation_pays_on_a_long_way(gain):
    assert gain("RELAXATION", 1.0, 6, *texts(3000, 3100), "hinge", 1e-4, True) > 1.2


def test_short_passes_need_no_call_each(monkeypatch):
    problem = 8, *logistic_problem(500, 10), "hinge", 1e-2
    compiled = after(*problem)
    monkeypatch.setattr(constants, "SHORT_PASS", 0)
    called = after(*problem)
    assert compiled.duals.data.steps == 8 * 500 < called.duals.data.steps
    assert proven(compiled).value == pytest.approx(proven(called).value, 1e-3)


def test_a_sample_spares_the_proof_of_a_gap_that_is_too_large():
    ascent = after(1, *logistic_problem(40_000, 5), "log_loss", 1e-4)
    guess = ascent.standing(1e-6)
    assert guess.bound is None and ascent.duals.data.looks == 40_000 / 16
    assert guess.value == pytest.approx(proven(ascent).value, 0.02)


@pytest.mark.parametrize("epochs", [1, 3, 20])
@pytest.mark.parametrize("loss", ["log_loss", "squared_hinge"])
def test_the_bound_is_below_the_optimum(loss, epochs):
    X, y = logistic_problem(2500, 8)
    found = proven(after(epochs, X, y, loss, 1e-3))
    assert (
        found.bound <= optimum(X, signs(y), loss=loss, l2=1e-3) * (1 + 1e-9) <= 1.01 * found.value
    )
    assert found.gap < 1e-3 or epochs < 20


def test_a_block_shuffle_keeps_neighbours_together_and_loses_no_row():
    order = after(0, *logistic_problem(10, 3), "hinge", 1).shuffled(np.arange(70_000, dtype="i4"))
    assert np.array_equal(np.sort(order), np.arange(70_000))
    assert np.mean(np.diff(order) == 1) == pytest.approx(15 / 16, abs=0.01)
