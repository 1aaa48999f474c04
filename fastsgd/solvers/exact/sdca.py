"""Dual ascent as an exact solver."""

from collections.abc import Iterator

import numpy as np

from fastsgd.constants import PRECISE, ROUND_EPOCHS
from fastsgd.solvers.dual.ascent import Ascent
from fastsgd.solvers.exact.objective import ExactSettings, Objective, State, Step


def iterate(objective: Objective, state: State | None, settings: ExactSettings) -> Iterator[Step]:
    """Starts from slopes of 0 if there is no state.

    An iteration is an epoch, or with kinks a round of passes over the unsettled rows.
    """
    ascent = Ascent(objective, settings.seed, precise=settings.tol < PRECISE)
    duals, counted = ascent.duals, ascent.duals.counted
    if state is not None:
        duals.start_from(state.coefficients, duals.data.slopes(state.point))
    order, unsettled = counted.copy(), np.empty(len(counted), bool)
    while True:
        if ascent.kinked:
            ascent.settle(order, ROUND_EPOCHS, rounds=True)
            standing = ascent.standing(settings.tol, unsettled)
            order = counted[unsettled] if unsettled.any() else counted.copy()
        else:
            ascent.sweep(ascent.shuffled(order))
            standing = ascent.standing(settings.tol)
        coefficients = np.vstack([ascent.weights, ascent.intercept])
        yield Step(coefficients, standing.value, bound=standing.bound, size=standing.gap)
