"""Shards as a source. In SGD each trains a replica, and a round ends with their mean."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, pairwise
from operator import add
from time import monotonic
from typing import Self

import numpy as np
from distributed import Future

from fastsgd.constants import MOST_MERGES, WORK_PER_ROUND, WORK_PER_SENT_NUMBER
from fastsgd.core.constant import Constant, best_constant
from fastsgd.core.loss import Loss
from fastsgd.core.problem import Problem
from fastsgd.core.targets import Batch, Targets
from fastsgd.distributed import _replica as replica
from fastsgd.distributed._cluster import Cluster
from fastsgd.distributed._sharding import Shards
from fastsgd.distributed._sums import ClusterSums
from fastsgd.models.model import Model
from fastsgd.solvers.candidate import Candidate
from fastsgd.solvers.order import hold_out
from fastsgd.solvers.sgd.learner import Learner, add_tallies
from fastsgd.solvers.sgd.replicas import Advance
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import (
    Calibration,
    MemorySource,
    Position,
    Segments,
    SummedSource,
    T,
    Trainee,
)

# The most training that is done again after a worker's death, an epoch aside.
CHECKPOINT_SECONDS = 60.0


class RemoteLearner:
    """What the epoch loop uses of a learner. The weights stay on the workers until asked for."""

    def __init__(self, cluster: Cluster, learner: Learner, blank: bool) -> None:
        self.cluster, self.problem = cluster, learner.problem
        self.shell, self.n_numbers = replica.shell_of(learner), learner.weights.size
        self.last_penalty = 0.0
        self.sums: Sequence[Future | replica.Blank] = [
            replica.Blank(self.shell, len(learner.weights))
        ]
        if not blank:
            self.restart_from(learner)

    def restart_from(self, learner: Learner) -> None:
        self.sums = [self.cluster.send(replica.ReplicaSum(learner))]

    def merge(self, replicas: list[Future]) -> None:
        # Two swap their states, which takes one transfer's time and not two.
        few = len(replicas) <= 2
        self.sums = replicas if few else [self.cluster.combine(replica.add, replicas)]

    def at_homes(self) -> list[list[Future | replica.Blank]]:
        """The `sums`, which hold all the replicas between them, for each shard."""
        return list(map(list, zip(*map(self.cluster.spread, self.sums), strict=True)))

    def fetch(self) -> Learner:
        return self.cluster.submit(replica.mean, *self.sums, at=0).result().copy()

    def penalty(self, threads: int = 1) -> float:
        return self.last_penalty

    def coefficients(self, threads: int = 1) -> np.ndarray:
        return self.fetch().coefficients()

    def model(self, threads: int = 1) -> Model:
        return self.fetch().model()

    def slow_down(self) -> bool:
        return self.shell.slow_down()

    def finished(self) -> Learner:
        return self.fetch().finished()

    def copy(self) -> Self:
        return copy.copy(self)


class ClusterSource(SummedSource):
    """A segment is a whole epoch. `counted` lists each shard's rows; None stands for all."""

    local = False

    def __init__(self, shards: Shards, counted: Sequence[Future | None] | None = None) -> None:
        self.shards, self.cluster, self.threads = shards, shards.cluster, shards.threads
        self.counted, whole = counted or [None] * len(shards.futures), shards.summary
        self.n_rows, self.n_columns, self.dtype = whole.n_rows, whole.n_columns, whole.dtype
        self.n_stored, self.squares, self.typical = whole.n_stored, whole.squares, whole.typical()

    def fold(self, measure: Callable[[Batch], T], combine: Callable[[T, T], T] = add) -> T:
        return self.cluster.combine(combine, self._on_each(measure)).result()

    def fold_with(
        self,
        candidate: Candidate,
        measure: Callable[[Batch, Candidate], T],
        combine: Callable[[T, T], T] = add,
    ) -> T:
        assert isinstance(candidate, RemoteLearner)
        shards, submit = self.shards.futures, self.cluster.submit
        found = [
            submit(replica.measure_mean, measure, shards[k], self.counted[k], *sums, at=k)
            for k, sums in enumerate(candidate.at_homes())
        ]
        return self.cluster.combine(combine, found).result()

    def split(self, fraction: float, seed: int) -> tuple["ClusterSource", "ClusterSource"]:
        kept, held = (self._on_each(partial(_split, fraction, seed, side)) for side in (0, 1))
        return ClusterSource(self.shards, kept), ClusterSource(self.shards, held)

    def calibrate(self, learner: Learner) -> Calibration:
        """The shards are alike, so the mean of what each finds for itself serves for all."""
        found = self.cluster.gather(self._on_each(partial(_calibrate, replica.shell_of(learner))))
        parts, constants, samples = zip(*found, strict=True)
        seen = {name: np.array([part[name] for part in parts]) for name in parts[0]}
        shares = seen["weight"] / seen["weight"].sum()
        statistics = {name: float(values.sum()) for name, values in seen.items()}
        statistics["center"] = float(shares @ seen["center"])
        # A shard whose targets are all equal has no spread, and gives a stand-in.
        varied = np.array([constant.loss > 0 for constant in constants])
        statistics["spread"] = float(seen["spread"][varied | ~varied.any()].max())
        self.size = int(seen["rows"].max())
        self.n_rows = self.size * len(parts)
        return Calibration(statistics, _mean_constant(shares, constants), samples[0])

    def adopt(self, learner: Learner, blank: bool) -> RemoteLearner:
        return RemoteLearner(self.cluster, learner, blank)

    def segments(
        self, learner: Trainee, settings: SGDSettings, start: Position, advance: Advance
    ) -> Segments:
        assert start == Position() and isinstance(learner, RemoteLearner)
        rounds, saved = self._rounds(learner), monotonic()
        spans = list(pairwise(self.size * k // rounds for k in range(rounds + 1)))
        for epoch in count():
            if monotonic() - saved > CHECKPOINT_SECONDS:
                learner.restart_from(learner.fetch())  # Ends the chain of tasks behind the state.
                saved = monotonic()
            reports = [self._start_round(learner, settings, epoch, *span) for span in spans]
            tallies = []
            for futures, (low, high) in zip(reports, spans, strict=True):
                sums = self.cluster.gather(futures)
                tallies += [each.tally for each in sums]
                advance((high - low) * len(self.counted))
            learner.shell = sums[0].learner
            learner.last_penalty = sum(each.penalty for each in sums) / len(self.counted)
            yield Position(epoch + 1), add_tallies(tallies)

    def sums(self, loss: Loss, own: Targets, kept: np.ndarray, threads: int) -> ClusterSums:
        return ClusterSums(self.shards, loss, kept)

    def constant(self, problem: Problem, own: Targets) -> Constant:
        if not (problem.regression or self.shards.summary.has_offset):
            return super().constant(problem, own)
        found = self.cluster.gather(self._on_each(partial(_constant, problem)))
        weights, constants = zip(*found, strict=True)
        return _mean_constant(np.array(weights), constants)

    def _on_each(self, measure: Callable[[Batch], object]) -> list[Future]:
        return self.cluster.on_each(
            partial(replica.measure_rows, measure), self.shards.futures, self.counted
        )

    def _rounds(self, learner: RemoteLearner) -> int:
        if (replicas := len(self.counted)) == 1:
            return 1
        work = learner.shell.statistics["nonzeros"] * learner.problem.outputs / replicas
        cost = WORK_PER_ROUND + WORK_PER_SENT_NUMBER * learner.n_numbers * math.log2(replicas)
        return min(max(int(work / cost), 1), MOST_MERGES, self.size)

    def _start_round(
        self, learner: RemoteLearner, settings: SGDSettings, epoch: int, low: int, high: int
    ) -> list[Future]:
        """Gives the reports of the round, and does not wait for them."""
        cluster, shards = self.cluster, self.shards.futures
        clock = None if low else dict(learner.shell.clock)  # It may have been slowed down.
        job = replica.Round(settings, self.threads, epoch, low, high, self.size, len(shards), clock)
        learner.merge(
            [
                cluster.submit(replica.train, job, k, shards[k], self.counted[k], *sums, at=k)
                for k, sums in enumerate(learner.at_homes())
            ]
        )
        return cluster.on_each(replica.report, learner.sums)


def _split(fraction: float, seed: int, side: int, batch: Batch) -> np.ndarray:
    return hold_out(batch, fraction, seed)[side].counted


def _calibrate(shell: Learner, batch: Batch) -> Calibration:
    return MemorySource(batch).calibrate(shell)


def _constant(problem: Problem, batch: Batch) -> tuple[float, Constant]:
    targets = batch.targets
    return targets.total_weight(), best_constant(problem.loss, targets, problem.fit_intercept)


def _mean_constant(weights: np.ndarray, constants: Sequence[Constant]) -> Constant:
    shares = weights / weights.sum()
    scores, loss, slope_unit = (shares @ np.array(each) for each in zip(*constants, strict=True))
    return Constant(scores, float(loss), float(slope_unit))
