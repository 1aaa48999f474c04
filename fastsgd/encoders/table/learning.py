"""The second pass: a column of a known role learns its features. What batches count adds up."""

import unicodedata
from dataclasses import replace
from functools import cache
from itertools import groupby

import numpy as np

from fastsgd._kernels.table_rows import buckets_of, date_parts
from fastsgd.encoders.analyzer import Analyzer
from fastsgd.encoders.corpus import Corpus
from fastsgd.encoders.table.cells import GAP, TRUTH, Cells, Notation, read_cells, stored_notation
from fastsgd.encoders.table.columns import DATE_PARTS, FEATURES, Column
from fastsgd.encoders.table.dates import YEAR, future_note
from fastsgd.encoders.table.features import (
    LARGEST_NUMBER,
    Bins,
    Categories,
    DatePart,
    Feature,
    Gap,
    HashedCategories,
    Value,
    shares_of,
)
from fastsgd.encoders.table.roles import Survey
from fastsgd.encoders.table.settings import TableSettings
from fastsgd.encoders.table.summaries import Histogram
from fastsgd.encoders.table.tally import Tally
from fastsgd.encoders.table.words import Words
from fastsgd.encoders.text import TextEncoding
from fastsgd.encoders.vocabulary import Buckets, Terms
from fastsgd.io._arrow import from_numpy, from_strings, to_numpy


class ColumnFit:
    def __init__(self, column: Column, settings: TableSettings, survey: Survey) -> None:
        self.column, role = column, column.role
        self.doubt = ""  # A warning.
        self._usual, self._numbers_things = (
            survey.usual(settings.min_frequency),
            survey.numbers_things,
        )
        self._numbers = Histogram() if Value in FEATURES[role] else None
        self._parts = {part: (np.empty(0, np.int64),) * 2 for part in DATE_PARTS.get(role, ())}
        self._counts: CategoryCounts | WordCounts | None = None
        self._hashes = settings.buckets is not None and role in ("categorical", "integer")
        if role in ("categorical", "integer"):
            self._counts = CategoryCounts(settings, column.notation)
        elif role == "text":
            low, high = map(int, settings.ngram_range)
            analyzer = _analyzer_for((low, high), survey.is_unspaced, survey.has_marks)
            self._counts = WordCounts(analyzer, settings.buckets, np.dtype(settings.dtype))

    def add(self, cells: Cells) -> Cells:
        """Gives the cells prepared. They may have been read before the notation was settled."""
        cells = self.column.prepared(cells.settled(self.column.notation))
        if self.column.role == "date":
            self.doubt = self.doubt or future_note(cells)
        if self._hashes:
            self._usual.note(cells.keys)
        if self._counts is not None:
            self._counts.add(cells)
        if self._numbers is not None:
            finite = np.isfinite(cells.numbers)
            numbers = cells.numbers[finite].clip(-LARGEST_NUMBER, LARGEST_NUMBER)
            self._numbers.add(numbers, cells.counts[finite])
            for part, (seen, counts) in self._parts.items():
                seen, places = np.unique(
                    np.append(seen, date_parts(numbers, part)), return_inverse=True
                )
                self._parts[part] = (
                    seen,
                    np.bincount(places, np.append(counts, cells.counts[finite])),
                )
        return cells

    def finish(self) -> Column:
        role, features = self.column.role, list[Feature]()
        counted = [] if self._counts is None else self._counts.features()
        if (numbers := self._numbers) is not None and role in DATE_PARTS:
            values, counts = numbers.values, numbers.counts
            features += Value.of_dates(numbers) if role == "date" else Value.of(values, counts)
            if role == "date" and len(values):  # Any later date may come.
                self._usual.low = values[0] - 40 * YEAR
        elif numbers is not None:
            features += Value.of(numbers.values, numbers.counts)
            bins = Bins.of(numbers)
            # A bin for each value would only repeat the categories.
            if bins and (role == "numeric" or bins[0].width < len(numbers.counts)):
                features += bins
            self._usual.bound(numbers, self._numbers_things)
        for part, (seen, n_rows) in self._parts.items():
            features += [DatePart(part, seen, shares_of(n_rows))] * (len(seen) > 1)
        features += counted
        if self._usual.gap_share and Gap in FEATURES[role]:
            features.append(Gap())
        if isinstance(self._counts, WordCounts):
            self._usual.new_share, self._usual.turnover = self._counts.new_share, 0.5
        return replace(self.column, features=features, usual=self._usual)


class CategoryCounts:
    def __init__(self, settings: TableSettings, notation: Notation) -> None:
        self._min_frequency, self._n_buckets = settings.min_frequency, settings.buckets
        self._notation, self._tally = notation, Tally()

    def add(self, cells: Cells) -> None:
        if self._n_buckets is None:
            self._tally.add(cells.spellings(), cells.counts)
        elif self._min_frequency > 1:
            counts = np.where(cells.kinds == GAP, self._min_frequency, cells.counts)
            self._tally.add(from_numpy(buckets_of(cells.keys, self._n_buckets)), counts)

    def features(self) -> list[Feature]:
        if self._n_buckets is not None and self._min_frequency == 1:
            return [HashedCategories(self._n_buckets, None, False)]
        values, counts = self._tally.in_order()
        if self._n_buckets is not None:
            frequent = counts >= self._min_frequency
            buckets = to_numpy(values)[frequent]
            return [HashedCategories(self._n_buckets, buckets, not frequent.all())]
        # Spellings such as True and TRUE are one category, named by the first in order.
        reading = read_cells(values, stored_notation(self._notation))
        kinds, numbers, keys = reading.kinds, reading.numbers, reading.keys
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        totals = np.bincount(groups, counts)
        # A gap keeps its own column, however rare.
        frequent = (totals >= self._min_frequency) | (kinds[firsts] == GAP)
        kept = np.sort(firsts[frequent])
        numbers_first = np.argsort(np.where(kinds == TRUTH, np.nan, numbers)[kept], kind="stable")
        kept = kept[numbers_first]
        rare = [] if frequent.all() else [totals[~frequent].sum()]
        shares = shares_of(np.append(totals[groups[kept]], rare))
        _, ends, characters = values.take(from_numpy(kept)).buffers()
        offsets = np.frombuffer(ends, np.int64, len(kept) + 1).copy()
        utf8 = np.frombuffer(characters or b"", np.uint8, offsets[-1]).copy()
        return [Categories(offsets, utf8, bool(rare), self._notation, shares)]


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
        counter, corpus = self._counter, None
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
        if corpus is not None and cells.of_rows is None:  # It has counted them already.
            self._rows_with += corpus.text_counts
        else:
            repeats = 1 if cells.of_rows is None else cells.counts.repeat(lengths)
            np.add.at(self._rows_with, counts.columns, repeats)

    def features(self) -> list[Words]:
        if self._earlier is not None:
            terms, self._rows_with = self._tally_latest().in_order()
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
        self._earlier.add(from_strings(terms.strings()), self._rows_with)
        return self._earlier


def _analyzer_for(ngram_range: tuple[int, int], unspaced: bool, has_marks: bool) -> Analyzer:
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
