"""Tables in files as rows of numbers, through whichever encoder a model has."""

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastsgd.core import sparse as sp
from fastsgd.core.label_sets import as_sets
from fastsgd.core.row_data import RowData
from fastsgd.core.rows import Rows
from fastsgd.core.threads import thread_count
from fastsgd.encoders.table.amounts import doubt_of_points, read_amounts
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.drift import Watch
from fastsgd.encoders.table.encoding import TableEncoding, as_matrix
from fastsgd.encoders.table.fit import fit_table
from fastsgd.encoders.table.label_lists import classes_of, lists_as_text
from fastsgd.encoders.table.leaks import SAMPLED_ROWS, SAMPLED_TEXTS, find_leaks
from fastsgd.encoders.table.roles import holds_text
from fastsgd.encoders.table.row_columns import RowColumns
from fastsgd.encoders.table.settings import TableSettings
from fastsgd.encoders.table.stray_rows import watching_for_stray_rows
from fastsgd.encoders.table.targets import with_target
from fastsgd.encoders.term_counts import scored
from fastsgd.io._cache import RowCache, Stored, header_for, write_rows
from fastsgd.io._cache_folder import cache_folder, unnamed_files
from fastsgd.io._dialect import Dialect
from fastsgd.io._label_sets import MOST_LABELS
from fastsgd.io._streams import File, file_name
from fastsgd.io._table import Batches, Table, folded, listed, sampled_rows
from fastsgd.io._table_files import Advance, joined, read_tables, spooled, taken

if TYPE_CHECKING:
    from fastsgd.encoders.vectorizers import Vectorizer

# A quarter of svmlight's, and so are the blocks in memory: a table's rows are many and short.
CHUNK_SIZE = 1 << 12


class Encoded(NamedTuple):
    X: "sp.csr_matrix | Rows"
    data: RowData


