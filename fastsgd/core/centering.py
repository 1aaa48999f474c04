"""Columns that lie far from 0, such as a year, and rows with their centres taken off."""

from dataclasses import dataclass

import numpy as np

from fastsgd._kernels.centering import center_rows
from fastsgd.core.rows import Rows

SAMPLED_ROWS = 128
# Centring costs a copy of each row on its way to the kernel, so it must remove at least this many
# times the curvature that the row's other values bring.
WORTHWHILE = 2


@dataclass(frozen=True, slots=True)
class Centering:
    columns: np.ndarray  # int32, ascending
    centers: np.ndarray  # In the dtype of the rows.
    distances: np.ndarray  # Of the centres from 0, in standard deviations.

    def take(self, rows: Rows, order: np.ndarray) -> Rows:
        """A centred copy of the rows numbered in `order`."""
        stored = int((rows.offsets[order + 1] - rows.offsets[order]).sum())
        room = stored + len(order) * len(self.columns)
        offsets = np.empty(len(order) + 1, np.int64)
        columns, values = np.empty(room, np.int32), np.empty(room, rows.dtype)
        center_rows(rows, order, self.columns, self.centers, offsets, columns, values)
        return Rows(offsets, columns[: offsets[-1]], values[: offsets[-1]], rows.n_columns)


def find_centering(rows: Rows, counted: np.ndarray) -> Centering | None:
    """Judged from a sample: any centre near the mean will do, and none changes the optimum."""
    if rows.ones is not None:
        return None
    chosen = counted[:: -(-len(counted) // SAMPLED_ROWS)].copy()
    sample = Centering(np.empty(0, np.int32), np.empty(0, rows.dtype), np.empty(0)).take(
        rows, chosen
    )
    columns, places, counts = np.unique(sample.columns, return_inverse=True, return_counts=True)
    with np.errstate(all="ignore"):
        means = np.bincount(places, sample.values, len(columns)) / len(chosen)
        # In units of the squared mean. Each row that lacks the column is one mean away from it.
        scatter = np.bincount(places, (sample.values / means[places] - 1) ** 2, len(columns))
        variances = (scatter + len(chosen) - counts) / len(chosen)
    # A column that varies only by rounding is a constant: centred, it would be pure noise.
    far = (variances < 1) & (variances > (100 * np.finfo(rows.dtype).eps) ** 2)
    if (1 / variances[far]).sum() < WORTHWHILE * (sample.n_stored / len(chosen) + 1):
        return None
    return Centering(columns[far], means[far].astype(rows.dtype), variances[far] ** -0.5)
