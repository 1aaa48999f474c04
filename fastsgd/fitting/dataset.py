"""What the driver needs of a data set, and the data set of arrays in memory."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from fastsgd.core.row_data import RowData, is_offset
from fastsgd.core.rows import Rows, checked_full_rows
from fastsgd.core.targets import Batch, require_weight
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels, as_labels
from fastsgd.fitting.reader import Reader, require_length, require_targets
from fastsgd.fitting.schema import OffsetSource, Schema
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


class HeldOut(Protocol):
    """Unchecked rows that are only scored."""

    @property
    def has_offset(self) -> bool: ...

    def held_out(self, reader: Reader, training: Source) -> Batches:
        """Checks them against those that are trained on."""


class MemoryData(Dataset):
    def __init__(self, X: Any, data: RowData) -> None:
        self.X, self.data = X, data

    @property
    def has_offset(self) -> bool:
        return self.data.offset is not None

    def schema(self, job: Job) -> Schema:
        if isinstance(self.X, Rows):  # An encoder's, which has no names and needs no SciPy.
            schema = Schema(self.X.n_columns)
        else:
            schema, self.X = Schema.of(self.X, job.owner)
        return replace(schema, offset=OffsetSource()) if is_offset(self.data.offset) else schema

    def labels(self, job: Job) -> Labels:
        require_targets(job.owner, given := self.data.y)
        self.data = self.data._replace(y=(y := as_labels(given)))
        require_length(y.shape[0], self.X.shape[0])
        # Flags are predicted in the user's dtype.
        return Labels.of(given if y.ndim == 2 else y, job.balances_classes, self.data.sample_weight)

    def source(self, job: Job, reader: Reader) -> MemorySource:
        dense = isinstance(self.X, np.ndarray)
        if dense and job.planned:
            rows = checked_full_rows(self.X, job.threads)
            batch = Batch.of(rows, reader.targets(self.data, rows.n_rows))
        else:
            batch = reader.batch(self.X, self.data, None, job.threads)
        return MemorySource(batch, job.threads, dense)

    def held_out(self, reader: Reader, training: Source) -> MemorySource:
        X, threads = reader.schema.matrix(self.X, reader.owner), training.threads
        batch = reader.batch(X, self.data, training.dtype, threads, scoring=True)
        require_weight(batch.targets.total_weight())
        return MemorySource(batch, threads, isinstance(X, np.ndarray))


def validation_in_memory(X: Any, data: RowData) -> MemoryData | None:
    if X is None and all(each is None for each in data):
        return None
    if X is None or data.y is None:
        raise ValueError("X_val and y_val must be given together.")
    return MemoryData(X, data)
