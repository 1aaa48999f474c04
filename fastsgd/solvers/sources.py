"""Where the epoch loop gets its passes over the rows, and the source for rows in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastsgd.core.constant import best_constant
from fastsgd.core.rows import Rows
from fastsgd.core.statistics import measure
from fastsgd.core.targets import Targets
from fastsgd.solvers.learner import Learner, Tally
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.replicas import Replicas

Advance = Callable[[int], object]  # Hears how many more rows have been done.


@dataclass(frozen=True, slots=True)
class Plan:
    max_epochs: int = 1
    sampling: str | None = None
    seed: int = 0
    stopping: str = "objective"  # Or "weights" or "validation".
    tol: float | None = None
    patience: int = 5
    validation_fraction: float = 0.1
    threads: int = 1
    verbose: int = 0


class Position(NamedTuple):
    epochs: int = 0  # Whole ones.
    offset: int = 0  # Into the next, in a unit of the source's choosing.


class Source(ABC):
    """Training rows. The loop never sees them, so they may lie on a disk or on other machines."""

    n_rows: int  # That an epoch visits.

    @abstractmethod
    def calibrate(self, learner: Learner) -> tuple[np.ndarray, float]:
        """Give the learner its statistics. Returns the best constant scores, and their loss."""

    @abstractmethod
    def prepare_warm_start(self, learner: Learner) -> None: ...

    @abstractmethod
    def legs(
        self, learner: Learner, plan: Plan, start: Position, advance: Advance
    ) -> Generator[tuple[Position, Tally], None, None]:
        """Train without end, and pause after each leg: an epoch, or a part of one.

        Gives the position reached and the leg's tally. At a pause the learner holds all that has
        been learned, and the caller may read it or slow it down.
        """

    @abstractmethod
    def mean_loss(self, learner: Learner) -> float: ...


class MemorySource(Source):
    """The rows numbered in `counted`. A leg is a whole epoch, and the first one comes first."""

    def __init__(self, rows: Rows, targets: Targets, counted: np.ndarray) -> None:
        self.rows, self.targets, self.counted = rows, targets, counted
        self.n_rows = len(counted)

    def calibrate(self, learner: Learner) -> tuple[np.ndarray, float]:
        recipe, targets, counted = learner.recipe, self.targets, self.counted
        trained = targets if len(counted) == len(targets) else targets.take(counted)
        constant, constant_loss = best_constant(recipe.loss, trained, recipe.fit_intercept)
        learner.statistics = measure(self.rows, counted, trained, recipe.loss, float(constant[0]))
        learner.study(self.rows, counted)
        return constant, constant_loss

    def prepare_warm_start(self, learner: Learner) -> None:
        learner.prepare_warm_start(self.rows)

    def legs(
        self, learner: Learner, plan: Plan, start: Position, advance: Advance
    ) -> Generator[tuple[Position, Tally], None, None]:
        assert start == Position()
        replicas = Replicas(learner, self.n_rows, plan.threads)
        for number, order in enumerate(epoch_orders(self.counted, plan.sampling, plan.seed), 1):
            tally = replicas.run(self.rows, self.targets, order, advance, replicas.merges)
            yield Position(number), tally

    def mean_loss(self, learner: Learner) -> float:
        scores = learner.scores(self.rows, self.counted)
        return learner.recipe.loss.mean(self.targets.take(self.counted), scores)
