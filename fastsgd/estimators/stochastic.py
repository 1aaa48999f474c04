"""The estimators that train by epochs of stochastic steps, and so have `partial_fit`."""

from dataclasses import KW_ONLY
from typing import Any, Self

from fastsgd.core.problem import Problem
from fastsgd.docstrings import with_parameters
from fastsgd.estimators.attributes import Field
from fastsgd.estimators.base import SearchingEstimator, parametrized
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.descriptions import ARGUMENTS
from fastsgd.estimators.regressor import Regressor
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import MemoryData, validation_in_memory
from fastsgd.fitting.partial import partial_fit
from fastsgd.solvers.sgd.settings import SGDSettings, StepRule


@parametrized
class StochasticEstimator(SearchingEstimator):
    _: KW_ONLY
    l1_ratio: float | None = 0.15
    tol: float | None = 1e-3
    n_iter_no_change: int = 5
    early_stopping: bool = False
    validation_fraction: float = 0.1
    shuffle: bool = True
    sampling: str = "permutation"
    half_life: float | None = None

    _stochastic = True
    t_ = Field("training", "t")
    progressive_loss_ = Field("training", "progressive_loss")

    @with_parameters(ARGUMENTS)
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
        """Train a new model."""
        data, held = MemoryData(X, y, sample_weight), (X_val, y_val, sample_weight_val)
        self.__fastsgd_fitted__ = driver.fit(
            self.__fastsgd_job__(), data, validation_in_memory(*held)
        )
        return self

    def _settings(self, problem: Problem) -> tuple[SGDSettings, dict[str, str]]:
        settings = SGDSettings(
            rule=StepRule(half_life=self.half_life and float(self.half_life)),
            max_epochs=int(self.max_iter),
            sampling=self.sampling if self.shuffle else None,
            stopping="validation" if self.early_stopping else "objective",
            tol=self.tol,
            patience=self.n_iter_no_change,
            validation_fraction=self.validation_fraction,
            verbose=self.verbose,
        )
        return settings, {} if self.shuffle else {"sampling": "shuffle=False"}


@parametrized
class StochasticClassifier(Classifier, StochasticEstimator):
    @with_parameters(ARGUMENTS)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over a batch, from where earlier training stopped."""
        data = MemoryData(X, y, sample_weight)
        self.__fastsgd_fitted__ = partial_fit(self.__fastsgd_job__(), data, classes)
        return self


@parametrized
class StochasticRegressor(Regressor, StochasticEstimator):
    @with_parameters(ARGUMENTS)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over a batch, from where earlier training stopped."""
        data = MemoryData(X, y, sample_weight)
        self.__fastsgd_fitted__ = partial_fit(self.__fastsgd_job__(), data)
        return self
