"""The ways to see a column in a cross, with what a sample of the rows shows of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsgd._kernels.table_rows import Encoded
from fastsgd.encoders.table.columns import Column
from fastsgd.encoders.table.crosses import ONE_HOT, Axis
from fastsgd.encoders.table.features import LARGEST_NUMBER, DatePart, Value

Pieces = Sequence[list[Encoded]]  # Some rows of a table, in pieces of all its used columns.

_CYCLES = ("month", "weekday", "hour")  # The parts of a date that its trend cannot stand for.


class View(NamedTuple):
    column: int
    feature: int | None  # The one-hot feature that has its levels, if there is one.
    values: np.ndarray  # Of each row: its number, or else its level of that feature.
    ordered: np.ndarray | None = None  # The finite numbers, ascending.

    def codes(self, resolutions: Sequence[int]) -> np.ndarray:
        """Resolutions x rows: about so many bins and a gap, or twice as many categories."""
        if self.ordered is None:
            places = self.values + 1
            if places.max() > 1 << 16:
                places = np.unique(places, return_inverse=True)[1]
            ranks = np.argsort(np.argsort(-np.bincount(places), kind="stable"))
            ranks = ranks.clip(max=np.array(resolutions)[:, None] * 2 - 1)
            return ranks.astype(np.uint8).take(places, axis=1)
        starts = [_quantiles(self.ordered, np.arange(n) / n, n) for n in resolutions]
        finest = np.unique(np.concatenate(starts))
        # NaN sorts last, so a gap's place lies after that of infinity.
        places = np.append(finest[1:], np.nan).searchsorted(self.values, "right")
        bins = [np.append(each.searchsorted(finest, "right"), 0) for each in starts]
        return np.array(bins, np.uint8).take(places, axis=1)

    def axis(self, n_knots: int, most_levels: int) -> Axis:
        """Whole numbers with at most so many values are levels."""
        ordered = self.ordered
        if ordered is None or (
            self.feature is not None and np.count_nonzero(np.diff(ordered)) < most_levels
        ):
            return Axis(self.column, self.feature)
        # The outer knots lie a little way in, where no wild number is.
        knots = _quantiles(ordered, np.linspace(0, 1, n_knots).clip(0.002, 0.998), n_knots)
        knots = knots if len(knots) > 1 else ordered[[0, -1]]
        # As few digits as move none by more than a twentieth of the least distance between two.
        digits = min(int(np.log10(np.abs(knots).max()) - np.log10(np.diff(knots).min())) + 3, 17)
        if (knots % 1).any():
            knots = np.unique([float(f"{knot:.{digits}g}") for knot in knots.tolist()])
        return Axis(self.column, None, tuple(knots.tolist()))


def _quantiles(ordered: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    """Distinct. Where most rows have one value, such as 0, also a few of the other values'."""
    found, middle = (
        ordered[(shares * (len(ordered) - 1)).round().astype(int)],
        ordered[len(ordered) // 2],
    )
    low, high = ordered.searchsorted(middle), ordered.searchsorted(middle, "right")
    if 2 * (high - low) < len(ordered):
        return np.unique(found)
    others = np.append(ordered[:low], ordered[high:])
    more = others[(np.linspace(0, 0.9, max(count // 3, 2)) * len(others)).astype(int)]
    return np.unique([middle, *found, *more])


def views_of(columns: Sequence[Column], pieces: Pieces, k: int) -> list[View]:
    """One, but several of a date, and none of text."""
    views, own = [], [piece[k] for piece in pieces]
    for at, feature in enumerate(columns[k].features):
        if isinstance(feature, Value):
            numbers = np.concatenate([each.by_row(each.reading.numbers) for each in own])
            ordered = np.sort(numbers[np.abs(numbers) < LARGEST_NUMBER])
            if len(ordered) and ordered[0] < ordered[-1]:
                views.append(View(k, None, numbers, ordered))
        elif columns[k].role == "integer" and views and isinstance(feature, ONE_HOT):
            views = [views[0]._replace(feature=at)]
        elif (
            feature.part in _CYCLES
            if isinstance(feature, DatePart)
            else isinstance(feature, ONE_HOT)
        ):
            levels = [each.by_row(each.columns(at)) for each in own]
            views.append(View(k, at, np.concatenate(levels)))
    return views
