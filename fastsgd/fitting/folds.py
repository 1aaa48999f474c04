"""The rows that a search trains on and those that it scores. Each is a list, never a copy."""

from numbers import Integral

import numpy as np

from fastsgd.constants import LEAST_SEARCH_ROWS, SEARCH_FOLDS, SEARCH_HOLD_OUT
from fastsgd.core.targets import Batch
from fastsgd.solvers.order import count_groups, dealt
from fastsgd.solvers.source import Batches, MemorySource, Source

Fold = tuple[Source, Batches]
Pair = tuple[np.ndarray, ...]  # The rows to train on, and those to score.


def folds_of(source: Source, held: Batches | None, cv: object, seed: int) -> list[Fold]:
    if not isinstance(source, MemorySource):
        if cv is not None and held is None:
            raise ValueError("cv needs all the rows in memory. For a stream, leave it None.")
        return [(source, held) if held else source.split(SEARCH_HOLD_OUT, seed)]
    batch = source.batch
    if held:
        return [(source.of_rows(np.sort(batch.counted)), held)]
    if cv is None:
        pairs = _dealt_pairs(batch, None, seed)
    elif isinstance(cv, Integral) and batch.targets.groups is not None:
        pairs = _dealt_pairs(batch, int(cv), seed)
    else:
        pairs = _split_pairs(batch, cv)
    threads = max(source.threads // len(pairs), 1)
    return [
        (source.of_rows(kept, threads), MemorySource(batch.of_rows(rest), threads, source.dense))
        for kept, rest in pairs
    ]


def _dealt_pairs(batch: Batch, n_folds: int | None, seed: int) -> list[Pair]:
    """Rows, or whole groups, are dealt like cards, so that each class spreads evenly."""
    if len(batch.counted) < 2:
        raise ValueError("alpha='auto' needs rows to hold out, but n_samples=1.")
    rows, cards = dealt(batch, seed)
    size = len(rows) if cards is None else count_groups(cards, n_folds or 2)
    one_will_do = n_folds is None and len(rows) >= LEAST_SEARCH_ROWS
    count = min(round(1 / SEARCH_HOLD_OUT) if one_will_do else n_folds or SEARCH_FOLDS, size)
    hands = (np.arange(size, dtype=np.int32) if cards is None else cards) % count
    return [
        (np.sort(rows[hands != k]), np.sort(rows[hands == k]))
        for k in range(1 if one_will_do else count)
    ]


def _split_pairs(batch: Batch, cv: object) -> list[Pair]:
    from sklearn.model_selection import check_cv  # Slow to import.

    targets, rows = batch.targets, np.arange(len(batch.targets), dtype=np.int32)
    y = np.zeros(len(rows)) if targets.multilabel else targets.values
    splitter = check_cv(cv, y, classifier=not (targets.regression or targets.multilabel))
    groups = () if targets.groups is None else (targets.groups,)
    try:
        pairs = [
            tuple(np.intersect1d(rows[np.asarray(side)], batch.counted) for side in pair)
            for pair in splitter.split(rows[:, None], y, *groups)
        ]
    except IndexError as error:
        raise ValueError(f"cv must give the numbers of rows of X: {error}.") from None
    if not pairs or not all(len(side) for pair in pairs for side in pair):
        raise ValueError("cv must give folds, each with rows of positive weight on both sides.")
    return pairs
