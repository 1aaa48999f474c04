"""The second pass: a column of a known role learns its features."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fastsgd.encoders.table.amounts import number_advice, with_unit
from fastsgd.encoders.table.cells import (
    GAP,
    TRUTH,
    USUAL_GAPS,
    WORD,
    Cells,
    Notation,
    read_cells,
    stored_notation,
)
from fastsgd.encoders.table.date_formats import ORDERS
from fastsgd.encoders.table.dates import (
    PARTS,
    SEPARATORS,
    YEAR,
    future_note,
    read_seconds,
    read_times_of_day,
)
from fastsgd.encoders.table.drift import Known, Usual, Watch
from fastsgd.encoders.table.features import (
    LARGEST_NUMBER,
    Bins,
    Categories,
    Context,
    DatePart,
    Entries,
    Feature,
    Gap,
    HashedCategories,
    Value,
    shares_of,
)
from fastsgd.encoders.table.roles import ROLES, Survey
from fastsgd.encoders.table.settings import TableSettings
from fastsgd.encoders.table.summaries import Histogram, Tally
from fastsgd.encoders.table.words import WordCounts, Words, analyzer_for
from fastsgd.io._archive import Section, Tree
from fastsgd.io._arrow import pa, pc
from fastsgd.io._dialect import THOUSANDS

_FEATURES: dict[str, tuple[type[Feature], ...]] = {
    "numeric": (Value, Bins, Gap),
    "categorical": (Categories, HashedCategories),
    "integer": (Value, Bins, Categories, HashedCategories),
    "date": (Value, DatePart, Gap),
    "time": (Value, DatePart, Gap),
    "text": (Words, Gap),
    "ignored": (),
}
_PARTS = {"date": tuple(PARTS), "time": ("hour",)}


@dataclass
class Column:
    name: str
    role: str
    notation: Notation = field(default_factory=Notation)
    date_format: str | None = None
    date_orders: dict[str, str] = field(default_factory=dict)  # By separator.
    features: list[Feature] = field(default_factory=list)
    usual: Usual | None = None  # The first edition kept none.

    def prepared(self, cells: Cells) -> Cells:
        """The cells as the features read them. Refuses one that does not suit the role."""
        if self.role == "categorical":
            return cells.as_written()
        if self.role == "date":
            return cells.holding(read_seconds(cells, self.date_format, self.date_orders))
        if self.role == "time":
            return cells.holding(read_times_of_day(cells))
        if self.role == "text" or not cells.is_text or cells.kinds.max(initial=GAP) < TRUTH:
            return cells
        numbers, unit = cells.numbers, self.notation.unit
        if unit:
            numbers = with_unit(cells, (self.notation.decimal, self.notation.thousands), unit)
        if (words := (cells.kinds == WORD) & np.isnan(numbers)).any():
            advice = number_advice(cells.first(words).text, cells.table, cells.notation, unit)
            cells.refuse(words, f"which is not a number{f' in {unit!r}' * bool(unit)}. {advice}")
        return cells.holding(numbers)  # Here, 07 is 7.

    def encode(self, cells: Cells) -> list[Entries]:
        return [feature.encode(cells) for feature in self.features]

    def check(self, cells: Cells, encoded: list[Entries], watch: Watch) -> None:
        """`encoded` is what each feature made of these prepared cells."""
        if self.usual is None:
            return
        known = Known()
        for feature, entries in zip(self.features, encoded, strict=True):
            if isinstance(feature, Categories):
                known = Known(entries.columns, len(feature.spellings), feature.resembles)
            elif isinstance(feature, HashedCategories) and self.usual.seen is not None:
                known = Known(self.usual.places(cells.keys))
            elif entries.offsets is not None:
                known = Known(-(entries.offsets[1:] == entries.offsets[:-1]).astype(np.int32))
        watch.add(self.usual, cells, known)
        if self.role == "date":
            watch.note(self.name, future_note(cells))

    def names(self, feature: Feature) -> list[str]:
        is_trend = self.role == "date" and isinstance(feature, Value)
        return feature.names(f"{self.name} trend" if is_trend else self.name)

    def spelt(self, number: float) -> str:
        """One of the numbers that its features read."""
        if self.role not in _PARTS:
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
        column = cls(fields.text("name"), fields.choice("role", ROLES))
        if first_edition:
            column.notation = Notation(first_edition=True)
        elif column.role != "ignored":
            column.usual = Usual.read(fields.section("usual"))
            column.notation = _read_notation(fields.section("notation"), column.role)
        if column.role == "date":
            column.date_format = fields.text("format") if fields.has("format") else None
            orders = fields.section("orders")
            if not set(orders.fields) <= set(SEPARATORS):
                fields.refuse("orders", f"have only the keys {', '.join(SEPARATORS)}")
            column.date_orders = {mark: orders.choice(mark, ORDERS) for mark in orders.fields}
        context = Context(n_buckets, column.notation)
        kinds = {kind.kind: kind for kind in _FEATURES[column.role]}
        features = fields.items("features")
        for feature in map(features.section, features.fields):
            column.features.append(kinds[feature.choice("kind", kinds)].read(feature, context))
        return column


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


class ColumnFit:
    def __init__(self, column: Column, settings: TableSettings, survey: Survey) -> None:
        self.column, role = column, column.role
        self.doubt = ""  # A warning.
        self._usual, self._numbers_things = (
            survey.usual(settings.min_frequency),
            survey.numbers_things,
        )
        self._numbers = Histogram() if Value in _FEATURES[role] else None
        self._parts = {part: (np.empty(0, np.int64),) * 2 for part in _PARTS.get(role, ())}
        self._counts: CategoryCounts | WordCounts | None = None
        self._hashes = settings.buckets is not None and role in ("categorical", "integer")
        if role in ("categorical", "integer"):
            self._counts = CategoryCounts(settings, column.notation)
        elif role == "text":
            low, high = map(int, settings.ngram_range)
            analyzer = analyzer_for((low, high), survey.is_unspaced, survey.has_marks)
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
            seconds = numbers.astype(np.int64) if self._parts else numbers
            for part, (seen, counts) in self._parts.items():
                seen, places = np.unique(np.append(seen, PARTS[part](seconds)), return_inverse=True)
                self._parts[part] = (
                    seen,
                    np.bincount(places, np.append(counts, cells.counts[finite])),
                )
        return cells

    def finish(self) -> None:
        role, features = self.column.role, self.column.features
        counted = [] if self._counts is None else self._counts.features()
        if (numbers := self._numbers) is not None and role in _PARTS:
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
        if self._usual.gap_share and Gap in _FEATURES[role]:
            features.append(Gap())
        if isinstance(self._counts, WordCounts):
            self._usual.new_share, self._usual.turnover = self._counts.new_share, 0.5
        self.column.usual = self._usual


class CategoryCounts:
    def __init__(self, settings: TableSettings, notation: Notation) -> None:
        self._min_frequency, self._n_buckets = settings.min_frequency, settings.buckets
        self._notation, self._tally = notation, Tally()

    def add(self, cells: Cells) -> None:
        if self._n_buckets is None:
            self._tally.add(cells.spellings(), cells.counts)
        elif self._min_frequency > 1:
            counts = np.where(cells.kinds == GAP, self._min_frequency, cells.counts)
            self._tally.add(pa.array(HashedCategories.buckets(cells.keys, self._n_buckets)), counts)

    def features(self) -> list[Feature]:
        if self._n_buckets is not None and self._min_frequency == 1:
            return [HashedCategories(self._n_buckets, None, False)]
        values, counts = self._tally.total()
        if self._n_buckets is not None:
            frequent = counts >= self._min_frequency
            buckets = np.sort(values.to_numpy()[frequent])
            return [HashedCategories(self._n_buckets, buckets, not frequent.all())]
        # Spellings such as True and TRUE are one category, named by the first in order.
        order = pc.sort_indices(values).to_numpy()
        values, counts = values.take(order), counts[order]
        kinds, numbers, keys = read_cells(values, stored_notation(self._notation))
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        totals = np.bincount(groups, counts)
        # A gap keeps its own column, however rare.
        frequent = (totals >= self._min_frequency) | (kinds[firsts] == GAP)
        kept = np.sort(firsts[frequent])
        numbers_first = np.argsort(np.where(kinds == TRUTH, np.nan, numbers)[kept], kind="stable")
        kept = kept[numbers_first]
        rare = [] if frequent.all() else [totals[~frequent].sum()]
        shares = shares_of(np.append(totals[groups[kept]], rare))
        return [Categories(values.take(kept), bool(rare), self._notation, shares)]
