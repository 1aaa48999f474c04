"""Vectorizers in the model file. docs/reference/model-files.md lists their fields."""

import codecs
import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text

from fastsgd.encoders.vectorizers import (
    PICKLE_VERSION,
    CountVectorizer,
    HashingVectorizer,
    TfidfVectorizer,
)
from fastsgd.io._archive import FLOATS, Damaged, Section
from fastsgd.io._values import read_value, write_value

KINDS: dict[str, Any] = {
    kind.__name__: kind for kind in (CountVectorizer, TfidfVectorizer, HashingVectorizer)
}
_DTYPES = ("bool", *FLOATS, *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))


def is_vectorizer(encoder: Any) -> bool:
    """Ours or scikit-learn's, subclasses included."""
    return isinstance(encoder, text.CountVectorizer | text.HashingVectorizer)


def write_vectorizer(vectorizer: Any) -> dict[str, Any]:
    """The tree of a fitted vectorizer, ours or scikit-learn's."""
    own = _own_copy(vectorizer)
    parameters = own.get_params(deep=False)
    for name, value in parameters.items():
        if callable(value) and name != "dtype":
            raise ValueError(
                f"A model file holds no code, so it cannot hold {name}={value!r}. Apply the "
                "function to the texts beforehand, or store the model with pickle."
            )
    fitted = {} if isinstance(own, HashingVectorizer) else _fitted_fields(own)
    written = {name: _write_parameter(value, name) for name, value in parameters.items()}
    return {"kind": type(own).__name__, "parameters": written, **fitted}


def _own_copy(vectorizer: Any) -> Any:
    name = type(vectorizer).__name__
    if type(vectorizer) not in (KINDS.get(name), getattr(text, name, None)):
        raise ValueError(
            f"A model file holds no code, so it cannot hold the class {name}. Use one of "
            f"{', '.join(KINDS)}, or store the model with pickle."
        )
    own = KINDS[name]()
    for attribute, value in vars(vectorizer).items():
        if callable(getattr(own, attribute, None)) and hasattr(type(own), attribute):
            raise ValueError(f"A model file holds no code, but {name}.{attribute} was replaced.")
        setattr(own, attribute, value)
    return own


def _fitted_fields(vectorizer: Any) -> dict[str, Any]:
    if not vectorizer.__sklearn_is_fitted__():
        if isinstance(vectorizer, TfidfVectorizer) or vectorizer.vocabulary is None:
            raise NotFittedError(f"This {type(vectorizer).__name__} is not fitted yet.")
        vectorizer.fit([])
    fitted = vectorizer.__getstate__()["fitted"]
    if fitted["terms"] is None:
        raise ValueError("A model file needs a vocabulary_ that gives each column one string.")
    return {"fixed_vocabulary": bool(getattr(vectorizer, "fixed_vocabulary_", False)), **fitted}


def _write_parameter(value: Any, name: str) -> Any:
    if name == "dtype" and value is not None:
        if (value := np.dtype(value).name) not in _DTYPES:
            raise ValueError(f"A model file cannot hold dtype={value}.")
    elif name in ("stop_words", "vocabulary") and not isinstance(value, str | Mapping | None):
        value = sorted(value) if isinstance(value, set | frozenset) else list(value)
    return write_value(value, name)


def read_vectorizer(section: Section) -> tuple[Any, int]:
    """The vectorizer, and the number of its columns."""
    vectorizer = KINDS[section.choice("kind", KINDS)]()
    _read_parameters(vectorizer, section.section("parameters"))
    fitted: dict[str, Any] = {}
    if isinstance(vectorizer, CountVectorizer):
        vectorizer.fixed_vocabulary_ = section.flag("fixed_vocabulary")
        fitted["terms"] = section.array("terms", (None,), ["uint8"])
        if not (n_terms := int(np.count_nonzero(fitted["terms"] == 0xFF))):
            section.refuse("terms", "hold a term")
    if isinstance(vectorizer, TfidfVectorizer):
        fitted["weighting"] = _read_weighting(section.section("weighting"), n_terms)
    try:
        vectorizer.__setstate__({"version": PICKLE_VERSION, "attributes": {}, "fitted": fitted})
    except ValueError as rule:
        section.refuse("terms", str(rule))
    return vectorizer, n_terms if fitted else vectorizer.n_features


def _read_parameters(vectorizer: Any, parameters: Section) -> None:
    values = vectorizer.get_params(deep=False)
    for name in parameters.fields:
        if name not in values:
            kind = type(vectorizer).__name__
            parameters.refuse(name, f"be a parameter of {kind}; a newer fastsgd may know it")
        values[name] = read_value(parameters, name)
    if parameters.has("dtype"):
        values["dtype"] = np.dtype(parameters.choice("dtype", _DTYPES)).type
    try:
        vectorizer.set_params(**values).__fastsgd_check__()
    except (ValueError, TypeError, OverflowError) as error:
        raise Damaged(str(error).rstrip(".")) from None
    sizes = values["ngram_range"]
    if not (
        type(sizes) is tuple
        and [isinstance(n, Integral) for n in sizes] == [True, True]
        and 0 <= sizes[0] <= sizes[1]
    ):
        parameters.refuse("ngram_range", "be a tuple of two ascending integers, neither negative")
    words = values["stop_words"]
    if isinstance(words, list) and not all(isinstance(word, str) for word in words):
        parameters.refuse("stop_words", "hold only strings")
    try:
        codecs.lookup(values["encoding"])
    except (LookupError, TypeError, ValueError):
        parameters.refuse("encoding", "name an encoding")
    if values["analyzer"] == "word":
        try:
            groups = re.compile(values["token_pattern"]).groups
        except (re.error, TypeError, OverflowError, RecursionError):
            parameters.refuse("token_pattern", "be a regular expression")
        if groups > 1:
            parameters.refuse("token_pattern", "have at most one group")


def _read_weighting(weighting: Section, n_terms: int) -> dict[str, Any]:
    return {
        "norm": weighting.choice("norm", ("l1", "l2")) if weighting.has("norm") else None,
        **{name: weighting.flag(name) for name in ("use_idf", "smooth_idf", "sublinear_tf")},
        "idf": weighting.array("idf", (n_terms,), FLOATS) if weighting.has("idf") else None,
    }
