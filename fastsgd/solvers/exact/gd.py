"""Accelerated proximal gradient descent, with a line search and restarts."""

from collections.abc import Iterator

import numpy as np

from fastsgd.core.arrays import inner
from fastsgd.solvers.exact.metric import Metric
from fastsgd.solvers.exact.objective import ROUNDING, ExactSettings, Objective, State, Step

LEAST_RATE = 1e-30


def iterate(objective: Objective, state: State, settings: ExactSettings) -> Iterator[Step]:
    metric, smoothing = Metric.of_constant(objective, state), state.point.smoothing
    ahead, rate, pace = state, 1.0, 1.0
    while True:
        while not _is_short_enough(
            objective,
            metric,
            ahead,
            new := objective.at(metric.descend(objective, ahead, rate), smoothing),
            rate,
        ):
            rate /= 2
            if rate < LEAST_RATE:
                return
        yield Step.at(new, _mapping_norm(objective, metric, new, rate))

        change = new.coefficients - state.coefficients
        lead, moved = ahead.coefficients - state.coefficients, new.coefficients - ahead.coefficients
        lengths = [metric.squared_length(vector) for vector in (change, moved, lead)]
        if lengths[0] + lengths[1] < lengths[2]:  # The step turned against the momentum.
            pace = 1.0
        earlier, pace = pace, (1 + np.sqrt(1 + 4 * pace**2)) / 2
        ahead = state = new
        if earlier > 1:
            ahead = objective.at(new.coefficients + (earlier - 1) / pace * change, smoothing)
            if not np.isfinite(ahead.smoothed):
                ahead, pace = new, 1.0
        rate = min(1.1 * rate, 1 / LEAST_RATE)


def _is_short_enough(
    objective: Objective, metric: Metric, old: State, new: State, rate: float
) -> bool:
    """Whether the smooth part stayed below the parabola that the step minimised."""
    if not np.isfinite(new.smoothed):
        return False
    change = new.coefficients - old.coefficients
    allowed = metric.squared_length(change) / (2 * rate)
    if allowed <= 1e3 * ROUNDING * old.smoothed:  # Gradients keep digits that values lose.
        return inner(new.gradient - old.gradient, change) <= 2 * allowed
    l1_change = objective.l1 and objective.l1 * float(
        (np.abs(new.coefficients[:-1]) - np.abs(old.coefficients[:-1])).sum()
    )
    return new.smoothed - old.smoothed - l1_change - inner(old.gradient, change) <= allowed


def _mapping_norm(objective: Objective, metric: Metric, state: State, rate: float) -> float:
    """The gradient's norm or, with L1 or a constraint, that of the gradient mapping."""
    mapping = state.gradient
    if not objective.penalty.smooth:
        weights, steps = state.coefficients[:-1], rate / metric.curvatures[:-1]
        moved = objective.penalty.shrink(weights - steps * mapping[:-1], steps)
        mapping = np.vstack([(weights - moved) / steps, mapping[-1:]])
    return inner(mapping, mapping) ** 0.5
