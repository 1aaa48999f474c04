"""The normal equations of least squares and ridge, on columns that are centred implicitly."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastsgd.constants import LOSS_SHARE
from fastsgd.solvers.exact.linear_system import Factored, conjugate_gradients
from fastsgd.solvers.exact.metric import Metric
from fastsgd.solvers.exact.objective import ExactSettings, Objective, State, Step

PRODUCTS_PER_ITERATION = 10


def iterate(objective: Objective, state: State, settings: ExactSettings) -> Iterator[Step]:
    if objective.narrow:
        factored = Factored(objective, state, smallest_norm=not objective.l2)
        while True:  # Further rounds only mend rounding errors.
            state = objective.at(state.coefficients - factored.solve(state.gradient))
            yield Step.at(state)
    metric = Metric.at(objective, state, LOSS_SHARE)
    if not objective.l2:
        # Scaling the columns would lead to the solution of the smallest scaled norm.
        even = metric.curvatures.copy()
        even[:-1] = even[:-1].mean()
        metric = replace(metric, curvatures=even)
    while True:
        start, direction = state.coefficients, np.zeros_like(state.gradient)
        for count, (direction, _) in enumerate(conjugate_gradients(objective, state, metric), 1):
            if count % PRODUCTS_PER_ITERATION == 0:
                yield Step.at(objective.at(start + direction))
        state = objective.at(start + direction)
        yield Step.at(state)
