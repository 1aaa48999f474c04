"""Every fit runs through here, whatever the estimator and wherever the rows lie."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from fastsgd.core.problem import Problem
from fastsgd.core.targets import require_weight
from fastsgd.core.threads import keeping_threads
from fastsgd.fitting.checkpoint import Checkpoint
from fastsgd.fitting.dataset import Dataset, Validation
from fastsgd.fitting.fitted import Fitted, Training, objective_parameters
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.limits import check_size
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.scoring import appoint_judge
from fastsgd.fitting.search import search_alpha
from fastsgd.fitting.warning import warn
from fastsgd.models.expansion import Expansion
from fastsgd.models.linear import Linear
from fastsgd.models.model import Model
from fastsgd.solvers.auto import fit as auto
from fastsgd.solvers.exact.outputs import fit_exact
from fastsgd.solvers.kernel.fit import fit_kernel
from fastsgd.solvers.progress import empty_history
from fastsgd.solvers.sgd import epochs
from fastsgd.solvers.sgd.epochs import Start
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import Batches, MemorySource, Source
from fastsgd.solvers.used_columns import UsedColumns

Result = tuple[Model, Training, list[str]]  # The last are the reasons not to trust the model.


def fit(
    job: Job,
    data: Dataset,
    validation: Validation | None = None,
    start: Start = (None, None),
    checkpoint: Checkpoint | None = None,
) -> Fitted:
    """`start` is the user's `coef_init` and `intercept_init`."""
    with keeping_threads():
        searches, job = job.searches, (job.at(1.0) if job.searches else job).seeded()
        reader, source = prepare(job, data)
        try:
            held = validation.held_out(reader, source) if validation else None
        except ValueError as error:
            raise ValueError(f"In X_val, y_val or sample_weight_val: {error}") from None
        if not searches:
            return train(job, reader, source, held, start, checkpoint)
        if checkpoint and (alpha := checkpoint.stored_alpha()):
            job, search = job.at(alpha), None
        else:
            job, search = search_alpha(job, reader, source, held, _solve)
        fitted = train(job, reader, source, held, start, checkpoint)
        return replace(fitted, training=replace(fitted.training, search=search))


def prepare(job: Job, data: Dataset) -> tuple[Reader, Source]:
    """Settles the columns and the classes, and checks the rows against them."""
    for notice in job.notices:
        warn(notice)
    schema = data.schema(job)
    labels = Labels() if job.regression else checked_classes(data.labels(job))
    function = job.function_type.of(job.parameters, schema.n_features)
    reader = Reader(job.owner, objective_parameters(job.parameters), schema, labels, function)
    source = data.source(job, reader)
    require_weight(source.typical.total_weight())
    check_size(job, reader, source.dtype, source.n_rows)
    return reader, source


def checked_classes(labels: Labels) -> Labels:
    if len(labels.classes) < 2:
        raise ValueError(f"At least 2 classes are needed, but y has 1 class: {labels.classes}.")
    return labels


def train(
    job: Job,
    reader: Reader,
    source: Source,
    held: Batches | None = None,
    start: Start = (None, None),
    checkpoint: Checkpoint | None = None,
) -> Fitted:
    if job.parameters.get("warm_start") and job.earlier.can_predict:
        start = starting_point(reader, start, job.earlier.model, job.parameters["fit_intercept"])
    else:
        start = starting_point(reader, start)
    model, training, complaints = _solve(job, reader, source, held, start, checkpoint)
    for complaint in complaints:
        warn(complaint, ConvergenceWarning)
    return Fitted(
        reader.schema, reader.labels, model, objective_parameters(job.parameters), training
    )


def _solve(
    job: Job,
    reader: Reader,
    source: Source,
    held: Batches | None,
    start: Start,
    checkpoint: Checkpoint | None = None,
) -> Result:
    problem = Problem.of(job.parameters, reader.labels.outputs)
    if job.stochastic:
        return _by_epochs(job, problem, reader, source, held, start, checkpoint)
    return _exactly(job, problem, reader.function, source, start)


def _by_epochs(
    job: Job,
    problem: Problem,
    reader: Reader,
    source: Source,
    held: Batches | None,
    start: Start,
    checkpoint: Checkpoint | None,
) -> Result:
    run, job = checkpoint.open(job, reader, source, held) if checkpoint else (None, job)
    settings = job.settings
    assert isinstance(settings, SGDSettings)
    if settings.stopping == "validation" and held is None:
        source, held = source.split(settings.validation_fraction, settings.seed)
    if held:
        appoint_judge(job, reader, held)
    function, used, plain = reader.function, None, start[0] is None and not (held and held.judge)
    if isinstance(function, Linear) and isinstance(source, MemorySource) and plain:
        used = UsedColumns.of(source.batch.rows)
    if used:
        source, held = used.narrowed(source), held and used.narrowed(held)
        function = Linear(source.n_columns)
    if job.automatic and isinstance(source, MemorySource):
        outcome = auto.fit(problem, source, settings, held, start)
    else:
        callbacks = [checkpoint.write_if_due] if checkpoint else []
        outcome = epochs.fit(problem, function, source, settings, held, start, run, callbacks)
    outcome = used.widened(outcome) if used else outcome
    return outcome.model, Training.of_epochs(outcome, settings.seed), list(outcome.complaints)


def _exactly(job: Job, problem: Problem, function: Any, source: Any, start: Start) -> Result:
    settings: Any = job.settings
    if isinstance(function, Expansion):
        function, solution = fit_kernel(problem, function, source, settings)
        solver = None
    else:
        solution = fit_exact(problem, source, settings, start)
        solver = "+".join(solution.solvers)
    coefficients = solution.coefficients
    model = Model(function, np.ascontiguousarray(coefficients[:-1]), coefficients[-1].copy())
    history = empty_history() | {"objective": solution.values, "seconds": solution.seconds}
    training = Training(history, len(solution.values), solver, float(solution.gap))
    return model, training, [solution.complaint] if solution.complaint else []


def starting_point(
    reader: Reader, given: Start, earlier: Model | None = None, with_intercept: bool = True
) -> Start:
    """Checked weights and intercept. The earlier model gives those that the user does not."""
    (coef, intercept), names = given, ["coef_init", "intercept_init"]
    if earlier is not None and coef is None:
        coef, names[0] = earlier.read_out().T, "The fitted coef_"
    if earlier is not None and intercept is None and with_intercept:
        intercept, names[1] = earlier.intercept, "The fitted intercept_"
    outputs = reader.labels.outputs
    coef = _checked_start(coef, (outputs, reader.schema.n_features), names[0])
    return None if coef is None else coef.T, _checked_start(intercept, (outputs,), names[1])


def _checked_start(value: Any, shape: tuple[int, ...], name: str) -> np.ndarray | None:
    """One output may leave out its axis."""
    if value is None:
        return None
    value = np.asarray(value.toarray() if sp.issparse(value) else value, np.float64)
    if value.shape != shape and (1, *value.shape) != shape:
        raise ValueError(f"{name} has shape {value.shape}, but this data needs {shape}.")
    if not np.isfinite(value).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return value.reshape(shape)
