"""Threads that each train a replica on a share of the rows, merged at fixed points.

Sharing one set of weights is slower on skewed columns, whose cache lines bounce between cores,
and would not be reproducible. A replica's schedule follows its own steps, not everyone's: under a
1/t schedule the mean of the replicas then moves about as far as one learner would on all the rows.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.core.threads import WORK_PER_THREAD, map_range, run_together
from fastsgd.solvers.learner import Learner, Tally
from fastsgd.solvers.pacing import Pacer

LEAST_ROWS_PER_THREAD = 1000
MOST_MERGES = 8  # In an epoch.
STEPS_PER_MERGED_WEIGHT = 20  # Keeps merging to a few percent of the time.


def merge(arrays: Sequence[np.ndarray], threads: int = 1) -> None:
    """Replace each array by the mean of all."""

    def average(start: int, stop: int) -> None:
        mean = arrays[0][start:stop]
        with np.errstate(all="ignore"):
            for other in arrays[1:]:
                mean += other[start:stop]
            mean *= 1 / len(arrays)
        for other in arrays[1:]:
            other[start:stop] = mean

    map_range(average, len(arrays[0]), 2 * arrays[0].size, threads)


class Replicas:
    """Runs epochs on a learner, with as many of `threads` as the data can keep busy."""

    def __init__(self, learner: Learner, rows: Rows, n_rows: int, threads: int) -> None:
        stored, records = int(learner.statistics["nonzeros"]), len(learner.weights)
        useful = min(
            n_rows // LEAST_ROWS_PER_THREAD,
            stored * learner.weights.shape[2] // WORK_PER_THREAD,
            2 * stored // records,
        )
        self.count = max(min(threads, useful), 1)
        self.merges = min(
            stored // (self.count * records * STEPS_PER_MERGED_WEIGHT) + 1, MOST_MERGES
        )
        self.team = [learner, *(learner.copy() for _ in range(self.count - 1))]
        self.pacers = [Pacer(member, rows) for member in self.team]

    def run(self, targets: Targets, order: np.ndarray, advance: Callable[[int], object]) -> Tally:
        """One pass over `order`. `advance` hears how many rows have been done."""
        if self.count == 1:
            return self.pacers[0].train(targets, order, advance)
        tallies = [
            tally
            for part in np.array_split(order, self.merges)
            for tally in self._round(targets, part, advance)
        ]
        return {key: sum(tally[key] for tally in tallies) for key in tallies[0]}

    def _round(
        self, targets: Targets, order: np.ndarray, advance: Callable[[int], object]
    ) -> list[Tally]:
        learner, team = self.team[0], self.team
        rows_after = learner.clock["rows"] + len(order)
        learner.clock["rows_per_step"] = float(self.count)
        for other in team[1:]:
            other.clock = dict(learner.clock)
        # Equal shares keep the lazy scalars equal; a row or two may fall into two of them.
        size = -(-len(order) // self.count)
        starts = [k * (len(order) - size) // (self.count - 1) for k in range(self.count)]
        tallies = run_together(
            [
                partial(pacer.train, targets, order[start : start + size], advance)
                for pacer, start in zip(self.pacers, starts, strict=True)
            ]
        )
        merge([member.weights for member in team], self.count)
        merge([member.intercepts for member in team])
        learner.clock |= {"rows": rows_after, "rows_per_step": 1.0}
        return tallies
