"""What a prediction function must say about itself to have a place in the model file."""

import re
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from fastsgd.estimators.saving.state import fill_state, read_recipe, write_state
from fastsgd.io._archive import FLOATS, Section
from fastsgd.solvers.epochs import History
from fastsgd.solvers.learner import Learner, Recipe


class Family(ABC):
    """Readers get an estimator that has its parameters, width, classes and intercept."""

    @abstractmethod
    def write_model(self, estimator: Any) -> dict[str, Any]:
        """What prediction needs, apart from the intercept."""

    @abstractmethod
    def read_model(self, estimator: Any, model: Section) -> None: ...

    @abstractmethod
    def write_training(self, estimator: Any, compact: bool) -> dict[str, Any] | None:
        """The record of the fit; None for a model whose attributes were set by hand."""

    @abstractmethod
    def read_training(self, estimator: Any, training: Section) -> None: ...


class StochasticFamily(Family):
    @abstractmethod
    def new_learner(self, estimator: Any, recipe: Recipe, dtype: str) -> Learner:
        """A blank learner that goes with the model that has been read."""

    def current_learner(self, estimator: Any) -> Learner | None:
        return vars(estimator).get("_learner")

    def write_training(self, estimator: Any, compact: bool) -> dict[str, Any] | None:
        if not hasattr(estimator, "history_"):
            return None
        learner = None if compact else self.current_learner(estimator)
        return {
            "iterations": estimator.n_iter_,
            "history": None if compact else write_history(estimator.history_),
            "rows_seen": estimator.t_ - 1,
            "seed": str(estimator._seed),  # It may have more digits than JSON readers keep.
            "state": learner and self.write_learner(learner),
        }

    def read_training(self, estimator: Any, training: Section) -> None:
        estimator.n_iter_ = training.integer("iterations")
        estimator._history, estimator._history_lacks_penalty = read_history(training), False
        estimator.t_ = training.number("rows_seen", 0, 2.0**63) + 1
        if not re.fullmatch("[0-9]{1,1000}", seed := training.text("seed")):
            training.refuse("seed", "be a string of digits")
        estimator._seed = int(seed)
        if training.has("state"):
            estimator._learner = self.read_learner(estimator, training.section("state"))

    def write_learner(self, learner: Learner) -> dict[str, Any]:
        return write_state(learner)

    def read_learner(self, estimator: Any, state: Section) -> Learner:
        recipe = read_recipe(state, len(estimator.intercept_), is_regressor(estimator))
        dtype = state.choice("dtype", FLOATS)
        return fill_state(self.new_learner(estimator, recipe, dtype), state)


_HISTORY = ("objective", "validation_score", "seconds")


def write_history(history: History) -> dict[str, np.ndarray]:
    return {name: np.array(history[name], np.float64) for name in _HISTORY}


def read_history(training: Section) -> History:
    if not training.has("history"):
        return {name: [] for name in _HISTORY}
    stored = training.section("history")
    arrays = {name: stored.array(name, (None,), finite=False) for name in _HISTORY}
    for name, array in arrays.items():
        if len(array) not in (0, len(arrays["objective"])) or len(array) > 10**8:
            stored.refuse(name, "be empty, or have one item for each iteration")
    return {name: array.tolist() for name, array in arrays.items()}
