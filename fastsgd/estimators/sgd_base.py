"""What SGDClassifier and SGDRegressor share: step rules, warm starts and edited coefficients."""

from typing import Any, Self

import numpy as np

from fastsgd.core.linear import LinearModel
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.coefficients import LinearEstimator, checked_start
from fastsgd.estimators.stochastic import Start, StochasticEstimator
from fastsgd.solvers import divergence
from fastsgd.solvers.learner import Learner, Recipe
from fastsgd.solvers.rules import READERS, new_learner


class BaseSGD(LinearEstimator, StochasticEstimator):
    learning_rate: str
    eta0: float
    power_t: float
    average: bool | int
    warm_start: bool
    _passive_aggressive_loss: str

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train a new model, from `coef_init` and `intercept_init` if they are given.

        `X_val` and `y_val` are scored after each epoch, into `history_`. With
        `early_stopping=True` they decide when to stop, in place of held-out rows of X.
        """
        validation = (X_val, y_val, sample_weight_val)
        return self._fit(X, y, sample_weight, validation, coef=coef_init, intercept=intercept_init)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        rule = self.learning_rate
        if rule == "optimal" and not self.alpha:
            raise ValueError(
                "alpha must be above 0 with learning_rate='optimal', whose steps are "
                "1 / (alpha * t). Use learning_rate='auto'."
            )
        if rule in ("pa1", "pa2") and self.loss != self._passive_aggressive_loss:
            raise ValueError(
                f"learning_rate={rule!r} only works with loss={self._passive_aggressive_loss!r}."
            )

    def _ignored_parameters(self) -> dict[str, str]:
        rule = self.learning_rate
        ignored = {name: f"learning_rate={rule!r}" for name in READERS if rule not in READERS[name]}
        return super()._ignored_parameters() | ignored

    def _recipe(self, outputs: int) -> Recipe:
        return Recipe(
            self._loss(outputs),
            self._penalty(),
            bool(self.fit_intercept),
            self.learning_rate,
            float(self.eta0),
            float(self.power_t),
            float(self.alpha),
            int(self.average),
        )

    def _new_learner(self, rows: Rows, targets: Targets) -> Learner:
        recipe = self._recipe(targets.outputs)
        return new_learner(recipe, rows.n_columns, targets.outputs, rows.dtype, targets.regression)

    def _start(self, rows: Rows, targets: Targets, **given: Any) -> Start:
        coef, intercept = given.get("coef"), given.get("intercept")
        names = "coef_init", "intercept_init"
        if given.get("resume", self.warm_start) and self.__sklearn_is_fitted__():
            if coef is None:
                coef, names = self._model.weights.T, ("The fitted coef_", names[1])
            if intercept is None and self.fit_intercept:
                intercept = self.intercept_
        coef = checked_start(coef, (targets.outputs, rows.n_columns), names[0])
        intercept = checked_start(intercept, (targets.outputs,), names[1])
        return None if coef is None else coef.T, intercept

    def _resumed_learner(self, rows: Rows, targets: Targets) -> Learner:
        recipe, earlier = self._recipe(targets.outputs), vars(self).get("_learner")
        if (
            earlier is not None
            and earlier.recipe.layout == recipe.layout
            and earlier.weights.shape[::2] == (rows.n_columns, targets.outputs)
        ):
            learner = earlier.copy(share_weights=True)
            learner.recipe = recipe
            if not self._edited_since(earlier):
                return learner
        else:
            learner = self._new_learner(rows, targets)
            learner.clock["steps"] = learner.clock["rows"] = getattr(self, "t_", 1.0) - 1
        weights, intercept = self._start(rows, targets, resume=True, intercept=self.intercept_)
        assert intercept is not None
        learner.start_from(weights, intercept)
        return learner

    def _edited_since(self, learner: Learner) -> bool:
        if not np.array_equal(self.intercept_, learner.intercept()):
            return True
        return self._model.handed_out and not np.array_equal(
            self._dense_weights(), learner.coefficients()
        )

    def _publish(self, learner: Learner, whole: bool) -> None:
        if not whole:
            self._model = LinearModel(source=learner)
            return
        weights = learner.coefficients(self._threads)
        # A sum needs no array of flags, and is finite only if every term is.
        if not (np.isfinite(np.einsum("ij->", weights)) and np.isfinite(self.intercept_).all()):
            divergence.diverged(learner.recipe)
        self._model = LinearModel(weights)
