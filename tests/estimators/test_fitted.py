"""A fitted model is one value: later parameters leave it alone, and using it takes little room."""

import copy
import io
import pickle
import pickletools
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import fastsgd
from fastsgd import SGDClassifier, SGDRegressor
from tests.model_files import CASES, fitted, problem, scores, unpack


def reloaded(model):
    fastsgd.save(model, file := io.BytesIO())
    file.seek(0)
    return fastsgd.load(file)


def copies(model):
    return [model, reloaded(model), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]


@pytest.mark.parametrize("family", ["SGD", "Linear", "Polynomial", "FM", "Kernel"])
def test_later_parameters_change_no_prediction(family):
    X, y = problem("numbers")
    regressor = getattr(fastsgd, f"{family}Regressor")("poisson", alpha=0.1).fit(X, abs(y))
    expected = regressor.predict(X), regressor.objective(X, abs(y))
    for model in copies(regressor.set_params(loss="huber", alpha=5.0)):
        np.testing.assert_equal((model.predict(X), model.objective(X, abs(y))), expected)
        assert (model.loss, model.alpha) == ("huber", 5.0)

    X, y = problem("words")
    classifier = getattr(fastsgd, f"{family}Classifier")("log_loss", alpha=0.1)
    expected = classifier.set_params(multi_class="multinomial").fit(X, y).predict_proba(X)
    for model in copies(classifier.set_params(loss="hinge", multi_class="ovr")):
        assert_array_equal(model.predict_proba(X), expected)
    assert not hasattr(classifier.fit(X, y).set_params(loss="log_loss"), "predict_proba")


def test_a_file_keeps_the_loss_that_was_trained_with(tmp_path):
    model, X, y = fitted("sgd_scaled")
    model.set_params(n_jobs=2, eta0=0.5).save(tmp_path / "model")
    assert "fitted_parameters" not in unpack(tmp_path / "model")[0]
    model.set_params(loss="huber").save(tmp_path / "model")
    tree = unpack(tmp_path / "model")[0]
    assert (tree["version"], tree["fitted_parameters"]) == (3, {"loss": "squared_error"})
    model.partial_fit(X, y).save(tmp_path / "model")  # It has now been trained under the new loss.
    assert "fitted_parameters" not in unpack(tmp_path / "model")[0]


@pytest.mark.parametrize("case", CASES)
def test_a_pickle_names_no_class_but_the_estimator(case):
    model, X, _ = fitted(case)
    model.owner = "team"
    stored = pickle.dumps(model)
    texts = {value for _, value, _ in pickletools.genops(stored) if isinstance(value, str)}
    assert {text for text in texts if text.startswith("fastsgd.")} == {type(model).__module__}
    assert pickle.loads(stored).owner == "team"
    assert_array_equal(scores(pickle.loads(stored), X), scores(model, X))


def test_a_pickle_keeps_what_a_file_refuses():
    X, y = problem("two")
    days = np.array(["2024-01-01", "2024-06-01"], "datetime64[D]")
    model = SGDClassifier(random_state=0).fit(X, y)
    model.classes_, model.coef_[0, 0] = days, np.nan
    twin = pickle.loads(pickle.dumps(model))
    np.testing.assert_equal((twin.classes_, twin.coef_), (days, model.coef_))
    half = SGDRegressor()
    half.coef_ = [1.0, 2.0]
    twin = pickle.loads(pickle.dumps(half))
    twin.intercept_ = 1.0
    assert twin.predict([[1, 1]]) == 4


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_nothing_but_a_result_grows_with_rows_times_classes(monkeypatch):
    monkeypatch.setattr("fastsgd.models.model.BLOCK_SCORES", 1 << 14)
    rng, n_rows, n_classes = np.random.default_rng(0), 20_000, 200
    X = sp.random_array((n_rows, 30), density=0.1, format="csr", random_state=0)
    y = rng.integers(n_classes, size=n_rows)
    flags = sp.csr_array((np.ones(n_rows, np.int8), y, np.arange(n_rows + 1)))
    # Dual steps with validation rows would keep a dual for each row and class.
    settings = {"learning_rate": "adagrad", "max_iter": 1, "tol": None}
    one, many = (SGDClassifier("log_loss", **settings) for _ in range(2))
    for call in [
        lambda: one.fit(X, y, X_val=X, y_val=y),
        lambda: one.predict(X),
        lambda: one.score(X, y),
        lambda: one.objective(X, y),
        lambda: many.fit(X, flags, X_val=X, y_val=flags),
        lambda: many.score(X, flags),
        lambda: many.objective(X, flags),
    ]:
        assert peak_bytes(call) < 0.75 * n_rows * n_classes  # Not even a byte for each.
    assert_array_equal(one.predict(X), (X @ one.coef_.T + one.intercept_).argmax(axis=1))
    assert many.predict(X).dtype == np.int8
    assert many.score(X, flags) == (many.predict(X) == flags.toarray()).all(axis=1).mean()


@pytest.mark.parametrize("density", [0.05, 1.0])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_saving_copies_nothing_whole(method, density, tmp_path):
    X = sp.random_array((20, 100_000), density=density / 4, format="csr", random_state=0)
    model = SGDClassifier(max_iter=1, tol=None, learning_rate="adagrad")
    model.fit(X, np.arange(20))
    if method == "partial_fit":
        model.partial_fit(X[:2], [0, 1])
    assert peak_bytes(lambda: model.save(tmp_path / "model")) < 0.25 * 20 * 100_000 * 8
    assert_array_equal(fastsgd.load(tmp_path / "model").coef_, model.coef_)
