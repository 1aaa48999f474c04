"""Crosses: an output column for each pair of two columns' levels that training has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fastsgd._kernels.table_rows import Encoded
from fastsgd.encoders.table.columns import Column
from fastsgd.encoders.table.features import (
    Categories,
    DatePart,
    HashedCategories,
    Value,
    read_ascending,
)
from fastsgd.io._archive import Section, Tree

ONE_HOT = Categories, HashedCategories, DatePart
MOST_TABULATED = 1 << 18  # Cells of a grid. Those of a larger one are found by binary search.
JOINT = " & "


class Axis(NamedTuple):
    """One side of a cross: a one-hot feature of the column, or hat functions of its number.

    A hat is 1 at its knot and falls to 0 at the knots beside it, so a number between two knots
    has a share in both. The level after the knots is a gap.
    """

    column: int  # Among those that are used.
    feature: int | None = None
    knots: tuple[float, ...] = ()

    def size(self, columns: Sequence[Column]) -> int:
        if self.feature is None:
            return len(self.knots) + 1
        return columns[self.column].features[self.feature].width or 2**31 - 1

    def positions(self, encoded: Sequence[Encoded]) -> tuple[np.ndarray | None, np.ndarray]:
        """Each row's value or None, and each value's position on this axis, or -1."""
        own = encoded[self.column]
        return own.of_rows, own.positions(self.feature, self.knots)

    def names(self, columns: Sequence[Column]) -> list[str]:
        column = columns[self.column]
        if self.feature is not None:
            return column.names(column.features[self.feature])
        near = [f"{column.name} near {column.spelt(knot)}" for knot in self.knots]
        return [*near, f"{column.name} is missing"]

    def fields(self, columns: Sequence[Column]) -> Tree:
        knots = np.array(self.knots) if self.knots else None
        return {"column": columns[self.column].name, "feature": self.feature, "knots": knots}

    @classmethod
    def read(cls, fields: Section, columns: Sequence[Column]) -> Self:
        names = [column.name for column in columns]
        at = names.index(fields.choice("column", names))
        features = columns[at].features
        if not fields.has("feature"):
            if not any(isinstance(feature, Value) for feature in features):
                fields.refuse("knots", "belong to a column of numbers")
            return cls(at, None, tuple(read_ascending(fields, "knots", "float64", 2).tolist()))
        feature = fields.integer("feature", 0, len(features) - 1)
        if not isinstance(features[feature], ONE_HOT):
            fields.refuse("feature", "be one-hot")
        return cls(at, feature)


@dataclass(frozen=True, eq=False, repr=False)
class Cross:
    """A cell's key is its first level times the size of the second axis, plus its second level."""

    axes: tuple[Axis, Axis]
    sizes: tuple[int, int]
    keys: np.ndarray | None = None  # Ascending, one for each output column. None if it is hashed.
    shares: np.ndarray | None = None  # Of the training rows, for each key.

    @property
    def width(self) -> int | None:
        return None if self.keys is None else len(self.keys)

    @property
    def columns(self) -> tuple[int, int]:
        return self.axes[0].column, self.axes[1].column

    @cached_property
    def table(self) -> np.ndarray | None:
        """The output column of every key, or -1."""
        if self.keys is None or self.sizes[0] * self.sizes[1] > MOST_TABULATED:
            return None
        table = np.full(self.sizes[0] * self.sizes[1], -1, np.int32)
        table[self.keys] = np.arange(len(self.keys))
        return table

    def levels(self) -> tuple[list[int], list[int]]:
        """Those of each output column."""
        if self.keys is None:
            return [], []
        return (self.keys // self.sizes[1]).tolist(), (self.keys % self.sizes[1]).tolist()

    def names(self, columns: Sequence[Column]) -> list[str]:
        firsts, seconds = (axis.names(columns) for axis in self.axes)
        return [f"{firsts[i]}{JOINT}{seconds[j]}" for i, j in zip(*self.levels(), strict=True)]

    def fields(self, columns: Sequence[Column]) -> Tree:
        axes = [axis.fields(columns) for axis in self.axes]
        return {"axes": axes, "keys": self.keys, "shares": self.shares}

    @classmethod
    def read(cls, fields: Section, columns: Sequence[Column], hashed: bool) -> Self:
        if len((items := fields.items("axes")).fields) != 2:
            fields.refuse("axes", "be two")
        first, second = (Axis.read(items.section(k), columns) for k in items.fields)
        sizes = first.size(columns), second.size(columns)
        if hashed:
            return cls((first, second), sizes)
        keys = read_ascending(fields, "keys", "int64", 1)
        if keys[0] < 0 or keys[-1] >= sizes[0] * sizes[1]:
            fields.refuse("keys", "lie within the grid of the axes")
        shares = fields.array("shares", keys.shape, ["float32"], least=0)
        return cls((first, second), sizes, keys, shares)
