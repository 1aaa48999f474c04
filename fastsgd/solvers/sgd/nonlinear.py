"""The default step rule, applied to the polynomial and the factorized polynomial."""

from dataclasses import replace

import numpy as np

from fastsgd._kernels.adaptive_sgd import factor_strength, mean_norms
from fastsgd.core.arrays import CACHE_LINE
from fastsgd.core.statistics import Statistics
from fastsgd.core.targets import Batch
from fastsgd.models.factorized import Factorized
from fastsgd.models.model import Model
from fastsgd.models.polynomial import Polynomial
from fastsgd.solvers.sgd.adaptive import SLOTS, AdaptiveSGD
from fastsgd.solvers.sgd.learner import Views

FACTOR_SLOTS = ("value", "history", "lag")


class PolynomialSGD(AdaptiveSGD):
    """The linear learner, with a row of `weights` for each monomial or bucket."""

    function: Polynomial

    def row_totals(self, batch: Batch) -> Statistics:
        full = len(batch.counted) * self.function.n_weights
        monomials = min(self.function.total(batch.rows, batch.counted), full)
        return super().row_totals(batch) | {"nonzeros": float(monomials)}

    def read_out(self, records: np.ndarray) -> np.ndarray:
        # There is no warm start to clear, so only L1 needs more passes over the many weights.
        return super().read_out(records) if self.clock["l1_due"] else self.monitored(records)

    def _workspace(self, batch: Batch) -> dict[str, object]:
        return {"expansion": self.function.workspace(batch.rows, batch.counted)}

    def _monitored_penalty(self, records: np.ndarray) -> float:
        sizes, squares = mean_norms(records, self.clock["mean_count"] or 1.0)
        return self.problem.penalty.l1 * sizes + self.problem.penalty.l2 / 2 * squares


class FactorizedSGD(AdaptiveSGD):
    """`weights` is columns x outputs x the block that _kernels/simd/factors.h describes.

    It starts as zeros. The kernel draws a column's factors from `seed` when it first meets the
    column, so replicas draw alike, and a column that is never met adds nothing to a score.
    """

    function: Factorized

    def record_shape(self, dtype: np.dtype) -> tuple[int, int]:
        factors = len(FACTOR_SLOTS) * self.function.padded(dtype)
        return self.problem.outputs, CACHE_LINE // dtype.itemsize + factors

    def views(self) -> Views:
        stamps = {"paid_until": self.weights[..., len(SLOTS)]}
        return {"factors": self._factors(self.weights) | stamps, **super().views()}

    def monitored(self, records: np.ndarray) -> np.ndarray:
        return self._beside_factors(super().monitored(records), records)

    def read_out(self, records: np.ndarray) -> np.ndarray:
        return self._beside_factors(super().read_out(records), records)

    def model(self, threads: int = 1, lazy: bool = False) -> Model:
        return replace(super().model(threads, lazy), function=self._with_penalty_ratio())

    def _monitored_penalty(self, records: np.ndarray) -> float:
        return self._with_penalty_ratio().penalty(self.monitored(records), self.problem.penalty)

    def _with_penalty_ratio(self) -> Factorized:
        ratio = factor_strength(self._problem_struct(), self.statistics)
        return replace(self.function, penalty_ratio=ratio)

    def _workspace(self, batch: Batch) -> dict[str, object]:
        dtype, outputs = self.weights.dtype, self.problem.outputs
        return {"factors": self.function.workspace(dtype, outputs, self.seed)}

    def _linear(self, records: np.ndarray) -> np.ndarray:
        return records[..., : len(SLOTS)].swapaxes(1, 2)

    def _factors(self, records: np.ndarray) -> dict[str, np.ndarray]:
        count, padded = self.function.n_factors, self.function.padded(records.dtype)
        slots = records[..., -len(FACTOR_SLOTS) * padded :]
        return {name: slots[..., k * padded :][..., :count] for k, name in enumerate(FACTOR_SLOTS)}

    def _beside_factors(self, linear: np.ndarray, records: np.ndarray) -> np.ndarray:
        factors = self._factors(records)
        weights = np.empty((*linear.shape, 1 + self.function.n_factors), records.dtype)
        weights[..., 0] = linear
        lag = factors["lag"] * self._lag_share()
        np.subtract(factors["value"], lag, out=weights[..., 1:])
        return weights
