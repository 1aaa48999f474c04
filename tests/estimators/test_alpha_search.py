"""alpha="auto", `cv` and `scoring`."""

import io
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import get_scorer, log_loss, make_scorer
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score

import fastsgd
from fastsgd import LinearClassifier, LinearRegressor, SGDClassifier, SGDRegressor
from fastsgd.datasets import make_sparse_classification, make_sparse_regression
from fastsgd.fitting import driver
from tests.samples import assert_same_model, logistic_problem, plane


def classes(n_rows=6000, n_columns=1500, **more):
    return make_sparse_classification(n_rows, n_columns, random_state=0, **more)


def reloaded(model):
    model.save(file := io.BytesIO())
    return fastsgd.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize(
    "model",
    [
        SGDClassifier(),
        SGDClassifier("log_loss", multi_class="multinomial"),
        SGDClassifier("log_loss", learning_rate="adagrad", eta0=0.5),
        SGDRegressor(),
        LinearClassifier(),
        LinearRegressor(),
    ],
    ids=repr,
)
def test_it_does_as_well_as_the_best_of_a_grid(model, penalty):
    if hasattr(model, "multi_class"):
        X, y = classes(12_000, 800, n_classes=2 + (model.multi_class != "ovr"))
    else:
        X, y = make_sparse_regression(12_000, 800, random_state=0)
    model = clone(model).set_params(penalty=penalty, random_state=0)

    def tested(alpha):
        return model.set_params(alpha=alpha).fit(X[:6000], y[:6000]).score(X[6000:], y[6000:])

    best = max(map(tested, [1e-3, 3e-4, 1e-4, 3e-5, 1e-5]))
    assert tested("auto") > best - 0.012
    alphas, scores = model.alpha_search_["alpha"], model.alpha_search_["score"]
    assert alphas == sorted(alphas, reverse=True)
    assert alphas[0] > model.alpha_ == alphas[np.argmax(scores)] >= alphas[-1]
    assert model.alpha == "auto"
    fixed = clone(model).set_params(alpha=model.alpha_).fit(X[:6000], y[:6000])
    assert model.objective(X, y) == pytest.approx(fixed.objective(X, y), rel=0.01)


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("kind", [fastsgd.PolynomialClassifier, fastsgd.FMClassifier])
def test_nonlinear_models(kind, early_stopping):
    X = np.random.default_rng(0).normal(size=(6000, 4))
    y = X[:, 0] * X[:, 1] + 0.3 * np.random.default_rng(1).normal(size=6000) > 0
    model = kind(alpha="auto", early_stopping=early_stopping, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.8
    assert reloaded(model).objective(X, y) == pytest.approx(model.objective(X, y))


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc"])
@pytest.mark.parametrize("cv", [3, KFold(4), [(np.arange(300), np.arange(300, 600))]], ids=type)
def test_scores_are_those_of_cross_validation(cv, scoring):
    X, y = logistic_problem(600, 60)
    y = np.array(["no", "yes"])[y]
    model = LinearClassifier(alpha="auto", cv=cv, scoring=scoring).fit(X, y)
    for alpha, score in zip(*model.alpha_search_.values(), strict=True):
        fixed = LinearClassifier(alpha=alpha)
        expected = cross_val_score(fixed, X, y, cv=cv, scoring=scoring or "neg_log_loss")
        assert score == pytest.approx(expected.mean(), abs=0.02, rel=0.05)
    threaded = clone(model).set_params(n_jobs=2).fit(X, y)
    assert_allclose(threaded.alpha_search_["score"], model.alpha_search_["score"])


@pytest.mark.parametrize("kind", [SGDClassifier, LinearClassifier])
def test_weights_count(kind):
    X, y = logistic_problem(900, 30)
    spoilt, weights = np.r_[y[:600], 1 - y[600:]], 1.0 * (np.arange(900) < 600)
    model = kind("log_loss", alpha="auto", scoring="neg_log_loss", random_state=0)
    clean = clone(model).fit(X[:600], y[:600]).alpha_search_
    weighted = model.fit(X, spoilt, sample_weight=weights).alpha_search_
    assert_allclose(weighted["score"], clean["score"], rtol=0.01)
    model.set_params(scoring=None, class_weight={0: 1, 1: 1000}).fit(X, y)
    assert max(model.alpha_search_["score"]) > -0.01


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "perceptron"])
def test_accuracy_judges_a_hinge(loss):
    model = SGDClassifier(loss, alpha="auto", random_state=0).fit(*logistic_problem(500, 5))
    right = 500 * np.array(model.alpha_search_["score"])
    assert_allclose(right, right.round())
    assert 350 < right.max() <= 500


