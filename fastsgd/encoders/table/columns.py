"""A fitted column: how its cells are read, and the features that they get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from fastsgd._kernels.cells import Reader
from fastsgd._kernels.table_rows import PARTS, Coder, Encoded
from fastsgd.encoders.table.cells import USUAL_GAPS, WORD, Cells, Notation, reader_of
from fastsgd.encoders.table.dates import ORDERS, SEPARATORS, YEAR, future_note, read_other_dates
from fastsgd.encoders.table.drift import Usual, Watch
from fastsgd.encoders.table.features import (
    Bins,
    Categories,
    Context,
    DatePart,
    Feature,
    Gap,
    HashedCategories,
    Value,
)
from fastsgd.encoders.table.words import Words
from fastsgd.io._archive import Section, Tree
from fastsgd.io._dialect import THOUSANDS
from fastsgd.io._table import Table

FEATURES: dict[str, tuple[type[Feature], ...]] = {
    "numeric": (Value, Bins, Gap),
    "categorical": (Categories, HashedCategories),
    "integer": (Value, Bins, Categories, HashedCategories),
    "date": (Value, DatePart, Gap),
    "time": (Value, DatePart, Gap),
    "text": (Words, Gap),
    "ignored": (),
}
DATE_PARTS = {"date": PARTS, "time": ("hour",)}


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    name: str
    role: str
    notation: Notation = field(default_factory=Notation)
    date_format: str | None = None
    date_orders: Mapping[str, str] = field(default_factory=dict)  # By separator.
    features: Sequence[Feature] = ()
    usual: Usual | None = None  # The first edition kept none.

    @cached_property
    def coder(self) -> Coder:
        if self.role == "text" or self.date_format is not None:  # These need Python's help.
            return Coder(self.features, usual=self.usual)
        reader = self._reader(Notation(*self.notation[:3]))
        is_watched = self.role == "date" and self.usual is not None  # By `future_note`.
        return Coder(self.features, reader, YEAR if is_watched else np.inf, self.usual)

    def _reader(self, written: Notation) -> Reader:
        """Cells with its unit have its own marks, unless the table has others than the usual."""
        with_unit = None
        if unit := self.notation.unit:
            marks = (
                self.notation if (written.decimal, written.thousands) == (".", None) else written
            )
            with_unit = Notation((), decimal=marks.decimal, thousands=marks.thousands, unit=unit)
        known = self.date_orders
        orders = tuple(ORDERS.index(known[mark]) if mark in known else -1 for mark in SEPARATORS)
        return reader_of(written, self.role, with_unit, orders)

    def cells(self, table: Table, position: int, threads: int = 1) -> Cells:
        return self.prepared(Cells.read(table, position, self.notation, threads))

    def prepared(self, cells: Cells) -> Cells:
        """The cells as the features read them. Refuses one that does not suit the role."""
        if self.role in ("categorical", "text"):
            return cells.as_written() if self.role == "categorical" else cells
        cells = cells.as_text() if self.role == "date" else cells  # Such as 20241231.
        cells = cells.holding(self._reader(cells.notation).prepared(cells.reading))
        if self.role == "date" and (cells.reading.highest == WORD or self.date_format):
            return read_other_dates(cells, self.date_format, self.date_orders)
        if cells.reading.highest < WORD:
            return cells
        words, unit = cells.kinds == WORD, self.notation.unit
        if self.role == "time":
            cells.refuse(words, "which is not a time of day, such as 13:05 or 1:05:30 PM.")
        from fastsgd.encoders.table.amounts import number_advice

        advice = number_advice(cells.first(words).text, cells.table, cells.notation, unit)
        cells.refuse(words, f"which is not a number{f' in {unit!r}' * bool(unit)}. {advice}")

    def encode(self, cells: Cells) -> Encoded:
        """They are prepared."""
        own = enumerate(self.features) if self.role == "text" else ()
        words = {k: feature.encode(cells) for k, feature in own if isinstance(feature, Words)}
        return self.coder.encode(cells.reading, cells.of_rows, words, cells)

    def check(self, cells: Cells, encoded: Encoded, watch: Watch) -> None:
        if self.usual is None:
            return
        watch.add(self.usual, cells, encoded, self._respelt)
        if self.role == "date":
            watch.note(self.name, future_note(cells))

    def _respelt(self, cells: Cells, encoded: Encoded) -> np.ndarray:
        """Of some unknown values: the place of each that is known in another spelling, or -1."""
        for k, feature in enumerate(self.features):
            if isinstance(feature, Categories):
                unknown = np.flatnonzero(feature.lacks(encoded.columns(k), cells))
                sample = unknown[:: len(unknown) // 100 + 1].tolist()
                return np.array([k if feature.resembles(cells.written(k)) else -1 for k in sample])
        return np.empty(0)

    def names(self, feature: Feature) -> list[str]:
        is_trend = self.role == "date" and isinstance(feature, Value)
        return feature.names(f"{self.name} trend" if is_trend else self.name)

    def spelt(self, number: float) -> str:
        """One of the numbers that its features read."""
        if self.role not in DATE_PARTS:
            return repr(float(number)).removesuffix(".0")
        day, clock = str(np.datetime64(int(number), "s")).split("T")
        return clock if self.role == "time" else f"{day} {clock}".removesuffix(" 00:00:00")

    def fields(self) -> Tree:
        features = [{"kind": feature.kind, **feature.fields()} for feature in self.features]
        fields: Tree = {"name": self.name, "role": self.role, "features": features}
        if self.role == "date":
            fields |= {"format": self.date_format, "orders": dict(self.date_orders)}
        if self.usual is not None:
            fields |= {"usual": self.usual.fields(), "notation": _notation_fields(self.notation)}
        return fields

    @classmethod
    def read(cls, fields: Section, n_buckets: int | None, first_edition: bool) -> Self:
        name, role = fields.text("name"), fields.choice("role", FEATURES)
        notation, usual, date_format, orders = Notation(first_edition=first_edition), None, None, {}
        if not first_edition and role != "ignored":
            usual = Usual.read(fields.section("usual"))
            notation = _read_notation(fields.section("notation"), role)
        if role == "date":
            date_format = fields.text("format") if fields.has("format") else None
            stored = fields.section("orders")
            if not set(stored.fields) <= set(SEPARATORS):
                fields.refuse("orders", f"have only the keys {', '.join(SEPARATORS)}")
            orders = {mark: stored.choice(mark, ORDERS) for mark in stored.fields}
        context, kinds = Context(n_buckets, notation), {kind.kind: kind for kind in FEATURES[role]}
        items = fields.items("features")
        sections = map(items.section, items.fields)
        features = [kinds[each.choice("kind", kinds)].read(each, context) for each in sections]
        return cls(name, role, notation, date_format, orders, features, usual)


def _notation_fields(notation: Notation) -> Tree:
    missing = None if notation.missing == USUAL_GAPS else list(notation.missing)
    marks = {"decimal": notation.decimal, "thousands": notation.thousands}
    return {"missing": missing, "unit": notation.unit, **marks}


def _read_notation(fields: Section, role: str) -> Notation:
    words = fields.items("missing") if fields.has("missing") else None
    return Notation(
        USUAL_GAPS if words is None else tuple(map(words.text, words.fields)),
        by_spelling=role == "categorical",
        decimal=fields.choice("decimal", (".", ",")),
        thousands=fields.choice("thousands", THOUSANDS) if fields.has("thousands") else None,
        unit=fields.text("unit"),
    )
