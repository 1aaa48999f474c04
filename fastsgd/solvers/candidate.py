"""A model in training, as stopping rules and validation see it."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from fastsgd.models.linear import Linear
from fastsgd.models.model import Model


class Candidate(Protocol):
    def coefficients(self, threads: int = 1) -> np.ndarray:
        """The weights, in an array of their own."""

    def model(self, threads: int = 1) -> Model: ...

    def copy(self) -> Self:
        """One that further training leaves as it is."""


@dataclass(frozen=True, slots=True)
class Iterate:
    """The float64 weights of a linear model, which the solver's next pass may overwrite."""

    weights: np.ndarray
    intercept: np.ndarray
    dtype: np.dtype  # Of the rows, and so of the model.

    def coefficients(self, threads: int = 1) -> np.ndarray:
        return self.weights.copy()

    def model(self, threads: int = 1) -> Model:
        weights = self.weights.astype(self.dtype, copy=False)
        return Model(Linear(len(weights)), weights, self.intercept)

    def copy(self) -> Self:
        return replace(self, weights=self.weights.copy())
