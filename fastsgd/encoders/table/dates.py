"""Dates as seconds since 1970, in UTC where they have a zone."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from fastsgd._kernels.cells import read_dates
from fastsgd.encoders.table.cells import GAP, Cells
from fastsgd.io._table import quoted

ORDERS = ("year", "day", "month")  # What comes first in 01/02/03, as in _kernels/cells.h.
SEPARATORS = "-/."
DAY = 86400
_FORMATS = {"year": "%y-%m-%d", "day": "%d-%m-%Y", "month": "%m-%d-%Y"}


@dataclass
class DateSurvey:
    """Which orders fit all the dates of a column."""

    n_dates: int = 0
    first_other: str = ""
    fitting: np.ndarray = field(default_factory=lambda: np.ones(len(ORDERS), bool))
    first_misfit: list[str] = field(default_factory=lambda: [""] * len(ORDERS))
    first_doubt: dict[tuple[int, int], str] = field(default_factory=dict)  # Between two orders.
    separators: set[str] = field(default_factory=set)

    def add(self, cells: Cells, among: np.ndarray | bool = True) -> None:
        seconds, separators = read_dates(cells.values if cells.is_text else cells.spellings())
        fits = ~np.isnan(seconds)
        is_date = fits.any(axis=0) & among
        self.n_dates += int(cells.counts[is_date].sum())
        if not self.first_other and (others := ~is_date & (cells.kinds != GAP)).any():
            self.first_other = cells.first(others)
        if not separators[is_date].any():
            return
        self.separators.update(map(chr, np.unique(separators[is_date & (separators > 0)])))
        for k in np.flatnonzero(self.fitting).tolist():
            if (misfits := is_date & ~fits[k]).any():
                self.fitting[k], self.first_misfit[k] = False, cells.first(misfits)
            for other in range(k):
                if (differing := is_date & (seconds[k] != seconds[other])).any():
                    self.first_doubt.setdefault((other, k), cells.first(differing))

    def orders(self, name: str, mend: str = "") -> dict[str, str]:
        """The order that goes with each separator. Raises unless only one reading fits."""
        fitting = np.flatnonzero(self.fitting).tolist()
        separator = min(self.separators, default="/")
        formats = [_FORMATS[ORDERS[k]].replace("-", separator) for k in fitting or (1, 2)]
        mend = mend or (
            f"Give its format, as --date {quoted(f'{name}={formats[-1]}')} "
            f"(in Python, dates={{{quoted(name)}: {formats[-1]!r}}})."
        )
        if not fitting:
            raise ValueError(
                f"Column {quoted(name)} has dates in several orders: {self.first_misfit[2]}, and "
                f"{self.first_misfit[1]}. Write them all one way. {mend}"
            )
        for (one, other), example in self.first_doubt.items():
            if one in fitting and other in fitting:
                raise ValueError(
                    f"Column {quoted(name)} has dates such as {example}, which may have the "
                    f"{ORDERS[one]} or the {ORDERS[other]} first. {mend}"
                )
        # Where several orders give the same dates, as with 01/01/2024, none has been learnt.
        settled = sorted(self.separators) if len(fitting) == 1 else []
        return dict.fromkeys(settled, ORDERS[fitting[0]])


def read_seconds(cells: Cells, spelling: str | None, orders: dict[str, str]) -> np.ndarray:
    """By the strptime format `spelling` if given, or else by `orders`. NaN for a gap."""
    texts = cells.values if cells.is_text else cells.spellings()
    readings, separators = read_dates(texts)
    seconds = np.where(separators == 0, readings[0], np.nan)
    if spelling is not None:
        for k, text in enumerate(texts.to_pylist()):
            with suppress(ValueError):
                moment = datetime.strptime(text.strip(), spelling)
                seconds[k] = moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).timestamp()
    elif separators.any():
        unsettled = (separators > 0) & ~np.isin(separators, [ord(mark) for mark in orders])
        if unsettled.any():
            survey = DateSurvey()
            survey.add(cells)
            mend = "Write them as YYYY-MM-DD, or train on dates so written, with --date."
            survey.orders(cells.name, mend)
            seconds[unsettled] = readings[survey.fitting.argmax(), unsettled]
        for mark, order in orders.items():
            np.copyto(seconds, readings[ORDERS.index(order)], where=separators == ord(mark))
    if (unread := np.isnan(seconds)).any() and (others := unread & (cells.kinds != GAP)).any():
        if spelling is not None:
            cells.refuse(others, f"which does not fit the format {spelling!r} of --date.")
        firsts = " or ".join(set(orders.values()))
        cells.refuse(others, f"which is not a date{f' with the {firsts} first' * bool(firsts)}.")
    return seconds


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
