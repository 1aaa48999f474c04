"""What a prediction function must say about itself to have a place in the model file."""

import re
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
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


class ExactFamily(Family):
    def write_training(self, estimator: Any, compact: bool) -> dict[str, Any] | None:
        if not hasattr(estimator, "history_"):
            return None
        return {
            "iterations": estimator.n_iter_,
            "history": None if compact else _write_history(estimator.history_),
            "solver": getattr(estimator, "solver_", None),
            "gap": estimator.gap_,
        }

    def read_training(self, estimator: Any, training: Section) -> None:
        estimator.n_iter_ = training.integer("iterations")
        estimator.history_ = _read_history(training)
        estimator.gap_ = training.number("gap", finite=False)
        if training.has("solver"):
            estimator.solver_ = training.text("solver")


class StochasticFamily(Family):
    only_default_rule = False

    @abstractmethod
    def new_learner(self, estimator: Any, recipe: Recipe, rows: Rows, targets: Targets) -> Learner:
        """A blank learner for the model that has been read. The rows and targets are empty."""

    def current_learner(self, estimator: Any) -> Learner | None:
        return vars(estimator).get("_learner")

    def write_training(self, estimator: Any, compact: bool) -> dict[str, Any] | None:
        if not hasattr(estimator, "history_"):
            return None
        learner = None if compact else self.current_learner(estimator)
        return {
            "iterations": estimator.n_iter_,
            "history": None if compact else _write_history(estimator.history_),
            "rows_seen": estimator.t_ - 1,
            "seed": str(estimator._seed),  # It may have more digits than JSON readers keep.
            "state": learner and write_state(learner),
        }

    def read_training(self, estimator: Any, training: Section) -> None:
        estimator.n_iter_ = training.integer("iterations")
        estimator._history, estimator._history_lacks_penalty = _read_history(training), False
        estimator.t_ = training.number("rows_seen", 0, 2.0**63) + 1
        if not re.fullmatch("[0-9]{1,1000}", seed := training.text("seed")):
            training.refuse("seed", "be a string of digits")
        estimator._seed = int(seed)
        if training.has("state"):
            estimator._learner = self.read_learner(estimator, training.section("state"))

    def read_learner(self, estimator: Any, state: Section) -> Learner:
        targets = Targets(np.empty(0), None, len(estimator.intercept_), is_regressor(estimator))
        recipe = read_recipe(state, targets.outputs, targets.regression)
        if self.only_default_rule and (recipe.rule != "auto" or recipe.average):
            state.refuse("recipe", "have the rule auto and average_from 0")
        rows = Rows.none(estimator.n_features_in_, state.choice("dtype", FLOATS))
        return fill_state(self.new_learner(estimator, recipe, rows, targets), state)


_HISTORY = ("objective", "validation_score", "seconds")


def _write_history(history: History) -> dict[str, np.ndarray]:
    return {name: np.array(history[name], np.float64) for name in _HISTORY}


def _read_history(training: Section) -> History:
    if not training.has("history"):
        return {name: [] for name in _HISTORY}
    stored = training.section("history")
    arrays = {name: stored.array(name, (None,), finite=False) for name in _HISTORY}
    for name, array in arrays.items():
        if len(array) not in (0, len(arrays["objective"])) or len(array) > 10**8:
            stored.refuse(name, "be empty, or have one item for each iteration")
    return {name: array.tolist() for name, array in arrays.items()}
