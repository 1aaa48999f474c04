"""One-vs-rest and multilabel fits, which take their dual steps a block of outputs at a time."""

import os
import re
import signal
import threading
import tracemalloc
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from fastsgd import LinearClassifier, SGDClassifier, constants
from fastsgd._kernels.lanes import compiled
from fastsgd.fitting import limits
from fastsgd.solvers.exact import blocks as exact
from fastsgd.solvers.lanes.problems import Problems
from tests import sweep

MARGIN_LOSSES = ["hinge", "squared_hinge", "modified_huber", "log_loss"]


@cache
def texts(n_classes, n_rows=400, n_columns=1500, length=12):
    """Rows of length 1. Most columns are rare, and so are most classes."""
    rng = np.random.default_rng(n_classes)
    sizes = 1 / np.arange(2, n_classes + 2)
    y = np.r_[
        np.arange(n_classes), rng.choice(n_classes, n_rows - n_classes, p=sizes / sizes.sum())
    ]
    ranks = (n_columns ** rng.random((n_rows, length))).astype(int)
    columns = (ranks + 7 * y[:, None] * (rng.random(ranks.shape) < 0.3)) % n_columns
    places = np.repeat(np.arange(n_rows), length), columns.ravel()
    X = sp.csr_array((np.ones(columns.size), places), (n_rows, n_columns))
    return sp.csr_array(normalize(X)), y


@pytest.fixture
def blocks(monkeypatch):
    """Those that fits make. No problem counts as small, so all begin with dual steps."""
    made, block = [], Problems.block
    monkeypatch.setattr(constants, "SMALL_PASSES", np.inf)
    monkeypatch.setattr(Problems, "block", lambda *given: made.append(own := block(*given)) or own)
    return made


def exact_twin(model, **params):
    shared = {key: getattr(model, key) for key in ("penalty", "alpha", "fit_intercept")}
    return LinearClassifier(model.loss, class_weight=model.class_weight, **shared | params)


@pytest.mark.parametrize("n_classes", [3, 15, 16, 17, 33, 70])
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_on_both_sides_of_a_blocks_edge(blocks, loss, n_classes):
    (X, y), weights = texts(n_classes), np.random.default_rng(0).integers(0, 4, 400)
    weights[:n_classes] = 1
    model = SGDClassifier(loss, alpha=2e-3, class_weight={0: 0.5, 2: 3}, random_state=0)
    model.fit(X, y, sample_weight=weights)
    assert model.solver_ == "sdca" and len(blocks) == -(-n_classes // 16)
    assert {block.sums.dtype.name for block in blocks} == {"float32"}
    value = model.objective(X, y, weights)
    assert model.history_["objective"][-1] == pytest.approx(value, rel=1e-5)
    weights = weights * np.array([0.5, 1, 3, 1])[np.minimum(y, 3)]
    alone = LinearClassifier(loss, alpha=2e-3)
    best = sum(
        alone.fit(X, y == k, weights).objective(X, y == k, weights) for k in range(n_classes)
    )
    assert 0.9999 * best <= value <= 1.01 * best


@pytest.mark.parametrize("penalty", ["l2", "elasticnet", "l1"])
@pytest.mark.parametrize("loss", [*MARGIN_LOSSES, "squared_error", "huber", "epsilon_insensitive"])
@pytest.mark.parametrize("kind", ["gaussian", "one-hot"])
def test_against_an_optimum_that_is_not_ours(blocks, kind, loss, penalty):
    rng = np.random.default_rng(0)
    X = sweep.columns(rng, kind, (300, 12))
    y = (X @ rng.normal(size=(12, 3)) + rng.gumbel(size=(300, 3))).argmax(axis=1)
    model = SGDClassifier(loss, penalty=penalty, alpha=0.01, random_state=0)
    model.set_params(fit_intercept=kind == "one-hot")
    distance, caught = sweep.outcome(sweep.Case(model, X, y, rng.lognormal(0, 0.3, 300)))
    assert blocks and distance <= (0.02 if penalty == "l1" else 0.01) and not caught


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_greedy_passes_do_not_carry_the_intercept_away(blocks, loss):
    rng = np.random.default_rng(0)
    y = rng.integers(16, size=16_000)
    X = rng.normal(size=(16_000, 12)) + rng.normal(size=(16, 12))[y]
    model = SGDClassifier(loss, alpha=1.3e-4, random_state=0).fit(X, y)
    assert model.solver_ == "sdca" and blocks[0].tie and model.n_iter_ < 20


def test_twins_with_different_labels_under_a_weak_penalty(blocks):
    X, y = texts(4, 400, 600)
    X, model = X[np.arange(400) % 100], SGDClassifier("squared_hinge", alpha=2e-5, random_state=0)
    best = exact_twin(model, solver="newton").fit(X, y).objective(X, y)
    assert model.fit(X, y).solver_ == "sdca" and model.objective(X, y) <= 1.01 * best


def test_weights_so_many_that_they_are_fetched_ahead(isa, blocks):
    rng, y = np.random.default_rng(0), np.arange(600) % 16
    X = normalize(sp.random_array((600, 40_000), density=0.01, format="csr", random_state=rng))
    model = SGDClassifier(alpha=1e-3, random_state=0).fit(X, y)
    assert blocks[0].sums.nbytes > 2 << 20
    assert model.history_["objective"][-1] == pytest.approx(model.objective(X, y), rel=1e-5)


@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
@pytest.mark.parametrize("n_columns", [300, 1500])
def test_long_rows_of_counts(blocks, n_columns, penalty):
    """They are hard for dual steps, which still beat the alternatives if X is nearly wide."""
    X, y = texts(17, 400, n_columns, 40)
    X, model = 6 * X, SGDClassifier(penalty=penalty, alpha=5e-4, random_state=0)
    best = exact_twin(model, tol=2e-3).fit(X, y).objective(X, y)
    assert model.fit(X, y).solver_ == "sdca" and model.objective(X, y) <= 1.01 * best


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-15, 1, 1e15])
def test_extreme_scales_take_float64_lanes(blocks, scale, dtype):
    X, y = texts(17)
    plain = SGDClassifier(alpha=1e-3, random_state=0).fit(X, y)
    scaled = (X * scale).astype(dtype)
    model = clone(plain).set_params(alpha=1e-3 * scale**2).fit(scaled, y)
    assert blocks[-1].sums.dtype == (np.float32 if scale == 1 else np.float64)
    assert model.coef_.dtype == dtype
    assert model.history_["objective"][-1] == pytest.approx(plain.objective(X, y), rel=0.01)


