"""Counts the words and categories of new rows for which a fitted encoder has no column."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from fastsgd.encoders.corpus import Corpus
from fastsgd.encoders.table.encoding import TableEncoding
from fastsgd.encoders.table.features import Categories
from fastsgd.encoders.table.words import Words
from fastsgd.encoders.text import TextEncoding
from fastsgd.encoders.vocabulary import Terms
from fastsgd.io._table import Table

MOST_COUNTED = 1_000_000  # Of each kind, or an endless stream would fill the memory.


class Unknown:
    """A word counts once for each column. A hashing encoder has a column for everything."""

    def __init__(self, encoding: TableEncoding | TextEncoding) -> None:
        self._terms: dict[str, set[str]] = {}
        self._encoding = encoding
        self._found: dict[str, set[int]] = {"words": set(), "categories": set()}

    def counts(self) -> dict[str, int]:
        return {kind: len(found) for kind, found in self._found.items()}

    def add(self, table: Table) -> None:
        """It has the encoder's columns under their names, or a vectorizer's one column."""
        if isinstance(encoding := self._encoding, TextEncoding):
            if isinstance(terms := encoding.columns, Terms):
                texts = table.written(table.names[0])
                self._note_words("", terms.strings, Corpus(encoding.analyzer, texts))
            return
        for column in encoding.used:
            (position,) = table.find([column.name])
            cells = column.cells(table, position)
            for k, feature in enumerate(column.features):
                if isinstance(feature, Words) and feature.width:
                    corpus = Corpus(feature.counter.analyzer, cells.texts())
                    self._note_words(column.name, feature.terms, corpus)
                elif isinstance(feature, Categories):
                    keys = cells.keys[feature.lacks(column.encode(cells).columns(k), cells)]
                    self._note("categories", column.name, keys.tolist())

    def _note_words(self, column: str, known: Callable[[], Iterable[str]], found: Corpus) -> None:
        if column not in self._terms:
            self._terms[column] = set(known())
        self._note("words", column, [*set(found.terms.strings()) - self._terms[column]])

    def _note(self, kind: str, column: str, values: Sequence[Hashable]) -> None:
        room = MOST_COUNTED - len(self._found[kind])
        self._found[kind].update(hash((column, value)) for value in values[:room])
