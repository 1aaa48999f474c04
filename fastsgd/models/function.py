"""What a prediction function must offer. Its weights have the outputs on axis 1."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Self, TypeAlias, cast

import numpy as np

from fastsgd.core.arrays import LazyArray, row_blocks
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import Rows, Scored, checked_rows
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.core.threads import map_range
from fastsgd.io._archive import Section, Tree
from fastsgd.models.sparsified import Sparsified

MOST_DEGREE = 1000
# Lazy between batches, so that predicting a few rows costs their non-zeros, not the columns.
Weights: TypeAlias = np.ndarray | LazyArray | SparseWeights | Sparsified
Scorer = Callable[[int, int], np.ndarray]  # From a range of rows to their scores, in float64.


def stored_in(X: Scored) -> int:
    return X.n_stored if isinstance(X, Rows) else X.size


class PredictionFunction(ABC):
    """The shape of a model. Its scores leave out the intercept."""

    editable: ClassVar[bool] = False  # Whether training can go on from weights alone.
    least_classes: ClassVar[int] = 1  # A stream may have met only one so far.

    @classmethod
    @abstractmethod
    def read(cls, fields: Section, n_columns: int, outputs: int) -> tuple[Self, Weights]:
        """The function and weights that `write` gave."""

    @abstractmethod
    def write(self, weights: Weights) -> Tree:
        """The fields of the model file, as views of the weights."""

    @abstractmethod
    def scorer(self, X: Scored, weights: Weights, threads: int) -> Scorer:
        """For an X of the right width, whose contents are unchecked."""

    def score_few(self, X: Scored, weights: Weights, intercept: np.ndarray) -> np.ndarray | None:
        """The whole scores of so few rows that cutting up the work would cost more; or None."""
        return None

    def reads_few(self, X: Scored, weights: LazyArray) -> bool:
        """Whether it is cheaper to read out only the weights that these rows meet."""
        return stored_in(X) < len(weights)

    def training_rows(self, X: Scored, dtype: np.dtype | None, threads: int = 1) -> Rows:
        """Rows in the dtype of the model, which is None until the first rows decide it."""
        return checked_rows(X, dtype, threads)

    def penalty(self, weights: np.ndarray, penalty: Penalty) -> float:
        """Of some rows of the weights, summed in their dtype."""
        return penalty.value(weights)

    def exact_penalty(self, weights: Weights, penalty: Penalty) -> float:
        blocks = (block.astype(np.float64, copy=False) for block in row_blocks(weights))
        return sum(self.penalty(block, penalty) for block in blocks)


class RowFunction(PredictionFunction):
    """One that touches a few weights for each row, so that SGD can train it."""

    n_columns: int

    @property
    @abstractmethod
    def n_weights(self) -> int:
        """The length of axis 0."""

    @abstractmethod
    def score_into(
        self, rows: Rows, weights: np.ndarray, subset: np.ndarray, out: np.ndarray
    ) -> None:
        """Write the scores of some row numbers."""

    def work_per_row(self, rows: Rows) -> int:
        """About how many weights a row meets, for each output."""
        return rows.n_stored // rows.n_rows

    def terms(self, rows: Rows) -> Rows:
        """The rows, with the weights that they meet as columns."""
        return rows

    def has_few_terms(self, rows: Rows) -> bool:
        """Whether `terms` takes less room than the weights do."""
        return True

    def score(
        self, rows: Rows, weights: Weights, subset: np.ndarray, threads: int = 1
    ) -> np.ndarray:
        scores = np.empty((len(subset), weights.shape[1]))
        held = cast(np.ndarray, weights)  # Only `Linear` has others, and it takes them.
        map_range(
            lambda a, b: self.score_into(rows, held, subset[a:b], scores[a:b]),
            len(subset),
            len(subset) * (self.work_per_row(rows) + 1),
            threads,
        )
        return scores

    def scorer(self, X: Scored, weights: Weights, threads: int) -> Scorer:
        function, rows = self, self.training_rows(X, weights.dtype, threads)
        if isinstance(weights, LazyArray):
            function, rows, weights = self.narrowed(rows, weights)

        def score(start: int, stop: int) -> np.ndarray:
            scores = function.score(rows, weights, np.arange(start, stop, dtype=np.int32), threads)
            if not (finite := np.isfinite(scores)).all():
                raise ValueError(
                    f"The products of the values in row {start + finite.all(axis=1).argmin()} of "
                    f"X overflow {rows.dtype}. Scale X as in training."
                )
            return scores

        return score

    def narrowed(self, rows: Rows, weights: LazyArray) -> tuple["RowFunction", Rows, np.ndarray]:
        """The same scores, from a weight for each stored value."""
        own = np.arange(rows.n_stored, dtype=np.int32)
        return self, Rows(rows.offsets, own, rows.values, len(own)), weights[rows.columns]
