"""Proximal Newton steps, each found by coordinate descent on a working set of columns."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fastsgd._kernels import cd as compiled
from fastsgd.constants import (
    EXTRAPOLATED_SWEEPS,
    FETCH_SHARE,
    LEAST_WORKING,
    MOST_SWEEPS,
    SWEEP_DROP,
)
from fastsgd.core.arrays import inner
from fastsgd.core.regularization import Penalty
from fastsgd.core.sums import RowSums
from fastsgd.core.threads import slices
from fastsgd.core.transposed import Transposed
from fastsgd.solvers.exact.active_set import settle
from fastsgd.solvers.exact.metric import TINY, least_mass, spread
from fastsgd.solvers.exact.objective import ROUNDING, ExactSettings, Objective, State, Step

MOST_HALVINGS = 60
LEAST_PRODUCTS, MOST_PRODUCTS = 10, 200  # For each Newton step of `settle`; doubles with use.


def iterate(objective: Objective, state: State, settings: ExactSettings) -> Iterator[Step]:
    data = objective.sums
    assert isinstance(data, RowSums)
    columns = data.columns
    gain, products = np.inf, LEAST_PRODUCTS
    while True:
        crawling = False
        target, curvatures = state.coefficients.copy(), data.curvatures(state.point)
        for k, working in enumerate(_working_sets(objective, state, columns)):
            model = Model(objective, state, columns, working, k, curvatures[:, k])
            target[working, k], shift = model.minimise()
            target[-1, k] += shift
            crawling |= not model.solved
        if target.shape[1] > 1:
            target[:-1] = _cheapest_shift(objective.penalty, target[:-1])
        new = _backtrack(objective, state, target)
        if new and target.shape[1] > 1:  # Each model leaves out the other outputs.
            earlier, gain = gain, state.smoothed - new.smoothed
            crawling |= gain > 0.5 * earlier or gain < 1e-9 * new.smoothed
        if new and crawling:
            new, products = settle(objective, new, products), min(2 * products, MOST_PRODUCTS)
        yield Step.at(new or state)
        if new is None:
            return
        state = new


def _working_sets(objective: Objective, state: State, columns: Transposed) -> list[np.ndarray]:
    """For each output, the weights that are free to move, and those that most want to be."""
    weights, gradient = state.coefficients[:-1], state.gradient[:-1]
    urge, free = np.abs(gradient), weights != 0
    if objective.penalty.bounds is not None:
        low, high = objective.penalty.bounds
        urge *= np.where(gradient > 0, weights > low, weights < high)
    urge[free] = np.inf
    sets = []
    for wishes, held in zip(urge.T, free.sum(axis=0), strict=True):
        chosen, room = np.flatnonzero(wishes > objective.l1), max(2 * held, LEAST_WORKING)
        if len(chosen) > room:
            chosen = np.sort(chosen[np.argpartition(wishes[chosen], -room)[-room:]])
        sets.append(chosen.astype(np.int32))
    if not all(map(columns.holds, sets)):
        columns.fetch((urge > FETCH_SHARE * objective.l1).any(axis=1))
    return sets


class Model:
    """The loss to second order in one output's working weights, with the intercept solved out.

    Works in sums over the rows, not means.
    """

    def __init__(
        self,
        objective: Objective,
        state: State,
        columns: Transposed,
        working: np.ndarray,
        output: int,
        curvatures: np.ndarray,
    ) -> None:
        total = objective.sums.total_weight
        self.start = state.coefficients[working, output]
        self.curvatures = None if (curvatures == 1).all() else np.ascontiguousarray(curvatures)
        mass = max(float(curvatures.sum()), least_mass(state) * total)
        self.inverse_mass = objective.fit_intercept / mass
        self.l1, self.l2 = objective.l1 * total, objective.l2 * total
        self.tilt = state.gradient[-1, output] * total
        self.solved, self.budget, self.share = (
            False,
            objective.budget,
            1 / state.coefficients[:-1].size,
        )
        self.columns, self.working = columns.transposed, working

        self.records = np.empty((len(working), 5))
        for start, stop in slices(0, len(working), 16):
            compiled.measure(self.columns, working, start, stop, self.curvatures, self.records)
        self.gradient, totals, squares, self.low, self.high = self.records.T
        means = totals * self.inverse_mass
        squares[:] = spread(squares, means * totals) + TINY
        self.gradient[:] = state.gradient[working, output] * total - self.l2 * self.start
        self.gradient -= means * self.tilt
        bounds = objective.penalty.bounds or (np.array(-np.inf), np.array(np.inf))
        for mine, side in zip((self.low, self.high), bounds, strict=True):
            mine[:] = side[working, 0] if side.size > 1 else side.item()

    def minimise(self) -> tuple[np.ndarray, float]:
        """The new weights, and the change of the intercept."""
        weights, changes = self.start.copy(), np.zeros(self.columns.n_columns + 1)
        order, recent, first = np.arange(len(weights), dtype=np.int32), [], None
        for count in range(MOST_SWEEPS):
            progress = self._sweep(order, weights, changes)
            first = first or progress
            self.solved = progress <= SWEEP_DROP**2 * first
            self.budget.spend(len(order) * self.share)
            if self.solved or self.budget.left <= 0:
                break
            if count == 1 and self.l1:  # What is 0 by now will mostly stay so.
                order = np.flatnonzero(weights).astype(np.int32)
            recent.append((weights.copy(), changes.copy()))
            if len(recent) > EXTRAPOLATED_SWEEPS:
                weights, changes = self._extrapolate(recent)
                recent = [(weights.copy(), changes.copy())]
        return weights, -(self.tilt + changes[-1]) * self.inverse_mass

    def _sweep(self, order: np.ndarray, weights: np.ndarray, changes: np.ndarray) -> float:
        model = {"l1": self.l1, "l2": self.l2, "inverse_mass": self.inverse_mass}
        sweep, progress = partial(compiled.sweep, self.columns, self.working), 0.0
        for start, stop in slices(0, len(order), 1 + (1 << 22) // len(changes)):
            progress = sweep(
                order[start:stop], self.curvatures, self.records, weights, changes, model, progress
            )
        return progress

    def _extrapolate(
        self, recent: list[tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Anderson's mix of the recent sweeps, if it is allowed and lower than the last one."""
        weights, changes = (np.array(side) for side in zip(*recent, strict=True))
        moves = np.diff(weights, axis=0) * np.sqrt(self.records[:, 2] + self.l2)
        products = np.einsum("aj,bj->ab", moves, moves)
        products += (1e-12 * products.trace() + TINY) * np.eye(EXTRAPOLATED_SWEEPS)
        mix = np.linalg.solve(products, np.ones(EXTRAPOLATED_SWEEPS))
        mix /= mix.sum()
        last = recent[-1]
        mixed = tuple(
            end + np.einsum("a,aj->j", mix, side[1:] - end)
            for end, side in zip(last, (weights, changes), strict=True)
        )
        allowed = (self.low <= mixed[0]).all() and (mixed[0] <= self.high).all()
        return (
            (mixed[0], mixed[1]) if allowed and self._value(*mixed) < self._value(*last) else last
        )

    def _value(self, weights: np.ndarray, changes: np.ndarray) -> float:
        scores = changes[:-1]
        bend = inner(scores, scores if self.curvatures is None else scores * self.curvatures)
        step = weights - self.start
        return (
            inner(self.gradient + self.l2 / 2 * (weights + self.start), step)
            + (bend - changes[-1] ** 2 * self.inverse_mass) / 2
            + self.l1 * float((np.abs(weights) - np.abs(self.start)).sum())
        )


