"""A learner that has more columns or classes than before, and knows all that it knew."""

import numpy as np

from fastsgd.constants import RAREST_NEW_CLASS
from fastsgd.core.arrays import aligned_zeros
from fastsgd.core.problem import Problem
from fastsgd.models.linear import Linear
from fastsgd.solvers.sgd.learner import Learner


def add_columns(learner: Learner, n_columns: int) -> None:
    """The weights are the start of a longer array, so only every doubling copies them."""
    weights, room = learner.weights, learner.room
    if room is None or len(room) < n_columns or not np.may_share_memory(room, weights):
        size = max(n_columns, 2 * len(weights))
        room = learner.room = aligned_zeros((size, *weights.shape[1:]), weights.dtype)
        room[: len(weights)] = weights
    learner.weights, learner.function = room[:n_columns], Linear(n_columns)


def add_classes(learner: Learner, problem: Problem, places: np.ndarray) -> None:
    """`places` are those of the earlier classes among all. A lone class has been the negative."""
    sources, signs = np.arange(len(places)), np.ones(len(places))
    if problem.outputs == 1:
        places, signs = sources, 1 - 2.0 * places
    elif learner.problem.outputs == 1:
        sources, signs = 0 * sources, 2.0 * sources - 1
    earlier, (n_columns, slots, _) = learner.views(), learner.weights.shape
    learner.weights = aligned_zeros((n_columns, slots, problem.outputs), learner.weights.dtype)
    learner.intercepts = aligned_zeros((3, problem.outputs))
    learner.problem, learner.room = problem, None
    if problem.fit_intercept:
        odds = min(learner.clock["rows"] + 1, RAREST_NEW_CLASS)
        learner.intercepts[0] = -np.log(odds) if problem.loss.logistic else -1.0
        if (total := learner.views()["intercept"].get("sum")) is not None:
            total[:] = learner.intercepts[0] * learner.clock["mean_count"]
    for group, views in learner.views().items():
        for name, view in views.items():
            view[..., places] = earlier[group][name][..., sources]
            if name != "history":
                view[..., places[signs < 0]] *= -1
