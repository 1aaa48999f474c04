"""The polynomial and FM kernels against enumerated monomials, on every instruction set."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_regressor
from sklearn.preprocessing import PolynomialFeatures

from fastsgd import FMClassifier, FMRegressor, PolynomialClassifier, PolynomialRegressor, reference
from fastsgd._kernels import nonlinear_scores
from fastsgd.core.constant import best_constant
from fastsgd.core.loss import LOSSES
from fastsgd.core.rows import checked_rows
from fastsgd.models.factorized import Factorized
from fastsgd.models.polynomial import Polynomial
from fastsgd.reference.polynomial import bucket, monomials
from tests.model_files import scores
from tests.samples import posed, signs, sparse_rows

pytestmark = pytest.mark.filterwarnings("ignore:The model is poor")
ROWS, EPOCHS = 20, 2
TOLERANCES = {np.float64: 1e-8, np.float32: 2e-3}


def random_case(kinds, seed, widths):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    X = sparse_rows(rng, ROWS, pick(*widths))
    X = pick(X, (X != 0) * 1.0, X * 10.0 ** rng.integers(-1, 1, X.shape))
    task = ("regression", "binary", "multiclass", "regression", "multilabel")[seed % 5]
    regression = task == "regression"
    losses = [n for n, t in LOSSES.items() if (t.regresses if regression else t.classifies)]
    dtype = pick(np.float64, np.float64, np.float32)
    if dtype == np.float32:  # Rounding can put a score on the other side of a kink.
        losses = ["squared_error" if regression else "log_loss"]
    model = kinds[regression](
        pick(*losses),
        degree=pick(2, 2, 3, 4),
        interaction_only=pick(True, False),
        penalty=pick(None, "l2", "l1", "elasticnet"),
        alpha=pick(0.003, 0.05),
        fit_intercept=pick(True, True, False),
        shuffle=False,
        tol=None,
        max_iter=EPOCHS,
        random_state=seed,
    )
    if regression:
        y = rng.gamma(2, size=ROWS) * pick(0.3, 3)
    elif task == "multilabel":
        y = rng.integers(2, size=(ROWS, 3))
    else:
        y = rng.permutation(ROWS) % (2 if task == "binary" else pick(3, 5))
        if task == "multiclass" and pick(True, False):
            model.set_params(loss="log_loss", multi_class="multinomial")
    weights = pick(None, rng.uniform(0.5, 2, ROWS) * (rng.random(ROWS) < 0.8))
    return model, X.astype(dtype), y, weights, pick


def train(model, X, y, weights, streaming):
    if not streaming:
        return model.fit(sp.csr_array(X), y, sample_weight=weights)
    classes = {} if is_regressor(model) or y.ndim == 2 else {"classes": np.unique(y)}
    for part in np.split(np.arange(ROWS), [3, 4, 11]) * EPOCHS:
        batch_weights = None if weights is None else weights[part]
        model.partial_fit(sp.csr_array(X[part]), y[part], sample_weight=batch_weights, **classes)
    return model


def twin_of(model, features, y, weights, streaming, factors=None):
    regression = is_regressor(model)
    Y = y[:, None] if regression else signs(y)
    problem, targets = posed(model, y, weights)
    loss, penalty = problem.loss, problem.penalty
    start = best_constant(loss, targets.take(targets.counted_rows()), model.fit_intercept)[0]
    if streaming:
        first = Y[0 if weights is None else np.flatnonzero(weights)[0]]
        start = (np.log(first) if loss.power else first) * regression
    return reference.auto_sgd(
        features,
        Y,
        list(range(ROWS)) * EPOCHS,
        factors=factors,
        loss=loss.name,
        parameter=loss.parameter,
        l1=penalty.l1,
        l2=penalty.l2,
        regression=regression,
        fit_intercept=model.fit_intercept,
        intercept=start * model.fit_intercept,
        sample_weight=weights,
        streaming=streaming,
    )


def assert_close(actual, expected, dtype):
    assert_allclose(actual, expected, rtol=TOLERANCES[dtype.type], atol=TOLERANCES[dtype.type])


@pytest.mark.parametrize("mode", ["fit", "partial_fit", "hashed"])
def test_polynomial_steps(isa, mode):
    for seed in range(20):
        kinds = PolynomialClassifier, PolynomialRegressor
        model, X, y, weights, pick = random_case(kinds, seed, (1, 4, 8))
        if mode == "hashed":  # So few buckets that most rows collide with themselves.
            model.n_buckets = pick(1, 7, 100)
        train(model, X, y, weights, mode != "fit")
        features = reference.polynomial_features(
            X.astype(float), model.degree, model.interaction_only, model.n_buckets_
        )
        coef, intercept = twin_of(model, features, y, weights, mode != "fit")
        found = scores(model, X[:1]).reshape(1, -1)
        found = np.log(found) if LOSSES[model.loss].power else found
        assert_close(found, features[:1] @ coef + intercept, X.dtype)
        assert_close(np.atleast_2d(model.coef_).T, coef, X.dtype)
        assert_close(model.intercept_, intercept, X.dtype)


@pytest.mark.parametrize("streaming", [False, True])
def test_factorized_steps(isa, streaming):
    for seed in range(20):
        model, X, y, weights, pick = random_case((FMClassifier, FMRegressor), seed, (2, 4, 5))
        model.n_factors = pick(1, 5, 16, 19)
        train(model, X, y, weights, streaming)
        shape = len(model.intercept_), X.shape[1], model.n_factors
        steps = reference.FactorSteps(shape, model.degree, model.interaction_only, seed)
        coef, intercept = twin_of(model, X.astype(float), y, weights, streaming, steps)
        assert_close(model.factors_, steps.mean(), X.dtype)
        assert_close(np.atleast_2d(model.coef_).T, coef, X.dtype)
        assert_close(model.intercept_, intercept, X.dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize(("width", "degree"), [(45, 1), (45, 2), (20, 3), (3, 7), (1, 3)])
def test_monomials_are_in_scikit_learns_order(isa, width, degree, distinct, dtype):
    rng = np.random.default_rng(0)
    X = sparse_rows(rng, 30, width).astype(dtype)
    expand = PolynomialFeatures(degree, interaction_only=distinct, include_bias=False)
    features = expand.fit_transform(X.astype(float))
    weights = rng.normal(size=(features.shape[1], 3)).astype(dtype)
    found = Polynomial(width, degree, distinct).scorer(X, weights, 1)(0, 30)
    assert_close(found, features @ weights, X.dtype)


@pytest.mark.parametrize("n_buckets", [3, 1000, 5000, 2**31 - 1])
def test_hashed_rows_have_distinct_columns_and_lose_nothing(isa, n_buckets):
    x = np.random.default_rng(0).uniform(1, 2, 70)
    function = Polynomial(70, 2, False, n_buckets)
    rows = checked_rows(x[None])
    space, offsets = function.workspace(rows), np.zeros(2, np.int64)
    columns, values = np.zeros(function.count(70), np.int32), np.zeros(function.count(70))
    nonlinear_scores.expand(rows, space, offsets, columns, values)
    expected = {}
    for term in monomials(70, 2, False):
        at = bucket(term, n_buckets)
        expected[at] = expected.get(at, 0) + x[list(term)].prod()
    assert_array_equal(columns[: offsets[1]], list(expected))
    assert_allclose(values[: offsets[1]], list(expected.values()))


def test_hash_collides_as_often_as_a_random_one():
    terms = [(i, j) for i in range(0, 6000, 7) for j in range(i, 6000, 13)]
    distinct = len({bucket(term, 2**18) for term in terms})
    assert distinct == pytest.approx(2**18 * -np.expm1(-len(terms) / 2**18), rel=0.03)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize(("degree", "n_factors"), [(2, 31), (3, 16), (6, 3)])
def test_factorized_scores(isa, degree, n_factors, distinct, dtype):
    rng = np.random.default_rng(0)
    X = sparse_rows(rng, 8, 5, density=0.6).astype(dtype)
    weights = rng.normal(0, 0.5, (5, 2, 1 + n_factors)).astype(dtype)
    factors = weights[..., 1:].swapaxes(0, 1).astype(float)
    expected = [reference.interactions(x, factors, degree, distinct)[0] for x in X]
    found = Factorized(5, degree, n_factors, distinct).scorer(X, weights, 1)(0, 8)
    assert_close(found, X @ weights[..., 0] + expected, X.dtype)


def finite_differences(function, at):
    steps = 1e-6 * np.eye(at.size).reshape(at.size, *at.shape)
    return np.reshape([(function(at + h) - function(at - h)) / 2e-6 for h in steps], at.shape)


@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize("degree", [2, 3, 5])
def test_gradients_are_those_of_the_kernels_scores(degree, distinct):
    """The step tests tie the kernels' gradients to these of the twins."""
    rng = np.random.default_rng(degree)
    x = rng.normal(size=5) * [1, 1, 0, 1, 1]
    rows, weights = checked_rows(x[None]), rng.normal(size=(5, 1, 4))
    function = Factorized(5, degree, 3, distinct)
    slopes = finite_differences(lambda w: function.score(rows, w, np.int32([0])).item(), weights)[
        :, 0
    ]
    gradient = reference.interactions(x, weights[None, :, 0, 1:], degree, distinct)[1][0]
    assert_allclose(slopes, np.c_[x, gradient], atol=1e-5)

    polynomial = Polynomial(5, degree, distinct)
    weights = rng.normal(size=(polynomial.n_weights, 1))
    slopes = finite_differences(lambda w: polynomial.score(rows, w, np.int32([0])).item(), weights)
    assert_allclose(slopes.T, reference.polynomial_features(x[None], degree, distinct), atol=1e-5)
