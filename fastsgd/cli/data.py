"""The DATA arguments: svmlight text or .npz, whole for training or in batches for a model."""

import os
import sys
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastsgd.core.rows import checked_rows
from fastsgd.io._batches import RawBatch
from fastsgd.io._limits import MAX_FEATURES
from fastsgd.io._load import load_files
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File
from fastsgd.io._survey import ColumnSurvey
from fastsgd.solvers.progress import progress_bar

MOST_LABELS = 1 << 16
Batch = tuple[Any, Any]  # X and y.


def is_npz(names: Sequence[str]) -> bool:
    kinds = {name.lower().endswith(".npz") for name in names}
    if len(kinds) > 1:
        raise ValueError("DATA must be all svmlight text, or all .npz.")
    return kinds == {True}


def text_sources(names: Sequence[str]) -> list[File]:
    for name in names:
        if name != "-":
            os.stat(name)  # A misspelt last name should not wait for the others to be parsed.
    return [sys.stdin.buffer if name == "-" else name for name in names]


def load_training(
    names: Sequence[str], options: ReadOptions, verbose: int
) -> tuple[Any, Any, bool | None]:
    """X, y, and whether the text was zero-based."""
    if is_npz(names):
        X, y = stacked([_load_npz(name, labelled=True) for name in names], names)
        return X, y, None if options.zero_based == "auto" else options.zero_based
    with progress_bar(verbose, None, "B") as bar:
        (X, y), zero_based = load_files(text_sources(names), options, bar.update)
    require_rows(X.shape[0], names)
    return X, _label_flags(y) if options.multilabel else y, zero_based


def stacked(batches: Iterable[Batch], names: Sequence[str]) -> Batch:
    pieces = list(batches)
    require_rows(len(pieces), names)
    if len(pieces) == 1:
        return pieces[0]
    if len(widths := {X.shape[1] for X, _ in pieces}) > 1:
        raise ValueError(f"{', '.join(names)} differ in width: {sorted(widths)} columns.")
    return sp.vstack([X for X, _ in pieces], "csr"), np.concatenate([y for _, y in pieces])


def require_rows(count: int, names: Sequence[str]) -> None:
    if not count:
        raise ValueError(f"There are no rows in {', '.join(names)}.")


@dataclass
class Layout:
    """The columns and labels of a model's training data, into which other data is read."""

    n_features: int
    zero_based: bool | None  # None if it was not trained on text.
    n_labels: int | None = None  # Of multilabel data.

    @classmethod
    def of(cls, model: Any) -> "Layout":
        multilabel = getattr(model, "_multilabel_dtype", None)
        n_labels = len(model.classes_) if multilabel else None
        return cls(model.n_features_in_, model._zero_based, n_labels)

    def batches(
        self,
        names: Sequence[str],
        zero_based: bool | None,
        n_jobs: int | None,
        labelled: bool = True,
        verbose: int = 0,
    ) -> Iterator[Batch]:
        """`zero_based` is the user's word on these files, if any. Warns once of unseen columns."""
        unseen = _Unseen()
        if is_npz(names):
            for name in names:
                X, y = _load_npz(name, labelled)
                if self.zero_based is None and X.shape[1] != self.n_features:
                    raise ValueError(
                        f"{name} has {X.shape[1]} columns, but the model has {self.n_features}."
                    )
                yield unseen.drop(X.indptr, X.indices, X.data, self.n_features), y
        else:
            # Any column is let through, except a 0 in a file that is said to have none.
            options = ReadOptions(
                MAX_FEATURES, multilabel=bool(self.n_labels), zero_based=zero_based is not False,
                n_jobs=n_jobs,
            )  # fmt: skip
            survey = ColumnSurvey(options)
            with progress_bar(verbose, None, "B") as bar:
                raw: Iterable[RawBatch] = survey.read(text_sources(names), bar.update)
                zero_based = self.zero_based if zero_based is None else zero_based
                if zero_based is None:
                    raw = list(raw)
                    zero_based = self._evident_base(survey)
                for batch in raw:
                    batch.columns -= not zero_based
                    X = unseen.drop(batch.indptr, batch.columns, batch.values, self.n_features)
                    yield X, self._labels(batch) if labelled else None
        unseen.report(names)

    def _evident_base(self, survey: ColumnSurvey) -> bool:
        if survey.uses_column_zero or survey.highest in (-1, self.n_features):
            return survey.uses_column_zero
        raise ValueError(
            "The model was not trained on svmlight text, and this text may count its columns "
            "from 0 or from 1. Pass --zero-based or --no-zero-based."
        )

    def _labels(self, batch: RawBatch) -> np.ndarray:
        if self.n_labels is None:
            return batch.labels
        sets = [batch.labels[a:b] for a, b in pairwise(batch.label_indptr.tolist())]
        return _label_flags(sets, self.n_labels)


class _Unseen:
    def __init__(self) -> None:
        self.n_values = 0
        self.columns: set[int] = set()

    def drop(self, offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int) -> Any:
        known = (columns >= 0) & (columns < width)
        if not known.all():
            self.n_values += len(known) - int(np.count_nonzero(known))
            self.columns.update(np.unique(columns[~known]).tolist())
            offsets = np.append(0, known.cumsum())[offsets]
            columns, values = columns[known], values[known]
        return sp.csr_array((values, columns, offsets), (len(offsets) - 1, width))

    def report(self, names: Sequence[str]) -> None:
        if not self.n_values:
            return
        message = (
            f"{', '.join(names)}: ignored {_counted(len(self.columns), 'column')} unseen in "
            f"training, with {_counted(self.n_values, 'value')}."
        )
        if -1 in self.columns:
            message += " Column 0 is among them: the training text was read as counting from 1."
        warnings.warn(message, stacklevel=1)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _label_flags(sets: Sequence[Any], n_labels: int | None = None) -> np.ndarray:
    labels, limit = np.concatenate(sets), n_labels or MOST_LABELS
    if (stray := (labels != np.round(labels)) | (labels < 0) | (labels >= limit)).any():
        raise ValueError(
            f"Labels of multilabel data must be whole numbers from 0 to {limit - 1}, not "
            f"{labels[stray.argmax()]:g}."
        )
    flags = np.zeros((len(sets), n_labels or max(int(labels.max(initial=0)) + 1, 2)), np.uint8)
    flags[np.repeat(np.arange(len(sets)), [len(row) for row in sets]), labels.astype(np.intp)] = 1
    return flags


def _load_npz(name: str, labelled: bool) -> Batch:
    with open(name, "rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is truncated, or no zip file")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                if "format" not in arrays:
                    raise ValueError("it has no matrix from scipy.sparse.save_npz")
                if labelled and "y" not in arrays:
                    raise ValueError("it has no key 'y' for the labels")
                y = arrays["y"] if labelled else None
            file.seek(0)
            X = checked_rows(sp.load_npz(file)).to_csr()  # SciPy itself trusts the indices.
            if y is not None and y.shape[:1] != X.shape[:1]:
                raise ValueError(f"X has {X.shape[0]} rows, but y has shape {y.shape}")
        except (
            ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error,
        ) as error:  # fmt: skip
            raise ValueError(f"{name}: {error}") from None
    return X, y[:, 0] if y is not None and y.shape[1:] == (1,) else y
