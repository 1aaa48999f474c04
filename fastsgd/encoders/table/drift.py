"""New rows are held against what the training cells of each column were like."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from fastsgd._kernels.table_rows import Encoded
from fastsgd.constants import LEAST_CHECKED_ROWS, RANGE_MARGIN, STRAY_SHARE, SURPRISE
from fastsgd.encoders.table.cells import Cells, Example
from fastsgd.encoders.table.summaries import Histogram
from fastsgd.io._archive import Section, Tree
from fastsgd.io._table import quoted

# Of a batch, spread evenly over it. More are checked only if the first look finds strays.
_FIRST_CHECKED_ROWS, _MOST_CHECKED_ROWS = 600, 2000
_SEEN_BITS = 15
# Dates as numbers, which go on rising: 2024, 202412, 20241231, and seconds or milliseconds.
_CALENDARS = (1800, 2200), (1900e2, 2200e2), (1900e4, 2200e4), (9e8, 4e9), (9e11, 4e12)

Respelt = Callable[[Cells, Encoded], np.ndarray]


@dataclass(eq=False, repr=False)
class Usual:
    """The shares are those that more rows like the training rows would have."""

    gap_share: float
    new_share: float = 0.0  # Of values that are not known.
    turnover: float = 0.0  # The share of new values that time may bring, as it brings new ids.
    far_share: float = 0.0  # Of numbers outside the following bounds, among those that are not 0.
    low: float = -math.inf
    high: float = math.inf
    least: float = 0.0  # In size. It tells 441.501 from 441501.
    top: float = math.inf  # The largest number. Whole ones above it are not counted as new.
    seen: np.ndarray | None = None  # Without a list of categories, a bit for the hash of each.

    @property
    def tolerated(self) -> tuple[float, float, float]:
        """The shares of gaps, unknown values and far numbers up to which `_finding` is silent."""
        is_spelt = self.low == -math.inf  # Then even a few may be known in another spelling.
        unknown = STRAY_SHARE if is_spelt else _tolerated(self.new_share, self.turnover)
        return _tolerated(self.gap_share, 0.5), unknown, _tolerated(self.far_share)

    def bound(self, histogram: Histogram, numbers_things: bool) -> None:
        """Numbers that were given out to things in turn go on rising."""
        values, counts = histogram.values, histogram.counts
        if len(values) < 2:
            return
        used, n_used = values[values != 0], counts[values != 0]
        ends = [*_middle(used, n_used), *_middle(values, counts)]
        margin = RANGE_MARGIN * (max(ends) - min(ends) or values[-1] - values[0])
        self.low, self.high, self.top = min(ends) - margin, max(ends) + margin, values[-1]
        if numbers_things:
            self.high += 10 * margin
        for first, last in _CALENDARS:
            if first < values[0] and values[-1] < last:
                self.high = max(self.high, last)
        order = np.argsort(np.abs(used))
        self.least = _middle(np.abs(used[order]), n_used[order])[0] / 4
        if values[0] >= 0:  # Then -999, or a sign turned round, is far however wide the range.
            self.low = max(self.low, self.least if values[0] else 0.0)
        far = (used < self.low) | (used > self.high) | (np.abs(used) < self.least)
        n_far = n_used[far].sum() + (not self.low <= 0 <= self.high) * counts[values == 0].sum()
        self.far_share = min((n_far + 1) / n_used.sum(), 1.0)

    def note(self, keys: np.ndarray) -> None:
        self.seen = np.zeros(1 << _SEEN_BITS, bool) if self.seen is None else self.seen
        self.seen[keys >> np.uint64(64 - _SEEN_BITS)] = True

    def fields(self) -> Tree:
        numbers = {name: float(value) for name, value in vars(self).items() if name != "seen"}
        return {**numbers, "seen": None if self.seen is None else np.packbits(self.seen)}

    @classmethod
    def read(cls, section: Section) -> Self:
        usual = cls(0.0)
        for name in ("gap_share", "new_share", "turnover", "far_share"):
            setattr(usual, name, section.number(name, 0, 1))
        for name in ("low", "high", "least", "top"):
            setattr(usual, name, section.number(name, finite=False))
        if section.has("seen"):
            bits = section.array("seen", (1 << _SEEN_BITS - 3,), ["uint8"])
            usual.seen = np.unpackbits(bits).view(bool)
        return usual


def _middle(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """The ends of the middle 98% of ascending values."""
    ends = counts.cumsum()
    return values[ends.searchsorted([ends[-1] // 100 + 1, ends[-1] - ends[-1] // 100])].tolist()


@dataclass(eq=False, repr=False)
class Strays:
    """Of one column, since it was last judged."""

    # Rows, gaps, unknown values, numbers that count, and far numbers.
    counts: tuple[int, ...] = (0, 0, 0, 0, 0)
    # For a gap, an unknown value and a far number: the cells that hold the first, and its row.
    firsts: dict[int, tuple[Cells, int]] = field(default_factory=dict)

    def example(self, kind: int) -> Example:
        cells, row = self.firsts[kind]
        return cells.example(row)


class Watch:
    """Goes with the batches of one table, and tells of each column once."""

    def __init__(self) -> None:
        self._strays: dict[str, Strays] = {}
        self._told: set[str] = set()
        self._untold: dict[str, str] = {}

    def note(self, name: str, message: str) -> None:
        if message and name not in self._told:
            self._told.add(name)
            self._untold[name] = message

    def warn(self, stacklevel: int) -> None:
        untold, self._untold = self._untold, {}
        for name in sorted(untold):
            warnings.warn(untold[name], stacklevel=stacklevel + 1)

    def add(self, usual: Usual, cells: Cells, encoded: Encoded, respelt: Respelt) -> None:
        if cells.name in self._told:
            return
        n_rows, strays = encoded.n_rows, self._strays.pop(cells.name, None)
        stands_alone = strays is None and n_rows >= LEAST_CHECKED_ROWS
        if stands_alone and encoded.is_usual(_step(n_rows, _FIRST_CHECKED_ROWS)):
            return
        counts, firsts = encoded.strays(_step(n_rows, _MOST_CHECKED_ROWS))
        strays = strays or Strays()
        strays.counts = tuple(map(sum, zip(strays.counts, counts, strict=True)))
        strays.firsts |= {kind: (cells, row) for kind, row in enumerate(firsts) if row >= 0}
        if strays.counts[0] < LEAST_CHECKED_ROWS:
            self._strays[cells.name] = strays
        elif finding := _finding(usual, strays, cells, partial(respelt, cells, encoded)):
            column = f"Column {quoted(cells.name)} does not fit the training data"
            self.note(cells.name, f"{column}: {finding}")


def _step(n_rows: int, n_checked: int) -> int:
    """It shares no factor with short cycles, such as the hours of a day."""
    step = n_rows // n_checked
    if step < 5:  # The next such step is 11, which would leave too few.
        return 1
    while math.gcd(step, 210) > 1:
        step += 1
    return step


def _finding(usual: Usual, strays: Strays, cells: Cells, respelt: Callable[[], np.ndarray]) -> str:
    n_rows, n_gaps, n_unknown, n_numbers, n_far = strays.counts
    if _is_surprising(n_far, n_numbers, usual.far_share):
        return (
            f"{n_far / n_numbers:.0%} of its values lie far outside the range of training, such "
            f"as {strays.example(2)}. Is it written in another way, or in another unit?"
        )
    n_values = n_rows - n_gaps
    if _is_surprising(n_unknown, n_values, usual.new_share, usual.turnover):
        return (
            f"{n_unknown / n_values:.0%} of its values are unknown to the model, such as "
            f"{strays.example(1)}. Is it spelt in another way?"
        )
    if n_unknown > (few := max(STRAY_SHARE * n_values, 1)):
        # New ids may come, but not old ones in a new spelling.
        sample = respelt()
        n_respelt = n_unknown * int(np.sum(sample >= 0)) // max(len(sample), 1)
        if n_respelt > few:
            example = cells.first(np.arange(len(cells.values)) == sample[sample >= 0][0])
            return f"training knows values such as {example} only in another spelling."
    if _is_surprising(n_gaps, n_rows, usual.gap_share, 0.5):
        return (
            f"{n_gaps / n_rows:.0%} of its cells are gaps, such as {strays.example(0)}, against "
            f"{usual.gap_share:.0%} in training."
        )
    return ""


def loosely(text: str) -> str:
    """The same for Oslo and OSLO, and for 02139, 2139 and 2139.0."""
    text = text.strip().casefold()
    return (text.rstrip("0").removesuffix(".") if "." in text else text).lstrip("0")


def _tolerated(expected: float, least: float = 0.0) -> float:
    """About three times the share that is expected."""
    return max(1 - (1 - STRAY_SHARE) * (1 - expected) ** 3, least)


def _is_surprising(count: int, total: int, expected: float, least: float = 0.0) -> bool:
    """By Chernoff's bound, even for the share that is tolerated."""
    tolerated = _tolerated(expected, least)
    if count <= tolerated * total:
        return False
    share = count / total
    divergence = share * math.log(share / tolerated)
    if count < total:
        divergence += (1 - share) * math.log((1 - share) / (1 - tolerated))
    return total * divergence > SURPRISE
