"""Training on svmlight files that are larger than memory."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.estimators.base import defaults_of, own_name
from fastsgd.estimators.stochastic import StochasticEstimator
from fastsgd.fitting import driver
from fastsgd.fitting.checkpoint import Checkpoint
from fastsgd.fitting.dataset import validation_in_memory
from fastsgd.fitting.stream import StreamData
from fastsgd.io._archive import FLOATS
from fastsgd.io._atomic import require_writable
from fastsgd.io._cache import RowCache
from fastsgd.io._cache_folder import open_cache
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File, listed
from fastsgd.solvers.progress import progress_bar

E = TypeVar("E")
Path = str | os.PathLike[str]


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
    multilabel: bool = False,
) -> E:
    """Fit an SGD, polynomial or FM estimator on svmlight text, in bounded memory.

    Parameters
    ----------
    estimator : estimator
        Fitted in place and returned. Its parameters mean what they do in `fit`.
    paths : path, open binary file, or a list of them
        Read as one file, whose rows may be in any order.
    cache_dir : path, optional
        Where the parsed rows are kept, to be used again while the files are unchanged. By default
        "fastsgd" in $XDG_CACHE_HOME or ~/.cache.
    checkpoint : path, optional
        A model file that is replaced after each epoch, and once a minute within one.
    resume : bool, default=False
        Go on from `checkpoint` if that exists, to the model that an unbroken fit gives.
    zero_based : bool or "auto", default="auto"
        Whether the text counts columns from 0. "auto" says so if any file uses column 0.
    n_features : int, optional
        The number of columns. By default the highest that occurs decides.
    dtype : {float64, float32}, default=float64
        Of the values and the weights.
    X_val, y_val : arrays, optional
        Rows in memory that are scored after each epoch, as in `fit`.
    multilabel : bool, default=False
        Whether each row has a list of labels, such as 1,3. They are whole numbers from 0.

    Examples
    --------
    >>> import io, tempfile, fastsgd
    >>> text = io.BytesIO(b"1 1:1\\n-1 2:1\\n" * 50)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model = fastsgd.fit_stream(fastsgd.SGDClassifier(), text, cache_dir=folder)
    >>> model.predict([[1, 0], [0, 1]])
    array([ 1., -1.])
    """
    sources, options = listed(paths), ReadOptions(n_features, dtype, multilabel, zero_based)
    fit_files(estimator, sources, options, cache_dir, checkpoint, resume, lambda _: (X_val, y_val))
    return estimator


def fit_files(
    estimator: Any,
    sources: Sequence[File],
    options: ReadOptions,
    cache_dir: Path | None,
    checkpoint: Path | None,
    resume: bool,
    load_validation: Callable[[RowCache], tuple[Any, Any]],
) -> int:
    """Gives the number of rows. `load_validation` can read the base and width off the cache."""
    if not isinstance(estimator, StochasticEstimator):
        raise TypeError(
            f"{type(estimator).__name__} needs all its rows in memory. Only fastsgd's SGD, "
            "polynomial and FM estimators can train on a stream."
        )
    if not sources:
        raise ValueError("There are no files to train on.")
    if options.dtype.name not in FLOATS:
        raise ValueError(f"dtype must be float32 or float64, not {options.dtype}.")
    if resume and checkpoint is None:
        raise ValueError("resume needs the checkpoint to resume from.")
    job, saver = estimator.__fastsgd_job__(), None
    if checkpoint is not None:
        own_name(estimator)
        require_writable(checkpoint, inputs=sources)
        saver = Checkpoint(checkpoint, resume, defaults_of(type(estimator)))
    with ExitStack() as stack:
        options = replace(options, n_jobs=estimator.n_jobs)
        with progress_bar(estimator.verbose, None, "B") as bar:
            cache = stack.enter_context(open_cache(sources, options, cache_dir, bar.update))
        held = validation_in_memory(*load_validation(cache))
        estimator.__fastsgd_fitted__ = driver.fit(job, StreamData(cache), held, checkpoint=saver)
    return cache.n_rows
