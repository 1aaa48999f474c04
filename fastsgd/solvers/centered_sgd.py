"""The default rule on centred columns.

A column far from 0 is nearly parallel to the intercept. SGD then learns its weight so slowly that
the objective looks flat, and would stop with a wrong model. The intercept is free, so centring
leaves the optimum where it is.
"""

from typing import Any

import numpy as np

from fastsgd._kernels.adaptive_sgd import history_floor
from fastsgd.core.centering import Centering, find_centering
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.solvers.adaptive_sgd import HISTORY, WEIGHT, AdaptiveSGD
from fastsgd.solvers.learner import Learner, Tally

COPIED_VALUES = 1 << 16  # At a time: few enough to stay in cache.


def centered_if_needed(learner: Learner, rows: Rows, counted: np.ndarray) -> Learner:
    recipe = learner.recipe
    if type(learner) is AdaptiveSGD and recipe.rule == "auto" and recipe.fit_intercept:
        centering = find_centering(rows, counted)
        if centering is not None:
            return CenteredSGD(learner, centering)
    return learner


class CenteredSGD(AdaptiveSGD):
    """Lives for one `fit`. Inside, its intercept is that of the centred rows."""

    def __init__(self, learner: AdaptiveSGD, centering: Centering) -> None:
        self.__dict__.update(vars(learner))
        self.centering = centering

    def run(self, rows: Rows, targets: Targets, order: np.ndarray, tally: Tally) -> Tally:
        size = 1 + COPIED_VALUES // (1 + self.work_per_row(rows))
        for start in range(0, len(order), size):
            part = order[start : start + size]
            in_turn = np.arange(len(part), dtype=np.int32)
            tally = super().run(self.centering.take(rows, part), targets.take(part), in_turn, tally)
        return tally

    def _shift(self, weights: Any) -> np.ndarray:
        return self.centering.centers.astype(np.float64) @ weights

    def intercept(self) -> np.ndarray:
        return super().intercept() - self._shift(
            self.read_out(self.weights[self.centering.columns])
        )

    def start_from(self, weights: np.ndarray | None, intercept: np.ndarray) -> None:
        shift = 0 if weights is None else self._shift(weights[self.centering.columns])
        super().start_from(weights, intercept + shift)

    def prepare_warm_start(self, rows: Rows) -> None:
        every = np.arange(rows.n_rows, dtype=np.int32)
        for part in np.array_split(every, min(1 + rows.n_stored // (1 << 22), rows.n_rows)):
            super().prepare_warm_start(self.centering.take(rows, part))

    def finished(self) -> Learner:
        """The same model as a learner of the rows as they are, for `partial_fit` to go on with."""
        plain, moved = object.__new__(AdaptiveSGD), self.centering.columns
        plain.__dict__.update(vars(self.copy(share_weights=True)))
        del plain.__dict__["centering"]
        plain.intercepts[0] -= self._shift(self.weights[moved, WEIGHT])
        plain.intercepts[2] = (plain.intercepts[0] - self.intercept()) * self.clock["mean_count"]
        # Raw values are larger than any it has met, which would make it distrust these weights.
        floor = history_floor(self.problem(), self._rule(), self.statistics)
        sizes = abs(self.centering.centers[:, None]) + np.sqrt(self.weights[moved, HISTORY] / floor)
        plain.weights[moved, HISTORY] = floor * sizes**2
        return plain
