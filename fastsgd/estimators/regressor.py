"""Real-valued targets and predictions."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, column_or_1d

from fastsgd.core.losses import LOSSES
from fastsgd.core.targets import Targets, checked_weights, require_finite
from fastsgd.estimators.base import Estimator, require_length, require_targets, require_weight
from fastsgd.estimators.parameters import PARAMETERS, one_of


class Regressor(RegressorMixin, Estimator):
    _allowed = PARAMETERS | {"loss": one_of(name for name in LOSSES if LOSSES[name].regresses)}

    def predict(self, X: Any) -> np.ndarray:
        """The predicted target of each row; with `poisson`, exp(score)."""
        fitted = self._fitted()
        scores = fitted._scores(X)[:, 0]
        return np.exp(scores) if fitted.loss == "poisson" else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _learn_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        targets = self._read_targets(y, sample_weight, n_rows)
        require_weight(targets)
        return targets

    def _read_targets(
        self, y: Any, sample_weight: Any, n_rows: int, scoring: bool = False
    ) -> Targets:
        require_targets(self, y)
        y = np.asarray(y)
        if y.dtype.kind == "c":
            raise ValueError("y must hold real numbers. Complex data not supported.")
        y = np.require(y if y.ndim == 1 else column_or_1d(y, warn=True), np.float64, ["C", "A"])
        require_length(y, n_rows)
        require_finite(y, "y")
        if self.loss == "poisson" and (negative := y < 0).any():
            raise ValueError(
                f"loss='poisson' needs y >= 0, but row {negative.argmax()} is negative."
            )
        return Targets(y, checked_weights(sample_weight, n_rows), regression=True)
