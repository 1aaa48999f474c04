"""Models with one weight for each monomial, which never build the expanded matrix."""

from typing import Any, Self

import numpy as np

from fastsgd.core.polynomial import Polynomial
from fastsgd.core.rows import Rows, checked_rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.nonlinear import NonlinearEstimator
from fastsgd.estimators.regressor import Regressor
from fastsgd.solvers.learner import Learner
from fastsgd.solvers.nonlinear_sgd import PolynomialSGD


class BasePolynomial(NonlinearEstimator):
    n_buckets: int | str | None
    _least_degree = 1

    @property
    def coef_(self) -> np.ndarray:
        """A weight for each monomial in `PolynomialFeatures`' order, or for each bucket."""
        return self._as_coef(self._weights_by_output())

    @property
    def n_buckets_(self) -> int | None:
        """The number of buckets that monomials are hashed into; None if the weights are exact."""
        function = self._fitted()._model.function
        assert isinstance(function, Polynomial)
        return function.n_buckets

    def _function(self, n_columns: int) -> Polynomial:
        function = Polynomial(n_columns, int(self.degree), bool(self.interaction_only))
        return function.with_buckets(self.n_buckets)

    def _penalty_value(self) -> float:
        return self._penalty().value(self._model.weights.astype(np.float64, copy=False))

    def _training_rows(self, X: Any, dtype: np.dtype | None, threads: int = 1) -> Rows:
        rows = checked_rows(X, dtype, threads)
        function = self._function(rows.n_columns)
        function.check(rows)
        if dtype is None and rows.dtype == np.float32 and not function.suits_float32(rows):
            return checked_rows(X, np.float64, threads)
        return rows

    def _new_learner(self, rows: Rows, targets: Targets) -> Learner:
        recipe, function = self._recipe(targets.outputs), self._function(rows.n_columns)
        return PolynomialSGD(recipe, function, rows.dtype, targets)


class PolynomialClassifier(Classifier, BasePolynomial):
    """A classifier that is linear in the monomials of a row, trained by SGD.

    The parameters not listed here are those of `SGDClassifier`, whose "auto" steps it takes.

    Parameters
    ----------
    degree : int, default=2
        The highest total degree. A row may expand to at most 2^22 monomials.
    interaction_only : bool, default=False
        Leave out the monomials in which a column occurs twice.
    n_buckets : int, "auto" or None, default="auto"
        An integer hashes the monomials into so many weights; None gives each its own. "auto" is
        exact up to 2^22 monomials, and hashes into 2^22 beyond.
    """

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        degree: int = 2,
        interaction_only: bool = False,
        n_buckets: int | str | None = "auto",
        penalty: str | None = "l2",
        alpha: float = 0.0001,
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


class PolynomialRegressor(Regressor, BasePolynomial):
    """A regressor that is linear in the monomials of a row, trained by SGD.

    `degree`, `interaction_only` and `n_buckets` are as in `PolynomialClassifier`, and the other
    parameters as in `SGDRegressor`.
    """

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        degree: int = 2,
        interaction_only: bool = False,
        n_buckets: int | str | None = "auto",
        penalty: str | None = "l2",
        alpha: float = 0.0001,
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
