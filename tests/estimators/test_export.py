"""`to_sklearn` gives scikit-learn's own classes, which predict the same."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler

import fastsgd
from fastsgd.core.loss import LOSSES
from tests.model_files import problem
from tests.texts import KINDS, assert_same_matrix, random_settings, random_texts

METHODS = ["predict", "decision_function", "predict_proba"]
FEW = {"max_iter": 3, "tol": None, "random_state": 0}
TEXTS = ["a great film", "great fun and moving", "a dull film", "dull and awful", "so so"] * 8
LABELS = ["liked", "liked", "disliked", "disliked", "neither"] * 8


def exported(model):
    """Through a pickle, which must not need fastsgd."""
    stored = pickle.dumps(fastsgd.to_sklearn(model))
    assert b"fastsgd" not in stored
    return pickle.loads(stored)


def assert_same_predictions(theirs, ours, X, tolerance=1e-10):
    for method in METHODS:
        assert hasattr(theirs, method) == hasattr(ours, method)
        if hasattr(ours, method):
            found, expected = getattr(theirs, method)(X), getattr(ours, method)(X)
            if method == "predict_proba":  # Where no class has a chance, scikit-learn is uniform.
                rows = np.ptp(found, axis=1) > 0
                found, expected = found[rows], expected[rows]
                assert rows.mean() > 0.7
            if expected.dtype.kind == "f":
                assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
                np.testing.assert_allclose(found, expected, tolerance, tolerance)
            else:
                np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("target", ["two", "words", "flags"])
@pytest.mark.parametrize("loss", [name for name in LOSSES if LOSSES[name].classifies])
def test_classifiers(loss, target):
    X, y = problem(target)
    ours = fastsgd.SGDClassifier(loss, alpha=0.01, **FEW).fit(X, y)
    theirs = exported(ours)
    assert type(theirs) is (OneVsRestClassifier if y.ndim == 2 else linear_model.SGDClassifier)
    assert_same_predictions(theirs, ours, X)
    assert theirs.score(X, y) == ours.score(X, y)


@pytest.mark.parametrize("target", ["two", "words"])
@pytest.mark.parametrize("kind", ["SGDClassifier", "LinearClassifier"])
def test_multinomial(kind, target):
    X, y = problem(target, itemsize=4)
    ours = getattr(fastsgd, kind)("log_loss", multi_class="multinomial", alpha=0.01).fit(X, y)
    theirs = exported(ours)
    assert (type(theirs) is linear_model.LogisticRegression) == (target == "words")
    assert_same_predictions(theirs, ours, X, 1e-5)
    assert clone(theirs).fit(X.toarray(), y).score(X, y) > 0.6


@pytest.mark.parametrize("kind", ["SGDRegressor", "LinearRegressor"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("loss", [name for name in LOSSES if LOSSES[name].regresses])
def test_regressors(loss, fit_intercept, kind):
    X, y = problem("numbers")
    ours = getattr(fastsgd, kind)(loss, alpha=0.1, fit_intercept=fit_intercept, tol=0.01)
    theirs = exported(ours.fit(X, np.abs(y)))
    assert_same_predictions(theirs, ours, X)
    assert theirs.fit_intercept == fit_intercept


def test_it_is_a_copy_of_what_was_fitted():
    X, y = problem("words")
    X = pd.DataFrame(X.toarray(), columns=list("abcdef"))
    ours = fastsgd.SGDClassifier("log_loss", penalty="l1", alpha=0.01, l1_ratio=None, **FEW)
    theirs = fastsgd.to_sklearn(ours.fit(X, y).sparsify().set_params(loss="hinge", alpha=1))
    assert (theirs.loss, theirs.penalty, theirs.alpha) == ("log_loss", "l1", 0.01)
    assert_same_predictions(theirs, ours, X)
    with pytest.raises(ValueError, match="feature names"):
        theirs.predict(X[list("fedcba")])
    before = ours.densify().coef_.copy()
    fastsgd.to_sklearn(ours).partial_fit(X, y)
    np.testing.assert_array_equal(ours.coef_, before)


def test_a_model_that_was_set_by_hand():
    ours = fastsgd.SGDRegressor("poisson")
    ours.coef_, ours.intercept_ = [1.0, 2.0], 0.5
    assert exported(ours).predict([[1, 1]]) == pytest.approx(np.exp(3.5))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore:divide by zero", "ignore:invalid")
@pytest.mark.parametrize("kind", KINDS)
def test_vectorizers(kind):
    rng, fitted = random.Random(kind), 0
    for _ in range(30):
        texts = random_texts(rng)
        ours = getattr(fastsgd, kind)(**random_settings(rng, kind, texts), n_jobs=2)
        try:
            expected = ours.fit(texts).transform(texts)
        except ValueError:
            continue
        theirs, fitted = exported(ours), fitted + 1
        assert type(theirs) is getattr(text, kind)
        assert_same_matrix(theirs.transform(texts), expected)
    assert fitted > 10


def test_pipelines():
    words = make_pipeline(fastsgd.TfidfVectorizer(tokenizer=str.split, token_pattern=None))
    ours = make_pipeline(words, "passthrough", MaxAbsScaler(), fastsgd.LinearClassifier())
    theirs = exported(ours.fit(TEXTS, LABELS))
    assert list(theirs.named_steps) == list(ours.named_steps)
    assert_same_predictions(theirs, ours, TEXTS)
    fastsgd.to_sklearn(ours)[0][0].vocabulary_.clear()
    assert ours.score(TEXTS, LABELS) == 1


def test_what_has_no_counterpart():
    X, y = problem("two")
    for model, message in [
        (fastsgd.FMClassifier(**FEW).fit(X, y), "no counterpart of a FMClassifier"),
        (make_pipeline(fastsgd.KernelClassifier(alpha=0.1)).fit(X, y), "a KernelClassifier"),
        (type("Own", (fastsgd.SGDClassifier,), {})(**FEW).fit(X, y), "a Own"),
        (make_union(fastsgd.CountVectorizer()).fit(TEXTS), "within a FeatureUnion"),
        (fastsgd.TableEncoder().fit(pd.DataFrame({"a": [1.5, 2.5]})), "a TableEncoder"),
        ("model.file", "not str"),
    ]:
        with pytest.raises(TypeError, match=message):
            fastsgd.to_sklearn(model)
    for unfitted in (fastsgd.SGDClassifier(), fastsgd.CountVectorizer(), fastsgd.TfidfVectorizer()):
        with pytest.raises(NotFittedError):
            fastsgd.to_sklearn(unfitted)


def through_onnx(model, X, **options):
    skl2onnx, runtime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    graph = skl2onnx.to_onnx(fastsgd.to_sklearn(model), X[:1], options=options or None)
    return runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": X})


@pytest.mark.parametrize("multi_class", ["ovr", "multinomial"])
@pytest.mark.parametrize("kind", ["CountVectorizer", "TfidfVectorizer"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_texts_through_onnx(kind, multi_class, n_classes):
    ours = make_pipeline(
        getattr(fastsgd, kind)(ngram_range=(1, 2)),
        fastsgd.SGDClassifier("log_loss", multi_class=multi_class, alpha=0.01),
    ).fit(TEXTS[: n_classes + 2] * 8, LABELS[: n_classes + 2] * 8)
    texts = ["A GREAT film, great fun", "Dull and awful", "so so film"]
    options = {f"{kind.lower()}__locale": "C.UTF-8", "sgdclassifier__zipmap": False}
    labels, chances = through_onnx(ours, np.array(texts)[:, None], **options)
    assert labels.tolist() == ours.predict(texts).tolist()
    np.testing.assert_allclose(chances, ours.predict_proba(texts), atol=1e-5)


@pytest.mark.parametrize("loss", ["squared_error", "quantile", "poisson", "gamma", "tweedie"])
def test_numbers_through_onnx(loss):
    X, y = problem("numbers", itemsize=4)
    ours = fastsgd.SGDRegressor(loss, **FEW).fit(X, np.abs(y))
    np.testing.assert_allclose(through_onnx(ours, X.toarray())[0].ravel(), ours.predict(X), 1e-5)
