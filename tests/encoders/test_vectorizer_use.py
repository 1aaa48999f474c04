"""The vectorizers take the input, edits and mishaps that scikit-learn's take."""

import copy
import io
import os
import pickle
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from inspect import signature
from itertools import repeat
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from fastsgd import SGDClassifier
from fastsgd._kernels.text import counting
from fastsgd.core.threads import stop_if_cancelled
from fastsgd.encoders import analyzer, vectorizers, vocabulary
from fastsgd.encoders.vectorizers import CountVectorizer, HashingVectorizer, TfidfVectorizer
from tests.texts import KINDS, assert_same_matrix, compare

TEXTS = ["The cat sat", "", "Él vio the CAT, the cat", "a dog sat", "ΟΔΟΣ 中文"]
LEARNERS = KINDS[:2]


def both(kind, **settings):
    return getattr(vectorizers, kind)(**settings), getattr(text, kind)(**settings)


@pytest.mark.parametrize("kind", KINDS)
def test_parameters_are_those_of_scikit_learn(kind):
    ours, theirs = both(kind)
    assert isinstance(ours, type(theirs))
    assert ours.get_params() == theirs.get_params() | {"n_jobs": None}
    given = {name: object() for name in signature(type(ours)).parameters}
    assert type(ours)(**given).get_params() == given


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "container",
    [
        tuple,
        dict.fromkeys,
        np.array,
        lambda texts: np.array(texts, object),
        lambda texts: (each for each in texts),
        lambda texts: [each.encode() for each in texts],
        lambda texts: pd.Series(texts, index=[4, 2, 2, 0, 9]),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pd.Series(texts, dtype=object),
        lambda texts: pd.Series(texts).array,
        pd.Index,
        pl.Series,
        pa.array,
        lambda texts: pa.chunked_array([texts[:3], texts[3:]]),
    ],
)
def test_any_iterable(kind, container, monkeypatch):
    monkeypatch.setattr(analyzer, "_ROWS_OF_A_SLICE", 2)
    ours, theirs = both(kind)
    assert_same_matrix(ours.fit_transform(container(TEXTS)), theirs.fit_transform(TEXTS), False)
    assert_same_matrix(ours.transform(container(TEXTS)), theirs.transform(TEXTS))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("more", [{}, {"strip_accents": "ascii"}, {"token_pattern": r"\S+"}])
def test_files_and_encodings(kind, more, tmp_path):
    contents = [each.encode("latin-1", "replace") for each in TEXTS]
    for k, content in enumerate(contents):
        (tmp_path / str(k)).write_bytes(content)
    names = [str(path) for path in sorted(tmp_path.iterdir())]
    assert compare(kind, {"input": "filename", "encoding": "latin-1", **more}, names)
    assert compare(kind, {"decode_error": "replace", **more}, contents)
    assert not compare(kind, more, contents)
    ours, theirs = both(kind, input="file", encoding="latin-1", **more)
    found, expected = (each.fit_transform(map(io.BytesIO, contents)) for each in (ours, theirs))
    assert_same_matrix(found, expected, False)


@pytest.mark.parametrize("kind", KINDS)
def test_a_preprocessor_may_take_any_object(kind):
    assert compare(kind, {"preprocessor": lambda row: row["text"]}, [{"text": t} for t in TEXTS])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("more", [{}, {"strip_accents": "unicode"}])
def test_bad_texts_are_named(kind, more, monkeypatch):
    monkeypatch.setattr(analyzer, "BATCH_CHARACTERS", 40)
    ours = both(kind, **more)[0].set_params(n_jobs=2)
    for gappy in [[*TEXTS, None], [*TEXTS, np.nan], pd.Series([*TEXTS, None])]:
        with pytest.raises(ValueError, match="Text 5 is missing"):
            ours.fit_transform(gappy)
    with pytest.raises(TypeError, match="Text 5 must be str or bytes, not int"):
        ours.fit_transform([*TEXTS, 7])
    with pytest.raises(ValueError, match="string object received"):
        ours.fit_transform("one text")


