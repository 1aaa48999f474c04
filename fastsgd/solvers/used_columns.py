"""Leaves out the columns that no row holds, where they would cost more than an epoch."""

from dataclasses import replace

import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.models.linear import Linear
from fastsgd.models.model import Model
from fastsgd.solvers.sgd.epochs import Outcome
from fastsgd.solvers.sgd.rules import new_learner
from fastsgd.solvers.source import Batches, MemorySource

LEAST_COLUMNS = 4096  # Fewer cost less than a call from Python.
COLUMNS_PER_VALUE = 4


class UsedColumns:
    """They keep their order. One more stands for all the others, and its weight stays 0."""

    def __init__(self, rows: Rows) -> None:
        self.columns, self.n_columns = np.unique(rows.columns), rows.n_columns

    @classmethod
    def of(cls, rows: Rows) -> "UsedColumns | None":
        few = rows.n_columns > max(COLUMNS_PER_VALUE * rows.n_stored, LEAST_COLUMNS)
        return cls(rows) if few and rows.n_stored else None

    def narrowed(self, source: Batches) -> MemorySource:
        assert isinstance(source, MemorySource)
        rows, spare = source.compressed().batch.rows, len(self.columns)
        places = np.searchsorted(self.columns, rows.columns).astype(np.int32)
        places[self.columns.take(places, mode="clip") != rows.columns] = spare
        rows = replace(rows, columns=places, n_columns=spare + 1)
        return MemorySource(replace(source.batch, rows=rows), 1)

    def widened(self, outcome: Outcome) -> Outcome:
        function, narrow, learner = Linear(self.n_columns), outcome.model.weights, outcome.learner
        weights = np.zeros((self.n_columns, narrow.shape[1]), narrow.dtype)
        weights[self.columns] = narrow[:-1]
        if learner is not None:
            records = new_learner(learner.problem, learner.rule, function, narrow.dtype).weights
            records[self.columns] = learner.weights[:-1]
            learner.function, learner.weights = function, records
        return replace(outcome, model=Model(function, weights, outcome.model.intercept))
