"""Columns that lie far from 0, such as a year, and rows with their centres taken off.

Such a column is nearly parallel to the intercept. SGD then learns its weight so slowly that the
objective looks flat, and would stop with a wrong model. The intercept is free, so centring leaves
the optimum where it is.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastsgd._kernels.centering import center_rows
from fastsgd.constants import CENTERING_GAIN, CENTERING_ROWS
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Batch

COPIED_VALUES = 1 << 16  # At a time: few enough to stay in cache.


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

    def view(self, batch: Batch) -> Iterator[Batch]:
        """The counted rows, centred, a few at a time."""
        rows, size = batch.rows, 1 + COPIED_VALUES // (1 + batch.rows.n_stored // batch.rows.n_rows)
        for start in range(0, len(batch.counted), size):
            part = batch.counted[start : start + size]
            in_turn = np.arange(len(part), dtype=np.int32)
            yield Batch(self.take(rows, part), batch.targets.take(part), in_turn)

    def shift(self, weights: np.ndarray) -> np.ndarray:
        """What the centres add to the scores, given the weights of their columns."""
        return self.centers.astype(np.float64) @ weights


def sample_stride(n_rows: int) -> int:
    """Centres are found from every so many rows: any near the mean will do."""
    return -(-n_rows // CENTERING_ROWS)


def sample_of(batch: Batch) -> Rows:
    return copy_of(batch.rows, batch.counted[:: sample_stride(len(batch.counted))].copy())


def copy_of(rows: Rows, order: np.ndarray) -> Rows:
    as_stored = Centering(np.empty(0, np.int32), np.empty(0, rows.dtype), np.empty(0))
    return as_stored.take(rows, order)


def find_centering(sample: Rows) -> Centering | None:
    if (sample.values == 1).all():
        return None
    n_rows, dtype = sample.n_rows, sample.dtype
    columns, places, counts = np.unique(sample.columns, return_inverse=True, return_counts=True)
    with np.errstate(all="ignore"):
        means = np.bincount(places, sample.values, len(columns)) / n_rows
        # In units of the squared mean. Each row that lacks the column is one mean away from it.
        scatter = np.bincount(places, (sample.values / means[places] - 1) ** 2, len(columns))
        variances = (scatter + n_rows - counts) / n_rows
    # A column that varies only by rounding is a constant: centred, it would be pure noise.
    far = (variances < 1) & (variances > (100 * np.finfo(dtype).eps) ** 2)
    if (1 / variances[far]).sum() < CENTERING_GAIN * (sample.n_stored / n_rows + 1):
        return None
    return Centering(columns[far], means[far].astype(dtype), variances[far] ** -0.5)
