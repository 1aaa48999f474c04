"""Vectorizers in the model file: a `TextEncoding`'s fields, and the parameters of a fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text

from fastsgd.encoders.text import DTYPES, TextEncoding
from fastsgd.encoders.vectorizers import (
    CountVectorizer,
    HashingVectorizer,
    Learnt,
    TfidfVectorizer,
    Vectorizer,
    check_parameters,
    learnt_by,
    teach,
)
from fastsgd.encoders.vocabulary import Terms, Vocabulary
from fastsgd.io._archive import Damaged, Section, Tree
from fastsgd.io._values import read_value, write_value

KINDS: dict[str, type[Vectorizer]] = {
    kind.__name__: kind for kind in (CountVectorizer, TfidfVectorizer, HashingVectorizer)
}


def write_vectorizer(vectorizer: Vectorizer) -> Tree:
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
    if isinstance(own.stop_words, str):  # So that a reader needs no scikit-learn.
        parameters["stop_words"], fitted["english_stop_words"] = own.get_stop_words(), True
    written = {name: _write_parameter(value, name) for name, value in parameters.items()}
    return {"kind": type(own).__name__, "parameters": written, **fitted}


def _own_copy(vectorizer: Vectorizer) -> Vectorizer:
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


def _fitted_fields(vectorizer: CountVectorizer) -> Tree:
    if not vectorizer.__sklearn_is_fitted__():
        if isinstance(vectorizer, TfidfVectorizer) or vectorizer.vocabulary is None:
            raise NotFittedError(f"This {type(vectorizer).__name__} is not fitted yet.")
        vectorizer.fit([])
    learnt = learnt_by(vectorizer)
    if (terms := learnt.terms) is None:
        raise ValueError("A model file needs a vocabulary_ that gives each column one string.")
    fields: Tree = {"fixed_vocabulary": bool(learnt.fixed), "terms": terms.listed.as_bytes()}
    return fields | {"weighting": learnt.weighting._asdict()} if learnt.weighting else fields


def _write_parameter(value: Any, name: str) -> object:
    if name == "dtype" and value is not None:
        if (value := np.dtype(value).name) not in DTYPES:
            raise ValueError(f"A model file cannot hold dtype={value}.")
    elif name in ("stop_words", "vocabulary") and not isinstance(value, str | Mapping | None):
        value = sorted(value) if isinstance(value, set | frozenset) else list(value)
    return write_value(value, name)


def read_vectorizer(fields: Section) -> tuple[Vectorizer, int]:
    """The vectorizer, and the number of its columns."""
    encoding, kind = TextEncoding.read(fields), fields.text("kind")
    vectorizer, parameters = KINDS[kind](), fields.section("parameters")
    for name in parameters.fields.keys() - vectorizer.get_params().keys():
        parameters.refuse(name, f"be a parameter of {kind}; a newer fastsgd may know it")
    vectorizer.set_params(**{name: read_value(parameters, name) for name in parameters.fields})
    if vectorizer.dtype is not None:
        vectorizer.dtype = encoding.dtype.type
    # If scikit-learn has changed its list, the stored one stays: the weights were trained with it.
    same_list = encoding.analyzer.stop_words == text.ENGLISH_STOP_WORDS
    if same_list and fields.fields.get("english_stop_words"):
        vectorizer.stop_words = "english"
    try:
        check_parameters(vectorizer)
    except (ValueError, TypeError, OverflowError) as error:
        raise Damaged(str(error).rstrip(".")) from None
    if isinstance(encoding.columns, Terms):
        learnt = Learnt(Vocabulary(encoding.columns), fields.flag("fixed_vocabulary"))
        teach(vectorizer, learnt.weighted(encoding.weighting))
    return vectorizer, encoding.width
