"""The driver's other entry: one pass over a batch, from where earlier training stopped."""

from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from fastsgd.core.problem import Problem
from fastsgd.core.targets import Batch
from fastsgd.fitting.arrivals import expected_classes, stages
from fastsgd.fitting.dataset import MemoryData
from fastsgd.fitting.driver import starting_point
from fastsgd.fitting.fitted import Fitted, Training, objective_parameters
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels, UnknownLabel
from fastsgd.fitting.limits import require_room
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.schema import Schema
from fastsgd.fitting.warning import warn
from fastsgd.solvers.progress import empty_history, progress_bar
from fastsgd.solvers.sgd import divergence, growth, online
from fastsgd.solvers.sgd.learner import Learner, add_tallies
from fastsgd.solvers.sgd.rules import new_learner
from fastsgd.solvers.sgd.settings import SGDSettings


def partial_fit(job: Job, data: MemoryData, classes: Any = None) -> Fitted:
    """The history's objective leaves out the penalty, which would cost a pass over the columns."""
    for notice in job.notices:
        warn(notice)
    began, earlier, blank = perf_counter(), job.earlier, not job.earlier.can_predict
    if blank and job.parameters["early_stopping"]:
        raise ValueError("early_stopping should be False with partial_fit.")
    given, job = job, _with_chosen_alpha(job)
    announced, reader, batch = _read(job, data, classes)
    if not (blank or len(batch.counted)):
        return earlier
    settings = job.seeded(earlier.training.seed).settings
    assert isinstance(settings, SGDSettings)
    grown = reader.schema is not earlier.schema or reader.labels is not earlier.labels
    if grown or earlier.training.learner is None:
        require_room(job, reader, batch.rows.dtype, batch.rows.n_rows)

    known = earlier.labels
    if blank:  # In the stored order, a class starts at its first row.
        known = next(stages(announced, reader.labels, batch, not settings.sampling))[0]
    learner = _learner(job, reader, known, settings, batch.rows.dtype)
    if grown and reader.function != learner.function:
        growth.add_columns(learner, reader.schema.n_features)
    batch, tallies = batch.of_rows(online.begin_batch(learner, batch.counted, settings)), []
    with (
        learner.undoable(batch.rows) as touched,
        progress_bar(settings.verbose, len(batch.counted), "rows") as bar,
    ):
        for labels, part in stages(announced, reader.labels, batch, not settings.sampling):
            if labels.classes is not None and len(labels.classes) > len(known.classes):
                places = np.searchsorted(labels.classes, known.classes)
                growth.add_classes(learner, Problem.of(job.parameters, labels.outputs), places)
            known = labels
            tallies.append(online.train(learner, part, bar.update))
        tally, history, loss = add_tallies(tallies), empty_history(), None
        if tally["weight"]:
            divergence.check_batch(learner, touched, batch.targets, tally)
            loss = tally["loss"] / tally["weight"]
            history |= {"objective": [loss], "seconds": [perf_counter() - began]}
    rows, epochs = learner.clock["rows"], len(history["objective"])
    training = Training(
        history, epochs, "sgd", t=rows + 1, seed=settings.seed, learner=learner, lacks_penalty=True,
        progressive_loss=loss, search=earlier.training.search,
        checked=(given.parameters, settings, job.notices),
    )  # fmt: skip
    model = learner.model(lazy=True)
    return Fitted(reader.schema, reader.labels, model, reader.parameters, training)


def _with_chosen_alpha(job: Job) -> Job:
    if not job.searches:
        return job
    if job.earlier.parameters is None:
        raise ValueError(
            "alpha='auto' needs all the rows, so partial_fit cannot start with it. Call fit first, "
            "or set a number."
        )
    return job.at(job.earlier.parameters["alpha"])


def _read(job: Job, data: MemoryData, classes: Any) -> tuple[Labels, Reader, Batch]:
    """The classes that are known before the batch; a reader of all of it; and the checked batch."""
    earlier, grow = job.earlier, job.parameters.get("grow")
    if earlier.can_predict:
        schema = earlier.schema.widened(data.X, job.owner) if grow else earlier.schema
        X = schema.matrix(data.X, job.owner, grow)
    else:
        schema, X = Schema.of(data.X, job.owner)
    announced = labels = earlier.labels
    parameters = objective_parameters(job.parameters)
    if not job.regression:
        announced, labels = expected_classes(job, data.y, classes)
        if grow and isinstance(weights := parameters["class_weight"], dict):
            # It may name classes that are yet to come.
            parameters["class_weight"] = dict.fromkeys(labels.classes.tolist(), 1.0) | weights
    function = job.function_type.of(job.parameters, schema.n_features)
    reader, trained = (
        Reader(job.owner, parameters, schema, labels, function),
        earlier.training.learner,
    )
    try:
        batch = reader.batch(X, data.y, data.sample_weight, trained and trained.weights.dtype)
    except UnknownLabel as error:
        raise ValueError(f"{error}{' Set grow=True to take it.' * (grow is False)}") from None
    return announced, reader, batch


def _learner(
    job: Job, reader: Reader, labels: Labels, settings: SGDSettings, dtype: np.dtype
) -> Learner:
    """One that starts from the fitted model, in its shape, however the estimator came by that."""
    earlier, model, function = job.earlier, job.earlier.model, reader.function
    problem = Problem.of(job.parameters, labels.outputs)
    if not earlier.can_predict:
        return new_learner(problem, settings.rule, function, dtype, settings.seed)
    if reader.schema is not earlier.schema:
        function = model.function
    learner = online.successor(earlier.training.learner, problem, settings.rule, function)
    if learner is None:
        learner = new_learner(problem, settings.rule, function, dtype, settings.seed)
        learner.inherit((earlier.training.t or 1.0) - 1)
    elif earlier.training.learner and not online.is_edited(model, earlier.training.learner):
        return learner
    if function.editable:
        as_fitted = replace(reader, schema=earlier.schema, labels=labels)
        weights, intercept = starting_point(as_fitted, (None, None), model)
        assert intercept is not None
        learner.start_from(weights, intercept)
    else:
        learner.intercepts[0] += model.intercept - learner.intercept()
    return learner
