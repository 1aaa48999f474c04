"""What the polynomial and the FM estimators share."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from fastsgd.core.nonlinear import MOST_DEGREE, NonlinearModel, PredictionFunction
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.parameters import check_parameters, integer
from fastsgd.estimators.stochastic import StochasticEstimator
from fastsgd.solvers import divergence
from fastsgd.solvers.learner import Learner, Recipe
from fastsgd.solvers.nonlinear_sgd import NonlinearSGD


class NonlinearEstimator(StochasticEstimator):
    """Prediction needs only `_model` and `intercept_`; `_learner` serves `partial_fit`."""

    degree: int
    interaction_only: bool
    _least_degree: int
    _model: NonlinearModel

    @abstractmethod
    def _function(self, n_columns: int) -> PredictionFunction:
        """The prediction function that the parameters ask for."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train a new model.

        `X_val` and `y_val` are scored after each epoch, into `history_`. With
        `early_stopping=True` they decide when to stop, in place of held-out rows of X.
        """
        return self._fit(X, y, sample_weight, (X_val, y_val, sample_weight_val))

    def _check_parameters(self) -> None:
        check_parameters(self, {"degree": integer(self._least_degree, MOST_DEGREE)})
        super()._check_parameters()

    def _recipe(self, outputs: int) -> Recipe:
        return Recipe(self._loss(outputs), self._penalty(), bool(self.fit_intercept))

    def _resumed_learner(self, rows: Rows, targets: Targets) -> Learner:
        earlier, recipe = vars(self).get("_learner"), self._recipe(targets.outputs)
        if earlier is None:
            raise ValueError("partial_fit cannot go on: this model has no training state.")
        if (
            earlier.function != self._function(rows.n_columns)
            or earlier.recipe.layout != recipe.layout
        ):
            raise ValueError(
                "partial_fit cannot go on after a change to the model's shape, its loss, "
                "fit_intercept or whether it has an L1 penalty. Call fit, or start from a clone."
            )
        learner = earlier.copy(share_weights=True)
        learner.recipe = recipe
        if not np.array_equal(self.intercept_, learner.intercept()):
            learner.intercepts[0] += self.intercept_ - learner.intercept()
        return learner

    def _publish(self, learner: Learner, whole: bool) -> None:
        assert isinstance(learner, NonlinearSGD)
        if not whole:
            self._model = NonlinearModel(learner.function, source=learner)
            return
        weights = learner.coefficients(self._threads)
        if not np.isfinite(np.einsum("i->", weights.ravel()) + self.intercept_.sum()):
            divergence.diverged(learner.recipe)
        self._model = NonlinearModel(learner.function, weights)

    def _score_matrix(self, X: Any) -> np.ndarray:
        scores = self._model.scores(X, self._threads)
        scores += self.intercept_
        return scores

    def _weights_by_output(self) -> np.ndarray:
        """A read-only view, because `partial_fit` would not see an edit."""
        view = self._fitted()._model.weights.swapaxes(0, 1)
        view.flags.writeable = False
        return view

    def _as_coef(self, by_output: np.ndarray) -> np.ndarray:
        return by_output if is_classifier(self) else by_output[0]
