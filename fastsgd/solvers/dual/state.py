"""The dual variables of SDCA, and plain steps on them.

It maximises the dual of: mean loss + l1 |w|_1 + l2 / 2 |w|^2 (Shalev-Shwartz and Zhang). The
intercept is a constant column whose penalty pulls it to a centre, not to 0. That centre follows
it, which leaves it free in the end.
"""

from functools import partial

import numpy as np

from fastsgd import constants
from fastsgd.core.arrays import aligned_copy, aligned_zeros, inner
from fastsgd.core.regularization import soft
from fastsgd.core.sums import DualState, RowSums, Struct, weighted
from fastsgd.core.threads import WORK_PER_THREAD, run_together, slices
from fastsgd.solvers.dual.hardness import hardness
from fastsgd.solvers.dual.proximal import ProximalPoint
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.sgd.replicas import Advance, merge


class Duals:
    """`slopes` has one dual for each row and output, and `sums` is what they add up to."""

    def __init__(self, objective: Objective, precise: bool = False) -> None:
        """`precise` says that there is a long way to go, to a tight tolerance."""
        assert isinstance(objective.sums, RowSums)
        self.objective, self.data = objective, objective.sums
        data, totals, l2 = self.data, self.data.totals, objective.l2
        self.counted, self.hardness = data.targets.counted_rows(), hardness(objective)
        self.slopes = aligned_zeros((len(data.targets), data.targets.outputs))
        self.sums, self.centers = aligned_zeros(data.shape), objective.constant.copy()
        shape, kinked = self.sums[:-1].shape, not data.loss.smooth
        self.proximal = ProximalPoint.of(l2, self.hardness, shape, self.tall, kinked, precise)
        # Successive over-relaxation: each step goes a little past the best one.
        self.relaxation = constants.RELAXATION if precise and kinked else 1.0
        # Under a strong penalty, a column as short as its share would hardly move the intercept.
        least_bias = constants.BIAS_ROUNDS * l2 / objective.baseline.curvature(data.loss)
        bias = max(constants.BIAS_SHARE * totals["squares"] / totals["rows"], least_bias)
        self.bias = bias * objective.fit_intercept  # The square of that column's value.
        keeps_squares = precise and data.in_place and data.rows.ones is None  # 8 bytes a row.
        self.squares = np.zeros(len(data.targets)) if keeps_squares else None
        self.margin = np.inf  # A row with more leeway is settled: see shrinking.py.
        self.seen = 0.0  # The share of the rows that the first pass has met.

    @property
    def tall(self) -> bool:
        return self.data.totals["rows"] > self.data.rows.n_columns

    @property
    def row_length(self) -> int:
        return 1 + int(self.data.totals["nonzeros"] // self.data.totals["rows"])

    @property
    def least_seen(self) -> float:
        """Online dual ascent: a first pass solves the problem of the rows so far, if it is easy."""
        return min(max(self.hardness / constants.FIRST_HARDNESS, 1e-3), 1.0)

    def start_from(self, coefficients: np.ndarray, slopes: np.ndarray) -> None:
        """Take the share of these slopes that is best for the dual."""
        data, strength = self.data, self.proximal.strength
        pull = data.combine(weighted(data.targets, slopes)) / -data.total_weight
        excess, height = soft(pull[:-1], self.objective.l1), data.height(slopes) / data.total_weight
        share = min(max(height * strength / (inner(excess, excess) + 1e-300), 0), 1)
        self.slopes[...], self.sums[...], self.seen = share * slopes, share / strength * pull, 1.0
        self.proximal.start_at(coefficients[:-1], self.sums)
        self.centers = coefficients[-1] - self.bias * self.sums[-1]

    def weights_of(self, sums: np.ndarray) -> np.ndarray:
        """From the columns' sums. They are `sums` itself, unless that is about to change."""
        if l1 := self.objective.l1:
            return soft(sums, l1 / self.proximal.strength)
        return sums.copy() if self.proximal.tie else sums

    def team(self, count: int, threads: int) -> list[np.ndarray]:
        """`sums`, and a replica for each further thread that a pass over `count` rows can use.

        As in CoCoA+, each takes steps as many times shorter, which only an easy problem can afford.
        """
        work = count * self.row_length
        useful = min(
            work * len(self.centers) // WORK_PER_THREAD // constants.SNAPSHOTS,
            work // (constants.STEPS_PER_SNAPSHOT * len(self.sums)),
            constants.REPLICA_HARDNESS / (self.hardness + 1e-300),
        )
        return [self.sums, *(aligned_copy(self.sums) for _ in range(int(min(threads, useful)) - 1))]

    def step_through(
        self, order: np.ndarray, team: list[np.ndarray], unsettled: np.ndarray, advance: Advance
    ) -> Struct:
        """One step for each of these rows. Flags the unsettled, and tallies the violations."""
        settings, count = self.settings(len(team)), len(team)
        size = 1 + (1 << 20) // (self.row_length * len(self.centers))

        def share(k: int) -> Struct:
            tally = {"seen": self.seen, "violations": 0.0, "violators": 0.0}
            state = DualState(self.slopes, team[k], self.centers, settings, self.squares)
            for start, stop in slices(len(order) * k // count, len(order) * (k + 1) // count, size):
                flags = unsettled[start:stop].view(np.uint8)
                tally = self.data.ascend(order[start:stop], state, tally, flags)
                advance(stop - start)
            return tally

        tallies = run_together([partial(share, k) for k in range(count)])
        if count > 1:
            merge(team, count)
        self.seen = tallies[-1]["seen"]
        return {key: sum(tally[key] for tally in tallies) for key in tallies[0]}

    def settings(self, replicas: int = 1) -> Struct:
        """Of the kernel: see _kernels/sdca.pyx."""
        strength, total = self.proximal.strength, self.data.total_weight
        return {
            "reach": replicas / (strength * total),
            "threshold": self.objective.l1 / strength,
            "bias": self.bias,
            "relaxation": self.relaxation,
            "margin": self.margin,
            "growth": replicas / total,
            "least_seen": self.least_seen,
            "noise": 1e-9 * (self.objective.constant_loss if self.data.targets.regression else 1),
        }
