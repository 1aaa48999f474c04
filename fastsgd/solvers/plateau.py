"""The rules that stop a fit by epochs once several in a row have brought no progress."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np

from fastsgd.constants import OBJECTIVE_FLOOR
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.solvers.candidate import Candidate
from fastsgd.solvers.loop import Iteration
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.sgd.state import write_state
from fastsgd.solvers.source import Source
from fastsgd.solvers.task import Task
from fastsgd.solvers.validation import Validation

C = TypeVar("C", bound=Candidate)
Epoch = Iteration[Candidate]
ReadLearner = Callable[[Section], Learner]


class Plateau(ABC):
    def __init__(self, tol: float | None, patience: int) -> None:
        self.tol, self.patience = tol, patience
        self.stalled = 0

    @abstractmethod
    def progressed(self, epoch: Epoch, tol: float) -> bool: ...

    def __call__(self, epoch: Epoch) -> bool:
        if self.tol is None:
            return False
        self.stalled = 0 if self.progressed(epoch, self.tol) else self.stalled + 1
        if self.stalled < self.patience:
            return False
        self.stalled = 0
        return True

    def result(self, last: C) -> C:
        return last

    def write(self) -> Tree:
        """The fields of a checkpoint."""
        return {"stalled": self.stalled}

    def restore(self, fields: Section, read_learner: ReadLearner) -> None:
        self.stalled = fields.integer("stalled")


class ObjectivePlateau(Plateau):
    def __init__(self, tol: float | None, patience: int, floor: float, by_mistakes: bool) -> None:
        super().__init__(tol, patience)
        self.best, self.floor, self.by_mistakes = np.inf, floor, by_mistakes

    def progressed(self, epoch: Epoch, tol: float) -> bool:
        value = epoch.mistakes if self.by_mistakes else epoch.objective
        gain, self.best = self.best - value, min(self.best, value)
        return gain > tol * max(self.best, self.floor)

    def write(self) -> Tree:
        return super().write() | {"best": self.best}

    def restore(self, fields: Section, read_learner: ReadLearner) -> None:
        super().restore(fields, read_learner)
        self.best = fields.number("best", finite=False)


class WeightPlateau(Plateau):
    def __init__(self, tol: float | None, patience: int, start: Candidate) -> None:
        super().__init__(tol, patience)
        self.previous = start.coefficients()

    def progressed(self, epoch: Epoch, tol: float) -> bool:
        previous, self.previous = self.previous, epoch.candidate.coefficients()
        return bool(np.linalg.norm(self.previous - previous) > tol * np.linalg.norm(self.previous))

    def write(self) -> Tree:
        return super().write() | {"previous": self.previous}

    def restore(self, fields: Section, read_learner: ReadLearner) -> None:
        super().restore(fields, read_learner)
        self.previous = fields.array("previous", self.previous.shape, FLOATS)


class EarlyStopping(Plateau):
    """Keeps the best epoch's whole state, so that `partial_fit` can go on from there."""

    def __init__(self, tol: float | None, patience: int, own_rows: Validation | None) -> None:
        """Without rows of its own, it follows the score that the loop records."""
        super().__init__(tol, patience)
        self.own_rows, self.best, self.gain = own_rows, -np.inf, 0.0
        self.kept: Candidate | None = None

    def __call__(self, epoch: Epoch) -> bool:
        score = self.own_rows(epoch.candidate) if self.own_rows else epoch.score
        assert score is not None
        self.gain = score - self.best
        if self.gain > 0:
            self.best, self.kept = score, epoch.candidate.copy()
        return super().__call__(epoch)

    def progressed(self, epoch: Epoch, tol: float) -> bool:
        return self.gain > tol  # Accuracy and R^2 are free of units already.

    def result(self, last: C) -> C:
        return cast(C, self.kept) or last

    def write(self) -> Tree:
        state = write_state(self.kept) if isinstance(self.kept, Learner) else None
        return super().write() | {"best": self.best, "best_state": state}

    def restore(self, fields: Section, read_learner: ReadLearner) -> None:
        super().restore(fields, read_learner)
        self.best = fields.number("best", finite=False)
        if fields.has("best_state"):
            self.kept = read_learner(fields.section("best_state"))


def new_plateau(task: Task[Source], start: Candidate, constant_loss: float) -> Plateau:
    settings = task.settings
    if settings.stopping == "validation":
        return EarlyStopping(settings.tol, settings.patience, task.stopping_rows)
    if settings.stopping == "weights":
        return WeightPlateau(settings.tol, settings.patience, start)
    floor, by_mistakes = OBJECTIVE_FLOOR * constant_loss, task.problem.loss.least_at_zero
    return ObjectivePlateau(settings.tol, settings.patience, floor, by_mistakes)
