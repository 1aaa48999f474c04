"""A table's one column of text, for a vectorizer in place of a TableEncoder."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
import scipy.sparse as sp

from fastsgd.encoders.table.tally import Tally
from fastsgd.encoders.table.words import idf
from fastsgd.encoders.vectorizers import CountVectorizer, Vectorizer
from fastsgd.io._arrow import pa


def fit_in_batches(vectorizer: Vectorizer, batches: Iterable[list[str]]) -> None:
    """As `vectorizer.fit` on all the texts, in memory that grows only with the vocabulary."""
    settings = vectorizer.get_params()
    if "vocabulary" not in settings:  # It hashes.
        _fit_on_nothing(vectorizer)
        return
    counter = _counter_like(vectorizer)
    n_rows, rows_tally, totals_tally = 0, Tally(), Tally()
    for texts in batches:
        n_rows += len(texts)
        if (counts := _learn(counter, texts)) is not None:
            terms = _terms(counter)
            rows_tally.add(terms, np.bincount(counts.indices, minlength=len(terms)))
            totals_tally.add(terms, np.bincount(counts.indices, counts.data, len(terms)))
    if vectorizer.vocabulary is not None:
        _fit_on_nothing(vectorizer)
        rows_with = rows_tally.total()[1]
    else:
        (terms, rows_with), (_, totals) = rows_tally.in_order(), totals_tally.in_order()
        kept = _within_limits(vectorizer, n_rows, rows_with, totals.astype(vectorizer.dtype))
        _teach(vectorizer, terms.take(kept))
        rows_with = rows_with[kept]
    if settings.get("use_idf"):
        vectorizer.idf_ = idf(n_rows, rows_with, vectorizer.smooth_idf).astype(vectorizer.dtype)


def _counter_like(vectorizer: Vectorizer) -> CountVectorizer:
    """It cuts a text into the same terms, and prunes none."""
    settings = vectorizer.get_params()
    shared = {name: settings.get(name) for name in CountVectorizer().get_params()}
    return CountVectorizer(**shared).set_params(min_df=1, max_df=1.0, max_features=None)


def _within_limits(
    vectorizer: Vectorizer, n_rows: int, rows_with: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    limits = vectorizer.min_df, vectorizer.max_df
    least, most = (limit if isinstance(limit, Integral) else limit * n_rows for limit in limits)
    kept = np.flatnonzero((least <= rows_with) & (rows_with <= most))
    if not len(kept):
        raise ValueError("The texts have no terms, or none within min_df and max_df.")
    return np.sort(kept[np.argsort(-totals[kept])[: vectorizer.max_features]])


def _learn(counter: CountVectorizer, texts: Iterable[str]) -> sp.csr_matrix | None:
    """The counts, or None if there is no term to learn."""
    try:
        return counter.fit_transform(texts)
    except ValueError as error:
        if "empty vocabulary" in str(error):
            return None
        raise


def _terms(counter: CountVectorizer) -> pa.Array:
    return pa.array(counter.get_feature_names_out(), pa.large_string())


def _fit_on_nothing(vectorizer: Vectorizer) -> None:
    with np.errstate(divide="ignore"):  # In an idf that is about to be replaced.
        vectorizer.fit([""])


def _teach(vectorizer: Vectorizer, terms: pa.Array) -> None:
    """Fitted as if it had learned these terms."""
    _fit_on_nothing(vectorizer.set_params(vocabulary=terms.to_pylist()))
    vectorizer.vocabulary, vectorizer.fixed_vocabulary_ = None, False
