"""Dual ascent as an exact solver."""

from collections.abc import Iterator

import numpy as np

from fastsgd.constants import ROUND_EPOCHS
from fastsgd.solvers.dual.ascent import Ascent
from fastsgd.solvers.exact.objective import ExactSettings, Objective, State, Step


def iterate(objective: Objective, state: State | None, settings: ExactSettings) -> Iterator[Step]:
    """Starts from slopes of 0 if there is no state.

    An iteration is an epoch, or with kinks a round of passes over the unsettled rows.
    """
    ascent = Ascent(objective, settings.seed)
    if state is not None:
        ascent.start_from(state.coefficients, ascent.data.slopes(state.point))
    order, unsettled = ascent.counted.copy(), np.empty(len(ascent.counted), bool)
    while True:
        if ascent.kinked:
            ascent.settle(order, ROUND_EPOCHS, rounds=True)
            standing = ascent.standing(settings.tol, unsettled)
            order = ascent.counted[unsettled] if unsettled.any() else ascent.counted.copy()
        else:
            ascent.sweep(ascent.shuffled(order))
            standing = ascent.standing(settings.tol)
        coefficients = np.vstack([ascent.weights, ascent.intercept])
        yield Step(coefficients, standing.value, bound=standing.bound, size=standing.gap)
