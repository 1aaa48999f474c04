"""`coef_`, for the estimators whose prediction function is linear."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import RegressorMixin

from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.estimators.attributes import fitted_of, install
from fastsgd.estimators.base import SearchingEstimator
from fastsgd.fitting import recipes
from fastsgd.fitting.fitted import Draft
from fastsgd.fitting.parameters import NOT_NEGATIVE, check_parameters
from fastsgd.models.linear import Linear
from fastsgd.models.model import Model
from fastsgd.models.sparsified import Sparsified


class LinearEstimator(SearchingEstimator, recipes.OneWeightAColumn):
    @property
    def coef_(self) -> Any:
        """The weights in scikit-learn's shape. Edits, in place or by assignment, take effect.

        A model that held its weights sparsely holds this array from then on.
        """
        parts = fitted_of(self).parts
        if parts.weights is None:
            raise AttributeError(f"{type(self).__name__} has no coef_ before it is fitted.")
        if isinstance(parts, Model):
            parts.share()
        if isinstance(parts.weights, Sparsified):
            return parts.weights.lend()
        weights = np.asarray(parts.weights)
        return weights[:, 0] if isinstance(self, RegressorMixin) else weights.T

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        coef = sp.csr_matrix(coef) if sp.issparse(coef) else np.atleast_2d(coef)
        if coef.ndim != 2:
            raise ValueError(f"coef_ must have 1 or 2 dimensions, not {coef.ndim}.")
        dtype = np.float32 if coef.dtype == np.float32 else np.float64
        weights: np.ndarray | Sparsified
        if sp.issparse(coef):
            weights = Sparsified.of(coef.astype(dtype, copy=False).T)
        else:
            weights = np.array(coef.T, dtype, order="C")
        fitted, n_columns = fitted_of(self), weights.shape[0]
        fitted = fitted.with_parts(Draft(Linear(n_columns), weights, fitted.parts.intercept))
        install(self, replace(fitted, schema=replace(fitted.schema, n_features=n_columns)))

    def sparsify(self, threshold: float = 0.0) -> Self:
        """Store `coef_` as a sparse matrix, and drop the training state, to save memory.

        Parameters
        ----------
        threshold : float, default=0.0
            The weights of at most this size are dropped too, which makes the model smaller and
            changes its scores a little.
        """
        check_parameters("sparsify", {"threshold": threshold}, {"threshold": NOT_NEGATIVE})
        install(self, self._require_fitted().sparsified(float(threshold)))
        return self

    def densify(self) -> Self:
        """Store `coef_` as a dense array again."""
        fitted = self._require_fitted()
        install(self, replace(fitted, parts=replace(fitted.model, weights=fitted.model.read_out())))
        return self

    def _get_fitted_attr_html(self, doc_link: str = "") -> Any:
        """scikit-learn's display in a notebook reads `coef_`, which must not make it dense."""
        shown, fitted = self, fitted_of(self)
        if isinstance(weights := fitted.parts.weights, SparseWeights):
            parts = replace(fitted.model, weights=Sparsified(weights))
            install(shown := type(self)(**self.get_params(False)), replace(fitted, parts=parts))
        return super(LinearEstimator, shown)._get_fitted_attr_html(doc_link)
