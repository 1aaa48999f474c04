"""Training on svmlight files that are larger than memory."""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.base import require_weight
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.labels import require_whole
from fastsgd.estimators.saving.checkpoint import Checkpoint
from fastsgd.estimators.stochastic import StochasticEstimator, warn_if_off_center
from fastsgd.io._archive import FLOATS
from fastsgd.io._atomic import require_writable
from fastsgd.io._cache import RowCache
from fastsgd.io._cache_folder import open_cache
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File
from fastsgd.solvers import epochs
from fastsgd.solvers.blocks import BlockSource, sample_block, spread_sample
from fastsgd.solvers.learner import Learner
from fastsgd.solvers.progress import progress_bar
from fastsgd.solvers.validation import Validation

E = TypeVar("E")
Path = str | os.PathLike[str]

SAMPLED_TARGETS = 1 << 17  # They set where the intercept starts, and the units of the steps.
MOST_CLASSES = 1 << 16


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
    resume : bool
        Go on from `checkpoint` if that exists, to the model that an unbroken fit gives.
    zero_based, n_features, dtype
        As in `load_svmlight`, but for all the files together; `dtype` is float32 or float64.
    X_val, y_val
        As in `fit`.
    """
    several = isinstance(paths, Iterable) and not (isinstance(paths, str) or hasattr(paths, "read"))
    sources: Any = list(paths) if several else [paths]  # type: ignore[arg-type]
    options = ReadOptions(n_features, dtype, zero_based=zero_based)
    fit_files(estimator, sources, options, cache_dir, checkpoint, resume, lambda *_: (X_val, y_val))
    return estimator


def fit_files(
    estimator: Any,
    sources: Sequence[File],
    options: ReadOptions,
    cache_dir: Path | None,
    checkpoint: Path | None,
    resume: bool,
    load_validation: Callable[[bool, int], tuple[Any, Any]],
) -> int:
    """Gives the number of rows. `load_validation` is told the base and width that were settled."""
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
    if checkpoint is not None:
        require_writable(checkpoint, inputs=sources)
    with estimator._changing() as draft, ExitStack() as stack:
        options = replace(options, n_jobs=draft.n_jobs)
        with progress_bar(draft.verbose, None, "B") as bar:
            cache = stack.enter_context(open_cache(sources, options, cache_dir, bar.update))
        given = load_validation(cache.zero_based, cache.n_features)
        draft._conclude(_train(draft, cache, given, checkpoint, resume))
    return cache.n_rows


def _train(
    draft: StochasticEstimator,
    cache: RowCache,
    given: tuple[Any, Any],
    checkpoint_path: Path | None,
    resume: bool,
) -> epochs.Outcome:
    typical = (_learn_classes if isinstance(draft, Classifier) else _sample_targets)(draft, cache)
    require_weight(typical)
    draft._draw_seed()
    pattern, learner, start = _start_on_sample(draft, cache)
    read_rows = partial(_read_rows, draft, pattern.dtype)
    source = BlockSource(cache, read_rows, partial(_read_targets, draft), typical)
    validation = draft._read_validation(pattern, *given, None)

    checkpoint = course = None
    if checkpoint_path is not None:
        data = f"{cache.digest}/{_digest(validation)}"
        checkpoint = Checkpoint(checkpoint_path, draft, data, source.n_blocks)
    if checkpoint and resume and os.path.exists(checkpoint.path):
        course, draft._seed = checkpoint.read()

    plan = draft._plan()
    if plan.stopping == "validation" and validation is None:
        held = source.hold_out(plan.validation_fraction, plan.seed)
        validation = draft._read_validation(pattern, *held, None)
    course = course or epochs.begin(learner, source, plan, start)
    if checkpoint is None:
        return epochs.train(course, source, plan, validation)
    return epochs.train(course, source, plan, validation, checkpoint.write_if_due)


def _start_on_sample(
    draft: StochasticEstimator, cache: RowCache
) -> tuple[Rows, Learner, epochs.Start]:
    """Does what `fit` does with X before it trains. Of the rows, keeps only the width and dtype."""
    X, labels = sample_block(cache)
    rows = _read_rows(draft, None, draft._read_matrix(X, reset=True), draft._threads)
    targets, draft._zero_based = _read_targets(draft, labels), cache.zero_based
    pattern = Rows.none(rows.n_columns, rows.dtype)
    learner = draft._new_learner(rows, targets)
    warn_if_off_center(learner, rows, targets, stacklevel=5)
    return pattern, learner, draft._start(rows, targets)


def _read_rows(
    estimator: StochasticEstimator, dtype: np.dtype | None, X: Any, threads: int
) -> Rows:
    try:
        return estimator._training_rows(X, dtype, threads)
    except ValueError as error:
        raise ValueError(f"With X as a block of mixed rows: {error}") from None


def _read_targets(estimator: StochasticEstimator, labels: np.ndarray) -> Targets:
    return estimator._read_targets(labels, None, len(labels))


def _learn_classes(classifier: Any, cache: RowCache) -> Targets:
    """Sets the classes. Gives one target for each, which weighs as much as all its rows."""
    classes, counts = np.empty(0), np.empty(0, np.int64)
    for first_row, labels in cache.labels():
        require_whole(labels, first_row)
        found, found_counts = np.unique(labels, return_counts=True)
        classes, places = np.unique(np.append(classes, found), return_inverse=True)
        counts = np.bincount(places, np.append(counts, found_counts)).astype(np.int64)
        if len(classes) > MOST_CLASSES:
            raise ValueError(f"There are more than {MOST_CLASSES:,} classes. Use a regressor.")
    # Repeated, or scikit-learn would take a y whose labels all differ for a regression target.
    classifier._learn_classes(np.repeat(classes, 3))
    if classifier.class_weight == "balanced":
        classifier._class_counts = counts
    targets = classifier._read_targets(classes, counts, len(classes))
    if np.count_nonzero(targets.weights) == 1:
        raise ValueError("At least 2 classes are needed, but only 1 class has any weight.")
    return targets


def _sample_targets(regressor: Any, cache: RowCache) -> Targets:
    """Checks all the targets, and gives an even sample."""
    chosen, parts = spread_sample(cache.n_rows, SAMPLED_TARGETS, 0), []
    for first_row, labels in cache.labels():
        try:
            _read_targets(regressor, labels)
        except ValueError as error:
            raise ValueError(f"Counting from row {first_row}: {error}") from None
        low, high = np.searchsorted(chosen, [first_row, first_row + len(labels)])
        parts.append(labels[chosen[low:high] - first_row])
    return _read_targets(regressor, np.concatenate(parts))


def _digest(validation: Validation | None) -> str:
    if validation is None:
        return ""
    rows = validation.rows
    arrays = rows.offsets.astype(np.int64), rows.columns, rows.values, validation.targets.values
    return "-".join(f"{zlib.crc32(array.data):x}" for array in arrays)
