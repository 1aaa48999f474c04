"""What a rough model without crosses leaves unexplained: each row's slope and curvature."""

from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastsgd.constants import CROSS_PRIOR, MOST_CROSSED_OUTPUTS, ROUGH_EPOCHS
from fastsgd.core import sparse as sp
from fastsgd.core.loss import LOSSES, Loss
from fastsgd.core.problem import Criterion, Problem
from fastsgd.core.regularization import Penalty
from fastsgd.core.row_data import (
    RowData,
    checked_groups,
    checked_numbers,
    checked_offset,
    checked_weights,
)
from fastsgd.core.rows import checked_rows
from fastsgd.core.targets import Batch, Targets, require_weight
from fastsgd.models.linear import Linear
from fastsgd.solvers.sgd import epochs
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import MemorySource
from fastsgd.solvers.task import Task


class Residuals(NamedTuple):
    """Outputs x rows, float32, and weighted."""

    slopes: np.ndarray
    curvatures: np.ndarray
    first_slopes: np.ndarray  # Those of a constant model, whose mean square is 1.


def checked_row_data(data: RowData, n_rows: int) -> RowData:
    """With arrays that rows can be taken from. y is numbers, other labels or sparse flags."""
    y = data.y if sp.issparse(data.y) else _as_array(data.y)
    if y.shape[:1] != (n_rows,) or y.ndim > 2:
        raise ValueError(f"y has shape {y.shape}, but the table has {n_rows} rows.")
    if y.ndim == 2:
        y = sp.csr_array(y) if y.shape[1] > 1 or sp.issparse(y) else y[:, 0]
    weights = checked_weights(data.sample_weight, n_rows)
    offset = checked_offset(data.offset, n_rows, 1)
    return RowData(y, weights, offset, checked_groups(data.groups, n_rows))


def _as_array(y: Any) -> np.ndarray:
    """pandas' strings and categories stay as they are, which says that they are no numbers."""
    if getattr(getattr(y, "dtype", None), "name", "") in ("str", "string", "category"):
        return getattr(y, "array", y)
    return np.asarray(y)


def targets_of(data: RowData, loss_name: str | None) -> tuple[Targets, Loss]:
    y, weights = data.y, data.sample_weight
    is_numbers = y.ndim == 1 and (
        y.dtype.kind in "iuf" or (y.dtype == object and all(isinstance(k, Real) for k in y))
    )
    if loss_name is None:
        loss_name = "squared_error" if is_numbers and len(np.unique(y)) != 2 else "log_loss"
    loss = Criterion(regression=False, loss=loss_name).loss_for()
    if is_numbers and LOSSES[loss_name].regresses:
        loss.require_valid(y := checked_numbers(y, len(y), "y"))
        targets = Targets.of_numbers(y, weights)
    elif loss.classifies:
        flags = _commonest_labels(y)
        if flags.shape[1] > 1:
            targets = Targets.of_labels(sp.csr_array(flags), weights)
        else:
            targets = Targets.of_classes(flags[:, 0], 2, weights)
    else:
        raise ValueError(f"cross_loss={loss_name!r} needs a y of numbers.")
    require_weight(targets.total_weight())
    return replace(targets, offset=checked_offset(data.offset, len(targets), targets.outputs)), loss


def _commonest_labels(y: "np.ndarray | sp.csr_array") -> np.ndarray:
    """Rows x labels. Of two classes only one."""
    if y.ndim == 2:
        kept = np.argsort(-(y != 0).sum(axis=0), kind="stable")[:MOST_CROSSED_OUTPUTS]
        return sp.csr_array(y)[:, kept].toarray() != 0
    labels, places = y.tolist(), dict[object, int]()
    if isinstance(labels[0], set | frozenset):
        rows = np.repeat(np.arange(len(y)), [*map(len, labels)])
        labels = [label for each in labels for label in sorted(each, key=_in_order)]
    else:
        rows = np.arange(len(labels))
    numbers = np.array([places.setdefault(label, len(places)) for label in labels], int)
    flags = sp.csr_array((np.ones(len(rows), bool), (rows, numbers)), (len(y), len(places) or 1))
    if len(places) == 2 and len(rows) == len(y):  # An offset favours the later class.
        return (numbers == places[max(places, key=_in_order)])[:, None]
    return _commonest_labels(flags)


def _in_order(label: object) -> tuple[float, str]:
    return (float(label), "") if isinstance(label, Real) else (0.0, str(label))


def residuals_of(X: "sp.csr_matrix", targets: Targets, loss: Loss) -> Residuals:
    curvature = loss.curvature or 1.0
    if loss.power:  # A log link ties it to the size of y.
        curvature = max(targets.mean(targets.values), 1e-30) ** (2 - loss.power)
    elif targets.regression:  # Then no loss depends on the unit of y.
        left = targets.residuals()
        left = left / (np.abs(left).max() or 1.0)
        targets = replace(targets, values=left / (left.std() or 1.0), offset=None)
    scores = _rough_scores(X, targets, loss, Penalty(0.0, CROSS_PRIOR * curvature / len(targets)))
    weights = 1.0 if targets.weights is None else targets.weights[:, None] / targets.weights.mean()

    def slopes_at(own: np.ndarray) -> np.ndarray:
        return weights * loss.evaluate(targets, targets.with_offset(own))[1]

    slopes, curvatures = slopes_at(scores), weights * np.ones_like(scores)
    if loss.logistic or loss.power:  # The others are flat in places, where a step would be endless.
        curvatures = slopes_at(scores + 1e-3) - slopes
    first = slopes_at(np.broadcast_to(scores.mean(axis=0), scores.shape))
    size = float(np.sqrt(np.mean(first**2))) or 1.0
    scaled = slopes / size, curvatures / (curvatures.mean() or 1.0), first / size
    return Residuals(*(np.ascontiguousarray(each.T, np.float32) for each in scaled))


def _rough_scores(X: "sp.csr_matrix", targets: Targets, loss: Loss, penalty: Penalty) -> np.ndarray:
    if X.shape[1] > X.nnz:  # Most buckets are empty, and would only take memory.
        used, places = np.unique(X.indices, return_inverse=True)
        X = sp.csr_matrix((X.data, places, X.indptr), (X.shape[0], len(used) or 1))
    rows, function = checked_rows(X), Linear(X.shape[1])
    problem = Problem(loss, penalty, True, targets.outputs, targets.regression)
    settings = SGDSettings(max_epochs=ROUGH_EPOCHS, sampling="permutation")
    task = Task(problem, function, MemorySource(Batch.of(rows, targets)), settings)
    model, every_row = epochs.fit(task).model, np.arange(len(targets), dtype=np.int32)
    return function.score(rows, model.held(), every_row, 1) + model.intercept
