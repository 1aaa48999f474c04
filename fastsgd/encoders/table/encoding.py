"""A fitted encoder of tables, on NumPy alone. docs/reference/model-files.md lists its fields."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

import numpy as np

from fastsgd._kernels.table_rows import fill_rows
from fastsgd.core.threads import run_together, slices
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.columns import Column
from fastsgd.encoders.table.crosses import Cross, Positions
from fastsgd.encoders.table.drift import Watch
from fastsgd.encoders.table.features import Entries
from fastsgd.encoders.table.frames import as_table
from fastsgd.encoders.table.settings import MOST_BUCKETS
from fastsgd.encoders.term_counts import TextRows
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.io._table import Table

if TYPE_CHECKING:
    import scipy.sparse as sp

T = TypeVar("T")

EDITION = 2  # Of the rules by which cells are read. An encoder keeps those of its fit.
_ROWS_FOR_THREADS = 10_000


class Encoded(NamedTuple):
    """A used column of a batch: its prepared cells, and what each feature makes of their values."""

    cells: Cells
    entries: list[Entries]

    def of_rows(self, rows: np.ndarray) -> "Encoded":
        cells, table = self.cells, self.cells.table
        of_rows = rows.astype(np.int32) if cells.of_rows is None else cells.of_rows[rows]
        return Encoded(cells.in_rows(replace(table, n_rows=len(rows)), of_rows), self.entries)


class Input(NamedTuple):
    """A feature's entries, as the kernel takes them."""

    of_rows: np.ndarray | None
    offsets: np.ndarray | None
    columns: np.ndarray
    values: np.ndarray | None
    start: int


class Crossing(NamedTuple):
    """The same for a cross."""

    first: Positions
    second: Positions
    second_size: int
    table: np.ndarray | None
    keys: np.ndarray | None
    width: int
    start: int


@dataclass(frozen=True)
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
        return [column.name for column in self.used] if self.named else None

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
        if watch is not None:
            return self._encode(as_table(X), threads, watch)
        encoded = self._encode(as_table(X), threads, watch := Watch())
        watch.warn(stacklevel=5)
        return encoded

    def _encode(self, table: Table, threads: int, watch: Watch) -> list[Encoded]:
        if not (table.named and self.named):
            if len(table.names) != len(self.columns):
                raise ValueError(
                    f"X has {len(table.names)} features, but TableEncoder is expecting "
                    f"{len(self.columns)} features as input."
                )
            table = replace(table, names=[column.name for column in self.columns])
        positions = table.find(each.name for each in self.used)

        def encode(k: int) -> Encoded:
            column = self.used[k]
            cells = column.prepared(Cells.read(table, positions[k], column.notation, threads))
            encoded = Encoded(cells, column.encode(cells) if table.n_rows else [])
            if table.n_rows:
                column.check(*encoded, watch)
            return encoded

        return for_each(encode, len(positions), table, threads)

    def rows(self, encoded: Sequence[Encoded]) -> TextRows:
        if not (n_rows := encoded[0].cells.table.n_rows):
            nothing = np.zeros(1, np.int32), np.empty(0, np.int32), np.empty(0, self.dtype)
            return TextRows(*nothing, self.width)
        offsets, columns, values = self.entries(n_rows, *self.inputs(encoded))
        offsets = offsets.astype(np.int32) if len(values) < 2**31 else offsets
        rows = TextRows(offsets, columns, values, self.width)
        if self.n_buckets is None:
            return rows
        (X := as_matrix(rows)).sum_duplicates()
        return TextRows(X.indptr, X.indices, X.data, self.width)

    def inputs(self, encoded: Sequence[Encoded]) -> tuple[list[Input], list[Crossing]]:
        features, crossings, starts = [], [], iter(self.starts)
        for cells, entries in encoded:
            for columns, values, offsets in entries:
                values = None if values is None else values.astype(self.dtype, copy=False)
                features.append(Input(cells.of_rows, offsets, columns, values, next(starts)))
        axes = {axis for cross in self.crosses for axis in cross.axes}
        positions = {axis: axis.positions(*encoded[axis.column]) for axis in axes}
        for cross, start in zip(self.crosses, starts, strict=True):
            grid = positions[cross.axes[0]], positions[cross.axes[1]], cross.sizes[1]
            width = cross.width or self.width
            crossings.append(Crossing(*grid, cross.table, cross.keys, width, start))
        return features, crossings

    def entries(
        self, n_rows: int, features: Sequence[Input], crossings: Sequence[Crossing]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The offsets, columns and values of CSR rows. Hashed columns may repeat within a row."""
        size = n_rows * (4 * len(crossings) + len(features))
        for of_rows, ends, *_ in features:
            if ends is not None:
                size += int(ends[-1] if of_rows is None else np.diff(ends)[of_rows].sum())
        offsets = np.zeros(n_rows + 1, np.int64)
        columns, values = np.empty(size, np.int32), np.empty(size, self.dtype)
        for first, last in slices(0, n_rows):
            fill_rows(features, crossings, first, last, offsets, columns, values)
        for array in (columns, values):
            array.resize(offsets[-1], refcheck=False)
        if self.n_buckets is not None:
            columns %= self.n_buckets
        return offsets, columns, values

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
    import scipy.sparse as sp

    offsets, columns, values, width = rows
    return sp.csr_matrix((values, columns, offsets), (len(offsets) - 1, width))


def for_each(task: Callable[[int], T], count: int, table: Table, threads: int) -> list[T]:
    threads = min(threads, count) if table.n_rows >= _ROWS_FOR_THREADS else 1
    if threads <= 1:
        return [task(k) for k in range(count)]
    shares = [range(first, count, threads) for first in range(threads)]
    done: list[list[T]] = run_together([partial(list, map(task, share)) for share in shares])
    return [done[k % threads][k // threads] for k in range(count)]
