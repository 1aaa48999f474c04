"""What the polynomial and the factorized polynomial share: weights, and a function of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from fastsgd.core.linear import WeightSource
from fastsgd.core.rows import Rows, checked_rows
from fastsgd.core.threads import map_range

MOST_DEGREE = 1000


class PredictionFunction(ABC):
    """The shape of a model, without its weights, whose axis 1 is the outputs."""

    __slots__ = ()

    @abstractmethod
    def work_per_row(self, rows: Rows) -> int:
        """About how many weights a row meets, for each output."""

    @abstractmethod
    def scorer(self, rows: Rows, weights: np.ndarray) -> Callable[[np.ndarray, np.ndarray], None]:
        """Gives a function that writes the scores of some row numbers into an array."""

    @abstractmethod
    def score_few(self, rows: Rows, source: WeightSource) -> np.ndarray | None:
        """Scores from only the weights that the rows meet; None if reading all is cheaper."""

    def check(self, rows: Rows) -> None:  # noqa: B027
        """Refuse rows that are too much for this function."""

    def score(
        self, rows: Rows, weights: np.ndarray, subset: np.ndarray | None = None, threads: int = 1
    ) -> np.ndarray:
        """Rows x outputs in float64, without the intercept."""
        chosen = np.arange(rows.n_rows, dtype=np.int32) if subset is None else subset
        scores, scorer = np.empty((len(chosen), weights.shape[1])), self.scorer(rows, weights)
        work = len(chosen) * self.work_per_row(rows)
        map_range(lambda a, b: scorer(chosen[a:b], scores[a:b]), len(chosen), work, threads)
        return scores


class NonlinearModel:
    """Given only the source of its weights, it reads them out when needed, like `LinearModel`."""

    def __init__(
        self,
        function: PredictionFunction,
        weights: np.ndarray | None = None,
        source: WeightSource | None = None,
    ) -> None:
        self.function, self._weights, self._source = function, weights, source

    @property
    def weights(self) -> np.ndarray:
        if self._weights is None:
            assert self._source is not None
            self._weights = self._source.coefficients()
        return self._weights

    def scores(self, X: Any, threads: int = 1) -> np.ndarray:
        source = self._source if self._weights is None else None
        rows = checked_rows(X, (source or self).weights.dtype, threads)
        self.function.check(rows)
        scores = self.function.score_few(rows, source) if source else None
        if scores is None:
            scores = self.function.score(rows, self.weights, threads=threads)
        if not (finite := np.isfinite(scores)).all():
            raise ValueError(
                f"The products of the values in row {finite.all(axis=1).argmin()} of X overflow "
                f"{rows.dtype}. Scale X as in training."
            )
        return scores
