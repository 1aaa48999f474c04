"""Checked rows on a worker, and the tasks that cut, deal and join them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastsgd.core.rows import Rows, checked_rows
from fastsgd.core.targets import Targets


@dataclass(frozen=True)
class Shard:
    """At least one row, and all of positive weight."""

    rows: Rows
    targets: Targets

    def __len__(self) -> int:
        return self.rows.n_rows

    def __sizeof__(self) -> int:
        """Dask places tasks, and spills results, by this."""
        return sum(array.nbytes for part in vars(self).values() for array in _arrays(part).values())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arrays arrive at any offset in a message, but kernels need them aligned."""
        for name, part in state.items():
            aligned = {key: np.require(a, requirements="A") for key, a in _arrays(part).items()}
            vars(self)[name] = replace(part, **aligned)

    def take(self, chosen: np.ndarray | slice) -> "Shard":
        rows = self.rows
        # Unlike csr_array, this never widens the columns to match 64-bit offsets.
        X = sp.csr_matrix((rows.values, rows.columns, rows.offsets), (len(self), rows.n_columns))
        return Shard(checked_rows(X[chosen]), self.targets.take(chosen))


def _arrays(part: Rows | Targets) -> dict[str, Any]:
    fields = {name: getattr(part, name) for name in part.__dataclass_fields__}
    return {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}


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
    values = np.concatenate([shard.targets.values for shard in shards])
    weights = [shard.targets.weights for shard in shards if shard.targets.weights is not None]
    return Shard(
        rows,
        replace(first.targets, values=values, weights=np.concatenate(weights) if weights else None),
    )
