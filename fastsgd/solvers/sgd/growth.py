"""A learner that has more columns or classes than before, and knows all that it knew."""

from dataclasses import replace

import numpy as np

from fastsgd.constants import RAREST_NEW_CLASS
from fastsgd.core.arrays import aligned_copy, aligned_zeros
from fastsgd.core.problem import Problem
from fastsgd.models.linear import Linear
from fastsgd.solvers.sgd.learner import Learner


def add_columns(learner: Learner, n_columns: int) -> None:
    _enlarge(learner, n_columns, learner.problem.outputs)
    learner.function = Linear(n_columns)


def add_classes(learner: Learner, problem: Problem, places: np.ndarray) -> None:
    """`places` are those of the earlier classes among all. A lone class has been the negative."""
    known, before = learner.problem.outputs, learner.intercepts
    if problem.outputs == 1:
        learner.weights, learner.problem = aligned_copy(learner.weights), problem
        _copy_output(learner, 0, sign := 1 - 2 * places[0])
        if probe := learner.stream.probe:
            learner.stream.probe = replace(probe, targets=sign * probe.targets)
        return
    _enlarge(learner, len(learner.weights), problem.outputs)
    learner.intercepts, learner.problem = aligned_zeros((3, problem.outputs)), problem
    if problem.fit_intercept:
        odds = min(learner.clock["rows"] + 1, RAREST_NEW_CLASS)
        learner.intercepts[0] = -np.log(odds) if problem.loss.logistic else -1.0
        if (total := learner.views()["intercept"].get("sum")) is not None:
            total[:] = learner.intercepts[0] * learner.clock["mean_count"]
    learner.intercepts[:, :known] = before
    if known == 1:
        if len(places) == 2:
            _copy_output(learner, 1, 1)
        _copy_output(learner, 0, -1)
    stream = learner.stream
    earlier = places if stream.places is None else places[np.argsort(stream.places)]
    arrivals = np.append(earlier, np.setdiff1d(np.arange(problem.outputs), places))
    stream.places = np.argsort(arrivals) if (np.diff(arrivals) < 0).any() else None


def _copy_output(learner: Learner, place: int, sign: int) -> None:
    for views in learner.views().values():
        for name, view in views.items():
            view[..., place] = view[..., 0] if name == "history" else sign * view[..., 0]


def _enlarge(learner: Learner, n_columns: int, outputs: int) -> None:
    """The weights are the corner of a larger array, so they are seldom copied."""
    weights, room = learner.weights, learner.stream.room
    had_columns, slots, had_outputs = weights.shape
    if room is None or not np.may_share_memory(room, weights):
        room = weights
    length, _, width = room.shape
    if length < n_columns or width < outputs:
        # Spare columns are pages that nothing touches. Spare outputs take memory, so are fewer.
        length = length if n_columns <= length else max(n_columns, 2 * length)
        width = width if outputs <= width else max(outputs, width * 3 // 2)
        room = aligned_zeros((length, slots, width), weights.dtype)
        room[:had_columns, :, :had_outputs] = weights
    else:  # A batch that failed may have written there.
        room[had_columns:n_columns] = room[:had_columns, :, had_outputs:outputs] = 0
    learner.stream.room, learner.weights = room, room[:n_columns, :, :outputs]
