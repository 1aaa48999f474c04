"""Class labels in, and labels or probabilities out."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fastsgd.core.label_sets import are_sets
from fastsgd.core.loss import LOSSES
from fastsgd.core.row_data import RowData, checked_weights
from fastsgd.core.targets import require_weight
from fastsgd.estimators.attributes import Field, fitted_of
from fastsgd.estimators.base import Estimator
from fastsgd.fitting import recipes
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.labels import as_labels
from fastsgd.fitting.reader import require_length
from fastsgd.models.model import is_right


def has_probabilities(classifier: "Classifier") -> bool:
    criterion = fitted_of(classifier).criterion
    name = criterion.loss if criterion else classifier.loss
    if not (recipes.allows_loss(classifier, name) and LOSSES[name].probabilities):
        raise AttributeError(f"Probabilities are not available for loss={name!r}.")
    return True


class Classifier(ClassifierMixin, Estimator, recipes.Classifying):
    classes_ = Field("labels", "classes")

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each row and class; for two classes, only that of `classes_[1]`.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        """
        return self._scores(X)

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row, or for multilabel data its labels, in the form that y had.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        """
        return self._labels(X)

    def top_k(self, X: Any, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """The k best classes or labels of each row, without holding the scores of all.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        k : int, default=5

        Returns
        -------
        labels, scores : arrays of shape (rows, min(k, classes))
            Values of `classes_`, best first, and their scores from `decision_function`. With two
            classes and a score s, the first class scores -s and the second s.
        """
        return self._top_k(X, k)

    @available_if(has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        """
        return self._probabilities(X, log=False)

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, accurate where that rounds to 0.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        """
        return self._probabilities(X, log=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted, or all of whose labels are.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        """
        fitted = self._require_fitted()
        if (labels := fitted.labels).multilabel_dtype and are_sets(y := as_labels(y)):
            return share_right(y, labels.sets(self.predict(X)), sample_weight)
        if fitted.labels.multilabel_dtype:  # Spares the rows x labels flags.
            return self._mean(fitted, is_right, X, RowData(y, sample_weight), scoring=True)
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.multi_class == "ovr"
        return tags

    def _scores(self, X: Any, offset: Any = None) -> np.ndarray:
        fitted = self._require_fitted()
        return self._answers(fitted).scores(*self._input(fitted, X, offset))

    def _labels(self, X: Any, offset: Any = None) -> Any:
        fitted = self._with_classes()
        return self._answers(fitted).predictions(*self._input(fitted, X, offset))

    def _top_k(self, X: Any, k: int, offset: Any = None) -> tuple[np.ndarray, np.ndarray]:
        X, offset = self._input(fitted := self._with_classes(), X, offset)
        return self._answers(fitted).top_k(X, k, offset)

    def _with_classes(self) -> Fitted:
        if (fitted := self._require_fitted()).labels.classes is None:
            raise AttributeError(f"Assign classes_ too, before {type(self).__name__} predicts.")
        return fitted

    def _probabilities(self, X: Any, log: bool, offset: Any = None) -> np.ndarray:
        fitted = self._require_fitted()
        return self._answers(fitted).probabilities(*self._input(fitted, X, offset), log)


def share_right(sets: np.ndarray, predicted: np.ndarray, sample_weight: Any) -> float:
    """Of two arrays of sets. A label that training never saw makes its row wrong."""
    require_length(len(sets), len(predicted))
    weights = checked_weights(sample_weight, len(sets))
    require_weight(len(sets) if weights is None else weights.sum())
    return float(np.average(sets == predicted, weights=weights))
