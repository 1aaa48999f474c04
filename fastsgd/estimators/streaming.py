"""Training on files that are larger than memory."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline

from fastsgd.core.row_data import RowData
from fastsgd.encoders.fields import Encoder, adopt
from fastsgd.encoders.table.encoder import TableEncoder, settings_of, teach
from fastsgd.estimators.attributes import install
from fastsgd.estimators.base import job_of
from fastsgd.estimators.saving import pipeline_fields, steps_of
from fastsgd.estimators.stochastic import StochasticEstimator
from fastsgd.fitting import driver
from fastsgd.fitting.checkpoint import Checkpoint
from fastsgd.fitting.dataset import validation_in_memory
from fastsgd.fitting.job import Job
from fastsgd.fitting.recipes import defaults_of, own_name, parameters_of, require_linear
from fastsgd.fitting.schema import OffsetSource
from fastsgd.fitting.stream import StreamData
from fastsgd.io._archive import FLOATS
from fastsgd.io._atomic import require_writable
from fastsgd.io._cache import RowCache
from fastsgd.io._cache_folder import open_cache
from fastsgd.io._dialect import Dialect
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File, listed
from fastsgd.solvers.progress import progress_bar

if TYPE_CHECKING:
    from fastsgd.encoders.table.files import TrainingFiles

E = TypeVar("E")
Path = str | os.PathLike[str]
Validation = tuple[Any, RowData]  # X as the user gave it, or None.


def fit_stream(
    estimator: E,
    paths: File | Sequence[File],
    *,
    cache_dir: Path | None = None,
    checkpoint: Path | None = None,
    resume: bool = False,
    zero_based: bool | Literal["auto"] = "auto",
    n_features: int | None = None,
    dtype: DTypeLike = np.float64,
    X_val: Any = None,
    y_val: Any = None,
    target: str | None = None,
    weight: str | None = None,
    separator: str | None = None,
    decimal: str = ".",
    encoding: str = "utf-8",
    multilabel: bool = False,
    thousands: str | None = None,
    quotes: bool = True,
    offset: str | None = None,
) -> E:
    """Fit an SGD, polynomial or FM estimator on svmlight text or on tables, in bounded memory.

    Parameters
    ----------
    estimator : estimator, or Pipeline of an encoder and an estimator
        Fitted in place and returned. Its parameters mean what they do in `fit`. A Pipeline reads
        CSV, TSV or Parquet tables, and a vectorizer in it reads their one column of text.
    paths : path, open binary file, or a list of them
        Read as one file, whose rows may be in any order.
    cache_dir : path, optional
        Where the parsed rows are kept; those of svmlight text are used again while the files are
        unchanged. By default "fastsgd" in $XDG_CACHE_HOME or ~/.cache.
    checkpoint : path, optional
        A model file that is replaced after each epoch, and once a minute within one.
    resume : bool, default=False
        Go on from `checkpoint` if that exists, to the model that an unbroken fit gives.
    zero_based : bool or "auto", default="auto"
        Whether the text counts columns from 0. "auto" says so if any file uses column 0.
    n_features : int, optional
        The number of columns. By default the highest that occurs decides.
    dtype : {float64, float32}, default=float64
        Of the values and the weights. For a table, the encoder's own dtype decides.
    X_val, y_val : arrays or tables, optional
        Rows in memory that are scored after each epoch, as in `fit`.
    target : str, optional
        A table's column of labels or amounts. Rows that have none are left out, with a warning.
    weight : str, optional
        A table's column of row weights.
    separator : str, optional
        Between a table's cells. By default the header shows it.
    decimal : {".", ","}, default="."
        The decimal mark in a table.
    encoding : str, default="utf-8"
        Of a table's text.
    multilabel : bool, default=False
        Whether each row has a list of labels, such as 1,3. In svmlight text they are whole
        numbers from 0. In a table they may be words, and the model then predicts sets.
    thousands : {",", ".", " ", "'", "_"}, optional
        The mark between the groups of a number's digits in a table, as in 1,200.
    quotes : bool, default=True
        Whether a table's cells may be quoted. Otherwise quotes are plain text.
    offset : str, optional
        A table's column that is added to the score of an SGD estimator. `X_val` holds it too.

    Examples
    --------
    >>> import io, tempfile, fastsgd
    >>> text = io.BytesIO(b"1 1:1\\n-1 2:1\\n" * 50)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model = fastsgd.fit_stream(fastsgd.SGDClassifier(), text, cache_dir=folder)
    >>> model.predict([[1, 0], [0, 1]])
    array([ 1., -1.])
    """
    sources, caching = listed(paths), Caching(cache_dir, checkpoint, resume)
    if not sources:
        raise ValueError("There are no files to train on.")
    dialect = Dialect(separator, decimal, encoding, thousands, quotes)
    if not isinstance(estimator, Pipeline):
        if (target, weight, offset, dialect) != (None, None, None, Dialect()):
            raise TypeError("A table needs an encoder. Pass make_pipeline(TableEncoder(), model).")
        options = ReadOptions(n_features, dtype, multilabel, zero_based)
        fit_text(estimator, sources, options, caching, lambda _: (X_val, RowData(y_val)))
        return estimator

    from fastsgd.encoders.table.files import TrainingFiles, list_columns
    from fastsgd.encoders.table.frames import as_table
    from fastsgd.encoders.table.row_columns import RowColumns

    if n_features is not None or zero_based != "auto":
        raise ValueError("n_features and zero_based are for svmlight text, not tables.")
    if multilabel and not is_classifier(estimator):
        raise ValueError("multilabel=True needs a classifier.")
    if target is None:
        raise ValueError(f"Name the target with target=. {list_columns(sources, dialect)}")
    if not isinstance(offset, str | None):
        raise TypeError(f"offset must be the name of a column, not {type(offset).__name__}.")
    beside = RowColumns(weight, offset)
    files = TrainingFiles(
        sources,
        dialect,
        target,
        beside,
        is_classifier(estimator),
        label_separator="," if multilabel else None,
    )

    def encode_validation(encoder: Encoder, classes: np.ndarray | None) -> Validation:
        if X_val is None or offset is None or not isinstance(encoder, TableEncoder):
            return None if X_val is None else encoder.transform(X_val), RowData(y_val)
        return encoder.transform(X_val), RowColumns(None, offset).read(as_table(X_val), y_val)

    fit_tables(estimator, files, caching, encode_validation)
    return estimator


@dataclass(frozen=True)
class Caching:
    cache_dir: Path | None
    checkpoint: Path | None
    resume: bool


def fit_text(
    estimator: Any,
    sources: Sequence[File],
    options: ReadOptions,
    caching: Caching,
    load_validation: Callable[[RowCache], Validation],
) -> int:
    """Gives the number of rows. `load_validation` can read the base and width off the cache."""
    if options.dtype.name not in FLOATS:
        raise ValueError(f"dtype must be float32 or float64, not {options.dtype}.")
    job, saver = _prepare(estimator, sources, caching)
    with ExitStack() as stack:
        options = replace(options, n_jobs=estimator.n_jobs)
        with progress_bar(estimator.verbose, None, "B") as bar:
            cache = stack.enter_context(open_cache(sources, options, caching.cache_dir, bar.update))
        held = validation_in_memory(*load_validation(cache))
        install(estimator, driver.fit(job, StreamData(cache), held, checkpoint=saver))
    return cache.n_rows


def fit_tables(
    pipeline: Pipeline,
    files: "TrainingFiles",
    caching: Caching,
    load_validation: Callable[[Encoder, np.ndarray | None], Validation],
    fallback_alpha: float | None = None,
) -> int:
    """Gives the number of rows. `load_validation` is given the fitted encoder and the classes."""
    encoder, estimator = steps_of(pipeline)
    job, saver = _prepare(estimator, files.sources, caching)
    job, offset = replace(job, fallback_alpha=fallback_alpha), None
    if files.beside.offset is not None:
        require_linear(estimator, "An offset")
        offset = OffsetSource(files.beside.offset, files.beside.exposure)
    draft = clone(encoder)  # So that a failure leaves both steps as they were.
    with ExitStack() as stack:
        with progress_bar(estimator.verbose, None, "B") as bar:
            fitter = settings_of(draft) if isinstance(draft, TableEncoder) else draft
            cache = stack.enter_context(files.cached(fitter, caching.cache_dir, bar.update))
        if files.encoding is not None:
            teach(draft, files.encoding)
        held = validation_in_memory(*load_validation(draft, cache.classes))
        if saver:
            saver.more = pipeline_fields(pipeline, draft)
        fitted = driver.fit(
            job, StreamData(cache, offset, files.label_separator), held, checkpoint=saver
        )
    adopt(encoder, draft)
    install(estimator, fitted)
    return cache.n_rows


def _prepare(
    estimator: Any, sources: Sequence[File], caching: Caching
) -> tuple[Job, Checkpoint | None]:
    """Refuses what it can before any file is read."""
    if not isinstance(estimator, StochasticEstimator):
        raise TypeError(
            f"{type(estimator).__name__} needs all its rows in memory. Only fastsgd's SGD, "
            "polynomial and FM estimators can train on a stream."
        )
    job = job_of(estimator)
    if caching.checkpoint is None:
        if caching.resume:
            raise ValueError("resume needs the checkpoint to resume from.")
        return job, None
    own_name(estimator)
    require_writable(caching.checkpoint, inputs=sources)
    parameters, defaults = parameters_of(estimator), defaults_of(type(estimator))
    return job, Checkpoint(caching.checkpoint, caching.resume, parameters, defaults)
