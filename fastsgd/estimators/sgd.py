"""Drop-in replacements for scikit-learn's SGDClassifier and SGDRegressor."""

from typing import Any, Self

from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.regressor import Regressor
from fastsgd.estimators.sgd_base import BaseSGD


class SGDClassifier(Classifier, BaseSGD):
    """A linear classifier trained by stochastic gradient descent, for sparse or dense rows.

    The parameters, methods and fitted attributes are those of scikit-learn's class. These differ
    or are new:

    Parameters
    ----------
    learning_rate : str, default="auto"
        "auto" needs no tuning, at any scale of the data. Also "adagrad", "ftrl", and
        scikit-learn's "optimal", "constant", "invscaling", "adaptive", "pa1" and "pa2".
    tol : float or None, default=1e-3
        The least gain that counts as progress, relative to the objective.
    n_jobs : int or None, default=None
        Threads for `fit` and prediction. The same seed and `n_jobs` give the same model.
    sampling : {"permutation", "block", "uniform"}, default="permutation"
        How rows are shuffled. "block" is faster, but unsafe on rows sorted by label.
    stopping : {"objective", "weights"}, default="objective"
        What `tol` applies to.
    multi_class : {"ovr", "multinomial"}, default="ovr"
        "multinomial" needs `loss="log_loss"`. A y with a 0/1 column for each label is multilabel.
    """

    _passive_aggressive_loss = "hinge"

    def __init__(
        self,
        loss: str = "hinge",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "auto",
        eta0: float = 0.01,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
        sampling: str = "permutation",
        stopping: str = "objective",
        class_weight: Any = None,
        multi_class: str = "ovr",
    ) -> None:
        self._store_parameters(locals())

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over a batch. The first call must list all the `classes`."""
        return self._partial_fit(X, y, sample_weight, classes)


class SGDRegressor(Regressor, BaseSGD):
    """A linear regressor trained by stochastic gradient descent, for sparse or dense rows.

    The parameters, methods and fitted attributes are those of scikit-learn's class.
    `learning_rate`, `tol`, `n_jobs`, `sampling` and `stopping` are as in `SGDClassifier`.

    Parameters
    ----------
    loss : str, default="squared_error"
        Also "huber", "epsilon_insensitive", "squared_epsilon_insensitive", "quantile", and
        "poisson", with which `predict` gives exp(score).
    quantile : float, default=0.5
        The quantile that `loss="quantile"` estimates.
    """

    _passive_aggressive_loss = "epsilon_insensitive"

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "auto",
        eta0: float = 0.01,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
        sampling: str = "permutation",
        stopping: str = "objective",
        quantile: float = 0.5,
    ) -> None:
        self._store_parameters(locals())

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over a batch."""
        return self._partial_fit(X, y, sample_weight)
