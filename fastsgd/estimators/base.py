"""What every estimator shares: reading input, changing all at once, and the objective."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fastsgd.core.losses import LOSSES, Loss
from fastsgd.core.penalty import Penalty
from fastsgd.core.targets import Targets
from fastsgd.core.threads import keeping_threads, thread_count
from fastsgd.estimators.parameters import Allowed, check_parameters, defaults_of


class Estimator(BaseEstimator, ABC):
    """Fitting builds a whole new set of attributes and swaps it in, and predicting reads one set.

    So a failed fit leaves the old model, and other threads see the old model or the new.
    """

    _allowed: ClassVar[Mapping[str, Allowed]]
    loss: str
    penalty: str | None
    alpha: float
    l1_ratio: float | None
    fit_intercept: bool
    n_jobs: int | None
    n_features_in_: int
    intercept_: np.ndarray
    _zero_based: bool | None = None  # How the svmlight text it was trained on counts columns.

    @abstractmethod
    def _score_matrix(self, X: Any) -> np.ndarray:
        """Rows x outputs, in float64. X has the right width, but unchecked contents."""

    @abstractmethod
    def _penalty_value(self) -> float: ...

    @abstractmethod
    def _learn_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        """Check the targets of a `fit`, and remember what is needed to read later ones."""

    @abstractmethod
    def _read_targets(
        self, y: Any, sample_weight: Any, n_rows: int, scoring: bool = False
    ) -> Targets:
        """Check more targets. For `scoring`, weigh them as `score` does."""

    def objective(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The exact value of what training minimises: weighted mean loss plus penalty.

        With one model for each class, their objectives are added up.
        """
        fitted = self._fitted()
        scores = fitted._scores(X)
        targets = fitted._read_targets(y, sample_weight, len(scores))
        require_weight(targets)
        return fitted._loss(targets.outputs).mean(targets, scores) + fitted._penalty_value()

    def save(self, path: str | os.PathLike[str], *, compact: bool = False) -> None:
        """Write a file for `fastsgd.load`. It replaces `path` only once it is complete.

        With `compact`, the training state and the history are left out.
        """
        from fastsgd.estimators.saving.model_file import save  # It knows all the subclasses.

        save(self._fitted(), path, compact)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "intercept_")

    def _store_parameters(self, arguments: Mapping[str, Any]) -> None:
        """Takes the `locals()` of an `__init__`, which scikit-learn allows to do nothing else."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _check_parameters(self) -> None:
        check_parameters(self, self._allowed)

    def _ignored_parameters(self) -> dict[str, str]:
        """Parameters that have no effect, each with the setting that makes it so."""
        return {}

    def _loss(self, outputs: int) -> Loss:
        parameter = LOSSES[self.loss].parameter
        return Loss(self.loss, float(getattr(self, parameter)) if parameter else 0.0)

    def _penalty(self) -> Penalty:
        return Penalty.named(self.penalty, self.alpha, self.l1_ratio)

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    @contextmanager
    def _changing(self) -> Iterator[Self]:
        """A copy to fit. Its attributes become this estimator's if nothing is raised."""
        draft = object.__new__(type(self))
        draft.__dict__ = dict(self.__dict__)
        draft._check_parameters()
        defaults = defaults_of(type(self))
        for name, cause in draft._ignored_parameters().items():
            if name in defaults and (value := getattr(self, name)) != defaults[name]:
                warnings.warn(f"{name}={value!r} is ignored with {cause}.", stacklevel=5)
        with keeping_threads():
            yield draft
        self.__dict__ = draft.__dict__

    def _fitted(self) -> Self:
        """This estimator as it is now, whatever another thread fits next."""
        fitted = object.__new__(type(self))
        fitted.__dict__ = self.__dict__
        if not fitted.__sklearn_is_fitted__():
            check_is_fitted(fitted)
        return fitted

    def _read_matrix(self, X: Any, reset: bool = False) -> Any:
        """A SciPy matrix or a 2-D float array, with the column names and count of training."""
        given = X
        if reset:
            self.__dict__.pop("_zero_based", None)
        if not sp.issparse(X):
            X = check_array(
                X,
                accept_sparse=True,
                dtype="numeric" if isinstance(X, np.ndarray) else [np.float64, np.float32],
                ensure_all_finite=False,
                input_name="X",
                estimator=self,
            )
        # scikit-learn's check takes longer than predicting a row, so it runs only with cause.
        if X.ndim == 2 and (
            reset
            or X.shape[1] != getattr(self, "n_features_in_", None)
            or hasattr(given, "columns")
            or hasattr(self, "feature_names_in_")
        ):
            validate_data(
                self, given if hasattr(given, "columns") else X, skip_check_array=True, reset=reset
            )
        return X

    def _scores(self, X: Any) -> np.ndarray:
        return self._score_matrix(self._read_matrix(X))


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(1 << 31))


def require_weight(targets: Targets) -> None:
    if not targets.total_weight():
        raise ValueError("The weights of all rows are zero: at least one must be positive.")


def require_targets(estimator: object, y: Any) -> None:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )


def require_length(y: np.ndarray, n_rows: int) -> None:
    if len(y) != n_rows:
        raise ValueError(
            f"X has {n_rows} rows, but y has {len(y)}: inconsistent numbers of samples."
        )
