"""The data set of Dask arrays, whose blocks are checked where they lie."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from distributed import Future

from fastsgd.core.row_data import RowData, is_offset
from fastsgd.core.rows import checked_rows
from fastsgd.core.targets import Batch, require_weight
from fastsgd.distributed._blocks import blank_row, by_rows, cut_alike, in_block
from fastsgd.distributed._cluster import Cluster
from fastsgd.distributed._replica import measure_mean, measure_rows
from fastsgd.distributed._shard import Shard, Summary, summarize
from fastsgd.distributed._sharding import lay_out
from fastsgd.distributed._source import ClusterSource, RemoteLearner
from fastsgd.fitting.dataset import Dataset
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.reader import Reader, require_length, require_targets
from fastsgd.fitting.schema import OffsetSource, Schema
from fastsgd.solvers.candidate import Candidate
from fastsgd.solvers.source import Batches, Source, T


class ClusterData(Dataset, Batches):
    """As validation data its blocks stay where they are, and the model travels to them."""

    def __init__(self, cluster: Cluster, owner: str, X: Any, data: RowData) -> None:
        self.cluster, self.X, self.workers = cluster, by_rows(X), cluster.workers()
        require_targets(owner, data.y)
        if not self.X.shape[0]:
            raise ValueError(f"X has no rows: shape {self.X.shape}.")
        self.blank, self.has_offset = blank_row(X), data.offset is not None
        self.offset = OffsetSource() if is_offset(data.offset) else None
        # One number for all the rows goes to each block as it is.
        arrays = {name: v for name, v in data._asdict().items() if name == "y" or np.ndim(v)}
        with cluster.client.as_current():  # It may have to count the rows.
            matrices, *parts = cluster.blocks(*cut_alike(self.X, **arrays))
        self.blocks = [
            (number, matrix, *data._replace(**dict(zip(arrays, own, strict=True))))
            for number, (matrix, *own) in enumerate(zip(matrices, *parts, strict=True))
        ]

    def schema(self, job: Job) -> Schema:
        schema, row = Schema.of(self.blank, job.owner)
        checked_rows(row)  # Refuses a width past the limit.
        return replace(schema, offset=self.offset)

    def labels(self, job: Job) -> Labels:
        submit, counting = self.cluster.submit, job.balances_classes
        found = [submit(_labels, counting, k, y, weights) for k, _, y, weights, *_ in self.blocks]
        if not (parts := [part for part in self.cluster.gather(found) if part]):
            raise ValueError("X has no rows.")
        return Labels.joined(parts)

    def source(self, job: Job, reader: Reader) -> ClusterSource:
        dtype = np.dtype(np.float32 if self.X.dtype == np.float32 else np.float64)
        parts, summaries = self._checked(reader, dtype, scoring=False)
        workers = self.workers or self.cluster.workers()  # Some clusters start theirs on demand.
        settings = job.n_jobs, job.settings.seed
        return ClusterSource(lay_out(self.cluster, parts, summaries, workers, *settings))

    def held_out(self, reader: Reader, training: Source) -> Batches:
        reader.schema.matrix(self.blank, reader.owner)
        self.parts = self._checked(reader, training.dtype, scoring=True)[0]
        return self

    def fold(self, measure: Callable[[Batch], T], combine: Callable[[T, T], T] = add) -> T:
        found = [self.cluster.submit(measure_rows, measure, part, None) for part in self.parts]
        return reduce(combine, self.cluster.gather(found))

    def fold_with(
        self,
        candidate: Candidate,
        measure: Callable[[Batch, Candidate], T],
        combine: Callable[[T, T], T] = add,
    ) -> T:
        assert isinstance(candidate, RemoteLearner)
        submit, sums = self.cluster.submit, candidate.sums
        found = [submit(measure_mean, measure, part, None, *sums) for part in self.parts]
        return reduce(combine, self.cluster.gather(found))

    def _checked(
        self, reader: Reader, dtype: np.dtype, scoring: bool
    ) -> tuple[list[Future], list[Summary]]:
        """A `Shard` for each block that has a row of positive weight."""
        submit, blocks, self.blocks = self.cluster.submit, self.blocks, []
        reader = replace(reader, schema=replace(reader.schema, names=None))  # Blocks have none.
        parts = [submit(_check, reader, dtype, scoring, *block) for block in blocks]
        summaries = self.cluster.gather([submit(summarize, part) for part in parts])
        require_weight(sum(summary.weight for summary in summaries if summary))
        kept = [k for k, summary in enumerate(summaries) if summary]
        return [parts[k] for k in kept], [summaries[k] for k in kept]


def _labels(counting: bool, number: int, y: Any, weights: Any) -> Labels | None:
    with in_block(number):
        return Labels.of(y, counting, weights) if np.shape(y)[0] else None


def _check(
    reader: Reader, dtype: np.dtype, scoring: bool, number: int, X: Any, *parts: Any
) -> Shard | None:
    with in_block(number):
        data = RowData(*parts)
        if not X.shape[0]:
            require_length(np.shape(data.y)[0], 0)
            return None
        X = reader.schema.matrix(X, reader.owner)
        free = X.dtype == dtype and not scoring  # A polynomial may then ask for float64.
        batch = reader.batch(X, data, None if free else dtype, scoring=scoring)
    shard, counted = Shard(batch.rows, batch.targets), batch.counted
    if not len(counted):
        return None
    return shard if len(counted) == len(shard) else shard.take(counted)
