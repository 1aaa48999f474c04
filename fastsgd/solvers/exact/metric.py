"""A diagonal stand-in for the Hessian, taken after centring the columns.

Centring makes the intercept independent of the weights. Without it, columns that are one-hot or
far from 0 leave a direction that is almost flat.
"""

from dataclasses import dataclass

import numpy as np

from fastsgd.core.arrays import inner
from fastsgd.solvers.exact.objective import Objective, State

TINY = 1e-150


def spread(squares: np.ndarray, explained: np.ndarray) -> np.ndarray:
    """A sum of squares about the mean, kept above its own rounding error."""
    return np.maximum(squares - explained, 1e-14 * squares)


def least_mass(state: State) -> float:
    """A curvature for the intercept when no row lies where a piecewise loss bends."""
    return 1e-6 / state.point.smoothing if state.point.smoothing else TINY


@dataclass(frozen=True, slots=True)
class Metric:
    means: np.ndarray  # Columns x outputs; 0 without an intercept.
    curvatures: np.ndarray  # Of the centred columns, and last of the intercepts.

    @classmethod
    def at(cls, objective: Objective, state: State, loss_share: float = 1.0) -> "Metric":
        moments = objective.sums.diagonal(state.point) / objective.sums.total_weight
        totals, curvatures = moments[:-1, :, 0], moments[:, :, 1].copy()
        curvatures[-1] = np.maximum(curvatures[-1], least_mass(state))
        means = totals / curvatures[-1] * objective.fit_intercept
        curvatures[:-1] = spread(curvatures[:-1], means * totals)
        curvatures *= loss_share
        curvatures[:-1] += objective.l2 + TINY
        return cls(means, curvatures)

    @classmethod
    def of_constant(cls, objective: Objective, like: State) -> "Metric":
        """One to keep: at a fitted point, whole columns may lie where the loss is straight."""
        blank = np.zeros_like(like.coefficients)
        if objective.sums.loss.margin is None:
            blank[-1] = objective.constant
        if not like.point.smoothing:
            return cls.at(objective, objective.at(blank))
        return cls.at(objective, objective.at(blank, 2 + 20 * objective.constant_loss))

    def centred(self, gradient: np.ndarray) -> np.ndarray:
        centred = gradient.copy()
        centred[:-1] -= self.means * gradient[-1]
        return centred

    def uncentred(self, step: np.ndarray) -> np.ndarray:
        """Changes `step` in place."""
        step[-1] -= np.einsum("jk,jk->k", self.means, step[:-1])
        return step

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        step = self.centred(gradient)
        step /= self.curvatures
        return self.uncentred(step)

    def squared_length(self, change: np.ndarray) -> float:
        centred = change.copy()
        centred[-1] += np.einsum("jk,jk->k", self.means, change[:-1])
        return inner(centred * self.curvatures, centred)

    def descend(self, objective: Objective, state: State, rate: float) -> np.ndarray:
        """The coefficients after a proximal gradient step."""
        start, steps = state.coefficients, rate / self.curvatures
        moved = start - steps * self.centred(state.gradient)
        moved[:-1] = objective.penalty.shrink(moved[:-1], steps[:-1])
        moved[-1] -= np.einsum("jk,jk->k", self.means, moved[:-1] - start[:-1])
        return moved
