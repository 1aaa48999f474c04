"""Hands a job with its checked rows to the solver that its settings name."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastsgd.constants import LEAST_STOPPING_ROWS
from fastsgd.fitting.checkpoint import Checkpoint
from fastsgd.fitting.job import Job
from fastsgd.fitting.limits import require_room
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.scoring import validation_of
from fastsgd.models.expansion import Expansion
from fastsgd.models.function import RowFunction
from fastsgd.models.model import Model
from fastsgd.solvers.auto import fit as auto
from fastsgd.solvers.exact.blocks import fit_in_blocks
from fastsgd.solvers.exact.objective import ExactSettings
from fastsgd.solvers.exact.outputs import fit_exact
from fastsgd.solvers.kernel.fit import KernelSettings, fit_kernel
from fastsgd.solvers.order import TooFewGroups
from fastsgd.solvers.sgd import epochs
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import Batches, MemorySource, Source, SummedSource
from fastsgd.solvers.task import Outcome, Start, Task
from fastsgd.solvers.tree.fit import TreeSettings, fit_trees
from fastsgd.solvers.used_columns import UsedColumns


def solve(
    job: Job,
    reader: Reader,
    source: Source,
    held: Batches | None,
    start: Start,
    checkpoint: Checkpoint | None = None,
) -> Outcome:
    """`held` are rows to score after each epoch."""
    if isinstance(job.settings, TreeSettings):
        assert isinstance(source, MemorySource)
        return fit_trees(source.batch, job.criterion.loss_for(), job.settings, source.threads)
    if not isinstance(job.settings, SGDSettings):
        return _exactly(job, job.settings, reader, source, start)
    task = _task(job, job.settings, reader, source, held, start)
    if checkpoint:
        return epochs.fit(task, checkpoint.open(job, reader, task, held), checkpoint.write_if_due)
    if not isinstance(task.source, MemorySource):
        return epochs.fit(task)
    in_memory: Task[MemorySource] = task  # type: ignore[assignment]
    used, fit = UsedColumns.of(in_memory), auto.fit if job.planned else epochs.fit
    return used.widened(fit(used.narrowed(in_memory))) if used else fit(in_memory)


def _task(
    job: Job,
    settings: SGDSettings,
    reader: Reader,
    source: Source,
    held: Batches | None,
    start: Start,
) -> Task[Source]:
    """Holds out some rows, if early stopping needs them."""
    assert isinstance(reader.function, RowFunction)
    problem = job.criterion.problem(reader.labels.outputs)
    validation = validation_of(job, reader, held, source.threads) if held else None
    room = partial(require_room, job, reader, source.dtype, source.n_rows)
    task = Task(problem, reader.function, source, settings, start, validation, room=room)
    if not job.stops_early or (held and not settings.optional_stopping):
        return task
    without = replace(task, settings=replace(settings, stopping="objective"))
    if settings.optional_stopping and source.n_rows < LEAST_STOPPING_ROWS:
        return without
    try:
        kept, left_out = source.split(settings.validation_fraction, settings.seed)
    except TooFewGroups:
        if settings.optional_stopping:
            return without
        raise
    own = validation_of(job, reader, left_out, source.threads)
    return replace(
        task, source=kept, validation=validation or own, stopping_rows=validation and own
    )


def _exactly(
    job: Job, settings: ExactSettings, reader: Reader, source: Source, start: Start
) -> Outcome:
    problem, function = job.criterion.problem(reader.labels.outputs), reader.function
    if isinstance(settings, KernelSettings):
        assert isinstance(function, Expansion) and isinstance(source, MemorySource)
        function, solution = fit_kernel(problem, function, source, settings)
        solution.solvers.clear()
    else:
        assert isinstance(source, SummedSource)
        room = partial(require_room, job, reader, source.dtype, source.n_rows)
        if outcome := fit_in_blocks(problem, source, settings, start, room):
            return outcome
        room(None)
        solution = fit_exact(problem, source, settings, start)
    weights, intercept = solution.coefficients[:-1], solution.coefficients[-1].copy()
    return Outcome(
        Model(function, np.ascontiguousarray(weights), intercept),
        solution.history,
        solvers=solution.solvers,
        complaints=[solution.complaint] if solution.complaint else [],
        gap=float(solution.gap),
    )
