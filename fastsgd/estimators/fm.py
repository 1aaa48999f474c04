"""Factorization machines of any degree."""

from dataclasses import KW_ONLY

from fastsgd.core.problem import Problem
from fastsgd.estimators.attributes import Derived, as_coef, read_only_by_output
from fastsgd.estimators.base import parametrized
from fastsgd.estimators.parameters import integer
from fastsgd.estimators.stochastic import (
    StochasticClassifier,
    StochasticEstimator,
    StochasticRegressor,
)  # fmt: skip
from fastsgd.fitting.fitted import Fitted
from fastsgd.models.factorized import Factorized
from fastsgd.models.function import MOST_DEGREE


def _factor_alpha(fitted: Fitted) -> float:
    return fitted.model.function.factor_alpha(Problem.of(fitted.parameters or {}).penalty)


@parametrized
class BaseFM(StochasticEstimator):
    _: KW_ONLY
    degree: int = 2
    n_factors: int = 16
    interaction_only: bool = True

    _function = Factorized
    _narrower = {"degree": integer(2, MOST_DEGREE)}  # noqa: RUF012
    coef_ = Derived(lambda fitted: as_coef(read_only_by_output(fitted)[..., 0], fitted))
    factors_ = Derived(lambda fitted: read_only_by_output(fitted)[..., 1:])
    factor_alpha_ = Derived(_factor_alpha)


@parametrized
class FMClassifier(StochasticClassifier, BaseFM):
    """A factorization machine for classes: a polynomial whose weights are products of factors.

    It minimises the mean loss, plus the `penalty` on `coef_`, plus `factor_alpha_` / 2 times the
    summed squares of `factors_`; `penalty=None` drops both.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_classification(2000, 100, random_state=0)
    >>> model = fastsgd.FMClassifier(alpha=1e-3, random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """

    loss: str = "log_loss"
    _: KW_ONLY
    alpha: float | str = 2e-5


@parametrized
class FMRegressor(StochasticRegressor, BaseFM):
    """A factorization machine for numbers: a polynomial whose weights are products of factors.

    It minimises the mean loss, plus the `penalty` on `coef_`, plus `factor_alpha_` / 2 times the
    summed squares of `factors_`; `penalty=None` drops both.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_regression(2000, 100, random_state=0)
    >>> model = fastsgd.FMRegressor(alpha=1e-3, random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """

    _: KW_ONLY
    alpha: float | str = 2e-5
