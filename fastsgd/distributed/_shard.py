"""Checked rows on a worker, and the tasks that cut, deal and join them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastsgd.core.rows import Rows, checked_rows
from fastsgd.core.targets import Targets, summary_targets


@dataclass(frozen=True)
class Shard:
    """At least one row, and all of positive weight."""

    rows: Rows
    targets: Targets

    def __len__(self) -> int:
        return self.rows.n_rows

    def __sizeof__(self) -> int:
        """Dask places tasks, and spills results, by this."""
        arrays = self.rows.offsets, self.rows.columns, self.rows.values
        return sum(
            getattr(each, "nbytes", 0) for each in (*arrays, *self.targets.arrays().values())
        )

    def __reduce__(self) -> tuple[Callable[[Rows, Targets], "Shard"], tuple[Rows, Targets]]:
        return _arrived, (self.rows, self.targets)

    def take(self, chosen: np.ndarray | slice) -> "Shard":
        rows = self.rows
        # Unlike csr_array, this never widens the columns to match 64-bit offsets.
        X = sp.csr_matrix((rows.values, rows.columns, rows.offsets), (len(self), rows.n_columns))
        return Shard(checked_rows(X[chosen]), self.targets.take(chosen))


class Summary(NamedTuple):
    """Of a shard, or of several."""

    n_rows: int
    n_stored: int
    squares: float
    weight: float
    class_totals: np.ndarray | None  # None for regression.
    n_columns: int
    dtype: np.dtype
    multilabel: bool
    has_offset: bool

    def joined(self, other: "Summary") -> "Summary":
        sums = [None if a is None else add(a, b) for a, b in zip(self[:5], other[:5], strict=True)]
        dtype = np.result_type(self.dtype, other.dtype)
        return Summary._make([*sums, self.n_columns, dtype, self.multilabel, self.has_offset])

    def typical(self) -> Targets:
        if not np.isfinite(self.weight):
            raise ValueError("The sum of sample_weight is too large for float64. Scale it down.")
        if self.class_totals is None:
            return Targets.of_numbers(np.zeros(1))
        return summary_targets(self.class_totals, self.weight, self.multilabel)


def summarize(shard: Shard | None) -> Summary | None:
    if shard is None:
        return None
    rows, targets = shard.rows, shard.targets
    totals = None if targets.regression else targets.class_totals()
    sums = rows.n_rows, rows.n_stored, rows.squares, targets.total_weight(), totals
    return Summary(
        *sums, rows.n_columns, rows.dtype, targets.multilabel, targets.offset is not None
    )


def _arrived(rows: Rows, targets: Targets) -> Shard:
    """Arrays arrive at any offset in a message, but kernels need them aligned."""

    def aligned(array: np.ndarray) -> np.ndarray:
        return array.copy() if sp.issparse(array) else np.require(array, requirements="A")

    offsets, columns, values = map(aligned, (rows.offsets, rows.columns, rows.values))
    ones = None if rows.ones is None else aligned(rows.ones)
    rows = replace(rows, offsets=offsets, columns=columns, values=values, ones=ones)
    return Shard(rows, targets.map(aligned))


def deal(shard: Shard, hands: int, hand: int, seed: Sequence[int]) -> Shard:
    """One of `hands` disjoint random samples that together hold every row."""
    owners = np.arange(len(shard), dtype=np.int32) % hands
    np.random.default_rng(seed).shuffle(owners)
    return shard.take(np.flatnonzero(owners == hand))


def join(dtype: np.dtype, *shards: Shard) -> Shard:
    first, parts = shards[0], [shard.rows for shard in shards]
    if len(shards) == 1 and first.rows.dtype == dtype:
        return first
    starts = np.cumsum([0, *(part.n_stored for part in parts)])
    ends = [part.offsets[1:] + start for part, start in zip(parts, starts[:-1], strict=True)]
    ones = [part.ones for part in parts if part.ones is not None]
    rows = Rows(
        np.concatenate([[0], *ends], dtype=np.int32 if starts[-1] < 1 << 31 else np.int64),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts], dtype=dtype),
        first.rows.n_columns,
        sum(part.squares for part in parts),
        max(ones, key=len).astype(dtype) if len(ones) == len(parts) else None,
    )
    return Shard(rows, Targets.joined([shard.targets for shard in shards]))
