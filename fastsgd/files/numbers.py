"""svmlight text or .npz, read in batches into the columns and labels of a model."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from fastsgd.core.label_sets import as_sets
from fastsgd.core.row_data import RowData
from fastsgd.core.rows import Rows
from fastsgd.files.batch import Batch, text_sources
from fastsgd.files.npz import is_npz, load_npz
from fastsgd.files.wording import counted
from fastsgd.fitting.fitted import Fitted
from fastsgd.io._batches import RawBatch
from fastsgd.io._column_range import ColumnRange
from fastsgd.io._label_sets import MOST_TREE_LABELS, label_numbers
from fastsgd.io._limits import MAX_FEATURES, MAX_UNDECLARED_COLUMN
from fastsgd.io._options import ReadOptions
from fastsgd.solvers.progress import progress_bar


@dataclass
class NumberInput:
    """The columns and labels of a model's training data, into which other data is read."""

    n_features: int
    zero_based: bool | None  # None if it was not trained on text.
    multilabel: bool = False
    grows: bool = False  # Whether columns past the width widen it. Otherwise they are dropped.

    @classmethod
    def of(cls, fitted: Fitted) -> "NumberInput":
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
                rows = unseen.drop(X.indptr, X.indices, X.data, self.n_features)
                yield Batch(rows.to_csr() if labelled else rows, data)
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
                    rows = unseen.drop(batch.indptr, batch.columns, batch.values, self.n_features)
                    if labelled:
                        yield Batch(rows.to_csr(), RowData(self._labels(batch)))
                    else:  # Only to be scored, which need not wait for SciPy.
                        yield Batch(rows, RowData(None))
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

    def drop(
        self, offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int
    ) -> Rows:
        known = (columns >= 0) & (columns < width)
        if not known.all():
            self.n_values += len(known) - int(np.count_nonzero(known))
            self.columns.update(np.unique(columns[~known]).tolist())
            offsets = np.append(0, known.cumsum())[offsets]
            columns, values = columns[known], values[known]
        return Rows(offsets, columns.astype(np.int32, copy=False), values, width)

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