@dataclass
class TrainingFiles:
    """Tables to train on. They are read once, so they may come from a pipe."""

    sources: Sequence[File]
    dialect: Dialect
    target: str
    beside: RowColumns
    classify: bool
    may_be_amounts: bool = False  # Whether the user left the task open.
    label_separator: str | None = None  # Set for multilabel data.
    most_classes: int = MOST_LABELS
    seeks_leaks: bool = False

    def __post_init__(self) -> None:
        self.beside.require_other_than(self.target)
        self._classes = classes_of(self.dialect, self.label_separator, (), self.most_classes)
        self.classes: np.ndarray | None = None
        self.encoding: TableEncoding | None = None
        self.leaks: list[str] = []  # The columns that alone predict the target almost perfectly.
        self._n_rows = 0
        self._no_features = [self.target, *self.beside.names]

    def loaded(self, settings: TableSettings, advance: Advance) -> Encoded:
        """Fits `encoding`, and gives all the rows with their labels."""
        tables = joined(self._read(settings, advance))
        if len(tables) == 1:  # Then each cell is read only once.
            data = self._row_data(tables[0])
            fit = fit_table(self._features(tables[0]), settings, self._for_crosses(data))
            self.encoding, parts = fit.encoding, [Encoded(scored(fit.rows()), data)]
            self._seek_leaks(fit.encoding, Batches(lambda: iter(tables)))
        else:
            parts = list(self._fit_and_encode(settings, Batches(lambda: iter(tables))))
        data = RowData.joined([part.data for part in parts])
        if (classes := self.classes) is not None:
            y, several = data.y, self.label_separator is not None
            data = data._replace(y=as_sets(y.indptr, classes[y.indices]) if several else classes[y])
        X = parts[0].X if len(parts) == 1 else sp.vstack([part.X for part in parts], "csr")
        return Encoded(X, data)

    @contextmanager
    def cached(
        self,
        encoder: "TableSettings | Vectorizer",
        cache_dir: str | PathLike[str] | None,
        advance: Advance,
    ) -> Iterator[RowCache]:
        """Fits `encoding` or the vectorizer, and keeps the rows on disk while this is open."""
        with cache_folder(cache_dir) as folder, ExitStack() as stack:
            files = unnamed_files(folder, stack)
            with tempfile.TemporaryFile(dir=folder) as scratch:
                parts = self._fit_and_encode(
                    encoder, spooled(self._read(encoder, advance), scratch)
                )
                first = next(parts)
                dtype = np.dtype(np.float32 if first.X.dtype == np.float32 else np.float64)
                width, parts = first.X.shape[1], chain(iter([first]), parts)
                header, n_labels = header_for(first.data), sum(first.data.y.shape[1:])
                del first
                stored = (Stored.of_matrix(X, data, dtype) for X, data in parts)
                marks, sums = write_rows(stored, files, CHUNK_SIZE)
            yield RowCache(files, dtype, marks, sums, None, width, n_labels, header, self.classes)

    def _read(self, encoder: "TableSettings | Vectorizer", advance: Advance) -> Iterator[Table]:
        """The rows that have a target. By the end, the classes are known."""
        gaps = None
        if isinstance(encoder, TableSettings):  # A column that is given a role keeps it.
            gaps, with_role = encoder.gaps, {folded(name) for name, _ in encoder.roles}
            others = [name for name in self.beside.names if folded(name) not in with_role]
            self._no_features = [self.target, *others]
        tables = read_tables(self.sources, self.dialect, [self.target, *self.beside.names], advance)
        tables = (lists_as_text(table, self.target, self.label_separator) for table in tables)
        labelled = with_target(tables, self.target, self.classify, gaps)
        for table in watching_for_stray_rows(labelled, self.target):
            if self.classify:
                self._classes.add(table, self.target, self.may_be_amounts)
            elif not self._n_rows and (doubt := doubt_of_points(Cells.named(table, self.target))):
                warnings.warn(doubt, stacklevel=1)
            self._n_rows += table.n_rows
            yield table
        if not self._n_rows:
            raise ValueError(f"There are no rows in {', '.join(map(file_name, self.sources))}.")
        if self.classify:
            self._classes.warn_of_slips(self.target)
            self.classes = self._classes.labels()
            self._classes = classes_of(self.dialect, self.label_separator, self.classes)

    def _fit_and_encode(
        self, encoder: "TableSettings | Vectorizer", tables: Batches
    ) -> Iterator[Encoded]:
        def take(rows: np.ndarray) -> tuple[list[Table], RowData]:
            pieces, data = self._taken(tables, rows)
            return pieces, self._for_crosses(data)

        features = Batches(lambda: map(self._features, tables.read()), take)
        if isinstance(encoder, TableSettings):
            self.encoding = encoding = fit_table(features, encoder).encoding
            self._seek_leaks(encoding, tables)
            threads = thread_count(encoder.n_jobs)

            def encode(table: Table) -> "sp.csr_matrix":
                return as_matrix(encoding.transform(self._features(table), threads, Watch()))

            return (self._encoded(encode(table), table) for table in tables.read())
        from fastsgd.encoders.table.vectorized import fit_in_batches  # It imports scikit-learn.

        text = text_column(next(features.read()))
        fit_in_batches(encoder, (table.written(text) for table in tables.read()))
        return (self._encoded(encoder.transform(t.written(text)), t) for t in tables.read())

    def _features(self, table: Table) -> Table:
        return replace(table.without(self._no_features), target=self.target)

    def _encoded(self, X: "sp.csr_matrix", table: Table) -> Encoded:
        return Encoded(X, self._row_data(table))

    def _row_data(self, table: Table) -> RowData:
        """For a classifier, y holds places among the classes, or flags of the labels."""
        read_y = self._classes.places if self.classify else read_amounts
        return self.beside.read(table, read_y(table, self.target))

    def _taken(self, tables: Batches, rows: np.ndarray) -> tuple[list[Table], RowData]:
        pieces = taken(tables.read(), rows)
        return [*map(self._features, pieces)], RowData.joined([*map(self._row_data, pieces)])

    def _for_crosses(self, data: RowData) -> RowData:
        """With labels that sort as the classes do, and that nobody can take for amounts."""
        if self.classes is None or self.label_separator is not None:
            return data
        labels = np.array([f"{k:010}" for k in range(len(self.classes))], object)
        return data._replace(y=labels[data.y])

    def _seek_leaks(self, encoding: TableEncoding, tables: Batches) -> None:
        if not self.seeks_leaks:
            return
        for of_texts, count in ((False, SAMPLED_ROWS), (True, SAMPLED_TEXTS)):
            columns = [each for each in encoding.used if (each.role == "text") == of_texts]
            if not columns:
                continue
            pieces, data = self._taken(tables, sampled_rows(self._n_rows, count))
            y = data.y
            if self.label_separator is not None:  # Each set of labels counts as one class.
                y = y @ np.random.default_rng(0).integers(1 << 40, size=y.shape[1])
            self.leaks += find_leaks(columns, pieces, y, self.classify)


def list_columns(sources: Sequence[File], dialect: Dialect) -> str:
    with closing(read_tables(sources, dialect, [])) as tables:
        header = next(tables)
    return f"The columns of {header.source} are {listed(header.names)}."


def text_column(table: Table) -> str:
    """The one that a vectorizer reads: the only column, or else the only one of free text."""
    names = list(table.names)
    if len(names) > 1:
        names = [name for name in names if holds_text(table, name)]
    if len(names) != 1:
        raise ValueError(
            f"A vectorizer reads one column of text, but {table.source} has {len(names)} among "
            f"{listed(table.names)}. Use a TableEncoder, which takes any number."
        )
    return names[0]
