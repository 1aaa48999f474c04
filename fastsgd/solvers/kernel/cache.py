"""The most recently used rows of the Gram matrix."""

from functools import partial

import numpy as np

from fastsgd._kernels import gram
from fastsgd.core.arrays import aligned_zeros
from fastsgd.core.gram import Basis
from fastsgd.core.rows import Rows
from fastsgd.core.threads import map_range

GROUP = 16  # The fewest rows that are worked out together.


class GramCache:
    """For one thread's use. Holds at least one row."""

    def __init__(self, basis: Basis, read: Rows, most_bytes: float) -> None:
        self._basis, self._read = basis, read
        capacity = int(min(max(most_bytes // (8 * basis.padded), 1), basis.count))
        self.stored = aligned_zeros((capacity, basis.padded))
        self._slot_of = np.full(basis.count + 1, -1)  # The last place belongs to empty slots.
        self._row_in, self._used_at = np.full(capacity, -1), np.zeros(capacity, np.int64)
        self._clock = 0

    def product(self, chosen: np.ndarray, factors: np.ndarray, threads: int = 1) -> np.ndarray:
        """factors @ K[chosen], for distinct rows."""
        totals, held = np.zeros(self._basis.padded), self._slot_of[chosen] >= 0
        self._add(totals, None, self._slot_of[chosen[held]], factors[held], threads)
        missing, factors, batch = chosen[~held], factors[~held], len(self.stored)
        for at in range(0, len(missing), batch):
            rows = missing[at : at + batch]
            self._add(totals, rows, self._evict_for(rows), factors[at : at + batch], threads)
        return totals[: self._basis.count]

    def _evict_for(self, rows: np.ndarray) -> np.ndarray:
        slots = np.argsort(self._used_at, kind="stable")[: len(rows)]
        self._slot_of[self._row_in[slots]] = -1
        self._row_in[slots], self._slot_of[rows] = rows, slots
        return slots

    def _add(
        self,
        totals: np.ndarray,
        rows: np.ndarray | None,
        slots: np.ndarray,
        factors: np.ndarray,
        threads: int,
    ) -> None:
        """Works out `rows` into the slots, or with None finds them there."""
        self._clock += 1
        self._used_at[slots] = self._clock

        def part(start: int, stop: int) -> np.ndarray:
            sums, span = np.zeros(len(totals)), slice(start, stop)
            if rows is None:
                gram.combine(self.stored, slots[span], factors[span], sums)
            else:
                fill = partial(gram.fill, self._basis, self._read, rows[span], self.stored)
                fill(slots[span], factors[span], sums)
            return sums

        # Rows come in whole groups, which share the basis while it is in the processor's cache.
        work = len(slots) * min(len(totals), (1 << 18) // GROUP)
        for sums in map_range(part, len(slots), work, threads):
            totals += sums
