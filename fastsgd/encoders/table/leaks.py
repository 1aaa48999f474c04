"""Columns that give the target away, as one does that is filled in only after the fact."""

from collections.abc import Sequence

import numpy as np

from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.columns import Column
from fastsgd.encoders.table.words import Words
from fastsgd.io._table import Table

SAMPLED_ROWS, SAMPLED_TEXTS = 2000, 500  # A text costs as much as a hundred other cells.
_FEWEST_CHANGES = 15  # That chance would bring. With fewer, none at all may be luck.
_MOST_NAMED_CLASSES = 20  # Among more, a small one may have a word of its own by chance.
_CLASS_SHARE, _RANK_SHARE = 0.05, 0.02  # Of those, the most that a leak leaves.


def find_leaks(
    columns: Sequence[Column], tables: Sequence[Table], y: np.ndarray, classify: bool
) -> list[str]:
    """With the rows in the order of such a column, neighbours have nearly the same target."""
    shuffled = np.random.default_rng(0).permutation(len(y))  # Or ties would keep the file's order.
    _, levels, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(y) * (1 - np.sum((counts / len(y)) ** 2)) - classify * len(counts) < _FEWEST_CHANGES:
        return []
    ranks = (counts.cumsum() - counts / 2)[levels[shuffled]]
    share, n_steps = (_CLASS_SHARE, len(counts) - 1) if classify else (_RANK_SHARE, 0)

    def changes(steps: np.ndarray) -> float:
        return float(np.count_nonzero(steps) if classify else steps @ steps)

    def values_of(column: Column) -> np.ndarray:
        pieces = [column.cells(table, table.find([column.name])[0]) for table in tables]
        if column.role == "text":
            return _telltale_words(column, pieces, levels)[shuffled]
        by_key = column.role == "categorical"
        values = [cells.by_row(cells.keys if by_key else cells.numbers) for cells in pieces]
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

    tries_words = classify and len(counts) <= _MOST_NAMED_CLASSES
    tried = [each for each in columns if tries_words or each.role != "text"]
    return [each.name for each in tried if gives_away(values_of(each))]


def _telltale_words(column: Column, pieces: Sequence[Cells], classes: np.ndarray) -> np.ndarray:
    """Each class has one word that suits it best. Gives for each row a bit for each such word.

    Many words together may predict very well, with no leak.
    """
    bits = np.zeros(len(classes))
    for words in (each for each in column.features if isinstance(each, Words)):
        texts = [cells.by_row(np.array([*cells.texts()], object)) for cells in pieces]
        offsets, found, _, _ = words.counter.encode(np.concatenate(texts).tolist())
        rows = np.repeat(np.arange(len(classes)), np.diff(offsets))
        if words.width is None:  # There may be far more buckets than words.
            found = np.unique(found, return_inverse=True)[1]
        for k in range(classes.max() + 1 if len(found) else 0):
            is_own = classes == k
            best = np.bincount(found, (is_own - is_own.mean())[rows]).argmax()
            bits[rows[found == best]] += 2**k
    return bits
