"""`partial_fit` on streams that change: drift, `half_life`, `grow` and the progressive loss."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss

import fastsgd
from fastsgd import SGDClassifier, SGDRegressor
from fastsgd.estimators.attributes import fitted_of
from tests.samples import assert_same_model, logistic_problem

pytestmark = pytest.mark.filterwarnings("error")


def feed(model, X, y, size=1000, **arguments):
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], **arguments)
    return model


def linear_rows(n_rows, seed, n_columns=20):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(n_rows, n_columns)), rng.normal(size=n_columns)
    return X, X @ weights / np.linalg.norm(weights) + 0.3 * rng.normal(size=n_rows)


def reloaded(model):
    model.save(file := io.BytesIO())
    return fastsgd.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("kind", [SGDRegressor, fastsgd.PolynomialRegressor, fastsgd.FMRegressor])
def test_another_model_takes_over(kind):
    model, (X, y) = feed(kind(random_state=0), *linear_rows(200_000, 0)), linear_rows(25_000, 1)
    assert feed(model, X[:20_000], y[:20_000]).score(X[20_000:], y[20_000:]) > 0.85


@pytest.mark.parametrize("half_life", [300, 5000])
def test_a_half_life_copes_with_skewed_columns(half_life):
    rng = np.random.default_rng(0)
    logs = 2 * rng.normal(size=(5000, 20))
    X, y = np.exp(logs), logs[:, :5].sum(axis=1) > rng.logistic(size=5000)
    model = SGDClassifier("log_loss", half_life=half_life, random_state=0)
    assert feed(model, X, y, classes=[False, True]).objective(X, y) < np.log(2)


def test_steps_grow_again_when_a_long_sparse_stream_changes():
    rng = np.random.default_rng(0)
    columns = rng.integers(200, size=(50_000, 5), dtype=np.int32) + 200 * np.arange(5)
    X = sp.csr_array((np.ones(250_000), columns.ravel(), np.arange(0, 250_001, 5)), (50_000, 1000))
    old, new = (X @ rng.normal(size=(1000, 2))).T
    model = SGDRegressor(alpha=1e-3, random_state=0)
    for _ in range(20):
        model.partial_fit(X, old)
    assert feed(model, X, new).score(X, new) > 0.9


@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
@pytest.mark.parametrize("grow", [False, True])
def test_a_late_class(grow, loss):
    rng = np.random.default_rng(0)
    y = np.r_[rng.integers(2, size=50_000), rng.integers(3, size=4000)]
    X = rng.normal(size=(len(y), 20)) + 0.7 * rng.normal(size=(3, 20))[y]
    classes, model = None if grow else [0, 1, 2], SGDClassifier(loss, grow=grow, random_state=0)
    feed(model, X[:52_000], y[:52_000], classes=classes)
    assert (model.predict(X[52_000:][y[52_000:] == 2]) == 2).mean() > 0.85


def test_negatives_after_a_balanced_fit():
    X, y = logistic_problem(30_000, 20)
    model = SGDClassifier("log_loss", random_state=0).fit(X[:20_000], y[:20_000])
    feed(model, X[20_000:], np.zeros(10_000, int))
    assert model.predict_proba(X)[:, 1].mean() < 0.15


def test_a_change_within_one_large_batch():
    model, (X, y) = (
        feed(SGDRegressor(random_state=0), *linear_rows(200_000, 0)),
        linear_rows(60_000, 1),
    )
    assert model.partial_fit(X, y).score(X, y) > 0.85


@pytest.mark.parametrize("after_fit", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offsets", [18, np.eye(20)[3] * 2015], ids=["all", "years"])
def test_columns_far_from_zero(offsets, dtype, after_fit):
    X, y = linear_rows(20_000, 0)
    X, model = (X + offsets).astype(dtype), SGDRegressor(random_state=0)
    if after_fit:
        model.fit(X[:300], -y[:300])
    assert feed(model, X, y).score(X, y) > clone(model).fit(X, y).score(X, y) - 0.01


@pytest.mark.parametrize("rule", ["invscaling", "auto"])
@pytest.mark.parametrize("loss", ["huber", "epsilon_insensitive"])
def test_a_wild_first_target(loss, rule):
    X, y = linear_rows(5000, 0)
    model, scores = SGDRegressor(loss, learning_rate=rule, shuffle=False), []
    for place in (0, 100):
        wild = np.where(np.arange(5000) == place, 1000, y)
        scores.append(feed(clone(model), X, wild, 7).score(X, y))
    assert scores[0] > scores[1] - 0.02 > 0.5


@pytest.mark.parametrize("copy", [reloaded, lambda model: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize("params", [{}, {"half_life": 20}, {"loss": "huber", "penalty": "l1"}])
@pytest.mark.parametrize("kind", [SGDRegressor, fastsgd.FMRegressor])
def test_any_split_and_any_saving_give_the_same_model(kind, params, copy):
    (X, y), (_, other) = linear_rows(6000, 0, 5), linear_rows(6000, 1, 5)
    X, y = X + 18 * (kind is SGDRegressor), np.r_[500, y[1:3000], 3 + other[3000:]]
    whole = kind(shuffle=False, random_state=0, **params)
    model, ends = clone(whole), [1, 5, 31, 32, 33, 100, 127, 3001, 3500, 6000]
    for start, stop in zip([0, *ends], ends, strict=False):
        model = copy(model.partial_fit(X[start:stop], y[start:stop]))
    assert_array_equal(model.predict(X), whole.partial_fit(X, y).predict(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [SGDRegressor, fastsgd.PolynomialRegressor, fastsgd.FMRegressor])
def test_half_life_halves(kind, dtype):
    X, noise = (each.astype(dtype) for each in linear_rows(200_000, 0, 3))
    model = feed(kind(half_life=2000, random_state=0), X, noise)
    for share in (0.5, 0.75):
        model.partial_fit(X[:2000], noise[:2000] + 1)
        assert model.predict(X).mean() == pytest.approx(share, abs=0.04)


def test_half_life_needs_the_default_rule():
    with pytest.raises(ValueError, match="half_life needs learning_rate='auto'"):
        SGDRegressor(half_life=100, learning_rate="constant").partial_fit([[1.0]], [1.0])


def test_progressive_loss_scores_each_row_before_it_is_learnt():
    X, y = logistic_problem(300, 5)
    model = SGDClassifier("log_loss", shuffle=False).partial_fit(X[:200], y[:200], classes=[0, 1])
    twin, chances = reloaded(model), []
    for row in range(200, 300):
        chances.append(twin.predict_proba(X[[row]])[0])
        twin.partial_fit(X[[row]], y[[row]])
    model.partial_fit(X[200:], y[200:])
    assert model.progressive_loss_ == pytest.approx(log_loss(y[200:], chances))
    assert reloaded(model).progressive_loss_ == model.progressive_loss_
    assert not hasattr(model.fit(X, y), "progressive_loss_")


GROWING = [
    {},
    {"loss": "log_loss", "multi_class": "multinomial"},
    {"penalty": "l1", "class_weight": {"d": 3.0}},
    {"learning_rate": "optimal", "average": True, "penalty": "elasticnet", "alpha": 0.01},
]


@pytest.mark.parametrize("params", GROWING, ids=str)
def test_a_class_starts_at_its_first_row(params):
    X, numbers = logistic_problem(900, 6, classes=4, noise=0.2)
    y = np.array(list("cadb"))[np.minimum(numbers, np.arange(900) // 50)]
    whole = SGDClassifier(grow=True, shuffle=False, **params)
    model = clone(whole)
    for start in range(0, 900, 30):
        model = reloaded(model.partial_fit(X[start : start + 30], y[start : start + 30]))
        assert list(model.classes_) == sorted(set(y[: start + 30]))
        assert set(model.predict(X)) <= set(model.classes_)
    assert_same_model(model, whole.partial_fit(X, y))
    assert model.score(X[200:], y[200:]) > 0.7


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("params", GROWING[::3], ids=str)
def test_two_classes_become_three(params, fitted):
    X, y = logistic_problem(500, 6)
    model = SGDClassifier(grow=True, random_state=0, **params)
    (model.fit if fitted else model.partial_fit)(X, 2 * y)
    w, b = model.coef_[0].copy(), model.intercept_[0]
    model.partial_fit(np.zeros((1, 6)), [1], sample_weight=[1e-9])
    assert_allclose(model.coef_, [-w, 0 * w, w], atol=0.05)
    assert_allclose(model.intercept_[::2], [-b, b], atol=0.2)


@pytest.mark.parametrize("params", GROWING, ids=str)
def test_many_classes_seldom_move_the_weights(params):
    random = np.random.default_rng(0)
    names = random.permutation([*"abcdefghijklmnopqrstuvwxyz", *"ABCDEFGHIJKLMN"])
    numbers = np.concatenate([np.r_[k, random.integers(0, k + 1, 29)] for k in range(40)])
    X, y = np.c_[np.eye(40)[numbers], 50 + random.normal(size=1200)], names[numbers]
    X = X if "learning_rate" not in params else X[:, :40]
    model = SGDClassifier(grow=True, shuffle=False, **params)
    in_order, stored, arrays = clone(model).set_params(class_weight=None), clone(model), {}
    row_weights = np.array([params.get("class_weight", {}).get(name, 1.0) for name in y])
    for rows in np.arange(1200).reshape(40, 30):
        weights = fitted_of(model.partial_fit(X[rows], y[rows])).learner.weights
        arrays[weights.ctypes.data] = weights
        stored = reloaded(stored.partial_fit(X[rows], y[rows]))
        in_order.partial_fit(X[rows], numbers[rows], sample_weight=row_weights[rows])
    assert len(arrays) < 16
    assert_array_equal(model.coef_, stored.coef_)
    assert_allclose(model.coef_, in_order.coef_[np.argsort(names)], atol=1e-9)
    assert_allclose(model.intercept_, in_order.intercept_[np.argsort(names)], atol=1e-9)

    model.coef_, in_order.coef_ = model.coef_ / 2, in_order.coef_ / 2
    model.partial_fit(X[:9], y[:9])
    in_order.partial_fit(X[:9], numbers[:9], sample_weight=row_weights[:9])
    assert_allclose(model.coef_, in_order.coef_[np.argsort(names)], atol=1e-9)


def test_a_failed_batch_leaves_nothing_in_the_spare_room(monkeypatch):
    X, y = np.tril(np.ones((12, 12))), np.arange(12)[::-1]
    model, twin = (SGDClassifier(grow=True, shuffle=False) for _ in range(2))
    for n in range(1, 13):
        if n > 1:
            with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
                patch.setattr("fastsgd.solvers.sgd.divergence.check_batch", lambda *_: 1 / 0)
                model.partial_fit(-X[:n, :n], y[:n])
        for learner in (model, twin):
            learner.partial_fit(X[:n, :n], y[:n])
        assert_array_equal(model.coef_, twin.coef_)


def test_one_class_so_far():
    model = SGDClassifier("log_loss", grow=True).partial_fit([[1.0], [2.0]], ["b", "b"])
    assert (model.predict([[-9.0]]), model.predict_proba([[-9.0]])) == (["b"], [[1.0]])
    assert model.partial_fit([[-5.0]], ["a"]).predict([[2.0]]) == ["b"]


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("params", [{}, {"learning_rate": "invscaling", "penalty": "l1"}], ids=str)
def test_new_columns(params, dense):
    X, y = linear_rows(400, 0, 40)
    X[np.arange(40) > np.arange(400)[:, None] // 10] = 0
    whole = SGDRegressor(grow=True, shuffle=False, **params)
    model, form, places = clone(whole), np.asarray if dense else sp.csr_array, set()
    for width in range(1, 41):
        rows = slice(10 * width - 10, 10 * width)
        model.partial_fit(form(X[rows, :width]), y[rows])
        places.add(fitted_of(model).learner.weights.ctypes.data)
    assert len(places) < 12
    assert_same_model(model, whole.partial_fit(X, y), 1e-12)
    assert_allclose(model.predict(form(X[:50, :5])), whole.predict(X[:50]))
    assert_allclose(model.predict(form(np.c_[X, y])), whole.predict(X))
    assert model.partial_fit(form(X[:9, :2]), y[:9]).n_features_in_ == 40


def test_named_columns_grow_at_the_end():
    X, y = linear_rows(100, 0, 3)
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    model = SGDRegressor(grow=True).partial_fit(table[["a", "b"]], y)
    with pytest.raises(ValueError, match="New ones go at the end"):
        model.partial_fit(table[["c", "a", "b"]], y)
    assert list(model.partial_fit(table, y).feature_names_in_) == ["a", "b", "c"]


def test_more_labels():
    X, flags = np.eye(3), np.eye(3, dtype=int)
    model = SGDClassifier(grow=True).partial_fit(X[:2], flags[:2, :2])
    assert_array_equal(feed(model, np.tile(X, (99, 1)), np.tile(flags, (99, 1))).predict(X), flags)


def test_errors_name_grow_and_change_nothing():
    X, y = logistic_problem(100, 3)
    with pytest.raises(ValueError, match="grow=True"):
        SGDClassifier().partial_fit(X, y)
    model = SGDClassifier().partial_fit(X, y, classes=[0, 1])
    before = pickle.loads(pickle.dumps(model))
    for arguments in [(X, y + 1), (np.c_[X, X], y), (X, y, [0, 1, 2])]:
        with pytest.raises(ValueError, match="grow=True"):
            model.partial_fit(*arguments)
    model.set_params(grow=True)
    with pytest.raises(ValueError, match="cannot be mixed"):
        model.partial_fit(X, y.astype(str))
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(np.c_[X, np.full(100, np.nan)], y + 1)
    assert_same_model(model, before)
