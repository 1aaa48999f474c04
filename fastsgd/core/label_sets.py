"""A y that has a set of labels for each row."""

from collections.abc import Set
from itertools import chain, pairwise, repeat
from numbers import Real

import numpy as np

ADVICE = "For several labels a row, give each row a set, as in [set(labels) for labels in y]."


def are_sets(y: np.ndarray) -> bool:
    return y.dtype == object and y.ndim == 1 and len(y) > 0 and isinstance(y[0], Set)


def require_sets(y: np.ndarray) -> None:
    if not all(issubclass(kind, Set) for kind in set(map(type, y))):
        row = next(row for row, labels in enumerate(y) if not isinstance(labels, Set))
        raise ValueError(
            f"y has a set of labels in row 0, but {y[row]!r} in row {row}. Give each row a set, "
            "which may be empty."
        )


def members_of(sets: np.ndarray) -> np.ndarray:
    """Each label once, in no order."""
    members = set(chain.from_iterable(sets))
    if not members:
        raise ValueError("At least 2 classes are needed, but all the sets of y are empty.")
    if all(isinstance(label, str) for label in members):
        return np.array(list(map(str, members)), object)
    if all(isinstance(label, Real | np.bool_) and label == label for label in members):
        return np.array(list(members))
    kinds = sorted({"NaN" if label != label else type(label).__name__ for label in members})
    raise ValueError(
        f"The labels in the sets of y must be all strings or all numbers, not {', '.join(kinds)}."
    )


def numbered(sets: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each row starts, and the place of each label among the classes, or -1."""
    places = {label: k for k, label in enumerate(classes.tolist())}
    offsets = np.append(0, np.fromiter(map(len, sets), np.int64, len(sets)).cumsum())
    numbers = map(places.get, chain.from_iterable(sets), repeat(-1))
    return offsets, np.fromiter(numbers, np.int32, offsets[-1])


def as_sets(offsets: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Row i gets labels[offsets[i] : offsets[i + 1]]."""
    listed = labels.tolist()
    sets = (set(listed[start:stop]) for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(sets, object, len(offsets) - 1)
