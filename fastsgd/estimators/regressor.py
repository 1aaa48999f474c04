"""Real-valued targets and predictions."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from fastsgd.core.loss import LOSSES
from fastsgd.estimators.base import Estimator
from fastsgd.fitting import recipes


class Regressor(RegressorMixin, Estimator, recipes.Regressing):
    def predict(self, X: Any) -> np.ndarray:
        """The predicted target of each row: its score, or with a log link exp(score).

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        """
        return self._amounts(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        logged = recipes.allows_loss(self, self.loss) and LOSSES[self.loss].power
        tags.target_tags.positive_only = bool(logged)
        return tags

    def _amounts(self, X: Any, offset: Any = None) -> np.ndarray:
        fitted = self._require_fitted()
        return np.asarray(self._answers(fitted).predictions(*self._input(fitted, X, offset)))
