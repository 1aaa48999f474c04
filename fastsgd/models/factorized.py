"""The factorized polynomial: a monomial's weight is a sum of products of its variables' factors."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from fastsgd._kernels import nonlinear_scores as compiled
from fastsgd.core.arrays import CACHE_LINE, LazyArray, aligned_zeros
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import MOST_INDEX, Rows
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.models.function import MOST_DEGREE, RowFunction, Weights


class Workspace(NamedTuple):
    function: "Factorized"
    sums: np.ndarray
    seed: int


@dataclass(frozen=True)
class Factorized(RowFunction):
    """Its weights are columns x outputs x (the linear weight, then the factors)."""

    n_columns: int
    degree: int
    n_factors: int
    interaction_only: bool
    # The factors' penalty as a multiple of alpha. Training sets it, from the scale of y.
    penalty_ratio: float = field(default=0.0, compare=False)

    @classmethod
    def read(cls, fields: Section, n_columns: int, outputs: int) -> tuple[Self, Weights]:
        function = cls(
            n_columns,
            fields.integer("degree", 2, MOST_DEGREE),
            fields.integer("n_factors", 1, MOST_INDEX),
            fields.flag("interaction_only"),
            fields.number("factor_penalty_ratio", 0),
        )
        linear = fields.array("weights", (n_columns, outputs), FLOATS)
        factors = fields.array("factors", (*linear.shape, function.n_factors), [linear.dtype.name])
        weights = fields.zeros((*linear.shape, 1 + function.n_factors), linear.dtype)
        fields.put(weights[..., 0], linear)
        fields.put(weights[..., 1:], factors)
        return function, weights

    def write(self, weights: Weights) -> Tree:
        assert isinstance(weights, np.ndarray | LazyArray)
        return {
            "degree": self.degree,
            "interaction_only": self.interaction_only,
            "n_factors": self.n_factors,
            "factor_penalty_ratio": self.penalty_ratio,
            "weights": weights[..., 0],
            "factors": weights[..., 1:],
        }

    @property
    def n_weights(self) -> int:
        return self.n_columns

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

    def score_into(
        self, rows: Rows, weights: np.ndarray, subset: np.ndarray, out: np.ndarray
    ) -> None:
        compiled.score_factorized(rows, weights, self.workspace(rows.dtype), subset, out)

    def factor_alpha(self, penalty: Penalty) -> float:
        """Factors always pay L2: under L1, all-zero factors are a local minimum that traps SGD."""
        return self.penalty_ratio * (penalty.l1 + penalty.l2)

    def penalty(self, weights: np.ndarray, penalty: Penalty) -> float:
        on_factors = Penalty(l2=self.factor_alpha(penalty))
        return penalty.value(weights[..., 0]) + on_factors.value(weights[..., 1:])
