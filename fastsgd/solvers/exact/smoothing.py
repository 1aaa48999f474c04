"""Lets a solver for smooth losses fit one with kinks, by rounding them off less and less.

The slopes of the rounded loss are slopes that the real one can have, so the gap stays a proof.
"""

from collections.abc import Callable, Iterator

import numpy as np

from fastsgd.constants import NARROWING
from fastsgd.solvers.exact.gap import expected_gap
from fastsgd.solvers.exact.objective import ExactSettings, Objective, State, Step

Solver = Callable[[Objective, State, ExactSettings], Iterator[Step]]


def iterate(
    solver: Solver, objective: Objective, state: State, settings: ExactSettings
) -> Iterator[Step]:
    # At a constant model, the rows of the rarer class then lie within the rounded part.
    width = 3.0 if objective.sums.loss.margin else 2 * state.value
    if settings.budget and state.coefficients[:-1].any():  # Epochs have brought it close.
        width *= NARROWING**2
    least, earlier = 1e-13 * width, None
    state = objective.at(state.coefficients, width)
    while width > least:
        for step in solver(objective, state, settings):
            yield step
            assert step.state is not None
            state, gain = step.state, state.smoothed - step.state.smoothed
            wanted = max(0.5 * state.slack, 0.05 * (state.value - state.smoothed))
            # Without a penalty there is no gap, and the last step's gain must stand in for it.
            left = expected_gap(objective, state) if objective.penalty.confines else 100 * gain
            if left <= wanted:
                break
        if not objective.penalty.confines:
            distance = objective.relative(state.slack + 100 * gain, state.value)
            yield Step(state.coefficients, state.value, size=distance)
        width, reached = width * NARROWING, state.coefficients
        state = objective.at(reached, width)
        if earlier is not None:
            # The solution is piecewise linear in the width.
            guess = reached + NARROWING * (reached - earlier)
            guess = np.vstack([objective.penalty.project(guess[:-1]), guess[-1:]])
            state = min(state, objective.at(guess, width), key=lambda state: state.smoothed)
        earlier = reached
