"""The tasks of local SGD: a replica trains on its shard, and replicas add up."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fastsgd.core.arrays import aligned_empty, aligned_zeros
from fastsgd.core.targets import Batch
from fastsgd.core.threads import map_range
from fastsgd.distributed._shard import Shard
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.sgd.learner import Learner, Tally, add_tallies
from fastsgd.solvers.sgd.replicas import Replicas, add_up
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import T


@dataclass(frozen=True, slots=True)
class ReplicaSum:
    """The sum of `count` replicas that took equally many steps. Their mean is a valid learner."""

    learner: Learner
    count: int = 1
    tally: Tally = field(default_factory=lambda: add_tallies([]))  # Of their last round.
    penalty: float = 0.0

    def __sizeof__(self) -> int:
        return self.learner.weights.nbytes


@dataclass(frozen=True, slots=True)
class Blank:
    """Stands for a state whose weights are all 0, so that those need not travel."""

    shell: Learner
    n_records: int

    def learner(self) -> Learner:
        learner, like = self.shell.copy(), self.shell.weights
        learner.weights = aligned_zeros((self.n_records, *like.shape[1:]), like.dtype)
        return learner


class Round(NamedTuple):
    settings: SGDSettings
    threads: int
    epoch: int
    start: int  # In the epoch's order.
    stop: int
    size: int  # Of that order, which is the same on every shard.
    replicas: int
    clock: dict[str, float] | None  # In place of the learner's.


def shell_of(learner: Learner) -> Learner:
    """All but the weights."""
    shell = learner.copy(share_weights=True)
    shell.weights = learner.weights[:0].copy()
    return shell


def add(*sums: ReplicaSum, share: float = 1.0) -> ReplicaSum:
    learner, terms = sums[0].learner.copy(share_weights=True), [s.learner.weights for s in sums]
    total = learner.weights = aligned_empty(terms[0].shape, terms[0].dtype)
    map_range(
        lambda start, stop: add_up([term[start:stop] for term in terms], share, total[start:stop]),
        len(total),
        4 * total.size,
    )
    add_up([s.learner.intercepts for s in sums], share, learner.intercepts)
    return ReplicaSum(
        learner,
        sum(s.count for s in sums),
        add_tallies([s.tally for s in sums]),
        sum(s.penalty for s in sums),
    )


def mean(*sums: ReplicaSum | Blank) -> Learner:
    """In arrays of its own: a task must not change its inputs."""
    if isinstance(sums[0], Blank):
        return sums[0].learner()
    trained = [each for each in sums if isinstance(each, ReplicaSum)]
    return add(*trained, share=1 / sum(each.count for each in trained)).learner


def measure_rows(measure: Callable[[Batch], T], shard: Shard, counted: np.ndarray | None) -> T:
    return measure(_batch(shard, counted))


def measure_mean(
    measure: Callable[[Batch, Learner], T],
    shard: Shard,
    counted: np.ndarray | None,
    *sums: ReplicaSum | Blank,
) -> T:
    return measure(_batch(shard, counted), mean(*sums))


def _batch(shard: Shard, counted: np.ndarray | None) -> Batch:
    """With its own row numbers. None stands for all, which spares a task to list them."""
    batch = Batch.of(shard.rows, shard.targets)
    return batch if counted is None else batch.of_rows(counted.copy())


def train(
    job: Round, number: int, shard: Shard, counted: np.ndarray | None, *sums: ReplicaSum
) -> ReplicaSum:
    learner, settings, batch = mean(*sums), job.settings, _batch(shard, counted)
    seed = int(np.random.default_rng([settings.seed, job.epoch, number]).integers(1 << 63))
    order = next(epoch_orders(batch.counted, settings.sampling, seed))
    # Equal steps keep the lazy scalars equal, so a smaller shard repeats a row or two.
    order = order if len(order) == job.size else np.resize(order, job.size)
    learner.clock |= (job.clock or {}) | {"rows_per_step": float(job.replicas)}
    team = Replicas(learner, job.stop - job.start, job.threads)
    tally = team.run(batch.of_rows(order[job.start : job.stop]), lambda rows: None, team.merges)
    learner.clock["rows_per_step"] = 1.0
    penalty = learner.penalty(job.threads) if job.stop == job.size else 0.0
    return ReplicaSum(learner, 1, tally, penalty)


def report(total: ReplicaSum) -> ReplicaSum:
    return replace(total, learner=shell_of(total.learner))
