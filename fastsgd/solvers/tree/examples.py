"""The training data of a label tree: rows of length 1, and for each label the rows that have it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fastsgd._kernels.tree import nodes as compiled
from fastsgd.core import sparse as sp
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Batch
from fastsgd.core.threads import map_range

# Of a row: C times its weight. Nodes are trained in float32.
LEAST_COST, MOST_COST = 1e-30, 1e30


@dataclass(frozen=True, slots=True)
class Examples:
    rows: Rows  # float32
    weights: np.ndarray | None  # Divided by the largest, since they are summed in float32.
    heaviest: float  # That largest.
    counted: np.ndarray  # The rows of positive weight. No label lists any other.
    offsets: np.ndarray  # int64. Label l has members[offsets[l]:offsets[l + 1]].
    members: np.ndarray  # int32

    @classmethod
    def of(cls, batch: Batch, threads: int) -> Self:
        rows, targets, counted = batch.rows, batch.targets, batch.counted
        unit = np.empty(rows.n_stored, np.float32)
        map_range(
            lambda start, stop: compiled.scale_rows(rows, start, stop, unit),
            rows.n_rows,
            rows.n_stored,
            threads,
        )
        if targets.multilabel:
            flags = targets.flags
        else:
            numbers = (targets.values > 0 if targets.outputs == 1 else targets.values).astype(int)
            parts = np.ones(len(numbers), bool), numbers, np.arange(len(numbers) + 1)
            flags = sp.csr_array(parts, (len(numbers), max(targets.outputs, 2)))
        by_label = (flags if len(counted) == rows.n_rows else flags[counted]).tocsc()
        rows = Rows(rows.offsets, rows.columns, unit, rows.n_columns)
        offsets = by_label.indptr.astype(np.int64)
        weights, heaviest = targets.weights, 1.0
        if weights is not None:
            heaviest = float(weights.max())
            weights = np.maximum(weights / heaviest, LEAST_COST)
        return cls(rows, weights, heaviest, counted, offsets, counted[by_label.indices])

    @property
    def n_labels(self) -> int:
        return len(self.offsets) - 1
