"""The linear prediction function, trained by SGD or by an exact solver."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastsgd.core.linear import LinearModel
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.saving.family import ExactFamily, Family, StochasticFamily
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
    def new_learner(self, estimator: Any, recipe: Recipe, rows: Rows, targets: Targets) -> Learner:
        return new_learner(recipe, rows.n_columns, targets.outputs, rows.dtype, targets.regression)

    def current_learner(self, estimator: Any) -> Learner | None:
        """A `coef_` of another shape may have been assigned since."""
        learner = super().current_learner(estimator)
        fits = learner and learner.weights.shape[::2] == estimator._model.weights.shape
        return learner if fits else None


class LinearFamily(_Linear, ExactFamily):
    pass
