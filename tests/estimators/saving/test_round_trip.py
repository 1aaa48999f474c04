import errno
import os
import pickle
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError

import fastsgd
from fastsgd import LinearRegressor, SGDClassifier, SGDRegressor
from fastsgd.estimators.attributes import fitted_of
from tests.model_files import CASES, FEW, fitted, problem, scores, unpack


@pytest.fixture
def reload(tmp_path):
    def save_and_load(model, **options):
        model.save(tmp_path / "model", **options)
        return fastsgd.load(tmp_path / "model")

    return save_and_load


def public_attributes(model):
    names = [n for n in dir(model) if n.endswith("_") and n[0] != "_" and hasattr(model, n)]
    values = {name: getattr(model, name) for name in names}
    return {name: v.toarray() if sp.issparse(v) else v for name, v in values.items()}


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_loaded_model_is_the_same(case, compact, reload):
    model, X, y = fitted(case)
    loaded = reload(model, compact=compact)
    assert type(loaded) is type(model)
    for rows in (X, X.toarray(), X[:1]):
        np.testing.assert_array_equal(scores(loaded, rows), scores(model, rows), strict=True)
        np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows), strict=True)
    assert loaded.objective(X, y) == model.objective(X, y)
    np.testing.assert_equal(loaded.get_params(), model.get_params())
    expected = public_attributes(model)
    if compact:
        expected["history_"] = {name: [] for name in model.history_}
    np.testing.assert_equal(public_attributes(loaded), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(loaded)).predict(X), model.predict(X))


def assert_resumes(model, target, itemsize, reload):
    loaded = reload(model)
    # What the learner holds and the file does not would be lost here.
    held, stored = (vars(fitted_of(each).learner) for each in (model, loaded))
    held, stored = (each | asdict(each["stream"]) for each in (held, stored))
    for name in held.keys() - {"weights", "stream", "flowing", "fresh_until", "probe"}:
        np.testing.assert_equal(stored[name], held[name], name)
    for seed in (1, 2, 3):
        X, y = problem(target, itemsize, seed, n_rows=40)
        model.partial_fit(X * seed, y)
        loaded = reload(loaded.partial_fit(X * seed, y))
        np.testing.assert_array_equal(scores(loaded, X), scores(model, X))
    np.testing.assert_array_equal(loaded.coef_, model.coef_)


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith(("sgd", "poly", "fm"))])
def test_partial_fit_resumes_exactly(case, reload, isa):
    assert_resumes(fitted(case)[0], *CASES[case][2:], reload)


@pytest.mark.parametrize("average", [False, True, 100])
@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet"])
@pytest.mark.parametrize("rule", ["auto", "adagrad", "ftrl", "optimal", "adaptive"])
def test_every_rule_resumes_exactly(rule, penalty, average, reload):
    X, y = problem("words", 4)
    model = SGDClassifier("log_loss", learning_rate=rule, penalty=penalty, alpha=0.01)
    model.set_params(average=average).partial_fit(X, y, np.unique(y))
    assert_resumes(model, "words", 4, reload)


def test_edited_and_sparsified_weights_are_kept(reload):
    model, X, y = fitted("sgd_auto")
    model.coef_[0, 1] = 7
    loaded = reload(model)
    assert loaded.coef_[0, 1] == 7
    np.testing.assert_array_equal(loaded.partial_fit(X, y).coef_, model.partial_fit(X, y).coef_)
    loaded = reload(model.sparsify())
    assert sp.issparse(loaded.coef_)
    np.testing.assert_array_equal(scores(loaded, X), scores(model, X))


def test_model_set_by_hand(reload):
    model = SGDRegressor()
    model.coef_, model.intercept_ = [1, 2], 3
    assert reload(model).predict([[1, 1]]) == 6


