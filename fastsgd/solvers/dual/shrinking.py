"""Shrinking, as in LIBLINEAR: under a loss with kinks, passes leave out the settled rows.

A row is settled if its dual lies at a bound, and its score is well clear of the kink.
"""

from collections.abc import Callable

import numpy as np

from fastsgd import constants
from fastsgd._kernels import sdca
from fastsgd.solvers.dual.averaging import Pass
from fastsgd.solvers.dual.state import Duals


def shrink(
    duals: Duals, order: np.ndarray, epochs: float, sweep: Callable[[np.ndarray], Pass]
) -> tuple[np.ndarray, int] | None:
    """A round: passes over fewer and fewer of these rows, worth up to so many epochs.

    If they become too short for a call each, it gives the rows and the steps that are left.
    """
    steps, first = int(epochs * len(duals.counted)), 0.0
    for _ in range(constants.ROUND_PASSES):
        if steps <= 0 or not len(order):
            break
        if _is_short(duals, len(order)) and duals.seen == 1 and duals.data.in_place:
            return order, steps
        steps, done = steps - len(order), sweep(order)
        order, first = order[done.unsettled], first or done.violations
        if done.violations <= constants.ROUND_DROP * first:
            break
    return None


def short_passes(
    duals: Duals, order: np.ndarray, steps: int, rounds: bool, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rest of a round in one compiled call. Gives the weights and the intercept.

    With `rounds`, a small problem takes up all its rows again, for as long as one call is worth.
    """
    data, proximal, count = duals.data, duals.proximal, len(order)
    if rounds and _is_short(duals, len(duals.counted)):
        order = np.concatenate([order, np.setdiff1d(duals.counted, order, True)])
        steps = max(steps, constants.SHORT_PASS // duals.row_length)
    most = steps if len(order) > count else min(steps, constants.ROUND_PASSES * count)
    passes, duals.margin = sdca.settle(
        data.rows, data.targets, data.loss.as_struct(), order, count, duals.slopes, duals.sums,
        duals.centers, duals.settings(), proximal.anchor, proximal.tie / proximal.strength, most,
        seed,
    )  # fmt: skip
    weights = duals.weights_of(duals.sums[:-1]) if proximal.anchor is None else proximal.anchor
    proximal.move(duals.sums, weights, passes)
    duals.objective.budget.spend(steps / len(duals.counted))
    return weights, duals.centers.copy()


def _is_short(duals: Duals, count: int) -> bool:
    anchoring = len(duals.sums) if duals.proximal.tie else 0
    return count * duals.row_length + anchoring < constants.SHORT_PASS
