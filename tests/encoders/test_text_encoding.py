"""A `TextEncoding` read from a file gives the vectorizer's rows, with no vectorizer at hand."""

import io
import random
import subprocess
import sys
from enum import StrEnum

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.feature_extraction import text

import fastsgd
from fastsgd._kernels.text import counting
from fastsgd.encoders.analyzer import Analyzer
from fastsgd.encoders.fields import adopt
from fastsgd.encoders.saved import read_encoder
from fastsgd.encoders.text import TextEncoding
from fastsgd.encoders.text_fields import loaded_vectorizer, saved_vectorizer
from fastsgd.io._archive import flatten, read_archive, write_archive
from fastsgd.io._fields import Rehearsal
from tests.texts import KINDS, assert_same_matrix, random_settings, random_texts

TEXTS = ["The cat sat", "", "Él vio the CAT, the cat", "a", "dog " * 300, "ΟΔΟΣ 中文"]


def archived(tree):
    file, members = io.BytesIO(), {}
    write_archive(file, flatten(tree, members), members)
    return file.getvalue()


def through_a_file(tree, read=TextEncoding.read):
    with read_archive(io.BytesIO(archived(tree))) as fields:
        return read(fields)


def matrix(rows):
    shape = len(rows.offsets) - 1, rows.n_columns
    return sp.csr_matrix((rows.values, rows.columns, rows.offsets), shape)


def write_vectorizer(vectorizer):
    return saved_vectorizer(vectorizer).fields()


def read_vectorizer(fields):
    saved = read_encoder(fields)
    return loaded_vectorizer(saved), saved.encoding.width


def assert_encodes_as(theirs, texts):
    encoding, expected = through_a_file(write_vectorizer(theirs)), theirs.transform(texts)
    together = matrix(encoding.encode(texts))
    assert_same_matrix(together, expected)
    for k, each in enumerate(texts):
        alone = matrix(encoding.encode([each]))
        np.testing.assert_array_equal(alone.indices, together[k].indices)
        np.testing.assert_array_equal(alone.data, together[k].data)
    assert_same_matrix(matrix(through_a_file(encoding.fields()).encode(texts, 2)), expected)
    vectorizer, width = through_a_file(encoding.fields(), read_vectorizer)
    assert_same_matrix(vectorizer.transform(texts), expected)
    assert width == encoding.width == expected.shape[1]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_random_settings(kind):
    rng, compared = random.Random(f"encoding {kind}"), 0
    for _ in range(30):
        texts = random_texts(rng)
        theirs = getattr(text, kind)(**random_settings(rng, kind, texts))
        try:
            theirs.fit_transform(texts)
        except ValueError:
            continue
        assert_encodes_as(theirs, texts)
        compared += 1
    assert compared > 10


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "settings",
    [
        *({"dtype": dtype} for dtype in (None, bool, np.int8, np.int16, np.int64)),
        *(
            {"analyzer": analyzer, "ngram_range": sizes}
            for analyzer in ("word", "char", "char_wb")
            for sizes in [(0, 0), (0, 1), (0, 3)]
        ),
        {"ngram_range": (0, 2), "token_pattern": r"\S*"},
        {"ngram_range": (2, 10**30), "analyzer": "char_wb"},
        {"ngram_range": (np.int64(1), np.int32(2)), "lowercase": np.False_},
    ],
    ids=str,
)
def test_every_setting_that_a_file_can_hold(kind, settings):
    assert_encodes_as(getattr(text, kind)(**settings).fit(TEXTS), TEXTS)


def test_a_parameter_may_be_a_member_of_an_enum():
    unit = StrEnum("Unit", ["char"]).char
    tree = write_vectorizer(fastsgd.HashingVectorizer(analyzer=unit))
    assert TextEncoding.read(Rehearsal(tree, {})).analyzer == Analyzer(analyzer="char")


def test_english_is_stored_as_its_words(monkeypatch):
    vectorizer = fastsgd.HashingVectorizer(stop_words="english")
    tree, expected = write_vectorizer(vectorizer), vectorizer.transform(TEXTS)
    assert tree["parameters"]["stop_words"] == sorted(text.ENGLISH_STOP_WORDS)
    assert through_a_file(tree, read_vectorizer)[0].stop_words == "english"
    monkeypatch.setattr(text, "ENGLISH_STOP_WORDS", frozenset(["cat"]))
    assert_same_matrix(through_a_file(tree, read_vectorizer)[0].transform(TEXTS), expected)


def test_an_older_file_names_the_english_words():
    vectorizer = fastsgd.HashingVectorizer(stop_words="english")
    tree = write_vectorizer(vectorizer)
    tree["parameters"]["stop_words"] = "english"
    del tree["english_stop_words"]
    assert_same_matrix(matrix(through_a_file(tree).encode(TEXTS)), vectorizer.transform(TEXTS))
    assert through_a_file(tree, read_vectorizer)[0].stop_words == "english"


@pytest.mark.parametrize("kind", KINDS)
def test_the_engine_stands_on_numpy_alone(kind, tmp_path):
    vectorizer = getattr(fastsgd, kind)(stop_words="english", strip_accents="unicode").fit(TEXTS)
    (tmp_path / "encoder").write_bytes(archived(write_vectorizer(vectorizer)))
    program = f"""if True:
        import sys
        sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pandas", "pyarrow", "joblib"]))
        from fastsgd.encoders.corpus import Corpus
        from fastsgd.encoders.text import TextEncoding
        from fastsgd.io._archive import read_archive
        with read_archive(sys.argv[1]) as fields:
            encoding = TextEncoding.read(fields)
        print(encoding.encode({TEXTS!a}).values.tolist())
        print(Corpus(encoding.analyzer, ["The cats"]).terms.strings())
    """
    command = [sys.executable, "-c", program, tmp_path / "encoder"]
    ran = subprocess.run(command, capture_output=True, text=True)
    expected = [str(vectorizer.transform(TEXTS).data.tolist()), "['cats']"]
    assert ran.stdout.splitlines() == expected, ran.stderr


@pytest.mark.parametrize("library", [fastsgd, text], ids=["ours", "theirs"])
@pytest.mark.parametrize("kind", KINDS)
def test_an_encoder_adopts_what_its_twin_has_learnt(kind, library):
    words = ["sat"]
    encoder = getattr(library, kind)(stop_words=words).fit(["other words"])
    adopt(encoder, twin := clone(encoder).fit(TEXTS))
    assert_same_matrix(encoder.transform(TEXTS), expected := twin.transform(TEXTS))
    assert encoder.stop_words is words
    twin.fit(["yet more words"])
    assert_same_matrix(encoder.transform(TEXTS), expected)


@pytest.mark.parametrize(
    "types", ["i8 i4 f8 f8", "i4 i4 f4 f8", "i4 i4 i8 f8", "i4 i4 f2 f2", "i4 i4 >f8 >f8"]
)
def test_the_loops_refuse_arrays_of_other_types(types):
    with pytest.raises(TypeError):
        counting.weigh(0, *(np.zeros(1, dtype) for dtype in types.split()), 2)
