"""A linear model of a table, read as a list of terms: the whole effect of each column and cross."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastsgd.encoders.table.cells import Notation, read_cells
from fastsgd.encoders.table.columns import Column
from fastsgd.encoders.table.crosses import Axis, Cross
from fastsgd.encoders.table.dates import DAY
from fastsgd.encoders.table.encoding import TableEncoding, as_matrix
from fastsgd.encoders.table.features import Bins, Categories, DatePart, Gap, Value
from fastsgd.encoders.table.words import Words

Key = str | tuple[str, str]  # A column's name, or those of a cross.

MISSING, RARE = "(missing)", "(rare)"


class Levels(NamedTuple):
    names: list[str]
    numbers: np.ndarray | None = None  # Where each lies on a line, or NaN, if they have an order.


@dataclass
class Term:
    """A row has one of its levels, or lies between some. A date has a term for each part."""

    key: Key
    part: str
    axes: tuple[Levels, ...]  # One, or the two of a cross.
    places: np.ndarray  # Axes x levels: where each level lies on each axis.
    effects: sp.csr_array  # Levels x outputs.
    shares: np.ndarray  # Of the training rows. Of words, the means of their squared values.
    are_words: bool = False

    @property
    def levels(self) -> list[str] | list[tuple[str, ...]]:
        pairs = zip(self.axes, self.places.tolist(), strict=True)
        names = [[axis.names[k] for k in places] for axis, places in pairs]
        return names[0] if len(names) == 1 else [*zip(*names, strict=True)]

    def variance(self, by: Sequence[int] | None = None) -> float:
        """Of its effect over the training rows, as a mean over the outputs.

        With `by`, that of the effect's mean within the levels of those axes.
        """
        effects, shares = self.effects, self.shares
        if by is not None and len(by) < len(self.axes):
            groups = self.places[by[0]]
            totals = np.bincount(groups, shares)
            within = sp.csr_array((shares / totals[groups], (groups, np.arange(len(groups)))))
            effects, shares = within @ effects, totals
        squares = shares @ effects.power(2)
        return max(float(np.mean(squares - (not self.are_words) * (shares @ effects) ** 2)), 0.0)


def terms_of(encoding: TableEncoding, weights: sp.csr_array) -> Iterator[Term]:
    """`weights` are output columns x outputs, and the encoding does not hash."""
    starts = iter(encoding.starts)
    for column in encoding.used:
        own = [(feature, next(starts)) for feature in column.features]
        if own:
            first, last = own[0][1], own[-1][1] + (own[-1][0].width or 0)
            yield from _column_terms(column, weights[first:last])
    for cross, start in zip(encoding.crosses, starts, strict=True):
        yield _cross_term(cross, encoding.used, weights[start : start + (cross.width or 0)])


def movements(terms: Sequence[Term]) -> dict[str, float]:
    """The standard deviation of the score that is due to each column, the largest first.

    A cross counts for both of its columns. What its means by one of them vary goes with that
    column's own effect, since a penalty spreads one effect over both.
    """
    own, shared, joint = dict[str, float](), dict[str, float](), dict[str, float]()
    for term in terms:
        if isinstance(term.key, str):
            own[term.key] = own.get(term.key, 0.0) + term.variance()
            continue
        alone = [term.variance([0]), term.variance([1])]
        for name, variance in zip(term.key, alone, strict=True):
            shared[name] = shared.get(name, 0.0) + variance**0.5
            joint[name] = joint.get(name, 0.0) + max(term.variance() - sum(alone), 0.0)
    moved = {
        name: ((variance**0.5 + shared.get(name, 0.0)) ** 2 + joint.get(name, 0.0)) ** 0.5
        for name, variance in own.items()
    }
    return dict(sorted(moved.items(), key=lambda item: -item[1]))


def _column_terms(column: Column, weights: sp.csr_array) -> Iterator[Term]:
    ends = np.cumsum([0, *(feature.width or 0 for feature in column.features)]).tolist()
    by_kind = {type(feature): feature for feature in column.features}
    gap_share = column.usual.gap_share if column.usual else 0.0

    def term(levels: Levels, effects: sp.csr_array, shares: np.ndarray, part: str = "") -> Term:
        if Gap in by_kind and part in ("", "trend"):
            numbers = (
                levels.numbers if levels.numbers is None else np.append(levels.numbers, np.nan)
            )
            levels, shares = Levels([*levels.names, MISSING], numbers), np.append(shares, gap_share)
            effects = sp.vstack([effects, weights[-1:]], "csr")
        places = np.arange(len(shares))[None]
        return Term(column.name, part, (levels,), places, effects, shares, column.role == "text")

    def at(numbers: np.ndarray) -> sp.csr_array:
        return _rows_of_numbers(column, numbers) @ weights

    value, bins, categories = (by_kind.get(kind) for kind in (Value, Bins, Categories))
    parts = [(each, k) for k, each in enumerate(column.features) if isinstance(each, DatePart)]
    if isinstance(categories, Categories):
        levels, effects = _levels_of(categories, column), weights[ends[-2] :]
        if levels.numbers is not None:
            effects = at(levels.numbers[: len(categories.keys)])
            effects = sp.vstack(
                [effects, weights[len(weights.indptr) - 1 - categories.rare :]], "csr"
            )
        yield term(levels, effects, _shares(categories.shares, categories.width))
    elif isinstance(bins, Bins):
        edges = [column.spelt(edge) for edge in bins.edges.tolist()]
        names = [f"< {edges[0]}", *(f"[{a}, {b})" for a, b in pairwise(edges)), f">= {edges[-1]}"]
        numbers = _centers(bins, value if isinstance(value, Value) else None)
        shares = (1 - gap_share) * _shares(bins.shares, bins.width)
        yield term(Levels(names, numbers), at(numbers), shares)
    elif column.role == "time" and parts:
        hours = parts[0][0].seen
        names = [f"[{hour:02}:00, {hour + 1:02}:00)" for hour in hours.tolist()]
        shares = (1 - gap_share) * _shares(parts[0][0].shares, len(hours))
        yield term(Levels(names, hours + 0.5), at(3600.0 * hours + 1800), shares)
    elif isinstance(value, Value):  # A straight line, shown one deviation to either side.
        numbers = value.mean + value.scale * np.array([-1.0, 1.0])
        if value.scale > 9 * DAY:
            numbers = (numbers / DAY).round() * DAY
        names = [f"trend at {column.spelt(number)}" for number in numbers.tolist()]
        effects = sp.csr_array((numbers[:, None] - value.mean) / value.scale) @ weights[:1]
        yield term(Levels(names), effects, np.full(2, (1 - gap_share) / 2), "trend")
        for part, k in parts:
            shares = (1 - gap_share) * _shares(part.shares, part.width)
            yield term(_levels_of(part, column), weights[ends[k] : ends[k + 1]], shares, part.part)
    elif isinstance(words := by_kind.get(Words), Words):
        yield term(Levels(words.terms()), weights[: ends[1]], words.mean_squares())
    else:
        yield term(Levels([]), weights[:0], np.empty(0))


def _rows_of_numbers(column: Column, numbers: np.ndarray) -> sp.csr_array:
    """The column's own output columns, for cells that hold these numbers."""
    alone = TableEncoding([column], True, None, np.dtype(np.float64), None)
    encoded = column.coder.encode(read_cells(np.ascontiguousarray(numbers), Notation(())))
    return sp.csr_array(as_matrix(alone.rows([encoded])))


