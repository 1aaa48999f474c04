"""Lets a scikit-learn scorer judge models on held-out rows."""

import inspect
from dataclasses import replace

import numpy as np

from fastsgd.core.centering import copy_of
from fastsgd.fitting.fitted import Fitted, objective_parameters
from fastsgd.fitting.job import Job
from fastsgd.fitting.reader import Reader
from fastsgd.models.model import Model
from fastsgd.solvers.source import Batches, MemorySource


class Judge:
    """A scorer takes an estimator and a matrix, so this keeps a copy of the held-out rows."""

    def __init__(self, job: Job, reader: Reader, held: Batches) -> None:
        from sklearn.metrics import get_scorer  # Slow to import.

        if not isinstance(held, MemorySource):
            raise ValueError("scoring needs its rows in memory. Pass X_val and y_val as arrays.")
        self.job, self.reader, self.scorer = job, reader, get_scorer(job.parameters["scoring"])
        batch, labels = held.batch, reader.labels
        targets, self.X = (
            batch.targets.take(batch.counted),
            copy_of(batch.rows, batch.counted).to_csr(),
        )
        self.X = self.X.toarray() if held.dense else self.X
        if targets.multilabel:
            self.y = targets.values.toarray().astype(labels.multilabel_dtype)
        elif targets.regression:
            self.y = targets.values
        else:
            self.y = labels.classes[np.maximum(targets.values, 0).astype(np.intp)]
        self.weights = {} if targets.weights is None else {"sample_weight": targets.weights}
        taken = inspect.signature(self.scorer).parameters.values()
        if self.weights and not any(
            p.name in self.weights or p.kind == p.VAR_KEYWORD for p in taken
        ):
            raise ValueError("The rows have weights, so scoring must take sample_weight.")

    def __call__(self, model: Model) -> float:
        schema, parameters = replace(self.reader.schema, names=None), self.job.parameters
        fitted = Fitted(schema, self.reader.labels, model, objective_parameters(parameters))
        return float(self.scorer(self.job.estimator_of(fitted), self.X, self.y, **self.weights))


def appoint_judge(job: Job, reader: Reader, held: Batches) -> None:
    """After this, scores of these rows follow the job's `scoring`."""
    if isinstance(held.judge, Judge):
        held.judge.job = job
    elif job.parameters.get("scoring") is not None:
        held.judge = Judge(job, reader, held)
