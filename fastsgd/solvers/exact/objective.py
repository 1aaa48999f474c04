"""The objective that the exact solvers minimise, and what they report of their progress."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastsgd.core.constant import Constant
from fastsgd.core.regularization import Bounds, Penalty
from fastsgd.core.sums import LossSums, Point

# The optimum can be 0, so distances are relative to at least this share of the constant's loss.
FLOOR = 1e-10
ROUNDING = 1e-13  # Objectives that differ by a smaller share than this cannot be told apart.


class State(NamedTuple):
    """The objective at a point. Sums are divided by the total weight; see `Evaluation`."""

    point: Point
    value: float
    smoothed: float  # What solvers descend. Equals `value` without smoothing.
    gradient: np.ndarray  # Of the smoothed loss and the L2 penalty.
    slack: float
    mistakes: float
    flows: np.ndarray

    @property
    def coefficients(self) -> np.ndarray:
        return self.point.coefficients


class Step(NamedTuple):
    """One iteration. Without a `state`, the value may be a running estimate."""

    coefficients: np.ndarray
    value: float
    state: State | None = None
    bound: float | None = None  # A lower bound on the optimum. With it, the value is exact.
    # What `tol` limits when "gd" or "newton" is named; with no state or bound, a guess at the gap.
    size: float = np.inf

    @property
    def is_exact(self) -> bool:
        """Whether `value` is. An estimate may lie below the optimum."""
        return self.state is not None or self.bound is not None

    @classmethod
    def at(cls, state: State, size: float = np.inf) -> "Step":
        return cls(state.coefficients, state.value, state, size=size)


@dataclass(frozen=True, slots=True)
class ExactSettings:
    solver: str = "auto"
    tol: float = 1e-4
    max_iter: int = 1000
    seed: int = 0
    verbose: int = 0
    bounds: Bounds | None = None
    radius: float | None = None
    on_path: bool = False  # Whether this is one of the rough fits of a search for alpha.
    # A default SGD fit wants a rough result at a modest cost, and sets these.
    budget: "Budget | None" = None
    barred: tuple[str, ...] = ()  # Solvers that "auto" may not run.


@dataclass(slots=True)
class Budget:
    """The passes over the rows that a solver has left."""

    left: float = np.inf
    per_call: float = 0.0  # What a call from Python costs, however little it does.

    def spend(self, passes: float) -> None:
        self.left -= passes + self.per_call


@dataclass(frozen=True, slots=True)
class Objective:
    sums: LossSums
    penalty: Penalty
    fit_intercept: bool
    baseline: Constant
    narrow: bool = False  # Whether the whole Hessian is cheap enough to form.
    floor: float = FLOOR
    budget: Budget = field(default_factory=Budget)

    @property
    def constant(self) -> np.ndarray:
        return self.baseline.scores

    @property
    def constant_loss(self) -> float:
        return self.baseline.loss

    @property
    def l1(self) -> float:
        return self.penalty.l1

    @property
    def l2(self) -> float:
        return self.penalty.l2

    def relative(self, distance: float, to: float) -> float:
        return max(distance, 0.0) / max(to, self._floor())

    def absolute(self, share: float, of: float) -> float:
        return share * max(of, self._floor())

    def _floor(self) -> float:
        loss, size = self.sums.loss, float(np.abs(self.constant).max())
        noise = 1e-15 * size * self.baseline.slope_unit
        if loss.smooth and not loss.power:
            noise *= noise
        # A constant y leaves a loss that is all rounding error.
        return max(
            self.floor * self.constant_loss if self.constant_loss > noise else 1e8 * noise, 1e-300
        )

    def at(self, coefficients: np.ndarray, smoothing: float = 0.0) -> State:
        point, weights = Point(np.ascontiguousarray(coefficients), smoothing), coefficients[:-1]
        found, share = self.sums.evaluate(point), 1 / self.sums.total_weight
        self.budget.spend(1)
        with np.errstate(over="ignore", invalid="ignore"):  # A trial step may overflow.
            penalty = self.penalty.value(weights)
            return State(
                point,
                found.loss * share + penalty,
                found.smoothed * share + penalty,
                self._with_penalty(found.gradient, weights),
                found.slack * share,
                found.mistakes * share,
                found.flows * share,
            )

    def hessian_product(self, at: Point, direction: np.ndarray) -> np.ndarray:
        self.budget.spend(1)
        return self._with_penalty(self.sums.hessian_product(at, direction), direction[:-1])

    def _with_penalty(self, total: np.ndarray, weights: np.ndarray) -> np.ndarray:
        mean = total / self.sums.total_weight
        mean[:-1] += self.l2 * weights
        if not self.fit_intercept:
            mean[-1] = 0
        return mean
