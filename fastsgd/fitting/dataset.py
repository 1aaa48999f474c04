"""What the driver needs of a data set, and the data set of arrays in memory."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import scipy.sparse as sp

from fastsgd.core.rows import checked_full_rows
from fastsgd.core.targets import Batch, require_weight
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels, as_labels
from fastsgd.fitting.reader import Reader, require_length, require_targets
from fastsgd.fitting.schema import Schema
from fastsgd.solvers.source import Batches, MemorySource, Source


class Dataset(ABC):
    """Unchecked rows. The driver calls these methods in their order, once each."""

    @abstractmethod
    def schema(self, job: Job) -> Schema: ...

    @abstractmethod
    def labels(self, job: Job) -> Labels:
        """Only for a classifier. They need counts if the job balances the classes."""

    @abstractmethod
    def source(self, job: Job, reader: Reader) -> Source: ...


class Validation(Protocol):
    def held_out(self, reader: Reader, training: Source) -> Batches:
        """Rows that are only scored, checked against those that are trained on."""


class MemoryData(Dataset):
    def __init__(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        self.X, self.y, self.sample_weight = X, y, sample_weight

    def schema(self, job: Job) -> Schema:
        schema, self.X = Schema.of(self.X, job.owner)
        return schema

    def labels(self, job: Job) -> Labels:
        require_targets(job.owner, self.y)
        given, self.y = self.y, as_labels(self.y)
        require_length(self.y.shape[0], self.X.shape[0])
        y = given if self.y.ndim == 2 else self.y  # Flags are predicted in the user's dtype.
        return Labels.of(y, job.balances_classes, self.sample_weight)

    def source(self, job: Job, reader: Reader) -> MemorySource:
        dense = not sp.issparse(self.X)
        if dense and job.automatic:
            rows = checked_full_rows(self.X, job.threads)
            batch = Batch.of(rows, reader.targets(self.y, self.sample_weight, rows.n_rows))
        else:
            batch = reader.batch(self.X, self.y, self.sample_weight, None, job.threads)
        return MemorySource(batch, job.threads, dense)

    def held_out(self, reader: Reader, training: Source) -> MemorySource:
        X, threads = reader.schema.matrix(self.X, reader.owner), training.threads
        batch = reader.batch(X, self.y, self.sample_weight, training.dtype, threads, scoring=True)
        require_weight(batch.targets.total_weight())
        return MemorySource(batch, threads, not sp.issparse(X))


def validation_in_memory(X: Any, y: Any, sample_weight: Any = None) -> MemoryData | None:
    if X is None and y is None and sample_weight is None:
        return None
    if X is None or y is None:
        raise ValueError("X_val and y_val must be given together.")
    return MemoryData(X, y, sample_weight)
