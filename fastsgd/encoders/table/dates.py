"""Dates as seconds since 1970, in UTC where they have a zone, and times of day."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from fastsgd._kernels.cells import Reading
from fastsgd._kernels.table_rows import date_parts
from fastsgd.encoders.table.cells import GAP, Cells, Example, Notation, read_cells, reader_of
from fastsgd.encoders.table.date_formats import LIKE_A_DATE, format_advice
from fastsgd.io._dialect import Dialect
from fastsgd.io._table import quoted

ORDERS = ("year", "day", "month")  # What comes first in 01/02/03, as in _kernels/cells.h.
SEPARATORS = "-/."
DAY = 86400
YEAR = 365.2425 * DAY


@dataclass(eq=False, repr=False)
class DateSurvey:
    """How much of a column is dates or times, and which orders fit all the dates."""

    n_dates: int = 0
    n_times: int = 0
    n_alike: int = 0  # That look like either, but cannot be read.
    first_other: Example | None = None  # That is no date.
    first_unread: Example | None = None  # That is no time either.
    first_misfit: dict[int, Example] = field(default_factory=dict)  # By order.
    first_doubt: dict[tuple[int, int], Example] = field(default_factory=dict)  # Between two.
    separators: set[str] = field(default_factory=set)

    def add(self, cells: Cells, among: np.ndarray) -> None:
        texts = cells.as_text().reading
        seconds, separators = texts.dates()
        fits = ~np.isnan(seconds)
        is_date = fits.any(axis=0) & among
        self.n_dates += int(cells.counts[is_date].sum())
        if (others := ~is_date & (cells.kinds != GAP)).any():
            self.first_other = self.first_other or cells.first(others)
            self._add_others(cells, texts, others, among)
        if not separators[is_date].any():
            return
        self.separators.update(map(chr, np.unique(separators[is_date & (separators > 0)])))
        for k in self.fitting:
            if (misfits := is_date & ~fits[k]).any():
                self.first_misfit[k] = cells.first(misfits)
            for other in range(k):
                if (differing := is_date & (seconds[k] != seconds[other])).any():
                    self.first_doubt.setdefault((other, k), cells.first(differing))

    def _add_others(
        self, cells: Cells, texts: Reading, others: np.ndarray, among: np.ndarray
    ) -> None:
        is_time = others & ~np.isnan(reader_of(cells.notation, "time").prepared(texts).numbers)
        self.n_times += int(cells.counts[is_time].sum())
        if (unread := others & ~is_time).any():
            self.first_unread = self.first_unread or cells.first(unread)
            if cells.is_text:
                self.n_alike += int(cells.counts[cells.matching(LIKE_A_DATE, unread & among)].sum())

    @property
    def fitting(self) -> list[int]:
        return [k for k in range(len(ORDERS)) if k not in self.first_misfit]

    def orders(self, name: str, dialect: Dialect) -> dict[str, str]:
        """The order that goes with each separator. Raises unless only one reading fits."""
        fitting = self.fitting
        if not fitting:
            raise ValueError(
                f"Column {quoted(name)} has dates in several orders: {self.first_misfit[2]}, and "
                f"{self.first_misfit[1]}. Write them all one way, such as YYYY-MM-DD."
            )
        for (one, other), example in self.first_doubt.items():
            if one in fitting and other in fitting:
                raise _doubt(name, example, [ORDERS[k] for k in fitting], dialect)
        # Where several orders give the same dates, as with 01/01/2024, none has been learnt.
        settled = sorted(self.separators) if len(fitting) == 1 else []
        return dict.fromkeys(settled, ORDERS[fitting[0]])


def _doubt(name: str, example: Example, orders: list[str], dialect: Dialect) -> ValueError:
    return ValueError(
        f"Column {quoted(name)} has dates such as {example}, which may have the "
        f"{' or the '.join(orders)} first. {format_advice(name, example.text, orders, dialect)}"
    )


def read_other_dates(cells: Cells, spelling: str | None, orders: Mapping[str, str]) -> Cells:
    """Those that the kernel has left: by the strptime format `spelling`, or in an unknown order."""
    seconds, present = cells.numbers.copy(), cells.kinds != GAP
    if spelling is not None and cells.declared != "times":
        texts = list(cells.texts())
        moments = {text: _by_format(text, spelling) for text in set(texts)}
        given = np.array([moments[text] for text in texts])
        seconds = np.where(np.isnan(given) | cells.are_typed_dates(), seconds, given)
    else:
        readings, separators = cells.reading.dates()
        for mark in SEPARATORS:
            if mark not in orders and (marked := present & (separators == ord(mark))).any():
                seconds[marked] = _in_an_order_not_learnt(cells, readings, marked, mark)[marked]
    if (others := np.isnan(seconds) & present).any():
        if spelling is not None:
            cells.refuse(others, f"which does not fit the format {spelling!r}.")
        firsts = " or ".join(sorted(set(orders.values())))
        order = f" with the {firsts} first" * bool(firsts)
        cells.refuse(others, f"which is not a date{order}. Write it as YYYY-MM-DD.")
    return cells.holding(read_cells(seconds, Notation(())))


def _by_format(text: str, spelling: str) -> float:
    try:
        moment = datetime.strptime(text.strip(), spelling)
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).timestamp()


def _in_an_order_not_learnt(
    cells: Cells, readings: np.ndarray, marked: np.ndarray, mark: str
) -> np.ndarray:
    """A file has one order, which its rows may show. In memory each row must show its own."""
    table, dialect = cells.table, cells.table.dialect
    if table.places is None and not cells.notation.first_edition:
        earliest, latest = np.fmin.reduce(readings), np.fmax.reduce(readings)
        if (doubtful := marked & (earliest < latest)).any():
            fits = ~np.isnan(readings[:, cells.by_row(np.arange(len(marked)))])
            row = int(cells.by_row(doubtful).argmax())
            orders = [order for order, fit in zip(ORDERS, fits[:, row], strict=True) if fit]
            raise _doubt(cells.name, cells.example(row), orders, dialect)
        return earliest
    if (order := table.date_orders.get((cells.name, mark))) is None:
        survey = DateSurvey()
        survey.add(cells, cells.kinds != GAP)
        if survey.orders(cells.name, dialect) and table.places is not None:
            table.date_orders[cells.name, mark] = ORDERS[survey.fitting[0]]
        order = ORDERS[survey.fitting[0]]
    return readings[ORDERS.index(order)]


def future_note(dates: Cells) -> str:
    """A message if a year of two digits, which counts from 1969 to 2068, lies years ahead."""
    if dates.declared == "times" or not (ahead := dates.numbers > time.time() + YEAR).any():
        return ""
    if not (short := ahead & ~dates.matching(r"(^|[^-+\d]|\w-)[2-9]\d{3}", ahead)).any():
        return ""
    (year,) = date_parts(dates.by_row(dates.numbers)[dates.by_row(short)][:1], "year")
    return (
        f"Column {quoted(dates.name)} has {dates.first(short)}, which is read as the year {year}. "
        f"If {year - 100} is meant, write the years with four digits."
    )
