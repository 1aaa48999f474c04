"""Models with one weight for each monomial, which never build the expanded matrix."""

from dataclasses import KW_ONLY

from fastsgd.estimators.attributes import Derived, as_coef, read_only_by_output
from fastsgd.estimators.base import parametrized
from fastsgd.estimators.stochastic import (
    StochasticClassifier,
    StochasticEstimator,
    StochasticRegressor,
)  # fmt: skip
from fastsgd.models.polynomial import Polynomial


@parametrized
class BasePolynomial(StochasticEstimator):
    _: KW_ONLY
    degree: int = 2
    interaction_only: bool = False
    n_buckets: int | str | None = "auto"

    _function = Polynomial
    coef_ = Derived(lambda fitted: as_coef(read_only_by_output(fitted), fitted))
    n_buckets_ = Derived(lambda fitted: fitted.model.function.n_buckets)


@parametrized
class PolynomialClassifier(StochasticClassifier, BasePolynomial):
    """A classifier that is linear in the monomials of a row, trained by SGD.

    It never builds the expanded matrix. A row may expand to at most 2^22 monomials.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_classification(2000, 100, random_state=0)
    >>> model = fastsgd.PolynomialClassifier(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """

    loss: str = "log_loss"


@parametrized
class PolynomialRegressor(StochasticRegressor, BasePolynomial):
    """A regressor that is linear in the monomials of a row, trained by SGD.

    It never builds the expanded matrix. A row may expand to at most 2^22 monomials.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_regression(2000, 100, random_state=0)
    >>> model = fastsgd.PolynomialRegressor(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """
