"""The score of rows that are never trained on: accuracy, R^2, or the user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fastsgd.core.loss import Loss
from fastsgd.core.targets import Batch, Targets
from fastsgd.models.model import Model, is_right
from fastsgd.solvers.candidate import Candidate
from fastsgd.solvers.source import Batches


@dataclass(frozen=True, slots=True)
class Validation:
    rows: Batches
    loss: Loss
    threads: int = 1
    scorer: Callable[[Model], float] | None = None  # Of these rows, in place of `score`.

    def __call__(self, candidate: Candidate) -> float:
        if self.scorer is not None:
            return self.scorer(candidate.model(self.threads))
        sums = self.rows.fold_with(candidate, partial(_measure, self.loss, self.threads), _joined)
        if sums.scatter is None:
            return sums.total / sums.weight
        return 1 - sums.total / sums.scatter if sums.scatter else float(sums.total == 0)


class _Sums(NamedTuple):
    weight: float
    total: float  # Of the right rows, or of the squared errors.
    center: float = 0.0  # Of a regression: the mean of y, and the squares about it.
    scatter: float | None = None


def _measure(loss: Loss, threads: int, batch: Batch, candidate: Candidate) -> _Sums:
    targets, model = batch.counted_targets(), candidate.model(threads)
    weight = targets.total_weight()
    if not targets.regression:
        return _Sums(weight, model.total(is_right, batch, threads))

    def squared_errors(targets: Targets, scores: np.ndarray) -> np.ndarray:
        return (targets.values - loss.prediction(scores[:, 0])) ** 2

    with np.errstate(all="ignore"):
        center = targets.mean(targets.values)
        scatter = weight * targets.mean((targets.values - center) ** 2)
        return _Sums(weight, model.total(squared_errors, batch, threads), center, scatter)


def _joined(one: _Sums, other: _Sums) -> _Sums:
    weight, total = one.weight + other.weight, one.total + other.total
    if one.scatter is None or other.scatter is None:
        return _Sums(weight, total)
    apart, share = other.center - one.center, other.weight / weight
    scatter = one.scatter + other.scatter + apart**2 * one.weight * share
    return _Sums(weight, total, one.center + apart * share, scatter)
