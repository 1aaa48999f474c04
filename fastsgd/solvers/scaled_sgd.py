"""SGD under scikit-learn's schedules, with w = scale * v so that L2 costs nothing per column."""

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels import scaled_sgd as kernel
from fastsgd.core.arrays import aligned_zeros
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.solvers.learner import Learner, Recipe, Tally

SCHEDULES = {kind.name.lower(): kind for kind in kernel.ScheduleKind} | {
    "adaptive": kernel.ScheduleKind.CONSTANT
}
SMALLEST_ADAPTIVE_STEP = 1e-6
# Slots. Two and four make records that load in one piece, so three are padded to four.
V, PAID, MEAN = 0, 1, -1


class ScaledSGD(Learner):
    def __init__(
        self, recipe: Recipe, n_columns: int, outputs: int, dtype: DTypeLike, regression: bool
    ) -> None:
        slots = 1 << (bool(recipe.penalty.l1) + bool(recipe.average))
        super().__init__(recipe, (n_columns, slots, outputs), dtype, regression)
        self.clock |= {"scale": 1.0, "scale_sum": 0.0, "l1_due": 0.0, "slowdown": 1.0}

    def run(self, rows: Rows, targets: Targets, order: np.ndarray, tally: Tally) -> Tally:
        recipe, problem, scratch = self.recipe, self.problem(), self.scratch()
        schedule = {
            "kind": SCHEDULES[recipe.rule],
            "eta0": recipe.eta0,
            "power_t": recipe.power_t,
            "alpha": recipe.alpha,
            "first_step": recipe.alpha and recipe.alpha**-0.75,
            "average_from": recipe.average_from,
            "averaged": bool(recipe.average),
            "l1": bool(recipe.penalty.l1),
        }
        while True:
            done, self.clock, self.statistics, tally = kernel.run(
                rows, targets, order, self.weights, self.intercepts, scratch,
                problem, schedule, self.clock, self.statistics, tally,
            )  # fmt: skip
            if done == len(order):
                return tally
            order = order[done:]
            self._fold()

    def _fold(self) -> None:
        """Move the lazy scalars into the weights: into new ones, so that a draft can be undone."""
        old, new = self.weights, aligned_zeros(self.weights.shape, self.weights.dtype)
        with np.errstate(all="ignore"):
            new[:, V] = self.clock["scale"] * old[:, V]
            if self.recipe.penalty.l1:
                new[:, PAID] = old[:, PAID]
            if self.recipe.average:
                new[:, MEAN] = old[:, MEAN] + self.clock["scale_sum"] * old[:, V]
        self.weights = new
        self.clock |= {"scale": 1.0, "scale_sum": 0.0}

    def monitored(self, records: np.ndarray) -> np.ndarray:
        weights = self.clock["scale"] * records[:, V]
        if self.recipe.penalty.l1:
            due, paid = self.clock["l1_due"], records[:, PAID]
            weights -= np.minimum(np.maximum(weights, -due - paid), due - paid)
        return weights

    def _monitored_penalty(self, records: np.ndarray) -> float:
        if self.recipe.penalty.l1:
            return super()._monitored_penalty(records)
        return self.clock["scale"] ** 2 * self.penalty_of(records[:, V])  # Spares a scaled copy.

    def read_out(self, records: np.ndarray) -> np.ndarray:
        if count := self.clock["mean_count"]:
            return (records[:, MEAN] + self.clock["scale_sum"] * records[:, V]) / count
        return self.monitored(records)

    def intercept(self) -> np.ndarray:
        count = self.clock["mean_count"]
        return self.intercepts[1] / count if count else self.intercepts[0].copy()

    def start_from(self, weights: np.ndarray | None, intercept: np.ndarray) -> None:
        if weights is not None:
            self.weights = aligned_zeros(self.weights.shape, self.weights.dtype)
            self.weights[:, V] = weights
        self.intercepts[0], self.intercepts[1] = intercept, 0
        self.clock |= {"scale": 1.0, "scale_sum": 0.0, "mean_count": 0.0, "l1_due": 0.0}

    def slow_down(self) -> bool:
        step = self.recipe.eta0 / self.clock["slowdown"]
        if self.recipe.rule != "adaptive" or step <= SMALLEST_ADAPTIVE_STEP:
            return False
        self.clock["slowdown"] *= 5
        return True
