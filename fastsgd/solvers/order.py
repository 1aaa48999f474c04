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
