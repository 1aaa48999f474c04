"""What comes with the rows of X, as it is given: one record, from the call to the check."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastsgd.core import sparse as sp
from fastsgd.core.rows import Matrix, is_sparse


class RowData(NamedTuple):
    """Each field has an item for each row, or is None. `Targets` is the checked form."""

    y: Any
    sample_weight: Any = None
    offset: Any = None
    groups: Any = None

    def map(self, function: Callable[[Any], object]) -> "RowData":
        return RowData._make(None if each is None else function(each) for each in self)

    def take(self, rows: np.ndarray | slice) -> "RowData":
        return self.map(lambda each: each[rows])

    @classmethod
    def joined(cls, parts: Sequence["RowData"]) -> "RowData":
        return cls._make(map(stacked, zip(*parts, strict=True)))


def stacked(parts: Sequence["Matrix | None"]) -> "Matrix | None":
    """One below the other, or None if the parts are."""
    arrays = [part for part in parts if part is not None]
    if not arrays:
        return None
    if not is_sparse(arrays[0]):
        return np.concatenate(arrays)
    return sp.vstack(arrays, "csr")


def checked_numbers(given: Any, n_rows: int, name: str) -> np.ndarray:
    """A finite float64 for each row. One number stands for all."""
    try:
        if (numbers := np.asarray(given)).dtype.kind == "c":
            raise TypeError("Complex data not supported")
        numbers = numbers.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}.") from None
    if numbers.ndim == 0:
        numbers = np.full(n_rows, numbers)
    _require_one_a_row(numbers, n_rows, name)
    require_finite(numbers, name)
    return np.require(numbers, requirements=["C", "A"])


def checked_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> np.ndarray | None:
    if weights is None:
        return None
    weights = checked_numbers(weights, n_rows, name)
    if (negative := weights < 0).any():
        raise ValueError(f"{name} is negative in row {negative.argmax()}.")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError(f"The sum of {name} is too large for float64. Scale it down.")
    return weights


def is_offset(offset: Any) -> bool:
    """The number 0 says that none is meant."""
    return offset is not None and not (isinstance(offset, Real) and offset == 0)


def require_one_output(outputs: int) -> None:
    if outputs > 1:
        raise ValueError(
            f"An offset needs a model with one output, but this one has {outputs:,}: one for each "
            "class or label. Use an offset with two classes, or with a regressor."
        )


def checked_offset(offset: Any, n_rows: int, outputs: int) -> np.ndarray | None:
    if not is_offset(offset):
        return None
    require_one_output(outputs)
    if isinstance(offset, np.ndarray) and np.any(mask := getattr(offset, "mask", False)):
        raise ValueError(f"offset is masked in row {np.argmax(mask)}. Fill it, or drop that row.")
    offset = np.asarray(offset)
    column = offset.shape == (n_rows, 1)  # As a DataFrame of one column is.
    try:
        return checked_numbers(np.ravel(offset) if column else offset, n_rows, "offset")
    except ValueError as error:
        cause = " If it is the logarithm of an exposure, that must be above 0."
        raise ValueError(f"{error}{cause * (' contains ' in str(error))}") from None


def checked_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    if groups is None:
        return None
    _require_one_a_row(groups := np.asarray(groups), n_rows, "groups")
    if groups.dtype == object:  # pandas' NA answers a comparison with itself, not with True.
        same = ((each == each) if each is not None else False for each in groups)
        missing = np.fromiter((each is not True and each is not np.True_ for each in same), bool)
    else:
        missing = groups != groups
    if missing.any():
        raise ValueError(f"groups has NaN or no group in row {missing.argmax()}.")
    return groups


def require_finite(values: np.ndarray, name: str) -> None:
    if not (finite := np.isfinite(values)).all():
        at = np.unravel_index(finite.argmin(), values.shape)
        fault = "NaN" if np.isnan(values[at]) else "infinity"
        raise ValueError(f"{name} contains {fault} in row {at[0]}.")


def _require_one_a_row(array: np.ndarray, n_rows: int, name: str) -> None:
    if array.shape != (n_rows,):
        raise ValueError(f"{name} has shape {array.shape}, but there are {n_rows} rows.")
