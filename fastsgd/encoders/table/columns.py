"""The second pass: a column of a known role learns its features."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fastsgd.encoders.table.cells import CODE, GAP, WORD, Cells, keys_of, numbers_of
from fastsgd.encoders.table.dates import ORDERS, PARTS, SEPARATORS, read_seconds
from fastsgd.encoders.table.features import (
    LARGEST_NUMBER,
    Bins,
    Categories,
    DatePart,
    Feature,
    Gap,
    HashedCategories,
    Value,
)
from fastsgd.encoders.table.roles import ROLES, number_advice
from fastsgd.encoders.table.summaries import Histogram, Tally
from fastsgd.encoders.table.words import WordCounts, Words, new_counter
from fastsgd.io._archive import Section
from fastsgd.io._arrow import pa, pc

_FEATURES: dict[str, tuple[Any, ...]] = {
    "numeric": (Value, Bins, Gap),
    "categorical": (Categories, HashedCategories),
    "integer": (Value, Bins, Categories, HashedCategories),
    "date": (Value, DatePart, Gap),
    "text": (Words, Gap),
    "ignored": (),
}


class Settings(NamedTuple):
    ngram_range: tuple[int, int]
    min_frequency: int
    n_buckets: int | None
    dtype: np.dtype
    n_jobs: int | None


@dataclass
class Column:
    name: str
    role: str
    date_format: str | None = None
    date_orders: dict[str, str] = field(default_factory=dict)  # By separator.
    features: list[Feature] = field(default_factory=list)

    def prepared(self, cells: Cells) -> Cells:
        """The cells as the features read them. Refuses one that does not suit the role."""
        if self.role == "categorical":
            return cells.as_written()
        if self.role == "date":
            return cells.holding(read_seconds(cells, self.date_format, self.date_orders))
        if self.role == "text" or not cells.is_text or cells.kinds.max(initial=GAP) < CODE:
            return cells
        if (words := cells.kinds == WORD).any():
            cells.refuse(words, f"which is not a number. {number_advice(cells.table.decimal)}.")
        return cells.holding(cells.numbers)  # Here, 07 is 7.

    def names(self, feature: Feature) -> list[str]:
        is_trend = self.role == "date" and isinstance(feature, Value)
        return feature.names(f"{self.name} trend" if is_trend else self.name)

    def fields(self) -> dict[str, Any]:
        features = [{"kind": feature.kind, **feature.fields()} for feature in self.features]
        fields = {"name": self.name, "role": self.role, "features": features}
        if self.role == "date":
            return fields | {"format": self.date_format, "orders": dict(self.date_orders)}
        return fields

    @classmethod
    def read(cls, fields: Section, n_buckets: int | None) -> Self:
        column = cls(fields.text("name"), fields.choice("role", ROLES))
        if column.role == "date":
            column.date_format = fields.text("format") if fields.has("format") else None
            orders = fields.section("orders")
            if not set(orders.fields) <= set(SEPARATORS):
                fields.refuse("orders", f"have only the keys {', '.join(SEPARATORS)}")
            column.date_orders = {mark: orders.choice(mark, ORDERS) for mark in orders.fields}
        kinds = {kind.kind: kind for kind in _FEATURES[column.role]}
        features = fields.items("features")
        for feature in map(features.section, features.fields):
            column.features.append(kinds[feature.choice("kind", kinds)].read(feature, n_buckets))
        return column


class ColumnFit:
    def __init__(self, column: Column, settings: Settings, unspaced: bool) -> None:
        self.column, role = column, column.role
        self._has_gaps = False
        self._numbers = Histogram() if role in ("numeric", "integer", "date") else None
        self._parts = {part: np.empty(0, np.int64) for part in PARTS if role == "date"}
        self._counts: CategoryCounts | WordCounts | None = None
        if role in ("categorical", "integer"):
            self._counts = CategoryCounts(settings.min_frequency, settings.n_buckets)
        elif role == "text":
            ngram_range, _, n_buckets, dtype, n_jobs = settings
            counter = partial(new_counter, ngram_range, unspaced, n_buckets, dtype.type, n_jobs)
            self._counts = WordCounts(counter, n_buckets)

    def add(self, cells: Cells) -> Cells:
        """Gives the cells prepared."""
        cells = self.column.prepared(cells)
        self._has_gaps |= bool((cells.kinds == GAP).any())
        if self._counts is not None:
            self._counts.add(cells)
        if self._numbers is not None:
            finite = np.isfinite(cells.numbers)
            numbers = cells.numbers[finite].clip(-LARGEST_NUMBER, LARGEST_NUMBER)
            self._numbers.add(numbers, cells.counts[finite])
            for part, seen in self._parts.items():
                self._parts[part] = np.union1d(seen, PARTS[part](numbers.astype(np.int64)))
        return cells

    def finish(self) -> None:
        role, features = self.column.role, self.column.features
        counted = [] if self._counts is None else self._counts.features()
        if self._numbers is not None:
            features += Value.of(self._numbers)
            bins = [] if role == "date" else Bins.of(self._numbers)
            # A bin for each value would only repeat the categories.
            if bins and (role == "numeric" or bins[0].width < len(self._numbers.counts)):
                features += bins
        features += [DatePart(part, seen) for part, seen in self._parts.items() if len(seen) > 1]
        features += counted
        if self._has_gaps and Gap in _FEATURES[role]:
            features.append(Gap())


class CategoryCounts:
    def __init__(self, min_frequency: int, n_buckets: int | None) -> None:
        self._min_frequency, self._n_buckets, self._tally = min_frequency, n_buckets, Tally()

    def add(self, cells: Cells) -> None:
        # A gap keeps its own column, however rare.
        counts = np.where(cells.kinds == GAP, self._min_frequency, cells.counts)
        if self._n_buckets is None:
            self._tally.add(cells.spellings(), counts)
        elif self._min_frequency > 1:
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
        _, firsts, groups = np.unique(keys_of(values), return_index=True, return_inverse=True)
        frequent = np.bincount(groups, counts) >= self._min_frequency
        kept = values.take(np.sort(firsts[frequent]))
        numbers_first = np.argsort(numbers_of(kept), kind="stable")
        return [Categories(kept.take(numbers_first), not frequent.all())]
