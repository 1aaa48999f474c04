"""Puts the parts of dual ascent together. docs/explanation/exact-solvers.md has what each gains."""

from contextlib import nullcontext

import numpy as np

from fastsgd import constants
from fastsgd.solvers.dual.averaging import Pass, averaged_pass
from fastsgd.solvers.dual.frequencies import Frequencies
from fastsgd.solvers.dual.rescaling import best_scale
from fastsgd.solvers.dual.shrinking import short_passes, shrink
from fastsgd.solvers.dual.standing import Standing, standing
from fastsgd.solvers.dual.state import Duals
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.order import shuffle_runs
from fastsgd.solvers.sgd.replicas import Advance


class Ascent:
    """`weights` and `intercept` are the result so far. The next pass may change them in place."""

    def __init__(self, objective: Objective, seed: int, precise: bool = False) -> None:
        self.duals, self.seeds = Duals(objective, precise), np.random.default_rng(seed)
        duals, self.kinked = self.duals, not objective.sums.loss.smooth
        self.weights, self.intercept = duals.sums[:-1], duals.centers.copy()
        # Wide rows under a weak penalty are all but separated, and a few of them decide the rest.
        hard = duals.hardness > (constants.EASY if self.kinked else constants.SDCA_SMOOTH)
        self.frequencies = Frequencies(duals, self.shuffled) if hard and not duals.tall else None

    def epoch(self, order: np.ndarray, threads: int, advance: Advance) -> None:
        """A pass over these rows, and a round over the unsettled ones if they are few."""
        unsettled = self.sweep(order, threads, advance).unsettled
        if self.kinked and np.count_nonzero(unsettled) <= constants.SETTLING_SHARE * len(order):
            epochs = min(self.duals.hardness, constants.ROUND_EPOCHS)
            self.settle(order[unsettled], epochs, threads)

    def sweep(
        self, order: np.ndarray, threads: int = 1, advance: Advance = lambda rows: None
    ) -> Pass:
        with self.frequencies.around(order) if self.frequencies else nullcontext():
            done = averaged_pass(self.duals, order, threads, advance)
        self._conclude(done.weights, done.intercept)
        return done

    def settle(
        self, order: np.ndarray, epochs: float, threads: int = 1, rounds: bool = False
    ) -> None:
        rest = shrink(
            self.duals, order, epochs, lambda rows: self.sweep(self.shuffled(rows), threads)
        )
        if rest is not None:
            self._conclude(*short_passes(self.duals, *rest, rounds, self._seed()))

    def standing(self, enough: float, unsettled: np.ndarray | None = None) -> Standing:
        return standing(self.duals, self.weights, self.intercept, enough, unsettled)

    def shuffled(self, order: np.ndarray) -> np.ndarray:
        """In place. It is a block shuffle: short runs of neighbours share their pages."""
        longest = min(constants.RUN_VALUES // self.duals.row_length, constants.LONGEST_RUN)
        shuffle_runs(order, max(min(longest, len(order) // constants.LEAST_RUNS), 1), self._seed())
        return order

    def _seed(self) -> int:
        return int(self.seeds.integers(1 << 63))

    def _conclude(self, weights: np.ndarray, intercept: np.ndarray) -> None:
        duals, scale = self.duals, 1.0
        if self.frequencies and self.kinked and duals.data.loss.margin:
            scale = best_scale(duals.slopes, duals.margin)
        self.weights, self.intercept = weights if scale == 1 else scale * weights, scale * intercept
