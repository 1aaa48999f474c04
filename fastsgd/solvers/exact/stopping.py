"""When a solver has arrived, and when it has stopped getting anywhere."""

import numpy as np

from fastsgd.solvers.exact.gap import expected_gap, proven_bound
from fastsgd.solvers.exact.metric import Metric
from fastsgd.solvers.exact.objective import ROUNDING, ExactSettings, Objective, State, Step
from fastsgd.solvers.loop import C, Iteration

PATIENCE = 50


class Certificate:
    """Keeps the best lower bound that any solver has proved, and measures steps against it."""

    def __init__(self, objective: Objective, settings: ExactSettings) -> None:
        self.objective, self.settings, self.bound = objective, settings, 0.0
        self._metric: Metric | None = None
        self._proved: State | None = None

    @property
    def by_size(self) -> bool:
        return self.settings.solver in ("gd", "newton")

    def distance(self, step: Step) -> float:
        """What `tol` limits. Above `tol` it may be an estimate."""
        objective, state = self.objective, step.state
        if self.by_size:
            return step.size
        if step.bound is not None:
            self.bound = max(self.bound, step.bound)
            return self.gap(step.value)
        if state is None:
            return step.size
        if not objective.penalty.confines:
            return min(
                self.gap(state.value),
                self._gradient_size(state) + objective.relative(state.slack, state.value),
            )
        expected = objective.relative(expected_gap(objective, state) + state.slack, state.value)
        if expected <= self.settings.tol:
            return self.prove(state)
        return min(expected, self.gap(state.value))

    def gap(self, value: float) -> float:
        return self.objective.relative(value - self.bound, self.bound)

    def prove(self, state: State) -> float:
        if state is not self._proved:
            self._proved = state
            self.bound = max(self.bound, proven_bound(self.objective, state))
        return self.gap(state.value)

    def _gradient_size(self, state: State) -> float:
        """Scaled by the curvature and the objective, so that the units of X and y drop out."""
        self._metric = metric = self._metric or Metric.of_constant(self.objective, state)
        step = metric.descend(self.objective, state, 1.0) - state.coefficients
        return self.objective.relative(metric.squared_length(step), state.value) ** 0.5


class StallTest:
    """Follows one solver. `budget` is the iterations it is worth, if another can take over."""

    def __init__(self, tol: float, budget: float) -> None:
        self._tol, self._budget = max(tol, ROUNDING), budget
        self._values: list[float] = []  # The best so far, after each iteration.
        self._distances: list[float] = []

    def __call__(self, iteration: Iteration[C]) -> bool:
        return self.stalled(iteration.objective, iteration.distance)

    def stalled(self, value: float, distance: float) -> bool:
        values, distances = self._values, self._distances
        values.append(min([value, *values[-1:]]))
        distances.append(min([distance, *distances[-1:]]))
        count = len(values)
        if count >= self._budget / 4:
            middle, now = distances[count // 2 - 1], distances[-1]
            # At the rate of the later half, would another budget be enough?
            ahead = now * (now / middle) ** (2 * self._budget / count) if middle < np.inf else 0.0
            if ahead > self._tol or count >= 3 * self._budget:
                return True
        return (
            count > PATIENCE
            and values[-1] >= values[-PATIENCE] * (1 - ROUNDING)
            and np.inf > distances[-1] >= distances[min(count // 2, count - PATIENCE)]
        )
