"""Kernel models: b + sum of a_i k(x_i, x), exact or on landmarks."""

from typing import Any

from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.kernel_base import KERNEL_PARAMETERS, BaseKernel
from fastsgd.estimators.regressor import Regressor


class KernelClassifier(Classifier, BaseKernel):
    """A kernel classifier at the optimum of weighted mean loss plus alpha / 2 * a'Ka.

    Parameters
    ----------
    loss : str, default="hinge"
        Any loss of `LinearClassifier`.
    kernel : {"rbf", "poly", "linear", "exp_dot"}, default="rbf"
        exp(-gamma |x - z|^2), (gamma x.z + coef0)^degree, x.z and exp(gamma x.z).
    gamma : "scale", "auto" or float, default="scale"
        "scale" is 1 / (columns * X.var()), with rows counted by weight; "auto" is 1 / columns.
    degree : int, default=3
    coef0 : float, default=1.0
    n_components : int or None, default=None
        None is exact. A number confines the expansion to that many rows, drawn at random, which
        makes the time linear in the rows.
    penalty : {"l2", None}, default="l2"
    alpha : float, default=1e-4
        The penalty's strength; 1 / (rows * C) for scikit-learn's C. The intercept is free.
    tol : float, default=1e-4
        The relative distance from the optimal objective that is allowed.
    max_iter : int, default=1000
    cache_size : float, default=256
        The MiB that may be spent on keeping kernel values or landmark features.

    `fit_intercept`, `epsilon`, `class_weight`, `multi_class`, `n_jobs`, `random_state` and
    `verbose` are as in `LinearClassifier`.

    Attributes
    ----------
    support_ : array of int
        The training rows in the expansion: support vectors, or landmarks.
    support_vectors_ : array, or CSR if X was sparse
    dual_coef_ : array, outputs x support vectors
    intercept_ : array
    gamma_ : float
    gap_, n_iter_, history_
        As in `LinearClassifier`.
    """

    _allowed = Classifier._allowed | KERNEL_PARAMETERS

    def __init__(
        self,
        loss: str = "hinge",
        *,
        kernel: str = "rbf",
        gamma: str | float = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int | None = None,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        fit_intercept: bool = True,
        tol: float = 1e-4,
        max_iter: int = 1000,
        cache_size: float = 256,
        epsilon: float = 0.1,
        class_weight: Any = None,
        multi_class: str = "ovr",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())


class KernelRegressor(Regressor, BaseKernel):
    """A kernel regressor at the optimum of weighted mean loss plus alpha / 2 * a'Ka.

    The other parameters and the attributes are those of `KernelClassifier`.

    Parameters
    ----------
    loss : str, default="squared_error"
        Any loss of `LinearRegressor`. With `penalty=None`, squared error gives the best fit that
        has the smallest norm.
    quantile : float, default=0.5
        The quantile that `loss="quantile"` estimates.
    """

    _allowed = Regressor._allowed | KERNEL_PARAMETERS

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        kernel: str = "rbf",
        gamma: str | float = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int | None = None,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        fit_intercept: bool = True,
        tol: float = 1e-4,
        max_iter: int = 1000,
        cache_size: float = 256,
        epsilon: float = 0.1,
        quantile: float = 0.5,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())
