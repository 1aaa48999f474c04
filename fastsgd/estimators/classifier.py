"""Class labels in, and labels or probabilities out."""

from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fastsgd.core.losses import LOSSES, Loss
from fastsgd.core.targets import Targets, checked_weights
from fastsgd.estimators.base import Estimator, require_length, require_targets, require_weight
from fastsgd.estimators.labels import as_labels, class_numbers, class_weights, find_classes
from fastsgd.estimators.parameters import PARAMETERS, one_of


def _has_probabilities(classifier: "Classifier") -> bool:
    if classifier.loss not in ("log_loss", "modified_huber"):
        raise AttributeError(f"Probabilities are not available for loss={classifier.loss!r}.")
    return True


class Classifier(ClassifierMixin, Estimator):
    _allowed = PARAMETERS | {"loss": one_of(name for name in LOSSES if LOSSES[name].classifies)}
    class_weight: Any
    multi_class: str
    classes_: np.ndarray
    _multilabel_dtype: str | None = None  # Set when y had a column for each label.
    _class_counts: np.ndarray | None = None  # What class_weight="balanced" was worked out from.

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each row and class; for two classes, only that of `classes_[1]`."""
        scores = self._fitted()._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row, or for multilabel data a 0 or 1 for each label."""
        fitted = self._fitted()
        scores = fitted._scores(X)
        if fitted._multilabel_dtype:
            return (scores > 0).astype(fitted._multilabel_dtype)
        binary = scores.shape[1] == 1
        return np.take(fitted.classes_, scores[:, 0] > 0 if binary else scores.argmax(axis=1))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        return self._fitted()._probabilities(X, log=False)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, accurate where that rounds to 0."""
        return self._fitted()._probabilities(X, log=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.multi_class == "ovr"
        return tags

    def _probabilities(self, X: Any, log: bool) -> np.ndarray:
        scores = self._scores(X)
        exclusive = scores.shape[1] > 1 and not self._multilabel_dtype
        if scores.shape[1] == 1:
            scores = np.hstack([-scores, scores])
        if self.loss == "log_loss":
            if not exclusive:
                return log_expit(scores) if log else expit(scores)
            # Normalised as logarithms, since every class's sigmoid may round to 0.
            odds = scores if self.multi_class == "multinomial" else log_expit(scores)
            return log_softmax(odds, axis=1) if log else softmax(odds, axis=1)
        chances = (np.clip(scores, -1, 1) + 1) / 2
        if exclusive:
            # Where all are clipped to 0, the highest score is still the likeliest class.
            chances += ~chances.any(axis=1, keepdims=True) & (scores == scores.max(axis=1)[:, None])
            chances /= chances.sum(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            return np.log(chances) if log else chances

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.multi_class == "multinomial" and self.loss != "log_loss":
            raise ValueError(f"multi_class='multinomial' needs loss='log_loss', not {self.loss!r}.")

    def _loss(self, outputs: int) -> Loss:
        if self.multi_class == "multinomial" and outputs > 1:
            return Loss("multinomial")
        return super()._loss(outputs)

    def _learn_classes(self, y: Any, classes: Any = None) -> np.ndarray:
        """Set `classes_`, from y unless they are given. Returns y as labels."""
        require_targets(self, y)
        labels, self._class_counts, self._multilabel_dtype = as_labels(y), None, None
        if labels.ndim == 2:
            self._multilabel_dtype = np.dtype(getattr(y, "dtype", int)).name
            self.classes_ = find_classes(labels)
        else:
            self.classes_ = find_classes(labels if classes is None else as_labels(classes))
        if len(self.classes_) < 2:
            raise ValueError(f"At least 2 classes are needed, but y has 1 class: {self.classes_}.")
        return labels

    def _expect_classes(self, y: Any, classes: Any, first_batch: bool) -> None:
        if self.class_weight == "balanced" and (first_batch or self._class_counts is None):
            raise ValueError(
                "class_weight='balanced' is not supported for partial_fit, which cannot count the "
                "classes ahead. Pass a dict of weights, such as from compute_class_weight."
            )
        if first_batch or not hasattr(self, "classes_"):
            if classes is None and np.shape(y)[1:] in ((), (1,)):
                raise ValueError("classes must be passed on the first call to partial_fit.")
            self._learn_classes(y, classes)
        elif classes is None or self._multilabel_dtype:
            return
        elif not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes} differs from the earlier classes {self.classes_}.")

    def _learn_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        labels = self._learn_classes(y)
        if self.class_weight == "balanced" and labels.ndim == 1:
            require_length(labels, n_rows)
            weights = checked_weights(sample_weight, n_rows)
            counted = labels if weights is None else labels[weights > 0]
            numbers = class_numbers(counted, self.classes_)
            self._class_counts = np.bincount(numbers, minlength=len(self.classes_))
        targets = self._read_targets(labels, sample_weight, n_rows)
        require_weight(targets)
        if targets.weights is not None and labels.ndim == 1:
            counted = targets.values[targets.weights > 0]
            if counted.min() == counted.max():
                raise ValueError("At least 2 classes are needed, but only 1 class has any weight.")
        return targets

    def _read_targets(
        self, y: Any, sample_weight: Any, n_rows: int, scoring: bool = False
    ) -> Targets:
        require_targets(self, y)
        labels, weights = as_labels(y), checked_weights(sample_weight, n_rows)
        require_length(labels, n_rows)
        classes = np.asarray(self.classes_)
        if labels.shape[1:] != ((len(classes),) if self._multilabel_dtype else ()):
            raise ValueError(f"y has shape {labels.shape}, unlike the y that was trained on.")
        if labels.ndim == 2:
            if self.class_weight is not None or self.multi_class != "ovr":
                raise ValueError(
                    "A multilabel y needs multi_class='ovr' and class_weight=None. "
                    "Weigh its rows with sample_weight."
                )
            return Targets(labels, weights, len(classes))
        numbers = class_numbers(labels, classes)
        if self.class_weight is not None and not scoring:
            counts = self._class_counts
            if counts is None and self.class_weight == "balanced":
                counts = np.bincount(numbers, minlength=len(classes))
            by_class = class_weights(self.class_weight, classes, counts)[numbers]
            weights = by_class if weights is None else np.multiply(by_class, weights, out=by_class)
        if len(classes) == 2:
            return Targets(np.where(numbers, 1.0, -1.0), weights)
        return Targets(numbers.astype(np.float64), weights, len(classes))
