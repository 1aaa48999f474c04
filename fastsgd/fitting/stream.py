"""Rows in a cache on disk: an epoch is a series of blocks, each a fair sample of the file."""

import copy
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import count, cycle
from operator import add

import numpy as np

from fastsgd.constants import CHUNKS_PER_BLOCK, MOST_MERGES, SAMPLED_TARGETS
from fastsgd.core import sparse as sp
from fastsgd.core.centering import sample_stride
from fastsgd.core.pool import Pool
from fastsgd.core.row_data import RowData
from fastsgd.core.rows import Rows, unchecked_rows
from fastsgd.core.statistics import Statistics, no_statistics
from fastsgd.core.targets import Batch, Targets, require_weight, summary_targets
from fastsgd.core.threads import thread_count
from fastsgd.fitting.dataset import Dataset, MemoryData
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels, require_whole
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.schema import OffsetSource, Schema
from fastsgd.io._cache import RowCache, Scratch
from fastsgd.solvers.order import TooFewGroups, epoch_orders, held_count
from fastsgd.solvers.sgd.learner import Learner, add_tallies
from fastsgd.solvers.sgd.replicas import Advance, Replicas
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import (
    Batches,
    Calibration,
    Position,
    Segments,
    Source,
    T,
    Trainee,
)

MOST_CLASSES = 1 << 16


def spread_sample(n_rows: int, size: int, seed: int) -> np.ndarray:
    """Ascending row numbers: one at random from each of `size` equal stretches."""
    edges = np.linspace(0, n_rows, min(size, n_rows) + 1).round().astype(np.int64)
    return np.random.default_rng(seed).integers(edges[:-1], edges[1:])


