"""Lets a scikit-learn scorer judge models on held-out rows."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fastsgd.core.centering import copy_of
from fastsgd.core.rows import Matrix
from fastsgd.core.targets import Batch, Targets
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.schema import Schema
from fastsgd.models.identity import Identity
from fastsgd.models.model import Model
from fastsgd.solvers.source import Batches, MemorySource
from fastsgd.solvers.validation import Validation


def validation_of(job: Job, reader: Reader, held: Batches, threads: int) -> Validation:
    """By the job's `scoring`, or else by `score`."""
    loss = job.criterion.loss_for(reader.labels.outputs)
    scorer = partial(scorer_of(reader, held), job) if job.scoring else None
    return Validation(held, loss, threads, scorer)


def scorer_of(reader: Reader, held: Batches) -> Callable[[Job, Model], float]:
    """A scorer takes an estimator and a matrix, so this keeps a copy of the rows."""
    batch = batch_of(held)
    X, targets = copy_of(batch.rows, batch.counted).to_csr(), batch.targets.take(batch.counted)
    X = X.toarray() if isinstance(held, MemorySource) and held.dense else X
    return lambda job, model: _score(job, reader, model, X, targets)


def score_together(job: Job, reader: Reader, scores: np.ndarray, targets: Targets) -> float:
    """The score of predictions that several models have made, each of some of the rows."""
    outputs = scores.shape[1]
    passing_on = Model(Identity(), np.empty((0, outputs)), np.zeros(outputs))
    return _score(job, replace(reader, schema=Schema(outputs)), passing_on, scores, targets)


def batch_of(held: Batches) -> Batch:
    if not isinstance(held, MemorySource):
        raise ValueError("scoring needs its rows in memory. Pass X_val and y_val as arrays.")
    return held.batch


def _score(job: Job, reader: Reader, model: Model, X: Matrix, targets: Targets) -> float:
    from sklearn.metrics import get_scorer  # Slow to import.

    assert job.scoring is not None
    scorer, labels = get_scorer(job.scoring.scorer), reader.labels
    if targets.multilabel:
        y = targets.flags.toarray().astype(labels.multilabel_dtype)
        labels = Labels(np.arange(y.shape[1]), labels.multilabel_dtype)  # No scorer takes sets.
    elif targets.regression:
        y = targets.values
    else:
        y = labels.array[np.maximum(targets.values, 0).astype(np.intp)]
    weights = {} if targets.weights is None else {"sample_weight": targets.weights}
    taken = inspect.signature(scorer).parameters.values()
    if weights and not any(p.name in weights or p.kind == p.VAR_KEYWORD for p in taken):
        raise ValueError("The rows have weights, so scoring must take sample_weight.")
    schema = replace(reader.schema, names=None, offset=None)
    fitted = Fitted(schema, labels, model, job.criterion, standing_offset=targets.offset)
    return float(scorer(job.scoring.estimator_of(fitted), X, y, **weights))
