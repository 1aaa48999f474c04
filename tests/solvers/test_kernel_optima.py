"""Every way of fitting a kernel model, against optima found on the whole Gram matrix."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR

from fastsgd import (
    KernelClassifier,
    KernelRegressor,
    LinearClassifier,
    LinearRegressor,
    make_model,
    reference,
)
from fastsgd.core.gram import KERNELS, Kernel
from fastsgd.core.rows import checked_rows
from fastsgd.core.sums import Point
from fastsgd.core.targets import Targets
from fastsgd.solvers.kernel import dual
from fastsgd.solvers.kernel.features import FeatureCache
from fastsgd.solvers.kernel.landmarks import span
from fastsgd.solvers.kernel.streamed import StreamedSums
from tests.samples import logistic_problem, loss_named, optimum, signs

CLASSIFYING = ["hinge", "squared_hinge", "modified_huber", "log_loss"]
REGRESSING = ["squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"]
LOSSES = [*CLASSIFYING, *REGRESSING, "quantile", "poisson", "gamma", "tweedie"]
KINKED = ["hinge", "epsilon_insensitive", "quantile"]
WAYS = {
    "exact": {},
    "working sets": {"cache_size": 0.02},
    "landmarks": {"n_components": 40},
    "streamed": {"n_components": 40, "cache_size": 0.005},
}


def wave(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=n_rows)


def problem(loss, n_rows):
    X, y = wave(n_rows)
    if loss in CLASSIFYING:
        return X, np.where(y > 0.3, 1.0, -1.0)
    if loss in ("poisson", "gamma", "tweedie"):
        return X, np.floor(np.exp(y / 2)) + 0.3 * (loss == "gamma")
    return X, y + 5


def features_of(model, X):
    basis = X if model.n_components is None else X[model.support_]
    across, among = (reference.gram(A, basis, model.kernel, model.gamma_) for A in (X, basis))
    return reference.landmark_features(across, among)


@pytest.fixture
def way(request, monkeypatch):
    if request.param == "working sets":
        monkeypatch.setattr(dual, "WORKING_ROWS", 40)
    return WAYS[request.param]


@pytest.mark.parametrize("way", WAYS, indirect=True)
@pytest.mark.parametrize("plain", [True, False], ids=["plain", "weights, no intercept"])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_reaches_its_optimum(loss, plain, way):
    X, y = problem(loss, 130)
    weights = None if plain else np.random.default_rng(1).integers(0, 4, 130) * 1.0
    kinds = (KernelClassifier, LinearClassifier)
    params = {"alpha": 0.003, "fit_intercept": plain}
    if loss not in CLASSIFYING:
        kinds, params = (KernelRegressor, LinearRegressor), params | {"quantile": 0.8, "power": 1.3}
    model = kinds[0](loss, **params, **way).fit(X, y, weights)
    features, value = features_of(model, X), model.objective(X, y, weights)
    if plain and loss not in KINKED:
        best = optimum(features, y[:, None], loss=loss, l2=0.003)
    else:
        twin = kinds[1](loss, tol=1e-7, **params).fit(features, y, weights)
        best = twin.objective(features, y, weights)
    assert -1e-6 <= value / best - 1 <= model.gap_ + 1e-6 <= 1.01e-4
    assert model.history_["objective"][-1] == pytest.approx(value)


@pytest.mark.parametrize("way", WAYS, indirect=True)
@pytest.mark.parametrize("form", ["ovr", "multinomial", "multilabel"])
def test_several_outputs(form, way):
    X, y = logistic_problem(90, 3, classes=3)
    y = np.column_stack([y == 0, y < 2, X[:, 0] > 0]) * 1 if form == "multilabel" else y
    loss = "multinomial" if form == "multinomial" else "log_loss"
    params = {"alpha": 0.01, "multi_class": "multinomial" if form == "multinomial" else "ovr"}
    way = way if "n_components" in way or form != "multinomial" else {}
    model = KernelClassifier("log_loss", n_jobs=2, **params, **way).fit(X, y)
    best = optimum(features_of(model, X), signs(y), loss=loss, l2=0.01)
    assert model.objective(X, y) == pytest.approx(best, rel=1.01e-4)
    coefficients = np.zeros((90, 3))
    coefficients[model.support_] = model.dual_coef_.T
    K = reference.gram(X, X, gamma=model.gamma_)
    value, _ = reference.kernel_objective(
        K, signs(y), coefficients, model.intercept_, loss=loss, l2=0.01
    )
    assert model.objective(X, y) == pytest.approx(value)


@pytest.mark.parametrize("kernel", KERNELS)
def test_matches_scikit_learn(kernel):
    (X, y), unseen = wave(120), wave(30, seed=1)[0]
    gamma = 1 / (3 * X.var())
    K, across = (reference.gram(A, X, kernel, gamma) for A in (X, unseen))
    params = {"kernel": kernel, "alpha": 1 / (120 * 2)}

    ours = KernelClassifier(**params).fit(X, y > 0)
    peer = SVC(C=2, kernel="precomputed", tol=1e-8).fit(K, y > 0)
    assert_allclose(ours.decision_function(unseen), peer.decision_function(across), atol=2e-3)
    assert_array_equal(ours.support_, np.sort(peer.support_))

    ours = KernelRegressor("epsilon_insensitive", **params).fit(X, y)
    peer = SVR(C=2, kernel="precomputed", tol=1e-8).fit(K, y)
    assert_allclose(ours.predict(unseen), peer.predict(across), atol=2e-3)

    ours = KernelRegressor(fit_intercept=False, **params).fit(X, y)
    peer = KernelRidge(alpha=120 * ours.alpha, kernel="precomputed").fit(K, y)
    assert_allclose(ours.predict(unseen), peer.predict(across), atol=2e-3)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernel_regression_has_the_smallest_norm(kernel, fit_intercept):
    (X, y), unseen = wave(40), wave(10, seed=1)[0]
    X, y = np.vstack([X, X[:5]]), np.r_[y, y[:5] + 1]
    model = make_model("kernel_regression", kernel=kernel, gamma=1.0, fit_intercept=fit_intercept)
    K = reference.gram(X, X, kernel)
    centring = np.eye(45) - fit_intercept / 45
    a = np.linalg.pinv(centring @ K @ centring, 1e-11) @ centring @ y
    expected = reference.gram(unseen, X, kernel) @ a + fit_intercept * (y - K @ a).mean()
    assert_allclose(model.fit(X, y).predict(unseen), expected, atol=1e-5)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_unscaled_columns_do_not_stall_a_linear_kernel(loss):
    X, y = logistic_problem(300, 4)
    X = X * [1, 10, 100, 1000] + 50
    model = KernelClassifier(loss, kernel="linear").fit(X, y)
    best = LinearClassifier(loss, tol=1e-7).fit(X, y).objective(X, y)
    assert model.objective(X, y) == pytest.approx(best, rel=1.01e-4)


@pytest.mark.parametrize("loss", ["log_loss", "multinomial"])
def test_streamed_derivatives_by_finite_differences(loss):
    rng, outputs = np.random.default_rng(0), 3 if loss == "multinomial" else 1
    X, y = logistic_problem(2100, 3, classes=3)
    targets = Targets.of_classes(y if outputs > 1 else y > 0, max(outputs, 2), rng.random(2100))
    landmarks = span(Kernel("rbf", 0.5, 1, 0), sp.csr_array(X[:4]), 4)
    cache = FeatureCache(landmarks, landmarks.basis.read(checked_rows(X)), np.dtype(float), 0)
    sums = StreamedSums(cache, targets, loss_named(loss), threads=2)
    start, direction = rng.normal(size=(2, 5, outputs))

    def at(flat):
        return sums.evaluate(Point(flat.reshape(5, outputs)))

    gradient = approx_fprime(start.ravel(), lambda flat: at(flat).loss, 1e-7)
    hessian = approx_fprime(start.ravel(), lambda flat: at(flat).gradient.ravel(), 1e-7)
    point = Point(start)
    assert_allclose(at(start).gradient.ravel(), gradient, atol=1e-3)
    product = sums.hessian_product(point, direction)
    assert_allclose(product.ravel(), hessian @ direction.ravel(), atol=1e-3)
    assert_allclose(sums.diagonal(point)[..., 1].ravel(), hessian.diagonal(), atol=1e-3)
    if outputs == 1:
        assert_allclose(sums.hessian(point), hessian, atol=1e-3)


@pytest.mark.parametrize("alpha", [1e-3, 1e-8])
def test_the_cache_size_does_not_change_a_landmark_model(alpha):
    X, y = problem("hinge", 3000)
    values = [
        KernelClassifier(alpha=alpha, n_components=70, cache_size=size).fit(X, y).objective(X, y)
        for size in (256, 0.2, 1e-6)
    ]
    assert_allclose(values, values[0], rtol=1e-4)


@pytest.mark.parametrize(("n_rows", "n_components"), [(6000, None), (40_000, 200)])
def test_memory_is_bounded(n_rows, n_components):
    X, y = problem("hinge", n_rows)
    model = KernelClassifier(n_components=n_components, cache_size=2, tol=0.01)
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 18e6  # The matrices would take 288 MB and 64 MB.
    assert len(model.support_) < n_rows / 2
