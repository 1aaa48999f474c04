"""Local SGD for the epoch loop: each shard trains a replica, and a round ends with their mean."""

import copy
import math
from collections.abc import Callable, Generator
from functools import partial
from itertools import count, pairwise
from time import monotonic
from typing import Any, NamedTuple, Self, cast

import numpy as np
from distributed import Future

from fastsgd.distributed import _replica as replica
from fastsgd.distributed._layout import Layout
from fastsgd.distributed._shard import Shard
from fastsgd.solvers import epochs
from fastsgd.solvers.centered_sgd import centered_if_needed
from fastsgd.solvers.learner import Learner, Tally, add_tallies
from fastsgd.solvers.replicas import MOST_MERGES
from fastsgd.solvers.sources import Advance, MemorySource, Plan, Position, Source
from fastsgd.solvers.validation import Validation, r_squared

# What a round must train, in weights touched, to be worth its messages and its transfers.
WORK_PER_ROUND, WORK_PER_SENT_NUMBER = 20_000_000, 20
# The most training that is done again after a worker's death, an epoch aside.
CHECKPOINT_SECONDS = 60.0


class Survey(NamedTuple):
    """What a fit would start from if one shard were all the rows."""

    constant: np.ndarray
    constant_loss: float
    learner: Learner  # Without weights.


class RemoteLearner:
    """What the epoch loop uses of a learner. The weights stay on the workers until asked for."""

    def __init__(self, layout: Layout, learner: Learner, blank: bool) -> None:
        self.cluster, self.recipe = layout.cluster, learner.recipe
        self.shell, self.n_numbers = replica.shell_of(learner), learner.weights.size
        self.last_penalty = 0.0
        self.sums: list[Any]  # Of all the replicas, between them.
        if blank:
            self.sums = [replica.Blank(self.shell, len(learner.weights))]
        else:
            self.restart_from(learner)

    def restart_from(self, learner: Learner) -> None:
        self.sums = [self.cluster.send(replica.ReplicaSum(learner))]

    def merge(self, replicas: list[Future]) -> None:
        # Two swap their states, which takes one transfer's time and not two.
        few = len(replicas) <= 2
        self.sums = replicas if few else [self.cluster.combine(replica.add, replicas)]

    def at_homes(self) -> list[list[Future]]:
        """The `sums`, for each shard."""
        return list(map(list, zip(*map(self.cluster.spread, self.sums), strict=True)))

    def fetch(self) -> Learner:
        return self.cluster.submit(replica.mean, *self.sums, at=0).result().copy()

    def penalty(self, threads: int = 1) -> float:
        return self.last_penalty

    def penalty_of(self, coefficients: np.ndarray) -> float:
        return self.shell.penalty_of(coefficients)

    def coefficients(self) -> np.ndarray:
        return self.fetch().coefficients()

    def slow_down(self) -> bool:
        return self.shell.slow_down()

    def copy(self) -> Self:
        return copy.copy(self)


