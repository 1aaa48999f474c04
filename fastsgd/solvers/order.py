"""The order in which an epoch visits the rows."""

from collections.abc import Iterator

import numpy as np

from fastsgd._kernels import shuffle as kernel
from fastsgd.core.threads import slices

SAMPLINGS = ("permutation", "block", "uniform")
BLOCK_ROWS = 1024
_FIRST_SLICE = 1 << 17


def shuffle(rows: np.ndarray, seed: int) -> None:
    for start, stop in slices(0, len(rows), _FIRST_SLICE):
        kernel.shuffle(rows, seed, start, stop)


def shuffle_runs(rows: np.ndarray, length: int, seed: int) -> None:
    """Keeps runs of neighbours together, as they share cache lines and pages."""
    if length == 1:
        return shuffle(rows, seed)
    runs = rows[len(rows) % length :].reshape(-1, length)
    places = np.arange(len(runs), dtype=np.int32)
    shuffle(places, seed)
    runs[...] = runs.take(places, axis=0)


def epoch_orders(rows: np.ndarray, sampling: str | None, seed: int) -> Iterator[np.ndarray]:
    """One order after another, in one reused array. May shuffle `rows`; None keeps their order."""
    order = np.empty_like(rows) if sampling in ("block", "uniform") else rows
    seeds = np.random.default_rng(seed) if sampling else None
    while True:
        if seeds is not None:
            epoch_seed = int(seeds.integers(1 << 63))
            if sampling == "permutation":
                shuffle(order, epoch_seed)
            elif sampling == "block":
                _shuffle_blocks(rows, order, epoch_seed)
            else:
                for start, stop in slices(0, len(order), _FIRST_SLICE):
                    kernel.draw(rows, order, epoch_seed, start, stop)
        yield order


def _shuffle_blocks(rows: np.ndarray, order: np.ndarray, seed: int) -> None:
    starts = np.arange(0, len(rows), BLOCK_ROWS, dtype=np.int32)
    shuffle(starts, seed)
    filled = 0
    for start in starts.tolist():
        block = rows[start : start + BLOCK_ROWS]
        kernel.shuffle(block, seed + 1 + start, 0, len(block))
        order[filled : filled + len(block)] = block
        filled += len(block)
