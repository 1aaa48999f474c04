"""The loss to second order in some working weights, and its minimum by coordinate descent.

Models work in sums over the rows, not means. A point is the weights, and the changes that they
have made to the rows' scores.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fastsgd._kernels import cd as compiled
from fastsgd.constants import EXTRAPOLATED_SWEEPS, MOST_SWEEPS, SWEEP_DROP
from fastsgd.core.arrays import inner
from fastsgd.core.rows import Rows
from fastsgd.core.threads import slices
from fastsgd.solvers.exact.metric import TINY, least_mass, spread
from fastsgd.solvers.exact.objective import Objective, State

Point = tuple[np.ndarray, np.ndarray]


class OutputModel:
    """Of one output, with the intercept solved out. The changes end in their sum by curvature."""

    def __init__(
        self,
        objective: Objective,
        state: State,
        columns: Rows,
        working: np.ndarray,
        output: int,
        curvatures: np.ndarray,
    ) -> None:
        total = objective.sums.total_weight
        self.start, self.shape = state.coefficients[working, output], (columns.n_columns + 1,)
        self.curvatures = None if (curvatures == 1).all() else np.ascontiguousarray(curvatures)
        mass = max(float(curvatures.sum()), least_mass(state) * total)
        self.inverse_mass = objective.fit_intercept / mass
        self.l1, self.l2 = objective.l1 * total, objective.l2 * total
        self.tilt = state.gradient[-1, output] * total
        self.columns, self.working = columns, working

        self.records = np.empty((len(working), 5))
        for start, stop in slices(0, len(working), 16):
            compiled.measure(columns, working, start, stop, self.curvatures, self.records)
        gradient, totals, squares, low, high = self.records.T
        means = totals * self.inverse_mass
        squares[:] = spread(squares, means * totals) + TINY
        self.gradient = state.gradient[working, output] * total - self.l2 * self.start
        gradient[:] = self.gradient - means * self.tilt
        bounds = objective.penalty.bounds or (np.array(-np.inf), np.array(np.inf))
        for mine, side in zip((low, high), bounds, strict=True):
            mine[:] = side[working, 0] if side.size > 1 else side.item()

    def sweep(self, order: np.ndarray, weights: np.ndarray, changes: np.ndarray) -> float:
        """Gives about what it has gained."""
        model = {"l1": self.l1, "l2": self.l2, "inverse_mass": self.inverse_mass}
        sweep, progress = partial(compiled.sweep, self.columns, self.working), 0.0
        for start, stop in slices(0, len(order), 1 + (1 << 22) // len(changes)):
            progress = sweep(
                order[start:stop], self.curvatures, self.records, weights, changes, model, progress
            )
        return progress

    def shifts(self, changes: np.ndarray) -> np.ndarray:
        """Of the intercept."""
        return -(self.tilt + changes[-1:]) * self.inverse_mass

    def curved(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.curvatures is None else scores * self.curvatures

    def second_order(self, changes: np.ndarray) -> float:
        """With all that the intercept adds."""
        bend = inner(changes[:-1], self.curved(changes[:-1]))
        return (bend - (self.tilt + changes[-1]) ** 2 * self.inverse_mass) / 2


class MultinomialModel:
    """Its outputs take turns. Each one's changes end in the shift of its intercept.

    The loss feels only how far a score moves beyond the others' mean move, taken by their chances.
    """

    def __init__(
        self,
        objective: Objective,
        state: State,
        columns: Rows,
        working: Sequence[np.ndarray],
        weighted_chances: np.ndarray,
    ) -> None:
        self.row_weights = weighted_chances.sum(axis=1)
        self.chances = np.ascontiguousarray(weighted_chances.T) / (self.row_weights + 1e-300)
        self.parts = parts = [
            OutputModel(objective, state, columns, own, k, self.row_weights * chance * (1 - chance))
            for k, (own, chance) in enumerate(zip(working, self.chances, strict=True))
        ]
        self.start = np.concatenate([part.start for part in parts])
        self.gradient = np.concatenate([part.gradient for part in parts])
        self.records = np.concatenate([part.records for part in parts])
        self.l1, self.l2, self.shape = parts[0].l1, parts[0].l2, (len(parts), *parts[0].shape)
        self.offsets = np.cumsum([0, *map(len, working)], dtype=np.int32)

    def sweep(self, order: np.ndarray, weights: np.ndarray, changes: np.ndarray) -> float:
        mean, progress = np.einsum("ki,ki->i", self.chances, self._moves(changes)), 0.0
        places = np.searchsorted(order, self.offsets)
        for k, part in enumerate(self.parts):
            own, chance, first = changes[k], self.chances[k], self.offsets[k]
            others = mean - chance * self._moves(own)
            level = others / np.maximum(1 - chance, 1e-8)  # There it has next to no curvature.
            own[:-1] -= level
            own[-1] = part.curved(own[:-1]).sum()
            progress += part.sweep(order[places[k] : places[k + 1]] - first, weights[first:], own)
            own[-1:] = part.shifts(own)
            own[:-1] += level
            mean = others + chance * self._moves(own)
        return progress

    def shifts(self, changes: np.ndarray) -> np.ndarray:
        return changes[:, -1]

    def second_order(self, changes: np.ndarray) -> float:
        moves = self._moves(changes)
        moves -= np.einsum("ki,ki->i", self.chances, moves)
        variances = np.einsum("ki,ki,ki->i", self.chances, moves, moves)
        tilts = np.array([part.tilt for part in self.parts])
        return inner(self.row_weights, variances) / 2 + inner(tilts, self.shifts(changes))

    def _moves(self, changes: np.ndarray) -> np.ndarray:
        return changes[..., :-1] + changes[..., -1:]


Model = OutputModel | MultinomialModel


def minimise(model: Model, objective: Objective, n_weights: int) -> tuple[Point, bool]:
    """The weights and the shifts of the intercepts; and whether the sweeps came to rest."""
    weights, changes = model.start.copy(), np.zeros(model.shape)
    order, recent, first = np.arange(len(weights), dtype=np.int32), [], 0.0
    for count in range(MOST_SWEEPS):
        progress = model.sweep(order, weights, changes)
        first = first or progress
        solved = progress <= SWEEP_DROP**2 * first
        objective.budget.spend(len(order) / n_weights)
        if solved or objective.budget.left <= 0:
            break
        if count == 1 and model.l1:  # What is 0 by now will mostly stay so.
            order = np.flatnonzero(weights).astype(np.int32)
        recent.append((weights.copy(), changes.copy()))
        if len(recent) > EXTRAPOLATED_SWEEPS:
            weights, changes = _extrapolate(model, recent)
            recent = [(weights.copy(), changes.copy())]
    return (weights, model.shifts(changes)), solved


def _extrapolate(model: Model, recent: list[Point]) -> Point:
    """Anderson's mix of the recent sweeps, if it is allowed and lower than the last one."""
    weights, changes = (np.array(side) for side in zip(*recent, strict=True))
    *_, squares, low, high = model.records.T
    moves = np.diff(weights, axis=0) * np.sqrt(squares + model.l2)
    products = np.einsum("aj,bj->ab", moves, moves)
    products += (1e-12 * products.trace() + TINY) * np.eye(EXTRAPOLATED_SWEEPS)
    mix = np.linalg.solve(products, np.ones(EXTRAPOLATED_SWEEPS))
    mix /= mix.sum()
    last = recent[-1]
    mixed = (
        last[0] + np.einsum("a,aj->j", mix, weights[1:] - last[0]),
        last[1] + np.einsum("a,a...->...", mix, changes[1:] - last[1]),
    )
    allowed = (low <= mixed[0]).all() and (mixed[0] <= high).all()
    return mixed if allowed and _value(model, *mixed) < _value(model, *last) else last


def _value(model: Model, weights: np.ndarray, changes: np.ndarray) -> float:
    return (
        inner(model.gradient + model.l2 / 2 * (weights + model.start), weights - model.start)
        + model.second_order(changes)
        + model.l1 * float((np.abs(weights) - np.abs(model.start)).sum())
    )
