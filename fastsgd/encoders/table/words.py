"""A text column as tf-idf words. What is counted in each batch adds up."""

import unicodedata
from dataclasses import replace
from functools import cache, cached_property
from itertools import groupby
from typing import ClassVar, Self

import numpy as np

from fastsgd._kernels.text.counting import weigh
from fastsgd.encoders.analyzer import Analyzer
from fastsgd.encoders.corpus import Corpus
from fastsgd.encoders.table.cells import GAP, Cells
from fastsgd.encoders.table.features import Context, Entries
from fastsgd.encoders.table.summaries import Tally
from fastsgd.encoders.text import TextEncoding
from fastsgd.encoders.vocabulary import Buckets, Terms
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.io._arrow import pa, pc


class Words:
    """Sublinear counts times smooth idf, in rows of length 1."""

    kind: ClassVar[str] = "words"

    def __init__(self, counter: TextEncoding, n_rows: int, rows_with: np.ndarray) -> None:
        self.counter, self.n_rows, self.rows_with = counter, n_rows, rows_with
        self.width = len(rows_with) if isinstance(counter.columns, Terms) else None
        self._idf = idf(n_rows, rows_with, smooth=True).astype(counter.dtype)

    def terms(self) -> list[str]:
        return self.counter.columns.strings() if isinstance(self.counter.columns, Terms) else []

    @cached_property
    def listed(self) -> list[str]:
        return self.terms()

    def mean_squares(self) -> np.ndarray:
        """About those of its columns in training, given that a row's squares add up to 1."""
        squares = self.rows_with * self._idf.astype(np.float64) ** 2
        return squares / (squares.sum() or 1.0)

    def names(self, column: str) -> list[str]:
        return [f"{column}: {word}" for word in self.terms()]

    def encode(self, cells: Cells) -> Entries:
        counts, cells.counted = cells.counted, None  # They are about to become weights.
        offsets, columns, values, _ = counts or self.counter.encode(cells.texts(), cells.threads)
        np.log(values, out=values)
        values += 1
        weigh(0, offsets[1:], columns, values, self._idf, 2)
        return Entries(columns.astype(np.int32, copy=False), values, offsets.astype(np.int64))

    def fields(self) -> Tree:
        counter = self.counter.fields()
        return {"vectorizer": counter, "n_rows": self.n_rows, "rows_with": self.rows_with}

    @classmethod
    def read(cls, fields: Section, context: Context) -> Self:
        counter = TextEncoding.read(fields.section("vectorizer"))
        analyzer, buckets = (
            counter.analyzer,
            context.n_buckets and Buckets(context.n_buckets, False),
        )
        plain = Analyzer(
            analyzer=analyzer.analyzer,
            ngram_range=analyzer.ngram_range,
            token_pattern=analyzer.token_pattern,
        )
        if not (
            (counter.columns == buckets if buckets else isinstance(counter.columns, Terms))
            and (analyzer, counter.binary, counter.weighting) == (plain, False, None)
            and counter.dtype.name in FLOATS
        ):
            fields.refuse("vectorizer", "only count words")
        rows_with = fields.array("rows_with", (counter.width,), ["int64"], least=0)
        return cls(counter, fields.integer("n_rows", int(rows_with.max(initial=0))), rows_with)


def analyzer_for(ngram_range: tuple[int, int], unspaced: bool, has_marks: bool) -> Analyzer:
    if unspaced:  # Most words of such scripts have one character or two.
        return Analyzer(analyzer="char_wb", ngram_range=(ngram_range[0], ngram_range[1] + 1))
    if has_marks:
        return Analyzer(ngram_range=ngram_range, token_pattern=_words_with_marks())
    return Analyzer(ngram_range=ngram_range)


@cache
def _words_with_marks() -> str:
    r"""Python's \w leaves out combining marks, such as the vowels of Hindi."""
    ranges = []
    for is_mark, run in groupby(map(chr, range(0x300, 0xFE00)), _is_mark):
        if is_mark:
            first, *rest = run
            ranges.append(first + "".join(f"-{last}" for last in rest[-1:]))
    return rf"\w[\w{''.join(ranges)}]+"


def _is_mark(character: str) -> bool:
    return unicodedata.category(character) in ("Mn", "Mc")


class WordCounts:
    """In how many rows each word or bucket occurs."""

    def __init__(self, analyzer: Analyzer, n_buckets: int | None, dtype: np.dtype) -> None:
        # Those of the latest batch, or when hashing of all. Earlier batches are in the tally.
        columns = Buckets(n_buckets, False) if n_buckets else Terms.from_strings([])
        self._counter = TextEncoding(analyzer, columns, dtype)
        self._rows_with = np.zeros(n_buckets or 0, np.int64)
        self._earlier: Tally | None = None
        self._n_rows = self._n_texts = self._n_wordless = 0

    def add(self, cells: Cells) -> None:
        counter = self._counter
        if isinstance(counter.columns, Buckets):
            counts = counter.encode(cells.texts(), cells.threads)
        else:
            if self._n_rows:
                self._tally_latest()
            corpus = Corpus(counter.analyzer, cells.texts(), cells.threads)
            counts = corpus.rows(counter.dtype)
            self._counter = replace(counter, columns=corpus.terms)
            self._rows_with = np.zeros(len(corpus.terms), np.int64)
        cells.counted, lengths, texts = counts, np.diff(counts.offsets), cells.kinds != GAP
        self._n_rows += cells.table.n_rows
        self._n_texts += int(cells.counts[texts].sum())
        self._n_wordless += int(cells.counts[texts & (lengths == 0)].sum())
        repeats = 1 if cells.of_rows is None else cells.counts.repeat(lengths)
        np.add.at(self._rows_with, counts.columns, repeats)

    def features(self) -> list[Words]:
        if self._earlier is not None:
            terms, self._rows_with = in_order(self._tally_latest())
            self._counter = replace(self._counter, columns=Terms.from_strings(terms.to_pylist()))
        return [Words(self._counter, self._n_rows, self._rows_with)] if self._counter.width else []

    @property
    def new_share(self) -> float:
        """At most so many new texts will have no known word. Ask after `features`."""
        n_new = np.count_nonzero(self._rows_with == 1) / max(self._rows_with.sum(), 1)
        return min(n_new + self._n_wordless / max(self._n_texts, 1), 1.0)

    def _tally_latest(self) -> Tally:
        terms = self._counter.columns
        assert isinstance(terms, Terms)
        self._earlier = self._earlier or Tally()
        self._earlier.add(pa.array(terms.strings(), pa.large_string()), self._rows_with)
        return self._earlier


def idf(n_rows: int, rows_with: np.ndarray, smooth: bool) -> np.ndarray:
    return 1 + np.log((n_rows + smooth) / (rows_with + smooth))


def in_order(tally: Tally) -> tuple[pa.Array, np.ndarray]:
    terms, counts = tally.total()
    order = pc.sort_indices(terms).to_numpy()
    return terms.take(order), counts[order]
