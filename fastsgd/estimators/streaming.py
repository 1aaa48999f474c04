"""Training on files that are larger than memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline

from fastsgd.core.row_data import RowData
from fastsgd.encoders.fields import adopt
from fastsgd.encoders.table.encoder import TableEncoder, settings_of, teach
from fastsgd.estimators.attributes import install
from fastsgd.estimators.base import job_of
from fastsgd.estimators.saving import pipeline_fields, steps_of
from fastsgd.estimators.stochastic import StochasticEstimator
from fastsgd.files.training import Path, Streaming, cached_text
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import validation_in_memory
from fastsgd.fitting.recipes import require_linear
from fastsgd.fitting.stream import StreamData
from fastsgd.io._dialect import Dialect
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File, listed

if TYPE_CHECKING:
    from fastsgd.encoders.table.files import TrainingFiles

E = TypeVar("E")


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
        The type of the values and the weights. For a table, the encoder's own dtype decides.
    X_val, y_val : arrays or tables, optional
        Rows in memory that are scored after each epoch, as in `fit`.
    target : str, optional
        A table's column of labels or amounts. Rows that have none are left out, with a warning.
    weight : str, optional
        A table's column of row weights.
    separator : str, optional
        The character between a table's cells. By default the header shows it.
    decimal : {".", ","}, default="."
        The decimal mark in a table.
    encoding : str, default="utf-8"
        The encoding of a table's text.
    multilabel : bool, default=False
        Whether each row has a list of labels, such as 1,3. In svmlight text they are whole
        numbers from 0. In a table they may be words, and the model then predicts sets.
    thousands : {",", ".", " ", "'", "_"}, optional
        The mark between the groups of a number's digits in a table, as in 1,200.
    quotes : bool, default=True
        Whether a table's cells may be quoted. Otherwise quotes are plain text.
    offset : str, optional
        A table's column that is added to the score of an SGD estimator. `X_val` must then be a
        table that holds it too.

    Examples
    --------
    >>> import io, tempfile, fastsgd
    >>> text = io.BytesIO(b"1 1:1\\n-1 2:1\\n" * 50)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model = fastsgd.fit_stream(fastsgd.SGDClassifier(), text, cache_dir=folder)
    >>> model.predict([[1, 0], [0, 1]])
    array([ 1., -1.])
    """
    sources, streaming = listed(paths), Streaming(cache_dir, checkpoint, resume)
    if not sources:
        raise ValueError("There are no files to train on.")
    dialect = Dialect(separator, decimal, encoding, thousands, quotes)
    if not isinstance(estimator, Pipeline):
        if (target, weight, offset, dialect) != (None, None, None, Dialect()):
            raise TypeError("A table needs an encoder. Pass make_pipeline(TableEncoder(), model).")
        options = ReadOptions(n_features, dtype, multilabel, zero_based)
        _fit_text(_streamable(estimator), sources, options, streaming, X_val, y_val)
        return estimator

    from fastsgd.encoders.table.files import TrainingFiles, list_columns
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
    _fit_tables(estimator, files, streaming, X_val, y_val)
    return estimator


def _fit_text(
    estimator: StochasticEstimator,
    sources: Sequence[File],
    options: ReadOptions,
    streaming: Streaming,
    X_val: Any,
    y_val: Any,
) -> None:
    job, checkpoint = job_of(estimator), streaming.checkpoint_of(estimator, sources)
    with cached_text(job, sources, options, streaming) as cache:
        held = validation_in_memory(X_val, RowData(y_val))
        install(estimator, driver.fit(job, StreamData(cache), held, checkpoint=checkpoint))


def _fit_tables(
    pipeline: Pipeline, files: "TrainingFiles", streaming: Streaming, X_val: Any, y_val: Any
) -> None:
    from fastsgd.encoders.table.files import text_column
    from fastsgd.encoders.table.frames import as_table
    from fastsgd.files.table_training import cached_tables

    encoder, estimator = steps_of(pipeline)
    job, validation = job_of(_streamable(estimator)), RowData(y_val)
    checkpoint = streaming.checkpoint_of(estimator, files.sources)
    if files.beside.offset is not None:
        require_linear(estimator, "An offset")
    draft = clone(encoder)  # So that a failure leaves both steps as they were.
    fitter = settings_of(draft) if isinstance(draft, TableEncoder) else draft
    with cached_tables(job, files, fitter, streaming) as data:
        if files.encoding is not None:
            teach(draft, files.encoding)
        if X_val is not None and files.beside.offset is not None:
            table = as_table(X_val)
            validation = replace(files.beside, weight=None).read(table, y_val)
            if files.encoding is None:
                others = {*table.names} & {files.target, *files.beside.names}
                X_val = np.asarray(table.column(text_column(table.without(others))), object)
        held = validation_in_memory(None if X_val is None else draft.transform(X_val), validation)
        if checkpoint:
            checkpoint.more = pipeline_fields(pipeline, draft)
        fitted = driver.fit(job, data, held, checkpoint=checkpoint)
    adopt(encoder, draft)
    install(estimator, fitted)


def _streamable(estimator: object) -> StochasticEstimator:
    if not isinstance(estimator, StochasticEstimator):
        raise TypeError(
            f"{type(estimator).__name__} needs all its rows in memory. Only fastsgd's SGD, "
            "polynomial and FM estimators can train on a stream."
        )
    return estimator
