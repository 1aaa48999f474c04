"""Exact counts of categories and words, which add up over batches."""

import numpy as np

from fastsgd.io._arrow import from_strings, pa, pc, to_numpy


class Tally:
    """Exact counts of Arrow values, in the order in which they first came."""

    def __init__(self) -> None:
        self._values: list[pa.Array] = []
        self._counts: list[np.ndarray] = []
        self._n_waiting = 0

    def add(self, values: pa.Array, counts: np.ndarray) -> None:
        self._values.append(values)
        self._counts.append(counts)
        self._n_waiting += len(values)
        # Merging only when as many wait as are merged keeps the time linear.
        if len(self._values) > 1 and self._n_waiting > len(self._values[0]):
            self.total()

    def total(self) -> tuple[pa.Array, np.ndarray]:
        if not self._values:
            return from_strings([]), np.empty(0, np.int64)
        coded = pa.concat_arrays(self._values).dictionary_encode()
        counts = np.bincount(to_numpy(coded.indices), np.concatenate(self._counts))
        self._values, self._counts = [coded.dictionary], [counts.astype(np.int64)]
        self._n_waiting = 0
        return self._values[0], self._counts[0]

    def in_order(self) -> tuple[pa.Array, np.ndarray]:
        values, counts = self.total()
        order = pc.sort_indices(values)
        return values.take(order), counts[to_numpy(order)]
