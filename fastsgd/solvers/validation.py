"""Rows that are scored after each epoch, and never trained on."""

from dataclasses import dataclass

import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.solvers.learner import Learner
from fastsgd.solvers.order import shuffle


@dataclass(frozen=True, slots=True)
class Validation:
    rows: Rows
    targets: Targets  # Of the subset, if there is one.
    subset: np.ndarray | None = None

    def score(self, learner: Learner, threads: int) -> float:
        """What the estimator's `score` gives: accuracy, or R^2."""
        result = self.mean_result(learner, threads)
        return r_squared(result, self.target_moments()[1]) if self.targets.regression else result

    def target_moments(self) -> tuple[float, float]:
        """The mean and variance of a regression's targets."""
        if not self.targets.regression:
            return 0.0, 0.0
        center = self.targets.mean(self.targets.values)
        return center, self.targets.mean((self.targets.values - center) ** 2)

    def mean_result(self, learner: Learner, threads: int) -> float:
        """Accuracy, or the mean squared error."""
        scores, targets = learner.scores(self.rows, self.subset, threads), self.targets
        y = targets.values
        if targets.regression:
            with np.errstate(all="ignore"):
                guess = np.exp(scores) if learner.recipe.loss.name == "poisson" else scores
                return targets.mean((y - guess[:, 0]) ** 2)
        if y.ndim == 2:
            return targets.mean(((scores > 0) == y).all(axis=1))
        if targets.outputs == 1:
            return targets.mean((scores[:, 0] > 0) == (y > 0))
        return targets.mean(scores.argmax(axis=1) == y)


def r_squared(error: float, variance: float) -> float:
    return 1 - error / variance if variance else float(error == 0)


def hold_out(
    counted: np.ndarray, targets: Targets, fraction: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Split row numbers into training and validation, each class in proportion."""
    held_count = int(np.ceil(fraction * len(counted)))
    if held_count >= len(counted):
        raise ValueError(
            f"validation_fraction={fraction} of n_samples={len(counted)} leaves no rows to train "
            "on. Lower it, or turn early_stopping off."
        )
    shuffle(counted, seed)
    if not targets.regression and targets.values.ndim == 1:
        labels = targets.values.astype(np.int32)[counted]
        counted[:] = counted[np.argsort(labels, kind="stable")]
    held = np.zeros(len(counted), bool)
    held[((np.arange(held_count) + 0.5) * (len(counted) / held_count)).astype(np.intp)] = True
    return np.sort(counted[~held]), np.sort(counted[held])