def test_parameters_changed_after_the_fit_do_not_change_the_model(reload):
    for case in ("polynomial_classifier", "fm_classifier", "kernel_landmarks"):
        model, X, _ = fitted(case)
        loaded = reload(model.set_params(degree=7))
        assert loaded.degree == 7
        np.testing.assert_array_equal(scores(loaded, X), scores(model, X))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-1.0, 1.0], np.float32),
        np.array([3, 2**63 + 1], np.uint64),
        np.array(["", 'a "b"\n\ud800']),
        np.array(["nan", "no"], object),
    ],
)
def test_classes_keep_their_values_and_dtype(classes, reload):
    X, y = problem("two")
    model = SGDClassifier(class_weight="balanced", **FEW).fit(X, classes[y])
    loaded = reload(model)
    np.testing.assert_array_equal(loaded.classes_, classes, strict=True)
    assert loaded.objective(X[:9], classes[y[:9]]) == model.objective(X[:9], classes[y[:9]])


def test_column_names_and_unusual_parameters(reload):
    X, y = problem("two")
    X = pd.DataFrame(X.toarray(), columns=list("abcdeé"))
    generator = np.random.RandomState(5)
    model = SGDClassifier(random_state=generator, alpha=np.float32(0.5), max_iter=np.int8(2))
    loaded = reload(model.set_params(tol=None, class_weight={np.int64(0): 3}).fit(X, y))
    assert loaded.feature_names_in_.tolist() == list("abcdeé")
    assert (loaded.alpha, loaded.max_iter, loaded.class_weight) == (0.5, 2, {0: 3})
    assert loaded.random_state.rand() == generator.rand()
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(X[list("bacdeé")])


@pytest.mark.parametrize("outputs", [1, 5])
def test_compact_file_follows_the_non_zeros(outputs, tmp_path):
    rng, n_columns = np.random.default_rng(0), 3_000_000 // outputs
    columns = rng.choice(n_columns, 6000 // outputs, replace=False)
    X = sp.csr_array(
        (np.ones(len(columns)), columns, np.arange(len(columns) + 1)), (len(columns), n_columns)
    )
    model = SGDClassifier("log_loss", **FEW).fit(X, np.arange(len(columns)) % max(outputs, 2))
    assert np.count_nonzero(model.coef_) == 6000
    model.save(tmp_path / "model", compact=True)
    assert (tmp_path / "model").stat().st_size < 100_000
    assert unpack(tmp_path / "model")[0]["training"]["state"] is None
    np.testing.assert_array_equal(fastsgd.load(tmp_path / "model").coef_, model.coef_)


def test_partial_fit_after_a_compact_file(reload):
    model, X, y = fitted("sgd_auto")
    assert reload(model, compact=True).partial_fit(X, y).objective(X, y) < 1.1 * model.objective(
        X, y
    )
    model, X, y = fitted("fm_regressor")
    with pytest.raises(ValueError, match="no training state"):
        reload(model, compact=True).partial_fit(X, y)


def test_numpy_reads_the_arrays(tmp_path):
    model, _, _ = fitted("linear_regressor")
    model.save(tmp_path / "model")
    with np.load(tmp_path / "model", allow_pickle=False) as arrays:
        np.testing.assert_array_equal(arrays["model.weights"][:, 0], model.coef_)


def test_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    model, _, _ = fitted("sgd_auto")
    path = tmp_path / "model"
    model.save(path)
    before = path.read_bytes()

    class Subclass(LinearRegressor):
        pass

    with pytest.raises(NotFittedError):
        SGDClassifier().save(path)
    with pytest.raises(TypeError, match="Subclass would come back"):
        Subclass().fit(*problem("numbers")).save(path)
    with pytest.raises(ValueError, match="cannot be saved: The 'alpha' parameter"):
        fastsgd.load(path).set_params(alpha=-1).save(path)
    with pytest.raises(ValueError, match="cannot hold tol="):
        fastsgd.load(path).set_params(tol=print).save(path)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*model"):
        model.save(path, compact=True)
    model.coef_[0, 0] = np.nan
    with pytest.raises(ValueError, match=r"model\.weights must hold no NaN"):
        model.save(path)
    assert path.read_bytes() == before
    assert os.listdir(tmp_path) == ["model"]
