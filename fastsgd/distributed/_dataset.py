"""The data set of Dask arrays, whose blocks are checked where they lie."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from distributed import Future

from fastsgd.core.rows import checked_rows
from fastsgd.core.targets import require_weight
from fastsgd.distributed._blocks import blank_row, by_rows, cut_alike, in_block
from fastsgd.distributed._cluster import Cluster
from fastsgd.distributed._replica import measure_mean
from fastsgd.distributed._shard import Shard, Summary, summarize
from fastsgd.distributed._sharding import lay_out
from fastsgd.distributed._source import ClusterSource
from fastsgd.fitting.dataset import Dataset
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.reader import Reader, require_length, require_targets
from fastsgd.fitting.schema import Schema
from fastsgd.solvers.source import Batches, Measure, Source


class ClusterData(Dataset, Batches):
    """As validation data its blocks stay where they are, and the model travels to them."""

    def __init__(self, cluster: Cluster, owner: str, X: Any, y: Any, weights: Any = None) -> None:
        self.cluster, self.X, self.workers = cluster, by_rows(X), cluster.workers()
        require_targets(owner, y)
        if not self.X.shape[0]:
            raise ValueError(f"X has no rows: shape {self.X.shape}.")
        self.blank = blank_row(X)
        others = {"y": y, "sample_weight": weights} if np.ndim(weights) else {"y": y}
        with cluster.client.as_current():  # It may have to count the rows.
            matrices, labels, *rest = cluster.blocks(*cut_alike(self.X, **others))
        each = rest[0] if rest else [weights] * len(labels)
        self.blocks = list(zip(range(len(labels)), matrices, labels, each, strict=True))

    def schema(self, job: Job) -> Schema:
        schema, row = Schema.of(self.blank, job.owner)
        checked_rows(row)  # Refuses a width past the limit.
        return schema

    def labels(self, job: Job) -> Labels:
        submit, counting = self.cluster.submit, job.balances_classes
        found = [submit(_labels, counting, k, y, weights) for k, _, y, weights in self.blocks]
        if not (parts := [part for part in self.cluster.gather(found) if part]):
            raise ValueError("X has no rows.")
        return Labels.joined(parts)

    def source(self, job: Job, reader: Reader) -> ClusterSource:
        dtype = np.dtype(np.float32 if self.X.dtype == np.float32 else np.float64)
        parts, summaries = self._checked(reader, dtype, scoring=False)
        workers = self.workers or self.cluster.workers()  # Some clusters start theirs on demand.
        settings = job.parameters["n_jobs"], job.settings.seed
        return ClusterSource(lay_out(self.cluster, parts, summaries, workers, *settings))

    def held_out(self, reader: Reader, training: Source) -> Batches:
        reader.schema.matrix(self.blank, reader.owner)
        self.parts = self._checked(reader, training.dtype, scoring=True)[0]
        return self

    def fold(self, measure: Measure, learner: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        submit = self.cluster.submit
        found = [submit(measure_mean, measure, part, None, *learner.sums) for part in self.parts]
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
    reader: Reader, dtype: np.dtype, scoring: bool, number: int, X: Any, y: Any, weights: Any
) -> Shard | None:
    with in_block(number):
        if not X.shape[0]:
            require_length(np.shape(y)[0], 0)
            return None
        X = reader.schema.matrix(X, reader.owner)
        free = X.dtype == dtype and not scoring  # A polynomial may then ask for float64.
        batch = reader.batch(X, y, weights, None if free else dtype, scoring=scoring)
    shard, counted = Shard(batch.rows, batch.targets), batch.counted
    if not len(counted):
        return None
    return shard if len(counted) == len(shard) else shard.take(counted)
