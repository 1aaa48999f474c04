import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from fastsgd import SGDClassifier, SGDRegressor
from fastsgd.solvers.order import epoch_orders
from tests.samples import assert_same_model, logistic_problem, plane


@pytest.mark.parametrize("stopping", ["objective", "weights"])
def test_tol_is_free_of_units(stopping):
    X, y = plane()
    y += np.random.default_rng(1).normal(size=400)
    model = SGDRegressor(stopping=stopping, shuffle=False, random_state=0)
    epochs = model.fit(X, y).n_iter_
    assert model.fit(X, y * 2.0**-20).n_iter_ == model.fit(X, y * 2.0**20).n_iter_ == epochs
    assert model.set_params(tol=1e-4).fit(X, y).n_iter_ > epochs


def test_stops_after_n_epochs_without_progress():
    X, y = logistic_problem(500, 10)
    model = SGDClassifier("log_loss", n_iter_no_change=3, average=True, random_state=0).fit(X, y)
    history = np.array(model.history_["objective"])
    best = np.minimum.accumulate(history)
    stalled = best[:-1] - history[1:] <= 1e-3 * best[1:]
    assert stalled[-4:].tolist() == [False, True, True, True]
    assert history[-1] == pytest.approx(model.objective(X, y), rel=0.02)
    assert len(model.history_["seconds"]) == model.n_iter_ == len(history)


def test_running_out_of_epochs_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert SGDRegressor(max_iter=2, shuffle=False).fit(*plane()).n_iter_ == 2


def test_a_perfect_fit_still_stops():
    assert SGDRegressor(penalty=None, random_state=0).fit(*plane()).n_iter_ < 20
    constant = SGDRegressor(random_state=0).fit(plane()[0], np.full(400, 7.0))
    assert (constant.n_iter_, constant.intercept_[0], *constant.coef_) == (1, 7, 0, 0, 0)


@pytest.mark.parametrize("rule", ["auto", "constant"])
def test_the_perceptron_stops_on_its_mistakes(rule):
    X, y = logistic_problem(300, 5, noise=0)
    model = SGDClassifier("perceptron", penalty=None, learning_rate=rule, random_state=0).fit(X, y)
    assert model.n_iter_ < 60
    assert model.score(X, y) > 0.95


def test_the_adaptive_schedule_slows_down_before_it_stops():
    X, y = logistic_problem(500, 10)
    constant = SGDClassifier("log_loss", learning_rate="constant", eta0=0.5, random_state=0)
    adaptive = clone(constant).set_params(learning_rate="adaptive").fit(X, y)
    assert adaptive.n_iter_ >= constant.fit(X, y).n_iter_ + 8 * 5
    assert adaptive.objective(X, y) < 0.9 * constant.objective(X, y)


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (SGDClassifier("log_loss", class_weight={0: 3}), 2),
        (SGDClassifier("log_loss", learning_rate="optimal", alpha=0.01), 3),
        (SGDClassifier(learning_rate="constant", average=True), "multilabel"),
        (SGDRegressor(), 4),
        (SGDRegressor("poisson"), 4),
    ],
)
def test_validation_gives_score_and_restores_the_best_epoch(model, classes):
    X, y = logistic_problem(600, 40, classes=3 if classes == "multilabel" else classes)
    y = np.eye(3, dtype=int)[y] if classes == "multilabel" else y
    weights = np.random.default_rng(0).random(400)
    model = clone(model).set_params(early_stopping=True, random_state=0)
    model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:], sample_weight_val=weights)
    scores = model.history_["validation_score"]
    assert model.score(X[200:], y[200:], weights) == pytest.approx(max(scores))
    best_epoch = int(np.argmax(scores)) + 1
    assert best_epoch < model.n_iter_ == len(scores)
    stopped_there = clone(model).set_params(early_stopping=False, max_iter=best_epoch, tol=None)
    assert_same_model(model, stopped_there.fit(X[:200], y[:200]))


def test_held_out_rows_are_not_trained_on():
    X, y = np.eye(200), np.arange(200) % 2
    model = SGDClassifier("log_loss", early_stopping=True, validation_fraction=0.2).fit(X, y)
    untouched = model.coef_[0] == 0
    assert np.bincount(y[untouched]).tolist() == [20, 20]
    assert max(model.history_["validation_score"]) == model.score(X[untouched], y[untouched])


def test_a_validation_set_alone_is_only_recorded():
    X, y = logistic_problem(300, 5)
    model = SGDClassifier(random_state=0).fit(X, y, X_val=X[:50], y_val=y[:50])
    assert model.history_["validation_score"][-1] == model.score(X[:50], y[:50])
    assert_same_model(model, clone(model).fit(X, y))
    with pytest.raises(ValueError, match="together"):
        model.fit(X, y, X_val=X)
    with pytest.raises(ValueError, match=r"In X_val.*label 2 in row 0"):
        model.fit(X, y, X_val=X[:1], y_val=[2])


def test_holding_out_everything_is_refused():
    with pytest.raises(ValueError, match="leaves no rows"):
        SGDRegressor(early_stopping=True, validation_fraction=0.9).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("sampling", ["permutation", "block", "uniform"])
def test_orders(sampling):
    rows = np.arange(0, 10_000, 2, dtype=np.int32)
    orders = epoch_orders(rows.copy(), sampling, seed=0)
    first, second = next(orders).copy(), next(orders)
    assert (first == second).mean() < 0.01
    assert np.isin(second, rows).all()
    seen = len(set(second)) / len(rows)
    assert seen == (pytest.approx(1 - np.exp(-1), abs=0.02) if sampling == "uniform" else 1)
    assert (np.count_nonzero(np.diff(second // 2048)) == 4) == (sampling == "block")


def test_every_permutation_is_equally_likely():
    drawn = [tuple(next(epoch_orders(np.int32([0, 1, 2]), "permutation", s))) for s in range(3000)]
    assert [420 < drawn.count(order) < 580 for order in set(drawn)] == [True] * 6
