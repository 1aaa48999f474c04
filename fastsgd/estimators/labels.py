"""From the user's class labels to class numbers and row weights."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fastsgd.core.targets import require_finite

_BLOCK = 1 << 16  # Rows encoded at a time, which bounds the temporary arrays.


def as_labels(y: Any) -> np.ndarray:
    """One label a row, or for multilabel data rows x labels of uint8 flags."""
    y = y.toarray() if sp.issparse(y) else np.asarray(y)
    if y.dtype.kind == "f" and y.ndim:
        require_finite(y, "y")
    if y.ndim == 2 and y.shape[1] > 1:
        if (neither := (y != 0) & (y != 1)).any():
            raise ValueError(
                f"A y with several columns must hold 0 or 1 for each label, but row "
                f"{neither.any(axis=1).argmax()} does not."
            )
        return np.ascontiguousarray(y, np.uint8)
    y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    if y.dtype == object:
        for row, label in enumerate(y):
            if not isinstance(label, str | Real | np.bool_) or label != label:
                raise ValueError(f"y contains NaN or no label in row {row}: {label!r}.")
    return y


def require_whole(labels: np.ndarray, first_row: int = 0) -> None:
    if (fractional := labels != np.round(labels)).any():
        row = fractional.argmax()
        raise ValueError(
            f"Classes must be whole numbers, but row {first_row + row} has the label "
            f"{labels[row]}. Use a regression model for a continuous target."
        )


def find_classes(labels: np.ndarray) -> np.ndarray:
    if labels.ndim == 2:
        return np.arange(labels.shape[1])
    if labels.dtype.kind not in "biu":
        check_classification_targets(labels)
    if labels.dtype.kind in "biuf" and len(labels):  # Two numbers need no sorting or hashing.
        low, high = labels.min(), labels.max()
        if np.count_nonzero(labels == low) + np.count_nonzero(labels == high) == len(labels):
            return np.array([low, high], labels.dtype)
    blocks = [np.unique(labels[at : at + _BLOCK]) for at in range(0, len(labels), _BLOCK)]
    return np.unique(np.concatenate(blocks))


def class_numbers(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(labels), np.int32)
    for at in range(0, len(labels), _BLOCK):
        block = labels[at : at + _BLOCK]
        try:
            if len(classes) == 2:
                found = np.asarray(block == classes[1], np.intp)
            else:
                found = np.minimum(np.searchsorted(classes, block), len(classes) - 1)
        except TypeError:  # Labels that cannot even be compared with the classes.
            found = np.zeros(len(block), np.intp)
        if (unknown := classes[found] != block).any():
            row = at + unknown.argmax()
            raise ValueError(
                f"y has the label {labels[row : row + 1].tolist()[0]!r} in row {row}, which is "
                f"not among the classes {classes}."
            )
        numbers[at : at + _BLOCK] = found
    return numbers


def class_weights(class_weight: Any, classes: np.ndarray, counts: np.ndarray | None) -> np.ndarray:
    """The weight of each class; `counts` are its rows, needed only for "balanced"."""
    if class_weight == "balanced":
        assert counts is not None
        return counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
    known = classes.tolist()
    unweighted = [label for label in known if label not in class_weight]
    if unweighted and (strays := [label for label in class_weight if label not in known]):
        raise ValueError(
            f"class_weight names {strays}, which are not classes, and not the classes {unweighted}."
        )
    weights = np.array([class_weight.get(label, 1.0) for label in known], np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative. Got {class_weight}.")
    return weights