def test_no_texts():
    assert HashingVectorizer(n_features=9).transform([]).shape == (0, 9)
    assert CountVectorizer().fit(["one two"]).transform([]).shape == (0, 2)
    with pytest.raises(ValueError, match="no texts"):
        TfidfVectorizer().fit(TEXTS).transform([])
    with pytest.raises(ValueError, match="empty vocabulary"):
        TfidfVectorizer(n_jobs=2).fit([])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_bad_n_jobs(kind, n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        getattr(vectorizers, kind)(n_jobs=n_jobs).fit_transform(TEXTS)


@pytest.mark.parametrize("kind", LEARNERS)
def test_unfitted(kind):
    ours = both(kind)[0]
    assert not hasattr(ours, "vocabulary_")
    for use in [check_is_fitted, lambda v: v.transform(TEXTS), lambda v: v.get_feature_names_out()]:
        with pytest.raises(NotFittedError):
            use(ours)
    check_is_fitted(ours.fit(TEXTS))
    assert not hasattr(clone(ours), "vocabulary_")


@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize("change", [{"min_df": 99}, {"vocabulary": ["x"]}, {"analyzer": list}])
def test_a_failed_fit_changes_nothing(kind, change):
    ours = both(kind)[0].fit(TEXTS)
    before, parameters = ours.transform(TEXTS), ours.get_params()
    with pytest.raises(ValueError):
        ours.set_params(**change).fit(["other words", np.nan])
    assert_same_matrix(ours.set_params(**parameters).transform(TEXTS), before)
    assert ours.fixed_vocabulary_ is False


def rename(mapping):
    mapping["vio the"] = mapping.pop("dog")


def swap(mapping):
    mapping["cat"], mapping["sat"] = mapping["sat"], mapping["cat"]


@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize(
    "edit",
    [
        rename,
        swap,
        lambda mapping: mapping.update(dog=mapping["cat"]),
        lambda mapping: mapping.update({7: mapping.pop("cat")}),
    ],
)
def test_edits_of_the_vocabulary_count(kind, edit):
    ours, theirs = (each.fit(TEXTS) for each in both(kind))
    held = ours.vocabulary_
    ours.transform(TEXTS)
    edit(held), edit(theirs.vocabulary_)
    for each in [ours, pickle.loads(pickle.dumps(ours))]:
        assert_same_matrix(each.transform(TEXTS), theirs.transform(TEXTS))
        assert each.vocabulary_ == theirs.vocabulary_


def test_assigned_vocabulary_and_idf():
    ours, theirs = both("TfidfVectorizer", sublinear_tf=True)
    for each in (ours, theirs):
        each.vocabulary_, each.idf_ = {"the": np.int64(1), "cat": 0}, np.array([2.0, 5.0])
    assert_same_matrix(ours.transform(TEXTS), theirs.transform(TEXTS))
    ours.fit(TEXTS).vocabulary_["new"] = len(ours.vocabulary_)
    with pytest.raises(ValueError, match="features"):
        ours.transform(["new"])


def test_the_dict_is_made_only_on_demand(monkeypatch):
    monkeypatch.setattr(vocabulary.Vocabulary, "mapping", None)
    for kind in (CountVectorizer, TfidfVectorizer):
        fitted = pickle.loads(pickle.dumps(kind().fit(TEXTS)))
        assert fitted.transform(TEXTS).shape[1] == len(fitted.get_feature_names_out())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "step", ["decode", "build_preprocessor", "build_tokenizer", "build_analyzer"]
)
def test_a_replaced_step_is_called(kind, step):
    replacement = {
        "decode": lambda self, document: document[::-1],
        "build_preprocessor": lambda self: str.upper,
    }.get(step, lambda self: list)
    ours, theirs = (type("Own", (type(each),), {step: replacement})() for each in both(kind))
    patched = both(kind)[0]
    setattr(patched, step, replacement.__get__(patched))
    expected = theirs.fit(TEXTS).transform(TEXTS)
    for each in (ours, patched):
        assert_same_matrix(each.fit(TEXTS).transform(TEXTS), expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("settings", [{}, {"analyzer": str.split}, {"stop_words": ["the"]}])
def test_copies(kind, settings):
    ours = both(kind, **settings)[0]
    assert pickle.loads(pickle.dumps(ours)).get_params() == ours.get_params()
    ours.fit(TEXTS).note = "kept"
    assert pickle.dumps(ours).count(b"fastsgd") == 1
    assert b"sklearn" not in pickle.dumps(ours)
    for twin in [pickle.loads(pickle.dumps(ours)), copy.copy(ours), copy.deepcopy(ours)]:
        assert_same_matrix(twin.transform(TEXTS), ours.transform(TEXTS))
        assert twin.note == "kept"
    with pytest.raises(ValueError, match="newer fastsgd"):
        clone(ours).__setstate__(ours.__getstate__() | {"version": 2})


@pytest.mark.parametrize("kind", KINDS)
def test_one_text_gives_a_matrix_of_its_own(kind):
    ours, theirs = (each.fit(TEXTS) for each in both(kind))
    rows = [ours.transform([each]) for each in TEXTS]
    ours.transform(["cat"]).resize(3, 1)
    for row, each in zip([*rows, ours.transform(["cat"])], [*TEXTS, "cat"], strict=True):
        row.check_format()
        assert_same_matrix(row, theirs.transform([each]))


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="an older scikit-learn")
@pytest.mark.parametrize("kind", KINDS)
def test_sparse_interface(kind):
    with sklearn.config_context(sparse_interface="sparray"):
        assert compare(kind, {}, TEXTS)
        assert compare(kind, {}, TEXTS[:1])


def test_within_scikit_learn():
    frame, y = pd.DataFrame({"text": TEXTS * 6}), [0, 1, 0, 1, 1] * 6
    columns = make_column_transformer((TfidfVectorizer(), "text"), (CountVectorizer(), "text"))
    grid = {"columntransformer__tfidfvectorizer__ngram_range": [(1, 1), (1, 2)]}
    search = GridSearchCV(make_pipeline(columns, SGDClassifier(random_state=0)), grid, cv=2)
    assert search.fit(frame, y).score(frame, y) == 1
    assert "tfidfvectorizer__cat" in search.best_estimator_[0].get_feature_names_out()
    fitted = CountVectorizer().fit(TEXTS)
    assert list(fitted.inverse_transform(fitted.transform(TEXTS))[3]) == ["dog", "sat"]


