"""Kernel models: b + sum of a_i k(x_i, x), exact or on landmarks."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from fastsgd.core.problem import Problem
from fastsgd.estimators.attributes import Derived, Field
from fastsgd.estimators.base import Estimator, parametrized
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.parameters import NOT_NEGATIVE, POSITIVE, one_of
from fastsgd.estimators.regressor import Regressor
from fastsgd.models.expansion import Expansion
from fastsgd.solvers.kernel.fit import KernelSettings


class _ByOutput(Field):
    def __set__(self, estimator: Any, value: Any) -> None:
        super().__set__(estimator, np.atleast_2d(np.asarray(value, np.float64)).T)


@parametrized
class BaseKernel(Estimator):
    _: KW_ONLY
    kernel: str = "rbf"
    gamma: str | float = "scale"
    degree: int = 3
    coef0: float = 1.0
    n_components: int | None = None
    cache_size: float = 256
    tol: float = 1e-4

    _function = Expansion
    _narrower = {  # noqa: RUF012
        "alpha": NOT_NEGATIVE,
        "penalty": one_of(["l2", None]),
        "tol": POSITIVE,
    }
    dual_coef_ = _ByOutput("model", "weights", lambda fitted: fitted.model.weights.T)
    support_ = Derived(lambda fitted: fitted.model.function.support)
    support_vectors_ = Derived(lambda fitted: fitted.model.function.shown_vectors)
    gamma_ = Derived(lambda fitted: fitted.model.function.kernel.gamma)
    gap_ = Field("training", "gap")

    def _settings(self, problem: Problem) -> tuple[KernelSettings, dict[str, str]]:
        if problem.loss.least_at_zero:
            raise ValueError(f"The optimum of loss={self.loss!r} is all zeros. Use loss='hinge'.")
        if not (problem.loss.smooth or problem.penalty.l2):
            raise ValueError(
                f"loss={self.loss!r} is not smooth, so it needs penalty='l2' with alpha above 0."
            )
        settings = KernelSettings(
            tol=float(self.tol),
            max_iter=int(self.max_iter),
            verbose=self.verbose,
            n_components=self.n_components and int(self.n_components),
            cache_bytes=float(self.cache_size) * 2**20,
        )
        return settings, {}


@parametrized
class KernelClassifier(Classifier, BaseKernel):
    """A kernel classifier at the optimum of weighted mean loss plus alpha / 2 * a'Ka.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_classification(300, 100, random_state=0)
    >>> model = fastsgd.KernelClassifier(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """

    loss: str = "hinge"


@parametrized
class KernelRegressor(Regressor, BaseKernel):
    """A kernel regressor at the optimum of weighted mean loss plus alpha / 2 * a'Ka.

    With `penalty=None`, squared error gives the best fit that has the smallest norm.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_regression(300, 100, random_state=0)
    >>> model = fastsgd.KernelRegressor(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """
