"""Stochastic dual coordinate ascent.

The intercept is a constant column whose penalty is re-centred on it after each pass, which leaves
it free in the end. For a loss with kinks, rows whose slopes have settled are set aside.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fastsgd.core.arrays import aligned_zeros, inner
from fastsgd.core.regularizer import soft
from fastsgd.core.sums import RowSums, group_flows, slope_groups, weighted
from fastsgd.core.threads import slices
from fastsgd.solvers.exact.gap import levelling_scales, plane_bound
from fastsgd.solvers.exact.objective import Objective, Plan, State, Step
from fastsgd.solvers.order import shuffle

BIAS_SHARE = 0.1  # Of a typical row's squared length.
SNAPSHOTS = 8
TAIL = 0.25
MARGIN = 3.0  # In typical violations.
WORK = 1.0
MOST_PASSES = 50


def iterate(objective: Objective, state: State | None, plan: Plan) -> Iterator[Step]:
    """Starts from slopes of 0 if there is no state."""
    ascent = Ascent(objective, plan.seed)
    if state is not None:
        ascent.start_from(state)
    kinked = objective.sums.loss.traits.curvature is None
    return ascent.with_shrinking() if kinked else ascent.by_epochs(plan.tol)


class Ascent:
    def __init__(self, objective: Objective, seed: int) -> None:
        assert isinstance(objective.sums, RowSums)
        self.objective, self.data = objective, objective.sums
        rows, targets = self.data.rows, self.data.targets
        self.counted, self.seeds = targets.counted_rows(), np.random.default_rng(seed)
        self.records = aligned_zeros((rows.n_rows, targets.outputs + 1))
        self.sums, self.centers = aligned_zeros(self.data.shape), objective.constant.copy()
        self.settings = {
            "reach": 1 / (objective.l2 * self.data.total_weight),
            "threshold": objective.l1 / objective.l2,
            "bias": BIAS_SHARE * (rows.squares / rows.n_rows or 1.0) * objective.fit_intercept,
            "margin": np.inf,
        }

    def start_from(self, state: State) -> None:
        """Take the share of the state's slopes that is best for the dual."""
        slopes = self.data.slopes(state.point)
        sums = self.data.combine(weighted(self.data.targets, slopes)) * -self.settings["reach"]
        weights = soft(sums[:-1], self.settings["threshold"])
        height = self.data.height(slopes) / self.data.total_weight
        share = min(max(height / (self.objective.l2 * inner(weights, weights) + 1e-300), 0), 1)
        self.records[:, :-1], self.sums[...] = share * slopes, share * sums
        self.centers = state.coefficients[-1] - self.settings["bias"] * self.sums[-1]

    def by_epochs(self, tol: float) -> Iterator[Step]:
        """Proves a gap only when the gaps met during the epoch suggest that it is small enough."""
        objective, share = self.objective, 1 / self.data.total_weight
        order, earlier, correction = self.counted, np.inf, 1.0
        while True:
            tally, coefficients = self._pass(order)
            penalty = objective.regularizer.penalty.value(coefficients[:-1])
            value = (tally["loss"] + np.log(tally["product"])) * share + penalty
            met = tally["gap"] * share
            # What was met stands for the middle of the epoch.
            expected, earlier = met * min(met / earlier or 1.0, 1.0) ** 0.5, met + 1e-300
            distance = objective.relative(correction * expected, value)
            if distance > tol:
                yield Step(coefficients, value, size=distance)
                continue
            step = self._proven(coefficients)
            yield step
            assert step.bound is not None
            correction = min(0.7 * (step.value - step.bound) / (expected + 1e-300), 10.0)

    def with_shrinking(self) -> Iterator[Step]:
        """An iteration is about an epoch's work on the unsettled rows, then a look at all."""
        order, leeways = self.counted.copy(), np.full(self.data.rows.n_rows, np.inf)
        while True:
            work = 0
            for _ in range(MOST_PASSES):
                tally, coefficients = self._pass(order)
                typical = (tally["violations"] / max(tally["violators"], 1)) ** 0.5
                self.settings["margin"] = MARGIN * typical
                work, order = work + len(order), order[: tally["kept"]]
                if work >= WORK * len(self.counted) or not tally["violators"]:
                    break
            yield self._proven(coefficients, leeways)
            order = np.flatnonzero(leeways <= self.settings["margin"]).astype(np.int32)

    def _pass(self, order: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
        """Also gives the mean of some late iterates, which is far steadier than the last one."""
        data, count = self.data, len(order)
        shuffle(order, int(self.seeds.integers(1 << 63)))
        stored = 1 + data.rows.n_stored // data.rows.n_rows
        snapshots = min(max(count * stored // (8 * len(self.sums)), 1), SNAPSHOTS, 1 + count // 64)
        ends = [count - int(TAIL * count * k / snapshots) for k in reversed(range(snapshots))]
        tally = {"loss": 0.0, "product": 1.0, "gap": 0.0, "violations": 0, "violators": 0, "kept": 0}
        run = partial(data.ascend, order)
        size = 1 + (1 << 20) // (stored * data.targets.outputs)
        mean = np.zeros(self.sums.shape)
        for first, last in zip([0, *ends], ends, strict=False):
            for start, stop in slices(first, last, size):
                tally = run(start, stop, self.records, self.sums, self.centers, self.settings, tally)
            mean += self.sums
        if snapshots > 1:
            mean /= snapshots
        mean[-1] = self.centers + self.settings["bias"] * mean[-1]
        self.centers = mean[-1].copy()
        if self.objective.l1:
            mean[:-1] = soft(mean[:-1], self.settings["threshold"])
        return tally, mean

    def _proven(self, coefficients: np.ndarray, leeways: np.ndarray | None = None) -> Step:
        data = self.data
        loss = data.inspect(coefficients, self.records, leeways)
        value = loss / data.total_weight + self.objective.regularizer.penalty.value(coefficients[:-1])
        return Step(coefficients, value, bound=self._bound())

    def _bound(self) -> float:
        data, slopes = self.data, self.records[:, :-1].copy()
        pull = self.objective.l2 * self.sums[:-1]
        if self.objective.fit_intercept:
            # The slopes must add up to 0. They nearly do, so a few rows can usually mend it.
            tilt = weighted(data.targets, slopes).sum(axis=0)
            for count in (len(slopes) // 16 + 1, len(slopes)):
                targets, head = data.targets.take(slice(count)), slopes[:count]
                scales = levelling_scales(group_flows(targets, head), tilt)
                if scales is not None and (scales.min() > 0.99 or count == len(slopes)):
                    break
            else:
                return 0.0
            cuts = head * (1 - scales)[slope_groups(targets, head), None]
            head -= cuts
            pull += data.combine(weighted(targets, cuts / data.total_weight))[:-1]
        return plane_bound(self.objective, data.height(slopes) / data.total_weight, pull)