def _levels_of(feature: Categories | DatePart, column: Column) -> Levels:
    if isinstance(feature, DatePart):
        return Levels([name.lstrip() for name in feature.names("")], feature.seen.astype(float))
    names = [text or MISSING for text in feature.spellings()] + [RARE] * feature.rare
    if column.role != "integer":
        return Levels(names)
    return Levels(names, np.array([np.nan if k in (MISSING, RARE) else float(k) for k in names]))


def _shares(stored: np.ndarray | None, count: int) -> np.ndarray:
    """An encoder of the first edition kept none, so its levels count alike."""
    return np.full(count, 1 / max(count, 1)) if stored is None else stored.astype(np.float64)


def _centers(bins: Bins, value: Value | None) -> np.ndarray:
    if bins.centers is not None:
        return bins.centers
    edges, reach = bins.edges, value.scale / 2 if value else 1.0
    return np.array([edges[0] - reach, *(edges[1:] + edges[:-1]) / 2, edges[-1] + reach])


def _cross_term(cross: Cross, columns: Sequence[Column], weights: sp.csr_array) -> Term:
    first, second = (columns[k].name for k in cross.columns)
    axes = tuple(_levels_on(axis, columns[axis.column]) for axis in cross.axes)
    shares = _shares(cross.shares, weights.shape[0]) + 1e-30
    key = first if first == second else (first, second)
    return Term(key, "", axes, np.array(cross.levels()), weights, shares)


def _levels_on(axis: Axis, column: Column) -> Levels:
    if axis.feature is None:
        return Levels([*map(column.spelt, axis.knots), MISSING], np.array([*axis.knots, np.nan]))
    feature = column.features[axis.feature]
    assert isinstance(feature, Categories | DatePart)
    return _levels_of(feature, column)
