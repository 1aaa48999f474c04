"""A vectorizer and an estimator in one model file."""

import copy
import io
import random
import warnings
from contextlib import suppress

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer

import fastsgd
from tests.estimators.saving.test_bad_files import REFUSED, load_or_none, mutate
from tests.model_files import pack, unpack
from tests.texts import KINDS, assert_same_matrix, random_settings, random_texts

TEXTS = ["A great film", "Great fun, très émouvant", "A dull film", "Dull 中文 and awful"] * 5
LABELS = ["liked", "liked", "disliked", "disliked"] * 5
SMALL = {"HashingVectorizer": {"n_features": 64}}


def fitted(vectorizer, texts=TEXTS, labels=LABELS):
    estimator = fastsgd.SGDClassifier(max_iter=3, tol=None, random_state=0)
    return Pipeline([("words", vectorizer), ("model", estimator)]).fit(texts, labels)


def small(kind, library=fastsgd, **settings):
    return getattr(library, kind)(**SMALL.get(kind, {}) | settings)


def reloaded(model, **options):
    file = io.BytesIO()
    fastsgd.save(model, file, **options)
    return fastsgd.load(io.BytesIO(file.getvalue()))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("library", [fastsgd, text], ids=["ours", "theirs"])
@pytest.mark.parametrize("kind", KINDS)
def test_random_settings_come_back(kind, library):
    rng, saved = random.Random(kind), 0
    for _ in range(40):
        texts = random_texts(rng) + random_texts(rng)
        settings = random_settings(rng, kind, texts)
        if "n_features" in settings:
            settings["n_features"] = min(settings["n_features"], 1000)
        try:
            model = fitted(small(kind, library, **settings), texts, np.arange(len(texts)) % 2)
        except ValueError:
            continue
        loaded, saved = reloaded(model), saved + 1
        assert type(loaded["words"]) is getattr(fastsgd, kind)
        assert loaded["words"].get_params() == {"n_jobs": None} | model["words"].get_params()
        assert_same_matrix(loaded[0].transform(texts), model[0].transform(texts))
        np.testing.assert_allclose(
            loaded.decision_function(texts), model.decision_function(texts), rtol=1e-4, atol=1e-4
        )
    assert saved > 15


@pytest.mark.parametrize(
    "name", ["SGDRegressor", "LinearRegressor", "FMRegressor", "KernelRegressor"]
)
def test_any_estimator_follows(name, tmp_path):
    model = make_pipeline(fastsgd.TfidfVectorizer(), getattr(fastsgd, name)(alpha=0.1))
    fastsgd.save(model.fit(TEXTS, np.arange(20) % 4), tmp_path / "model", compact=True)
    loaded = fastsgd.load(tmp_path / "model")
    assert list(loaded.named_steps) == list(model.named_steps)
    np.testing.assert_array_equal(loaded.predict(TEXTS), model.predict(TEXTS))
    assert clone(loaded).fit(TEXTS, np.arange(20) % 4).score(TEXTS, np.arange(20) % 4) > 0
    assert unpack(tmp_path / "model")[0]["version"] == 3


@pytest.mark.parametrize("library", [fastsgd, text], ids=["ours", "theirs"])
@pytest.mark.parametrize(
    "settings",
    [
        {"stop_words": ["film"], "vocabulary": {"dull": 1, "great": np.int64(0)}},
        {"vocabulary": {"great", "dull"}},
        {"vocabulary": np.array(["great", "dull"])},
        {"vocabulary": ("great", "dull"), "dtype": np.dtype("float32")},
    ],
)
def test_other_containers_of_words(library, settings):
    model = fitted(library.TfidfVectorizer(**settings))
    loaded = reloaded(model)
    assert loaded[0].vocabulary_ == model[0].vocabulary_ and loaded[0].fixed_vocabulary_
    np.testing.assert_array_equal(loaded[0].idf_, model[0].idf_, strict=True)
    assert loaded.fit(TEXTS, LABELS)[0].vocabulary_ == model[0].vocabulary_


@pytest.mark.parametrize("library", [fastsgd, text], ids=["ours", "theirs"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["tokenizer", "preprocessor", "analyzer", "strip_accents"])
def test_a_function_is_refused_by_name(name, kind, library, tmp_path):
    function = str.split if name in ("tokenizer", "analyzer") else str.lower
    with warnings.catch_warnings(action="ignore"):
        model = fitted(small(kind, library, **{name: function}))
    with pytest.raises(ValueError, match=f"cannot hold {name}="):
        fastsgd.save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_other_pipelines_are_refused():
    words, estimator = fitted(fastsgd.CountVectorizer())
    subclass = type("Stemming", (text.CountVectorizer,), {})().fit(TEXTS)
    for steps, error, message in [
        ([estimator], TypeError, "not a Pipeline of SGDClassifier"),
        ([words, Normalizer(), estimator], TypeError, "CountVectorizer, Normalizer, SGD"),
        ([Normalizer(), estimator], TypeError, "one encoder"),
        ([words, LogisticRegression()], TypeError, "only fastsgd's own estimators"),
        ([subclass, estimator], ValueError, "the class Stemming"),
        ([clone(words), estimator], NotFittedError, "CountVectorizer is not fitted"),
        ([words, clone(estimator)], NotFittedError, "SGDClassifier"),
        ([clone(words).fit(["other words"]), estimator], ValueError, "columns of the est.*not 2"),
    ]:
        with pytest.raises(error, match=message):
            fastsgd.save(make_pipeline(*steps), io.BytesIO())


def use(model):
    """Valid but absurd settings may give an ordinary error or warning."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        assert len(model.predict(TEXTS)) == len(TEXTS)


@pytest.mark.parametrize("kind", KINDS)
def test_mutated_fields_are_refused_or_usable(kind, tmp_path, rounds=400):
    rng, path, loaded = random.Random(kind), tmp_path / "bad", 0
    fastsgd.save(fitted(small(kind, stop_words=["and"])), path, compact=True)
    original = unpack(path)
    for _ in range(rounds):
        tree, arrays = copy.deepcopy(original)
        part = {name: tree.pop(name) for name in ("encoder", "steps")}
        mutate(part, arrays, rng)
        pack(path, tree | part, arrays)
        if (model := load_or_none(path)) is not None and "encoder" in part:
            loaded += 1
            use(model)
    assert 0 < loaded < rounds / 2


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (b"aa\xffaa\xff", "no term twice"),
        (b"a\xc3\xffbb\xff", "be UTF-8"),
        (b"a\xffb\xffcc", "end with"),
        (b"aabbcc", "hold a term"),
        (b"aabbc\xff", "2 columns"),
    ],
)
def test_bad_terms(terms, message, tmp_path):
    fastsgd.save(fitted(fastsgd.CountVectorizer(), ["aa", "bb"], [0, 1]), tmp_path / "bad")
    tree, arrays = unpack(tmp_path / "bad")
    pack(tmp_path / "bad", tree, arrays | {"encoder.terms.npy": np.frombuffer(terms, np.uint8)})
    with pytest.raises(ValueError, match=f"{REFUSED}: .*{message}"):
        fastsgd.load(tmp_path / "bad")
