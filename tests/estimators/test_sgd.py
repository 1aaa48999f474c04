"""The estimators as scikit-learn and its users expect them."""

import pickle
import threading

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastsgd import SGDClassifier, SGDRegressor
from fastsgd.solvers.sgd.rules import STEP_RULES
from tests.samples import assert_same_model, logistic_problem, plane, sparse_rows

PAIRS = [(SGDClassifier, linear_model.SGDClassifier), (SGDRegressor, linear_model.SGDRegressor)]


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        SGDClassifier(),
        SGDClassifier("log_loss"),
        SGDClassifier("log_loss", multi_class="multinomial"),
        SGDRegressor(),
        SGDRegressor("poisson"),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("kind", "peer"), PAIRS)
@pytest.mark.parametrize("classes", [2, 3])
def test_has_all_of_scikit_learns_names_and_defaults(kind, peer, classes):
    pytest.importorskip("sklearn", minversion="1.8")  # Before it, eta0 had another default.
    assert (peer().get_params() | {"learning_rate": "auto"}).items() <= kind().get_params().items()
    X, y = logistic_problem(100, 4, classes=classes)
    ours, theirs = kind(random_state=0).fit(X, y), peer(random_state=0).fit(X, y)
    for name in dir(theirs):
        if not name.startswith("_") and name != "loss_functions" and hasattr(theirs, name):
            assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)), name


def test_meta_estimators():
    X, y = logistic_problem(600, 5, noise=0.3)
    labels, model = np.array(["no", "yes"])[y], SGDClassifier(random_state=0)
    grid = {"sgdclassifier__alpha": [1e-4, 1e3]}
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid).fit(X, labels)
    assert search.best_params_ == {"sgdclassifier__alpha": 1e-4}
    calibrated = CalibratedClassifierCV(model).fit(X, labels)
    assert ((calibrated.predict_proba(X)[:, 1] > 0.5) == y).mean() > 0.85
    selector = SelectFromModel(SGDRegressor(random_state=0), threshold=1.5).fit(*plane())
    assert selector.get_support().tolist() == [False, True, True]


@pytest.mark.parametrize("rule", STEP_RULES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [SGDClassifier, SGDRegressor])
def test_any_split_into_batches_gives_the_same_model(kind, dtype, rule):
    rng = np.random.default_rng(0)
    X, y = sparse_rows(rng, 300, 30).astype(dtype), rng.integers(3, size=300)
    weights = rng.random(300) * (rng.random(300) < 0.9)
    model = kind(penalty="elasticnet", alpha=0.01, average=40, learning_rate=rule, shuffle=False)
    extra = {"classes": [0, 1, 2]} if kind is SGDClassifier else {}
    model.loss = "hinge" if extra else "epsilon_insensitive"
    whole = clone(model).partial_fit(X, y, sample_weight=weights, **extra)
    for rows in np.split(np.arange(300), [1, 2, 39, 40, 170]):
        model.partial_fit(sp.csr_array(X[rows]), y[rows], sample_weight=weights[rows], **extra)
        assert np.isfinite(model.coef_).all()  # Looking must not disturb it.
        model = pickle.loads(pickle.dumps(model))
    assert_same_model(model, whole)


@pytest.mark.parametrize("rule", ["auto", "invscaling"])
def test_partial_fit_goes_on_from_fit(rule):
    X, y = logistic_problem(200, 5)
    model = SGDClassifier("log_loss", learning_rate=rule, shuffle=False, tol=None, max_iter=3)
    resumed = clone(model).set_params(max_iter=2).fit(X, y).partial_fit(X, y)
    assert_same_model(resumed, model.fit(X, y), 1e-3)
    assert resumed.t_ == model.t_ == 601
    assert resumed.history_["objective"] == pytest.approx(model.history_["objective"][-1:], 1e-3)


def test_partial_fit_guards_its_classes():
    X, y = logistic_problem(20, 3)
    with pytest.raises(ValueError, match="classes must be passed"):
        SGDClassifier().partial_fit(X, y)
    with pytest.raises(ValueError, match="'balanced' is not supported"):
        SGDClassifier(class_weight="balanced").partial_fit(X, y, [0, 1])
    model = SGDClassifier().partial_fit(X, y, [1, 0])
    with pytest.raises(ValueError, match="differs from the earlier"):
        model.partial_fit(X, y, [0, 1, 2])
    for stray in 2, 0.5, "a":
        with pytest.raises(ValueError, match="not among the classes"):
            model.partial_fit(X[:1], [stray])


@pytest.mark.parametrize("rule", ["auto", "invscaling", "ftrl"])
def test_a_warm_start_begins_at_the_given_model(rule):
    X, y = plane(30)
    X *= np.geomspace(0.01, 1, 30)[:, None]
    y = X @ [1.0, 2, 3] + 100
    model = SGDRegressor(learning_rate=rule, penalty=None, shuffle=False, max_iter=1, tol=None)
    start = np.array([1.0, 2, 3])
    model.fit(X, y, coef_init=start, intercept_init=100)
    assert_allclose([*model.coef_, *model.intercept_], [1, 2, 3, 100], atol=1e-9)
    assert_allclose(model.set_params(warm_start=True).fit(X, y).coef_, start, atol=1e-9)
    assert not np.allclose(
        model.set_params(warm_start=False, max_iter=4).fit(X, y).coef_, start, atol=1e-3
    )
    with pytest.raises(ValueError, match=r"coef_init has shape \(2,\)"):
        model.fit(X, y, coef_init=[1, 2])


