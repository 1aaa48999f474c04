"""Proximal Newton steps, each found by coordinate descent on a working set of columns."""

from collections.abc import Iterator

import numpy as np

from fastsgd.constants import CAUTION, FETCH_SHARE, LEAST_WORKING
from fastsgd.core.arrays import inner
from fastsgd.core.regularization import Penalty
from fastsgd.core.sums import RowSums, weighted
from fastsgd.core.transposed import Transposed
from fastsgd.solvers.exact.active_set import settle
from fastsgd.solvers.exact.objective import ROUNDING, ExactSettings, Objective, State, Step
from fastsgd.solvers.exact.quadratic import Model, MultinomialModel, OutputModel, minimise

MOST_HALVINGS = 60
OUTPUTS_PER_CRAWL = 4
LEAST_PRODUCTS, MOST_PRODUCTS = 10, 200  # For each Newton step of `settle`; doubles with use.


def iterate(objective: Objective, state: State, settings: ExactSettings) -> Iterator[Step]:
    data = objective.sums
    assert isinstance(data, RowSums)
    caution, crawls, products = CAUTION, 0, LEAST_PRODUCTS
    while True:
        working, target = _working_sets(objective, state, data.columns), state.coefficients.copy()
        model = _model(objective, data, state, working, caution)
        (weights, shifts), solved = minimise(model, objective, target[:-1].size)
        outputs = np.repeat(np.arange(len(working)), [len(own) for own in working])
        target[np.concatenate(working), outputs] = weights
        target[-1] += shifts
        if len(working) > 1:
            target[:-1] = _cheapest_shift(objective.penalty, target[:-1])
        new, length = _backtrack(objective, state, target)
        caution = caution / 3 if length == 1 else min(4 * caution, 2 * CAUTION)
        # `settle` meets all the outputs of every column, and a sweep only a few.
        crawls += not solved
        if new and not solved and OUTPUTS_PER_CRAWL * crawls >= len(working):
            new, products = settle(objective, new, products), min(2 * products, MOST_PRODUCTS)
        yield Step.at(new or state)
        if new is None:
            return
        state = new


def _model(
    objective: Objective, data: RowSums, state: State, working: list[np.ndarray], caution: float
) -> Model:
    """A multinomial row that is badly wrong has a slope but no curvature, and so no bound on its
    step. It is given that of chances which lie the share `caution` of the way to its label.
    """
    columns, (slopes, curvatures) = data.columns.transposed, data.per_row(state.point)
    if len(working) == 1:
        return OutputModel(objective, state, columns, working[0], 0, curvatures[:, 0])
    chances = curvatures - caution * weighted(data.targets, slopes)
    return MultinomialModel(objective, state, columns, working, chances)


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


def _backtrack(
    objective: Objective, start: State, target: np.ndarray
) -> tuple[State | None, float]:
    """A lower state, and the share of the way at which it lies."""
    direction, length = target - start.coefficients, 1.0
    l1_change = float((np.abs(target[:-1]) - np.abs(start.coefficients[:-1])).sum())
    promised = inner(start.gradient, direction) + objective.l1 * l1_change
    if not direction.any():
        return None, 0.0
    for _ in range(MOST_HALVINGS):
        state = objective.at(target, start.point.smoothing)
        if state.smoothed <= start.smoothed * (1 + ROUNDING) + 0.1 * length * promised:
            return state, length
        length /= 2
        target = start.coefficients + length * direction
    return None, 0.0
