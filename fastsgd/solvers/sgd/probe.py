"""What `fit` learns from a look at all the rows, a stream must learn from a few of them.

A probe is the rows just before row 32, 128, 512 and so on, so it is the same however the stream is
cut into batches.
"""

from dataclasses import dataclass, fields

import numpy as np

from fastsgd.constants import PROBE_ROWS, ROBUST_SPREAD
from fastsgd.core import sparse as sp
from fastsgd.core.centering import copy_of
from fastsgd.core.rows import Rows, checked_rows
from fastsgd.core.targets import Batch, Targets
from fastsgd.io._archive import Section, Tree


def next_look(streamed: int) -> int:
    """The number of rows at which the next probe is complete."""
    end = PROBE_ROWS
    while end <= streamed:
        end *= 4
    return end


@dataclass(frozen=True, slots=True)
class Probe:
    lengths: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    targets: np.ndarray  # Only those of one output are kept.
    weights: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, batch: Batch, earlier: "Probe | None") -> "Probe":
        rows, targets = copy_of(batch.rows, batch.counted), batch.targets.take(batch.counted)
        ones = np.ones(rows.n_rows)
        parts = [np.diff(rows.offsets), rows.columns, rows.values]
        parts += [targets.values if targets.outputs == 1 else ones]
        parts += [ones if targets.weights is None else targets.weights]
        parts += [0 * ones if targets.offset is None else targets.offset]
        if earlier is None:
            return cls(*parts)
        return cls(*map(np.append, earlier.arrays().values(), parts))

    def rows(self, n_columns: int) -> Rows:
        stored = self.values, self.columns, np.append(0, self.lengths.cumsum())
        return checked_rows(sp.csr_array(stored, (len(self.lengths), n_columns)))

    def batch(self, n_columns: int, regression: bool = True) -> Batch:
        targets = Targets(
            values=self.targets, weights=self.weights, offset=self.offset, regression=regression
        )
        return Batch.of(self.rows(n_columns), targets)

    def without_wild_start(self, n_columns: int) -> Batch | None:
        """If the first target is wild: the same rows, with a typical one first and it last."""
        y = self.targets - self.offset
        order = np.argsort(y, kind="stable")
        typical = order[len(order) // 2]
        distances = np.abs(y - y[typical])
        if distances[0] <= ROBUST_SPREAD * np.sort(distances)[3 * len(order) // 4]:
            return None
        order = np.r_[typical, np.setdiff1d(order, [0, typical]), 0].astype(np.int32)
        return self.batch(n_columns).of_rows(order)

    def write(self) -> Tree:
        return {**self.arrays()}

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def read(cls, stored: Section, n_columns: int, dtype: np.dtype) -> "Probe":
        lengths = stored.array("lengths", (None,), ["int64"], least=0)
        sound = 0 < len(lengths) < PROBE_ROWS and lengths.max() <= n_columns
        stored.require(sound, "lengths", f"be those of fewer than {PROBE_ROWS} rows")
        columns = stored.array("columns", (int(lengths.sum()),), ["int32"], least=0)
        stored.require(bool((columns < n_columns).all()), "columns", "be columns of the model")
        weights = stored.array("weights", lengths.shape)
        stored.require(bool((weights > 0).all()), "weights", "be above 0")
        values = stored.array("values", columns.shape, [dtype.name])
        targets, offset = stored.array("targets", lengths.shape), np.zeros(len(lengths))
        if "offset" in stored.fields:  # Version 2 has none.
            offset = stored.array("offset", lengths.shape)
        return cls(lengths, columns, values, targets, weights, offset)
