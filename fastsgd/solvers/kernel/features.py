"""Landmark features, worked out as they are asked for and kept while there is room."""

import numpy as np

from fastsgd.core.arrays import aligned_zeros
from fastsgd.core.rows import Rows, full_rows
from fastsgd.solvers.kernel.landmarks import Landmarks

BATCH_BLOCKS = 8
SLOT_BYTES = 72  # What a slot costs beside its features, here and in the solver.


class FeatureCache:
    """For one thread's use. A row only loses its slot once the solver has set it aside.

    Passes come round in turn, so the row that was used longest ago is the worst one to evict.
    Rows that find no slot pass through a batch of spare ones at the end.
    """

    def __init__(
        self, landmarks: Landmarks, read: Rows, dtype: np.dtype, most_bytes: float
    ) -> None:
        self.landmarks, self.read, width = landmarks, read, landmarks.basis.count
        self.batch = min(BATCH_BLOCKS * landmarks.basis.block_rows, read.n_rows)
        self._lasting = int(min(most_bytes // (dtype.itemsize * width + SLOT_BYTES), read.n_rows))
        count = self._lasting + self.batch
        self._stored = aligned_zeros((count, width), dtype)
        self.rows = full_rows(self._stored)
        self._slot_of = np.full(read.n_rows + 1, -1, np.int32)  # The last is for empty slots.
        self._row_in, self._idle = np.full(count, -1, np.int32), np.ones(count, bool)
        self._hand = 0

    def place(self, chosen: np.ndarray) -> np.ndarray:
        """The slots in `rows` of up to a batch of distinct rows. Valid until the next call."""
        slots = self._slot_of[chosen]
        self._idle[slots[slots >= 0]] = False
        missing = np.flatnonzero(slots < 0)
        free = self._free_slots(len(missing))
        self._slot_of[self._row_in[free]] = -1
        self._slot_of[chosen[missing[: len(free)]]] = free
        slots[missing] = np.append(free, self._lasting + np.arange(len(missing) - len(free)))
        self._row_in[slots], size = chosen, self.landmarks.basis.block_rows
        for at in range(0, len(missing), size):
            some = missing[at : at + size]
            out = np.empty((len(some), self._stored.shape[1]), self._stored.dtype)
            self._stored[slots[some]] = self.landmarks.features(self.read, chosen[some], out)
        return slots

    def keep_only(self, slots: np.ndarray, wanted: np.ndarray) -> None:
        """Of these slots, only the ones flagged as wanted will be needed soon."""
        self._idle[slots] = ~wanted

    def _free_slots(self, count: int) -> np.ndarray:
        """Up to `count`. Looking only a little way ahead spares a pass over the slots."""
        start, stop = self._hand, min(self._hand + 16 * count, self._lasting)
        free = start + np.flatnonzero(self._idle[start:stop])[:count]
        self._hand = (free[-1] + 1 if len(free) == count > 0 else stop) % max(self._lasting, 1)
        return free
