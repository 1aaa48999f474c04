"""Drives one learner through some rows, in slices short enough for Ctrl-C and progress."""

import math
from collections.abc import Callable
from time import perf_counter

import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.core.threads import slices
from fastsgd.solvers.learner import Learner, Tally, empty_tally

FIRST_SLICE_WORK = 1 << 18
CACHED_BYTES = 1 << 20
TRIALS = 3  # Slices with the prefetching of weights, and as many without.


class Pacer:
    """Also settles whether to prefetch weights, by timing a few slices each way.

    That depends on how many columns are really in use and on the cache, which no rule knows.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.trials: list[float] = []  # Seconds a row: without, with, without, ...

    def train(
        self, rows: Rows, targets: Targets, order: np.ndarray, advance: Callable[[int], object]
    ) -> Tally:
        learner, tally = self.learner, empty_tally()
        work_per_row = (learner.work_per_row(rows) + 10) * targets.outputs
        for start, stop in slices(0, len(order), 1 + FIRST_SLICE_WORK // work_per_row):
            trying = (
                start and len(self.trials) < 2 * TRIALS and learner.weights.nbytes > CACHED_BYTES
            )
            if trying:
                learner.far_weights = len(self.trials) % 2 == 1
            began = perf_counter()
            tally = learner.run(rows, targets, order[start:stop], tally)
            if trying:
                self.trials.append((perf_counter() - began) / (stop - start))
                best_with = min(self.trials[1::2], default=math.inf)
                learner.far_weights = best_with < min(self.trials[::2])
            advance(stop - start)
        tally["loss"] += math.log(tally.pop("product"))
        return tally
