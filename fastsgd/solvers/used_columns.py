"""Leaves out the columns that no row holds, where they would cost more than an epoch."""

from dataclasses import replace

import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.models.linear import Linear
from fastsgd.models.model import Model
from fastsgd.solvers.sgd.rules import new_learner
from fastsgd.solvers.source import Batches, MemorySource
from fastsgd.solvers.task import Outcome, Task
from fastsgd.solvers.validation import Validation

LEAST_COLUMNS = 4096  # Fewer cost less than a call from Python.
COLUMNS_PER_VALUE = 4


class UsedColumns:
    """They keep their order. One more stands for all the others, and its weight stays 0."""

    def __init__(self, rows: Rows) -> None:
        self.columns, self.n_columns = np.unique(rows.columns), rows.n_columns

    @classmethod
    def of(cls, task: Task[MemorySource]) -> "UsedColumns | None":
        """None unless it pays. A warm start and the user's scorer need all the columns."""
        rows, validations = task.source.batch.rows, (task.validation, task.stopping_rows)
        few = rows.n_columns > max(COLUMNS_PER_VALUE * rows.n_stored, LEAST_COLUMNS)
        plain = task.start.weights is None and not any(v and v.scorer for v in validations)
        able = isinstance(task.function, Linear) and plain and rows.n_stored
        return cls(rows) if few and able else None

    def narrowed(self, task: Task[MemorySource]) -> Task[MemorySource]:
        def validation(own: Validation | None) -> Validation | None:
            return own and replace(own, rows=self._narrowed(own.rows))

        return replace(
            task,
            function=Linear(len(self.columns) + 1),
            source=self._narrowed(task.source),
            validation=validation(task.validation),
            stopping_rows=validation(task.stopping_rows),
        )

    def _narrowed(self, source: Batches) -> MemorySource:
        assert isinstance(source, MemorySource)
        rows, spare = source.compressed().batch.rows, len(self.columns)
        places = np.searchsorted(self.columns, rows.columns).astype(np.int32)
        places[self.columns.take(places, mode="clip") != rows.columns] = spare
        rows = replace(rows, columns=places, n_columns=spare + 1)
        return MemorySource(replace(source.batch, rows=rows), 1)

    def widened(self, outcome: Outcome) -> Outcome:
        function, narrow, learner = Linear(self.n_columns), outcome.model.held(), outcome.learner
        if learner is None and narrow.shape[1] > 1:
            sparse = narrow if isinstance(narrow, SparseWeights) else SparseWeights.of(narrow)
            offsets = np.zeros(self.n_columns + 1, sparse.offsets.dtype)
            offsets[self.columns + 1] = np.diff(sparse.offsets)[:-1]
            sparse = replace(sparse, offsets=np.cumsum(offsets, out=offsets))
            model = Model(function, sparse, outcome.model.intercept)
            return replace(outcome, model=model, is_compact=False)
        assert isinstance(narrow, np.ndarray)
        weights = np.zeros((self.n_columns, narrow.shape[1]), narrow.dtype)
        weights[self.columns] = narrow[:-1]
        if learner is not None:
            records = new_learner(learner.problem, learner.rule, function, narrow.dtype).weights
            records[self.columns] = learner.weights[:-1]
            learner.function, learner.weights = function, records
        return replace(outcome, model=Model(function, weights, outcome.model.intercept))
