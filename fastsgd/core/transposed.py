"""The columns of X, copied out only as they are asked for."""

from threading import Lock

import numpy as np

from fastsgd._kernels import cd as compiled
from fastsgd.core.rows import Rows
from fastsgd.core.threads import slices


class Transposed:
    """Threads may share one. Only the rows of `transposed` that were fetched may be read."""

    transposed: Rows

    def __init__(self, rows: Rows) -> None:
        self._rows, self._lock = rows, Lock()
        self._present: np.ndarray | None = None

    def holds(self, numbers: np.ndarray) -> bool:
        return self._present is not None and bool(self._present[numbers].all())

    def fetch(self, wanted: np.ndarray) -> None:
        """Costs a pass over X, however few columns are flagged."""
        with self._lock:
            if self._present is None:
                self.transposed = self._make_room()
                self._present = np.zeros(self._rows.n_columns, bool)
            missing, places = wanted & ~self._present, self.transposed.offsets[:-1].copy()
            for start, stop in slices(0, self._rows.n_rows):
                compiled.copy_columns(self._rows, start, stop, missing, places, self.transposed)
            self._present |= missing

    def _make_room(self) -> Rows:
        rows, offsets = self._rows, np.zeros(self._rows.n_columns + 1, np.int64)
        for start, stop in slices(0, rows.n_stored, 1 << 20):
            compiled.count_columns(rows, start, stop, offsets[1:])
        np.cumsum(offsets, out=offsets)
        return Rows(offsets, np.empty_like(rows.columns), np.empty_like(rows.values), rows.n_rows)
