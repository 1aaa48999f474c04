"""The passes over a table that fit its encoding."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from fastsgd._kernels.table_rows import Encoded
from fastsgd.core.row_data import RowData
from fastsgd.core.threads import thread_count
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.columns import Column
from fastsgd.encoders.table.encoding import TableEncoding, for_each
from fastsgd.encoders.table.frames import as_table
from fastsgd.encoders.table.learning import ColumnFit
from fastsgd.encoders.table.roles import Survey
from fastsgd.encoders.table.settings import TableSettings
from fastsgd.encoders.term_counts import TextRows
from fastsgd.io._dialect import Dialect
from fastsgd.io._table import Batches, Table, find_columns, listed, quoted

T = TypeVar("T")


class Fit(NamedTuple):
    encoding: TableEncoding
    encoded: list[Encoded]  # If the table came whole, and they were asked for.

    def rows(self) -> TextRows:
        return self.encoding.rows(self.encoded)


def fit_table(
    X: object, settings: TableSettings, data: RowData | None = None, encodes: bool = True
) -> Fit:
    """X is a table or its Batches. Only the choice of crosses reads `data`, which Batches bring."""
    table, data = X if isinstance(X, Batches) else as_table(X), data or RowData(None)
    if settings.chooses_crosses and data.y is None and isinstance(table, Table):
        raise ValueError("crosses='auto' requires y to be passed, but the target y is None.")
    encoding, n_rows, doubts, cells = _fit_columns(table, settings)
    crosses, used, encoded = settings.chooses_crosses or settings.named_crosses, encoding.used, []
    if cells and (encodes or crosses):

        def encode(k: int) -> Encoded:
            return used[k].encode(cells[k])

        encoded = for_each(encode, len(used), cells[0].table, thread_count(settings.n_jobs))
    if crosses:
        from fastsgd.encoders.table.crossing import with_crosses  # It imports a solver.

        whole = table if isinstance(table, Batches) else (encoded, data)
        encoding = with_crosses(encoding, whole, n_rows, settings)
    for message in doubts:
        warnings.warn(message, stacklevel=4)
    return Fit(encoding, encoded)


def _fit_columns(
    data: Table | Batches, settings: TableSettings
) -> tuple[TableEncoding, int, list[str], list[Cells]]:
    """Also the number of rows, the warnings, and the prepared cells of a table that came whole."""
    tables: Callable[[], Iterator[Table]] = (
        data.read if isinstance(data, Batches) else lambda: iter([data])
    )
    header = replace(next(tables()), columns=())
    names, owner = list(header.names), header.source or "The table"
    given = _by_column(names, settings.roles, owner)
    formats = _by_column(names, list(settings.date_formats.items()), owner)
    header.find(names)  # Refuses two columns of one name.
    surveys = {
        name: Survey(name, given.get(name), settings.gaps, header)
        for name in names
        if given.get(name) != "ignored"
    }
    kept: dict[str, Cells] = {}
    threads = thread_count(settings.n_jobs)

    def go_through(steps: Mapping[str, Callable[[Cells], Cells]]) -> int:
        """Each step takes a column's cells, and gives those to keep for the next."""
        n_rows, wanted = 0, list(steps)
        for table in tables():
            positions = table.find(wanted)

            def step(k: int, table: Table = table, positions: list[int] = positions) -> None:
                name = wanted[k]
                notation = surveys[name].notation
                cells = kept.get(name) or Cells.read_by_arrow(
                    table, positions[k], notation, threads
                )
                cells = steps[name](cells)
                if table is data:
                    kept[name] = cells

            if table.n_rows:
                for_each(step, len(wanted), table, threads)
            n_rows += table.n_rows
        return n_rows

    if not (n_rows := go_through({name: survey.add for name, survey in surveys.items()})):
        raise ValueError(f"{owner} has no rows.")
    columns = {name: Column(name, "ignored") for name in names}
    fits, doubts, reasons = [], [], {}
    for name, survey in surveys.items():
        role, reason, doubt = survey.verdict()
        doubts.append(doubt)
        if reason:
            reasons[name] = reason
            kept.pop(name, None)
            continue
        role = "date" if formats.get(name) else role
        has_orders = role == "date" and formats.get(name) is None
        orders = survey.dates.orders(name, header.dialect) if has_orders else {}
        column = Column(name, role, survey.notation, formats.get(name), orders)
        fits.append(ColumnFit(column, settings, survey))
    go_through({fit.column.name: fit.add for fit in fits})
    columns |= {fit.column.name: fit.finish() for fit in fits}
    doubts = [doubt for doubt in (*doubts, *(fit.doubt for fit in fits)) if doubt]
    if not any(column.features for column in columns.values()):
        raise ValueError(
            f"{owner} has no column to learn from: in {n_rows:,} sample{'s' * (n_rows > 1)}, each "
            f"is constant, a row id or ignored. Its columns: {listed(names)}. {' '.join(doubts)}"
        )
    encoding = TableEncoding(
        [*columns.values()], header.named, settings.buckets, np.dtype(settings.dtype), header.target
    )
    cells = [kept[column.name] for column in encoding.used] if kept else []
    return encoding, n_rows, [*doubts, *_why_ignored(reasons, header.dialect)], cells


def _why_ignored(reasons: Mapping[str, str], dialect: Dialect) -> Iterator[str]:
    for reason in dict.fromkeys(reasons.values()):
        names = [name for name in reasons if reasons[name] == reason]
        yield (
            f"Ignored as {reason}: {listed(names)}. To use such a column, give it a role; to "
            f"silence this, name it in {dialect.option('ignore')}."
        )


def _by_column(names: Sequence[str], pairs: Sequence[tuple[str, T]], owner: str) -> dict[str, T]:
    """With the user's names spelt as the table does."""
    found: dict[str, T] = {}
    positions = find_columns(names, [name for name, _ in pairs], owner)
    for position, (_, value) in zip(positions, pairs, strict=True):
        if (earlier := found.setdefault(names[position], value)) != value:
            raise ValueError(f"Column {quoted(names[position])} cannot be {earlier} and {value}.")
    return found
