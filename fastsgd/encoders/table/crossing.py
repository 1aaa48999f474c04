"""The passes that give a fitted encoding its crosses, named or chosen."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from fastsgd._kernels.table_rows import Encoded, weigh_cells
from fastsgd.constants import (
    CROSS_RESOLUTIONS,
    CROSS_ROWS,
    FEWEST_KNOTS,
    KNOT_POWER,
    MOST_KNOTS,
    ROWS_PER_KNOT,
)
from fastsgd.core import sparse as sp
from fastsgd.core.row_data import RowData
from fastsgd.core.threads import thread_count
from fastsgd.encoders.table.choice import choose_pairs
from fastsgd.encoders.table.columns import Column
from fastsgd.encoders.table.crosses import Cross
from fastsgd.encoders.table.drift import Watch
from fastsgd.encoders.table.encoding import TableEncoding, as_matrix
from fastsgd.encoders.table.residuals import checked_row_data, residuals_of, targets_of
from fastsgd.encoders.table.settings import TableSettings
from fastsgd.encoders.table.views import Pieces, View, views_of
from fastsgd.io._table import Batches, find_columns, quoted, sampled_rows

_MOST_SAMPLED_CELLS = 10_000_000
_MOST_NAMED_LEVELS = 64  # Whole numbers with more values are crossed as amounts.
_NAMED_KNOT_POWER = 0.28  # Of the rows: 5 knots for 300, and 33 for 260,000.


def with_crosses(
    encoding: TableEncoding,
    table: Batches | tuple[list[Encoded], RowData],
    n_rows: int,
    settings: TableSettings,
) -> TableEncoding:
    """A table that came whole is given with its columns encoded, and what the user gave with it."""
    size = min(CROSS_ROWS, max(_MOST_SAMPLED_CELLS // len(encoding.used), 2000))
    rows, threads = sampled_rows(n_rows, size), thread_count(settings.n_jobs)
    pieces: Iterable[Sequence[Encoded]]
    if isinstance(table, Batches):
        assert table.take is not None
        taken, data = table.take(rows)
        sample: Pieces = [encoding.encode(each, threads, Watch()) for each in taken]
        pieces = (encoding.encode(each, threads, Watch()) for each in table.read())
    else:
        encoded, data = table
        pieces = [encoded]
        sample = [encoded if len(rows) == n_rows else [each.taken(rows) for each in encoded]]
        if settings.chooses_crosses:
            data = checked_row_data(data, n_rows).take(rows)
    if settings.chooses_crosses:
        return _with_chosen(encoding, sample, data, n_rows, settings.cross_loss)
    pairs = settings.named_crosses
    return _with_named(encoding, pairs, sample, n_rows, pieces, settings.min_frequency)


def _with_named(
    encoding: TableEncoding,
    pairs: Sequence[tuple[str, str]],
    sample: Pieces,
    n_rows: int,
    every_row: Iterable[Sequence[Encoded]],
    min_frequency: int,
) -> TableEncoding:
    names, crosses, seen = [column.name for column in encoding.columns], [], set()
    places = {column.name: k for k, column in enumerate(encoding.used)}

    def views(column: Column) -> list[View]:
        if column.role in ("text", "ignored"):
            cause = f"its role is {column.role}. Give it another role"
        elif found := views_of(encoding.used, sample, places[column.name]):
            return found
        else:
            cause = "it hardly varies"
        raise ValueError(f"Column {quoted(column.name)} cannot be crossed, since {cause}.")

    for pair in pairs:
        a, b = (encoding.columns[k] for k in find_columns(names, pair, "The table"))
        if a is b:
            raise ValueError(f"Column {quoted(a.name)} cannot be crossed with itself.")
        if (both := frozenset((a.name, b.name))) not in seen:
            seen.add(both)
            crosses += [
                _cross(encoding.used, each, n_rows**_NAMED_KNOT_POWER, _MOST_NAMED_LEVELS)
                for each in product(views(a), views(b))
            ]
    if encoding.n_buckets is None:
        crosses = _with_cells(crosses, every_row, min_frequency - 1)
    return replace(encoding, crosses=crosses)


def _with_chosen(
    encoding: TableEncoding, sample: Pieces, data: RowData, n_rows: int, loss_name: str | None
) -> TableEncoding:
    weights = data.sample_weight
    if weights is not None and len(weights) < n_rows and not weights.any():
        return encoding  # The few rows that count are not in the sample.
    used, (targets, loss) = encoding.used, targets_of(data, loss_name)
    views = [view for k in range(len(used)) for view in views_of(used, sample, k)]
    if len(views) < 2 or not (targets.multilabel or np.ptp(targets.values)):
        return encoding
    matrices = [as_matrix(encoding.rows(piece)) for piece in sample]
    X = matrices[0] if len(matrices) == 1 else sp.vstack(matrices, "csr")
    groups = None if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    crosses = []
    for (a, b), gains in choose_pairs(views, residuals_of(X, targets, loss), groups):
        # As fine as the grids on which it gained, and finer the more it stands out from the noise.
        resolution = np.exp(np.average(np.log(CROSS_RESOLUTIONS), weights=gains))
        n_knots = resolution * (gains.sum() * n_rows / len(targets)) ** KNOT_POWER
        if views[a].ordered is not None and views[b].ordered is not None:
            n_knots = min(n_knots, (n_rows / ROWS_PER_KNOT) ** 0.5)
        crosses.append(_cross(used, (views[a], views[b]), n_knots))
    if encoding.n_buckets is None:
        crosses = _with_cells(crosses, sample, 0)
    return replace(encoding, crosses=crosses)


def _cross(
    columns: Sequence[Column], views: Sequence[View], knots: float, most_levels: int = 0
) -> Cross:
    n_knots = int(np.clip(knots, FEWEST_KNOTS, MOST_KNOTS))
    first, second = (view.axis(n_knots, max(n_knots, most_levels)) for view in views)
    return Cross((first, second), (first.size(columns), second.size(columns)))


def _with_cells(
    crosses: Sequence[Cross], pieces: Iterable[Sequence[Encoded]], most_dropped: float
) -> list[Cross]:
    """Each keeps the cells in which more than so many rows have a share."""
    found: list[tuple[np.ndarray, np.ndarray]] = [
        (np.empty(0, np.int64), np.empty(0)) for _ in crosses
    ]
    axes, total = {axis for cross in crosses for axis in cross.axes}, 0
    for piece in pieces:
        if not (n_rows := piece[0].n_rows):
            continue
        positions = {axis: axis.positions(piece) for axis in axes}
        for k, cross in enumerate(crosses):
            first, second = map(positions.__getitem__, cross.axes)
            keys, sums = weigh_cells(first, second, cross.sizes, n_rows)
            keys, places = np.unique(np.append(found[k][0], keys), return_inverse=True)
            found[k] = keys, np.bincount(places, np.append(found[k][1], sums))
        total += n_rows
    return [
        replace(cross, keys=keys[kept], shares=(sums[kept] / total).astype(np.float32))
        for cross, (keys, sums) in zip(crosses, found, strict=True)
        if (kept := sums > most_dropped).any()
    ]
