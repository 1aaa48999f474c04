"""The score of rows that are never trained on: accuracy, R^2, or the user's own."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from fastsgd.core.problem import Problem
from fastsgd.core.targets import Batch, Targets
from fastsgd.models.model import Model, is_right
from fastsgd.solvers.sgd.stopping import Candidate
from fastsgd.solvers.source import Batches


def validation_score(held: Batches, learner: Candidate, threads: int) -> float:
    if held.judge:
        return held.judge(learner.model(threads))
    weight, total, _, scatter = held.fold(partial(_measure, threads=threads), learner, _joined)
    if not learner.problem.regression:
        return total / weight
    return 1 - total / scatter if scatter else float(total == 0)


def model_score(held: Batches, problem: Problem, model: Model, threads: int) -> float:
    finished: Any = SimpleNamespace(problem=problem, model=lambda threads: model)
    return validation_score(held, finished, threads)


def _measure(batch: Batch, learner: Candidate, threads: int) -> tuple[float, ...]:
    """The weight, the right rows or squared errors, and y's mean and squares about it."""
    targets, model = batch.counted_targets(), learner.model(threads)
    weight = targets.total_weight()
    if not targets.regression:
        return weight, model.total(is_right, batch, threads), 0.0, 0.0

    def squared_errors(targets: Targets, scores: np.ndarray) -> np.ndarray:
        return (targets.values - learner.problem.loss.prediction(scores[:, 0])) ** 2

    with np.errstate(all="ignore"):
        center = targets.mean(targets.values)
        scatter = weight * targets.mean((targets.values - center) ** 2)
        return weight, model.total(squared_errors, batch, threads), center, scatter


def _joined(one: tuple[float, ...], other: tuple[float, ...]) -> tuple[float, ...]:
    weight, apart = one[0] + other[0], other[2] - one[2]
    share = other[0] / weight
    scatter = one[3] + other[3] + apart**2 * one[0] * share
    return weight, one[1] + other[1], one[2] + apart * share, scatter