@pytest.mark.parametrize("kind", [SGDClassifier, LinearClassifier])
@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc"])
def test_a_fold_need_not_hold_every_class(kind, scoring):
    X, y = logistic_problem(300, 5)
    if scoring == "roc_auc":
        y = 1 * (X[:, 0] > np.sort(X[:, 0])[-5])
    else:
        y[:3] = 2
    model = kind("log_loss", alpha="auto", scoring=scoring, random_state=0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of the range's end.
        assert np.isfinite(model.fit(X, y).alpha_search_["score"]).all()
    assert model.score(X, y) > 0.7


def test_a_class_of_one_row_does_not_decide():
    X, y = logistic_problem(300, 30)
    model = LinearClassifier(alpha="auto", multi_class="multinomial")
    assert -0.7 < max(model.fit(X, np.r_[2, y[1:]]).alpha_search_["score"]) < -0.4


@pytest.mark.filterwarnings("ignore:The best alpha")
@pytest.mark.parametrize("kind", [SGDRegressor, LinearRegressor])
def test_leaving_one_out(kind):
    X, y = plane(40)
    y += 0.01 * np.random.default_rng(1).normal(size=40)
    assert kind(alpha="auto", cv=LeaveOneOut()).fit(X, y).score(X, y) > 0.999


@pytest.mark.filterwarnings("ignore:The best alpha")
@pytest.mark.parametrize("kind", [SGDRegressor, LinearRegressor])
def test_a_quantile_is_judged_by_its_own_loss(kind):
    rng = np.random.default_rng(0)
    x = rng.random(8000)
    y = (1 + 10 * x) * rng.normal(size=8000)
    model = kind("quantile", quantile=0.9, alpha="auto", random_state=0).fit(x[:, None], y)
    assert model.coef_[0] == pytest.approx(12.8, abs=1.2)


def test_an_fm_stops_early_by_default():
    X, y = classes(2000, 300)
    model = fastsgd.FMClassifier(random_state=0).fit(X, y)
    assert len(model.history_["validation_score"]) == model.n_iter_
    assert_same_model(model, clone(model).set_params(early_stopping=True).fit(X, y))
    watched = clone(model).fit(X, y, X_val=X[:50], y_val=y[:50])
    assert_same_model(model, watched)
    assert watched.score(X[:50], y[:50]) in watched.history_["validation_score"]
    assert model.partial_fit(X, y).n_iter_ == 1


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_an_fm_of_a_rare_target_does_not_lose_to_a_constant(loss):
    rng, X = np.random.default_rng(0), classes(12_000, 3000)[0]
    y = 1.0 * rng.poisson(0.02, 12_000)

    def held_loss(early_stopping):
        model = fastsgd.FMRegressor(loss, early_stopping=early_stopping, random_state=0)
        errors = reloaded(model.fit(X[:6000], y[:6000])).predict(X[6000:]) - y[6000:]
        return np.mean(errors**2) / y[6000:].var()

    assert held_loss("auto") < 1.005 < held_loss(True)


@pytest.mark.parametrize(
    ("n_rows", "params", "groups"),
    [(499, {}, None), (2000, {"tol": None, "max_iter": 3}, None), (600, {}, [0] * 600)],
)
def test_an_fm_keeps_the_rows_that_it_cannot_spare(n_rows, params, groups):
    X, y = logistic_problem(n_rows, 3)
    model = fastsgd.FMClassifier(random_state=0, **params).fit(X, y, groups=groups)
    assert_same_model(model, clone(model).set_params(early_stopping=False).fit(X, y))


def test_it_scores_on_x_val():
    X, y = logistic_problem(1500, 100)
    table = pd.DataFrame(X).add_prefix("x")
    model = SGDClassifier("log_loss", alpha="auto", scoring="neg_log_loss", cv=2, random_state=0)
    model.fit(table[:500], y[:500], X_val=table[500:], y_val=y[500:])
    loss = log_loss(y[500:], model.predict_proba(table[500:]))
    assert max(model.alpha_search_["score"]) == pytest.approx(-loss, rel=0.02)


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss", lambda m, X, y: m.score(X, y)])
def test_early_stopping_follows_scoring(scoring):
    X, y = classes(3000, 100_000)
    model = SGDClassifier("log_loss", early_stopping=True, scoring=scoring, random_state=0)
    model.fit(X[:500], y[:500], X_val=X[500:], y_val=y[500:])
    expected = get_scorer(scoring)(model, X[500:], y[500:])
    assert max(model.history_["validation_score"]) == pytest.approx(expected)


def test_a_hinge_on_tall_noisy_rows_takes_the_mean_of_adaptive_steps():
    X, y = classes(60_000, 2000)
    model = SGDClassifier(alpha="auto", random_state=0).fit(X, y)
    exact = LinearClassifier(loss="hinge", alpha=model.alpha_).fit(X, y)
    assert model.solver_.startswith("sgd")
    assert model.objective(X, y) < 1.01 * exact.objective(X, y)


def test_multilabel():
    X, y = logistic_problem(600, 10, classes=3)
    model = SGDClassifier(alpha="auto", scoring="f1_macro", cv=3, random_state=0)
    assert model.fit(X, np.eye(3, dtype=int)[y]).predict(X).shape == (600, 3)
    assert max(model.alpha_search_["score"]) > 0.4


def test_a_column_of_huge_values_does_not_hide_the_best_alpha():
    X, y = logistic_problem(3000, 5)
    wide = np.c_[X, 1e5 * np.random.default_rng(1).normal(size=3000)]
    score = LinearClassifier(alpha="auto").fit(wide, y).score(wide, y)
    assert score > LinearClassifier().fit(X, y).score(X, y) - 0.02


@pytest.mark.parametrize(("sign", "end"), [(1, "strongest"), (-1, "weakest")])
def test_the_end_of_the_range_gets_a_warning(sign, end):
    model = LinearClassifier(alpha="auto", scoring=lambda model, X, y: sign * model.alpha_)
    with pytest.warns(UserWarning, match=f"{end} at the end of the range"):
        model.fit(*logistic_problem(200, 3))


@pytest.mark.parametrize("copy", [reloaded, lambda model: pickle.loads(pickle.dumps(model))])
def test_what_follows_uses_the_chosen_alpha(copy):
    X, y = classes(1000, 200)
    model = SGDClassifier(alpha="auto", cv=3, scoring="roc_auc", random_state=0).fit(X, y)
    fixed, stored = SGDClassifier(alpha=model.alpha_, random_state=0).fit(X, y), copy(model)
    assert stored.get_params() == model.get_params()
    assert (stored.alpha_, stored.alpha_search_) == (fixed.alpha_, model.alpha_search_)
    assert stored.objective(X, y) == pytest.approx(fixed.objective(X, y), rel=0.01)
    for each in (stored, fixed):  # The search's last fit had another start.
        each.coef_, each.intercept_ = model.coef_.copy(), model.intercept_.copy()
        each.t_ = model.t_
    assert stored.objective(X, y) == fixed.objective(X, y)
    for _ in range(2):
        assert_same_model(stored.partial_fit(X, y), fixed.partial_fit(X, y))
    assert (stored.alpha_search_, hasattr(fixed, "alpha_search_")) == (model.alpha_search_, False)
    assert fastsgd.to_sklearn(model).alpha == model.alpha_


@pytest.mark.parametrize(
    ("scores", "tried"),
    [
        ([-0.5, -0.3, -0.297, -0.4], 3),
        ([-0.5, -0.3, -0.28, -0.4], 4),  # The last gain is much of the loss.
        ([-0.306, -0.303, -0.3, -0.4], 4),  # The curve does not bend.
        ([0.5, 0.7, 0.703, 0.6], 4),  # These are no losses.
    ],
)
def test_it_stops_where_the_loss_has_bottomed_out(scores, tried):
    left, (X, y) = iter(scores), logistic_problem(200, 6)
    model = SGDClassifier(
        alpha="auto", scoring=lambda *_: next(left), cv=[np.split(np.arange(200), 2)]
    ).fit(X, y)
    assert model.alpha_search_["score"] == scores[:tried]
    assert model.alpha_ == model.alpha_search_["alpha"][2]


def test_code_is_saved_as_none():
    scoring = make_scorer(lambda y, predicted: np.mean(y == predicted))
    model = LinearClassifier(alpha="auto", cv=KFold(2), scoring=scoring).fit(*classes(300, 50))
    with pytest.warns(UserWarning, match="saved as None") as caught:
        stored = reloaded(model)
    assert (len(caught), stored.cv, stored.scoring, stored.alpha_) == (2, None, None, model.alpha_)


def test_a_stream(tmp_path):
    X, y = classes(8000, 1500, dtype=float)
    fastsgd.dump_svmlight(X, y, path := tmp_path / "rows.svm")
    model = SGDClassifier("log_loss", alpha="auto", scoring="neg_log_loss", random_state=0)
    places = {"cache_dir": tmp_path, "checkpoint": tmp_path / "checkpoint"}
    streamed = fastsgd.fit_stream(clone(model), path, **places)
    assert 0.3 < streamed.alpha_ / model.fit(X, y).alpha_ < 3.3
    assert streamed.t_ == 1 + 8000 * streamed.n_iter_
    resumed = fastsgd.fit_stream(clone(model), path, resume=True, **places)
    assert resumed.alpha_ == streamed.alpha_
    assert_array_equal(resumed.coef_, streamed.coef_)
    with pytest.raises(ValueError, match="cv needs all the rows in memory"):
        fastsgd.fit_stream(model.set_params(cv=3), path, cache_dir=tmp_path)


def test_folds_are_no_copies():
    from tests.estimators.test_fitted import peak_bytes

    X, y = logistic_problem(6000, 200)
    X = sp.csr_array(X)
    assert peak_bytes(lambda: LinearClassifier(alpha="auto", cv=5).fit(X, y)) < X.data.nbytes


def test_a_progress_bar(capsys):
    SGDClassifier(alpha="auto", verbose=1).fit(*classes(300, 50))
    assert "alphas" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"penalty": None}, "nothing to search"),
        ({"cv": 1}, "'cv' parameter"),
        ({"cv": [([0, 1], [900])]}, "numbers of rows"),
        ({"cv": []}, "cv must give folds"),
        ({"scoring": "acuracy"}, "'scoring' parameter"),
        ({"scoring": lambda model, X, y: np.nan}, "NaN"),
    ],
)
def test_errors(params, message):
    with pytest.raises(ValueError, match=message):
        SGDClassifier(alpha="auto", **params).fit(*logistic_problem(100, 3))


