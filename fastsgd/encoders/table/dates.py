"""Dates as seconds since 1970, in UTC where they have a zone, and times of day."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from fastsgd._kernels.cells import read_dates, read_times
from fastsgd.encoders.table.cells import GAP, USUAL_GAPS, Cells, Example
from fastsgd.encoders.table.date_formats import LIKE_A_DATE, ORDERS, format_advice
from fastsgd.io._arrow import pa
from fastsgd.io._dialect import Dialect
from fastsgd.io._table import quoted

SEPARATORS = "-/."
DAY = 86400
YEAR = 365.2425 * DAY


@dataclass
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
        texts = _texts(cells)
        seconds, separators = read_dates(texts)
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
        self, cells: Cells, texts: pa.Array, others: np.ndarray, among: np.ndarray
    ) -> None:
        is_time = others & ~np.isnan(read_times(texts))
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


def _texts(cells: Cells) -> pa.Array:
    return cells.values if cells.is_text else cells.spellings()


def read_seconds(cells: Cells, spelling: str | None, orders: dict[str, str]) -> np.ndarray:
    """By the strptime format `spelling` if given, or else by `orders`. NaN for a gap."""
    texts = _texts(cells)
    readings, separators = read_dates(texts)
    seconds = np.where(separators == 0, readings[0], np.nan)
    if spelling is not None and cells.declared != "times":
        for k, text in enumerate(texts.to_pylist()):
            with suppress(ValueError):
                moment = datetime.strptime(text.strip(), spelling)
                seconds[k] = moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).timestamp()
    elif separators.any():
        for mark in map(chr, np.unique(separators[separators > 0])):
            marked = separators == ord(mark)
            if mark in orders:
                seconds[marked] = readings[ORDERS.index(orders[mark]), marked]
            else:
                seconds[marked] = _in_an_order_not_learnt(cells, readings, marked, mark)[marked]
    if cells.notation.missing != USUAL_GAPS:  # They may be dates, such as 9999-12-31.
        seconds[cells.kinds == GAP] = np.nan
    if (unread := np.isnan(seconds)).any() and (others := unread & (cells.kinds != GAP)).any():
        if spelling is not None:
            cells.refuse(others, f"which does not fit the format {spelling!r}.")
        firsts = " or ".join(set(orders.values()))
        cells.refuse(others, f"which is not a date{f' with the {firsts} first' * bool(firsts)}.")
    return seconds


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


def read_times_of_day(cells: Cells) -> np.ndarray:
    seconds = np.where(cells.kinds == GAP, np.nan, read_times(_texts(cells)))
    if (others := np.isnan(seconds) & (cells.kinds != GAP)).any():
        cells.refuse(others, "which is not a time of day, such as 13:05 or 1:05:30 PM.")
    return seconds


def future_note(dates: Cells) -> str:
    """A message if a year of two digits, which counts from 1969 to 2068, lies years ahead."""
    written, soon = dates.written, time.time() + YEAR
    if written is None or not written.is_text or not np.fmax.reduce(dates.numbers) > soon:
        return ""
    ahead = dates.numbers > soon
    if not (short := ahead & ~written.matching(r"(^|[^-+\d]|\w-)[2-9]\d{3}", ahead)).any():
        return ""
    year = PARTS["year"](dates.by_row(dates.numbers)[dates.by_row(short)][:1].astype(np.int64))[0]
    return (
        f"Column {quoted(dates.name)} has {dates.first(short)}, which is read as the year {year}. "
        f"If {year - 100} is meant, write the years with four digits."
    )


def _in(unit: str, seconds: np.ndarray) -> np.ndarray:
    return seconds.astype("datetime64[s]").astype(f"datetime64[{unit}]")


# Each takes int64 seconds.
PARTS = {
    "year": lambda seconds: _in("Y", seconds).astype(np.int64) + 1970,
    "month": lambda seconds: _in("M", seconds).astype(np.int64) % 12 + 1,
    "day": lambda seconds: (_in("D", seconds) - _in("M", seconds)).astype(np.int64) + 1,
    "weekday": lambda seconds: (seconds // DAY + 3) % 7,
    "hour": lambda seconds: seconds // 3600 % 24,
}
