"""All that a fitted TableEncoder knows, and how it turns a table into rows."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Self, TypeVar

import numpy as np
import scipy.sparse as sp

from fastsgd._kernels.table_rows import fill_rows
from fastsgd.core.threads import run_together, slices, thread_count
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.columns import Column
from fastsgd.encoders.table.drift import Watch
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.io._table import Table

T = TypeVar("T")
# As fill_rows takes it: each row's value, and the values' offsets, columns and weights.
Part = tuple[np.ndarray | None, np.ndarray | None, np.ndarray, np.ndarray | None]

EDITION = 2  # Of the rules by which cells are read. An encoder keeps those of its fit.
MOST_BUCKETS = 1 << 30
_ROWS_FOR_THREADS = 10_000


@dataclass
class Encoding:
    columns: list[Column]
    named: bool  # Whether the names are the table's own. Otherwise columns go by their places.
    n_buckets: int | None
    dtype: np.dtype
    target: str | None  # Its column's name, if the table came from a file.
    edition: int = EDITION
    used: list[Column] = field(init=False)

    def __post_init__(self) -> None:
        self.used = [column for column in self.columns if column.role != "ignored"]
        features = [(column, feature) for column in self.used for feature in column.features]
        *starts, width = accumulate((feature.width or 0 for _, feature in features), initial=0)
        self.width = self.n_buckets or width
        # A hashed feature is turned by its column's name, or equal values would always collide.
        self._starts = [
            zlib.crc32(column.name.encode(errors="replace")) % self.width
            if feature.width is None
            else start
            for (column, feature), start in zip(features, starts, strict=True)
        ]

    def names(self, columns: Sequence[Column]) -> list[str]:
        """`columns` are these columns, perhaps under other names."""
        names = [name for each in columns for one in each.features for name in each.names(one)]
        if self.n_buckets is None:
            return names
        own = names if len(names) <= self.n_buckets else []
        return own + [f"bucket {k}" for k in range(len(own), self.n_buckets)]

    def transform(
        self,
        table: Table,
        named: bool = True,
        n_jobs: int | None = None,
        watch: Watch | None = None,
    ) -> sp.csr_matrix:
        """`named` says whether the table's names are its own."""
        if not (named and self.named):
            if len(table.names) != len(self.columns):
                raise ValueError(
                    f"X has {len(table.names)} features, but TableEncoder is expecting "
                    f"{len(self.columns)} features as input."
                )
            table = replace(table, names=[column.name for column in self.columns])
        positions, threads = table.find(each.name for each in self.used), thread_count(n_jobs)

        def read(k: int) -> Cells:
            column = self.used[k]
            return column.prepared(Cells.read(table, positions[k], column.notation, threads))

        return self.encode(for_each(read, len(positions), table, n_jobs), n_jobs, watch)

    def encode(
        self, cells: Sequence[Cells], n_jobs: int | None, watch: Watch | None = None
    ) -> sp.csr_matrix:
        """Takes those of each used column, prepared."""
        table = cells[0].table
        if not table.n_rows:
            return sp.csr_matrix((0, self.width), dtype=self.dtype)
        encoded = for_each(partial(self._encode_column, cells, watch), len(cells), table, n_jobs)
        parts = [part for column in encoded for part in column]
        size = sum(n_entries for n_entries, _ in parts)
        features = [(*part, start) for (_, part), start in zip(parts, self._starts, strict=True)]
        offsets = np.zeros(table.n_rows + 1, np.int64)
        columns, values = np.empty(size, np.int32), np.empty(size, self.dtype)
        for start, stop in slices(0, table.n_rows):
            fill_rows(features, start, stop, offsets, columns, values)
        for array in (columns, values):
            array.resize(offsets[-1], refcheck=False)
        if self.n_buckets is not None:
            columns %= self.n_buckets
        offsets = offsets.astype(np.int32) if size < 2**31 else offsets
        X = sp.csr_matrix((values, columns, offsets), (table.n_rows, self.width))
        if self.n_buckets is not None:
            X.sum_duplicates()
        return X

    def _encode_column(
        self, cells: Sequence[Cells], watch: Watch | None, k: int
    ) -> list[tuple[int, Part]]:
        """For each feature, the most entries that it makes, and what the kernel takes."""
        parts, n_rows = list[tuple[int, Part]](), cells[k].table.n_rows
        encoded = [feature.encode(cells[k]) for feature in self.used[k].features]
        if watch is not None:
            self.used[k].check(cells[k], encoded, watch)
        for columns, values, offsets in encoded:
            values = None if values is None else values.astype(self.dtype, copy=False)
            size = n_rows if offsets is None else int(np.diff(offsets) @ cells[k].counts)
            parts.append((size, (cells[k].of_rows, offsets, columns, values)))
        return parts

    def fields(self) -> Tree:
        return {
            "edition": self.edition,
            "named": self.named,
            "target": self.target,
            "n_buckets": self.n_buckets,
            "dtype": self.dtype.name,
            "columns": [column.fields() for column in self.columns],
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
        return cls(columns, fields.flag("named"), n_buckets, dtype, target, edition)


def for_each(task: Callable[[int], T], count: int, table: Table, n_jobs: int | None) -> list[T]:
    threads = min(thread_count(n_jobs), count) if table.n_rows >= _ROWS_FOR_THREADS else 1
    if threads <= 1:
        return [task(k) for k in range(count)]
    shares = [range(first, count, threads) for first in range(threads)]
    done: list[list[T]] = run_together([partial(list, map(task, share)) for share in shares])
    return [done[k % threads][k // threads] for k in range(count)]
