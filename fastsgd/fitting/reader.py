"""Turns the user's X and `RowData` into checked rows and targets, for one model."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsgd.core.label_sets import are_sets
from fastsgd.core.problem import Criterion
from fastsgd.core.row_data import (
    RowData,
    checked_groups,
    checked_offset,
    checked_weights,
    require_finite,
    require_one_output,
)
from fastsgd.core.rows import Matrix
from fastsgd.core.targets import Batch, Targets
from fastsgd.fitting.labels import Labels, as_labels, class_numbers, class_weights
from fastsgd.fitting.schema import Schema
from fastsgd.fitting.warning import warn
from fastsgd.models.function import PredictionFunction

if TYPE_CHECKING:  # It imports every solver, and `evaluate` needs none.
    from fastsgd.fitting.job import Job


@dataclass(frozen=True, slots=True)
class Reader:
    """Small enough to send to a cluster's workers."""

    owner: str
    criterion: Criterion
    schema: Schema
    labels: Labels
    function: PredictionFunction
    numbered: bool = False  # Whether y holds places among the classes, as a table's cache does.

    @classmethod
    def of(cls, job: "Job", schema: Schema, labels: Labels) -> "Reader":
        """Every fit starts with this, so it also gives the job's notices."""
        for notice in job.notices:
            warn(notice)
        if schema.offset:
            require_one_output(labels.outputs)
        function = job.function_of(schema.n_features)
        return cls(job.owner, job.criterion.frozen(), schema, labels, function)

    def batch(
        self,
        X: Matrix,
        data: RowData,
        dtype: np.dtype | None,
        threads: int = 1,
        scoring: bool = False,
    ) -> Batch:
        """X is a matrix that the schema has passed. A dtype of None leaves the choice to it."""
        rows = self.function.training_rows(X, dtype, threads)
        return Batch.of(rows, self.targets(data, rows.n_rows, scoring))

    def targets(self, data: RowData, n_rows: int, scoring: bool = False) -> Targets:
        """For `scoring`, rows are weighed as `score` does: without class weights."""
        require_targets(self.owner, data.y)
        if self.criterion.regression:
            self.criterion.loss_for().require_valid(y := checked_numbers(data.y, n_rows))
            targets = Targets.of_numbers(y, checked_weights(data.sample_weight, n_rows))
        else:
            y = as_labels(data.y)
            require_length(y.shape[0], n_rows)
            targets = self._classes(y, checked_weights(data.sample_weight, n_rows), scoring)
        if data.offset is None and data.groups is None:
            return targets
        offset = checked_offset(data.offset, n_rows, targets.outputs)
        return replace(targets, offset=offset, groups=checked_groups(data.groups, n_rows))

    def _classes(self, y: np.ndarray, weights: np.ndarray | None, scoring: bool) -> Targets:
        classes, class_weight = self.labels.array, self.criterion.class_weight
        if are_sets(y):
            if not self.labels.multilabel_dtype:
                raise ValueError("y has sets, but the model was trained on one class a row.")
            y = self.labels.flags(y, lenient=scoring)
        if y.shape[1:] != ((len(classes),) if self.labels.multilabel_dtype else ()):
            raise ValueError(f"y has shape {y.shape}, unlike the y that was trained on.")
        if y.ndim == 2:
            if class_weight is not None or self.criterion.multi_class != "ovr":
                raise ValueError(
                    "A multilabel y needs multi_class='ovr' and class_weight=None. "
                    "Weigh its rows with sample_weight."
                )
            return Targets.of_labels(y, weights)
        numbers = y.astype(np.int32) if self.numbered else class_numbers(y, classes)
        if class_weight is not None and not scoring:
            counts = self.labels.counts
            if counts is None and class_weight == "balanced":
                counts = np.bincount(numbers, minlength=len(classes))
            by_class = class_weights(class_weight, classes, counts)[numbers]
            weights = by_class if weights is None else np.multiply(by_class, weights, out=by_class)
        return Targets.of_classes(numbers, len(classes), weights)


def checked_numbers(y: Any, n_rows: int) -> np.ndarray:
    """Of a regression."""
    y = np.asarray(y)
    if y.dtype.kind == "c":
        raise ValueError("y must hold real numbers. Complex data not supported.")
    if y.ndim != 1:
        from sklearn.utils import column_or_1d  # Slow to import.

        y = column_or_1d(y, warn=True)
    y = np.require(y, np.float64, ["C", "A"])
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
