"""Counts the words and categories of new rows for which a fitted encoder has no column."""

from collections.abc import Sequence
from typing import Any

from fastsgd.encoders.table.cells import GAP, Cells
from fastsgd.encoders.table.encoder import TableEncoder
from fastsgd.encoders.table.features import Categories
from fastsgd.encoders.table.words import Words, unknown_terms
from fastsgd.io._table import Table

MOST_COUNTED = 1_000_000  # Of each kind, or an endless stream would fill the memory.


class Unknown:
    """A word counts once for each column. A hashing encoder has a column for everything."""

    def __init__(self, encoder: Any) -> None:
        self._encoder = encoder
        self._found: dict[str, set[int]] = {"words": set(), "categories": set()}

    def counts(self) -> dict[str, int]:
        return {kind: len(found) for kind, found in self._found.items()}

    def add(self, table: Table) -> None:
        """It has the encoder's columns under their names, or a vectorizer's one column."""
        if not isinstance(self._encoder, TableEncoder):
            self._note("words", "", unknown_terms(self._encoder, table.written(table.names[0])))
            return
        for column in self._encoder.__fastsgd_encoding__.used:
            for feature in column.features:
                if isinstance(feature, Words):
                    texts = Cells.named(table, column.name).texts()
                    self._note("words", column.name, unknown_terms(feature.vectorizer, texts))
                elif isinstance(feature, Categories):
                    cells = column.prepared(Cells.named(table, column.name))
                    places = feature.encode(cells).columns
                    lacking = (places < 0) | (places == len(feature.spellings))
                    keys = cells.keys[lacking & (cells.kinds != GAP)]
                    self._note("categories", column.name, keys.tolist())

    def _note(self, kind: str, column: str, values: Sequence[Any]) -> None:
        room = MOST_COUNTED - len(self._found[kind])
        self._found[kind].update(hash((column, value)) for value in values[:room])
