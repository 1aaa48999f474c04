"""A fit on the cluster against the same fit on one machine."""

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import fastsgd
from fastsgd import (
    FMRegressor,
    KernelClassifier,
    LinearClassifier,
    LinearRegressor,
    PolynomialClassifier,
    SGDClassifier,
    SGDRegressor,
)
from fastsgd.distributed import _dataset, _sharding, _source, decision_function, fit, predict
from tests.blocks import in_blocks, sorted_by
from tests.samples import assert_same_model, logistic_problem, optimum, signs, sparse_rows

N_ROWS = 6001
TEN = {"max_iter": 10, "tol": None, "random_state": 0, "alpha": 1e-3}
pytestmark = pytest.mark.usefixtures("client")


def problem(kind, n_columns=20, dtype=np.float64):
    """Sparse rows sorted by their target, so that most blocks lack a class."""
    rng = np.random.default_rng(0)
    X = sparse_rows(rng, N_ROWS, n_columns, 5 / n_columns).astype(dtype)
    scores = X @ rng.normal(size=(n_columns, 3)) * 0.5 + rng.gumbel(size=(N_ROWS, 3))
    y = {
        "binary": np.array(["no", "yes"])[(scores[:, 0] > 1.5).astype(int)],
        "classes": scores.argmax(axis=1),
        "labels": (scores > [0, 1, 2]).astype(int),
        "numbers": scores[:, 0] + 100,
        "counts": rng.poisson(np.exp(0.2 * scores[:, 0])),
    }[kind]
    return sorted_by(y if y.ndim == 1 else y[:, 0], sp.csr_array(X), y)


def both_fits(model, X, y, weights=None):
    blocks = None if weights is None else in_blocks(weights)
    ours = fit(clone(model), in_blocks(X), in_blocks(y), sample_weight=blocks)
    return ours, clone(model).fit(X, y, sample_weight=weights)


def excess(model, X, y, weights=None):
    ours, local = both_fits(model, X, y, weights)
    assert ours.coef_.shape == local.coef_.shape and ours.coef_.dtype == local.coef_.dtype
    return ours.objective(X, y, weights) / local.objective(X, y, weights) - 1


def uneven_weights():
    """They grow along the rows, and the first block has none."""
    return np.maximum(np.linspace(-100, 1000, N_ROWS), 0)


@pytest.mark.parametrize(
    ("model", "kind", "n_columns"),
    [
        (LinearClassifier(class_weight="balanced"), "binary", 1200),
        (LinearClassifier("squared_hinge", solver="newton"), "labels", 20),
        (LinearClassifier(multi_class="multinomial", class_weight={1: 0}), "classes", 20),
        (LinearClassifier(fit_intercept=False), "classes", 20),
        (LinearRegressor(penalty=None), "numbers", 20),
        (LinearRegressor(penalty="l1", alpha=0.02, bounds=(-0.3, None)), "numbers", 20),
        (LinearRegressor("poisson", n_jobs=-1), "counts", 20),
    ],
)
def test_linear_estimators_reach_the_optimum_of_one_machine(model, kind, n_columns):
    assert abs(excess(model, *problem(kind, n_columns), uneven_weights())) < 1e-4


def test_dense_blocks_cut_both_ways_reach_an_independent_optimum():
    X, y = logistic_problem(N_ROWS, 6)
    model = LinearClassifier(alpha=0.01, tol=1e-8)
    assert fit(model, da.from_array(X, (2500, 4)), da.from_array(y, 1700)) is model
    best = optimum(X, signs(y), loss="log_loss", l2=0.01)
    assert model.objective(X, y) == pytest.approx(best, rel=1e-7)
    assert model.gap_ <= 1e-8


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (SGDClassifier(**TEN), "binary"),
        (SGDClassifier("log_loss", multi_class="multinomial", penalty="l1", **TEN), "classes"),
        (SGDClassifier("log_loss", learning_rate="optimal", average=9000, **TEN), "labels"),
        (SGDRegressor("huber", epsilon=1, **TEN), "numbers"),
        (PolynomialClassifier(**TEN), "binary"),
        (FMRegressor(n_factors=4, **TEN), "numbers"),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_sgd_on_sorted_blocks_matches_one_machine(model, kind, weighted):
    X, y = problem(kind, dtype=np.float64 if weighted else np.float32)
    assert excess(model, X, y, uneven_weights() if weighted else None) < 0.01


