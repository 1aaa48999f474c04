"""All that a fitted TableEncoder knows, and how it is fitted."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any, Self, TypeVar

import numpy as np
import scipy.sparse as sp

from fastsgd._kernels.table_rows import fill_rows
from fastsgd.core.threads import run_together, slices, thread_count
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.columns import Column, ColumnFit, Settings
from fastsgd.encoders.table.roles import Survey
from fastsgd.io._archive import FLOATS, Section
from fastsgd.io._table import Batches, Table, find_columns, listed, quoted

T = TypeVar("T")

MOST_BUCKETS = 1 << 30
_ROWS_FOR_THREADS = 10_000


@dataclass
class Encoding:
    columns: list[Column]
    named: bool  # Whether the names are the table's own. Otherwise columns go by their places.
    n_buckets: int | None
    dtype: np.dtype
    target: str | None  # Its column's name, if the table came from a file.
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

    def read_cells(self, table: Table, n_jobs: int | None) -> list[Cells]:
        """Those of each used column, prepared."""
        positions = table.find(column.name for column in self.used)

        def read(k: int) -> Cells:
            return self.used[k].prepared(Cells.read(table, positions[k]))

        return _for_each(read, len(positions), table, n_jobs)

    def encode(self, cells: Sequence[Cells], n_jobs: int | None) -> sp.csr_matrix:
        table = cells[0].table
        encoded = _for_each(partial(self._encode_column, cells), len(cells), table, n_jobs)
        parts = [part for column in encoded for part in column]
        size = sum(n_entries for n_entries, _ in parts)
        features: list[Any] = [
            (*part, start) for (_, part), start in zip(parts, self._starts, strict=True)
        ]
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

    def _encode_column(self, cells: Sequence[Cells], k: int) -> list[tuple[int, tuple[Any, ...]]]:
        """For each feature, the most entries that it makes, and what the kernel takes."""
        parts, n_rows = [], cells[k].table.n_rows
        for feature in self.used[k].features:
            columns, values, offsets = feature.encode(cells[k]) if n_rows else (None,) * 3
            values = None if values is None else values.astype(self.dtype, copy=False)
            size = n_rows if offsets is None else int(np.diff(offsets) @ cells[k].counts)
            parts.append((size, (cells[k].of_rows, offsets, columns, values)))
        return parts

    def fields(self) -> dict[str, Any]:
        return {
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
        columns = [Column.read(items.section(k), n_buckets) for k in items.fields]
        if len({column.name for column in columns}) < len(columns):
            fields.refuse("columns", "have different names")
        widths = [feature.width for column in columns for feature in column.features]
        if not (None in widths or 0 < sum(filter(None, widths)) <= MOST_BUCKETS):
            fields.refuse("columns", "have some features")
        dtype = np.dtype(fields.choice("dtype", FLOATS))
        target = fields.text("target") if fields.has("target") else None
        return cls(columns, fields.flag("named"), n_buckets, dtype, target)


def fit_encoding(
    data: Table | Batches,
    named: bool,
    roles: Sequence[tuple[str, str]],
    date_formats: Mapping[str, str | None],
    settings: Settings,
) -> tuple[Encoding, dict[str, str], list[Cells] | None]:
    """Also gives why columns were ignored unasked, and the cells of a table that came whole.

    `roles` pairs a name with the role that the user gave it.
    """
    tables: Callable[[], Iterator[Table]] = (
        data.read if isinstance(data, Batches) else lambda: iter([data])
    )
    first = next(tables())
    names, target, owner = list(first.names), first.target, first.source or "The table"
    given = _by_column(names, roles, owner)
    formats = _by_column(names, list(date_formats.items()), owner)
    first.find(names)  # Refuses two columns of one name.
    del first
    surveys = [Survey(name, given.get(name)) for name in names if given.get(name) != "ignored"]
    kept: dict[str, Cells] = {}

    def go_through(steps: Mapping[str, Callable[[Cells], Cells]]) -> int:
        """Each step takes a column's cells, and gives those to keep for the next."""
        n_rows, wanted = 0, list(steps)
        for table in tables():
            positions = table.find(wanted)

            def step(k: int, table: Table = table, positions: list[int] = positions) -> None:
                cells = steps[wanted[k]](kept.get(wanted[k]) or Cells.read(table, positions[k]))
                if table is data:
                    kept[wanted[k]] = cells

            if table.n_rows:
                _for_each(step, len(wanted), table, settings.n_jobs)
            n_rows += table.n_rows
        return n_rows

    if not (n_rows := go_through({survey.name: survey.add for survey in surveys})):
        raise ValueError(f"{owner} has no rows.")
    columns = {name: Column(name, "ignored") for name in names}
    fits, reasons = [], {}
    for survey in surveys:
        column = columns[survey.name]
        column.role, reason = survey.role()
        if reason:
            reasons[column.name] = reason
            kept.pop(column.name, None)
            continue
        column.date_format = formats.get(column.name)
        if column.role == "date" and column.date_format is None:
            column.date_orders = survey.dates.orders(column.name)
        fits.append(ColumnFit(column, settings, survey.is_unspaced))
    go_through({fit.column.name: fit.add for fit in fits})
    for fit in fits:
        fit.finish()
    if not any(column.features for column in columns.values()):
        raise ValueError(
            f"{owner} has no column to learn from: in {n_rows:,} sample{'s' * (n_rows > 1)}, each "
            f"is constant, a row id or ignored. Its columns: {listed(names)}."
        )
    encoding = Encoding([*columns.values()], named, settings.n_buckets, settings.dtype, target)
    return encoding, reasons, [kept[column.name] for column in encoding.used] if kept else None


def _by_column(names: Sequence[str], pairs: Sequence[tuple[str, T]], owner: str) -> dict[str, T]:
    """With the user's names spelt as the table does."""
    found: dict[str, T] = {}
    positions = find_columns(names, [name for name, _ in pairs], owner)
    for position, (_, value) in zip(positions, pairs, strict=True):
        if (earlier := found.setdefault(names[position], value)) != value:
            raise ValueError(f"Column {quoted(names[position])} cannot be {earlier} and {value}.")
    return found


def _for_each(task: Callable[[int], T], count: int, table: Table, n_jobs: int | None) -> list[T]:
    threads = min(thread_count(n_jobs), count) if table.n_rows >= _ROWS_FOR_THREADS else 1
    if threads <= 1:
        return [task(k) for k in range(count)]
    shares = [range(first, count, threads) for first in range(threads)]
    done: list[list[T]] = run_together([partial(list, map(task, share)) for share in shares])
    return [done[k % threads][k // threads] for k in range(count)]
