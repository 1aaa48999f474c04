"""A target column whose cells hold several labels, such as red|large."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fastsgd.core import sparse as sp
from fastsgd.core.label_sets import as_sets
from fastsgd.encoders.table.targets import Classes
from fastsgd.io._arrow import from_numpy, from_strings, pa, pc, to_numpy
from fastsgd.io._dialect import Dialect
from fastsgd.io._label_sets import MOST_LABELS
from fastsgd.io._table import Table, quoted, spelt


class LabelLists(Classes):
    """Each label in a cell is read as a whole cell is for `Classes`."""

    def __init__(
        self, dialect: Dialect, separator: str, labels: ArrayLike = (), most: int = MOST_LABELS
    ) -> None:
        super().__init__(dialect, labels, most)
        self._separator, self._has_split = separator, False

    def add(self, table: Table, name: str, may_be_amounts: bool) -> None:
        offsets, labels = self._split(table, name)
        self._has_split |= bool((np.diff(offsets) > 1).any())
        super().add(labels, name, False)

    def warn_of_slips(self, name: str) -> None:
        super().warn_of_slips(name)
        marks = [mark for mark in "|;," if mark != self._separator and not self._has_split]
        for mark, text in ((mark, text) for mark in marks for text in self._texts if mark in text):
            warnings.warn(
                f"No cell of column {quoted(name)} has two labels joined by "
                f"{self._separator!r}, so {quoted(text)} counts as one. If it is several, train "
                f"with --label-separator '{mark}'.",
                stacklevel=1,
            )
            return

    def places(self, table: Table, name: str) -> "sp.csr_array":
        """A flag for each row and label. All must be among these."""
        offsets, labels = self._split(table, name)
        parts = np.ones(labels.n_rows, bool), super().places(labels, name), offsets
        (flags := sp.csr_array(parts, (table.n_rows, len(self._texts)))).sum_duplicates()
        return flags

    def of_rows(self, table: Table, name: str) -> np.ndarray:
        """A set for each row."""
        offsets, labels = self._split(table, name)
        return as_sets(offsets, super().of_rows(labels, name))

    def _split(self, table: Table, name: str) -> tuple[np.ndarray, Table]:
        """Where each row starts, and a table with a row for each label."""
        cells = table.column(name)
        if not pa.types.is_large_string(cells.type):
            cells = from_strings(spelt(cells))
        lists = pc.split_pattern(cells, self._separator)
        labels = pc.utf8_trim_whitespace(lists.flatten())
        filled = to_numpy(pc.binary_length(labels)) > 0
        offsets = np.append(0, filled.cumsum())[to_numpy(lists.offsets)]
        return offsets, Table(
            [name], [labels.filter(from_numpy(filled))], offsets[-1], dialect=table.dialect
        )


def lists_as_text(table: Table, name: str, separator: str | None) -> Table:
    """Parquet may hold the labels as lists, which are then joined as a CSV file has them."""
    (at,), columns = table.find([name]), list(table.columns)
    if separator is None or not hasattr(columns[at].type, "value_field"):
        return table
    lists = columns[at].to_pylist()
    texts = [separator.join(str(each) for each in row or () if each is not None) for row in lists]
    columns[at] = from_strings(texts)
    return replace(table, columns=columns)


def classes_of(
    dialect: Dialect, separator: str | None, labels: ArrayLike = (), most: int = MOST_LABELS
) -> Classes:
    """Without a separator, a cell is one label."""
    if separator is None:
        return Classes(dialect, labels, most)
    return LabelLists(dialect, separator, labels, most)
