"""How a search scores one alpha, from the model that each fold has trained. Higher is better."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Generic, TypeVar

import numpy as np

from fastsgd.core.targets import Batch, Targets
from fastsgd.fitting.folds import Fold
from fastsgd.fitting.job import Job
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.scoring import batch_of, score_together, scorer_of
from fastsgd.models.function import RowFunction
from fastsgd.models.model import Model, PerRow, is_right, losses

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Judge(Generic[T]):
    measure: Callable[[Job, int, Model], T]  # Of the job at one alpha, a fold and its model.
    conclude: Callable[[Sequence[T]], float]  # From the measures of all the folds.


def judge_of(job: Job, reader: Reader, folds: Sequence[Fold]) -> Judge[np.ndarray] | Judge[float]:
    """All held-out rows are scored together, so a fold need not hold every class.

    Only a callable scorer needs the model itself, and so is averaged over the folds.
    """
    if job.scoring is None:
        return _by_mean(job, reader, folds)
    if isinstance(job.scoring.scorer, str):
        return _by_name(job, reader, [batch_of(held) for _, held in folds])
    scorers = [scorer_of(reader, held) for _, held in folds]
    return Judge(lambda job, k, model: scorers[k](job, model), fmean)


def _by_mean(job: Job, reader: Reader, folds: Sequence[Fold]) -> Judge[np.ndarray]:
    """Minus the model's own loss. A hinge only stands in for mistakes, so accuracy judges it."""
    loss = job.criterion.loss_for(reader.labels.outputs)
    by_accuracy = loss.margin is not None and loss.probabilities is None
    per_row, sign = (is_right, 1) if by_accuracy else (losses(loss), -1)

    def measure(_: Job, k: int, model: Model) -> np.ndarray:
        training, held = folds[k]
        # No alpha could predict a class that training lacks, and its huge loss would be noise.
        known = None if by_accuracy else _known_classes(training.typical)
        return held.fold(partial(_sums, model, per_row, known, training.threads))

    def conclude(each: Sequence[np.ndarray]) -> float:
        total, weight = map(math.fsum, zip(*each, strict=True))
        return sign * total / weight if weight else 0.0

    return Judge(measure, conclude)


def _known_classes(targets: Targets) -> np.ndarray | None:
    """A flag for each class, or None if no row needs to be left out."""
    if targets.outputs == 1 or targets.multilabel or (known := targets.class_totals() > 0).all():
        return None
    return known


def _sums(
    model: Model, per_row: PerRow, known: np.ndarray | None, threads: int, batch: Batch
) -> np.ndarray:
    if known is not None:
        classes = batch.targets.values[batch.counted].astype(np.intp)
        batch = batch.of_rows(batch.counted[known[classes]])
    with np.errstate(all="ignore"):
        total = model.total(per_row, batch, threads)
    return np.array([total, batch.counted_targets().total_weight()])


def _by_name(job: Job, reader: Reader, batches: Sequence[Batch]) -> Judge[np.ndarray]:
    targets = Targets.joined([batch.targets.take(batch.counted) for batch in batches])

    def measure(_: Job, k: int, model: Model) -> np.ndarray:
        assert isinstance(model.function, RowFunction)
        scores = model.function.score(batches[k].rows, model.held(), batches[k].counted)
        return scores + model.intercept

    return Judge(measure, lambda each: score_together(job, reader, np.vstack(each), targets))
