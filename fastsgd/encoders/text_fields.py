"""Between a vectorizer and the value that a model file holds of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text

from fastsgd.encoders.saved import SavedText
from fastsgd.encoders.term_counts import Weighting
from fastsgd.encoders.text import DTYPES, TextEncoding
from fastsgd.encoders.vectorizers import (
    CountVectorizer,
    HashingVectorizer,
    Learnt,
    TfidfVectorizer,
    Vectorizer,
    analyzer_of,
    check_parameters,
    learnt_by,
    teach,
)
from fastsgd.encoders.vocabulary import Buckets, Terms, Vocabulary
from fastsgd.io._archive import Damaged

KINDS: dict[str, type[Vectorizer]] = {
    kind.__name__: kind for kind in (CountVectorizer, TfidfVectorizer, HashingVectorizer)
}


def saved_vectorizer(vectorizer: Vectorizer) -> SavedText:
    """Of a fitted vectorizer, ours or scikit-learn's."""
    own = _own_copy(vectorizer)
    parameters = own.get_params(deep=False)
    for name, value in parameters.items():
        if callable(value) and name != "dtype":
            raise ValueError(
                f"A model file holds no code, so it cannot hold {name}={value!r}. Apply the "
                "function to the texts beforehand, or store the model with pickle."
            )
    if english := isinstance(own.stop_words, str):  # So that a reader needs no scikit-learn.
        parameters["stop_words"] = own.get_stop_words()
    parameters = {name: _storable(value, name) for name, value in parameters.items()}
    fixed, dtype = False, np.dtype(np.intc if own.dtype is None else own.dtype)
    if isinstance(own, HashingVectorizer):
        columns: Terms | Buckets = Buckets(own.n_features, own.alternate_sign)
        dtype, weighting = np.dtype(own.dtype), Weighting(norm=own.norm) if own.norm else None
    else:
        columns, learnt = _terms_of(own), learnt_by(own)
        fixed, weighting = bool(learnt.fixed), learnt.weighting
    encoding = TextEncoding(analyzer_of(own), columns, dtype, own.binary, weighting)
    return SavedText(type(own).__name__, parameters, encoding, fixed, english)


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


def _terms_of(vectorizer: CountVectorizer) -> Terms:
    if not vectorizer.__sklearn_is_fitted__():
        if isinstance(vectorizer, TfidfVectorizer) or vectorizer.vocabulary is None:
            raise NotFittedError(f"This {type(vectorizer).__name__} is not fitted yet.")
        vectorizer.fit([])
    if (terms := learnt_by(vectorizer).terms) is None:
        raise ValueError("A model file needs a vocabulary_ that gives each column one string.")
    return terms


def _storable(value: Any, name: str) -> object:
    if name == "dtype" and value is not None:
        if (value := np.dtype(value).name) not in DTYPES:
            raise ValueError(f"A model file cannot hold dtype={value}.")
    elif name in ("stop_words", "vocabulary") and not isinstance(value, str | Mapping | None):
        value = sorted(value) if isinstance(value, set | frozenset) else list(value)
    return value


def loaded_vectorizer(saved: SavedText) -> Vectorizer:
    vectorizer, encoding = KINDS[saved.kind]().set_params(**saved.parameters), saved.encoding
    if vectorizer.dtype is not None:
        vectorizer.dtype = encoding.dtype.type
    # If scikit-learn has changed its list, the stored one stays: the weights were trained with it.
    same_list = encoding.analyzer.stop_words == text.ENGLISH_STOP_WORDS
    if same_list and saved.english_stop_words:
        vectorizer.stop_words = "english"
    try:
        check_parameters(vectorizer)
    except (ValueError, TypeError, OverflowError) as error:
        raise Damaged(str(error).rstrip(".")) from None
    if isinstance(encoding.columns, Terms):
        learnt = Learnt(Vocabulary(encoding.columns), saved.fixed_vocabulary)
        teach(vectorizer, learnt.weighted(encoding.weighting))
    return vectorizer
