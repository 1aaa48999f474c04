"""Puts the weights of a tree's nodes together as they come, without holding them twice."""

from threading import Lock

import numpy as np

from fastsgd._kernels.tree import collecting as compiled
from fastsgd.core.sparse_weights import SparseWeights

LEAST_MERGED = 1 << 18  # Weights. A merge moves all the earlier ones, so it waits for many.


class NodeCollector:
    """Nodes may come from any thread and in any order. They are merged in that of their numbers."""

    def __init__(self, n_columns: int, n_outputs: int) -> None:
        self._n_outputs, self._offsets = n_outputs, np.zeros(n_columns + 1, np.int64)
        self._outputs, self._values = np.empty(0, np.int32), np.empty(0, np.float32)
        self._merging, self._early = Lock(), dict[int, list[np.ndarray]]()
        self._waiting: list[np.ndarray] = []
        self._n_nodes = self._count = 0  # Of those that wait, or have been merged.

    def add(self, number: int, pieces: list[np.ndarray]) -> None:
        """The pieces are from `select`. While one thread merges, the others do not wait for it."""
        self._early[number] = pieces
        if self._merging.acquire(blocking=False):
            try:
                self._merge(max(LEAST_MERGED, len(self._values) // 4, len(self._offsets)))
            finally:
                self._merging.release()

    def finish(self) -> SparseWeights:
        self._merge(1)
        return SparseWeights.padded(self._offsets, self._outputs, self._values, self._n_outputs)

    def _merge(self, least: int) -> None:
        while (pieces := self._early.pop(self._n_nodes, None)) is not None:
            self._waiting += pieces
            self._n_nodes, self._count = self._n_nodes + 1, self._count + sum(map(len, pieces))
        if self._count - len(self._values) >= least:
            self._outputs.resize(self._count, refcheck=False)
            self._values.resize(self._count, refcheck=False)
            compiled.merge(self._waiting, self._offsets, self._outputs, self._values)
            self._waiting.clear()
