"""The vectorizers give what scikit-learn's give."""

import random
import sys

import numpy as np
import pytest
from sklearn.utils import murmurhash3_32

from fastsgd._kernels.text import counting
from fastsgd.encoders import analyzer, vectorizers
from tests.texts import KINDS, compare, random_settings, random_texts

EVERY_CHARACTER = [chr(code) for code in range(sys.maxunicode + 1)]


@pytest.fixture
def many_cores(monkeypatch):
    monkeypatch.setattr(vectorizers, "thread_count", lambda n_jobs: 8 if n_jobs < 0 else n_jobs)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_random_unicode_and_settings(kind, seed, monkeypatch, many_cores):
    rng, fitted = random.Random(f"{kind}{seed}"), 0
    for _ in range(40):
        texts = random_texts(rng)
        monkeypatch.setattr(analyzer, "BATCH_CHARACTERS", rng.choice([1, 300, 1 << 20]))
        settings = random_settings(rng, kind, texts)
        fitted += compare(kind, settings, texts, random_texts(rng), rng.choice([None, 2, 3, 5]))
    assert fitted > 15


@pytest.mark.parametrize(
    "settings", [{}, {"lowercase": False}, {"analyzer": "char_wb", "ngram_range": (9, 9)}], ids=str
)
def test_every_character(settings):
    # The planes between the third and the tags hold nothing.
    characters = EVERY_CHARACTER[:0x33000] + EVERY_CHARACTER[0xE0000:0xE0200]
    texts = ["".join(f"a{c}B " for c in characters[k : k + 128]) for k in range(0, 0x33200, 128)]
    assert compare("CountVectorizer", settings, texts)


def test_sigma_is_final_beside_the_same_characters():
    characters = [c for c in EVERY_CHARACTER[:0x20000] if not c.isalpha() or ord(c) < 0x3000]
    texts = [f"a{c}Σ {c}Σ aΣ{c} aΣ{c}a" for c in characters]
    settings = {"analyzer": "char", "ngram_range": (1, 1)}
    found = vectorizers.CountVectorizer(vocabulary=["ς"], **settings).transform(texts)
    assert found.toarray().ravel().tolist() == [text.lower().count("ς") for text in texts]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_many_terms_and_long_rows(kind, n_jobs, monkeypatch, many_cores):
    monkeypatch.setattr(analyzer, "BATCH_CHARACTERS", 50_000)
    rng = np.random.default_rng(0)
    lengths = [*rng.integers(0, 600, 100), 70_000]
    texts = [" ".join(f"w{k:x}" for k in rng.zipf(1.2, length)) for length in lengths]
    assert compare(kind, {"ngram_range": (1, 2)}, texts, n_jobs=n_jobs)


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.float32, np.float64, np.uint16, bool])
def test_max_features_breaks_ties_alike(dtype):
    rng = np.random.default_rng(1)
    texts = [" ".join(f"w{k}" for k in rng.integers(0, 3000, 50)) for _ in range(100)]
    assert compare("CountVectorizer", {"max_features": 1000, "dtype": dtype}, texts)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "settings",
    [
        {"tokenizer": str.split, "token_pattern": None, "ngram_range": (1, 2)},
        {"tokenizer": str.split, "stop_words": ["the"]},
        {"analyzer": str.split},
        {"analyzer": lambda text: text.encode(errors="replace").split()},
        {"preprocessor": str.upper, "ngram_range": (1, 2)},
        {"preprocessor": str.swapcase, "analyzer": "char_wb"},
        {"strip_accents": str.title},
        {"ngram_range": (0, 2)},
        {"ngram_range": (2, 1)},
        {"ngram_range": (np.int64(1), np.int32(2))},
        {"ngram_range": (1, 10**30), "analyzer": "char_wb"},
        {"token_pattern": r"(a)(b)"},
        {"stop_words": "german"},
        {"dtype": np.int16},
        {"dtype": None},
        {"dtype": "float32"},
        {"dtype": np.longdouble},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_rarer_settings(kind, settings):
    compare(kind, settings, ["The cat and the Hat", "", "Éa 1 the  hat, THE hat"], ["cat hat"])


@pytest.mark.parametrize("n_features", [3, 1000, 2**20, 2**31 - 2])
def test_the_hash_whose_sign_cannot_be_dropped(n_features):
    word = "uf9jg27"
    assert murmurhash3_32(word) == -(2**31)
    assert compare("HashingVectorizer", {"n_features": n_features}, [word])


@pytest.mark.parametrize("kind", KINDS)
def test_indices_of_64_bits(kind, monkeypatch):
    monkeypatch.setattr(counting, "MOST_FOR_INT32", 3)
    monkeypatch.setattr(analyzer, "BATCH_CHARACTERS", 1)
    assert compare(kind, {}, ["one two three", "", "two three four four"])
