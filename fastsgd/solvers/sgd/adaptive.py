"""SGD with a step size for each weight: `auto`, `adagrad` and `ftrl`."""

import math
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from fastsgd._kernels import adaptive_sgd as compiled
from fastsgd.constants import INHERITED_ROWS, MOST_INHERITED
from fastsgd.core.arrays import aligned_copy
from fastsgd.core.centering import Centering
from fastsgd.core.targets import Batch
from fastsgd.solvers.sgd.learner import Learner, Tally, Views

# What each rule adds to the root of the summed squared gradients.
RULES = {"auto": 0.0, "adagrad": 1e-10, "ftrl": 1.0}
SLOTS = ("value", "paid", "history", "lag")
WEIGHT, PAID, HISTORY, LAG = range(4)
# The part of the clock that only `partial_fit` moves, as it starts.
FORGETTING = {"inherited": 0.0, "gain": 1.0, "mean_gain": 1.0, "blend": 0.0}


class AdaptiveSGD(Learner):
    CLOCK: ClassVar = {"l2_due": 0.0} | FORGETTING

    def record_shape(self, dtype: np.dtype) -> tuple[int, int]:
        return len(SLOTS), self.problem.outputs

    @property
    def can_center(self) -> bool:
        return self.function.editable and self.rule.name == "auto" and self.problem.fit_intercept

    def run(self, batch: Batch, tally: Tally, prefetch: bool = False) -> Tally:
        order, workspace = batch.counted, self._workspace(batch)
        while True:
            done, self.clock, self.stream.evidence, self.statistics, tally = compiled.run(
                batch.rows, batch.targets, order, self.weights, self.intercepts,
                self._scratch(), self._problem_struct(prefetch), self._rule_struct(), self.clock,
                self.stream.evidence, self.statistics, tally, **workspace,
            )  # fmt: skip
            if done == len(order):
                return tally
            order = order[done:]
            self._fold()

    def views(self) -> Views:
        return {
            "weights": dict(zip(SLOTS, self._linear(self.weights).swapaxes(0, 1), strict=True)),
            "intercept": dict(zip(("value", "history", "lag"), self.intercepts, strict=True)),
        }

    def monitored(self, records: np.ndarray) -> np.ndarray:
        return self._mean(self._linear(records))

    def read_out(self, records: np.ndarray) -> np.ndarray:
        weights = self._mean(records := self._linear(records))
        if not (self.clock["mean_count"] and self._rule_struct()["late_weighted"]):
            return weights
        # A mean has no zeros, so the penalty decides which weights survive. It also clears
        # those of a warm start that no row has touched.
        if self.clock["l1_due"]:
            survives = self._settled(records, weights) != 0
            weights *= (
                survives | (records[:, HISTORY] == 0) if self.clock["inherited"] else survives
            )
        if self.problem.penalty.l1 or self.problem.penalty.l2:
            weights *= (records[:, HISTORY] != 0) | (records[:, PAID] != 0)
        return weights

    def own_intercept(self) -> np.ndarray:
        return self.intercepts[0] - self.intercepts[2] * self._lag_share()

    def restart(self, weights: np.ndarray | None, intercept: np.ndarray) -> None:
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
        if self.clock["inherited"] and self._rule_struct()["late_weighted"]:
            # They stand for the mean so far, which the long first steps then hardly disturb.
            self.clock["mean_count"] = self.clock["mean_gain"] * compiled.late_count(
                self.clock["steps"]
            )

    def inherit(self, rows: float) -> None:
        super().inherit(rows)
        steps, penalty = rows or INHERITED_ROWS, self.problem.penalty
        self.clock |= {"steps": steps, "l1_due": steps * penalty.l1, "l2_due": steps * penalty.l2}
        self.clock["inherited"] = min(max(steps**0.5 / 4, 1.0), MOST_INHERITED)

    def trust_weights(self, largest_values: Callable[[], np.ndarray]) -> None:
        """Show the rule each column's largest value, or it would distrust the given weights."""
        if floor := self._history_floor():
            largest, history = largest_values(), self.weights[:, HISTORY]
            np.maximum(history, (floor * largest * largest)[:, None], out=history)

    def center(self, centering: Centering) -> None:
        self.weights, self.centering = aligned_copy(self.weights), centering
        moved = centering.columns
        self.intercepts[0] += centering.shift(self.weights[moved, WEIGHT])
        self.intercepts[2] += centering.shift(self.weights[moved, LAG])
        self.weights[moved, HISTORY] /= 1 + centering.distances[:, None] ** 2

    def finished(self) -> Learner:
        """The same model as a learner of the rows as they are. It takes over the weights."""
        if (centering := self.centering) is None:
            return self
        plain, moved, floor = self.copy(True), centering.columns, self._history_floor()
        plain.centering = None
        plain.intercepts[0] -= centering.shift(self.weights[moved, WEIGHT])
        plain.intercepts[2] = (plain.intercepts[0] - self.intercept()) * self.clock["mean_count"]
        # Raw values are larger than any it has met, which would make it distrust these weights.
        sizes = abs(centering.centers[:, None]) + np.sqrt(self.weights[moved, HISTORY] / floor)
        plain.weights[moved, HISTORY] = floor * sizes**2
        return plain

    def _workspace(self, batch: Batch) -> dict[str, object]:
        """What the kernel needs to know about a prediction function that is not linear."""
        return {}

    def _linear(self, records: np.ndarray) -> np.ndarray:
        """The part of some records that is columns x slots x outputs."""
        return records

    def _rule_struct(self) -> dict[str, float]:
        rule, eta0 = self.rule, self.rule.eta0 or 1.0  # It may be 0 where the kernel ignores it.
        half_life = rule.half_life if self.stream.flowing else None
        late_weighted = rule.name == "auto" and not rule.average
        return {
            "scale_free": rule.name == "auto",
            "refresh": rule.name == "ftrl",
            "late_weighted": late_weighted,
            "watchful": late_weighted and self.stream.flowing and not half_life,
            "fresh_until": self.stream.fresh_until,
            "fading": 2 ** (1 / half_life) if half_life else 1.0,
            "damping": 1 / eta0,
            "offset": RULES[rule.name] / eta0,
            "average_from": rule.average_from,
        }

    def _step_units(self) -> tuple[float, float, float]:
        return compiled.step_units(self._problem_struct(), self._rule_struct(), self.statistics)

    def _history_floor(self) -> float:
        return self._step_units()[2]

    def _fold(self) -> None:
        """Take the gains back down, in new weights so that a batch can be undone."""
        clock = self.clock
        # Powers of 2 change no digit. A gain that has grown stays at 2 or more, which shows that.
        step, mean = (2.0 ** min(2 - math.frexp(clock[g])[1], 0) for g in ("gain", "mean_gain"))
        self.weights = aligned_copy(self.weights)
        factors = {"paid": step, "paid_until": step, "history": step, "lag": mean}
        for views in self.views().values():
            for name in views.keys() & factors.keys():
                views[name] *= factors[name]
        clock |= {name: step * clock[name] for name in ("gain", "l1_due", "l2_due", "inherited")}
        clock |= {name: mean * clock[name] for name in ("mean_gain", "mean_count")}

    def _lag_share(self) -> float:
        """The model is the iterate less this much of the lag."""
        return (1 - self.clock["blend"]) / (self.clock["mean_count"] or 1.0)

    def _mean(self, records: np.ndarray) -> np.ndarray:
        if self.clock["mean_count"]:
            return records[:, WEIGHT] - records[:, LAG] * self._lag_share()
        return self._settled(records, records[:, WEIGHT])

    def _settled(self, records: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weights after paying the penalty that fell due since each was last touched."""
        l1_due, l2_due = self.clock["l1_due"], self.clock["l2_due"]
        if not (l1_due or l2_due):
            return weights.copy()
        damping, offset, _ = self._step_units()
        inertia = damping * records[:, HISTORY] + offset
        pull = inertia * weights + records[:, PAID]
        pull -= np.minimum(np.maximum(pull, -l1_due), l1_due)
        return pull / (inertia + (l2_due + float(np.finfo(records.dtype).tiny)))
