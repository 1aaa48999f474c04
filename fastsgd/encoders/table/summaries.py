"""Counts that add up over batches, to the same result however the rows were cut."""

import numpy as np

_NO_COUNTS = np.empty(0, np.int64)


def add_up(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and the sum of the counts of each."""
    if not len(values):
        return values, counts
    if counts.max() == 1:
        values = np.sort(values)
    else:
        order = np.argsort(values)
        values, counts = values[order], counts[order]
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return values[starts], np.add.reduceat(counts, starts)


class KeySample:
    """The smallest hashes and their exact counts: a fair sample of the distinct values."""

    SIZE = 4096

    def __init__(self) -> None:
        self.keys, self.counts = np.empty(0, np.uint64), _NO_COUNTS

    def add(self, keys: np.ndarray, counts: np.ndarray) -> None:
        if len(self.keys) == self.SIZE:
            small = keys <= self.keys[-1]
            keys, counts = keys[small], counts[small]
        keys, counts = add_up(np.append(self.keys, keys), np.append(self.counts, counts))
        self.keys, self.counts = keys[: self.SIZE].copy(), counts[: self.SIZE].copy()

    @property
    def n_distinct(self) -> float:
        """Exact below SIZE, and above it within a few percent."""
        if len(self.keys) < self.SIZE:
            return len(self.keys)
        return (self.SIZE - 1) * 2.0**64 / float(self.keys[-1])


class Histogram:
    """Counts of finite numbers, which lose as many of their last bits as it takes to be few."""

    SIZE = 1 << 14

    def __init__(self) -> None:
        self._floors, self.counts, self._lost_bits = np.empty(0), _NO_COUNTS, 0

    def add(self, numbers: np.ndarray, counts: np.ndarray) -> None:
        floors, counts = add_up(self._rounded(numbers), counts)
        floors, counts = add_up(*self._thinned(floors, counts))
        floors = np.append(self._rounded(self._floors), floors)
        floors, counts = add_up(floors, np.append(self.counts, counts))
        self._floors, self.counts = add_up(*self._thinned(floors, counts))

    @property
    def values(self) -> np.ndarray:
        """The middle of each range, ascending."""
        half = np.uint64((1 << self._lost_bits) >> 1)
        return np.where(self._floors == 0, 0, (self._floors.view(np.uint64) | half).view(float))

    def _rounded(self, numbers: np.ndarray) -> np.ndarray:
        kept = np.uint64(2**64 - (1 << self._lost_bits))
        return (numbers.view(np.uint64) & kept).view(np.float64) + 0.0

    def _thinned(self, floors: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(floors) <= self.SIZE:
            return floors, counts
        # Neighbours become one once the highest bit in which they differ is lost.
        bits = floors.view(np.uint64)
        differences = np.partition(bits[1:] ^ bits[:-1], -self.SIZE)
        self._lost_bits = int(differences[-self.SIZE]).bit_length()
        floors = self._rounded(floors)
        starts = np.flatnonzero(np.append(True, floors[1:] != floors[:-1]))
        return floors[starts], np.add.reduceat(counts, starts)
