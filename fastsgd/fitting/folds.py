"""The rows that a search trains on and those that it scores. Each is a list, never a copy."""

import copy
from typing import Any

import numpy as np

from fastsgd.constants import LEAST_SEARCH_ROWS, SEARCH_FOLDS, SEARCH_HOLD_OUT
from fastsgd.solvers.order import by_class
from fastsgd.solvers.source import Batches, MemorySource, Source

Fold = tuple[Source, Batches]


def folds_of(source: Source, held: Batches | None, cv: Any, seed: int) -> list[Fold]:
    if not isinstance(source, MemorySource):
        if cv is not None and held is None:
            raise ValueError("cv needs all the rows in memory. For a stream, leave it None.")
        return [(source, held) if held else copy.copy(source).split(SEARCH_HOLD_OUT, seed)]
    counted = np.sort(source.batch.counted)
    if held:
        return [(source.of_rows(counted), held)]
    if cv is not None:
        pairs = _pairs(source, cv, counted)
    else:
        if len(counted) < 2:
            raise ValueError("alpha='auto' needs rows to hold out, but n_samples=1.")
        large, dealt = len(counted) >= LEAST_SEARCH_ROWS, by_class(source.batch, counted, seed)
        step = round(1 / SEARCH_HOLD_OUT) if large else min(SEARCH_FOLDS, len(dealt))
        hands = [slice(k, None, step) for k in range(1 if large else step)]
        pairs = [(np.sort(np.delete(dealt, hand)), np.sort(dealt[hand])) for hand in hands]
    threads = max(source.threads // len(pairs), 1)
    return [
        (
            source.of_rows(kept, threads),
            MemorySource(source.batch.of_rows(left_out), threads, source.dense),
        )
        for kept, left_out in pairs
    ]


def _pairs(source: MemorySource, cv: Any, counted: np.ndarray) -> list[tuple[Any, ...]]:
    from sklearn.model_selection import check_cv  # Slow to import.

    targets, rows = source.batch.targets, np.arange(len(source.batch.targets), dtype=np.int32)
    y = np.zeros(len(rows)) if targets.multilabel else targets.values
    splitter = check_cv(cv, y, classifier=not (targets.regression or targets.multilabel))
    try:
        pairs = [
            tuple(np.intersect1d(rows[np.asarray(side)], counted) for side in pair)
            for pair in splitter.split(rows[:, None], y)
        ]
    except IndexError as error:
        raise ValueError(f"cv must give the numbers of rows of X: {error}.") from None
    if not pairs or not all(len(side) for pair in pairs for side in pair):
        raise ValueError("cv must give folds, each with rows of positive weight on both sides.")
    return pairs
