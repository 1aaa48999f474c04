"""The linear prediction function, trained by SGD or by an exact solver."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_regressor

from fastsgd.core.linear import LinearModel
from fastsgd.estimators.saving.family import Family, StochasticFamily, read_history, write_history
from fastsgd.io._archive import FLOATS, Section
from fastsgd.solvers.learner import Learner, Recipe
from fastsgd.solvers.rules import new_learner


class _Linear(Family):
    def write_model(self, estimator: Any) -> dict[str, Any]:
        weights = estimator._dense_weights()
        return {
            "weights": weights if weights.dtype == np.float32 else np.asarray(weights, np.float64),
            "sparsified": sp.issparse(estimator._model.weights),
        }

    def read_model(self, estimator: Any, model: Section) -> None:
        shape = estimator.n_features_in_, len(estimator.intercept_)
        weights = model.array("weights", shape, FLOATS)
        sparsified = model.flag("sparsified")
        estimator._model = LinearModel(sp.csr_matrix(weights.T).T if sparsified else weights)
        # The weights may have been edited before they were saved: partial_fit has to compare.
        estimator._model.handed_out = True


class SGDFamily(_Linear, StochasticFamily):
    def new_learner(self, estimator: Any, recipe: Recipe, dtype: str) -> Learner:
        n_columns, outputs = estimator._model.weights.shape
        return new_learner(recipe, n_columns, outputs, dtype, is_regressor(estimator))

    def current_learner(self, estimator: Any) -> Learner | None:
        """A `coef_` of another shape may have been assigned since."""
        learner = super().current_learner(estimator)
        fits = learner and learner.weights.shape[::2] == estimator._model.weights.shape
        return learner if fits else None


class ExactFamily(_Linear):
    def write_training(self, estimator: Any, compact: bool) -> dict[str, Any] | None:
        if not hasattr(estimator, "history_"):
            return None
        return {
            "iterations": estimator.n_iter_,
            "history": None if compact else write_history(estimator.history_),
            "solver": estimator.solver_,
            "gap": estimator.gap_,
        }

    def read_training(self, estimator: Any, training: Section) -> None:
        estimator.n_iter_ = training.integer("iterations")
        estimator.history_ = read_history(training)
        estimator.solver_ = training.text("solver")
        estimator.gap_ = training.number("gap", finite=False)
