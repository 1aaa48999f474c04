"""Turns the user's X, y and weights into checked rows and targets, for one model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from fastsgd.core.loss import loss_of
from fastsgd.core.targets import Batch, Targets, checked_weights, require_finite
from fastsgd.fitting.labels import Labels, as_labels, class_numbers, class_weights
from fastsgd.fitting.schema import Schema
from fastsgd.models.function import PredictionFunction


@dataclass(frozen=True, slots=True)
class Reader:
    """Small enough to send to a cluster's workers."""

    owner: str
    parameters: Mapping[str, Any]
    schema: Schema
    labels: Labels
    function: PredictionFunction

    def batch(
        self, X: Any, y: Any, weights: Any, dtype: Any, threads: int = 1, scoring: bool = False
    ) -> Batch:
        """X is a matrix that the schema has passed. A dtype of None leaves the choice to it."""
        rows = self.function.training_rows(X, dtype, threads)
        return Batch.of(rows, self.targets(y, weights, rows.n_rows, scoring))

    def targets(self, y: Any, weights: Any, n_rows: int, scoring: bool = False) -> Targets:
        """For `scoring`, rows are weighed as `score` does: without class weights."""
        require_targets(self.owner, y)
        if "multi_class" in self.parameters:
            y = as_labels(y)
            require_length(y.shape[0], n_rows)
            return self._classes(y, checked_weights(weights, n_rows), scoring)
        loss_of(self.parameters).require_valid(y := checked_numbers(y, n_rows))
        return Targets.of_numbers(y, checked_weights(weights, n_rows))

    def _classes(self, y: Any, weights: np.ndarray | None, scoring: bool) -> Targets:
        classes, class_weight = np.asarray(self.labels.classes), self.parameters["class_weight"]
        if y.shape[1:] != ((len(classes),) if self.labels.multilabel_dtype else ()):
            raise ValueError(f"y has shape {y.shape}, unlike the y that was trained on.")
        if y.ndim == 2:
            if class_weight is not None or self.parameters["multi_class"] != "ovr":
                raise ValueError(
                    "A multilabel y needs multi_class='ovr' and class_weight=None. "
                    "Weigh its rows with sample_weight."
                )
            return Targets.of_labels(y, weights)
        return self.numbered(class_numbers(y, classes), weights, scoring)

    def numbered(
        self, numbers: np.ndarray, weights: np.ndarray | None, scoring: bool = False
    ) -> Targets:
        """From places among the classes, and weights that have been checked."""
        classes, class_weight = np.asarray(self.labels.classes), self.parameters["class_weight"]
        counts = self.labels.counts
        if class_weight is not None and not scoring:
            if counts is None and class_weight == "balanced":
                counts = np.bincount(numbers, minlength=len(classes))
            by_class = class_weights(class_weight, classes, counts)[numbers]
            weights = by_class if weights is None else np.multiply(by_class, weights, out=by_class)
        return Targets.of_classes(numbers, len(classes), weights)


def checked_numbers(y: Any, n_rows: int) -> np.ndarray:
    y = np.asarray(y)
    if y.dtype.kind == "c":
        raise ValueError("y must hold real numbers. Complex data not supported.")
    y = np.require(y if y.ndim == 1 else column_or_1d(y, warn=True), np.float64, ["C", "A"])
    require_length(len(y), n_rows)
    require_finite(y, "y")
    return y


def require_targets(owner: str, y: Any) -> None:
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")


def require_length(n_targets: int, n_rows: int, name: str = "y") -> None:
    if n_targets != n_rows:
        raise ValueError(
            f"X has {n_rows} rows, but {name} has {n_targets}: inconsistent numbers of samples."
        )
