"""Training on svmlight text or .npz, and what all the routes of training share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastsgd.core.row_data import RowData
from fastsgd.files.batch import Batch, require_rows, stacked, text_sources
from fastsgd.files.npz import is_npz, load_npz
from fastsgd.files.numbers import NumberInput
from fastsgd.fitting import driver, recipes
from fastsgd.fitting.checkpoint import Checkpoint
from fastsgd.fitting.dataset import Dataset, MemoryData
from fastsgd.fitting.job import Job
from fastsgd.fitting.labels import require_whole
from fastsgd.fitting.saved import Saved
from fastsgd.fitting.stream import StreamData
from fastsgd.io._archive import FLOATS
from fastsgd.io._atomic import require_writable
from fastsgd.io._cache import RowCache
from fastsgd.io._cache_folder import open_cache
from fastsgd.io._label_sets import MOST_LABELS, MOST_TREE_LABELS, label_flags
from fastsgd.io._load import load_files
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File
from fastsgd.solvers.progress import progress_bar

Path = str | os.PathLike[str]


class Trained(NamedTuple):
    saved: Saved
    n_rows: int
    validation: Batch | None  # In the model's columns.


class Streaming(NamedTuple):
    """Where a fit in bounded memory keeps its rows and its progress."""

    cache_dir: Path | None
    checkpoint: Path | None
    resume: bool

    def checkpoint_of(self, recipe: recipes.Recipe, sources: Sequence[File]) -> Checkpoint | None:
        """Refuses what it can before any file is read."""
        if self.checkpoint is None:
            if self.resume:
                raise ValueError("resume needs the checkpoint to resume from.")
            return None
        recipes.own_name(recipe)
        require_writable(self.checkpoint, inputs=sources)
        parameters, defaults = recipes.parameters_of(recipe), recipes.defaults_of(type(recipe))
        return Checkpoint(self.checkpoint, self.resume, parameters, defaults)


@dataclass(frozen=True)
class NumberFiles:
    """svmlight text or .npz to train on. What the user has not said is None."""

    names: Sequence[str]
    valid: Sequence[str] = ()  # Files that are only scored.
    n_features: int | None = None
    dtype: str | None = None
    zero_based: bool | None = None
    multilabel: bool = False
    n_jobs: int | None = None

    def options(self) -> ReadOptions:
        if is_npz(self.names) and (self.n_features is not None or self.dtype):
            raise ValueError("--n-features and --dtype are for text: an .npz has its own.")
        base = self.zero_based
        return ReadOptions(
            self.n_features,
            self.dtype or "float64",
            self.multilabel,
            "auto" if base is None else base,
            n_jobs=self.n_jobs,
        )

    def require_text(self, option: str) -> None:
        if is_npz(self.names):
            raise ValueError(f"{option} reads svmlight text: an .npz can only be loaded whole.")

    def validation(self, columns: NumberInput) -> Batch | None:
        if not self.valid:
            return None
        return stacked(columns.batches(self.valid, self.zero_based, self.n_jobs), self.valid)


def fit_numbers(
    recipe: recipes.Recipe, job: Job, files: NumberFiles, streaming: Streaming | None = None
) -> Trained:
    data: Dataset
    with ExitStack() as stack:
        if streaming:
            files.require_text("--stream")
            sources = text_sources(files.names)
            checkpoint = streaming.checkpoint_of(recipe, sources)
            cache = stack.enter_context(cached_text(job, sources, files.options(), streaming))
            columns = NumberInput(cache.n_features, cache.zero_based, bool(cache.n_labels))
            data, n_rows = StreamData(cache), cache.n_rows
        else:
            rows, columns = _loaded(recipe, job, files)
            data, n_rows, checkpoint = MemoryData(*rows), rows.n_rows, None
        validation = files.validation(columns)
        fitted = driver.fit(job, data, held_out(job, validation), checkpoint=checkpoint)
    return Trained(
        Saved(
            recipe, replace(fitted, schema=replace(fitted.schema, zero_based=columns.zero_based))
        ),
        n_rows,
        validation,
    )


def held_out(job: Job, validation: Batch | None) -> MemoryData | None:
    """Only a fit by epochs scores rows as it goes."""
    return MemoryData(*validation) if validation and job.stochastic else None


@contextmanager
def cached_text(
    job: Job, sources: Sequence[File], options: ReadOptions, streaming: Streaming
) -> Iterator[RowCache]:
    if options.dtype.name not in FLOATS:
        raise ValueError(f"dtype must be float32 or float64, not {options.dtype}.")
    options, folder = replace(options, n_jobs=job.n_jobs), streaming.cache_dir
    with ExitStack() as stack:
        with progress_bar(job.settings.verbose, None, "B") as bar:
            cache = stack.enter_context(open_cache(sources, options, folder, bar.update))
        yield cache


def _loaded(recipe: recipes.Recipe, job: Job, files: NumberFiles) -> tuple[Batch, NumberInput]:
    names, options, zero_based = files.names, replace(files.options(), n_jobs=job.n_jobs), None
    if is_npz(names):
        X, (y, *_) = stacked([Batch(*load_npz(name, labelled=True)) for name in names], names)
        zero_based = files.zero_based
    else:
        with progress_bar(job.settings.verbose, None, "B") as bar:
            (X, y), zero_based = load_files(text_sources(names), options, bar.update)
        require_rows(X.shape[0], names)
        if files.multilabel:
            is_tree = isinstance(recipe, recipes.LabelTreeClassifier)
            offsets, most = (
                np.cumsum([0, *map(len, y)]),
                MOST_TREE_LABELS if is_tree else MOST_LABELS,
            )
            y = label_flags(offsets, np.concatenate(y), None, most)
    if not job.regression and y.dtype.kind == "f" and y.ndim == 1:
        require_whole(y)
    return Batch(X, RowData(y)), NumberInput(X.shape[1], zero_based, y.ndim == 2)
