"""Counts the words and categories of new rows for which a fitted encoder has no column."""

from collections.abc import Hashable, Sequence

from fastsgd.encoders.corpus import Corpus
from fastsgd.encoders.fields import Encoder
from fastsgd.encoders.table.cells import GAP, Cells
from fastsgd.encoders.table.encoder import TableEncoder, encoding_of
from fastsgd.encoders.table.features import Categories
from fastsgd.encoders.table.vectorized import unknown_terms
from fastsgd.encoders.table.words import Words
from fastsgd.io._table import Table

MOST_COUNTED = 1_000_000  # Of each kind, or an endless stream would fill the memory.


class Unknown:
    """A word counts once for each column. A hashing encoder has a column for everything."""

    def __init__(self, encoder: Encoder) -> None:
        self._terms: dict[str, set[str]] = {}
        self._encoder = encoder
        self._found: dict[str, set[int]] = {"words": set(), "categories": set()}

    def counts(self) -> dict[str, int]:
        return {kind: len(found) for kind, found in self._found.items()}

    def add(self, table: Table) -> None:
        """It has the encoder's columns under their names, or a vectorizer's one column."""
        if not isinstance(self._encoder, TableEncoder):
            self._note("words", "", unknown_terms(self._encoder, table.written(table.names[0])))
            return
        for column in encoding_of(self._encoder).used:
            (position,) = table.find([column.name])
            cells = column.prepared(Cells.read(table, position, column.notation))
            for feature in column.features:
                if isinstance(feature, Words) and feature.width:
                    if column.name not in self._terms:
                        self._terms[column.name] = set(feature.terms())
                    found = Corpus(feature.counter.analyzer, cells.texts()).terms.strings()
                    self._note("words", column.name, [*set(found) - self._terms[column.name]])
                elif isinstance(feature, Categories):
                    places = feature.encode(cells).columns
                    lacking = (places < 0) | (places == len(feature.spellings))
                    keys = cells.keys[lacking & (cells.kinds != GAP)]
                    self._note("categories", column.name, keys.tolist())

    def _note(self, kind: str, column: str, values: Sequence[Hashable]) -> None:
        room = MOST_COUNTED - len(self._found[kind])
        self._found[kind].update(hash((column, value)) for value in values[:room])
