"""Drop-in replacements for scikit-learn's SGDClassifier and SGDRegressor."""

from dataclasses import KW_ONLY, replace
from typing import Any, Self

from fastsgd.core.problem import Problem
from fastsgd.docstrings import with_parameters
from fastsgd.estimators.attributes import Field
from fastsgd.estimators.base import parametrized
from fastsgd.estimators.coefficients import LinearEstimator
from fastsgd.estimators.descriptions import ARGUMENTS
from fastsgd.estimators.stochastic import (
    StochasticClassifier,
    StochasticEstimator,
    StochasticRegressor,
)  # fmt: skip
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import MemoryData, validation_in_memory
from fastsgd.solvers.sgd.rules import READERS, check_rule
from fastsgd.solvers.sgd.settings import SGDSettings, StepRule


@parametrized
class BaseSGD(StochasticEstimator, LinearEstimator):
    _: KW_ONLY
    learning_rate: str = "auto"
    eta0: float = 0.01
    power_t: float = 0.5
    average: bool | int = False
    stopping: str = "objective"
    grow: bool = False

    solver_ = Field("training", "solver")

    @with_parameters(ARGUMENTS)
    def fit(  # type: ignore[override]  # In scikit-learn's order.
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
        """Train a new model."""
        data, start = MemoryData(X, y, sample_weight), (coef_init, intercept_init)
        held = validation_in_memory(X_val, y_val, sample_weight_val)
        self.__fastsgd_fitted__ = driver.fit(self.__fastsgd_job__(), data, held, start)
        return self

    def _settings(self, problem: Problem) -> tuple[SGDSettings, dict[str, str]]:
        (settings, ignored), name = super()._settings(problem), self.learning_rate
        alpha = 1.0 if isinstance(self.alpha, str) else float(self.alpha)
        numbers = float(self.eta0), float(self.power_t), alpha, int(self.average)
        check_rule(rule := StepRule(name, *numbers, settings.rule.half_life), problem)
        ignored |= {key: f"learning_rate={name!r}" for key in READERS if name not in READERS[key]}
        if not self.eta0:  # Older scikit-learn's default, which says that none was chosen.
            del ignored["eta0"]
        if self.early_stopping:
            return replace(settings, rule=rule), ignored | {"stopping": "early_stopping=True"}
        return replace(settings, rule=rule, stopping=self.stopping), ignored


@parametrized
class SGDClassifier(StochasticClassifier, BaseSGD):
    """A linear classifier trained by stochastic gradient descent, for sparse or dense rows.

    It takes the place of scikit-learn's class of this name, and needs no step size.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_classification(2000, 100, random_state=0)
    >>> model = fastsgd.SGDClassifier(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """

    loss: str = "hinge"


@parametrized
class SGDRegressor(StochasticRegressor, BaseSGD):
    """A linear regressor trained by stochastic gradient descent, for sparse or dense rows.

    It takes the place of scikit-learn's class of this name, and needs no step size.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_regression(2000, 100, random_state=0)
    >>> model = fastsgd.SGDRegressor(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """

    _: KW_ONLY
    power_t: float = 0.25
