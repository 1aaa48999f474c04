"""SGD under scikit-learn's schedules, with w = scale * v so that L2 costs nothing per column."""

from typing import ClassVar

import numpy as np

from fastsgd._kernels import scaled_sgd as compiled
from fastsgd.core.arrays import aligned_zeros
from fastsgd.core.targets import Batch
from fastsgd.solvers.sgd.learner import Learner, Tally, Views

SCHEDULES = {kind.name.lower(): kind for kind in compiled.ScheduleKind} | {
    "adaptive": compiled.ScheduleKind.CONSTANT
}
SMALLEST_ADAPTIVE_STEP = 1e-6
# Slots. Two and four make records that load in one piece, so three are padded to four.
V, PAID, MEAN = 0, 1, -1


class ScaledSGD(Learner):
    CLOCK: ClassVar = {"scale": 1.0, "scale_sum": 0.0, "slowdown": 1.0}

    def record_shape(self, dtype: np.dtype) -> tuple[int, int]:
        return 1 << (bool(self.problem.penalty.l1) + bool(self.rule.average)), self.problem.outputs

    def run(self, batch: Batch, tally: Tally, prefetch: bool = False) -> Tally:
        rule, order, scratch = self.rule, batch.counted, self._scratch()
        schedule = {
            "kind": SCHEDULES[rule.name],
            "eta0": rule.eta0,
            "power_t": rule.power_t,
            "alpha": rule.alpha,
            "first_step": rule.alpha and rule.alpha**-0.75,
            "average_from": rule.average_from,
            "averaged": bool(rule.average),
            "l1": bool(self.problem.penalty.l1),
        }
        while True:
            done, self.clock, self.statistics, tally = compiled.run(
                batch.rows, batch.targets, order, self.weights, self.intercepts, scratch,
                self._problem_struct(prefetch), schedule, self.clock, self.statistics, tally,
            )  # fmt: skip
            if done == len(order):
                return tally
            order = order[done:]
            self._fold()

    def views(self) -> Views:
        slots = {"value": V} | ({"paid": PAID} if self.problem.penalty.l1 else {})
        slots |= {"sum": MEAN} if self.rule.average else {}
        return {
            "weights": {name: self.weights[:, slot] for name, slot in slots.items()},
            "intercept": {"value": self.intercepts[0], "sum": self.intercepts[1]},
        }

    def _fold(self) -> None:
        """Move the lazy scalars into the weights: into new ones, so that a batch can be undone."""
        old, new = self.weights, aligned_zeros(self.weights.shape, self.weights.dtype)
        with np.errstate(all="ignore"):
            new[:, V] = self.clock["scale"] * old[:, V]
            if self.problem.penalty.l1:
                new[:, PAID] = old[:, PAID]
            if self.rule.average:
                new[:, MEAN] = old[:, MEAN] + self.clock["scale_sum"] * old[:, V]
        self.weights = new
        self.clock |= {"scale": 1.0, "scale_sum": 0.0}

    def monitored(self, records: np.ndarray) -> np.ndarray:
        weights = self.clock["scale"] * records[:, V]
        if self.problem.penalty.l1:
            due, paid = self.clock["l1_due"], records[:, PAID]
            weights -= np.minimum(np.maximum(weights, -due - paid), due - paid)
        return weights

    def _monitored_penalty(self, records: np.ndarray) -> float:
        if self.problem.penalty.l1:
            return super()._monitored_penalty(records)
        # Spares a scaled copy.
        return self.clock["scale"] ** 2 * self.problem.penalty.value(records[:, V])

    def read_out(self, records: np.ndarray) -> np.ndarray:
        if count := self.clock["mean_count"]:
            return (records[:, MEAN] + self.clock["scale_sum"] * records[:, V]) / count
        return self.monitored(records)

    def own_intercept(self) -> np.ndarray:
        count = self.clock["mean_count"]
        return self.intercepts[1] / count if count else self.intercepts[0].copy()

    def restart(self, weights: np.ndarray | None, intercept: np.ndarray) -> None:
        if weights is not None:
            self.weights = aligned_zeros(self.weights.shape, self.weights.dtype)
            self.weights[:, V] = weights
        self.intercepts[0], self.intercepts[1] = intercept, 0
        self.clock |= {"scale": 1.0, "scale_sum": 0.0, "mean_count": 0.0, "l1_due": 0.0}

    def finished(self) -> Learner:
        self.clock["slowdown"] = 1.0  # Or `partial_fit` would learn nothing.
        return self

    def slow_down(self) -> bool:
        step = self.rule.eta0 / self.clock["slowdown"]
        if self.rule.name != "adaptive" or step <= SMALLEST_ADAPTIVE_STEP:
            return False
        self.clock["slowdown"] *= 5
        return True
