"""The tasks of local SGD: a replica trains on its shard, and replicas add up."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from fastsgd.core.arrays import aligned_empty, aligned_zeros
from fastsgd.core.threads import map_range
from fastsgd.distributed._shard import Shard
from fastsgd.solvers.learner import Learner, Tally, add_tallies
from fastsgd.solvers.order import epoch_orders
from fastsgd.solvers.replicas import Replicas, add_up
from fastsgd.solvers.sources import Plan
from fastsgd.solvers.validation import hold_out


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
    plan: Plan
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


def mean(*sums: Any) -> Learner:
    """Of `ReplicaSum`s or a `Blank`, in arrays of its own: a task must not change its inputs."""
    if isinstance(sums[0], Blank):
        return sums[0].learner()
    return add(*sums, share=1 / sum(s.count for s in sums)).learner


def on_mean(function: Callable[[Learner, Shard], Any], shard: Shard, *sums: ReplicaSum) -> Any:
    return function(mean(*sums), shard)


def split(shard: Shard, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """The rows to train on, and those held out."""
    every = shard.targets.counted_rows()
    if plan.stopping != "validation":
        return every, every[:0]
    return hold_out(every, shard.targets, plan.validation_fraction, plan.seed)


def training_rows(shard: Shard, counted: np.ndarray | None) -> np.ndarray:
    """In an array of their own. None stands for all, which spares a task to list them."""
    return shard.targets.counted_rows() if counted is None else counted.copy()


def train(
    job: Round, number: int, shard: Shard, counted: np.ndarray | None, *sums: ReplicaSum
) -> ReplicaSum:
    learner, plan = mean(*sums), job.plan
    seed = int(np.random.default_rng([plan.seed, job.epoch, number]).integers(1 << 63))
    order = next(epoch_orders(training_rows(shard, counted), plan.sampling, seed))
    # Equal steps keep the lazy scalars equal, so a smaller shard repeats a row or two.
    order = order if len(order) == job.size else np.resize(order, job.size)
    learner.clock |= (job.clock or {}) | {"rows_per_step": float(job.replicas)}
    threads = Replicas(learner, job.stop - job.start, plan.threads)
    tally = threads.run(
        shard.rows, shard.targets, order[job.start : job.stop], lambda rows: None, threads.merges
    )
    learner.clock["rows_per_step"] = 1.0
    penalty = learner.penalty(plan.threads) if job.stop == job.size else 0.0
    return ReplicaSum(learner, 1, tally, penalty)


def report(total: ReplicaSum) -> ReplicaSum:
    return replace(total, learner=shell_of(total.learner))