def test_where_it_cannot_search():
    X, y = logistic_problem(100, 3)
    with pytest.raises(ValueError, match="partial_fit cannot start"):
        SGDRegressor(alpha="auto").partial_fit(X, y)
    with pytest.raises(ValueError, match="'alpha' parameter"):
        fastsgd.KernelClassifier(alpha="auto").fit(X, y)
    with pytest.raises(ValueError, match="on a cluster"):
        fastsgd.distributed.fit(SGDRegressor(alpha="auto"), X, y)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_last_fit_goes_on_from_the_search(monkeypatch, n_classes, penalty, weighted):
    X, y = make_sparse_classification(6000, 300, n_classes=n_classes, random_state=0)
    weights = np.random.default_rng(0).integers(3, size=len(y)) if weighted else None
    starts, solve = [], driver.solve
    monkeypatch.setattr(driver, "solve", lambda *given: starts.append(given[4]) or solve(*given))
    settings = {"loss": "log_loss", "penalty": penalty, "random_state": 0}
    model = fastsgd.SGDClassifier(alpha="auto", **settings).fit(X, y, sample_weight=weights)
    assert starts[0].weights is not None
    exact = LinearClassifier(alpha=model.alpha_, **settings).fit(X, y, sample_weight=weights)
    assert model.objective(X, y, weights) < 1.01 * exact.objective(X, y, weights)