def deal(n_chunks: int, rng: np.random.Generator | None) -> list[np.ndarray]:
    """The chunks of each block. Without `rng` they stay in order.

    Chunks are dealt like cards, each round in a new order. So every block draws evenly on the
    whole file, however that is sorted, and shuffling its rows is as good as shuffling all.
    """
    n_blocks = -(-n_chunks // CHUNKS_PER_BLOCK)
    if rng is None:
        return np.array_split(np.arange(n_chunks), n_blocks)
    rounds = np.arange(-(-n_chunks // n_blocks) * n_blocks).reshape(-1, n_blocks)
    return [hand[hand < n_chunks] for hand in rng.permuted(rounds, axis=1).T]


class StreamData(Dataset):
    def __init__(
        self, cache: RowCache, offset: OffsetSource | None = None, separator: str | None = None
    ) -> None:
        self.cache, self.offset, self.separator = cache, offset, separator

    def schema(self, job: Job) -> Schema:
        cache = self.cache
        return Schema(cache.n_features, None, cache.zero_based, self.offset, self.separator)

    def labels(self, job: Job) -> Labels:
        if self.cache.n_labels and self.cache.classes is not None:
            return Labels(self.cache.classes, "uint8", form="sets")
        if self.cache.n_labels:
            return Labels(np.arange(self.cache.n_labels), "uint8")
        classes, totals, counts = np.empty(0), np.empty(0), np.empty(0, np.int64)
        for first_row, (y, weights, *_) in self.cache.row_data():
            require_whole(y, first_row)
            weights = np.ones(len(y)) if weights is None else weights
            classes, places = np.unique(np.append(classes, y), return_inverse=True)
            totals = np.bincount(places, np.append(totals, weights)).astype(np.float64)
            counts = np.bincount(places, np.append(counts, weights > 0)).astype(np.int64)
            if len(classes) > MOST_CLASSES:
                raise ValueError(
                    f"There are more than {MOST_CLASSES:,} classes. Use a regressor, or in memory "
                    "LabelTreeClassifier (--model label_tree)."
                )
        self._totals = totals
        classes = classes if self.cache.classes is None else self.cache.classes
        return Labels(classes, None, counts if job.balances_classes else None)

    def source(self, job: Job, reader: Reader) -> "StreamSource":
        cache, classes = self.cache, reader.labels.array
        reader = replace(reader, numbered=cache.classes is not None)
        if job.regression or (self.offset and not cache.n_labels):
            typical = self._sampled_targets(reader)
        elif cache.n_labels:
            typical = summary_targets(cache.label_counts(), cache.n_rows, multilabel=True)
        else:  # One target for each class, which weighs as much as all its rows.
            y = np.arange(len(classes)) if reader.numbered else classes
            typical = reader.targets(RowData(y, self._totals), len(classes))
        return StreamSource(cache, reader, typical, job.threads)

    def _sampled_targets(self, reader: Reader) -> Targets:
        """Checks all the targets, and gives an even sample."""
        if self.cache.n_labels:
            raise ValueError(f"multilabel=True needs a classifier, not {reader.owner}.")
        chosen, parts = spread_sample(self.cache.n_rows, SAMPLED_TARGETS, 0), []
        for first_row, data in self.cache.row_data():
            try:
                targets = reader.targets(data, len(data.y))
            except ValueError as error:
                raise ValueError(f"Counting from row {first_row}: {error}") from None
            low, high = np.searchsorted(chosen, [first_row, first_row + len(targets)])
            parts.append(targets.take(chosen[low:high] - first_row))
        return Targets.joined(parts)


@contextmanager
def _in_block() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"With X as a block of mixed rows: {error}") from None


class StreamSource(Source):
    """A position's offset counts blocks, and what a block holds follows from it and the seed.

    Two blocks are in memory: one trains while the next is read.
    """

    def __init__(self, cache: RowCache, reader: Reader, typical: Targets, threads: int) -> None:
        self.cache, self.reader, self.typical, self.threads = cache, reader, typical, threads
        self.n_rows, self.n_columns = cache.n_rows, cache.n_features
        self.n_blocks = -(-cache.n_chunks // CHUNKS_PER_BLOCK)
        self._held = np.empty(0, np.int64)
        self._scratches = cycle([Scratch(), Scratch()])
        mixed = deal(cache.n_chunks, np.random.default_rng(0))[0]
        X = cache.read(mixed, next(self._scratches), threads)[0]
        with _in_block():  # Rows from all over the file decide the dtype.
            self.dtype = reader.function.training_rows(X, None, threads).dtype

    def fold(self, measure: Callable[[Batch], T], combine: Callable[[T, T], T] = add) -> T:
        return reduce(combine, map(measure, self._in_order()))

    def split(self, fraction: float, seed: int) -> tuple[Source, Batches]:
        """About a block of rows at most is held out, in memory."""
        size = held_count(self.cache.n_rows, fraction, 1 / self.n_blocks)
        held = spread_sample(self.cache.n_rows, size, seed)
        if "groups" in (self.cache.header.names or ()):
            held = self._whole_groups(held, seed)
        kept, matrices, parts = copy.copy(self), [], []
        kept._held, kept.n_rows = held, self.n_rows - len(held)
        for chunks in deal(self.cache.n_chunks, None):
            X, data = self.cache.read(chunks, next(self._scratches))
            rows = np.flatnonzero(kept._held_among(chunks))
            matrices.append(X[rows])
            parts.append(data.take(rows))
        left_out = MemoryData(sp.vstack(matrices, "csr"), RowData.joined(parts))
        return kept, left_out.held_out(self.reader, self)

    def _whole_groups(self, sample: np.ndarray, seed: int) -> np.ndarray:
        """About as many rows as a sample has, from the groups that a hash puts first."""
        factor = np.random.default_rng(seed).integers(1 << 63, dtype=np.uint64) | np.uint64(1)

        def ranks() -> Iterator[tuple[int, np.ndarray]]:
            return (
                (at, data.groups.astype(np.uint64) * factor) for at, data in self.cache.row_data()
            )

        met = [own[sample[(at <= sample) & (sample < at + len(own))] - at] for at, own in ranks()]
        last = np.sort(np.concatenate(met))[len(sample) ** 2 // self.cache.n_rows]
        highest = max(own.max() for _, own in ranks())
        held = np.concatenate(
            [at + np.flatnonzero((own <= last) & (own < highest)) for at, own in ranks()]
        )
        if not len(held):
            raise TooFewGroups("Holding out whole groups needs at least 2 of them, but there is 1.")
        return held

    def calibrate(self, learner: Learner) -> Calibration:
        totals, sample = self._scan(learner, self.n_rows)
        require_weight(totals["rows"])
        if sample and totals["rows"] != self.n_rows:  # Some classes have no weight.
            totals, sample = self._scan(learner, int(totals["rows"]))
        return Calibration.of(learner.problem, totals, self.typical, sample)

    def segments(
        self, learner: Trainee, settings: SGDSettings, start: Position, advance: Advance
    ) -> Segments:
        assert isinstance(learner, Learner)
        replicas, n_blocks = Replicas(learner, self.n_rows, self.threads), self.n_blocks
        per_epoch = min(replicas.affordable_merges, max(n_blocks, MOST_MERGES))
        tallies, reads = [], self._schedule(settings, start)
        if replicas.count < thread_count(-1):
            blocks = self._read_ahead(reads)
        else:  # With no core to spare, a reader would hold up one replica and so all of them.
            blocks = (read(threads=thread_count(-1)) for read in reads)
        with closing(blocks):
            for done, block in enumerate(blocks, start.epochs * n_blocks + start.offset + 1):
                merges = done * per_epoch // n_blocks - (done - 1) * per_epoch // n_blocks
                tallies.append(replicas.run(block, advance, merges))
                if merges or replicas.count == 1:
                    yield Position(*divmod(done, n_blocks)), add_tallies(tallies)
                    tallies = []

    def _scan(self, learner: Learner, n_counted: int) -> tuple[Statistics, Rows | None]:
        """The totals, and the same sample of rows as a fit in memory would centre by."""
        totals, stride, sample = no_statistics(), sample_stride(n_counted), []
        for block in self._in_order():
            if learner.can_center:
                sample.append(
                    block.rows.to_csr()[block.counted[-int(totals["rows"]) % stride :: stride]]
                )
            for name, value in learner.row_totals(block).items():
                totals[name] += value
        return totals, unchecked_rows(sp.vstack(sample, "csr")) if sample else None

    def _schedule(self, settings: SGDSettings, start: Position) -> Iterator[Callable[..., Batch]]:
        for epoch in count(start.epochs):
            rng = np.random.default_rng([settings.seed, epoch])
            hands = deal(self.cache.n_chunks, rng if settings.sampling else None)
            seeds = rng.integers(1 << 63, size=len(hands)).tolist()
            for k in range(start.offset if epoch == start.epochs else 0, len(hands)):
                yield partial(self._read_shuffled, hands[k], settings.sampling, seeds[k])

    def _in_order(self) -> Iterator[Batch]:
        blocks = map(self._read, deal(self.cache.n_chunks, None))
        return (block for block in blocks if len(block.counted))

    def _read_ahead(self, reads: Iterable[Callable[..., Batch]]) -> Generator[Batch, None, None]:
        """Only one ahead: the block before the one in use is the only memory that is free."""
        with Pool(1, "fastsgd-cache") as pool:
            pending = None
            for read in reads:
                ready, pending = pending, pool.submit(read)
                if ready is not None:
                    yield ready.result()

    def _read_shuffled(
        self, chunks: np.ndarray, sampling: str | None, seed: int, threads: int = 1
    ) -> Batch:
        block = self._read(chunks, threads)
        return block.of_rows(next(epoch_orders(block.counted, sampling, seed)))

    def _read(self, chunks: np.ndarray, threads: int = 1) -> Batch:
        X, data = self.cache.read(chunks, next(self._scratches), threads)
        with _in_block():
            block = self.reader.batch(X, data, self.dtype, threads)
        if not len(self._held):
            return block
        return block.of_rows(block.counted[~self._held_among(chunks)[block.counted]])

    def _held_among(self, chunks: np.ndarray) -> np.ndarray:
        """A flag for each row of these chunks."""
        flags, marks = [], self.cache.marks
        for first, stop in zip(marks[chunks, 0], marks[chunks + 1, 0], strict=True):
            low, high = np.searchsorted(self._held, [first, stop])
            flags.append(np.zeros(stop - first, bool))
            flags[-1][self._held[low:high] - first] = True
        return np.concatenate(flags)
