"""Reads DATA in batches, into the columns and labels that a model was trained on."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastsgd.cli.data import Batch, is_npz, load_npz, text_sources
from fastsgd.estimators.saving import load
from fastsgd.io._batches import RawBatch
from fastsgd.io._column_range import ColumnRange
from fastsgd.io._label_sets import label_flags
from fastsgd.io._limits import MAX_FEATURES
from fastsgd.io._options import ReadOptions
from fastsgd.solvers.progress import progress_bar


def model_and_data(arguments: Namespace, labelled: bool, bar: bool) -> tuple[Any, Iterator[Batch]]:
    model = load(arguments.model).set_params(n_jobs=arguments.jobs)
    # A command has no column names to offer, so columns go by their places.
    model.feature_names_in_ = None
    verbose = int(bar and sys.stderr.isatty())
    batches = ModelInput.of(model).batches(
        arguments.data, arguments.zero_based, arguments.jobs, labelled, verbose
    )
    return model, batches


@dataclass
class ModelInput:
    """The columns and labels of a model's training data, into which other data is read."""

    n_features: int
    zero_based: bool | None  # None if it was not trained on text.
    n_labels: int | None = None  # Of multilabel data.

    @classmethod
    def of(cls, model: Any) -> "ModelInput":
        fitted = model.__fastsgd_fitted__
        n_labels = fitted.labels.outputs if fitted.labels.multilabel_dtype else None
        return cls(fitted.schema.n_features, fitted.schema.zero_based, n_labels)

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
                X, y = load_npz(name, labelled)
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
            used = ColumnRange(options)
            with progress_bar(verbose, None, "B") as bar:
                raw: Iterable[RawBatch] = used.read(text_sources(names), bar.update)
                zero_based = self.zero_based if zero_based is None else zero_based
                if zero_based is None:
                    raw = list(raw)
                    zero_based = self._evident_base(used)
                for batch in raw:
                    batch.columns -= not zero_based
                    X = unseen.drop(batch.indptr, batch.columns, batch.values, self.n_features)
                    yield X, self._labels(batch) if labelled else None
        unseen.report(names)

    def _evident_base(self, used: ColumnRange) -> bool:
        if used.uses_column_zero or used.highest in (-1, self.n_features):
            return used.uses_column_zero
        raise ValueError(
            "The model was not trained on svmlight text, and this text may count its columns "
            "from 0 or from 1. Pass --zero-based or --no-zero-based."
        )

    def _labels(self, batch: RawBatch) -> np.ndarray:
        if self.n_labels is None:
            return batch.labels
        return label_flags(batch.label_indptr, batch.labels, self.n_labels).toarray()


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