def test_sorted_blocks_would_go_wrong_without_the_exchange(monkeypatch):
    monkeypatch.setattr(_sharding, "alike", lambda sketches: True)
    with pytest.warns(ConvergenceWarning, match="The model is poor"):
        assert excess(SGDClassifier(**TEN), *problem("binary")) > 0.05


def test_rows_are_exchanged_only_if_shards_differ(monkeypatch):
    exchanges, exchange = [], _sharding._exchange
    monkeypatch.setattr(
        _sharding, "_exchange", lambda *given: exchanges.append(1) or exchange(*given)
    )
    X, y = logistic_problem(N_ROWS, 5)
    model = SGDClassifier(max_iter=1, tol=None)
    fit(model, in_blocks(X), in_blocks(y))
    assert not exchanges
    X[: N_ROWS // 3] *= -1  # The same classes and columns, but another relation between them.
    fit(model, in_blocks(X), in_blocks(y))
    assert exchanges


def test_a_column_far_from_zero_is_learnt():
    X, y = logistic_problem(N_ROWS, 3)
    X[:, 0] += 2000
    assert excess(SGDClassifier("log_loss", **TEN), X, y) < 0.01


def test_rounds_within_an_epoch_and_threads_within_a_worker(monkeypatch):
    monkeypatch.setattr(_source, "WORK_PER_ROUND", 200_000)
    X, y = logistic_problem(18_001, 100)
    model = SGDClassifier("log_loss", n_jobs=2, **TEN | {"max_iter": 4})
    ours, local = both_fits(model, X.astype(np.float32), y)
    assert ours.objective(X, y) < 1.01 * local.objective(X, y)
    assert ours.t_ == pytest.approx(local.t_, rel=1e-3)


def test_a_seed_gives_one_result_however_the_rows_are_cut():
    X, y = problem("binary")
    model = SGDClassifier(**TEN | {"max_iter": 3})
    first = fit(clone(model), in_blocks(X), in_blocks(y))
    assert_same_model(first, fit(clone(model), in_blocks(X, (0, 0.5, 1)), y))
    other = fit(model.set_params(random_state=1), in_blocks(X), in_blocks(y))
    assert not np.array_equal(first.coef_, other.coef_)


@pytest.mark.parametrize(
    "settings",
    [
        {"early_stopping": True},
        {"stopping": "weights", "tol": 0.02},
        {"learning_rate": "adaptive", "eta0": 1e-3, "tol": 0.01, "n_iter_no_change": 1},
    ],
)
def test_stopping_rules(settings):
    X, y = problem("numbers")
    ours, local = both_fits(SGDRegressor(random_state=0, **settings), X, y)
    assert ours.n_iter_ < 40 and ours.objective(X, y) < 1.02 * local.objective(X, y)
    assert ours.history_["objective"][-1] == pytest.approx(ours.objective(X, y), rel=0.03)
    if "early_stopping" in settings:
        assert max(ours.history_["validation_score"]) == pytest.approx(ours.score(X, y), abs=0.08)
    if "eta0" in settings:  # Five plateaus each divide the step, and a sixth ends the fit.
        assert min(ours.n_iter_, local.n_iter_) >= 7


def test_warm_starts_go_on_from_the_fitted_model():
    X, y = problem("binary", 1200)
    exact = LinearClassifier(tol=1e-9, warm_start=True).fit(X, y)
    before = exact.coef_.copy()
    fit(exact.set_params(tol=1e-4), in_blocks(X), in_blocks(y))
    np.testing.assert_array_equal(exact.coef_, before)

    cold = SGDClassifier("log_loss", **TEN | {"max_iter": 1, "alpha": 1e-4})
    warm = clone(cold).set_params(warm_start=True, max_iter=50).fit(X, y).set_params(max_iter=1)
    objectives = [fit(m, in_blocks(X), in_blocks(y)).objective(X, y) for m in (warm, cold)]
    assert objectives[0] < 0.95 * objectives[1]


def test_the_result_saves_predicts_and_goes_on_like_any_other(tmp_path):
    X, y = problem("classes")
    model = fit(SGDClassifier(**TEN), in_blocks(X), in_blocks(y))
    model.save(tmp_path / "model")
    loaded = fastsgd.load(tmp_path / "model")
    labels, scores = predict(model, in_blocks(X)), decision_function(model, in_blocks(X))
    assert (labels.shape, scores.shape) == ((N_ROWS,), (N_ROWS, 3))
    model.partial_fit(X[:50], y[:50])  # Must not reach the lazy results.
    np.testing.assert_array_equal(labels.compute(), loaded.predict(X))
    np.testing.assert_array_equal(scores.compute(), loaded.decision_function(X))
    assert_same_model(model, loaded.partial_fit(X[:50], y[:50]))


def test_a_few_rows_in_blocks_of_unknown_size():
    X, y = logistic_problem(60, 3)
    kept = in_blocks(X)[:, 0] > -1
    model = fit(LinearClassifier(), in_blocks(X)[kept], in_blocks(y)[kept])
    kept_rows = X[:, 0] > -1
    assert_same_model(model, LinearClassifier().fit(X[kept_rows], y[kept_rows]), 1e-2)
    labels = predict(model, in_blocks(X)[kept]).compute()
    np.testing.assert_array_equal(labels, model.predict(X[kept_rows]))


@pytest.mark.parametrize(
    ("spoilt", "value", "message"),
    [
        (0, np.nan, "In block 1: X contains NaN in row 7, column 0"),
        (1, np.inf, "In block 1: y contains infinity in row 7"),
        (2, -1, "In block 1: sample_weight is negative in row 7"),
    ],
)
@pytest.mark.parametrize("kind", [SGDClassifier, LinearRegressor])
def test_a_bad_row_names_its_block_and_leaves_the_old_model(kind, spoilt, value, message):
    X, y = logistic_problem(100, 3)
    model = kind().fit(X, y)
    before, arrays = model.predict(X), [X.copy(), y.astype(float), np.ones(100)]
    arrays[spoilt][57] = value
    bad_X, bad_y, weights = (in_blocks(array, (0, 0.5, 1)) for array in arrays)
    with pytest.raises(ValueError, match=message):
        fit(model, bad_X, bad_y, sample_weight=weights)
    np.testing.assert_array_equal(model.predict(X), before)
    if spoilt == 0:
        with pytest.raises(ValueError, match=message):
            predict(model, bad_X).compute()


def test_what_cannot_be_fitted_is_refused_by_name():
    rows, labels = logistic_problem(100, 3)
    X, y = in_blocks(rows), in_blocks(labels)
    for error, message, *arguments in [
        (TypeError, "KernelClassifier cannot train", KernelClassifier(), X, y),
        (ValueError, "'hinge' is not smooth.*SGDClassifier", LinearClassifier("hinge"), X, y),
        (ValueError, "solver='saga' needs all", LinearClassifier(solver="saga"), X, y),
        (TypeError, "must be a Dask array", SGDClassifier(), rows, y),
        (ValueError, "100 rows, but y has 99", SGDClassifier(), X, y[1:]),
        (ValueError, "no rows", SGDRegressor(), X[:0], y[:0]),
        (ValueError, "y has 1 class", SGDClassifier(), X, 0 * y),
        (ValueError, "only 1 class has any weight", SGDClassifier(class_weight={0: 0}), X, y),
        (ValueError, "weights of all rows are zero", SGDRegressor(), X, y, None, 0 * y),
        (ValueError, "diverged", SGDRegressor(learning_rate="constant", eta0=1e3), X, y),
    ]:
        with pytest.raises(error, match=message):
            fit(*arguments)
    with pytest.raises(ValueError, match="2 features"):
        predict(LinearRegressor().fit(rows, labels), X[:, :2])


def test_six_shards_hand_their_state_down_a_tree(client, monkeypatch):
    """Two shards on each worker: three would need no relay."""
    addresses, lay_out = list(client.nthreads()) * 2, _dataset.lay_out

    def six_ways(cluster, parts, summaries, workers, *rest):
        layout = lay_out(cluster, parts, summaries, dict.fromkeys(range(6), 1), *rest)
        assert len(layout.futures) == 6
        return layout

    monkeypatch.setattr(_dataset, "lay_out", six_ways)
    monkeypatch.setattr(_sharding, "_nearest_workers", lambda *given: addresses)
    assert excess(SGDClassifier("log_loss", **TEN), *problem("binary")) < 0.01


@pytest.mark.parametrize("place", [in_blocks, lambda rows: rows], ids=["cluster", "memory"])
@pytest.mark.parametrize("kind", ["classes", "labels", "numbers"])
def test_given_validation_decides_the_epoch(kind, place):
    X, y = problem(kind)
    model = (SGDRegressor if kind == "numbers" else SGDClassifier)(early_stopping=True, **TEN)
    held = {"X_val": place(X[::7]), "y_val": place(y[::7])}
    fit(model.set_params(max_iter=3), in_blocks(X), in_blocks(y), **held)
    assert len(model.history_["validation_score"]) == 3
    assert max(model.history_["validation_score"]) == pytest.approx(model.score(X[::7], y[::7]))
    with pytest.raises(ValueError, match=r"In X_val.*features"):
        fit(model, in_blocks(X), in_blocks(y), X_val=place(X[:999, :3]), y_val=place(y[:999]))
    with pytest.raises(ValueError, match="no epochs"):
        fit(LinearRegressor(), in_blocks(X), in_blocks(y), **held)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (SGDRegressor("poisson", **TEN), "counts"),
        (SGDClassifier("log_loss", **TEN), "binary"),
        (LinearRegressor("poisson"), "counts"),
        (LinearClassifier(), "binary"),
    ],
    ids=str,
)
def test_an_offset_goes_with_its_rows(model, kind):
    X, y = problem(kind)  # Sorted, so the workers exchange rows.
    offset = np.linspace(4, 5, N_ROWS) + np.random.default_rng(1).normal(0, 0.3, N_ROWS)
    ours = fit(clone(model), in_blocks(X), in_blocks(y), offset=da.from_array(offset, 777))
    local = clone(model).fit(X, y, offset=offset)
    assert ours.objective(X, y, offset=offset) < 1.005 * local.objective(X, y, offset=offset)
    for given, same in [(da.from_array(offset, 1000), offset), (2, 2)]:
        found = predict(ours, in_blocks(X), offset=given).compute()
        assert found.tolist() == ours.predict(X, offset=same).tolist()
    with pytest.warns(UserWarning, match="trained with an offset") as caught:
        predict(ours, in_blocks(X)).compute()
    assert len(caught) == 1


def test_bad_offsets():
    X, y = map(in_blocks, problem("counts"))
    with pytest.raises(ValueError, match="but offset has 5"):
        fit(SGDRegressor(), X, y, offset=da.ones(5))
    with pytest.raises(ValueError, match=r"In block \d+: offset contains NaN"):
        fit(SGDRegressor(), X, y, offset=np.r_[np.ones(N_ROWS - 1), np.nan])
    with pytest.raises(ValueError, match="one output"):
        fit(SGDClassifier(), X, y, offset=1)
    with pytest.raises(ValueError, match="needs an SGD or Linear estimator, not FMRegressor"):
        fit(FMRegressor(), X, y, offset=1)
