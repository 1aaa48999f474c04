"""Linear models that are solved to a stated tolerance."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from fastsgd.core.problem import Problem
from fastsgd.core.regularization import Bounds
from fastsgd.estimators.attributes import Field
from fastsgd.estimators.base import parametrized
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.coefficients import LinearEstimator
from fastsgd.estimators.parameters import POSITIVE
from fastsgd.estimators.regressor import Regressor
from fastsgd.solvers.exact.choice import check_solver
from fastsgd.solvers.exact.objective import ExactSettings


@parametrized
class BaseLinear(LinearEstimator):
    _: KW_ONLY
    solver: str = "auto"
    tol: float = 1e-4
    bounds: Any = None
    l1_radius: float | None = None

    _narrower = {"tol": POSITIVE}  # noqa: RUF012
    gap_ = Field("training", "gap")
    solver_ = Field("training", "solver")

    def _settings(self, problem: Problem) -> tuple[ExactSettings, dict[str, str]]:
        radius = None if self.l1_radius is None else float(self.l1_radius)
        limits = _checked_bounds(self.bounds), radius
        settings = ExactSettings(
            self.solver, float(self.tol), int(self.max_iter), 0, self.verbose, *limits
        )
        check_solver(settings, problem)
        return settings, {}


@parametrized
class LinearClassifier(Classifier, BaseLinear):
    """A linear classifier at the optimum of weighted mean loss plus penalty.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_classification(2000, 100, random_state=0)
    >>> model = fastsgd.LinearClassifier(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """

    loss: str = "log_loss"


@parametrized
class LinearRegressor(Regressor, BaseLinear):
    """A linear regressor at the optimum of weighted mean loss plus penalty.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_regression(2000, 100, random_state=0)
    >>> model = fastsgd.LinearRegressor(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """


def _checked_bounds(bounds: Any) -> Bounds | None:
    if bounds is None:
        return None
    try:
        low, high = np.broadcast_arrays(
            *(
                np.array(end if side is None else side, np.float64, ndmin=1)
                for side, end in zip(bounds, (-np.inf, np.inf), strict=True)
            )
        )
    except (TypeError, ValueError):
        low = high = np.empty((0, 0))
    if low.ndim != 1:
        raise ValueError(
            "Each side of bounds must be None, a number, or one number for each column. "
            f"Got {bounds!r}."
        )
    if not ((low <= high) & (low < np.inf) & (high > -np.inf)).all():
        raise ValueError(f"bounds needs low <= high, with a finite number between. Got {bounds!r}.")
    if np.isinf(low).all() and np.isinf(high).all():
        return None
    return low[:, None].copy(), high[:, None].copy()
