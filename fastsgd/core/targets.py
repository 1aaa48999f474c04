"""What each row should predict, and how much it counts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, slots=True)
class Targets:
    """`values` is one of four things:

    regression  float64 numbers
    binary      float64 signs, -1 or 1
    multiclass  float64 class numbers below `outputs`
    multilabel  uint8 flags, rows x outputs
    """

    values: np.ndarray
    weights: np.ndarray | None = None  # float64; None when all are equal.
    outputs: int = 1
    regression: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> "Targets":
        weights = None if self.weights is None else np.ascontiguousarray(self.weights[rows])
        return replace(self, values=np.ascontiguousarray(self.values[rows]), weights=weights)

    def counted_rows(self) -> np.ndarray:
        """The rows of positive weight, as int32. Training treats the others as absent."""
        rows = np.arange(len(self), dtype=np.int32)
        return rows if self.weights is None else rows[self.weights > 0]

    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    def mean(self, per_row: np.ndarray) -> float:
        if self.weights is None:
            return float(per_row.mean())
        counted = np.where(self.weights > 0, per_row, 0)
        return float(np.einsum("i,i", counted, self.weights) / self.weights.sum())

    def positive_shares(self) -> np.ndarray:
        """For each output of a classifier, the share of the weight that belongs to its class."""
        if self.values.ndim == 2:
            return np.array([self.mean(flags) for flags in self.values.T])
        if self.outputs == 1:
            return np.array([self.mean(self.values > 0)])
        totals = np.bincount(self.values.astype(np.intp), self.weights, self.outputs)
        return totals / totals.sum()


def require_finite(values: np.ndarray, name: str) -> None:
    if not (finite := np.isfinite(values)).all():
        at = np.unravel_index(finite.argmin(), values.shape)
        fault = "NaN" if np.isnan(values[at]) else "infinity"
        raise ValueError(f"{name} contains {fault} in row {at[0]}.")


def checked_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> np.ndarray | None:
    if weights is None:
        return None
    weights = np.asarray(weights, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but there are {n_rows} rows.")
    require_finite(weights, name)
    if (negative := weights < 0).any():
        raise ValueError(f"{name} is negative in row {negative.argmax()}.")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError(f"The sum of {name} is too large for float64. Scale it down.")
    return np.require(weights, requirements=["C", "A"])
