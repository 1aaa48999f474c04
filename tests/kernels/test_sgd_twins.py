"""Seeded property tests: each kernel takes the same steps as its dense, eager twin."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import linear_model

from fastsgd import SGDClassifier, SGDRegressor, reference
from fastsgd.core.constant import best_constant
from fastsgd.core.loss import LOSSES
from fastsgd.estimators.attributes import fitted_of
from fastsgd.solvers.sgd import divergence
from fastsgd.solvers.sgd.rules import READERS, STEP_RULES
from fastsgd.solvers.sgd.scaled import ScaledSGD
from tests.samples import posed, signs, sparse_rows

pytestmark = pytest.mark.filterwarnings("ignore:The model is poor")
EPOCHS = 2


def random_case(rule, seed):
    rng = np.random.default_rng([seed, STEP_RULES.index(rule)])

    def pick(*options):
        return options[rng.integers(len(options))]

    X = sparse_rows(rng, 50, pick(3, 20, 45))
    X = pick(X / 4, X / 4, (X != 0) * 1.0, X * 10.0 ** rng.integers(-3, 1, X.shape))
    task = ("regression", "binary", "multiclass", "regression", "multilabel")[seed % 5]
    regression = task == "regression"
    losses = [n for n, t in LOSSES.items() if (t.regresses if regression else t.classifies)]
    model = (SGDRegressor if regression else SGDClassifier)(
        pick(*losses),
        learning_rate=rule,
        penalty=pick(None, "l2", "l1", "elasticnet"),
        alpha=pick(0.003, 0.05),
        l1_ratio=0.4,
        average=pick(False, False, True, 30, 1000),
        fit_intercept=pick(True, True, False),
        epsilon=0.3,
        shuffle=False,
        tol=None,
        max_iter=EPOCHS,
    )
    if rule in READERS["eta0"]:
        model.eta0 = 0.02
    if rule == "optimal" and not LOSSES[model.loss].bounded_slope:
        model.alpha = 30.0
    if rule in ("pa1", "pa2"):
        model.loss = "epsilon_insensitive" if regression else "hinge"
    if regression:
        y, model.quantile = rng.gamma(2, size=50), 0.3
    elif task == "multilabel":
        y = rng.integers(2, size=(50, pick(2, 7)))
    else:
        y = rng.permutation(50) % (2 if task == "binary" else pick(3, 8, 31))
        if task == "multiclass" and not rule.startswith("pa") and pick(True, False):
            model.set_params(loss="log_loss", multi_class="multinomial")
    return model, X, y, pick(None, rng.uniform(0.5, 2, 50) * (rng.random(50) < 0.8) * 7)


def twin_of(model, X, y, weights, streaming):
    regression = isinstance(model, SGDRegressor)
    Y = y[:, None] if regression else signs(y)
    problem, targets = posed(model, y, weights)
    loss, penalty = problem.loss, problem.penalty
    start = best_constant(loss, targets.take(targets.counted_rows()), model.fit_intercept)[0]
    if streaming:
        first = Y[0 if weights is None else np.flatnonzero(weights)[0]]
        start = (np.log(first) if loss.power else first) * regression
    twins = {
        "auto": partial(reference.auto_sgd, half_life=model.half_life),
        "adagrad": partial(reference.adagrad, eta0=model.eta0),
        "ftrl": partial(reference.ftrl, eta0=model.eta0),
    }
    schedule = {name: getattr(model, name) for name in ("eta0", "power_t", "alpha")}
    scheduled = partial(reference.scheduled_sgd, schedule=model.learning_rate, **schedule)
    return twins.get(model.learning_rate, scheduled)(
        X,
        Y,
        list(range(len(X))) * EPOCHS,
        loss=loss.name,
        parameter=loss.parameter,
        l1=penalty.l1,
        l2=penalty.l2,
        regression=regression,
        fit_intercept=model.fit_intercept,
        intercept=start * model.fit_intercept,
        sample_weight=weights,
        average=int(model.average),
        streaming=streaming,
    )


def assert_matches(model, twin, tolerance=1e-9):
    weights, intercept = twin
    assert_allclose(np.atleast_2d(model.coef_).T, weights, rtol=tolerance, atol=tolerance)
    assert_allclose(model.intercept_, intercept, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("rule", STEP_RULES)
def test_fit(isa, rule):
    for seed in range(25):
        model, X, y, weights = random_case(rule, seed)
        model.fit(sp.csr_array(X), y, sample_weight=weights)
        assert_matches(model, twin_of(model, X, y, weights, streaming=False))


@pytest.mark.parametrize("rule", STEP_RULES)
def test_partial_fit_in_uneven_batches(isa, rule):
    for seed in range(25, 40):
        model, X, y, weights = random_case(rule, seed)
        classes = {} if isinstance(model, SGDRegressor) else {"classes": np.unique(y)}
        for rows in np.split(np.arange(50 * EPOCHS) % 50, [1, 2, 9, 60]):
            batch_weights = None if weights is None else weights[rows]
            model.partial_fit(X[rows], y[rows], sample_weight=batch_weights, **classes)
        # A regression's first slope is rounding noise, which AdaGrad divides by 1e-10.
        tolerance = 1e-6 if rule == "adagrad" else 1e-9
        assert_matches(model, twin_of(model, X, y, weights, streaming=True), tolerance)


@pytest.mark.parametrize("half_life", [None, 3, 40])
def test_forgetting(isa, half_life):
    """The targets flip halfway. The shortest half-life makes the kernel fold its gains."""
    gains = []
    for seed in range(55, 63):
        model, X, y, _ = random_case("auto", seed)
        if isinstance(model, SGDRegressor):
            classes, y = {}, np.r_[y, y + 9]
        else:
            classes, y = {"classes": np.unique(y)}, np.r_[y, y[::-1]]
        X = np.r_[X, X]
        if model.loss in ("hinge", "perceptron", "epsilon_insensitive", "quantile"):
            model.loss = (
                "squared_error"  # Their steps land on a kink, where rounding picks the side.
            )
        model.set_params(half_life=half_life)
        for _ in range(EPOCHS):
            model.partial_fit(X, y, **classes)
        assert_matches(model, twin_of(model, X, y, None, streaming=True), 1e-7)
        gains.append(fitted_of(model).learner.clock["gain"])
    assert max(gains) > 1


@pytest.mark.parametrize("rule", STEP_RULES)
def test_float32(isa, rule):
    for seed in range(40, 55):
        model, X, y, weights = random_case(rule, seed)
        if rule == "auto" and isinstance(model, SGDClassifier) and model.multi_class == "ovr":
            model.loss = "log_loss"  # Its steps land on a kink, where rounding picks the side.
        if rule == "optimal":
            model.alpha = max(model.alpha, 0.3)  # Huge steps amplify rounding without limit.
        X = X.astype(np.float32)
        model.fit(X, y, sample_weight=weights)
        assert model.coef_.dtype == np.float32
        twin = twin_of(model, X.astype(float), y, weights, streaming=False)
        assert_matches(model, twin, 2e-4 * max(abs(twin[0]).max(), 1))


@pytest.mark.parametrize("average", [False, True, 20])
@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
@pytest.mark.parametrize("decay", [0.3, 0.99, 1.0, 3.0])
@pytest.mark.parametrize("classes", [2, 5])
def test_forced_rescales(isa, monkeypatch, classes, decay, penalty, average):
    folds, fold = [], ScaledSGD._fold
    monkeypatch.setattr(ScaledSGD, "_fold", lambda learner: folds.append(fold(learner)))
    monkeypatch.setattr(divergence, "RUINED", np.inf)
    X, y = sparse_rows(np.random.default_rng(0), 50, 20), np.arange(50) % classes
    model = SGDClassifier("log_loss", penalty=penalty, l1_ratio=0.01, average=average)
    model.set_params(learning_rate="constant", eta0=0.5, alpha=2 * decay)
    model.set_params(shuffle=False, tol=None, max_iter=EPOCHS).fit(X, y)
    assert len(folds) >= 2
    assert_matches(model, twin_of(model, X, y, None, streaming=False))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("params", [{}, {"learning_rate": "constant", "average": True}])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_rows_longer_than_the_scratch(isa, params, penalty, dtype):
    X = np.random.default_rng(0).normal(0, 0.02, (6, 4200)).astype(dtype)
    y = np.arange(6) % 2
    model = SGDClassifier("log_loss", penalty=penalty, shuffle=False, tol=None, max_iter=EPOCHS)
    model.set_params(**params).fit(X, y)
    twin = twin_of(model, X.astype(float), y, None, streaming=False)
    assert_matches(model, twin, 1e-9 if dtype == np.float64 else 1e-3)


@pytest.mark.parametrize("rule", ["optimal", "constant", "invscaling", "pa1", "pa2"])
@pytest.mark.parametrize("penalty", [None, "l2"])
@pytest.mark.parametrize("classes", [2, 4])
def test_same_steps_as_scikit_learn(rule, penalty, classes):
    if rule in ("pa1", "pa2"):
        pytest.importorskip("sklearn", minversion="1.8")  # Its SGD had no such rules before.
    X, y = np.random.default_rng(0).normal(size=(80, 6)), np.arange(80) % classes
    params = {"learning_rate": rule, "penalty": penalty, "alpha": 0.01, "fit_intercept": False}
    params |= {"shuffle": False, "tol": None, "max_iter": 3, "eta0": 0.01}
    ours, theirs = SGDClassifier(**params).fit(X, y), linear_model.SGDClassifier(**params).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert (ours.t_, ours.n_iter_) == (theirs.t_, theirs.n_iter_)
