"""When to stop. Each rule sees every epoch, and says whether it brought progress."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from fastsgd.constants import OBJECTIVE_FLOOR
from fastsgd.core.problem import Problem
from fastsgd.io._archive import FLOATS, Section
from fastsgd.models.model import Model
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.sgd.state import write_state

ReadLearner = Callable[[Section], Learner]


@dataclass(frozen=True, slots=True)
class Epoch:
    objective: float
    validation_score: float | None
    mistakes: float = 0.0  # The weighted share of rows on the wrong side; perceptron only.


class Candidate(Protocol):
    """A model in training, such as a `Learner`."""

    @property
    def problem(self) -> Problem: ...

    def coefficients(self, threads: int = 1) -> np.ndarray: ...

    def model(self, threads: int = 1) -> Model: ...

    def copy(self) -> "Candidate": ...


C = TypeVar("C", bound=Candidate)


class Stopping(ABC):
    def __init__(self, tol: float | None, patience: int) -> None:
        self.tol, self.patience = tol, patience
        self.stalled = 0

    @abstractmethod
    def progressed(self, epoch: Epoch, learner: Candidate, tol: float) -> bool: ...

    def on_plateau(self, epoch: Epoch, learner: Candidate) -> bool:
        if self.tol is None:
            return False
        self.stalled = 0 if self.progressed(epoch, learner, self.tol) else self.stalled + 1
        if self.stalled < self.patience:
            return False
        self.stalled = 0
        return True

    def result(self, learner: C) -> C:
        return learner

    def write(self) -> dict[str, Any]:
        """The fields of a checkpoint."""
        return {"stalled": self.stalled}

    def restore(self, fields: Section, read_learner: ReadLearner) -> None:
        self.stalled = fields.integer("stalled")


class ObjectiveStopping(Stopping):
    def __init__(self, tol: float | None, patience: int, constant_loss: float) -> None:
        super().__init__(tol, patience)
        self.best, self.floor = np.inf, OBJECTIVE_FLOOR * constant_loss

    def progressed(self, epoch: Epoch, learner: Candidate, tol: float) -> bool:
        value = epoch.mistakes if learner.problem.loss.least_at_zero else epoch.objective
        gain, self.best = self.best - value, min(self.best, value)
        return gain > tol * max(self.best, self.floor)

    def write(self) -> dict[str, Any]:
        return super().write() | {"best": self.best}

    def restore(self, fields: Section, read_learner: ReadLearner) -> None:
        super().restore(fields, read_learner)
        self.best = fields.number("best", finite=False)


class WeightStopping(Stopping):
    def __init__(self, tol: float | None, patience: int, learner: Candidate) -> None:
        super().__init__(tol, patience)
        self.previous = learner.coefficients()

    def progressed(self, epoch: Epoch, learner: Candidate, tol: float) -> bool:
        previous, self.previous = self.previous, learner.coefficients()
        return bool(np.linalg.norm(self.previous - previous) > tol * np.linalg.norm(self.previous))

    def write(self) -> dict[str, Any]:
        return super().write() | {"previous": self.previous}

    def restore(self, fields: Section, read_learner: ReadLearner) -> None:
        super().restore(fields, read_learner)
        self.previous = fields.array("previous", self.previous.shape, FLOATS)


class ValidationStopping(Stopping):
    """Keeps the best epoch's whole state, so that `partial_fit` can go on from there."""

    def __init__(self, tol: float | None, patience: int) -> None:
        super().__init__(tol, patience)
        self.best, self.gain = -np.inf, 0.0
        self.best_learner: Any = None

    def on_plateau(self, epoch: Epoch, learner: Candidate) -> bool:
        assert epoch.validation_score is not None
        self.gain = epoch.validation_score - self.best
        if self.gain > 0:
            self.best, self.best_learner = epoch.validation_score, learner.copy()
        return super().on_plateau(epoch, learner)

    def progressed(self, epoch: Epoch, learner: Candidate, tol: float) -> bool:
        return self.gain > tol  # Accuracy and R^2 are free of units already.

    def result(self, learner: C) -> C:
        return self.best_learner or learner

    def write(self) -> dict[str, Any]:
        state = self.best_learner and write_state(self.best_learner)
        return super().write() | {"best": self.best, "best_state": state}

    def restore(self, fields: Section, read_learner: ReadLearner) -> None:
        super().restore(fields, read_learner)
        self.best = fields.number("best", finite=False)
        if fields.has("best_state"):
            self.best_learner = read_learner(fields.section("best_state"))


def new_stopping(settings: SGDSettings, learner: Candidate, constant_loss: float) -> Stopping:
    if settings.stopping == "validation":
        return ValidationStopping(settings.tol, settings.patience)
    if settings.stopping == "weights":
        return WeightStopping(settings.tol, settings.patience, learner)
    return ObjectiveStopping(settings.tol, settings.patience, constant_loss)
