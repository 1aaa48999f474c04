"""The duality gap: foretold from a sample of the rows, and proved only when that looks good."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastsgd import constants
from fastsgd.core.arrays import inner
from fastsgd.core.regularization import Penalty
from fastsgd.solvers.dual.levelling import level
from fastsgd.solvers.dual.state import Duals
from fastsgd.solvers.exact.gap import plane_bound

LEAST_SAMPLE = 1024


class Standing(NamedTuple):
    value: float  # Of the objective.
    gap: float  # As a share of it.
    bound: float | None = None  # A lower bound on the optimum. Without one, both are estimates.


def standing(
    duals: Duals,
    weights: np.ndarray,
    intercept: np.ndarray,
    enough: float,
    unsettled: np.ndarray | None = None,
) -> Standing:
    """Tries for a proof only if the gap seems to be within `enough`.

    Given an array, it proves the gap whatever that is, and flags the unsettled counted rows.
    """
    objective, data, counted = duals.objective, duals.data, duals.counted
    free, share, l2 = duals.proximal.free(duals.sums), 1 / data.total_weight, objective.l2
    unit = Penalty(objective.l1 / l2, 1.0)  # Under it, `free` is a pull.
    apart = not np.may_share_memory(free, weights)  # Whether the duals give other weights.
    penalty = objective.penalty.value(weights)
    conjugate = l2 * unit.conjugate(free) if apart else penalty
    height = data.height(duals.slopes) * share
    tilt = -duals.proximal.strength * duals.sums[-1] * objective.fit_intercept
    nearly = height - conjugate + float(tilt @ intercept)  # The bound, were the intercept fixed.
    look = partial(data.inspect, weights, intercept, duals.slopes)
    stride = min(len(counted) // LEAST_SAMPLE + 1, constants.SAMPLE_STRIDE)
    plane, bound = partial(_bound, duals, height, free, tilt, stride), None
    if unsettled is None and stride > 1:
        sample = counted[::stride].copy()
        gap = look(sample, True) / data.targets.take(sample).total_weight()
        gap += penalty + conjugate - l2 * inner(free, weights) if apart else 0.0
        if (distance := objective.relative(gap, nearly)) <= enough:
            bound = plane(enough)  # It costs less than the next look, and may show that to be vain.
            distance = objective.relative(nearly + gap - bound, bound)
        if not distance <= enough:
            return Standing(nearly + gap, distance)
    value = look(counted, False, duals.margin, unsettled) * share + penalty
    objective.budget.spend(1)
    if bound is None:
        distance = objective.relative(min(value - nearly, value), nearly)
        if unsettled is None and not distance <= enough:
            return Standing(value, distance)
        bound = plane(max(enough, distance))
    return Standing(value, objective.relative(value - bound, bound), bound)


def _bound(
    duals: Duals, height: float, free: np.ndarray, tilt: np.ndarray, stride: int, gap: float
) -> float:
    """From the duals, once they are levelled for a free intercept. `gap` is the one aimed at."""
    data, counted, l2 = duals.data, duals.counted, duals.objective.l2
    if tilt.any():
        samples = [counted[::step].copy() for step in (stride, stride // 4) if step > 1]
        # Cutting the slopes of a few rows by this share adds little to the gap.
        mild, share = min(2 * (gap / (1 + duals.hardness)) ** 0.5, 0.5), 1 / data.total_weight
        levelled = level(data, duals.slopes, tilt / share, [*samples, counted], share / l2, mild)
        if levelled is None:
            return 0.0
        height, change = height + levelled[0] * share, levelled[1][:-1]
        free = np.add(change, free, out=change)
    return l2 * plane_bound(Penalty(duals.objective.l1 / l2, 1.0), height / l2, free)
