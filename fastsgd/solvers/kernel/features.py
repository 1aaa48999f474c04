"""Landmark features, worked out as they are asked for and kept while there is room."""

import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.solvers.kernel.landmarks import Landmarks


class FeatureCache:
    """For one thread's use. Passes come round in turn, so the oldest row is the worst to evict:
    a row only loses its place once the solver has set it aside.
    """

    def __init__(self, landmarks: Landmarks, read: Rows, dtype: np.dtype, most_bytes: float) -> None:
        self.landmarks, self.read, width = landmarks, read, landmarks.basis.count
        capacity = int(min(max(most_bytes // (dtype.itemsize * width + 9), 1), read.n_rows))
        self._stored = np.zeros((capacity, width), dtype)
        self._slot_of = np.full(read.n_rows + 1, -1, np.int32)  # The last is for empty slots.
        self._row_in, self._idle = np.full(capacity, -1), np.ones(capacity, bool)
        self._hand = 0

    def fetch(self, chosen: np.ndarray) -> np.ndarray:
        slots = self._slot_of[chosen]
        missing = np.flatnonzero(slots < 0)
        fresh = np.empty((len(missing), self._stored.shape[1]), self._stored.dtype)
        if len(missing) == len(chosen):
            return self.landmarks.features(self.read, chosen, fresh)
        features = self._stored.take(slots, axis=0)
        if len(missing):
            features[missing] = self.landmarks.features(self.read, chosen[missing], fresh)
        return features

    def remember(self, chosen: np.ndarray, features: np.ndarray, wanted: np.ndarray) -> None:
        """`wanted` are the places in `chosen` of the rows that will be asked for again soon."""
        slots = self._slot_of[chosen]
        self._idle[slots[slots >= 0]] = True
        self._idle[slots[wanted][slots[wanted] >= 0]] = False
        new = wanted[slots[wanted] < 0]
        # Looking only a little way ahead keeps this from costing a pass over the slots.
        ahead = self._idle[self._hand : self._hand + 16 * len(new)]
        free = self._hand + np.flatnonzero(ahead)[: len(new)]
        self._hand = free[-1] + 1 if len(free) == len(new) > 0 else self._hand + len(ahead)
        self._hand %= len(self._idle)
        new = new[: len(free)]
        self._slot_of[self._row_in[free]] = -1
        self._row_in[free], self._slot_of[chosen[new]] = chosen[new], free
        self._stored[free], self._idle[free] = features[new], False
