"""A Newton step in the weights that are neither 0 under L1 nor at a bound.

First-order methods find those weights quickly, but on correlated columns are slow to settle them.
"""

from dataclasses import replace

import numpy as np

from fastsgd.constants import LOSS_SHARE
from fastsgd.solvers.exact.linear_system import solve_roughly
from fastsgd.solvers.exact.metric import Metric
from fastsgd.solvers.exact.objective import Objective, State

MOST_FACES = 8


def settle(objective: Objective, state: State, products: int) -> State:
    """A state that is no higher. Weights that reach an edge stay there, and the rest go on."""
    metric = Metric.at(objective, state, LOSS_SHARE)
    for _ in range(MOST_FACES):
        new, blocked = _step(objective, state, metric, products)
        if not new.smoothed < state.smoothed:
            break
        state = new
        if not blocked:
            break
    return state


def _step(objective: Objective, state: State, metric: Metric, products: int) -> tuple[State, bool]:
    start, weights = state.coefficients, state.coefficients[:-1]
    low, high = objective.penalty.bounds or (-np.inf, np.inf)
    if objective.l1:
        low = np.where(weights >= 0, np.maximum(low, 0), low)
        high = np.where(weights <= 0, np.minimum(high, 0), high)
    gradient, curvatures = state.gradient.copy(), metric.curvatures.copy()
    gradient[:-1] += objective.l1 * np.sign(weights)
    curvatures[:-1][(weights <= low) | (weights >= high)] = np.inf
    held = replace(metric, curvatures=curvatures)
    direction = solve_roughly(objective, state._replace(gradient=gradient), held, 0.01, products)

    moves = direction[:-1]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        room = np.where(moves, (np.where(moves > 0, high, low) - weights) / moves, np.inf)
    first_edge = min(float(room.min()) * (1 + 1e-12), 1.0)
    lengths = [length for length in 0.3 ** np.arange(6) if length > first_edge]
    for length in [*lengths, first_edge, 0.3 * first_edge, 0.03 * first_edge]:
        moved = start + length * direction
        inside = np.clip(moved[:-1], low, high)
        moved[-1] -= np.einsum("jk,jk->k", metric.means, inside - moved[:-1])
        moved[:-1] = inside
        new = objective.at(moved, state.point.smoothing)
        if new.smoothed < state.smoothed:
            return new, first_edge < 1
    return state, False
