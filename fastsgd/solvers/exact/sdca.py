"""Stochastic dual coordinate ascent.

A weak penalty makes the plain method crawl, so a further L2 penalty ties the weights to an anchor,
which moves up to them after each pass. The intercept is a constant column that is anchored in the
same way, which leaves it free in the end. For a loss with kinks, settled rows are set aside.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fastsgd.constants import (
    BIAS_SHARE,
    LEAST_RUNS,
    LONGEST_RUN,
    ROUND_DROP,
    ROUND_EPOCHS,
    ROUND_PASSES,
    RUN_VALUES,
    SETTLED_LEEWAY,
    SNAPSHOTS,
    TALL_FADE,
    TALL_HARDNESS,
    TALL_KINKED_FADE,
    WIDE_FADE,
    WIDE_HARDNESS,
)
from fastsgd.core.arrays import aligned_zeros, inner
from fastsgd.core.regularization import soft
from fastsgd.core.sums import RowSums, group_flows, slope_groups, weighted
from fastsgd.core.threads import slices
from fastsgd.solvers.exact.gap import levelling_scales, plane_bound
from fastsgd.solvers.exact.objective import ExactSettings, Objective, State, Step
from fastsgd.solvers.order import shuffle_runs


def hardness(objective: Objective) -> float:
    """Mean |x|^2 * curvature / (rows * l2). The epochs of plain SDCA grow in step with it."""
    assert isinstance(objective.sums, RowSums)
    rows = objective.sums.rows
    return rows.squares / rows.n_rows * _curvature(objective) / (rows.n_rows * objective.l2)


def _curvature(objective: Objective) -> float:
    """A typical one. That of a kink is taken over the distance that scores must travel."""
    loss = objective.sums.loss
    if loss.power:
        return loss.slope_unit(objective.constant[0])
    if loss.curvature is None:
        return 1.0 if loss.margin else 1 / (objective.constant_loss or 1.0)
    return loss.curvature


def iterate(objective: Objective, state: State | None, settings: ExactSettings) -> Iterator[Step]:
    """Starts from slopes of 0 if there is no state."""
    ascent = Ascent(objective, settings.seed)
    if state is not None:
        ascent.start_from(state)
    return ascent.with_shrinking() if ascent.kinked else ascent.by_epochs(settings.tol)


class Ascent:
    """`sums` is (pull + tie * anchor) / (l2 + tie), where pull is -[X 1]' slopes / rows."""

    def __init__(self, objective: Objective, seed: int) -> None:
        assert isinstance(objective.sums, RowSums)
        self.objective, self.data = objective, objective.sums
        rows, targets, loss = self.data.rows, self.data.targets, self.data.loss
        self.counted, self.seeds = targets.counted_rows(), np.random.default_rng(seed)
        self.records = aligned_zeros((rows.n_rows, targets.outputs + 1))
        self.sums, self.centers = aligned_zeros(self.data.shape), objective.constant.copy()
        self.kinked, tall = not loss.smooth, rows.n_rows > rows.n_columns
        eased = TALL_HARDNESS if tall else WIDE_HARDNESS
        self.fade = (TALL_KINKED_FADE if self.kinked else TALL_FADE) if tall else WIDE_FADE
        self.anchor: np.ndarray | float = 0.0
        self.tie = objective.l2 * max(hardness(objective) / eased - 1, 0.0)
        if not tall and (self.kinked or targets.outputs > 1):
            self.tie = 0.0
        # Under a strong penalty, a column as short as that would hardly move the intercept.
        least_bias = (10 + 0.01 * rows.n_rows) * objective.l2 / _curvature(objective)
        self.bias = max(BIAS_SHARE * rows.squares / rows.n_rows, least_bias)
        self.bias *= objective.fit_intercept
        self.relaxation = 1.3 if self.kinked or targets.outputs > 1 else 1.0
        self.margin = np.inf

    def start_from(self, state: State) -> None:
        """Take the share of the state's slopes that is best for the dual."""
        objective, slopes = self.objective, self.data.slopes(state.point)
        pull = self.data.combine(weighted(self.data.targets, slopes)) / -self.data.total_weight
        excess = soft(pull[:-1], objective.l1)
        height = self.data.height(slopes) / self.data.total_weight
        strength = objective.l2 + self.tie
        share = min(max(height * strength / (inner(excess, excess) + 1e-300), 0), 1)
        self.anchor = state.coefficients[:-1]
        self.records[:, :-1], self.sums[...] = share * slopes, share / strength * pull
        self.sums[:-1] += self.tie / strength * self.anchor
        self.centers = state.coefficients[-1] - self.bias * self.sums[-1]

    def by_epochs(self, tol: float) -> Iterator[Step]:
        """Proves a gap only when the gaps met during the epoch suggest that it is small enough."""
        objective, share = self.objective, 1 / self.data.total_weight
        earlier, correction = np.inf, 1.0
        while True:
            tally, coefficients = self._pass(self.counted)
            penalty = objective.penalty.value(coefficients[:-1])
            value = (tally["loss"] + np.log(tally["product"])) * share + penalty
            met = tally["gap"] * share  # It stands for the middle of the epoch.
            expected, earlier = met * min(met / earlier or 1.0, 1.0), met + 1e-300
            if (distance := objective.relative(correction * expected, value)) > tol:
                yield Step(coefficients, value, size=distance)
                continue
            step = self._proven(coefficients)
            yield step
            assert step.bound is not None
            correction = 0.7 * (step.value - step.bound) / (expected + 1e-300)

    def with_shrinking(self) -> Iterator[Step]:
        """An iteration is a round of passes over the unsettled rows, then a look at all."""
        order, leeways = self.counted, np.full(self.data.rows.n_rows, np.inf)
        while True:
            work, first = ROUND_EPOCHS * len(self.counted), 0.0
            for _ in range(ROUND_PASSES):
                tally, coefficients = self._pass(order)
                if tally["violators"]:
                    self.margin = SETTLED_LEEWAY * (tally["violations"] / tally["violators"]) ** 0.5
                work, order = work - len(order), order[: int(tally["kept"])]
                first = first or tally["violations"]
                if work <= 0 or tally["violations"] <= ROUND_DROP * first:
                    break
            yield self._proven(coefficients, leeways)
            order = np.flatnonzero(leeways <= min(self.margin, 1e300)).astype(np.int32)

    def _pass(self, order: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
        """Also gives the mean of some late iterates, which is far steadier than the last one."""
        data, count, strength = self.data, len(order), self.objective.l2 + self.tie
        stored = 1 + data.rows.n_stored // data.rows.n_rows
        run_length = min(RUN_VALUES // stored, LONGEST_RUN, count // LEAST_RUNS)
        shuffle_runs(order, max(run_length, 1), int(self.seeds.integers(1 << 63)))
        snapshots = min(max(count * stored // (8 * len(self.sums)), 1), SNAPSHOTS, 1 + count // 256)
        ends = [count - count * k // (2 * snapshots) for k in reversed(range(snapshots))]
        settings = {
            "reach": 1 / (strength * data.total_weight),
            "threshold": self.objective.l1 / strength,
            "bias": self.bias,
            "relaxation": self.relaxation,
            "margin": self.margin,
        }
        tally: dict[str, float] = {"loss": 0, "product": 1, "gap": 0, "kept": 0}
        tally |= {"violations": 0, "violators": 0}
        run = partial(data.ascend, order)
        mean, size = self.sums, 1 + (1 << 20) // (stored * data.targets.outputs)
        for first, last in zip([0, *ends], ends, strict=False):
            for start, stop in slices(first, last, size):
                tally = run(start, stop, self.records, self.sums, self.centers, settings, tally)
            mean = np.add(mean, self.sums, out=mean) if first else self.sums.copy()
        if snapshots > 1:
            mean /= snapshots
        mean[-1] = self.centers + self.bias * mean[-1]
        if self.objective.l1:
            mean[:-1] = soft(mean[:-1], settings["threshold"])
        self._move_anchor(mean)
        return tally, mean

    def _move_anchor(self, coefficients: np.ndarray) -> None:
        self.centers = coefficients[-1].copy()
        if not self.tie:
            return
        l2, pull = self.objective.l2, self._pull()
        tie = self.tie * self.fade if self.tie > 0.05 * l2 else 0.0
        self.sums[-1] *= (l2 + self.tie) / (l2 + tie)
        self.sums[:-1] = (pull + tie * coefficients[:-1]) / (l2 + tie)
        self.anchor, self.tie = coefficients[:-1], tie

    def _pull(self) -> np.ndarray:
        pull = (self.objective.l2 + self.tie) * self.sums[:-1]
        return pull - self.tie * self.anchor if self.tie else pull

    def _proven(self, coefficients: np.ndarray, leeways: np.ndarray | None = None) -> Step:
        data = self.data
        loss = data.inspect(coefficients, self.records, leeways)
        penalty = self.objective.penalty.value(coefficients[:-1])
        return Step(coefficients, loss / data.total_weight + penalty, bound=self._bound())

    def _bound(self) -> float:
        data, slopes, pull = self.data, self.records[:, :-1].copy(), self._pull()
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
