"""An offset is added to the score, for every loss and every way of training."""

import io
import pickle
from itertools import cycle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer, log_loss, mean_poisson_deviance, r2_score

import fastsgd
from fastsgd import LinearClassifier, LinearRegressor, SGDClassifier, SGDRegressor, constants
from fastsgd.core.loss import LOSSES
from fastsgd.solvers.exact.choice import SOLVERS
from fastsgd.solvers.sgd.rules import STEP_RULES
from tests import sweep
from tests.samples import EXACT_LOSSES, assert_same_model, exact_model, plane, problem_for

ONE_OUTPUT = [loss for loss in EXACT_LOSSES if loss != "multinomial"]
RESIDUAL = [name for name, loss in LOSSES.items() if loss.regresses and not loss.power]


def offset_for(y, shift=0.0):
    """It knows something of y, so a fit that ignored it would end far off."""
    noise = np.random.default_rng(5).normal(size=len(y))
    return shift + 0.5 * noise + 0.5 * (y > np.median(y) if y.max() > 1 else y)


def claims(n_rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    X, exposure = rng.normal(size=(n_rows, 4)), rng.uniform(0.002, 2, n_rows)
    return X, 1.0 * rng.poisson(exposure * np.exp(X @ [0.5, -0.3, 0, 0.1] - 0.5)), exposure


def sgd_model(loss, **params):
    if LOSSES[loss].regresses:
        return SGDRegressor(loss, quantile=0.1, power=1.3, random_state=0, **params)
    return SGDClassifier(loss, random_state=0, **params)


def distance(model, X, y, weights, offset):
    """From an optimum that NumPy finds by Newton's method."""
    case = sweep.Case(model, X, y, weights, offset)
    reached = sweep.objective_of(case)
    assert model.objective(X, y, weights, offset=offset) == pytest.approx(reached, 1e-5)
    return reached / sweep.least_objective(case) - 1


@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
@pytest.mark.parametrize("loss", ONE_OUTPUT)
def test_exact_solvers_reach_the_optimum(loss, solver):
    X, y, _, weights = problem_for(loss)
    model, offset = exact_model(loss, alpha=0.05, solver=solver, tol=1e-5), offset_for(y, 3)
    try:
        model.fit(X, y, weights, offset=offset)
    except ValueError as error:
        assert f"solver={solver!r} cannot fit" in str(error)
        return
    assert abs(found := distance(model, X, y, weights, offset)) < 1e-4
    assert found <= model.gap_ + 1e-9


@pytest.mark.filterwarnings("ignore:The objective may be")  # So short a finish proves little.
@pytest.mark.parametrize(
    ("penalty", "alpha", "dtype"), [("l2", 0.03, "f4"), ("l2", 1e-5, "f8"), ("l1", 0.003, "f4")]
)
@pytest.mark.parametrize("loss", ONE_OUTPUT)
def test_default_fits_come_within_a_percent(loss, penalty, alpha, dtype, monkeypatch):
    monkeypatch.setattr(constants, "FINISH_WORK", 0)  # So that epochs run.
    X, y, _, weights = problem_for(loss, 1500)
    model, offset = sgd_model(loss, penalty=penalty, alpha=alpha), offset_for(y, -12)
    model.fit(sp.csr_array(X.astype(dtype)), y, sample_weight=weights, offset=offset)
    assert distance(model, X, y, weights, offset) < 0.01


@pytest.mark.parametrize("rule", STEP_RULES)
@pytest.mark.parametrize(("loss", "average"), list(zip(RESIDUAL, cycle([False, True]))))
def test_a_loss_of_the_residual_is_that_of_y_less_the_offset(loss, rule, average):
    X, y, _, weights = problem_for(loss)
    loss = "epsilon_insensitive" if rule in ("pa1", "pa2") else loss
    model = sgd_model(loss, learning_rate=rule, alpha=0.3, average=average, max_iter=3, tol=None)
    # Exact sums, since a stream's first row lies right on the quantile's kink.
    y, offset = (np.round(64 * each) / 64 for each in (y, offset_for(y, 1000)))
    for method in ("fit", "partial_fit"):
        shifted = getattr(clone(model), method)(X, y, sample_weight=weights, offset=offset)
        plain = getattr(clone(model), method)(X, y - offset, sample_weight=weights)
        assert_same_model(shifted, plain, 1e-6)
    assert_allclose(shifted.predict(X, offset=offset), plain.predict(X) + offset, atol=1e-3)


def test_poisson_with_an_exposure_is_poisson_on_rates():
    X, y, exposure = claims()
    model = LinearRegressor("poisson", alpha=0.05, tol=1e-10).fit(X, y, offset=np.log(exposure))
    rates = LinearRegressor("poisson", alpha=0.05 / exposure.mean(), tol=1e-10)
    assert_same_model(model, rates.fit(X, y / exposure, exposure), 1e-4)
    assert_allclose(model.predict(X, offset=np.log(exposure)), exposure * rates.predict(X), 1e-3)
    assert_allclose(model.predict(X, offset=0), rates.predict(X), 1e-3)


@pytest.mark.parametrize("unit", [1.0, 3e7])
def test_a_stream_of_counts_is_the_same_however_it_is_cut(unit):
    X, y, exposure = claims()
    exposure[0], y[0] = 0.002, 1  # A wild rate to start from.
    model, offset = sgd_model("poisson", shuffle=False), np.log(unit * exposure)
    whole = clone(model).partial_fit(X, y, offset=offset)
    for rows in np.split(np.arange(len(y)), [1, 20, 50]):
        model.partial_fit(X[rows], y[rows], offset=offset[rows]).save(file := io.BytesIO())
        model = fastsgd.load(io.BytesIO(file.getvalue()))
    assert_same_model(model, whole, 1e-9)
    assert distance(model, X, y, None, offset) < 0.01


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_a_first_row_that_is_fitted_exactly_takes_no_step(loss):
    """Its deviance is 0, but (log(y) - offset) + offset may round to where it is below."""
    for offset in np.random.default_rng(0).normal(size=100):
        model = sgd_model(loss).partial_fit([[1.0]], [2.0], offset=offset)
        assert_allclose(model.predict([[1.0]], offset=offset), 2)


@pytest.mark.parametrize("grow", [False, True])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "log_loss"])
def test_a_stream_of_classes_follows_the_level_of_its_offset(loss, grow):
    X, y, _, _ = problem_for("log_loss", 3000)
    y[:12] = 1  # Under `grow`, a lone class at first.
    model, offset = sgd_model(loss, alpha=0.01, shuffle=False, grow=grow), offset_for(y, 40)
    classes = None if grow else [0, 1]
    whole = clone(model).partial_fit(X, y, classes, offset=offset)
    for rows in np.split(np.arange(len(y)), [1, 20, 50]):
        model.partial_fit(X[rows], y[rows], classes, offset=offset[rows])
        model = pickle.loads(pickle.dumps(model))
    assert_same_model(model, whole, 1e-9)
    assert distance(model, X, y, None, offset) < 0.03