@pytest.mark.parametrize("loss", MARGIN_LOSSES)
@pytest.mark.parametrize("tol", [1e-3, 1e-9])
def test_an_exact_fit_proves_each_outputs_gap(blocks, loss, tol):
    X, y = texts(17)
    model = LinearClassifier(loss, alpha=3e-3, tol=tol, solver="sdca").fit(X, y)
    assert blocks[0].sums.dtype == (np.float32 if tol > 1e-6 else np.float64)
    assert model.gap_ <= tol and model.coef_.dtype == np.float64
    for k in (0, 15, 16):
        alone = clone(model).set_params(tol=1e-11).fit(X, y == k)
        best = alone.objective(X, y == k)
        alone.coef_, alone.intercept_ = model.coef_[[k]], model.intercept_[[k]]
        assert alone.objective(X, y == k) <= best * (1 + model.gap_ + 1e-11)


def test_an_exact_fit_of_hard_wide_rows_stays_in_blocks(blocks):
    (X, y), model = texts(5), LinearClassifier("squared_hinge", alpha=5e-5)
    best = clone(model).set_params(solver="newton").fit(X, y).objective(X, y)
    assert model.fit(X, y).solver_ == "sdca" and len(blocks) == 1
    assert model.objective(X, y) == pytest.approx(best, rel=1e-3)


def test_other_solvers_take_over_the_outputs_that_stall(blocks, monkeypatch):
    X, y = texts(17)
    model = LinearClassifier("hinge", alpha=3e-3)
    expected = clone(model).fit(X, y).objective(X, y)
    monkeypatch.setattr(exact, "SDCA_BUDGET", 2)
    assert model.fit(X, y).solver_ == "sdca+newton" and model.gap_ <= model.tol
    assert model.history_["objective"][-1] == pytest.approx(model.objective(X, y))
    assert model.objective(X, y) == pytest.approx(expected, rel=model.tol)


@pytest.mark.parametrize("kind", [SGDClassifier, LinearClassifier])
def test_running_out_of_epochs_is_said(blocks, kind):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert kind("hinge", alpha=1e-3, max_iter=1).fit(*texts(17)).n_iter_ == 1


@pytest.mark.parametrize("kind", [SGDClassifier, LinearClassifier])
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_labels_of_no_row_and_of_every_row(blocks, kind, loss):
    X, y = texts(3)
    Y = np.c_[np.eye(3, dtype=int)[y], np.ones(len(y), int), np.zeros((len(y), 30), int)]
    model = kind(loss, alpha=1e-3, random_state=0).fit(X, sp.csr_array(Y))
    assert model.solver_ == "sdca" and not model.coef_[3:].any()
    assert (model.decision_function(X)[:, 3:] > 0).tolist() == (Y[:, 3:] > 0).tolist()
    classes = clone(model).fit(X, y)
    assert model.objective(X, Y) == pytest.approx(classes.objective(X, y), rel=0.01)


