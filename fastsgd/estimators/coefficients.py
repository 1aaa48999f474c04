"""`coef_` and scoring, for the estimators whose prediction function is linear."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier

from fastsgd.core.linear import LinearModel
from fastsgd.estimators.base import Estimator


class LinearEstimator(Estimator):
    _model: LinearModel

    @property
    def coef_(self) -> Any:
        """The weights in scikit-learn's shape. Edits, in place or by assignment, take effect."""
        if "_model" not in vars(self):
            raise AttributeError(f"{type(self).__name__} has no coef_ before it is fitted.")
        model = self._model
        model.handed_out = True
        if sp.issparse(model.weights) or is_classifier(self):
            return model.weights.T
        return model.weights[:, 0]

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        if sp.issparse(coef):
            weights = sp.csr_matrix(coef).T
        else:
            coef = np.atleast_2d(coef)
            if coef.ndim != 2:
                raise ValueError(f"coef_ must have 1 or 2 dimensions, not {coef.ndim}.")
            dtype = np.float32 if coef.dtype == np.float32 else np.float64
            weights = np.array(coef.T, dtype, order="C")
        self._model = LinearModel(weights)
        self._model.handed_out = True
        self.n_features_in_ = weights.shape[0]

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, and drop the training state, to save memory."""
        self.coef_ = sp.csr_matrix(self._fitted()._model.weights.T)
        self.__dict__.pop("_learner", None)
        return self

    def densify(self) -> Self:
        """Store `coef_` as a dense array again."""
        if sp.issparse(self._fitted()._model.weights):
            self.coef_ = self._dense_weights().T
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) and super().__sklearn_is_fitted__()

    def _dense_weights(self) -> np.ndarray:
        weights = self._model.weights
        return weights.toarray() if sp.issparse(weights) else weights

    def _score_matrix(self, X: Any) -> np.ndarray:
        scores = self._model.scores(X, self._threads)
        scores += self.intercept_
        return scores

    def _penalty_value(self) -> float:
        weights = self._model.weights
        stored = weights.data if sp.issparse(weights) else weights
        return self._penalty().value(stored.astype(np.float64, copy=False))


def checked_start(value: Any, shape: tuple[int, ...], name: str) -> np.ndarray | None:
    """Starting weights (outputs x columns) or intercepts; one output may leave out its axis."""
    if value is None:
        return None
    value = np.asarray(value.toarray() if sp.issparse(value) else value, np.float64)
    if value.shape != shape and (1, *value.shape) != shape:
        raise ValueError(f"{name} has shape {value.shape}, but this data needs {shape}.")
    if not np.isfinite(value).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return value.reshape(shape)
