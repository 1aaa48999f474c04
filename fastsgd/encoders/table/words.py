"""A text column as tf-idf words. The vectorizers count; what they find adds up over batches."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from fastsgd._kernels.text.counting import weigh
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.features import Entries
from fastsgd.encoders.table.summaries import Tally
from fastsgd.encoders.text_fields import read_vectorizer, write_vectorizer
from fastsgd.encoders.vectorizers import CountVectorizer, HashingVectorizer
from fastsgd.io._archive import Section
from fastsgd.io._arrow import pa, pc


class Words:
    """Sublinear counts times smooth idf, in rows of length 1."""

    kind: ClassVar[str] = "words"

    def __init__(self, vectorizer: Any, n_rows: int, rows_with: np.ndarray) -> None:
        self.vectorizer, self.n_rows, self.rows_with = vectorizer, n_rows, rows_with
        self.width = None if isinstance(vectorizer, HashingVectorizer) else len(rows_with)
        self._idf = _idf(n_rows, rows_with, smooth=True).astype(vectorizer.dtype)

    def names(self, column: str) -> list[str]:
        words = () if self.width is None else self.vectorizer.get_feature_names_out()
        return [f"{column}: {word}" for word in words]

    def encode(self, cells: Cells) -> Entries:
        counts = cells.counted.pop(self.vectorizer, None)  # They are about to become weights.
        if counts is None:
            counts = self.vectorizer.transform(cells.texts())
        np.log(counts.data, out=counts.data)
        counts.data += 1
        weigh(0, counts.indptr[1:], counts.indices, counts.data, self._idf, 2)
        columns = counts.indices.astype(np.int32, copy=False)
        return Entries(columns, counts.data, counts.indptr.astype(np.int64))

    def fields(self) -> dict[str, Any]:
        return {
            "vectorizer": write_vectorizer(self.vectorizer),
            "n_rows": self.n_rows,
            "rows_with": self.rows_with,
        }

    @classmethod
    def read(cls, fields: Section, n_buckets: int | None) -> Self:
        vectorizer, width = read_vectorizer(fields.section("vectorizer"))
        settings = vectorizer.get_params()
        wanted = new_counter(settings["ngram_range"], False, n_buckets, settings["dtype"], None)
        free = {"analyzer": wanted.analyzer, "n_jobs": None}
        if not (
            type(vectorizer) is type(wanted)
            and settings | free == wanted.get_params()
            and settings["dtype"] in (np.float32, np.float64)
        ):
            fields.refuse("vectorizer", "only count words")
        rows_with = fields.array("rows_with", (width,), ["int64"], least=0)
        return cls(vectorizer, fields.integer("n_rows", int(rows_with.max(initial=0))), rows_with)


def new_counter(
    ngram_range: tuple[int, int], unspaced: bool, n_buckets: int | None, dtype: Any, n_jobs: Any
) -> Any:
    settings: dict[str, Any] = {"ngram_range": ngram_range, "dtype": dtype, "n_jobs": n_jobs}
    if unspaced:  # Most words of such scripts have one character or two.
        settings |= {"analyzer": "char_wb", "ngram_range": (ngram_range[0], ngram_range[1] + 1)}
    if n_buckets is None:
        return CountVectorizer(**settings)
    return HashingVectorizer(n_features=n_buckets, alternate_sign=False, norm=None, **settings)


class WordCounts:
    """In how many rows each word or bucket occurs."""

    def __init__(self, new_counter: Callable[[], Any], n_buckets: int | None) -> None:
        self._new_counter, self._hashed, self._n_rows = new_counter, n_buckets is not None, 0
        # Those of the latest batch, or when hashing of all. Earlier batches are in the tally.
        self._counter: Any = new_counter() if self._hashed else None
        self._rows_with = np.zeros(n_buckets or 0, np.int64)
        self._earlier: Tally | None = None

    def add(self, cells: Cells) -> None:
        self._n_rows += cells.table.n_rows
        counter = self._counter if self._hashed else self._new_counter()
        if (counts := _learn(counter, cells.texts())) is None:
            return
        if not self._hashed:
            if self._counter is not None:
                self._tally_latest()
            self._counter, self._rows_with = counter, np.zeros(counts.shape[1], np.int64)
        cells.counted[counter] = counts
        repeats = 1 if cells.of_rows is None else cells.counts.repeat(np.diff(counts.indptr))
        np.add.at(self._rows_with, counts.indices, repeats)

    def features(self) -> list[Words]:
        if self._earlier is None:
            found = self._counter is not None
            return [Words(self._counter, self._n_rows, self._rows_with)] if found else []
        terms, rows_with = _in_order(self._tally_latest())
        return [Words(_knowing(self._new_counter(), terms), self._n_rows, rows_with)]

    def _tally_latest(self) -> Tally:
        self._earlier = self._earlier or Tally()
        self._earlier.add(_terms(self._counter), self._rows_with)
        return self._earlier


def fit_in_batches(vectorizer: Any, batches: Iterable[list[str]]) -> None:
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
        (terms, rows_with), (_, totals) = _in_order(rows_tally), _in_order(totals_tally)
        kept = _within_limits(vectorizer, n_rows, rows_with, totals.astype(vectorizer.dtype))
        _knowing(vectorizer, terms.take(kept))
        rows_with = rows_with[kept]
    if settings.get("use_idf"):
        vectorizer.idf_ = _idf(n_rows, rows_with, vectorizer.smooth_idf).astype(vectorizer.dtype)


def unknown_terms(vectorizer: Any, texts: Iterable[str]) -> list[str]:
    if not hasattr(vectorizer, "vocabulary_"):  # It hashes.
        return []
    counter, known = _counter_like(vectorizer).set_params(vocabulary=None), vectorizer.vocabulary_
    found = () if _learn(counter, texts) is None else counter.get_feature_names_out()
    return [term for term in found if term not in known]


def _counter_like(vectorizer: Any) -> CountVectorizer:
    """It cuts a text into the same terms, and prunes none."""
    settings = vectorizer.get_params()
    shared = {name: settings.get(name) for name in CountVectorizer().get_params()}
    return CountVectorizer(**shared).set_params(min_df=1, max_df=1.0, max_features=None)


def _within_limits(
    vectorizer: Any, n_rows: int, rows_with: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    limits = vectorizer.min_df, vectorizer.max_df
    least, most = (limit if isinstance(limit, Integral) else limit * n_rows for limit in limits)
    kept = np.flatnonzero((least <= rows_with) & (rows_with <= most))
    if not len(kept):
        raise ValueError("The texts have no terms, or none within min_df and max_df.")
    return np.sort(kept[np.argsort(-totals[kept])[: vectorizer.max_features]])


def _idf(n_rows: int, rows_with: np.ndarray, smooth: bool) -> np.ndarray:
    return 1 + np.log((n_rows + smooth) / (rows_with + smooth))


def _learn(counter: Any, texts: Iterable[str]) -> Any:
    """The counts, or None if there is no term to learn."""
    try:
        return counter.fit_transform(texts)
    except ValueError as error:
        if "empty vocabulary" in str(error):
            return None
        raise


def _terms(counter: Any) -> Any:
    return pa.array(counter.get_feature_names_out(), pa.large_string())


def _in_order(tally: Tally) -> tuple[Any, np.ndarray]:
    terms, counts = tally.total()
    order = pc.sort_indices(terms).to_numpy()
    return terms.take(order), counts[order]


def _fit_on_nothing(vectorizer: Any) -> None:
    with np.errstate(divide="ignore"):  # In an idf that is about to be replaced.
        vectorizer.fit([""])


def _knowing(vectorizer: Any, terms: Any) -> Any:
    """Fitted as if it had learned these terms."""
    _fit_on_nothing(vectorizer.set_params(vocabulary=terms.to_pylist()))
    vectorizer.vocabulary, vectorizer.fixed_vocabulary_ = None, False
    return vectorizer
