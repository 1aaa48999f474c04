"""The driver's other entry: one pass over a batch, from where earlier training stopped."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastsgd.core.problem import Problem
from fastsgd.fitting.dataset import MemoryData
from fastsgd.fitting.driver import checked_classes, starting_point
from fastsgd.fitting.fitted import Fitted, Training, objective_parameters
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.limits import require_room
from fastsgd.fitting.reader import Reader, require_targets
from fastsgd.fitting.schema import Schema
from fastsgd.fitting.warning import warn
from fastsgd.solvers.sgd import online
from fastsgd.solvers.sgd.epochs import Outcome
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.sgd.rules import new_learner
from fastsgd.solvers.sgd.settings import SGDSettings


def partial_fit(job: Job, data: MemoryData, classes: Any = None) -> Fitted:
    for notice in job.notices:
        warn(notice)
    earlier, blank = job.earlier, not job.earlier.can_predict
    if blank and job.parameters["early_stopping"]:
        raise ValueError("early_stopping should be False with partial_fit.")
    if blank:
        schema, X = Schema.of(data.X, job.owner)
    else:
        schema, X = earlier.schema, earlier.schema.matrix(data.X, job.owner)
    labels = Labels() if job.regression else _expected_classes(job, data.y, classes)
    function = job.function_type.of(job.parameters, schema.n_features)
    reader = Reader(job.owner, objective_parameters(job.parameters), schema, labels, function)
    trained = earlier.training.learner
    batch = reader.batch(X, data.y, data.sample_weight, trained and trained.weights.dtype)
    if not (blank or len(batch.counted)):
        return earlier
    if trained is None:
        require_room(job, reader, batch.rows.dtype, batch.rows.n_rows)

    settings = job.seeded(earlier.training.seed).settings
    assert isinstance(settings, SGDSettings)
    learner = _learner(job, reader, settings, batch.rows.dtype)
    for complaint in online.off_center_complaints(learner, batch) if blank else ():
        warn(complaint, ConvergenceWarning)
    history = online.fit_batch(learner, batch, settings)
    outcome = Outcome(learner.model(lazy=True), history, learner.clock["rows"], learner=learner)
    training = replace(Training.of_epochs(outcome, settings.seed), lacks_penalty=True)
    return Fitted(schema, labels, outcome.model, reader.parameters, training)


def _expected_classes(job: Job, y: Any, classes: Any) -> Labels:
    known = job.earlier.labels if job.earlier.can_predict else Labels()
    if job.balances_classes and known.counts is None:
        raise ValueError(
            "class_weight='balanced' is not supported for partial_fit, which cannot count the "
            "classes ahead. Pass a dict of weights, such as from compute_class_weight."
        )
    if known.classes is None:
        multilabel = np.shape(y)[1:] not in ((), (1,))
        if classes is None and not multilabel:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        require_targets(job.owner, y)
        return checked_classes(Labels.of(y if multilabel else classes))
    listed = classes is not None and not known.multilabel_dtype
    if listed and not np.array_equal(np.unique(classes), known.classes):
        raise ValueError(f"classes={classes} differs from the earlier classes {known.classes}.")
    return known


def _learner(job: Job, reader: Reader, settings: SGDSettings, dtype: np.dtype) -> Learner:
    """One that starts from the fitted model, however the estimator came by that."""
    earlier, model = job.earlier, job.earlier.model
    layout = Problem.of(job.parameters, reader.labels.outputs), settings.rule, reader.function
    if not earlier.can_predict:
        return new_learner(*layout, dtype, settings.seed)
    learner = online.successor(earlier.training.learner, *layout)
    if learner is None:
        learner = new_learner(*layout, dtype, settings.seed)
        learner.inherit((earlier.training.t or 1.0) - 1)
    elif earlier.training.learner and not online.is_edited(model, earlier.training.learner):
        return learner
    if reader.function.editable:
        weights, intercept = starting_point(reader, (None, None), model)
        assert intercept is not None
        learner.start_from(weights, intercept)
    else:
        learner.intercepts[0] += model.intercept - learner.intercept()
    return learner
