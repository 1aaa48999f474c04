"""Puts a linear model's weights together from blocks of outputs, without holding them twice."""

from collections.abc import Iterable
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels.lanes import compiled
from fastsgd.core.arrays import aligned_zeros
from fastsgd.core.sparse_weights import (
    SparseWeights,
    is_smaller_sparse,
    offset_type,
    smallest,
    sparse_bytes,
)
from fastsgd.solvers.task import Room

WAITING_BYTES = 48 << 20  # Of pieces, since a merge moves all the weights before them.
LEAST_JUDGED = 1 << 21  # Weights. Fewer may as well stay sparse until the end.
SLACK = 16  # After a list of numbers, as in _kernels/lanes/masks.h.
Parts = Iterable[tuple[np.ndarray, np.ndarray]]  # As `Block.parts` gives them.


class _Piece(NamedTuple):
    """A block's non-zeros. Bit k of a column's mask says that it has a value for output k."""

    outputs: np.ndarray
    columns: np.ndarray
    masks: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, outputs: np.ndarray, parts: Parts, n_used: int, dtype: DTypeLike) -> "_Piece":
        # Pages that stay untouched cost nothing, and a large array gets cheaper ones.
        values, sizes = np.empty(n_used * len(outputs) + SLACK, dtype), (0, 0)
        columns, masks = np.empty(n_used, np.int32), np.empty(n_used, np.uint16)
        piece = cls(outputs, columns, masks, values)
        for own, part in parts:
            sizes = compiled().append_part(part.astype(dtype, copy=False), own, piece, *sizes)
        for array, size in ((columns, sizes[0]), (masks, sizes[0]), (values, sizes[1] + SLACK)):
            array.resize(size, refcheck=False)
        return piece._replace(values=values[:-SLACK])


class WeightCollector:
    """Takes blocks from any thread and in any order, and gives their weights in the smaller form.

    `least_count` weights are known not to be 0. `room` may refuse the size that the model shows.
    """

    def __init__(
        self, shape: tuple[int, int], dtype: DTypeLike, room: Room, least_count: int = 0
    ) -> None:
        self._shape, self._dtype, self._room, self._lock = shape, np.dtype(dtype), room, Lock()
        self._count, self._n_added, self._granted = 0, 0, 0.0
        self._waiting: list[_Piece] = []
        self._array: np.ndarray | None = None
        if not self._ask_for_room(least_count):
            self._array = aligned_zeros(shape, dtype)
            return
        self._counts, self._offsets = np.zeros(shape[0], np.int32), np.zeros(shape[0] + 1, np.int64)
        self._outputs, self._values = np.empty(0, np.int32), np.empty(0, dtype)

    def add(self, outputs: np.ndarray, parts: Parts, n_used: int, dtype: DTypeLike) -> None:
        """The parts have `n_used` columns in all, in this dtype. The outputs ascend."""
        if (array := self._array) is not None:
            count = sum(compiled().copy_part(part, own, outputs, array) for own, part in parts)
            with self._lock:
                self._count += count
            return
        piece = _Piece.of(outputs, parts, n_used, min(np.dtype(dtype), self._dtype))
        with self._lock:
            self._count += len(piece.values)
            self._n_added += len(outputs)
            if self._array is not None:  # Another thread has made it meanwhile.
                return compiled().expand_piece(piece, self._array)
            self._waiting.append(piece)
            sparse = self._ask_for_room(self._count * self._shape[1] / self._n_added)
            if not sparse and self._count > LEAST_JUDGED:
                array = self._sparse().toarray()
                while self._waiting:
                    compiled().expand_piece(self._waiting.pop(), array)
                self._array = array
                del self._outputs, self._values
            elif sum(part.nbytes for own in self._waiting for part in own) > WAITING_BYTES:
                self._merge()

    def finish(self) -> np.ndarray | SparseWeights:
        if self._array is not None:
            return smallest(self._array, self._count)
        self._merge()
        return smallest(self._sparse(), self._count)

    def _sparse(self) -> SparseWeights:
        """What has been merged."""
        offsets = self._offsets.astype(offset_type(len(self._values)), copy=False)
        return SparseWeights(offsets, self._outputs, self._values, self._shape[1])

    def _ask_for_room(self, count: float) -> bool:
        """For so many non-zeros. Says whether they take less of it in sparse form."""
        size: float = self._shape[0] * self._shape[1] * self._dtype.itemsize
        if sparse := is_smaller_sparse(count, self._shape, self._dtype):
            size = sparse_bytes(count, self._shape[0], self._dtype)
        if size > self._granted:
            self._room(size)
            self._granted = size
        return sparse

    def _merge(self) -> None:
        for piece in self._waiting:
            compiled().count_weights(piece, self._counts)
        size = compiled().padded_size(self._counts, self._shape[1])
        if len(self._values):
            self._resize(size + SLACK)
        else:
            self._outputs = np.empty(size + SLACK, np.int32)
            self._values = np.empty(size + SLACK, self._dtype)
        arrays = self._offsets, self._outputs, self._values
        compiled().merge_pieces(self._waiting, self._counts, self._shape[1], *arrays)
        self._waiting.clear()
        self._resize(size)

    def _resize(self, size: int) -> None:
        self._outputs.resize(size, refcheck=False)
        self._values.resize(size, refcheck=False)
