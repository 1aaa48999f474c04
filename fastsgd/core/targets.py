"""The checked record of each row's target, weight, offset and group, which kernels read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastsgd.core import sparse as sp
from fastsgd.core.row_data import stacked
from fastsgd.core.rows import Rows


@dataclass(frozen=True, slots=True, kw_only=True)
class Targets:
    """Made by the three class methods, which say what `values` holds."""

    values: np.ndarray
    weights: np.ndarray | None  # float64; None when all are equal.
    offset: np.ndarray | None = None  # float64, added to each row's score. Only with one output.
    groups: np.ndarray | None = None  # As given. Rows of one group are held out together.
    outputs: int = 1
    regression: bool = False

    @classmethod
    def of_numbers(cls, numbers: np.ndarray, weights: np.ndarray | None = None) -> "Targets":
        """Regression targets, in float64."""
        return cls(values=numbers, weights=weights, regression=True)

    @classmethod
    def of_classes(
        cls, numbers: np.ndarray, n_classes: int, weights: np.ndarray | None = None
    ) -> "Targets":
        """Two classes become the signs of one output; more keep their numbers, in float64."""
        if n_classes <= 2:
            return cls(values=2.0 * numbers - 1.0, weights=weights)
        return cls(values=numbers.astype(np.float64), weights=weights, outputs=n_classes)

    @classmethod
    def of_labels(cls, flags: "sp.csr_array", weights: np.ndarray | None = None) -> "Targets":
        """Multilabel data: rows x labels, with one stored True for each label that a row has."""
        return cls(values=flags, weights=weights, outputs=flags.shape[1])

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def multilabel(self) -> bool:
        return self.values.ndim == 2

    @property
    def flags(self) -> "sp.csr_array":
        """`values` of multilabel data, in its own type."""
        return self.values

    def arrays(self) -> dict[str, np.ndarray]:
        """All that has an item for each row. Whatever cuts or moves rows goes through this."""
        names = "values", "weights", "offset", "groups"
        return {name: array for name in names if (array := getattr(self, name)) is not None}

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> "Targets":
        arrays = {name: function(array) for name, array in self.arrays().items()}
        return replace(self, **arrays)  # type: ignore[arg-type]

    def take(self, rows: np.ndarray | slice) -> "Targets":
        return self.map(lambda a: a[rows] if a.ndim == 2 else np.ascontiguousarray(a[rows]))

    @classmethod
    def joined(cls, parts: Sequence["Targets"]) -> "Targets":
        each = [part.arrays() for part in parts]
        arrays = {name: stacked([own[name] for own in each]) for name in each[0]}
        return replace(parts[0], **arrays)  # type: ignore[arg-type]

    def with_offset(self, scores: np.ndarray) -> np.ndarray:
        """The whole scores, from a model's own, which are rows x outputs."""
        return scores if self.offset is None else scores + self.offset[:, None]

    def residuals(self) -> np.ndarray:
        """What the offset leaves of the targets, under a loss without a log link."""
        return self.values if self.offset is None else self.values - self.offset

    def only(self, outputs: np.ndarray) -> "Targets":
        """The problem of one output against the rest, or of some classes among themselves."""
        if len(outputs) == self.outputs:
            return self
        if len(outputs) > 1:  # Rows of the other classes have no weight.
            numbers = np.maximum(np.searchsorted(outputs, self.values, "right") - 1.0, 0)
            return replace(self, values=numbers, outputs=len(outputs))
        member = self.flags[:, outputs].toarray() if self.multilabel else self.values == outputs
        return replace(self, values=2.0 * member.reshape(-1) - 1.0, outputs=1)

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
        if self.outputs == 1:
            return np.array([self.mean(self.values > 0)])
        totals = self.class_totals()
        return totals / (self.total_weight() if self.multilabel else totals.sum())

    def class_totals(self) -> np.ndarray:
        """The weight of each class or label."""
        if self.multilabel:
            weights, flags = self.weights, self.flags
            each = None if weights is None else np.repeat(weights, np.diff(flags.indptr))
            return np.bincount(flags.indices, each, self.outputs)
        numbers = self.values > 0 if self.outputs == 1 else self.values.astype(np.intp)
        return np.bincount(numbers, self.weights, max(self.outputs, 2))


def summary_targets(class_totals: np.ndarray, total_weight: float, multilabel: bool) -> Targets:
    """A few weighted rows in which each class has the same share as in all the rows."""
    shares = class_totals / (total_weight or 1.0)
    if not multilabel:
        return Targets.of_classes(np.arange(len(shares)), len(shares), shares)
    levels = np.unique(np.append(shares, [0, 1]))
    return Targets.of_labels(sp.csr_array(shares >= levels[1:, None]), np.diff(levels))


@dataclass(frozen=True, slots=True)
class Batch:
    rows: Rows
    targets: Targets
    counted: np.ndarray  # The numbers of the rows in use, as int32. Training shuffles them.

    @classmethod
    def of(cls, rows: Rows, targets: Targets) -> "Batch":
        return cls(rows, targets, targets.counted_rows())

    def of_rows(self, counted: np.ndarray) -> "Batch":
        return Batch(self.rows, self.targets, counted)

    def masked_targets(self) -> Targets:
        """Of all the rows, with no weight on those that are not counted."""
        targets = self.targets
        if len(self.counted) == len(targets):
            return targets
        weights = np.zeros(len(targets))
        weights[self.counted] = 1 if targets.weights is None else targets.weights[self.counted]
        return replace(targets, weights=weights)

    def counted_targets(self) -> Targets:
        """In no particular order."""
        whole = len(self.counted) == len(self.targets)
        return self.targets if whole else self.targets.take(self.counted)


def require_weight(total: float) -> None:
    if not total:
        raise ValueError("The weights of all rows are zero: at least one must be positive.")
