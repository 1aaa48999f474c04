"""Columns that give the target away, as one does that is filled in only after the fact."""

from collections.abc import Sequence

import numpy as np

from fastsgd.encoders.table.columns import Column
from fastsgd.io._table import Table

SAMPLED_ROWS = 2000
_FEWEST_CHANGES = 15  # That chance would bring. With fewer, none at all may be luck.
_CLASS_SHARE, _RANK_SHARE = 0.05, 0.02  # Of those, the most that a leak leaves.


def find_leaks(
    columns: Sequence[Column], tables: Sequence[Table], y: np.ndarray, classify: bool
) -> list[str]:
    """With the rows in the order of such a column, neighbours have nearly the same target.

    The columns may have any role but text.
    """
    shuffled = np.random.default_rng(0).permutation(len(y))  # Or ties would keep the file's order.
    _, levels, counts = np.unique(y[shuffled], return_inverse=True, return_counts=True)
    if len(y) * (1 - np.sum((counts / len(y)) ** 2)) - classify * len(counts) < _FEWEST_CHANGES:
        return []
    ranks = (counts.cumsum() - counts / 2)[levels]

    share, n_steps = (_CLASS_SHARE, len(counts) - 1) if classify else (_RANK_SHARE, 0)

    def changes(steps: np.ndarray) -> float:
        return float(np.count_nonzero(steps) if classify else steps @ steps)

    def values_of(column: Column) -> np.ndarray:
        values = []
        for table in tables:
            (position,) = table.find([column.name])
            cells = column.cells(table, position)
            values.append(
                cells.by_row(cells.keys if column.role == "categorical" else cells.numbers)
            )
        return np.concatenate(values)[shuffled]

    def gives_away(values: np.ndarray) -> bool:
        steps = np.diff(ranks[order := np.argsort(values, kind="stable")])
        if changes(steps) - n_steps <= share * (changes(np.diff(ranks)) - n_steps):
            return True
        # Many categories bring many changes between them, so only those within one count.
        within = values[order[1:]] == values[order[:-1]]
        by_chance = np.diff(ranks[np.sort(order[1:][within])])
        enough = within.mean() >= 0.5 and np.count_nonzero(by_chance) >= 2 * _FEWEST_CHANGES
        return bool(enough) and changes(steps[within]) <= share * changes(by_chance)

    return [each.name for each in columns if gives_away(values_of(each))]
