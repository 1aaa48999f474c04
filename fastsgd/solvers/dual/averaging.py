"""Suffix averaging: a pass gives the mean of some late iterates, far steadier than the last."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastsgd import constants
from fastsgd._kernels.sdca import next_margin
from fastsgd.core.threads import map_range
from fastsgd.solvers.dual.state import Duals
from fastsgd.solvers.sgd.replicas import Advance


class Pass(NamedTuple):
    weights: np.ndarray
    intercept: np.ndarray
    unsettled: np.ndarray  # A flag for each row of the order.
    violations: float  # The sum of the squared distances of the scores from where they belong.


def averaged_pass(duals: Duals, order: np.ndarray, threads: int, advance: Advance) -> Pass:
    """One step for each of these rows. Then the anchor and the centres move up to the result."""
    count, unsettled, sums = len(order), np.empty(len(order), bool), duals.sums
    affordable = count * duals.row_length // (constants.STEPS_PER_SNAPSHOT * len(sums))
    snapshots = min(max(affordable, 1), constants.SNAPSHOTS, 1 + count // 256)
    ends = [count - count * k // (2 * snapshots) for k in reversed(range(snapshots))]
    team, tally = duals.team(count, threads), {"seen": 1.0, "violations": 0.0, "violators": 0.0}
    mean, intercept = sums if snapshots == 1 else np.zeros(sums.shape), np.zeros(sums.shape[1])
    for first, last in pairwise([0, *ends]):
        met = duals.step_through(order[first:last], team, unsettled[first:last], advance)
        tally |= {key: tally[key] + met[key] for key in ("violations", "violators")}
        duals.seen = 1.0 if last == count else duals.seen
        boost = 1 / max(duals.seen, duals.least_seen)
        intercept += (duals.centers + duals.bias * boost * sums[-1]) / snapshots
        if snapshots > 1:
            map_range(partial(_add, mean, boost / snapshots, sums), len(mean), mean.size, threads)
    weights, duals.centers = duals.weights_of(mean[:-1]), intercept.copy()
    duals.proximal.move(sums, weights)
    duals.margin = next_margin(tally, duals.margin)
    duals.objective.budget.spend(count / len(duals.counted))
    return Pass(weights, intercept, unsettled, tally["violations"])


def _add(total: np.ndarray, share: float, part: np.ndarray, start: int, stop: int) -> None:
    total[start:stop] += share * part[start:stop]
