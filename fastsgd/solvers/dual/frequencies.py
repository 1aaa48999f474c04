"""Adaptive coordinate frequencies (Glasmachers and Dogan): rows that move most get more steps.

Such rows are, for example, twins with opposite labels. Their duals have a long way to go, and until
they arrive, each of their steps disturbs all the other rows.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from fastsgd import constants
from fastsgd.core.arrays import inner
from fastsgd.solvers.dual.state import Duals


class Frequencies:
    def __init__(self, duals: Duals, shuffled: Callable[[np.ndarray], np.ndarray]) -> None:
        self.duals, self.shuffled = duals, shuffled
        self.restless, self.typical_move = duals.counted[:0], 0.0

    @contextmanager
    def around(self, order: np.ndarray) -> Iterator[None]:
        """Before a pass, gives extra steps to the rows that moved most in the pass before it."""
        self._revisit(constants.EXTRA_SHARE * len(order))
        before = self.duals.slopes[order]
        yield
        moves = self._moves(order, before)
        self.typical_move = (inner(moves, moves) / len(order)) ** 0.5
        self.restless = order[moves > constants.RESTLESS * self.typical_move]

    def _revisit(self, steps: float) -> None:
        duals, order = self.duals, self.restless
        for _ in range(int(min(duals.hardness, constants.EXTRA_PASSES))):
            if not 0 < len(order) <= steps:
                return
            before, steps = duals.slopes[self.shuffled(order)], steps - len(order)
            duals.step_through(order, [duals.sums], np.empty(len(order), bool), lambda rows: None)
            order = order[self._moves(order, before) > constants.RESTED * self.typical_move]

    def _moves(self, order: np.ndarray, before: np.ndarray) -> np.ndarray:
        return np.abs(self.duals.slopes[order] - before).max(axis=1)
