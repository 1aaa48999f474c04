"""Threads that each train a replica on a share of the rows, merged at fixed points.

Sharing one set of weights is slower on skewed columns, whose cache lines bounce between cores,
and would not be reproducible. A replica's schedule follows its own steps, not everyone's: under a
1/t schedule the mean of the replicas then moves about as far as one learner would on all the rows.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter

import numpy as np

from fastsgd.constants import LEAST_ROWS_PER_REPLICA, MOST_MERGES, STEPS_PER_MERGED_WEIGHT
from fastsgd.core.targets import Batch
from fastsgd.core.threads import WORK_PER_THREAD, map_range, run_together, slices
from fastsgd.solvers.sgd.learner import Learner, Tally, add_tallies

Advance = Callable[[int], object]  # Hears how many more rows have been done.

FIRST_SLICE_WORK = 1 << 18
CACHED_BYTES = 1 << 20
TRIALS = 3  # Slices with the prefetching of weights, and as many without.


class Stepper:
    """Takes one learner through some rows, in slices short enough for Ctrl-C and progress.

    It also settles whether to prefetch weights, by timing a few slices each way. That depends on
    how many columns are really in use and on the cache, which no rule knows.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.prefetch = False  # It never changes a result.
        self.trials: list[float] = []  # Seconds a row: without, with, without, ...

    def train(self, batch: Batch, advance: Advance) -> Tally:
        learner, tally = self.learner, add_tallies([]) | {"product": 1.0}
        work_per_row = (learner.function.work_per_row(batch.rows) + 10) * batch.targets.outputs
        for start, stop in slices(0, len(batch.counted), 1 + FIRST_SLICE_WORK // work_per_row):
            trying = (
                start and len(self.trials) < 2 * TRIALS and learner.weights.nbytes > CACHED_BYTES
            )
            if trying:
                self.prefetch = len(self.trials) % 2 == 1
            began, part = perf_counter(), batch.of_rows(batch.counted[start:stop])
            for seen in learner.centering.view(part) if learner.centering else [part]:
                tally = learner.run(seen, tally, self.prefetch)
            if trying:
                self.trials.append((perf_counter() - began) / (stop - start))
                best_with = min(self.trials[1::2], default=math.inf)
                self.prefetch = best_with < min(self.trials[::2])
            advance(stop - start)
        tally["loss"] += math.log(tally.pop("product"))
        return tally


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
            n_rows // LEAST_ROWS_PER_REPLICA,
            stored * learner.weights.shape[2] // WORK_PER_THREAD,
            2 * stored // records,
        )
        self.count = max(min(threads, useful), 1)
        self.affordable_merges = stored // (self.count * records * STEPS_PER_MERGED_WEIGHT) + 1
        self.merges = min(self.affordable_merges, MOST_MERGES)
        self.team = [learner, *(learner.copy() for _ in range(self.count - 1))]
        self.steppers = [Stepper(member) for member in self.team]

    def run(self, batch: Batch, advance: Advance, merges: int) -> Tally:
        """One pass over the counted rows.

        The last of the `merges` ends the pass. With none, the replicas stay apart until a later
        pass, and the learner knows only its own share.
        """
        if self.count == 1:
            return self.steppers[0].train(batch, advance)
        tallies = []
        for part in np.array_split(batch.counted, max(merges, 1)):
            tallies += self._round(batch.of_rows(part), advance)
            if merges:
                merge([member.weights for member in self.team], self.count)
                merge([member.intercepts for member in self.team])
        return add_tallies(tallies)

    def _round(self, batch: Batch, advance: Advance) -> list[Tally]:
        learner, team, order = self.team[0], self.team, batch.counted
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
                partial(stepper.train, batch.of_rows(order[start : start + size]), advance)
                for stepper, start in zip(self.steppers, starts, strict=True)
            ]
        )
        learner.clock |= {"rows": rows_after, "rows_per_step": machines}
        return tallies
