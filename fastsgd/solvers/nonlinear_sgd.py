"""The default step rule, applied to the polynomial and the factorized polynomial."""

import numpy as np

from fastsgd.core.arrays import CACHE_LINE, aligned_zeros
from fastsgd.core.factorized import Factorized
from fastsgd.core.nonlinear import PredictionFunction
from fastsgd.core.polynomial import Polynomial
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.solvers.adaptive_sgd import LAG, WEIGHT, AdaptiveSGD
from fastsgd.solvers.learner import Recipe

SLOTS = 4


class NonlinearSGD(AdaptiveSGD):
    function: PredictionFunction

    def work_per_row(self, rows: Rows) -> int:
        return self.function.work_per_row(rows)

    def penalty_of(self, coefficients: np.ndarray) -> float:
        return self.function.penalty(self.recipe.penalty, coefficients)

    def scores(self, rows: Rows, subset: np.ndarray | None, threads: int = 1) -> np.ndarray:
        scores = self.function.score(rows, self.coefficients(threads), subset, threads)
        scores += self.intercept()
        return scores


class PolynomialSGD(NonlinearSGD):
    """The linear learner, with a row of `weights` for each monomial or bucket."""

    function: Polynomial

    def __init__(
        self, recipe: Recipe, function: Polynomial, dtype: np.dtype, targets: Targets
    ) -> None:
        super().__init__(recipe, function.n_weights, targets.outputs, dtype, targets.regression)
        self.function = function

    def _nonlinear(self, rows: Rows, order: np.ndarray) -> dict[str, object]:
        return {"expansion": self.function.workspace(rows, order)}

    def study(self, rows: Rows, counted: np.ndarray) -> None:
        self.statistics["nonzeros"] = float(self.function.total(rows, counted))

    def touched(self, rows: Rows) -> np.ndarray | slice:
        expanded = self.function.expand_few(rows)
        return slice(None) if expanded is None else expanded.columns


class FactorizedSGD(NonlinearSGD):
    """`weights` is columns x outputs x the block that _kernels/simd/factors.h describes.

    It starts as zeros. The kernel draws a column's factors from `seed` when it first meets the
    column, so replicas draw alike, and a column that is never met adds nothing to a score.
    """

    function: Factorized

    def __init__(
        self, recipe: Recipe, function: Factorized, rows: Rows, targets: Targets, seed: int
    ) -> None:
        super().__init__(recipe, 0, targets.outputs, rows.dtype, targets.regression)
        block = CACHE_LINE // rows.dtype.itemsize + SLOTS * function.padded(rows.dtype)
        self.weights = aligned_zeros((rows.n_columns, targets.outputs, block), rows.dtype)
        self.function, self.seed = function, seed

    def _nonlinear(self, rows: Rows, order: np.ndarray) -> dict[str, object]:
        return {"factors": self.function.workspace(rows.dtype, self.weights.shape[1], self.seed)}

    def monitored(self, records: np.ndarray) -> np.ndarray:
        return self._beside_factors(super().monitored(_linear(records)), records)

    def read_out(self, records: np.ndarray) -> np.ndarray:
        return self._beside_factors(super().read_out(_linear(records)), records)

    def _beside_factors(self, linear: np.ndarray, records: np.ndarray) -> np.ndarray:
        count, padded = self.function.n_factors, self.function.padded(records.dtype)
        slots = records[..., -SLOTS * padded :].reshape(*linear.shape, SLOTS, padded)[..., :count]
        weights = np.empty((*linear.shape, 1 + count), records.dtype)
        weights[..., 0] = linear
        lag = slots[..., LAG, :] * (1 / (self.clock["mean_count"] or 1.0))
        np.subtract(slots[..., WEIGHT, :], lag, out=weights[..., 1:])
        return weights


def _linear(records: np.ndarray) -> np.ndarray:
    """The linear weights' records, as the linear learner lays them out."""
    return records[..., :SLOTS].transpose(0, 2, 1)
