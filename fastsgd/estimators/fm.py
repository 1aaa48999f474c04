"""Factorization machines of any degree."""

from typing import Any, Self

import numpy as np

from fastsgd.core.factorized import Factorized, factorized_penalty
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.nonlinear import NonlinearEstimator
from fastsgd.estimators.regressor import Regressor
from fastsgd.solvers.learner import Learner
from fastsgd.solvers.nonlinear_sgd import FactorizedSGD


class BaseFM(NonlinearEstimator):
    n_factors: int
    _least_degree = 2
    _factor_strength: float

    @property
    def coef_(self) -> np.ndarray:
        """The linear weights, in scikit-learn's shape."""
        return self._as_coef(self._weights_by_output()[..., 0])

    @property
    def factors_(self) -> np.ndarray:
        """Outputs x columns x factors. A column that training never met has zeros."""
        return self._weights_by_output()[..., 1:]

    @property
    def factor_alpha_(self) -> float:
        """The strength of the L2 penalty on `factors_`: 3 * alpha * the loss's typical slope."""
        penalty = self._penalty()
        return self._fitted()._factor_strength * (penalty.l1 + penalty.l2)

    def _penalty_value(self) -> float:
        weights = self._model.weights.astype(np.float64, copy=False)
        return factorized_penalty(weights, self._penalty(), self._factor_strength)

    def _publish(self, learner: Learner, whole: bool) -> None:
        assert isinstance(learner, FactorizedSGD)
        super()._publish(learner, whole)
        self._factor_strength = learner.factor_strength()

    def _function(self, n_columns: int) -> Factorized:
        return Factorized(int(self.degree), int(self.n_factors), bool(self.interaction_only))

    def _new_learner(self, rows: Rows, targets: Targets) -> Learner:
        recipe, function = self._recipe(targets.outputs), self._function(rows.n_columns)
        return FactorizedSGD(recipe, function, rows, targets, self._seed)


class FMClassifier(Classifier, BaseFM):
    """A factorization machine for classes: a polynomial whose weights are products of factors.

    It minimises the mean loss, plus the `penalty` on `coef_`, plus `factor_alpha_` / 2 times the
    summed squares of `factors_`; `penalty=None` drops both. The parameters not listed here are
    those of `SGDClassifier`.

    Parameters
    ----------
    degree : int, default=2
        The highest total degree. All degrees from 2 up share the factors.
    n_factors : int, default=16
        The length of each column's embedding.
    interaction_only : bool, default=True
        False adds the monomials in which a column occurs more than once.
    """

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        degree: int = 2,
        n_factors: int = 16,
        interaction_only: bool = True,
        penalty: str | None = "l2",
        alpha: float = 2e-5,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        shuffle: bool = True,
        sampling: str = "permutation",
        epsilon: float = 0.1,
        class_weight: Any = None,
        multi_class: str = "ovr",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over a batch. The first call must list all the `classes`."""
        return self._partial_fit(X, y, sample_weight, classes)


class FMRegressor(Regressor, BaseFM):
    """A factorization machine for numbers: a polynomial whose weights are products of factors.

    `degree`, `n_factors`, `interaction_only` and the penalty are as in `FMClassifier`, and the
    other parameters as in `SGDRegressor`.
    """

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        degree: int = 2,
        n_factors: int = 16,
        interaction_only: bool = True,
        penalty: str | None = "l2",
        alpha: float = 2e-5,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        shuffle: bool = True,
        sampling: str = "permutation",
        epsilon: float = 0.1,
        quantile: float = 0.5,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over a batch."""
        return self._partial_fit(X, y, sample_weight)