def test_a_warm_start_forgets_columns_that_are_gone():
    X, y = plane()
    model = SGDRegressor(warm_start=True, random_state=0).fit(X, y)
    assert model.fit(X * [1, 1, 0], y).coef_[2] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("rule", ["auto", "invscaling"])
@pytest.mark.parametrize("in_place", [False, True])
def test_edited_coefficients_take_effect(rule, in_place):
    X, y = plane()
    model = SGDRegressor(learning_rate=rule, random_state=0).partial_fit(X, y)
    if in_place:
        model.coef_[:], model.intercept_[:] = -1, 5
    else:
        model.coef_, model.intercept_ = -np.ones(3), np.array([5.0])
    edited = 5 - X.sum(axis=1)
    assert_allclose(model.predict(sp.csr_array(X)), edited)
    assert_allclose(model.partial_fit(X[:5], edited[:5]).coef_, -1, atol=1e-3)


@pytest.mark.parametrize(
    "change", [{"learning_rate": "invscaling"}, {"penalty": "l1"}, {"alpha": 1e-3}]
)
def test_parameters_may_change_between_batches(change):
    X, y = plane()
    model = SGDRegressor(random_state=0).partial_fit(X, y).set_params(**change)
    assert model.partial_fit(X[:20], y[:20]).score(X, y) > 0.99
    assert model.t_ == 421


@pytest.mark.parametrize("classes", [2, 3])
def test_sparsify(classes):
    X, y = logistic_problem(200, 10, classes=classes)
    model = SGDClassifier(penalty="l1", alpha=0.05, random_state=0).fit(X, y)
    coef, scores, objective = model.coef_, model.decision_function(X), model.objective(X, y)
    assert model.sparsify().coef_.format == "csr"
    assert model.coef_.nnz == np.count_nonzero(coef) < coef.size
    assert_allclose(model.decision_function(X), scores, atol=1e-12)
    assert model.objective(X, y) == pytest.approx(objective)
    assert_array_equal(model.densify().coef_, coef)
    assert 0 < abs(model.partial_fit(X[:1], y[:1]).coef_ - coef).max() < 2
    with pytest.raises(NotFittedError):
        SGDClassifier().sparsify()


@pytest.mark.parametrize(
    "params",
    [
        {"eta0": 0.1},
        {"power_t": 0.3},
        {"eta0": 0.1, "learning_rate": "optimal", "alpha": 0.1},
        {"power_t": 0.3, "learning_rate": "adagrad"},
        {"sampling": "block", "shuffle": False},
        {"stopping": "weights", "early_stopping": True},
    ],
)
def test_an_ignored_parameter_warns(params):
    with pytest.warns(UserWarning, match=f"{next(iter(params))}=.* is ignored with") as caught:
        SGDClassifier(max_iter=2, tol=None, **params).fit(*logistic_problem(200, 3))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"alpha": -1}, "'alpha' parameter .* at least 0"),
        ({"alpha": np.nan}, "'alpha' parameter"),
        ({"loss": "poisson"}, "'loss' parameter .* one of 'hinge'"),
        ({"max_iter": 1.5}, "'max_iter' parameter"),
        ({"n_jobs": 0}, "'n_jobs' parameter"),
        ({"multi_class": "multinomial"}, "needs loss='log_loss'"),
        ({"learning_rate": "pa1", "loss": "log_loss"}, "only works with loss='hinge'"),
        ({"learning_rate": "optimal", "alpha": 0}, "alpha must be above 0"),
        ({"penalty": "elasticnet", "l1_ratio": None}, "l1_ratio must be set"),
        ({"class_weight": {"0": 2}}, r"names \['0'\], which are not classes"),
        ({"class_weight": {0: -1}}, "not negative"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        SGDClassifier(**params).fit(*logistic_problem(20, 3))


def test_negative_counts_are_refused():
    with pytest.raises(ValueError, match="row 1 is negative"):
        SGDRegressor("poisson").fit([[1], [2]], [0, -1])


def test_verbose_draws_a_bar(capsys):
    model = SGDRegressor(max_iter=3, tol=None)
    model.fit(*plane())
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=1).fit(*plane())
    assert "100%" in capsys.readouterr().err


def test_predicting_during_a_refit_gives_the_old_or_the_new_answer():
    X, y = logistic_problem(200, 5)
    problems = [(X, y), (-X, np.arange(200) % 3 + 10)]
    model = SGDClassifier(max_iter=1, tol=None, random_state=0)
    answers = [model.fit(*problem).predict(X).tolist() for problem in problems]
    refitting = threading.Thread(target=lambda: [model.fit(*p) for p in problems * 50])
    refitting.start()
    while refitting.is_alive():
        assert model.predict(sp.csr_array(X)).tolist() in answers