class ClusterSource(Source):
    """A leg is a whole epoch. Its learner is a `RemoteLearner`, once training has begun."""

    def __init__(self, layout: Layout, plan: Plan, learner: Learner) -> None:
        self.layout, self.cluster, self.plan = layout, layout.cluster, plan
        self.counted: list[Any] = [None] * len(layout.shards)  # All of each shard's rows.
        if plan.stopping == "validation":
            self.counted = self.cluster.on_each(partial(_rows_of, plan, False), layout.shards)
        survey = partial(_survey, replica.shell_of(learner))
        self.surveys: list[Survey] = self.cluster.gather(
            self.cluster.on_each(survey, layout.shards, self.counted)
        )

    def calibrate(self, learner: Learner) -> tuple[np.ndarray, float]:
        """The shards are alike, so the mean of what each finds for itself serves for all."""
        constants, losses, learners = zip(*self.surveys, strict=True)
        parts = [each.statistics for each in learners]
        seen = {name: np.array([part[name] for part in parts]) for name in parts[0]}
        shares = seen["weight"] / seen["weight"].sum()
        learner.statistics = {name: float(values.sum()) for name, values in seen.items()}
        learner.statistics["center"] = float(shares @ seen["center"])
        # A shard whose targets are all equal has no spread, and gives a stand-in.
        varied = np.array(losses) > 0
        learner.statistics["spread"] = float(seen["spread"][varied | ~varied.any()].max())
        self.size = int(seen["rows"].max())
        self.n_rows = self.size * len(parts)
        return shares @ np.array(constants), float(shares @ losses)

    def centered(self, learner: Learner) -> Learner:
        """The learner, or one that takes the same centres off the rows of every shard."""
        centered = self.surveys[0].learner.copy()
        centered.weights, centered.statistics = learner.weights, learner.statistics
        return centered

    def prepare_warm_start(self, learner: Learner) -> None:
        remote = RemoteLearner(self.layout, learner, blank=False)
        prepared = self.cluster.combine(np.maximum, self.on_each(_prepare_warm_start, remote))
        learner.weights[...] = prepared.result()

    def legs(
        self, learner: Any, plan: Plan, start: Position, advance: Advance
    ) -> Generator[tuple[Position, Tally], None, None]:
        assert start == Position()
        rounds, saved = self._rounds(learner), monotonic()
        edges = [self.size * k // rounds for k in range(rounds + 1)]
        for epoch in count():
            if monotonic() - saved > CHECKPOINT_SECONDS:
                learner.restart_from(learner.fetch())  # Ends the chain of tasks behind the state.
                saved = monotonic()
            reports = [self._start_round(learner, epoch, *span) for span in pairwise(edges)]
            tallies = []
            for futures, (low, high) in zip(reports, pairwise(edges), strict=True):
                sums = self.cluster.gather(futures)
                tallies += [each.tally for each in sums]
                advance((high - low) * len(self.counted))
            learner.shell = sums[0].learner
            learner.last_penalty = sum(each.penalty for each in sums) / len(self.counted)
            yield Position(epoch + 1), add_tallies(tallies)

    def mean_loss(self, learner: Any) -> float:
        found = self.cluster.gather(self.on_each(partial(_mean_loss, self.plan), learner))
        losses, weights = zip(*found, strict=True)
        return float(np.average(losses, weights=weights))

    def on_each(
        self, function: Callable[[Learner, Shard], Any], learner: RemoteLearner
    ) -> list[Future]:
        return [
            self.cluster.submit(replica.on_mean, function, self.layout.shards[k], *sums, at=k)
            for k, sums in enumerate(learner.at_homes())
        ]

    def _rounds(self, learner: RemoteLearner) -> int:
        replicas, shell = len(self.counted), learner.shell
        if replicas == 1:
            return 1
        work = shell.statistics["nonzeros"] * shell.intercepts.shape[1] / replicas
        cost = WORK_PER_ROUND + WORK_PER_SENT_NUMBER * learner.n_numbers * math.log2(replicas)
        return min(max(int(work / cost), 1), MOST_MERGES, self.size)

    def _start_round(self, learner: RemoteLearner, epoch: int, low: int, high: int) -> list[Future]:
        """Gives the reports of the round, and does not wait for them."""
        cluster, shards = self.cluster, self.layout.shards
        clock = None if low else dict(learner.shell.clock)  # It may have been slowed down.
        job = replica.Round(self.plan, epoch, low, high, self.size, len(shards), clock)
        learner.merge(
            [
                cluster.submit(replica.train, job, k, shards[k], self.counted[k], *sums, at=k)
                for k, sums in enumerate(learner.at_homes())
            ]
        )
        return cluster.on_each(replica.report, learner.sums)


class ClusterValidation:
    """Scores the rows that each shard holds out."""

    def __init__(self, source: ClusterSource) -> None:
        self.source = source

    def score(self, learner: RemoteLearner, threads: int) -> float:
        source = self.source
        found = source.cluster.gather(source.on_each(partial(_validate, source.plan), learner))
        weights, results, centers, variances = np.array(found).T
        shares = weights / weights.sum()
        if not source.layout.typical.regression:
            return float(shares @ results)
        variance = shares @ (variances + (centers - shares @ centers) ** 2)
        return r_squared(float(shares @ results), float(variance))


def fit_sgd(layout: Layout, learner: Learner, plan: Plan, start: epochs.Start) -> epochs.Outcome:
    source = ClusterSource(layout, plan, learner)
    learner = source.centered(learner)
    course = epochs.begin(learner, source, plan, start)
    course.learner = cast(Learner, RemoteLearner(layout, learner, blank=start[0] is None))
    validation = ClusterValidation(source) if plan.stopping == "validation" else None
    outcome = epochs.train(course, source, plan, cast(Validation | None, validation))
    outcome.learner = cast(RemoteLearner, outcome.learner).fetch().finished()
    return outcome


def _rows_of(plan: Plan, held: bool, shard: Shard) -> np.ndarray:
    return replica.split(shard, plan)[held]


def _survey(shell: Learner, shard: Shard, counted: np.ndarray | None) -> Survey:
    counted = replica.training_rows(shard, counted)
    learner = centered_if_needed(shell.copy(), shard.rows, counted)
    return Survey(*MemorySource(shard.rows, shard.targets, counted).calibrate(learner), learner)


def _prepare_warm_start(learner: Learner, shard: Shard) -> np.ndarray:
    learner.prepare_warm_start(shard.rows)  # It only ever raises numbers.
    return learner.weights


def _mean_loss(plan: Plan, learner: Learner, shard: Shard) -> tuple[float, float]:
    source = MemorySource(shard.rows, shard.targets, _rows_of(plan, False, shard))
    return source.mean_loss(learner), shard.targets.take(source.counted).total_weight()


def _validate(plan: Plan, learner: Learner, shard: Shard) -> tuple[float, ...]:
    held = _rows_of(plan, True, shard)
    validation = Validation(shard.rows, shard.targets.take(held), held)
    result = validation.mean_result(learner, plan.threads)
    return validation.targets.total_weight(), result, *validation.target_moments()
