"""The objective's sums over all the shards, for the batch solvers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
from distributed import Future

from fastsgd.core.loss import Loss
from fastsgd.core.sums import Evaluation, Point, RowSums
from fastsgd.distributed._shard import Shard
from fastsgd.distributed._sharding import Shards

Terms = tuple[np.ndarray | float, ...]  # That add up over the shards.

INLINE_BYTES = 1 << 19  # Up to this, a copy in each task is quicker than a tree of transfers.


class Subproblem(NamedTuple):
    loss: Loss
    kept: np.ndarray  # The outputs that it stands for.
    mean_weight: float
    threads: int

    def sums(self, shard: Shard) -> RowSums:
        targets = shard.targets.only(self.kept)
        if targets.weights is not None:
            targets = replace(targets, weights=targets.weights / self.mean_weight)
        return RowSums(shard.rows, targets, self.loss, self.threads)


@dataclass(frozen=True, slots=True)
class Evaluated:
    """Stays on its worker, to spare later tasks at the same point a pass over the rows."""

    point: Point
    evaluation: Evaluation
    per_row: tuple[np.ndarray, np.ndarray]

    def __sizeof__(self) -> int:
        return 2 * (self.evaluation.gradient.nbytes + self.per_row[0].nbytes)


class ClusterSums:
    """A `LossSums`. Each call is a round: an array goes down the tree, and a sum comes up."""

    def __init__(self, shards: Shards, loss: Loss, kept: np.ndarray) -> None:
        self.cluster, self.shards = shards.cluster, shards.futures
        self.loss, self.total_weight = loss, float(shards.summary.n_rows)
        mean_weight = shards.summary.weight / shards.summary.n_rows
        self._problem = Subproblem(loss, kept, mean_weight, shards.threads)
        self._at: Point | None = None
        self._evaluated: list[Future] = []

    def evaluate(self, at: Point) -> Evaluation:
        evaluations = self.cluster.on_each(_evaluation, self._evaluated_at(at))
        return Evaluation._make(self._total(evaluations))

    def hessian_product(self, at: Point, direction: np.ndarray) -> np.ndarray:
        return self._ask("hessian_product", at, direction)[0]

    def diagonal(self, at: Point) -> np.ndarray:
        return self._ask("diagonal", at)[0]

    def tangent(self, at: Point, scales: np.ndarray) -> tuple[float, np.ndarray]:
        height, gradient = self._ask("tangent", at, scales)
        return float(height), gradient

    def hessian(self, at: Point) -> np.ndarray:
        return self._ask("hessian", at)[0]

    def _evaluated_at(self, at: Point) -> list[Future]:
        if at is not self._at:
            evaluate = partial(_evaluate, self._problem, at.smoothing)
            self._evaluated = self.cluster.on_each(
                evaluate, self.shards, self._sent(at.coefficients)
            )
            self._at = at
        return self._evaluated

    def _ask(self, method: str, at: Point, *arrays: np.ndarray) -> list[np.ndarray]:
        answer, evaluated = partial(_answer, self._problem, method), self._evaluated_at(at)
        sent = [self._sent(array) for array in arrays]
        return self._total(self.cluster.on_each(answer, self.shards, evaluated, *sent))

    def _sent(self, array: np.ndarray) -> Sequence[np.ndarray | Future]:
        array = array.copy()  # It may be sent later, and solvers reuse theirs.
        if array.nbytes * len(self.shards) <= 2 * INLINE_BYTES:
            return [array] * len(self.shards)
        return self.cluster.spread(self.cluster.send(array))

    def _total(self, answers: list[Future]) -> list[np.ndarray]:
        total = self.cluster.combine(_add, answers).result()
        return [np.require(term, None, ["A", "W"]) if np.ndim(term) else term for term in total]


def _evaluate(
    problem: Subproblem, smoothing: float, shard: Shard, coefficients: np.ndarray
) -> Evaluated:
    sums, point = problem.sums(shard), Point(np.require(coefficients, requirements="A"), smoothing)
    return Evaluated(point, sums.evaluate(point), sums.per_row(point))


def _evaluation(evaluated: Evaluated) -> Terms:
    return tuple(evaluated.evaluation)


def _answer(
    problem: Subproblem, method: str, shard: Shard, evaluated: Evaluated, *arrays: np.ndarray
) -> Terms:
    sums = problem.sums(shard)
    sums.recall(evaluated.point, *evaluated.per_row)
    answer = getattr(sums, method)(evaluated.point, *(np.require(a, None, "A") for a in arrays))
    return answer if isinstance(answer, tuple) else (answer,)


def _add(one: Terms, other: Terms) -> Terms:
    with np.errstate(all="ignore"):  # A trial step may overflow.
        return tuple(map(add, one, other))
