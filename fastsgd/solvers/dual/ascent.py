"""Passes of stochastic dual coordinate ascent, and the gap that they leave.

A weak penalty makes the plain method crawl, so a further L2 penalty ties the weights to an anchor,
which moves up to them after each pass. The intercept is a constant column that is anchored in the
same way, which leaves it free in the end. For a loss with kinks, settled rows are set aside.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fastsgd import constants
from fastsgd._kernels import sdca
from fastsgd._kernels.sdca import next_margin
from fastsgd.core.arrays import aligned_copy, aligned_zeros, inner
from fastsgd.core.regularization import Penalty, soft
from fastsgd.core.sums import DualState, RowSums, weighted
from fastsgd.core.threads import WORK_PER_THREAD, map_range, run_together, slices
from fastsgd.solvers.dual.hardness import hardness
from fastsgd.solvers.dual.levelling import level
from fastsgd.solvers.exact.gap import plane_bound
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.order import shuffle_runs
from fastsgd.solvers.sgd.replicas import Advance, merge

SHORT_PASS = 1 << 17  # Weights met, below which a call from Python costs as much as the pass.
LEAST_SAMPLE = 1024


def _add_share(total: np.ndarray, share: float, part: np.ndarray, start: int, stop: int) -> None:
    total[start:stop] += share * part[start:stop]


class Standing(NamedTuple):
    value: float  # Of the objective.
    gap: float  # As a share of it.
    bound: float | None = None  # A lower bound on the optimum. Without one, both are estimates.


class Ascent:
    """`sums` is (pull + tie * anchor) / (l2 + tie), where pull is -[X 1]' slopes / rows.

    After a pass, `weights` and `intercept` are its result. The next pass may change them in place.
    """

    def __init__(self, objective: Objective, seed: int) -> None:
        assert isinstance(objective.sums, RowSums)
        self.objective, self.data = objective, objective.sums
        data, targets, totals = self.data, self.data.targets, self.data.totals
        self.counted, self.seeds = targets.counted_rows(), np.random.default_rng(seed)
        self.duals = aligned_zeros((len(targets), targets.outputs))
        self.sums, self.centers = aligned_zeros(data.shape), objective.constant.copy()
        self.weights, self.intercept = self.sums[:-1], self.centers.copy()
        self.length = 1 + int(totals["nonzeros"] // totals["rows"])  # Of a typical row.
        self.kinked, tall = not data.loss.smooth, totals["rows"] > data.rows.n_columns
        eased, self.fade = constants.ANCHORS["tall" if tall else "wide", self.kinked]
        self.hardness = hardness(objective)
        self.tie = objective.l2 * max(self.hardness / eased - 1, 0.0)
        if not tall and targets.outputs > 1:
            self.tie = 0.0  # Moving the anchor would cost as much as the many passes themselves.
        self.anchor = np.zeros_like(self.weights) if self.tie else None
        # Under a strong penalty, a column as short as that would hardly move the intercept.
        least_bias = (
            (10 + constants.BIAS_STEP * totals["rows"])
            * objective.l2
            / objective.baseline.curvature(data.loss)
        )
        self.bias = max(constants.BIAS_SHARE * totals["squares"] / totals["rows"], least_bias)
        self.bias *= objective.fit_intercept
        self.relaxation = constants.RELAXATION if self.kinked or data.loss.joint else 1.0
        self.separating = self.hardness > (constants.EASY if self.kinked else constants.SDCA_SMOOTH)
        self.separating &= not tall
        self.restless, self.typical_move = self.counted[:0], 0.0
        self.margin, self.seen, self.passes = np.inf, 0.0, 0
        self._unit = Penalty(objective.l1 / objective.l2, 1.0)  # Under it, free sums are a pull.
        self.least_seen = min(max(self.hardness / constants.FIRST_HARDNESS, 1e-3), 1.0)

    def start_from(self, coefficients: np.ndarray, slopes: np.ndarray) -> None:
        """Take the share of these slopes that is best for the dual."""
        objective = self.objective
        pull = self.data.combine(weighted(self.data.targets, slopes)) / -self.data.total_weight
        excess = soft(pull[:-1], objective.l1)
        height = self.data.height(slopes) / self.data.total_weight
        strength = objective.l2 + self.tie
        share = min(max(height * strength / (inner(excess, excess) + 1e-300), 0), 1)
        self.duals[...], self.sums[...], self.seen = share * slopes, share / strength * pull, 1.0
        if self.tie:
            self.anchor = coefficients[:-1].copy()
            self.sums[:-1] += self.tie / strength * self.anchor
        self.centers = coefficients[-1] - self.bias * self.sums[-1]

    def shuffled(self, order: np.ndarray) -> np.ndarray:
        """In place."""
        longest = min(constants.RUN_VALUES // self.length, constants.LONGEST_RUN)
        run_length = max(min(longest, len(order) // constants.LEAST_RUNS), 1)
        shuffle_runs(order, run_length, int(self.seeds.integers(1 << 63)))
        return order

    def sweep(
        self, order: np.ndarray, threads: int = 1, advance: Advance = lambda rows: None
    ) -> tuple[np.ndarray, float]:
        """One step for each of these rows. Flags the unsettled ones, and gives the violations met.

        The result is the mean of some late iterates, which is far steadier than the last one.
        """
        self._chase(constants.CHASE_SHARE * len(order))
        before = self.duals[order] if self.separating else None
        count, unsettled = len(order), np.empty(len(order), bool)
        affordable = count * self.length // (constants.STEPS_PER_SNAPSHOT * len(self.sums))
        snapshots = min(max(affordable, 1), constants.SNAPSHOTS, 1 + count // 256)
        ends = [count - count * k // (2 * snapshots) for k in reversed(range(snapshots))]
        team = [
            self.sums,
            *(aligned_copy(self.sums) for _ in range(self._replicas(count, threads) - 1)),
        ]
        tally = {"violations": 0.0, "violators": 0.0}
        mean = self.sums if snapshots == 1 else np.zeros(self.sums.shape)
        intercept = np.zeros_like(self.centers)
        for first, last in zip([0, *ends], ends, strict=False):
            for met in self._share_out(team, order[first:last], unsettled[first:last], advance):
                tally = {key: tally[key] + met[key] for key in tally}
            self.seen = 1.0 if last == count else met["seen"]
            boost = 1 / max(self.seen, self.least_seen)
            intercept += (self.centers + self.bias * boost * self.sums[-1]) / snapshots
            if snapshots > 1:
                add = partial(_add_share, mean, boost / snapshots, self.sums)
                map_range(add, len(mean), mean.size, threads)
        if before is not None:
            moves = np.abs(self.duals[order] - before).max(axis=1)
            self.typical_move = (inner(moves, moves) / count) ** 0.5
            self.restless = order[moves > constants.RESTLESS * self.typical_move]
        self._conclude(mean[:-1], intercept)
        self.centers = intercept.copy()
        self._move_anchor(1)
        self.margin = next_margin(tally | {"seen": 1.0}, self.margin)
        self._stretch()
        self.objective.budget.spend(count / len(self.counted))
        unsettled |= not self.kinked
        return unsettled, tally["violations"]

    def epoch(self, order: np.ndarray, threads: int, advance: Advance) -> None:
        unsettled = self.sweep(order, threads, advance)[0]
        if np.count_nonzero(unsettled) <= constants.SETTLING_SHARE * len(order):
            self.settle(
                order[unsettled], min(self.hardness, constants.ROUND_EPOCHS), threads=threads
            )

    def settle(
        self, order: np.ndarray, epochs: float, rounds: bool = False, threads: int = 1
    ) -> None:
        """Passes over fewer and fewer of these rows, worth up to so many epochs.

        With `rounds`, all the rows are taken up again for as long as a pass is short.
        """
        steps, first = int(epochs * len(self.counted)), 0.0
        for _ in range(constants.ROUND_PASSES):
            if steps <= 0 or not len(order):
                return
            if self._is_short(len(order)) and self.seen == 1 and self.data.in_place:
                return self._settle_short(order, steps, rounds)
            steps -= len(order)
            unsettled, violations = self.sweep(self.shuffled(order), threads)
            order, first = order[unsettled], first or violations
            if violations <= constants.ROUND_DROP * first:
                return

    def standing(self, enough: float, unsettled: np.ndarray | None = None) -> Standing:
        """Tries for a proof only if the gap seems to be within `enough`.

        Given an array, it proves the gap whatever that is, and flags the unsettled counted rows.
        """
        objective, data, counted = self.objective, self.data, self.counted
        free, share = self._free_sums(), 1 / data.total_weight
        penalty = objective.penalty.value(self.weights)
        conjugate = objective.l2 * self._unit.conjugate(free) if self._apart(free) else penalty
        height = data.height(self.duals) * share
        tilt = -(objective.l2 + self.tie) * self.sums[-1] * objective.fit_intercept
        # The bound, if the intercept were fixed where it is.
        nearly = height - conjugate + float(tilt @ self.intercept)
        look = partial(data.inspect, self.weights, self.intercept, self.duals)
        stride = min(len(counted) // LEAST_SAMPLE + 1, constants.SAMPLE_STRIDE)
        if unsettled is None and stride > 1:
            sample = counted[::stride].copy()
            gap = look(sample, True) / data.targets.take(sample).total_weight()
            if self._apart(free):
                gap += penalty + conjugate - objective.l2 * inner(free, self.weights)
            if not (distance := objective.relative(gap, nearly)) <= enough:
                return Standing(nearly + gap, distance)
        value = look(counted, False, self.margin, unsettled) * share + penalty
        objective.budget.spend(1)
        distance = objective.relative(min(value - nearly, value), nearly)
        if unsettled is None and not distance <= enough:
            return Standing(value, distance)
        bound = self._bound(height, free, tilt, max(enough, distance), stride)
        return Standing(value, objective.relative(value - bound, bound), bound)

    def _bound(
        self, height: float, free: np.ndarray, tilt: np.ndarray, gap: float, stride: int
    ) -> float:
        l2, total = self.objective.l2, self.data.total_weight
        if tilt.any():
            samples = [self.counted[::step].copy() for step in (stride, stride // 4) if step > 1]
            # Cutting the slopes of a few rows by this share adds little to the gap.
            mild = min(2 * (gap / (1 + self.hardness)) ** 0.5, 0.5)
            choices = [*samples, self.counted]
            levelled = level(self.data, self.duals, tilt * total, choices, 1 / (l2 * total), mild)
            if levelled is None:
                return 0.0
            height, change = height + levelled[0] / total, levelled[1][:-1]
            free = np.add(change, free, out=change)
        return l2 * plane_bound(self._unit, height / l2, free)

    def _apart(self, free: np.ndarray) -> bool:
        """Whether the weights are other than those that the duals give."""
        return not np.may_share_memory(free, self.weights)

    def _free_sums(self) -> np.ndarray:
        """What `sums` would be without the anchor."""
        if self.anchor is None:
            return self.sums[:-1]
        return self.sums[:-1] + self.tie / self.objective.l2 * (self.sums[:-1] - self.anchor)

    def _is_short(self, count: int) -> bool:
        return (count * self.length + bool(self.tie) * len(self.sums)) * len(
            self.centers
        ) < SHORT_PASS

    def _replicas(self, count: int, threads: int) -> int:
        """Each takes steps as many times shorter, which only an easy problem can afford."""
        work = count * self.length
        if threads == 1:
            return 1
        useful = min(
            work * len(self.centers) // WORK_PER_THREAD // constants.SNAPSHOTS,
            work // (constants.STEPS_PER_SNAPSHOT * len(self.sums)),
            constants.REPLICA_HARDNESS / (self.hardness + 1e-300),
        )
        return max(int(min(threads, useful)), 1)

    def _settings(self, replicas: int = 1) -> dict[str, float]:
        strength, total = self.objective.l2 + self.tie, self.data.total_weight
        return {
            "reach": replicas / (strength * total),
            "threshold": self.objective.l1 / strength,
            "bias": self.bias,
            "relaxation": self.relaxation if self.passes >= constants.PLAIN_PASSES else 1.0,
            "margin": self.margin,
            "growth": replicas / total,
            "least_seen": self.least_seen,
            "noise": 1e-9 * (self.objective.constant_loss if self.data.targets.regression else 1),
        }

    def _share_out(
        self, team: list[np.ndarray], order: np.ndarray, unsettled: np.ndarray, advance: Advance
    ) -> list[dict[str, float]]:
        """Each replica of `sums` steps as if the others did likewise, so their mean is safe."""
        settings, size = (
            self._settings(len(team)),
            1 + (1 << 20) // (self.length * len(self.centers)),
        )

        def share(k: int) -> dict[str, float]:
            tally = {"seen": self.seen, "violations": 0.0, "violators": 0.0}
            state = self.duals, team[k], self.centers, settings
            for start, stop in slices(
                len(order) * k // len(team), len(order) * (k + 1) // len(team), size
            ):
                tally = self.data.ascend(
                    order[start:stop],
                    DualState(*state),
                    tally,
                    unsettled[start:stop].view(np.uint8),
                )
                advance(stop - start)
            return tally

        tallies = run_together([partial(share, k) for k in range(len(team))])
        if len(team) > 1:
            merge(team, len(team))
        return tallies

    def _settle_short(self, order: np.ndarray, steps: int, rounds: bool) -> None:
        count = len(order)
        if rounds and self._is_short(len(self.counted)):
            order = np.concatenate([order, np.setdiff1d(self.counted, order, True)])
            steps = max(steps, SHORT_PASS // (self.length * len(self.centers)))
        state = self.duals, self.sums, self.centers, self._settings(), self.anchor
        tie_share, seed = (
            self.tie / (self.objective.l2 + self.tie),
            int(self.seeds.integers(1 << 63)),
        )
        passes, self.margin = sdca.settle(
            self.data.rows,
            self.data.targets,
            self.data.loss.as_struct(),
            order,
            count,
            *state,
            tie_share,
            steps if len(order) > count else min(steps, constants.ROUND_PASSES * count),
            seed,
        )
        self._conclude(
            self.sums[:-1] if self.anchor is None else self.anchor,
            self.centers.copy(),
            self.anchor is None,
        )
        self._move_anchor(passes)
        self._stretch()
        self.objective.budget.spend(steps / len(self.counted))

    def _conclude(self, sums: np.ndarray, intercept: np.ndarray, shrink: bool = True) -> None:
        if self.objective.l1 and shrink:
            sums = soft(sums, self.objective.l1 / (self.objective.l2 + self.tie))
        elif self.tie:  # The anchor's move changes `sums`.
            sums = sums.copy()
        self.weights, self.intercept = sums, intercept

    def _chase(self, steps: float) -> None:
        """Extra passes over the rows that moved most, such as twins with opposite labels.

        Their duals have a long way to go, and until they arrive, each step disturbs all the others.
        """
        order, self.restless = self.restless, self.restless[:0]
        for _ in range(int(min(self.hardness, constants.CHASE_PASSES))):
            if not 0 < len(order) <= steps:
                return
            before, steps = self.duals[self.shuffled(order)], steps - len(order)
            self._share_out([self.sums], order, np.empty(len(order), bool), lambda rows: None)
            moves = np.abs(self.duals[order] - before).max(axis=1)
            order = order[moves > constants.RESTED * self.typical_move]

    def _stretch(self) -> None:
        """Under the hinge, the rows on the margin are scattered about it, and half of them pay.

        Stretching the scores lifts them clear. It is worth the penalty until only as large a share
        of them pays as their slopes are large on average.
        """
        if not (self.separating and self.kinked and self.data.loss.margin and self.margin < 0.1):
            return
        sizes = np.abs(self.duals)
        share = float(np.mean(sizes, where=(sizes > 0) & (sizes < 1))) if sizes.any() else 1.0
        if share < 0.5:
            factor = 1 - ndtri(share) * self.margin / 2
            self.weights, self.intercept = factor * self.weights, factor * self.intercept

    def _move_anchor(self, passes: int) -> None:
        self.passes += passes
        if self.anchor is None:
            return
        l2, free = self.objective.l2, self._free_sums()
        tie = self.tie * self.fade**passes if self.tie > 0.05 * l2 else 0.0
        self.sums[-1] *= (l2 + self.tie) / (l2 + tie)
        self.sums[:-1] = (l2 * free + tie * self.weights) / (l2 + tie)
        self.anchor, self.tie = self.weights.copy() if tie else None, tie
