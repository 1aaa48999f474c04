"""Puts a model's weights together from blocks of outputs, without holding them twice."""

from threading import Lock

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels import sparse_weights as compiled
from fastsgd.core.arrays import aligned_zeros
from fastsgd.core.memory import can_hold
from fastsgd.core.sparse_weights import (
    SparseWeights,
    is_smaller_sparse,
    offset_type,
    smallest,
    sparse_bytes,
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


class WeightCollector:
    """Gives an array or `SparseWeights`, whichever is smaller.

    `least_count` weights are known not to be 0. It only spares a dense model the sparse start.
    """

    def __init__(
        self, n_columns: int, n_outputs: int, dtype: DTypeLike, least_count: int = 0
    ) -> None:
        self._shape, self._dtype = (n_columns, n_outputs), np.dtype(dtype)
        self._lock, self._begun, self._count = Lock(), np.zeros(n_outputs, bool), 0
        small = n_columns * n_outputs <= 2 * WAITING
        self._held: SparseCollector | np.ndarray
        if small or not is_smaller_sparse(least_count, self._shape, dtype):
            self._held = aligned_zeros(self._shape, dtype)
        else:
            self._held = SparseCollector(n_columns, n_outputs, dtype)

    @property
    def projected_bytes(self) -> int:
        """What the finished weights will take, to judge by the outputs so far."""
        if isinstance(self._held, SparseCollector) and self._seems_sparse():
            return int(sparse_bytes(self._projected_count(), self._shape[0], self._dtype))
        return self._shape[0] * self._shape[1] * self._dtype.itemsize

    @property
    def may_grow(self) -> bool:
        return isinstance(self._held, SparseCollector)

    def add(self, outputs: np.ndarray, columns: np.ndarray, block: np.ndarray) -> None:
        """As `SparseCollector.add`."""
        with self._lock:
            self._begun[outputs] = True
            if isinstance(held := self._held, SparseCollector):
                held.add(outputs, columns, block)
                self._count = held.count
                if held.count > WAITING and not self._seems_sparse():
                    self._turn_dense(held)
                return
        count = compiled.copy_block(block, columns, outputs, held)
        with self._lock:
            self._count += count

    def finish(self) -> np.ndarray | SparseWeights:
        held = self._held.finish() if isinstance(self._held, SparseCollector) else self._held
        return smallest(held, self._count)

    def _turn_dense(self, held: SparseCollector) -> None:
        """An array that cannot be had is the caller's to refuse, from `projected_bytes`."""
        if can_hold(self.projected_bytes):
            self._held = held.finish().toarray()

    def _projected_count(self) -> float:
        return self._count * len(self._begun) / max(int(self._begun.sum()), 1)

    def _seems_sparse(self) -> bool:
        return is_smaller_sparse(self._projected_count(), self._shape, self._dtype)
