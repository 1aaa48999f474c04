"""The source for rows in a cache on disk: an epoch is a series of blocks, each a fair sample."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, cycle

import numpy as np
import scipy.sparse as sp

from fastsgd.core.constant import best_constant
from fastsgd.core.rows import Rows
from fastsgd.core.statistics import row_totals, target_scales
from fastsgd.core.targets import Targets
from fastsgd.core.threads import thread_count
from fastsgd.io._cache import RowCache, Scratch
from fastsgd.solvers.learner import Learner, Tally, add_tallies
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.replicas import MOST_MERGES, Replicas
from fastsgd.solvers.sources import Advance, Plan, Position, Source

CHUNKS_PER_BLOCK = 256  # Two blocks are in memory: one trains while the next is read.


@dataclass(frozen=True, slots=True)
class Block:
    rows: Rows
    targets: Targets
    counted: np.ndarray  # The rows to train on.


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


def sample_block(cache: RowCache) -> tuple[sp.csr_array, np.ndarray]:
    """X and y of rows from all over the file."""
    return cache.read(deal(cache.n_chunks, np.random.default_rng(0))[0], Scratch())


class BlockSource(Source):
    """The estimator says how to read rows and labels. `typical` stands for all the targets.

    A position's offset counts blocks, and what a block holds follows from the seed and position.
    """

    def __init__(
        self,
        cache: RowCache,
        read_rows: Callable[[sp.csr_array, int], Rows],
        read_targets: Callable[[np.ndarray], Targets],
        typical: Targets,
    ) -> None:
        self.cache, self.typical = cache, typical
        self.read_rows, self.read_targets = read_rows, read_targets
        self.n_rows, self.n_blocks = cache.n_rows, -(-cache.n_chunks // CHUNKS_PER_BLOCK)
        self._held = np.empty(0, np.int64)
        self._scratches = cycle([Scratch(), Scratch()])

    def hold_out(self, fraction: float, seed: int) -> tuple[sp.csr_array, np.ndarray]:
        """X and y of rows that are never trained on: `fraction` of all, but at most a block."""
        size = int(np.ceil(min(fraction, 1 / self.n_blocks) * self.cache.n_rows))
        if size >= self.cache.n_rows:
            raise ValueError(
                f"validation_fraction={fraction} of n_samples={self.cache.n_rows} leaves no rows "
                "to train on. Lower it, or turn early_stopping off."
            )
        self._held = spread_sample(self.cache.n_rows, size, seed)
        self.n_rows = self.cache.n_rows - size
        matrices, labels = [], []
        for chunks in deal(self.cache.n_chunks, None):
            X, y = self.cache.read(chunks, next(self._scratches))
            held = self._held_among(chunks)
            matrices.append(X[held])
            labels.append(y[held])
        return sp.vstack(matrices, "csr"), np.concatenate(labels)

    def calibrate(self, learner: Learner) -> tuple[np.ndarray, float]:
        recipe = learner.recipe
        seen = dict.fromkeys(learner.statistics, 0.0)
        for block in self._in_order():
            trained = block.targets.take(block.counted)
            learner.statistics = row_totals(block.rows, block.counted, trained)
            learner.study(block.rows, block.counted)
            seen = {name: total + learner.statistics[name] for name, total in seen.items()}
        if not seen["rows"]:
            raise ValueError("No row with a positive weight is left to train on.")
        constant, constant_loss = best_constant(
            recipe.loss, self.typical, recipe.fit_intercept, n_rows=seen["rows"]
        )
        learner.statistics = seen | target_scales(self.typical, recipe.loss, float(constant[0]))
        return constant, constant_loss

    def prepare_warm_start(self, learner: Learner) -> None:
        for block in self._in_order():
            learner.prepare_warm_start(block.rows)

    def legs(
        self, learner: Learner, plan: Plan, start: Position, advance: Advance
    ) -> Generator[tuple[Position, Tally], None, None]:
        replicas, n_blocks = Replicas(learner, self.n_rows, plan.threads), self.n_blocks
        per_epoch = min(replicas.affordable_merges, max(n_blocks, MOST_MERGES))
        tallies = []
        reads = self._schedule(plan, start)
        if replicas.count < thread_count(-1):
            blocks = self._read_ahead(reads)
        else:  # With no core to spare, a reader would hold up one replica and so all of them.
            blocks = (read(threads=thread_count(-1)) for read in reads)
        with closing(blocks):
            for done, block in enumerate(blocks, start.epochs * n_blocks + start.offset + 1):
                merges = done * per_epoch // n_blocks - (done - 1) * per_epoch // n_blocks
                tallies.append(
                    replicas.run(block.rows, block.targets, block.counted, advance, merges)
                )
                if merges or replicas.count == 1:
                    yield Position(*divmod(done, n_blocks)), add_tallies(tallies)
                    tallies = []

    def mean_loss(self, learner: Learner) -> float:
        total = weight = 0.0
        for block in self._in_order():
            targets = block.targets.take(block.counted)
            if share := targets.total_weight():
                scores = learner.scores(block.rows, block.counted)
                total += share * learner.recipe.loss.mean(targets, scores)
                weight += share
        return total / weight

    def _schedule(self, plan: Plan, start: Position) -> Iterator[Callable[..., Block]]:
        for epoch in count(start.epochs):
            rng = np.random.default_rng([plan.seed, epoch])
            hands = deal(self.cache.n_chunks, rng if plan.sampling else None)
            seeds = rng.integers(1 << 63, size=len(hands)).tolist()
            for k in range(start.offset if epoch == start.epochs else 0, len(hands)):
                yield partial(self._read_shuffled, hands[k], plan.sampling, seeds[k])

    def _in_order(self) -> Iterator[Block]:
        return map(self._read, deal(self.cache.n_chunks, None))

    def _read_ahead(self, reads: Iterable[Callable[..., Block]]) -> Generator[Block, None, None]:
        """Only one ahead: the block before the one in use is the only memory that is free."""
        with ThreadPoolExecutor(1, thread_name_prefix="fastsgd-cache") as reader:
            pending = None
            for read in reads:
                ready, pending = pending, reader.submit(read)
                if ready is not None:
                    yield ready.result()

    def _read_shuffled(
        self, chunks: np.ndarray, sampling: str | None, seed: int, threads: int = 1
    ) -> Block:
        block = self._read(chunks, threads)
        return replace(block, counted=next(epoch_orders(block.counted, sampling, seed)))

    def _read(self, chunks: np.ndarray, threads: int = 1) -> Block:
        X, labels = self.cache.read(chunks, next(self._scratches), threads)
        targets = self.read_targets(labels)
        counted = targets.counted_rows()
        if len(self._held):
            counted = counted[~self._held_among(chunks)[counted]]
        return Block(self.read_rows(X, threads), targets, counted)

    def _held_among(self, chunks: np.ndarray) -> np.ndarray:
        """A flag for each row of these chunks."""
        flags, marks = [], self.cache.marks
        for first, stop in zip(marks[chunks, 0], marks[chunks + 1, 0], strict=True):
            low, high = np.searchsorted(self._held, [first, stop])
            flags.append(np.zeros(stop - first, bool))
            flags[-1][self._held[low:high] - first] = True
        return np.concatenate(flags)
