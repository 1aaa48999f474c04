"""The order in which an epoch visits the rows, and the rows that it leaves out."""

from collections.abc import Iterator

import numpy as np

from fastsgd._kernels import shuffle as compiled
from fastsgd.constants import SHUFFLE_BLOCK_ROWS
from fastsgd.core.targets import Batch
from fastsgd.core.threads import slices

SAMPLINGS = ("permutation", "block", "uniform")
_FIRST_SLICE = 1 << 17


def shuffle(rows: np.ndarray, seed: int) -> None:
    for start, stop in slices(0, len(rows), _FIRST_SLICE):
        compiled.shuffle(rows, seed, start, stop)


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
                    compiled.draw(rows, order, epoch_seed, start, stop)
        yield order


def _shuffle_blocks(rows: np.ndarray, order: np.ndarray, seed: int) -> None:
    starts = np.arange(0, len(rows), SHUFFLE_BLOCK_ROWS, dtype=np.int32)
    shuffle(starts, seed)
    filled = 0
    for start in starts.tolist():
        block = rows[start : start + SHUFFLE_BLOCK_ROWS]
        compiled.shuffle(block, seed + 1 + start, 0, len(block))
        order[filled : filled + len(block)] = block
        filled += len(block)


def held_count(n_rows: int, fraction: float, most: float = 1.0) -> int:
    if (count := int(np.ceil(min(fraction, most) * n_rows))) >= n_rows:
        raise ValueError(
            f"validation_fraction={fraction} of n_samples={n_rows} leaves no rows to train "
            "on. Lower it, or turn early_stopping off."
        )
    return count


def by_class(batch: Batch, rows: np.ndarray, seed: int) -> np.ndarray:
    """Shuffles the rows in place, and leaves those of a class together."""
    shuffle(rows, seed)
    if not ((targets := batch.targets).regression or targets.multilabel):
        rows[:] = rows[np.argsort(targets.values.astype(np.int32)[rows], kind="stable")]
    return rows


def hold_out(batch: Batch, fraction: float, seed: int) -> tuple[Batch, Batch]:
    """Split the counted rows into training and validation, each class in proportion."""
    counted = batch.counted
    count = held_count(len(counted), fraction)
    by_class(batch, counted, seed)
    held = np.zeros(len(counted), bool)
    held[((np.arange(count) + 0.5) * (len(counted) / count)).astype(np.intp)] = True
    kept, left_out = np.sort(counted[~held]), np.sort(counted[held])
    counted.sort()
    return batch.of_rows(kept), batch.of_rows(left_out)
