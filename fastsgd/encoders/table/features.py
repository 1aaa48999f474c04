"""What a column becomes. Each feature owns a run of output columns, and stores itself.

The kernel's `Coder` takes their attributes, and does the encoding.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from fastsgd._kernels.table_rows import PARTS
from fastsgd.constants import FENCE, LEAST_DEVIATION, MOST_BINS
from fastsgd.encoders.table.cells import GAP, Cells, Notation, read_by, reader_of, stored_notation
from fastsgd.encoders.table.dates import YEAR
from fastsgd.encoders.table.drift import loosely
from fastsgd.encoders.table.summaries import Histogram
from fastsgd.io._archive import Section, Tree

LARGEST_NUMBER = 1e150  # Beyond it, numbers count as this, so that no square overflows.
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Context(NamedTuple):
    """What a stored feature must be told of its encoder and its column."""

    n_buckets: int | None
    notation: Notation


class Feature(Protocol):
    kind: ClassVar[str]

    @property
    def width(self) -> int | None:
        """None if it is hashed into all the buckets."""

    def names(self, column: str) -> list[str]: ...

    def fields(self) -> Tree: ...

    @classmethod
    def read(cls, fields: Section, context: Context) -> Self: ...


class Gap:
    kind: ClassVar[str] = "gap"
    width: ClassVar[int] = 1

    def names(self, column: str) -> list[str]:
        return [f"{column} is missing"]

    def fields(self) -> Tree:
        return {}

    @classmethod
    def read(cls, fields: Section, context: Context) -> Self:
        return cls()


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """The number, kept between `low` and `high`, and standardized."""

    kind: ClassVar[str] = "value"
    width: ClassVar[int] = 1
    mean: float
    scale: float
    low: float
    high: float

    @classmethod
    def of_dates(cls, histogram: Histogram) -> list[Self]:
        """Without those that stand for "never" or "always", however many rows have them."""
        values, counts = histogram.values, histogram.counts
        for _ in range(2):  # The first round drops 9999-12-31, which would hide 2099-12-31.
            if len(values) < 3:
                break
            outer = max(len(values) // 100, 1)
            low, high = values[outer], values[-outer - 1]
            reach = max(FENCE * (high - low), 20 * YEAR)
            tame = (low - reach <= values) & (values <= high + reach)
            values, counts = values[tame], counts[tame]
        return cls.of(values, counts) or cls.of(histogram.values, histogram.counts)

    @classmethod
    def of(cls, values: np.ndarray, counts: np.ndarray) -> list[Self]:
        if len(values) < 2:
            return []
        ends = counts.cumsum()
        outer = max(ends[-1] // 100, 1 if ends[-1] >= 20 else 0)
        inner_low, inner_high = values[ends.searchsorted([outer + 1, ends[-1] - outer])]
        if reach := FENCE * (inner_high - inner_low):
            values = values.clip(inner_low - reach, inner_high + reach)
        low, span = values[0], values[-1] - values[0]
        shares = (values - low) / span
        center = np.average(shares, weights=counts)
        deviation = np.sqrt(np.average((shares - center) ** 2, weights=counts))
        scale = float(span * max(deviation, LEAST_DEVIATION))
        if scale < 1 / LARGEST_NUMBER:
            return []
        # A little room past the training range lets a trend go on.
        return [cls(float(low + span * center), scale, low - scale, values[-1] + scale)]

    def names(self, column: str) -> list[str]:
        return [column]

    def fields(self) -> Tree:
        return {name: float(value) for name, value in vars(self).items()}

    @classmethod
    def read(cls, fields: Section, context: Context) -> Self:
        mean = fields.number("mean", -2 * LARGEST_NUMBER, 2 * LARGEST_NUMBER)
        scale = fields.positive("scale", 2 * LARGEST_NUMBER)
        low = fields.number("low", mean - 100 * scale, mean)
        return cls(mean, scale, low, fields.number("high", mean, mean + 100 * scale))


@dataclass(frozen=True, eq=False, repr=False)
class Bins:
    kind: ClassVar[str] = "bins"
    edges: np.ndarray
    shares: np.ndarray | None = None  # Of the training numbers. The first edition kept none.
    centers: np.ndarray | None = None  # Their means.

    @classmethod
    def of(cls, histogram: Histogram) -> list[Self]:
        """About as many rows in each, and fewer bins for fewer rows."""
        values, ends = histogram.values, histogram.counts.cumsum()
        if len(values) < 2:
            return []
        n_bins = min(max(round(ends[-1] ** (1 / 3)), 2), MOST_BINS)
        quantiles = ends[-1] * np.arange(1, n_bins) / n_bins
        cuts = np.unique(((ends[:-2] + ends[1:-1]) / 2).searchsorted(quantiles))  # The nearest.
        edges = np.array([_plain_between(*values[k : k + 2].tolist()) for k in cuts])
        starts = np.append(0, cuts + 1)
        counts = np.add.reduceat(histogram.counts, starts)
        centers = np.add.reduceat(values * histogram.counts, starts) / counts
        centers = centers.clip(values[starts], values[np.append(cuts, -1)])  # Against rounding.
        return [cls(edges, shares_of(counts), centers)]

    @property
    def width(self) -> int:
        return len(self.edges) + 1

    def names(self, column: str) -> list[str]:
        edges = [repr(edge).removesuffix(".0") for edge in self.edges.tolist()]
        inner = [f"{column} in [{low}, {high})" for low, high in pairwise(edges)]
        return [f"{column} < {edges[0]}", *inner, f"{column} >= {edges[-1]}"]

    def fields(self) -> Tree:
        return {"edges": self.edges, "shares": self.shares, "centers": self.centers}

    @classmethod
    def read(cls, fields: Section, context: Context) -> Self:
        edges = read_ascending(fields, "edges", "float64", least_size=1)
        size = len(edges) + 1
        return cls(edges, _kept(fields, "shares", size), _kept(fields, "centers", size, "float64"))


def _plain_between(low: float, high: float) -> float:
    """A number of few digits, well clear of both, so that float32 copies fall in the same bins."""
    middle, room = (low + high) / 2, (high - low) / 4
    for digits in range(17):
        if abs((edge := float(f"{middle:.{digits}e}")) - middle) <= room and edge > low:
            return edge
    return high


class Categories:
    """The spelling "" is a gap. With `rare`, a last column takes every other value."""

    kind: ClassVar[str] = "categories"

    def __init__(
        self,
        offsets: np.ndarray,
        utf8: np.ndarray,
        rare: bool,
        notation: Notation,
        shares: np.ndarray | None,
    ) -> None:
        self._offsets, self._utf8, self.rare, self.shares = offsets, utf8, rare, shares
        self.keys = read_by(reader_of(stored_notation(notation)), (offsets, utf8)).keys.copy()
        self.width = len(self.keys) + rare

    def spellings(self) -> list[str]:
        utf8 = self._utf8.tobytes()
        return [utf8[start:stop].decode() for start, stop in pairwise(self._offsets.tolist())]

    def names(self, column: str) -> list[str]:
        names = [
            f"{column}={text}" if text else f"{column} is missing" for text in self.spellings()
        ]
        return names + [f"{column} is rare"] * self.rare

    def lacks(self, columns: np.ndarray, cells: Cells) -> np.ndarray:
        """Which values, apart from gaps, have no column of their own, given those that they got."""
        return ((columns < 0) | (columns == len(self.keys))) & (cells.kinds != GAP)

    def resembles(self, text: str) -> bool:
        return loosely(text) in self._loose_spellings

    @cached_property
    def _loose_spellings(self) -> set[str]:
        """Unless they tell categories apart, as letter case may in a column of keys."""
        loose = set(map(loosely, self.spellings()))
        return loose if len(loose) > 0.99 * len(self.keys) else set()

    def fields(self) -> Tree:
        ends = self._offsets[1:].copy()
        return {"utf8": self._utf8, "ends": ends, "rare": self.rare, "shares": self.shares}

    @classmethod
    def read(cls, fields: Section, context: Context) -> Self:
        utf8 = fields.array("utf8", (None,), ["uint8"])
        offsets = np.append(0, fields.array("ends", (None,), ["int64"], least=0))
        if offsets[-1] != len(utf8) or (np.diff(offsets) < 0).any():
            fields.refuse("ends", "ascend to the size of utf8")
        try:
            utf8.tobytes().decode()
        except UnicodeError:
            fields.refuse("utf8", "be UTF-8")
        if (utf8[offsets[offsets < len(utf8)]] >> 6 == 0b10).any():  # It cuts a character in two.
            fields.refuse("utf8", "be UTF-8")
        shares = _kept(fields, "shares", len(offsets) - 1 + (rare := fields.flag("rare")))
        categories = cls(offsets, utf8, rare, context.notation, shares)
        if not np.diff(np.sort(categories.keys)).all():
            fields.refuse("utf8", "hold each category once")
        return categories


class HashedCategories:
    """If the `frequent` buckets are listed, every other value goes to bucket 0, or nowhere."""

    kind: ClassVar[str] = "hashed_categories"
    width = None

    def __init__(self, n_buckets: int, frequent: np.ndarray | None, rare: bool) -> None:
        self.n_buckets, self.frequent, self.rare = n_buckets, frequent, rare

    def names(self, column: str) -> list[str]:
        return []

    def fields(self) -> Tree:
        return {"frequent": self.frequent, "rare": self.rare}

    @classmethod
    def read(cls, fields: Section, context: Context) -> Self:
        if (n_buckets := context.n_buckets) is None:
            fields.refuse("kind", "not be hashed, as there are no buckets")
        frequent = None
        if fields.has("frequent"):
            frequent = read_ascending(fields, "frequent", "int32")
            if ((frequent < 0) | (frequent >= n_buckets)).any():
                fields.refuse("frequent", f"hold buckets from 0 to {n_buckets - 1}")
        return cls(n_buckets, frequent, fields.flag("rare"))


class DatePart:
    kind: ClassVar[str] = "date_part"

    def __init__(self, part: str, seen: np.ndarray, shares: np.ndarray | None) -> None:
        self.part, self.seen, self.shares, self.width = part, seen, shares, len(seen)

    def names(self, column: str) -> list[str]:
        shown = [_WEEKDAYS[k % 7] if self.part == "weekday" else k for k in self.seen.tolist()]
        return [f"{column} {self.part}={value}" for value in shown]

    def fields(self) -> Tree:
        return {"part": self.part, "seen": self.seen, "shares": self.shares}

    @classmethod
    def read(cls, fields: Section, context: Context) -> Self:
        seen = read_ascending(fields, "seen", "int64")
        return cls(fields.choice("part", PARTS), seen, _kept(fields, "shares", len(seen)))


def shares_of(counts: np.ndarray) -> np.ndarray:
    return (counts / max(counts.sum(), 1)).astype(np.float32)


def _kept(fields: Section, name: str, size: int, dtype: str = "float32") -> np.ndarray | None:
    """What only `effects` reads, and the first edition lacks."""
    if fields.fields.get(name) is None:
        return None
    return fields.array(name, (size,), [dtype], least=0 if name == "shares" else None)


def read_ascending(fields: Section, name: str, dtype: str, least_size: int = 0) -> np.ndarray:
    array = fields.array(name, (None,), [dtype])
    if len(array) < least_size or (array[1:] <= array[:-1]).any():
        fields.refuse(name, "ascend" + ", and not be empty" * bool(least_size))
    return array
