"""SGD with a step size for each weight: `auto`, `adagrad` and `ftrl`."""

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels import adaptive_sgd as kernel
from fastsgd.core.arrays import aligned_copy
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.core.threads import slices
from fastsgd.solvers.learner import Learner, Recipe, Tally

# What each rule adds to the root of the summed squared gradients.
RULES = {"auto": 0.0, "adagrad": 1e-10, "ftrl": 1.0}
WEIGHT, PAID, HISTORY, LAG = range(4)


class AdaptiveSGD(Learner):
    def __init__(
        self, recipe: Recipe, n_columns: int, outputs: int, dtype: DTypeLike, regression: bool
    ) -> None:
        super().__init__(recipe, (n_columns, 4, outputs), dtype, regression)
        self.clock |= {"l1_due": 0.0, "l2_due": 0.0}

    def _rule(self) -> dict[str, float]:
        recipe = self.recipe
        return {
            "scale_free": recipe.rule == "auto",
            "refresh": recipe.rule == "ftrl",
            "late_weighted": recipe.rule == "auto" and not recipe.average,
            "stiffness": 1 / recipe.eta0,
            "offset": RULES[recipe.rule] / recipe.eta0,
            "average_from": recipe.average_from,
        }

    def run(self, rows: Rows, targets: Targets, order: np.ndarray, tally: Tally) -> Tally:
        _, self.clock, self.statistics, tally = kernel.run(
            rows, targets, order, self.weights, self.intercepts, self.scratch(),
            self.problem(), self._rule(), self.clock, self.statistics, tally,
            **self._nonlinear(rows, order),
        )  # fmt: skip
        return tally

    def _nonlinear(self, rows: Rows, order: np.ndarray) -> dict[str, object]:
        """What the kernel needs to know about a prediction function that is not linear."""
        return {}

    def monitored(self, records: np.ndarray) -> np.ndarray:
        return self._mean(records)

    def _mean(self, records: np.ndarray) -> np.ndarray:
        if count := self.clock["mean_count"]:
            return records[:, WEIGHT] - records[:, LAG] * (1 / count)
        return self._settled(records, records[:, WEIGHT])

    def read_out(self, records: np.ndarray) -> np.ndarray:
        weights = self._mean(records)
        if not (self.clock["mean_count"] and self._rule()["late_weighted"]):
            return weights
        # A mean has no zeros, so the penalty decides which weights survive. It also clears
        # those of a warm start that no row has touched.
        if self.clock["l1_due"]:
            weights *= self._settled(records, weights) != 0
        if self.recipe.penalty.l1 or self.recipe.penalty.l2:
            weights *= (records[:, HISTORY] != 0) | (records[:, PAID] != 0)
        return weights

    def _settled(self, records: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weights after paying the penalty that fell due since each was last touched."""
        l1_due, l2_due = self.clock["l1_due"], self.clock["l2_due"]
        if not (l1_due or l2_due):
            return weights.copy()
        stiffness, offset = kernel.inertia_terms(self.problem(), self._rule(), self.statistics)
        inertia = stiffness * records[:, HISTORY] + offset
        pull = inertia * weights + records[:, PAID]
        pull -= np.minimum(np.maximum(pull, -l1_due), l1_due)
        return pull / (inertia + (l2_due + float(np.finfo(records.dtype).tiny)))

    def intercept(self) -> np.ndarray:
        current, _, lag = self.intercepts
        return current - lag / (self.clock["mean_count"] or 1.0)

    def start_from(self, weights: np.ndarray | None, intercept: np.ndarray) -> None:
        if weights is not None:
            records = self.weights = aligned_copy(self.weights)
            l1_due, l2_due = self.clock["l1_due"], self.clock["l2_due"]
            # With nothing owed, the next step starts from these weights.
            records[:, PAID] = np.where(
                weights == 0,
                np.clip(records[:, PAID], -l1_due, l1_due),
                l2_due * weights + l1_due * np.sign(weights),
            )
            records[:, WEIGHT], records[:, LAG] = weights, 0
        self.intercepts[0], self.intercepts[2] = intercept, 0
        self.clock["mean_count"] = 0.0

    def prepare_warm_start(self, rows: Rows) -> None:
        """Show the rule each column's largest value, or it would distrust the given weights."""
        if floor := kernel.history_floor(self.problem(), self._rule(), self.statistics):
            largest = np.zeros(rows.n_columns, rows.dtype)
            for start, stop in slices(0, rows.n_stored, 1 << 16):
                np.maximum.at(largest, rows.columns[start:stop], np.abs(rows.values[start:stop]))
            history = self.weights[:, HISTORY]
            np.maximum(history, (floor * largest * largest)[:, None], out=history)
