"""Puts the weights of a tree's nodes together as they come, without holding them twice."""

from threading import Lock

import numpy as np

from fastsgd._kernels.tree import collecting as compiled
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.solvers.tree.nodes import Trained

LEAST_MERGED = 1 << 18  # Weights. A merge moves all the earlier ones, so it waits for many.


class NodeCollector:
    """Blocks may come from any thread and in any order. They are merged in that of the outputs."""

    def __init__(self, n_columns: int, n_outputs: int) -> None:
        self.intercept, self.converged = np.empty(n_outputs), True
        self._offsets = np.zeros(n_columns + 1, np.int64)
        self._outputs, self._values = np.empty(0, np.int32), np.empty(0, np.float32)
        self._merging, self._early = Lock(), dict[int, Trained]()
        self._waiting: list[np.ndarray] = []
        self._next_output = self._count = 0  # After the weights that wait, or have been merged.

    def add(self, block: Trained) -> None:
        """While one thread merges, the others do not wait for it."""
        self._early[block.first_output] = block
        if self._merging.acquire(blocking=False):
            try:
                self._merge(max(LEAST_MERGED, len(self._values) // 4, len(self._offsets)))
            finally:
                self._merging.release()

    def finish(self) -> SparseWeights:
        self._merge(1)
        return SparseWeights.padded(self._offsets, self._outputs, self._values, len(self.intercept))

    def _merge(self, least: int) -> None:
        while (block := self._early.pop(self._next_output, None)) is not None:
            self._next_output += len(block.intercept)
            self.intercept[block.first_output : self._next_output] = block.intercept
            self.converged &= block.converged
            self._waiting += block.pieces
            self._count += sum(map(len, block.pieces))
        if self._count - len(self._values) >= least:
            self._outputs.resize(self._count, refcheck=False)
            self._values.resize(self._count, refcheck=False)
            compiled.merge(self._waiting, self._offsets, self._outputs, self._values)
            self._waiting.clear()
