"""Every fit runs through here, whatever the estimator and wherever the rows lie."""

import warnings
from contextlib import suppress
from dataclasses import replace

from fastsgd.core.sparse_weights import smallest
from fastsgd.core.targets import require_weight
from fastsgd.core.threads import keeping_threads
from fastsgd.fitting.checkpoint import Checkpoint
from fastsgd.fitting.dataset import Dataset, HeldOut
from fastsgd.fitting.fitted import Fitted, Training
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.limits import check_size
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.search import Choice, search_alpha
from fastsgd.fitting.solve import solve
from fastsgd.fitting.start import Given, starting_point
from fastsgd.fitting.warning import warn
from fastsgd.models.linear import Linear
from fastsgd.solvers.source import Batches, Source
from fastsgd.solvers.task import Start

LEAST_UNASKED_ROWS = 20  # With fewer, no search is made unless it is asked for.


def fit(
    job: Job,
    data: Dataset,
    validation: HeldOut | None = None,
    given: Given = (None, None),
    checkpoint: Checkpoint | None = None,
) -> Fitted:
    with keeping_threads():
        job = job.seeded()
        reader, source = prepare(job, data)
        held = _held_out(validation, reader, source) if validation else None
        job = checkpoint.settled(job) if checkpoint else job
        chosen = _searched(job, reader, source, held) if job.searches else Choice(job)
        fitted = train(chosen.job, reader, source, held, given, checkpoint, chosen.start)
        return replace(fitted, training=replace(fitted.training, search=chosen.scores))


def prepare(job: Job, data: Dataset) -> tuple[Reader, Source]:
    """Settles the columns and the classes, and checks the rows against them."""
    schema = data.schema(job)
    labels = Labels() if job.regression else data.labels(job).checked()
    reader = Reader.of(job, schema, labels)
    source = data.source(job, reader)
    require_weight(source.typical.total_weight())
    check_size(job, reader, source)
    return reader, source


def train(
    job: Job,
    reader: Reader,
    source: Source,
    held: Batches | None = None,
    given: Given = (None, None),
    checkpoint: Checkpoint | None = None,
    head_start: Start | None = None,
) -> Fitted:
    """One fit at the job's alpha. A search's `head_start` replaces the start that was asked for."""
    earlier = job.earlier.model if job.warm_start and job.earlier.can_predict else None
    start = starting_point(reader, given, earlier, job.criterion.fit_intercept)
    outcome = solve(job, reader, source, held, head_start or start, checkpoint)
    for complaint in outcome.complaints:
        warn(complaint, job.convergence_warning)
    model = outcome.model
    # A learner is dense itself.
    if isinstance(model.function, Linear) and not (outcome.learner or outcome.is_compact):
        model = replace(model, weights=smallest(model.held()))
    training = Training.of(outcome, job.settings.seed if job.stochastic else None)
    return Fitted(reader.schema, reader.labels, model, job.criterion.frozen(), training)


def _searched(job: Job, reader: Reader, source: Source, held: Batches | None) -> Choice:
    if job.fallback_alpha is None:
        return search_alpha(job, reader, source, held)
    if source.n_rows >= LEAST_UNASKED_ROWS:
        with suppress(ValueError, MemoryError), warnings.catch_warnings(action="ignore"):
            return search_alpha(job, reader, source, None)
    return Choice(job.at(job.fallback_alpha))


def _held_out(validation: HeldOut, reader: Reader, source: Source) -> Batches:
    try:
        if reader.schema.offset and not validation.has_offset:
            raise ValueError("The training rows have an offset, but these have none.")
        return validation.held_out(reader, source)
    except ValueError as error:
        raise ValueError(f"In X_val, y_val, sample_weight_val or offset_val: {error}") from None
