"""The passes over a table that fit its encoding."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from fastsgd.core.threads import thread_count
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.columns import Column, ColumnFit, Settings
from fastsgd.encoders.table.encoding import Encoded, Encoding, for_each
from fastsgd.encoders.table.roles import Survey
from fastsgd.io._dialect import Dialect
from fastsgd.io._table import Batches, Table, find_columns, listed, quoted

T = TypeVar("T")


class Fit(NamedTuple):
    encoding: Encoding
    n_rows: int
    warnings: list[str]
    cells: list[Cells] | None  # Those of each used column, prepared, if the table came whole.

    def encoded(self, n_jobs: int | None) -> list[Encoded]:
        """Of a table that came whole."""
        cells, used = self.cells or [], self.encoding.used

        def encode(k: int) -> Encoded:
            return Encoded(cells[k], used[k].encode(cells[k]))

        return for_each(encode, len(used), cells[0].table, n_jobs)


def fit_encoding(
    data: Table | Batches,
    named: bool,
    roles: Sequence[tuple[str, str]],
    date_formats: Mapping[str, str | None],
    settings: Settings,
) -> Fit:
    """`roles` pairs a name with the role that the user gave it."""
    tables: Callable[[], Iterator[Table]] = (
        data.read if isinstance(data, Batches) else lambda: iter([data])
    )
    header = replace(next(tables()), columns=())
    names, owner = list(header.names), header.source or "The table"
    given = _by_column(names, roles, owner)
    formats = _by_column(names, list(date_formats.items()), owner)
    header.find(names)  # Refuses two columns of one name.
    surveys = {
        name: Survey(name, given.get(name), settings.missing, header)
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
                cells = kept.get(name) or Cells.read(table, positions[k], notation, threads)
                cells = steps[name](cells)
                if table is data:
                    kept[name] = cells

            if table.n_rows:
                for_each(step, len(wanted), table, settings.n_jobs)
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
        columns[name] = column = Column(name, role, survey.notation, formats.get(name))
        if role == "date" and column.date_format is None:
            column.date_orders = survey.dates.orders(name, header.dialect)
        fits.append(ColumnFit(column, settings, survey))
    go_through({fit.column.name: fit.add for fit in fits})
    for fit in fits:
        fit.finish()
    doubts = [doubt for doubt in (*doubts, *(fit.doubt for fit in fits)) if doubt]
    if not any(column.features for column in columns.values()):
        raise ValueError(
            f"{owner} has no column to learn from: in {n_rows:,} sample{'s' * (n_rows > 1)}, each "
            f"is constant, a row id or ignored. Its columns: {listed(names)}. {' '.join(doubts)}"
        )
    encoding = Encoding(
        [*columns.values()], named, settings.n_buckets, settings.dtype, header.target
    )
    cells = [kept[column.name] for column in encoding.used] if kept else None
    return Fit(encoding, n_rows, [*doubts, *_why_ignored(reasons, header.dialect)], cells)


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
