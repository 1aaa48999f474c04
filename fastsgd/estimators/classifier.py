"""Class labels in, and labels or probabilities out."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fastsgd.core.loss import LOSSES, loss_of
from fastsgd.docstrings import with_parameters
from fastsgd.estimators.attributes import Field
from fastsgd.estimators.base import Estimator, parametrized
from fastsgd.estimators.descriptions import ARGUMENTS
from fastsgd.estimators.parameters import one_of
from fastsgd.models.model import is_right


@parametrized
class Classifier(ClassifierMixin, Estimator):
    _: KW_ONLY
    class_weight: Any = None
    multi_class: str = "ovr"

    _losses = one_of(name for name in LOSSES if LOSSES[name].classifies)
    classes_ = Field("labels", "classes")

    def _has_probabilities(self) -> bool:
        parameters = self.__fastsgd_fitted__.parameters
        name = parameters["loss"] if parameters else self.loss
        if not (self._losses.accepts(name) and LOSSES[name].probabilities):
            raise AttributeError(f"Probabilities are not available for loss={name!r}.")
        return True

    @with_parameters(ARGUMENTS)
    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each row and class; for two classes, only that of `classes_[1]`."""
        scores = self._predict(self._fitted(), X, np.asarray)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @with_parameters(ARGUMENTS)
    def predict(self, X: Any) -> np.ndarray:
        """The class of each row, or for multilabel data a 0 or 1 for each label."""
        fitted = self._fitted()
        if fitted.labels.classes is None:
            raise AttributeError(f"Assign classes_ too, before {type(self).__name__} predicts.")
        return self._predict(fitted, X, fitted.labels.predicted)

    @available_if(_has_probabilities)
    @with_parameters(ARGUMENTS)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        return self._probabilities(X, log=False)

    @available_if(_has_probabilities)
    @with_parameters(ARGUMENTS)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, accurate where that rounds to 0."""
        return self._probabilities(X, log=True)

    @with_parameters(ARGUMENTS)
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted, or all of whose labels are."""
        if (fitted := self._fitted()).labels.multilabel_dtype:  # Spares the rows x labels flags.
            return self._mean(fitted, is_right, X, y, sample_weight, scoring=True)
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.multi_class == "ovr"
        return tags

    def _probabilities(self, X: Any, log: bool) -> np.ndarray:
        fitted = self._fitted()
        outputs = fitted.model.weights.shape[1]
        of_scores: Any = loss_of(self._objective(fitted), outputs).probabilities

        def finish(scores: np.ndarray) -> np.ndarray:
            if np.size(fitted.labels.classes) == 1 and fitted.labels.classes is not None:
                return np.full_like(scores, 0.0 if log else 1.0)
            if outputs == 1:
                return of_scores(np.hstack([-scores, scores]), False, log)
            return of_scores(scores, not fitted.labels.multilabel_dtype, log)

        return self._predict(fitted, X, finish)
