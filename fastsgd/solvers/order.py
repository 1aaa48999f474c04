"""The order in which an epoch visits the rows, and the rows that it leaves out."""

from collections.abc import Iterator

import numpy as np

from fastsgd._kernels import shuffle as compiled
from fastsgd.constants import SHUFFLE_BLOCK_ROWS
from fastsgd.core.targets import Batch, Targets
from fastsgd.core.threads import slices

_FIRST_SLICE = 1 << 17


class TooFewGroups(ValueError):
    pass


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


def dealt(batch: Batch, seed: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The counted rows, shuffled, with those of a class together: a deck to deal them from.

    With groups, also each row's card in that deck, which the rows of a group share.
    """
    rows, targets = np.sort(batch.counted), batch.targets
    shuffle(rows, seed)
    if targets.groups is None:
        return _by_class(targets, rows), None
    numbers = group_numbers(targets.groups[rows])
    firsts = np.unique(numbers, return_index=True)[1]
    # Anew, since a large group would come first. A group takes the class of one of its rows.
    shuffle(leaders := firsts.astype(np.int32), seed + 1)
    leaders = _by_class(targets.take(rows), leaders)
    return rows, np.argsort(numbers[leaders])[numbers]


def group_numbers(groups: np.ndarray) -> np.ndarray:
    if groups.dtype != object:
        return np.unique(groups, return_inverse=True)[1]
    numbers: dict[object, int] = {}  # Objects of several types cannot be sorted.
    return np.array([numbers.setdefault(group, len(numbers)) for group in groups.tolist()])


def _by_class(targets: Targets, rows: np.ndarray) -> np.ndarray:
    if targets.regression or targets.multilabel:
        return rows
    return rows[np.argsort(targets.values.astype(np.int32)[rows], kind="stable")]


def count_groups(cards: np.ndarray, least: int = 2) -> int:
    if (count := int(cards.max()) + 1) < least:
        raise TooFewGroups(
            f"Holding out whole groups needs at least {least} of them, but groups has {count}."
        )
    return count


def hold_out(batch: Batch, fraction: float, seed: int) -> tuple[Batch, Batch]:
    """Split the counted rows, or their groups, into two sides with each class in proportion."""
    rows, cards = dealt(batch, seed)
    size = len(rows) if cards is None else count_groups(cards)
    count = min(held_count(len(rows), fraction), int(np.ceil(fraction * size)), size - 1)
    held = np.zeros(size, bool)
    held[((np.arange(count) + 0.5) * (size / count)).astype(np.intp)] = True
    if cards is not None:
        held = _sparing_classes(batch.targets.take(rows), cards, held)[cards]
    return batch.of_rows(np.sort(rows[~held])), batch.of_rows(np.sort(rows[held]))


def _sparing_classes(targets: Targets, cards: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The flags of the held groups, less those without which a class would never be learnt."""
    if not (targets.regression or targets.multilabel):
        held[cards[~np.isin(targets.values, targets.values[~held[cards]])]] = False
    if not held.any():
        raise TooFewGroups("Holding out whole groups would leave a class with no rows to train on.")
    return held
