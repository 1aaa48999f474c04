"""Linear models that are solved to a stated tolerance."""

from typing import Any

from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.linear_base import EXACT_PARAMETERS, BaseLinear
from fastsgd.estimators.regressor import Regressor


class LinearClassifier(Classifier, BaseLinear):
    """A linear classifier at the optimum of weighted mean loss plus penalty.

    Parameters
    ----------
    loss : str, default="log_loss"
        Also "hinge", "squared_hinge", "modified_huber", and the losses of regression on targets
        of -1 and 1. A loss with a kink, such as "hinge", needs some L2 penalty.
    penalty : {"l2", "l1", "elasticnet", None}, default="l2"
    alpha : float, default=1e-4
        The penalty's strength; 1 / (rows * C) for scikit-learn's C. The intercept is free.
    l1_ratio : float, default=0.15
        The L1 share of "elasticnet".
    solver : {"auto", "normal", "newton", "sdca", "cd", "gd", "saga"}, default="auto"
        "auto" chooses from the loss, penalty and data, and changes course if progress stalls.
    tol : float, default=1e-4
        The relative distance from the optimal objective that is allowed. With solver="gd" it
        limits the norm of the gradient instead, and with "newton" that of the step.
    max_iter : int, default=1000
    bounds : (low, high) or None, default=None
        Limits on each weight. A side is None, a number, or one number for each column.
    l1_radius : float or None, default=None
        A limit on the L1 norm of the weights, for each class.
    warm_start : bool, default=False
        Start from the fitted `coef_` and `intercept_`.
    multi_class : {"ovr", "multinomial"}, default="ovr"
        "multinomial" needs `loss="log_loss"`. A y with a 0/1 column for each label is multilabel.

    `fit_intercept`, `class_weight`, `epsilon`, `n_jobs`, `random_state` and `verbose` are as in
    `SGDClassifier`.

    Attributes
    ----------
    coef_, intercept_ : float64 arrays
    gap_ : float
        A proven bound on the relative distance from the optimal objective. NaN if neither a
        penalty nor a constraint confines the weights.
    solver_ : str
        What ran, such as "sdca", or "sdca+newton" after a change of course.
    n_iter_ : int
    history_ : dict
        The `objective` and `seconds` of each iteration.
    """

    _allowed = Classifier._allowed | EXACT_PARAMETERS

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int = 1000,
        bounds: Any = None,
        l1_radius: float | None = None,
        epsilon: float = 0.1,
        class_weight: Any = None,
        multi_class: str = "ovr",
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())


class LinearRegressor(Regressor, BaseLinear):
    """A linear regressor at the optimum of weighted mean loss plus penalty.

    The other parameters and the attributes are those of `LinearClassifier`.

    Parameters
    ----------
    loss : str, default="squared_error"
        Also "huber", "epsilon_insensitive", "squared_epsilon_insensitive", "quantile", and
        "poisson", with which `predict` gives exp(score).
    quantile : float, default=0.5
        The quantile that `loss="quantile"` estimates.
    """

    _allowed = Regressor._allowed | EXACT_PARAMETERS

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int = 1000,
        bounds: Any = None,
        l1_radius: float | None = None,
        epsilon: float = 0.1,
        quantile: float = 0.5,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())