@pytest.mark.parametrize("rule", ["auto", "adagrad", "ftrl", "constant"])
def test_classes_by_plain_steps(rule):
    X, y, _, _ = problem_for("log_loss", 3000)
    steps, offset = (
        {} if rule == "auto" else {"eta0": 0.02 if rule == "constant" else 0.3},
        offset_for(y),
    )
    model = sgd_model("log_loss", learning_rate=rule, average=True, **steps)
    assert distance(clone(model).fit(X, y, offset=offset), X, y, None, offset) < 0.01
    for _ in range(5):
        model.partial_fit(X, y, [0, 1], offset=offset)
    assert distance(model, X, y, None, offset) < 0.01


@pytest.mark.parametrize("kind", [SGDClassifier, LinearClassifier])
def test_every_prediction_of_a_classifier(kind):
    X, y, _, _ = problem_for("log_loss")
    model = kind("log_loss").fit(X, y, offset=(offset := offset_for(y)))
    scores = X @ model.coef_[0] + model.intercept_ + offset
    assert_allclose(model.decision_function(X, offset=offset), scores)
    assert_allclose(model.decision_function(X, offset=2), scores - offset + 2)
    assert_allclose(model.predict_proba(X, offset=offset[:, None])[:, 1], expit(scores))
    assert_allclose(model.predict_log_proba(X, offset=list(offset))[:, 1], np.log(expit(scores)))
    assert_array_equal(model.predict(X, offset=offset), scores > 0)
    assert model.score(X, y, offset=offset) == np.mean((scores > 0) == y)


def test_an_offset_that_separates_the_classes_leaves_an_optimum():
    X, y, _, _ = problem_for("log_loss")
    model, offset = LinearClassifier(penalty=None), 12.0 * y - 6
    assert abs(distance(model.fit(X, y, offset=offset), X, y, None, offset)) < 1e-3