def test_only_the_calling_thread_reads_the_texts(monkeypatch):
    monkeypatch.setattr(analyzer, "BATCH_CHARACTERS", 1)
    database = sqlite3.connect(":memory:")  # It refuses other threads.
    texts = (database.execute("select ?", [each]).fetchone()[0] for each in TEXTS * 40)
    found = TfidfVectorizer(n_jobs=2).fit_transform(texts)
    database.close()
    assert (found != TfidfVectorizer().fit_transform(TEXTS * 40)).nnz == 0


def test_threads_share_a_fitted_vectorizer():
    ours, theirs = (each.fit(TEXTS) for each in both("TfidfVectorizer"))
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(ours.transform, [TEXTS * 500] * 8):
            assert_same_matrix(found, theirs.transform(TEXTS * 500))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("settings", "texts"),
    [
        ({}, lambda: repeat("cat " * 10_000)),
        ({"analyzer": "char", "ngram_range": (1, 300)}, lambda: ["a" * 3_000_000] * 2),
    ],
    ids=["endless", "two-slow-texts"],
)
def test_ctrl_c(kind, n_jobs, settings, texts):
    """Either input would run for minutes or more."""
    ours = getattr(vectorizers, kind)(n_jobs=n_jobs, **settings).fit(TEXTS)
    before, threads = ours.transform(TEXTS), threading.active_count()
    timer = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        ours.fit_transform(texts())
    timer.join()
    assert threading.active_count() == threads
    assert_same_matrix(ours.transform(TEXTS), before)


def test_the_loops_look_for_ctrl_c_within_a_text():
    analysis = counting.Analysis(counting.Unit.CHARACTERS, False, False, 1, 300, None)
    batch = counting.Batch(iter(["a" * 1_000_000]), 1, False, None, 0)
    with pytest.raises(ZeroDivisionError):
        analysis.hash(8, False, lambda: 1 / 0, batch)


def test_a_text_of_100_megabytes():
    huge = ["Ten bytes " * 10_000_000]
    ours = CountVectorizer(ngram_range=(1, 2))
    assert ours.fit_transform(huge).data.tolist() == [10**7, 10**7 - 1, 10**7, 10**7]
    assert ours.transform(huge).data.tolist() == [10**7, 10**7 - 1, 10**7, 10**7]
    assert HashingVectorizer(norm=None).transform(huge).power(2).sum() == 2e14


@pytest.mark.parametrize("kind", KINDS)
def test_words_of_a_megabyte(kind):
    word = "é" * 1_000_000
    assert compare(kind, {"ngram_range": (1, 2)}, [f"{word}a {word} {word}B", f"{word}b xy"])


def test_a_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(counting, "LONGEST_TEXT", 1000)
    assert CountVectorizer().fit_transform(["a" * 1000]).nnz == 1
    with pytest.raises(ValueError, match="Text 1 has more than 1,000 characters"):
        CountVectorizer().fit(["ab", "a" * 1001])


def test_entries_past_2_to_the_31(tmp_path, monkeypatch):
    """The arrays are holes in files, but for the few entries that are written."""
    analysis = counting.Analysis(counting.Unit.WORDS, True, False, 1, 1, None)
    table = counting.Table(counting.TermList.from_strings(["aa", "bb", "cc"]), stop_if_cancelled)
    large, last = (
        analysis.look_up(
            table, stop_if_cancelled, counting.Batch(iter(texts), 2**30, False, None, 0)
        )
        for texts in (["aa bb"] * 2**16, ["cc cc bb cc", ""])
    )

    def holes(size, dtype):
        return np.memmap(tmp_path / f"{size} {dtype}", dtype, "w+", shape=size)

    monkeypatch.setattr(counting, "np", SimpleNamespace(zeros=holes, empty=holes))
    writer = counting.Writer([large] * (2**14 + 1) + [last], 3, np.dtype(np.float32))
    writer.write(2**14 + 1, False, None, None, 1)
    size = 2**31 + 2**17 + 2
    assert writer.offsets[-3:].tolist() == [0, size, size]
    assert writer.columns[-3:].tolist() == [0, 1, 2]
    assert writer.values[-3:].tolist() == [0, 0.25, 0.75]


def test_crafted_words():
    """Words that defeat common hashes and sorts. bench/test_text.py times such words."""
    morse = ["a", "b"]
    for _ in range(10):
        morse = [morse[0] + morse[1], morse[1] + morse[0]]
    words = ["".join(("Aa", "BB")[k >> bit & 1] for bit in range(13)) for k in range(2**13)]
    words += ["".join(morse[k >> bit & 1] for bit in range(6)) for k in range(2**6)]
    words += ["x" * n for n in range(2, 1500)] + [f"{'y' * 200}{k}{'y' * 200}" for k in range(3000)]
    assert compare("CountVectorizer", {"lowercase": False}, [" ".join(words)])
