"""When to stop. Each rule sees every epoch, and says whether it brought progress."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fastsgd.solvers.learner import Learner

# An objective can fall towards 0 for ever, so progress is measured against no less than this
# share of the constant model's.
OBJECTIVE_FLOOR = 0.01


@dataclass(frozen=True, slots=True)
class Epoch:
    objective: float
    mistakes: float  # The weighted share of rows on the wrong side; perceptron only.
    validation_score: float | None


class Stopping(ABC):
    def __init__(self, tol: float | None, patience: int) -> None:
        self.tol, self.patience = tol, patience
        self.stalled = 0

    @abstractmethod
    def progressed(self, epoch: Epoch, learner: Learner, tol: float) -> bool: ...

    def on_plateau(self, epoch: Epoch, learner: Learner) -> bool:
        if self.tol is None:
            return False
        self.stalled = 0 if self.progressed(epoch, learner, self.tol) else self.stalled + 1
        if self.stalled < self.patience:
            return False
        self.stalled = 0
        return True

    def result(self, learner: Learner) -> Learner:
        return learner


class ObjectiveStopping(Stopping):
    def __init__(self, tol: float | None, patience: int, constant_loss: float) -> None:
        super().__init__(tol, patience)
        self.best, self.floor = np.inf, OBJECTIVE_FLOOR * constant_loss

    def progressed(self, epoch: Epoch, learner: Learner, tol: float) -> bool:
        # The perceptron's objective is least at w = 0, so it says nothing about progress.
        value = epoch.mistakes if learner.recipe.loss.name == "perceptron" else epoch.objective
        gain, self.best = self.best - value, min(self.best, value)
        return gain > tol * max(self.best, self.floor)


class WeightStopping(Stopping):
    def __init__(self, tol: float | None, patience: int, learner: Learner) -> None:
        super().__init__(tol, patience)
        self.previous = learner.coefficients()

    def progressed(self, epoch: Epoch, learner: Learner, tol: float) -> bool:
        previous, self.previous = self.previous, learner.coefficients()
        return bool(np.linalg.norm(self.previous - previous) > tol * np.linalg.norm(self.previous))


class ValidationStopping(Stopping):
    """Keeps the best epoch's whole state, so that `partial_fit` can go on from there."""

    def __init__(self, tol: float | None, patience: int) -> None:
        super().__init__(tol, patience)
        self.best, self.gain = -np.inf, 0.0
        self.best_learner: Learner | None = None

    def on_plateau(self, epoch: Epoch, learner: Learner) -> bool:
        assert epoch.validation_score is not None
        self.gain = epoch.validation_score - self.best
        if self.gain > 0:
            self.best, self.best_learner = epoch.validation_score, learner.copy()
        return super().on_plateau(epoch, learner)

    def progressed(self, epoch: Epoch, learner: Learner, tol: float) -> bool:
        return self.gain > tol  # Accuracy and R^2 are free of units already.

    def result(self, learner: Learner) -> Learner:
        return self.best_learner or learner
