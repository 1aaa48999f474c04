"""The default step rule, applied to the polynomial and the factorized polynomial."""

import numpy as np

from fastsgd._kernels.adaptive_sgd import factor_strength, mean_norms
from fastsgd.core.arrays import CACHE_LINE, aligned_zeros
from fastsgd.core.factorized import Factorized, factorized_penalty
from fastsgd.core.nonlinear import PredictionFunction
from fastsgd.core.polynomial import Polynomial
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.solvers.adaptive_sgd import AdaptiveSGD
from fastsgd.solvers.learner import Recipe

LINEAR_SLOTS = 4
FACTOR_SLOTS, FACTOR, LAG = 3, 0, 2


class NonlinearSGD(AdaptiveSGD):
    function: PredictionFunction

    def work_per_row(self, rows: Rows) -> int:
        return self.function.work_per_row(rows)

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
        full = len(counted) * self.function.n_weights
        self.statistics["nonzeros"] = float(min(self.function.total(rows, counted), full))

    def read_out(self, records: np.ndarray) -> np.ndarray:
        # There is no warm start to clear, so only L1 needs more passes over the many weights.
        return super().read_out(records) if self.clock["l1_due"] else self.monitored(records)

    def _monitored_penalty(self, records: np.ndarray) -> float:
        sizes, squares = mean_norms(records, self.clock["mean_count"] or 1.0)
        return self.recipe.penalty.l1 * sizes + self.recipe.penalty.l2 / 2 * squares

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
        block = CACHE_LINE // rows.dtype.itemsize + FACTOR_SLOTS * function.padded(rows.dtype)
        self.weights = aligned_zeros((rows.n_columns, targets.outputs, block), rows.dtype)
        self.function, self.seed = function, seed

    def _nonlinear(self, rows: Rows, order: np.ndarray) -> dict[str, object]:
        return {"factors": self.function.workspace(rows.dtype, self.weights.shape[1], self.seed)}

    def factor_strength(self) -> float:
        """The factors' penalty as a multiple of alpha. It follows the scale of the targets."""
        return factor_strength(self.problem(), self.statistics)

    def penalty_of(self, coefficients: np.ndarray) -> float:
        return factorized_penalty(coefficients, self.recipe.penalty, self.factor_strength())

    def monitored(self, records: np.ndarray) -> np.ndarray:
        return self._beside_factors(super().monitored(_linear(records)), records)

    def read_out(self, records: np.ndarray) -> np.ndarray:
        return self._beside_factors(super().read_out(_linear(records)), records)

    def _beside_factors(self, linear: np.ndarray, records: np.ndarray) -> np.ndarray:
        count, padded = self.function.n_factors, self.function.padded(records.dtype)
        slots = records[..., -FACTOR_SLOTS * padded :].reshape(*linear.shape, FACTOR_SLOTS, padded)
        weights = np.empty((*linear.shape, 1 + count), records.dtype)
        weights[..., 0] = linear
        lag = slots[..., LAG, :count] * (1 / (self.clock["mean_count"] or 1.0))
        np.subtract(slots[..., FACTOR, :count], lag, out=weights[..., 1:])
        return weights


def _linear(records: np.ndarray) -> np.ndarray:
    """The linear weights' records, as the linear learner lays them out."""
    return records[..., :LINEAR_SLOTS].transpose(0, 2, 1)
