"""Fits that could not finish, or hardly, are found out before they start."""

import math

import numpy as np

from fastsgd.core.memory import can_hold
from fastsgd.core.sparse_weights import sparse_bytes
from fastsgd.fitting.job import Job
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.warning import warn
from fastsgd.models.factorized import Factorized
from fastsgd.models.function import PredictionFunction, RowFunction
from fastsgd.models.linear import Linear
from fastsgd.models.polynomial import Polynomial
from fastsgd.solvers.kernel.fit import KernelSettings
from fastsgd.solvers.sgd.rules import new_learner
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import MemorySource, Source
from fastsgd.solvers.tree.fit import TreeSettings

ALWAYS_HELD = 1 << 26  # Bytes that are not worth asking the system about.
MANY_CLASSES = 1000
MANY_KERNEL_ROWS = 100_000


class TooLarge(MemoryError, ValueError):
    """Caught as a refusal like any other, or as the failed allocation that it forestalls."""


def check_size(job: Job, reader: Reader, source: Source) -> None:
    """For a fit on all the rows."""
    if isinstance(job.settings, TreeSettings):  # Its cost follows the non-zeros.
        return
    labels, n_rows = reader.labels, source.n_rows
    require_room(job, reader, source.dtype, n_rows, _least_in_blocks(job, reader, source))
    if not labels.multilabel_dtype and labels.outputs > max(MANY_CLASSES, n_rows / 4):
        warn(
            f"y has {labels.outputs:,} different labels in {n_rows:,} rows, and each gets a model "
            f"of its own, which may take very long. {_many_classes_advice(job)}"
        )
    exact_kernel = isinstance(job.settings, KernelSettings) and not job.settings.n_components
    if exact_kernel and n_rows > MANY_KERNEL_ROWS:
        warn(
            f"An exact kernel model of {n_rows:,} rows may take very long, as its time grows with "
            "their square. Set n_components, such as to 1000, for a time that grows with the rows."
        )


def _least_in_blocks(job: Job, reader: Reader, source: Source) -> float | None:
    """The bytes that a fit by blocks of outputs is sure to need. None if it cannot be one.

    Such a fit holds little but its model, and asks for more room as it finds that it needs it.
    """
    if not (isinstance(source, MemorySource) and isinstance(reader.function, Linear)):
        return None
    problem, columns = job.criterion.problem(reader.labels.outputs), source.n_columns
    if not problem.one_vs_rest or (job.stochastic and not job.planned):
        return None
    if problem.loss.margin is not None or problem.penalty.l1:  # Weights may be exactly 0.
        return 8 * columns
    if not job.stochastic:
        return None
    dense = columns * problem.outputs * source.dtype.itemsize
    return min(dense, sparse_bytes(source.n_stored * problem.outputs, columns, source.dtype))


def require_room(
    job: Job, reader: Reader, dtype: np.dtype, n_rows: int, n_bytes: float | None = None
) -> None:
    """By default, for a solver that holds all the weights."""
    function, outputs = reader.function, reader.labels.outputs
    if isinstance(job.settings, KernelSettings):
        count = min(job.settings.n_components or n_rows, n_rows)
        unit, mend = "rows", "Set a smaller n_components"
    elif isinstance(function, Polynomial):
        count, unit = function.n_weights, "buckets" if function.n_buckets else "monomials"
        mend = "Set a smaller n_buckets"
    else:
        count, unit = reader.schema.n_features, "columns"
        mend = "Drop rare columns or hash them into fewer"
    if isinstance(function, Factorized):
        mend += ", or lower n_factors"
    if job.stochastic and dtype != np.float32:
        mend += ", or pass X as float32"
    if outputs > 1:
        unit, mend = f"{unit} x {outputs:,} classes", f"{mend}, or merge rare classes"
    if n_bytes is None:
        n_bytes = count * _bytes_per_weight(job, function, outputs, dtype)
    if n_bytes > ALWAYS_HELD and not can_hold(int(n_bytes)):
        raise TooLarge(
            f"{job.owner} needs about {n_bytes / 1e9:,.1f} GB to train on {count:,} {unit}, which "
            f"is more memory than this process can have. {mend}."
            + f" {_many_classes_advice(job)}"
            * (outputs > MANY_CLASSES)
        )


def _bytes_per_weight(job: Job, function: PredictionFunction, outputs: int, dtype: np.dtype) -> int:
    """For all outputs: what the solver works in, and the model that is copied out of that."""
    if not (isinstance(job.settings, SGDSettings) and isinstance(function, RowFunction)):
        return 2 * 8 * outputs
    problem = job.criterion.problem(outputs)
    hollow = new_learner(problem, job.settings.rule, function, dtype, 0, _no_weights)
    kept = outputs * (1 + getattr(function, "n_factors", 0))
    return (math.prod(hollow.weights.shape[1:]) + kept) * dtype.itemsize


def _no_weights(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.zeros((0, *shape[1:]), dtype)


def _many_classes_advice(job: Job) -> str:
    name = job.owner.replace("Classifier", "Regressor")
    return (
        "LabelTreeClassifier, or --model label_tree, is made for so many classes. If y holds "
        f"amounts, use {'a regressor' if name == job.owner else name}."
    )
