"""Random texts and settings, and the comparison of a vectorizer with scikit-learn's."""

import warnings

import numpy as np
from sklearn.feature_extraction import text

from fastsgd.encoders import vectorizers

KINDS = ["CountVectorizer", "TfidfVectorizer", "HashingVectorizer"]
ALPHABETS = [
    "abAB",
    "abcdefghijklmnopqrstuvwxyzTHE019_",
    "aeéÉßÿµªº²½×÷",  # noqa: RUF001
    "ΣΣσςαΑΐ'.\u00ad\u0301\u0345ʰ",
    "İIıi\u0307ǅǄẞȺKΩﬁ",  # noqa: RUF001
    "привЕТдЁ",
    "中文字。，ｱ한글",  # noqa: RUF001
    "हिन्दी१العَرَبية٣",
    "a\U00010400\U00010428\U0001d7d8\U0001f600\U00020000\U0010ffff\u200d\ufeff\uffff",
    "ab\0\x7f\x80@[`{/:-",
]
GAPS = [" "] * 8 + ["", "  ", ", ", "\n", "\t", "\r\n", "\x1c", "\x85", "\xa0", "\u2003", "\u3000 "]
PATTERNS = [r"(?u)\b\w+\b", r"\w\w+", r"\w{2,}", r"\S+", r"\w*", r"(\w)\w", r"\w \w", r"(?a)\w+"]


def random_texts(rng):
    letters = "".join(rng.sample(ALPHABETS, rng.randint(1, 3)))
    if rng.random() < 0.3:
        letters += "".join(chr(rng.randrange(rng.choice([0x3000, 0x110000]))) for _ in range(20))
    if rng.random() < 0.1:
        letters += "\ud83d\ude00"[rng.randrange(2)]
    stem = "".join(rng.choices(letters, k=rng.choice([0, 0, 6, 15, 40])))
    words = [
        rng.choice(["", stem]) + "".join(rng.choices(letters, k=rng.choice([1, 2, 3, 5, 9, 17])))
        for _ in range(rng.choice([3, 30, 300]))
    ] + ["the", "The", "and"]
    return [
        "".join(
            rng.choice(words) + rng.choice(GAPS) for _ in range(rng.choice([0, 1, 2, 9, 40, 300]))
        )[: rng.choice([None, -1])]
        for _ in range(rng.choice([1, 4, 12]))
    ]


def random_settings(rng, kind, texts):
    words = " ".join(texts).lower().split() or ["the"]
    options = {
        "analyzer": ["char", "char_wb"],
        "ngram_range": [(1, 2), (1, 2), (2, 2), (1, 3), (2, 4), (5, 6)],
        "lowercase": [False],
        "strip_accents": ["ascii", "unicode", None],
        "stop_words": ["english", rng.choices(words, k=5)],
        "token_pattern": PATTERNS,
        "binary": [True],
        "dtype": [np.float32, np.float32, np.float64, np.int32, np.int64],
    }
    if kind == "HashingVectorizer":
        options |= {"n_features": [1, 7, 64, 1000, 2**31 - 2], "alternate_sign": [False]}
    else:
        options |= {
            "min_df": [2, 0.3, 0.0],
            "max_df": [0.8, 3],
            "max_features": [1, 5, 40],
            "vocabulary": [None, list(dict.fromkeys(rng.choices(words, k=9)))],
        }
    if kind == "CountVectorizer":
        options["dtype"] += [np.uint16, bool]
    else:
        options["norm"] = ["l1", None]
    if kind == "TfidfVectorizer":
        options |= {"use_idf": [False], "smooth_idf": [False], "sublinear_tf": [True]}
    likelihood = {"ngram_range": 0.6, "analyzer": 0.35}
    return {
        name: rng.choice(values)
        for name, values in options.items()
        if rng.random() < likelihood.get(name, 0.2)
    }


def assert_same_matrix(ours, theirs, exactly=True):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    ours, theirs = (
        ours if ours.has_sorted_indices else ours.sorted_indices(),
        theirs.sorted_indices(),
    )
    np.testing.assert_array_equal(ours.indptr, theirs.indptr)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    # scikit-learn's fit_transform adds up a row's norm in the order of the terms' first use.
    rounding = 0 if ours.dtype.kind != "f" else np.finfo(ours.dtype).eps * (2 if exactly else 500)
    np.testing.assert_allclose(ours.data, theirs.data, rtol=rounding)


def outcome(method, texts):
    """The result or the type of the error, and the warnings that are meant for the user."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = method(iter(texts))
        except ValueError as error:
            result = type(error)
    return result, {str(each.message) for each in caught if each.category is UserWarning}


def compare(kind, settings, texts, others=(), n_jobs=None):
    """Fits both libraries on `texts`, and transforms those and `others`. False if both refuse."""
    ours = getattr(vectorizers, kind)(**settings, n_jobs=n_jobs)
    theirs = getattr(text, kind)(**settings)
    for method, given in [("fit_transform", texts), ("transform", [*others, *texts])]:
        found, our_warnings = outcome(getattr(ours, method), given)
        expected, their_warnings = outcome(getattr(theirs, method), given)
        assert our_warnings == their_warnings
        if isinstance(expected, type):
            assert found is expected
            return False
        assert_same_matrix(found, expected, exactly=method == "transform")
    if kind != "HashingVectorizer":
        assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())
        assert ours.vocabulary_ == theirs.vocabulary_
        assert ours.fixed_vocabulary_ == theirs.fixed_vocabulary_
    if kind == "TfidfVectorizer" and ours.use_idf:
        np.testing.assert_array_equal(ours.idf_, theirs.idf_, strict=True)
    return True
