"""Whether shards look like samples of one population.

The mean of replicas is near the optimum only if they do. A false alarm costs just one exchange of
rows, so the test is a broad one: on classes, weights, columns, and columns times targets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsgd.constants import MOST_DEVIATIONS
from fastsgd.core.targets import Targets
from fastsgd.distributed._shard import Shard

SAMPLED_ROWS = 4096
SAMPLED_VALUES = 1 << 20
BUCKET_BITS = 6


class Sketch(NamedTuple):
    means: np.ndarray
    variances: np.ndarray  # Of those means.


def sketch(shard: Shard) -> Sketch:
    rng = np.random.default_rng(0)
    affordable = max(SAMPLED_VALUES * len(shard) // (shard.rows.n_stored + 1), 256)
    size = min(SAMPLED_ROWS, affordable, len(shard))
    sample = shard.take(np.sort(rng.choice(len(shard), size, replace=False)))
    with np.errstate(all="ignore"):
        columns, codes = _hashed_columns(sample), _target_codes(sample.targets)
        means = np.einsum("ij,ik->jk", columns, codes).ravel() / size
        squares = np.einsum("ij,ik->jk", columns**2, codes**2).ravel() / size
        variances = np.maximum(squares - means**2, 0) / size
    if shard.targets.regression:
        return Sketch(means, variances)
    shares = shard.targets.positive_shares()  # Of all the rows: a sample would miss a rare class.
    return Sketch(
        np.append(means, shares), np.append(variances, shares * (1 - shares) / len(shard))
    )


def alike(sketches: Sequence[Sketch]) -> bool:
    means, variances = np.array(sketches).swapaxes(0, 1)
    with np.errstate(all="ignore"):
        center = means.mean(axis=0)
        allowed = MOST_DEVIATIONS * np.sqrt(variances.mean(axis=0)) + 1e-12 * np.abs(center)
        return bool((np.abs(means - center) <= allowed).all())


def _hashed_columns(sample: Shard) -> np.ndarray:
    """Each row's sums in a few buckets of columns, and a 1."""
    rows, width = sample.rows, (1 << BUCKET_BITS) + 1
    buckets = (rows.columns.astype(np.uint32) * np.uint32(0x9E3779B1)) >> (32 - BUCKET_BITS)
    cells = np.repeat(np.arange(len(sample)) * width, np.diff(rows.offsets)) + buckets
    sums = np.bincount(cells, rows.values, len(sample) * width).reshape(-1, width)
    sums[:, -1] = 1
    return sums


def _target_codes(targets: Targets) -> np.ndarray:
    """Each row's weight, and that times its target and offset; classes become random numbers."""
    values = targets.values
    if targets.outputs > 1:
        table = np.random.default_rng(0).normal(size=(targets.outputs, 3))
        values = values @ table if values.ndim == 2 else table[values.astype(np.intp)]
    offset = [] if targets.offset is None else [targets.offset]
    codes = np.column_stack([np.ones(len(targets)), values, *offset])
    return codes if targets.weights is None else codes * targets.weights[:, None]
