"""Newton's method with a line search: conjugate gradients, or a factored Hessian if narrow."""

from collections.abc import Iterator

import numpy as np

from fastsgd.constants import LOSS_SHARE
from fastsgd.core.arrays import inner
from fastsgd.solvers.exact.linear_system import Factored, solve_roughly
from fastsgd.solvers.exact.metric import Metric
from fastsgd.solvers.exact.objective import ROUNDING, ExactSettings, Objective, State, Step

MOST_PRODUCTS = 500
MOST_TRIALS = 60


def iterate(objective: Objective, state: State, settings: ExactSettings) -> Iterator[Step]:
    while True:
        direction = _direction(objective, state)
        new = search_line(objective, state, direction)
        yield Step.at(new or state, inner(direction, direction) ** 0.5)
        if new is None:
            return
        state = new


def _direction(objective: Objective, state: State) -> np.ndarray:
    if objective.narrow:
        return Factored(objective, state).solve(-state.gradient)
    metric = Metric.at(objective, state, LOSS_SHARE)
    # Solving more exactly as the optimum nears makes convergence faster than linear.
    distance = LOSS_SHARE * inner(state.gradient, metric.solve(state.gradient))
    enough = min(max(objective.relative(distance, state.value) ** 0.25, 0.01), 0.2)
    return solve_roughly(objective, state, metric, enough, MOST_PRODUCTS)


def search_line(objective: Objective, start: State, direction: np.ndarray) -> State | None:
    """A lower point where the slope has flattened, or None. Slopes lead: they keep more digits."""
    first = inner(start.gradient, direction)
    if not first < 0:
        return None
    low, low_slope, high, high_slope, best, length = 0.0, first, np.inf, np.inf, None, 1.0
    for _ in range(MOST_TRIALS):
        state = objective.at(start.coefficients + length * direction, start.point.smoothing)
        slope = inner(state.gradient, direction) if np.isfinite(state.smoothed) else np.inf
        lower = state.smoothed <= start.smoothed * (1 + ROUNDING)
        if lower and (abs(slope) <= -0.3 * first or (slope < 0 and length == 1)):
            return state
        if slope < 0:
            low, low_slope, best = length, slope, state
        else:
            high, high_slope = length, slope if slope < np.inf else np.inf
        secant = low_slope / (low_slope - high_slope)
        if low:
            length = low + (high - low) * min(max(secant, 0.1), 0.9)
        else:  # A slope that levels off hides how far the step overshot.
            length = high * min(max(secant, 0.01), 0.9 if high == 1 else 0.25)
    return best
