"""The prediction function whose rows are scores already."""

from typing import NoReturn

import numpy as np

from fastsgd.core.rows import Matrix
from fastsgd.io._archive import Section
from fastsgd.models.function import PredictionFunction, Scorer, Weights


class Identity(PredictionFunction):
    """It lets an estimator turn the scores of other models into labels or probabilities."""

    @classmethod
    def read(cls, fields: Section, n_columns: int, outputs: int) -> NoReturn:
        raise TypeError("Scores are no model to store.")

    def write(self, weights: Weights) -> NoReturn:
        raise TypeError("Scores are no model to store.")

    def scorer(self, X: Matrix, weights: Weights, threads: int) -> Scorer:
        return lambda start, stop: np.array(X[start:stop], np.float64)
