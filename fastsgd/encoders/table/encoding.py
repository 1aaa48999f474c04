"""A fitted encoder of tables, on NumPy alone. docs/reference/model-files.md lists its fields."""

import zlib
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Self, TypeVar, cast

import numpy as np

from fastsgd._kernels.table_rows import Encoded, Layout
from fastsgd.constants import LEAST_CHECKED_ROWS
from fastsgd.core import sparse as sp
from fastsgd.core.threads import run_together
from fastsgd.encoders.table.columns import Column
from fastsgd.encoders.table.crosses import Cross
from fastsgd.encoders.table.drift import Watch
from fastsgd.encoders.table.frames import as_table
from fastsgd.encoders.table.lists import LONG_LIST
from fastsgd.encoders.table.settings import MOST_BUCKETS
from fastsgd.encoders.term_counts import TextRows
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.io._table import Table

T = TypeVar("T")

EDITION = 2  # Of the rules by which cells are read. An encoder keeps those of its fit.
_ROWS_FOR_THREADS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class TableEncoding:
    """Turns a table into rows of numbers. Nothing in it changes, so threads may share it."""

    columns: Sequence[Column]
    named: bool  # Whether the names are the table's own. Otherwise columns go by their places.
    n_buckets: int | None
    dtype: np.dtype
    target: str | None  # Its column's name, if the table came from a file.
    edition: int = EDITION
    crosses: Sequence[Cross] = ()

    @cached_property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.role != "ignored"]

    @property
    def roles(self) -> dict[str, str]:
        return {column.name: column.role for column in self.columns}

    @property
    def needed(self) -> list[str] | None:
        """The names of the columns that it reads, unless they go by their places."""
        return list(self._used_names) if self.named else None

    @cached_property
    def width(self) -> int:
        return self.n_buckets or sum(filter(None, self._widths))

    @property
    def starts(self) -> list[int]:
        """The first output column of each feature, and then of each cross.

        A hashed one is turned by its column's name, or equal values would always collide.
        """
        names = [column.name for column in self.used for _ in column.features]
        names += [f"cross {k}" for k in range(len(self.crosses))]
        starts = accumulate((each or 0 for each in self._widths), initial=0)
        return [
            zlib.crc32(name.encode(errors="replace")) % self.width if own is None else start
            for name, own, start in zip(names, self._widths, starts, strict=False)
        ]

    @property
    def _widths(self) -> list[int | None]:
        widths = [feature.width for column in self.used for feature in column.features]
        return widths + [cross.width for cross in self.crosses]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The columns that are crossed. Parts of one date that are crossed count as the date."""
        places = dict.fromkeys(cross.columns for cross in self.crosses)
        return [(self.used[a].name, self.used[b].name) for a, b in places if a != b]

    def names(self, renamed: Sequence[str] | None = None) -> list[str]:
        """Of the output columns. `renamed` has another name for each of the table's."""
        columns = self.columns
        if renamed is not None:
            columns = [replace(each, name=new) for each, new in zip(columns, renamed, strict=True)]
        names = [name for each in columns for one in each.features for name in each.names(one)]
        if self.n_buckets is None:
            used = [column for column in columns if column.role != "ignored"]
            return names + [name for cross in self.crosses for name in cross.names(used)]
        own = names if len(names) <= self.n_buckets else []
        return own + [f"bucket {k}" for k in range(len(own), self.n_buckets)]

    def transform(self, X: object, threads: int = 1, watch: Watch | None = None) -> TextRows:
        """A `watch` goes with the batches of one table, and its owner asks it to warn."""
        return self.rows(self.encode(X, threads, watch))

    def encode(self, X: object, threads: int = 1, watch: Watch | None = None) -> list[Encoded]:
        """The first half of `transform`, and `rows` is the second."""
        table = as_table(X)
        if not (table.named and self.named):
            table = self._by_place(table)
        positions = table.find(self._used_names)
        if watch is None and table.n_rows <= LONG_LIST:
            # Python sees only the columns that need mending, or may need a message.
            checks = table.n_rows >= LEAST_CHECKED_ROWS
            plain = self._layout.encode_plain(table.columns, positions, checks)
            if None not in plain:
                return cast(list[Encoded], plain)
        else:
            plain = [None] * len(positions)
        own_watch = watch or Watch()

        def encode(k: int) -> Encoded:
            if (encoded := plain[k]) is None:
                column = self.used[k]
                encoded = column.encode(cells := column.cells(table, positions[k], threads))
                column.check(cells, encoded, own_watch)
            return encoded

        encoded = for_each(encode, len(positions), table, threads)
        if watch is None:
            own_watch.warn(stacklevel=5)
        return encoded

    def _by_place(self, table: Table) -> Table:
        if len(table.names) != len(self.columns):
            raise ValueError(
                f"X has {len(table.names)} features, but TableEncoder is expecting "
                f"{len(self.columns)} features as input."
            )
        return replace(table, names=[column.name for column in self.columns])

    def rows(self, encoded: list[Encoded], chosen: Container[int] | None = None) -> TextRows:
        """With only the features and crosses whose places in `starts` are `chosen`."""
        return TextRows(*self._layout.rows(encoded, chosen), self.width)

    @cached_property
    def _layout(self) -> Layout:
        coders = [column.coder for column in self.used]
        return Layout(coders, self.starts, self.crosses, self.n_buckets, self.dtype)

    @cached_property
    def _used_names(self) -> list[str]:
        return [column.name for column in self.used]

    def fields(self) -> Tree:
        return {
            "edition": self.edition,
            "named": self.named,
            "target": self.target,
            "n_buckets": self.n_buckets,
            "dtype": self.dtype.name,
            "columns": [column.fields() for column in self.columns],
            "crosses": [cross.fields(self.used) for cross in self.crosses],
        }

    @classmethod
    def read(cls, fields: Section) -> Self:
        hashed, items = fields.has("n_buckets"), fields.items("columns")
        n_buckets = fields.integer("n_buckets", 1, MOST_BUCKETS) if hashed else None
        edition = fields.integer("edition", 1, EDITION) if "edition" in fields.fields else 1
        columns = [Column.read(items.section(k), n_buckets, edition == 1) for k in items.fields]
        if len({column.name for column in columns}) < len(columns):
            fields.refuse("columns", "have different names")
        widths = [feature.width for column in columns for feature in column.features]
        if not (None in widths or 0 < sum(filter(None, widths)) <= MOST_BUCKETS):
            fields.refuse("columns", "have some features")
        dtype = np.dtype(fields.choice("dtype", FLOATS))
        target = fields.text("target") if fields.has("target") else None
        used, crosses = [column for column in columns if column.role != "ignored"], []
        if "crosses" in fields.fields:
            items = fields.items("crosses")
            crosses = [Cross.read(items.section(k), used, hashed) for k in items.fields]
        return cls(columns, fields.flag("named"), n_buckets, dtype, target, edition, crosses)


def as_matrix(rows: TextRows) -> "sp.csr_matrix":
    offsets, columns, values, width = rows
    return sp.csr_matrix((values, columns, offsets), (len(offsets) - 1, width))


def for_each(task: Callable[[int], T], count: int, table: Table, threads: int) -> list[T]:
    threads = min(threads, count) if table.n_rows >= _ROWS_FOR_THREADS else 1
    if threads <= 1:
        return [task(k) for k in range(count)]
    shares = [range(first, count, threads) for first in range(threads)]
    done: list[list[T]] = run_together([partial(list, map(task, share)) for share in shares])
    return [done[k % threads][k // threads] for k in range(count)]
