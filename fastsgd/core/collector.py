"""Puts a model's weights together from blocks of outputs, without holding them twice."""

from threading import Lock

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels import sparse_weights as compiled
from fastsgd.core.sparse_weights import (
    SparseWeights,
    offset_type,
)

WAITING = 1 << 21  # Weights that wait to be merged, since a merge moves all the earlier ones.


class SparseCollector:
    """Takes blocks from any thread and in any order, and keeps the weights above a size."""

    def __init__(
        self, n_columns: int, n_outputs: int, dtype: DTypeLike, threshold: float = 0.0
    ) -> None:
        self.count = 0
        self._n_outputs, self._threshold, self._lock = n_outputs, threshold, Lock()
        self._offsets = np.zeros(n_columns + 1, np.int32)
        self._outputs, self._values = np.empty(0, np.int32), np.empty(0, dtype)
        self._waiting: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, outputs: np.ndarray, columns: np.ndarray, block: np.ndarray) -> None:
        """`block` has a row for each column, which starts with the weights of these outputs."""
        size = len(columns) * len(outputs)
        places, values = np.empty((size, 2), np.int32), np.empty(size, block.dtype)
        count = compiled.select(block, columns, outputs, self._threshold, places, values)
        if not count:
            return
        piece = places[:count].copy(), values[:count].astype(self._values.dtype)
        with self._lock:
            self._waiting.append(piece)
            self.count += count
            if self.count - len(self._values) > WAITING:
                self._merge()

    def finish(self) -> SparseWeights:
        self._merge()
        compiled.sort_columns(self._offsets, self._outputs, self._values)
        return SparseWeights.padded(self._offsets, self._outputs, self._values, self._n_outputs)

    def _merge(self) -> None:
        self._offsets = self._offsets.astype(offset_type(self.count), copy=False)
        cursors = np.zeros(len(self._offsets) - 1, self._offsets.dtype)
        for places, _ in self._waiting:
            compiled.count(places, cursors)
        self._outputs.resize(self.count, refcheck=False)
        self._values.resize(self.count, refcheck=False)
        compiled.make_room(self._offsets, self._outputs, self._values, cursors)
        self._waiting.sort(key=lambda piece: piece[0][0, 1])  # Leaves little to `sort_columns`.
        for places, values in self._waiting:
            compiled.place(places, values, cursors, self._outputs, self._values)
        self._waiting.clear()
