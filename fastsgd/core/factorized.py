"""The factorized polynomial: a monomial's weight is a sum of products of its variables' factors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastsgd._kernels import nonlinear_scores as kernel
from fastsgd.core.arrays import CACHE_LINE, aligned_zeros
from fastsgd.core.linear import WeightSource
from fastsgd.core.nonlinear import PredictionFunction
from fastsgd.core.penalty import Penalty
from fastsgd.core.rows import Rows


class Workspace(NamedTuple):
    function: "Factorized"
    sums: np.ndarray
    seed: int


@dataclass(frozen=True, slots=True)
class Factorized(PredictionFunction):
    """Its weights are columns x outputs x (the linear weight, then the factors)."""

    degree: int
    n_factors: int
    interaction_only: bool

    def padded(self, dtype: np.dtype) -> int:
        """`n_factors`, rounded up to whole cache lines."""
        per_line = CACHE_LINE // dtype.itemsize
        return -(-self.n_factors // per_line) * per_line

    def workspace(self, dtype: np.dtype, outputs: int = 0, seed: int = 0) -> Workspace:
        """Scoring needs no `outputs`; training keeps sums for each."""
        size = CACHE_LINE // dtype.itemsize + outputs * self.padded(dtype)
        return Workspace(self, aligned_zeros((self.degree, size), dtype), seed % 2**32)

    def work_per_row(self, rows: Rows) -> int:
        return (rows.n_stored // rows.n_rows + 1) * self.degree * (self.n_factors // 16 + 1)

    def scorer(self, rows: Rows, weights: np.ndarray) -> Callable[[np.ndarray, np.ndarray], None]:
        return lambda subset, out: kernel.score_factorized(
            rows, weights, self.workspace(rows.dtype), subset, out
        )

    def score_few(self, rows: Rows, source: WeightSource) -> np.ndarray | None:
        if rows.n_stored >= len(source.weights):
            return None
        own = replace(rows, columns=np.arange(rows.n_stored, dtype=np.int32))
        return self.score(own, source.read_out(source.weights[rows.columns]))


def factorized_penalty(weights: np.ndarray, penalty: Penalty, strength: float) -> float:
    """Factors always pay L2: under L1, all-zero factors are a local minimum that traps SGD."""
    on_factors = Penalty(l2=strength * (penalty.l1 + penalty.l2))
    return penalty.value(weights[..., 0]) + on_factors.value(weights[..., 1:])
