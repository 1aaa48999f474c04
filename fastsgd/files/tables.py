"""Tables, read in batches into the columns and labels of a model. Importing this needs pyarrow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from fastsgd.core.rows import Matrix
from fastsgd.core.threads import thread_count
from fastsgd.encoders.saved import SavedEncoder, SavedTable
from fastsgd.encoders.table.amounts import read_amounts
from fastsgd.encoders.table.drift import Watch
from fastsgd.encoders.table.encoding import as_matrix
from fastsgd.encoders.table.row_columns import RowColumns
from fastsgd.encoders.term_counts import TextRows, scored
from fastsgd.files.batch import Batch, text_sources
from fastsgd.fitting.saved import Saved
from fastsgd.fitting.schema import OffsetSource
from fastsgd.io._dialect import Dialect
from fastsgd.io._table import Table, folded
from fastsgd.io._table_files import read_tables
from fastsgd.solvers.progress import progress_bar

if TYPE_CHECKING:
    from fastsgd.encoders.table.targets import RowCount


@dataclass
class TableInput:
    encoder: SavedEncoder | None
    columns: Sequence[str] | None  # Without them, those of the table go by their places.
    dialect: Dialect
    target: str | None
    classes: np.ndarray | None  # None for a regressor.
    offset: OffsetSource | None
    label_separator: str | None  # None unless the model is multilabel.
    n_jobs: int | None = None
    _watch: Watch = field(default_factory=Watch)

    @classmethod
    def of(
        cls,
        saved: Saved,
        dialect: Dialect,
        target: str | None = None,
        text: str | None = None,
        label_separator: str | None = None,
        n_jobs: int | None = None,
    ) -> "TableInput":
        """The target and the separator are by default those of training.

        `text` names the column that a vectorizer reads, and a model with one needs it.
        """
        encoder, schema, labels = saved.encoder, saved.fitted.schema, saved.fitted.labels
        if isinstance(encoder, SavedTable):
            columns, target = encoder.encoding.needed, target or encoder.encoding.target
            if encoder.encoding.edition == 1:
                dialect = replace(dialect, padded_quotes=False)  # It learnt them as text.
        elif encoder is None:
            columns = None if schema.names is None else list(schema.names)
        else:
            assert text is not None
            columns = [text]
        if text and folded(text) not in map(folded, columns or ()):
            raise ValueError("--text is for a model whose encoder is a vectorizer.")
        if labels.multilabel_dtype:
            label_separator = label_separator or schema.label_separator or ","
        elif label_separator:
            raise ValueError("--label-separator is for a model that was trained with --multilabel.")
        return cls(
            encoder,
            columns,
            dialect,
            target,
            labels.classes,
            schema.offset,
            label_separator,
            n_jobs,
        )

    def tables(self, names: Sequence[str], more: Sequence[str], verbose: int) -> Iterator[Table]:
        """Each file's first has no rows. They hold the model's columns, and `more`."""
        with progress_bar(verbose, None, "B") as bar:
            wanted = [*(self.columns or ()), *self._beside().names]
            wanted += [name for name in more if folded(name) not in map(folded, wanted)]
            yield from read_tables(text_sources(names, live=True), self.dialect, wanted, bar.update)

    def labelled(
        self,
        names: Sequence[str],
        weight: str | None = None,
        verbose: int = 0,
        count: "RowCount | None" = None,
        meet: Callable[[Table], None] | None = None,
    ) -> Iterator[Batch]:
        """`meet` is shown the features of each batch."""
        # These import pyarrow's compute functions, which `predict` does without.
        from fastsgd.encoders.table.label_lists import classes_of, lists_as_text
        from fastsgd.encoders.table.stray_rows import watching_for_stray_rows
        from fastsgd.encoders.table.targets import with_target

        if (target := self.target) is None:
            raise ValueError("The model does not know its target's column. Name it with --target.")
        beside, more = self._beside(weight), [] if weight is None else [weight]
        beside.require_other_than(target)
        tables, separator = self.tables(names, [target, *more], verbose), self.label_separator
        known = None if self.classes is None else classes_of(self.dialect, separator, self.classes)
        gaps = self.encoder.settings.gaps if isinstance(self.encoder, SavedTable) else None
        tables = (lists_as_text(table, target, separator) for table in tables)
        tables = with_target(tables, target, bool(known), gaps, count)
        for table in watching_for_stray_rows(tables, target):
            y = known.of_rows(table, target) if known else read_amounts(table, target)
            features = self.features(table if self.columns is not None else table.without(more))
            rows = self.encoded(features)
            X: Matrix = rows if isinstance(rows, np.ndarray) else as_matrix(rows)
            if meet is not None:
                meet(features)
            yield Batch(X, beside.read(table, y))

    def rows(self, table: Table) -> Batch:
        """Only to be scored: X is no SciPy matrix, so that predicting does not wait for SciPy."""
        rows = self.encoded(self.features(table))
        X = rows if isinstance(rows, np.ndarray) else scored(rows)
        return Batch(X, self._beside().read(table, None))

    def features(self, table: Table) -> Table:
        """Only the model's columns, under its names for them."""
        if self.columns is not None:
            columns = [table.columns[k] for k in table.find(self.columns)]
            return replace(table, names=self.columns, columns=columns)
        if self.target and folded(self.target) in map(folded, table.names):
            table = table.without([self.target])
        places = list(self.encoder.encoding.roles) if isinstance(self.encoder, SavedTable) else []
        return replace(table, names=places) if len(places) == len(table.names) else table

    def encoded(self, features: Table) -> TextRows | np.ndarray:
        if self.encoder is None:
            return np.column_stack([read_amounts(features, name) for name in features.names])
        threads = thread_count(self.n_jobs)
        if not isinstance(self.encoder, SavedTable):
            return self.encoder.encoding.transform(features.written(features.names[0]), threads)
        rows = self.encoder.encoding.transform(features, threads, self._watch)
        self._watch.warn(stacklevel=1)
        return rows

    def given(self, features: Table) -> Table | list[str] | TextRows | np.ndarray:
        """As the model takes them."""
        if self.encoder is None:
            return self.encoded(features)
        is_table = isinstance(self.encoder, SavedTable)
        return features if is_table else features.written(features.names[0])

    def _beside(self, weight: str | None = None) -> RowColumns:
        offset = self.offset or OffsetSource()
        return RowColumns(weight, offset.column, offset.exposure)