def _cheapest_shift(penalty: Penalty, weights: np.ndarray) -> np.ndarray:
    """Adding one number to all of a column's multinomial weights changes only the penalty."""
    used = np.flatnonzero(weights.any(axis=1))
    own = weights[used]
    ranked = np.sort(own, axis=1)
    shifts = np.array([ranked[:, own.shape[1] // 2], own.mean(axis=1), np.zeros(len(own))])
    if penalty.bounds is not None:
        low, high = (np.broadcast_to(side[:, 0], len(weights))[used] for side in penalty.bounds)
        shifts = np.clip(shifts, ranked[:, -1] - high, ranked[:, 0] - low)
    options = own - shifts[:, :, None]
    costs = (penalty.l1 * np.abs(options) + penalty.l2 / 2 * options**2).sum(axis=2)
    costs[-1] *= 1 - ROUNDING  # No shift wins a tie, unless the median gains a zero.
    costs[0] *= np.where(own.all(axis=1) & (penalty.l1 > 0), 1 - 2 * ROUNDING, 1)
    weights[used] = options[costs.argmin(axis=0), np.arange(len(own))]
    return penalty.project(weights)


def _backtrack(objective: Objective, start: State, target: np.ndarray) -> State | None:
    direction, length = target - start.coefficients, 1.0
    l1_change = float((np.abs(target[:-1]) - np.abs(start.coefficients[:-1])).sum())
    promised = inner(start.gradient, direction) + objective.l1 * l1_change
    if not direction.any():
        return None
    for _ in range(MOST_HALVINGS):
        state = objective.at(target, start.point.smoothing)
        if state.smoothed <= start.smoothed * (1 + ROUNDING) + 0.1 * length * promised:
            return state
        length /= 2
        target = start.coefficients + length * direction
    return None