@pytest.mark.parametrize(
    "model",
    [SGDClassifier(), SGDClassifier("log_loss"), SGDClassifier(penalty="l1"), LinearClassifier()],
    ids=str,
)
def test_threads_do_not_change_the_model(blocks, model):
    X, y = texts(70)
    one, two = (clone(model).set_params(alpha=1e-3, random_state=0, n_jobs=n) for n in (1, 3))
    np.testing.assert_array_equal(one.fit(X, y).coef_, two.fit(X, y).coef_)
    np.testing.assert_array_equal(one.intercept_, two.intercept_)
    assert one.history_["objective"] == two.history_["objective"] and blocks


@pytest.mark.parametrize("sampling", ["block", "uniform"])
def test_other_orders_of_the_rows(blocks, sampling):
    (X, y), model = texts(17), SGDClassifier(alpha=3e-3, random_state=0, sampling=sampling)
    best = exact_twin(model).fit(X, y).objective(X, y)
    assert model.fit(X, y).objective(X, y) <= 1.01 * best
    assert blocks


def test_validation_sees_all_outputs_after_each_epoch(blocks):
    (X, y), model = texts(33), SGDClassifier(alpha=1e-3, random_state=0)
    plain = clone(model).fit(X[:300], y[:300])
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    np.testing.assert_array_equal(model.coef_, plain.coef_)
    scores = model.history_["validation_score"]
    assert len(scores) == plain.n_iter_ and scores[-1] == model.score(X[300:], y[300:])
    model.set_params(early_stopping=True).fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert model.solver_ == "sdca"
    assert model.score(X[300:], y[300:]) == max(model.history_["validation_score"])


@pytest.mark.parametrize("kind", [SGDClassifier, LinearClassifier])
@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
def test_a_search_goes_on_from_the_duals_of_the_last_alpha(blocks, monkeypatch, kind, penalty):
    starts, resume = [], Problems._resume
    monkeypatch.setattr(Problems, "_resume", lambda *given: starts.append(resume(*given)))
    X, y = texts(17)
    model = kind("hinge", penalty=penalty, alpha="auto", cv=2, random_state=0).fit(X, y)
    assert len(starts) > len(blocks) / 2
    best = exact_twin(model, alpha=model.alpha_).fit(X, y).objective(X, y)
    assert model.objective(X, y) <= 1.01 * best


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_in_a_later_block(blocks, monkeypatch, n_jobs):
    (X, y), ascend, threads = texts(70), compiled().ascend, threading.active_count()
    model = SGDClassifier(alpha=1e-3, n_jobs=n_jobs).fit(X, y % 3)
    coef, pressed = model.coef_.copy(), threading.Lock()

    def press_and_ascend(*arguments):
        if len(blocks) > 2 and pressed.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)
        return ascend(*arguments)

    monkeypatch.setattr(compiled(), "ascend", press_and_ascend)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert threading.active_count() == threads and (n_jobs > 1 or len(blocks) == 3)
    np.testing.assert_array_equal(model.coef_, coef)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_one_progress_bar_covers_all_blocks(blocks, capsys, n_jobs):
    SGDClassifier(alpha=1e-3, max_iter=2, tol=None, verbose=1, n_jobs=n_jobs).fit(*texts(70))
    assert re.search(r"100%.* 800/800 .*epoch=2, objective=", capsys.readouterr().err)


def test_memory_does_not_follow_rows_times_labels():
    rng = np.random.default_rng(0)
    X, _ = texts(3, 50_000, 300, 3)
    Y = sp.csr_array((np.ones(50_000, int), rng.integers(2000, size=50_000), np.arange(50_001)))
    tracemalloc.start()
    model = SGDClassifier(max_iter=1, tol=None).fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.solver_ == "sdca" and peak < 30e6


@pytest.mark.parametrize("kind", [SGDClassifier, LinearClassifier])
def test_a_sparse_model_is_refused_only_if_it_will_not_fit(blocks, monkeypatch, kind):
    X, y = texts(200, 600, 20_000, 30)
    monkeypatch.setattr(limits, "ALWAYS_HELD", 0)
    monkeypatch.setattr(limits, "can_hold", lambda n_bytes: n_bytes < limit)
    limit, model = 16_000_000, kind("hinge", alpha=1e-3)  # As an array it takes twice that.
    assert model.fit(X, y).solver_ == "sdca"
    limit, refusal = 1_000_000, "needs about .* 20,000 columns x 200 classes"
    for loss, trained in [("hinge", 1), ("log_loss", 0)]:
        blocks.clear()
        with pytest.raises(MemoryError, match=refusal):
            kind(loss, alpha=1e-3).fit(X, y)
        assert len(blocks) == trained
    limit = 16_000_000  # Without a penalty there are no dual steps, and all the weights are held.
    with pytest.raises(MemoryError, match=refusal):
        kind("squared_hinge", penalty=None).fit(X, y)
