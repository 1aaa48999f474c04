"""Reads DATA in batches, into the columns and labels that a model was trained on."""

import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from fastsgd.cli.arguments import SVMLIGHT_OPTIONS, TABLE_OPTIONS, given_options
from fastsgd.cli.data import Batch, is_npz, load_npz, suspecting_table, text_sources
from fastsgd.cli.output import counted
from fastsgd.core.label_sets import as_sets
from fastsgd.core.row_data import RowData
from fastsgd.estimators.attributes import fitted_of
from fastsgd.estimators.saving import load, steps_of
from fastsgd.io._batches import RawBatch
from fastsgd.io._column_range import ColumnRange
from fastsgd.io._label_sets import MOST_TREE_LABELS, label_numbers
from fastsgd.io._limits import MAX_FEATURES, MAX_UNDECLARED_COLUMN
from fastsgd.io._options import ReadOptions
from fastsgd.solvers.progress import progress_bar

if TYPE_CHECKING:
    from fastsgd.cli.tables import TableInput

_NO_ENCODER = "This model has no encoder, so it reads a table, of numbers, only given --target."


def load_model(arguments: Namespace) -> tuple[Any, "TableInput | None"]:
    """The estimator, and if DATA is a table, what reads it."""
    encoder, estimator = steps_of(load(arguments.model))
    tables = table_input(encoder, estimator, arguments)
    for step in filter(None, (encoder, estimator)):
        step.set_params(n_jobs=arguments.jobs)
    estimator.feature_names_in_ = None  # It is given matrices, whose columns go by their places.
    return estimator, tables


def table_input(encoder: Any, estimator: Any, arguments: Namespace) -> "TableInput | None":
    if encoder is not None or arguments.target is not None:
        from fastsgd.cli.tables import TableInput

        for option in given_options(arguments, SVMLIGHT_OPTIONS):
            raise ValueError(f"{option} is for svmlight text, but DATA is read as a table.")
        return TableInput.of(encoder, estimator, arguments)
    if options := given_options(arguments, TABLE_OPTIONS):
        raise ValueError(f"{options[0]} is for a table. {_NO_ENCODER}")
    return None


def read_numbers(model: Any, arguments: Namespace, labelled: bool, verbose: int) -> Iterator[Batch]:
    with suspecting_table(arguments.data[0], _NO_ENCODER):
        yield from ModelInput.of(model).batches(
            arguments.data, arguments.zero_based, arguments.jobs, labelled, verbose
        )


@dataclass
class ModelInput:
    """The columns and labels of a model's training data, into which other data is read."""

    n_features: int
    zero_based: bool | None  # None if it was not trained on text.
    multilabel: bool = False
    grows: bool = False  # Whether columns past the width widen it. Otherwise they are dropped.

    @classmethod
    def of(cls, model: Any) -> "ModelInput":
        fitted = fitted_of(model)
        multilabel = bool(fitted.labels.multilabel_dtype)
        return cls(fitted.schema.n_features, fitted.schema.zero_based, multilabel)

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
                X, data = load_npz(name, labelled)
                self._meet(X.shape[1])
                if self.zero_based is None and X.shape[1] != self.n_features and not self.grows:
                    raise ValueError(
                        f"{name} has {X.shape[1]} columns, but the model has {self.n_features}."
                    )
                yield Batch(unseen.drop(X.indptr, X.indices, X.data, self.n_features), data)
        else:
            # Any column is let through, except a 0 in a file that is said to have none.
            most = None if self.grows and self.n_features < MAX_UNDECLARED_COLUMN else MAX_FEATURES
            options = ReadOptions(
                most, multilabel=self.multilabel, zero_based=zero_based is not False,
                n_jobs=n_jobs,
            )  # fmt: skip
            used = ColumnRange(options)
            with progress_bar(verbose, None, "B") as bar:
                raw: Iterator[RawBatch] = used.read(text_sources(names, live=True), bar.update)
                zero_based = self.zero_based if zero_based is None else zero_based
                if zero_based is None:
                    raw = chain(_until_column_zero(raw, used), raw)
                    zero_based = self._evident_base(used)
                for batch in raw:
                    batch.columns -= not zero_based
                    self._meet(batch.highest_column + zero_based)
                    X = unseen.drop(batch.indptr, batch.columns, batch.values, self.n_features)
                    yield Batch(X, RowData(self._labels(batch) if labelled else None))
        unseen.report(names)

    def _meet(self, width: int) -> None:
        self.n_features = max(self.n_features, width * self.grows)

    def _evident_base(self, used: ColumnRange) -> bool:
        if used.uses_column_zero or used.highest in (-1, self.n_features):
            return used.uses_column_zero
        raise ValueError(
            "The model was not trained on svmlight text, and this text may count its columns "
            "from 0 or from 1. Pass --zero-based or --no-zero-based."
        )

    def _labels(self, batch: RawBatch) -> np.ndarray:
        if not self.multilabel:
            return batch.labels
        return as_sets(batch.label_indptr, label_numbers(batch.labels, MOST_TREE_LABELS))


def _until_column_zero(batches: Iterator[RawBatch], used: ColumnRange) -> list[RawBatch]:
    held = []
    while not used.uses_column_zero and (batch := next(batches, None)):
        held.append(batch)
    return held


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
            f"{', '.join(names)}: ignored {counted(len(self.columns), 'column')} unseen in "
            f"training, with {counted(self.n_values, 'value')}."
        )
        if -1 in self.columns:
            message += " Column 0 is among them: the training text was read as counting from 1."
        warnings.warn(message, stacklevel=1)
