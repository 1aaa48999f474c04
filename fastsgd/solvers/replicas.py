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
from fastsgd.solvers.learner import Learner, Tally, add_tallies
from fastsgd.solvers.pacing import Pacer

LEAST_ROWS_PER_THREAD = 1000
MOST_MERGES = 8  # In an epoch.
STEPS_PER_MERGED_WEIGHT = 20  # Keeps merging to a few percent of the time.


def add_up(arrays: Sequence[np.ndarray], share: float, out: np.ndarray) -> None:
    """out = share * the sum of the arrays, of which it may be the first."""
    total = arrays[0]
    with np.errstate(all="ignore"):
        for other in arrays[1:]:
            total = np.add(total, other, out=out)
        np.multiply(total, share, out=out)


def merge(arrays: Sequence[np.ndarray], threads: int = 1) -> None:
    """Replace each array by the mean of all."""

    def average(start: int, stop: int) -> None:
        mean = arrays[0][start:stop]
        add_up([array[start:stop] for array in arrays], 1 / len(arrays), mean)
        for other in arrays[1:]:
            other[start:stop] = mean

    map_range(average, len(arrays[0]), 2 * arrays[0].size, threads)


class Replicas:
    """Trains a learner on `n_rows` an epoch, with as many of `threads` as those can keep busy."""

    def __init__(self, learner: Learner, n_rows: int, threads: int) -> None:
        stored, records = int(learner.statistics["nonzeros"]), len(learner.weights)
        useful = min(
            n_rows // LEAST_ROWS_PER_THREAD,
            stored * learner.weights.shape[2] // WORK_PER_THREAD,
            2 * stored // records,
        )
        self.count = max(min(threads, useful), 1)
        self.affordable_merges = stored // (self.count * records * STEPS_PER_MERGED_WEIGHT) + 1
        self.merges = min(self.affordable_merges, MOST_MERGES)
        self.team = [learner, *(learner.copy() for _ in range(self.count - 1))]
        self.pacers = [Pacer(member) for member in self.team]

    def run(
        self,
        rows: Rows,
        targets: Targets,
        order: np.ndarray,
        advance: Callable[[int], object],
        merges: int,
    ) -> Tally:
        """One pass over `order`. `advance` hears how many rows have been done.

        The last of the `merges` ends the pass. With none, the replicas stay apart until a later
        pass, and the learner knows only its own share.
        """
        if self.count == 1:
            return self.pacers[0].train(rows, targets, order, advance)
        tallies = []
        for part in np.array_split(order, max(merges, 1)):
            tallies += self._round(rows, targets, part, advance)
            if merges:
                merge([member.weights for member in self.team], self.count)
                merge([member.intercepts for member in self.team])
        return add_tallies(tallies)

    def _round(
        self, rows: Rows, targets: Targets, order: np.ndarray, advance: Callable[[int], object]
    ) -> list[Tally]:
        learner, team = self.team[0], self.team
        machines = learner.clock["rows_per_step"]  # Above 1 if it is itself one of several.
        rows_after = learner.clock["rows"] + machines * len(order)
        learner.clock["rows_per_step"] = machines * self.count
        for other in team[1:]:
            other.clock = dict(learner.clock)
        # Equal shares keep the lazy scalars equal; a row or two may fall into two of them.
        size = -(-len(order) // self.count)
        starts = [k * (len(order) - size) // (self.count - 1) for k in range(self.count)]
        tallies = run_together(
            [
                partial(pacer.train, rows, targets, order[start : start + size], advance)
                for pacer, start in zip(self.pacers, starts, strict=True)
            ]
        )
        learner.clock |= {"rows": rows_after, "rows_per_step": machines}
        return tallies
