"""The driver's other entry: one pass over a batch, from where earlier training stopped."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastsgd.core.row_data import is_offset
from fastsgd.core.targets import Batch
from fastsgd.fitting.arrivals import expected_classes, stages
from fastsgd.fitting.dataset import MemoryData
from fastsgd.fitting.fitted import Fitted, Training
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels, UnknownLabel
from fastsgd.fitting.limits import require_room
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.schema import OffsetSource
from fastsgd.fitting.start import starting_point
from fastsgd.models.function import RowFunction
from fastsgd.solvers.loop import Iteration, Loop
from fastsgd.solvers.progress import progress_bar
from fastsgd.solvers.sgd import divergence, growth, online
from fastsgd.solvers.sgd.learner import Learner, add_tallies
from fastsgd.solvers.sgd.rules import new_learner
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.sgd.undo import undoable


def partial_fit(job: Job, data: MemoryData, classes: Any = None) -> Fitted:
    """The history's objective leaves out the penalty, which would cost a pass over the columns."""
    earlier, blank, settings = job.earlier, not job.earlier.can_predict, job.settings
    assert isinstance(settings, SGDSettings)
    if blank and job.stops_early and not settings.optional_stopping:
        raise ValueError("early_stopping should be False with partial_fit.")
    job = _with_chosen_alpha(job)
    announced, reader, batch = _read(job, data, classes)
    if not (blank or len(batch.counted)):
        return earlier
    seed = job.seed() if earlier.training.seed is None else earlier.training.seed
    grown = reader.schema is not earlier.schema or reader.labels is not earlier.labels
    if grown or earlier.training.learner is None:
        require_room(job, reader, batch.rows.dtype, batch.rows.n_rows)

    in_order, known, tallies, loss = not settings.sampling, earlier.labels, [], None
    if blank:  # In the stored order, a class starts at its first row.
        known = next(stages(announced, reader.labels, batch, in_order))[0]
    learner = _learner(job, reader, known, seed, batch.rows.dtype)
    if grown and reader.function != learner.function:
        growth.add_columns(learner, reader.schema.n_features)
    batch = batch.of_rows(online.begin_batch(learner, batch.counted, settings.sampling, seed))
    with (
        undoable(learner, batch.rows) as touched,
        progress_bar(settings.verbose, len(batch.counted), "rows") as bar,
    ):
        loop: Loop[Learner] = Loop(1, bar, counts_rows=True)
        for labels, part in stages(announced, reader.labels, batch, in_order):
            if labels is not known and len(labels.array) > len(known.array):
                places = np.searchsorted(labels.array, known.array)
                growth.add_classes(learner, job.criterion.problem(labels.outputs), places)
            known = labels
            tallies.append(online.train(learner, part, loop.advance))
        if (tally := add_tallies(tallies))["weight"]:
            divergence.check_batch(learner, touched, batch.targets, tally)
            loop.run([Iteration(learner, loss := tally["loss"] / tally["weight"])])
    training = Training(
        loop.history, loop.count, "sgd", t=learner.clock["rows"] + 1, seed=seed, learner=learner,
        lacks_penalty=True, progressive_loss=loss, search=earlier.training.search,
    )  # fmt: skip
    model = learner.model(lazy=True)
    return Fitted(reader.schema, reader.labels, model, reader.criterion, training)


def _with_chosen_alpha(job: Job) -> Job:
    if not job.searches:
        return job
    if job.earlier.criterion is None:
        raise ValueError(
            "alpha='auto' needs all the rows, so partial_fit cannot start with it. Call fit first, "
            "or set a number."
        )
    return job.at(job.earlier.criterion.alpha)


def _read(job: Job, given: MemoryData, classes: Any) -> tuple[Labels, Reader, Batch]:
    """The classes that are known before the batch; a reader of all of it; and the checked batch."""
    earlier, data = job.earlier, given.data
    if earlier.can_predict:
        schema = earlier.schema.widened(given.X, job.owner) if job.grow else earlier.schema
        X = schema.matrix(given.X, job.owner, job.grow)
        schema.expect_offset(data.offset, job.owner)
        if not schema.offset and is_offset(data.offset):
            schema = replace(schema, offset=OffsetSource())
    else:
        schema, X = given.schema(job), given.X
    announced = labels = earlier.labels
    if not job.regression:
        announced, labels = expected_classes(job, data.y, classes)
    reader, trained = Reader.of(job, schema, labels), earlier.training.learner
    if job.grow and isinstance(weights := reader.criterion.class_weight, dict):
        weights = dict.fromkeys(labels.array.tolist(), 1.0) | weights  # It may name later classes.
        reader = replace(reader, criterion=replace(reader.criterion, class_weight=weights))
    try:
        batch = reader.batch(X, data, trained.weights.dtype if trained else None)
    except UnknownLabel as error:
        can_grow = job.grow is False and not labels.multilabel_dtype
        raise ValueError(f"{error}{' Set grow=True to take it.' * can_grow}") from None
    return announced, reader, batch


def _learner(job: Job, reader: Reader, labels: Labels, seed: int, dtype: np.dtype) -> Learner:
    """One that starts from the fitted model, in its shape, however the estimator came by that."""
    earlier, function, problem = job.earlier, reader.function, job.criterion.problem(labels.outputs)
    if earlier.can_predict and reader.schema.n_features != earlier.schema.n_features:
        function = earlier.model.function
    assert isinstance(function, RowFunction) and isinstance(job.settings, SGDSettings)
    if not earlier.can_predict:
        return new_learner(problem, job.settings.rule, function, dtype, seed)
    model, trained = earlier.model, earlier.training.learner
    learner = online.successor(trained, problem, job.settings.rule, function)
    if learner is None:
        learner = new_learner(problem, job.settings.rule, function, dtype, seed)
        learner.inherit((earlier.training.t or 1.0) - 1)
    elif trained and not online.is_edited(model, trained):
        return learner
    if function.editable:
        as_fitted = replace(reader, schema=earlier.schema, labels=labels)
        start = starting_point(as_fitted, (None, None), model)
        assert start.intercept is not None
        learner.start_from(start.array(), start.intercept)
    else:
        learner.intercepts[0] += model.intercept - learner.intercept()
    return learner
