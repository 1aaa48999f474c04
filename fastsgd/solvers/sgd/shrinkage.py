"""Uniform shrinkage (Copas): draws a model that has learnt mostly noise towards the constant.

On a rare target, even an FM's best epoch can be worse than a constant on held-out rows. Its scores
still point the right way, but too far.
"""

from functools import partial

import numpy as np

from fastsgd.core.loss import Loss
from fastsgd.core.targets import Batch
from fastsgd.models.model import losses
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.source import Batches

SHARES = (1 / 2, 1 / 4, 1 / 8, 1 / 16)


def no_worse_than(constant: np.ndarray, learner: Learner, held: Batches, threads: int) -> Learner:
    """The learner itself, unless the constant scores have a lower loss on the held-out rows."""
    loss = learner.problem.loss

    def held_loss(own: Learner) -> float:
        return held.fold(partial(own.model(threads).total, losses(loss), threads=threads))

    if held_loss(learner) <= held.fold(partial(_constant_loss, loss, constant)):
        return learner
    return min((_shrunk(learner, constant, share) for share in SHARES), key=held_loss)


def _constant_loss(loss: Loss, constant: np.ndarray, batch: Batch) -> float:
    targets = batch.counted_targets()
    return targets.total_weight() * loss.mean(targets, constant)


def _shrunk(learner: Learner, constant: np.ndarray, share: float) -> Learner:
    shrunk = learner.copy()
    for group, views in shrunk.views().items():
        for name in views.keys() & {"value", "lag", "paid"}:
            views[name] *= share**0.5 if group == "factors" else share  # They come in pairs.
    shrunk.intercepts[0] += (1 - share) * constant
    return shrunk