@pytest.mark.parametrize("scoring", [None, "r2", get_scorer("r2")], ids=["own", "name", "callable"])
def test_validation_rows_have_their_offsets(scoring):
    (X, y, exposure), (X_val, y_val, exposure_val) = claims(), claims(500, 1)
    model = sgd_model("poisson", early_stopping=True, scoring=scoring)
    held = {"X_val": X_val, "y_val": y_val}
    model.fit(X, y, offset=np.log(exposure), **held, offset_val=np.log(exposure_val))
    score = r2_score(y_val, model.predict(X_val, offset=np.log(exposure_val)))
    assert max(model.history_["validation_score"]) == pytest.approx(score)
    assert model.score(X_val, y_val, offset=np.log(exposure_val)) == pytest.approx(score)
    with pytest.raises(ValueError, match=r"offset_val.*training rows have an offset"):
        model.fit(X, y, offset=np.log(exposure), **held)


@pytest.mark.parametrize("scoring", [None, "neg_mean_poisson_deviance"])
def test_the_search_for_alpha_scores_with_the_offset(scoring):
    X, y, exposure = claims()
    model = LinearRegressor("poisson", alpha="auto", scoring=scoring)
    model.fit(X, y, offset=np.log(exposure))
    deviance = mean_poisson_deviance(y, model.predict(X, offset=np.log(exposure)))
    assert max(model.alpha_search_["score"]) * (1 if scoring else 2) == pytest.approx(
        -deviance, 0.02
    )


def test_a_classifiers_search_too():
    X, y, _, _ = problem_for("log_loss", 3000)
    model = SGDClassifier("log_loss", alpha="auto", random_state=0)
    model.fit(X, y, offset=(offset := 4 * offset_for(y)))
    loss = log_loss(y, model.predict_proba(X, offset=offset))
    assert max(model.alpha_search_["score"]) == pytest.approx(-loss, 0.03)


@pytest.mark.parametrize("kind", [SGDClassifier, LinearRegressor, SGDRegressor])
def test_a_model_warns_if_its_offset_is_forgotten(kind):
    X, y, _, _ = problem_for("log_loss")
    model = kind().fit(X, y, offset=offset_for(y))
    model.save(file := io.BytesIO())
    for each in (fastsgd.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model))):
        calls = [(each.predict, X), (each.score, X, y), (each.objective, X, y)]
        calls += [(each.decision_function, X)] if is_classifier(each) else []
        calls += [(each.partial_fit, X, y)] if hasattr(each, "partial_fit") else []
        for method, *arguments in calls:
            method(*arguments, offset=0)
            with pytest.warns(UserWarning, match="trained with an offset.*offset=0"):
                method(*arguments)
    with pytest.warns(UserWarning, match="offset, which the copy's scores will leave out"):
        fastsgd.to_sklearn(model)
    assert_array_equal(model.fit(X, y, offset=0).predict(X), model.predict(X, offset=0))


@pytest.mark.parametrize(
    ("offset", "message"),
    [
        (np.zeros(399), r"offset has shape \(399,\), but there are 400 rows"),
        (np.zeros((400, 2)), r"offset has shape \(400, 2\)"),
        (np.r_[0, np.nan, np.zeros(398)], "offset contains NaN in row 1"),
        (np.r_[-np.inf, np.zeros(399)], "infinity in row 0.*exposure, that must be above 0"),
        (np.ma.log(np.r_[1, 0, np.ones(398)]), "offset is masked in row 1"),
        (["a"] * 400, "offset must hold real numbers"),
        (np.ones(400, complex), "offset must hold real numbers"),
    ],
)
def test_bad_offsets(offset, message):
    X, y = plane()
    model = SGDRegressor().fit(X, y)
    before = model.predict(X)
    for call in (model.fit, model.partial_fit, model.score, model.objective):
        with pytest.raises(ValueError, match=message):
            call(X, y, offset=offset)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("multilabel", [False, True])
def test_several_outputs_take_none(multilabel):
    X, y, _, _ = problem_for("multinomial")
    y, model = np.eye(3, dtype=int)[y] if multilabel else y, SGDClassifier()
    with pytest.raises(ValueError, match="needs a model with one output, but this one has 3"):
        model.fit(X, y, offset=np.ones(len(X)))
    with pytest.raises(ValueError, match="one output"):
        model.fit(X, y, offset=0).predict(X, offset=1)


def test_a_third_class_cannot_join_a_model_with_an_offset():
    X, y, _, _ = problem_for("multinomial")
    model = SGDClassifier(grow=True).partial_fit(X[y < 2], y[y < 2], offset=1)
    for offset in (1, 0):
        with pytest.raises(ValueError, match="one output"):
            model.partial_fit(X, y, offset=offset)


def test_rare_claims_are_seen_to_be_hard_for_dual_steps():
    X, y, exposure = claims(20_000)
    y *= np.random.default_rng(0).random(len(y)) < 0.02
    model = sgd_model("poisson", alpha=1e-5).fit(X, y, offset=np.log(exposure))
    assert model.n_iter_ < 5 and distance(model, X, y, None, np.log(exposure)) < 0.01
