"""DATA as a table. Importing this needs pyarrow."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, is_classifier

from fastsgd.cli.arguments import TREE_MODEL
from fastsgd.cli.data import Batch, text_sources
from fastsgd.cli.output import tell
from fastsgd.core.rows import MOST_INDEX
from fastsgd.core.threads import thread_count
from fastsgd.encoders.fields import Encoder
from fastsgd.encoders.table.drift import Watch
from fastsgd.encoders.table.encoder import TableEncoder, encoding_of, missing_of, target_of
from fastsgd.encoders.table.encoding import as_matrix
from fastsgd.encoders.table.files import TrainingFiles, list_columns
from fastsgd.encoders.table.label_lists import classes_of, lists_as_text
from fastsgd.encoders.table.roles import ROLES
from fastsgd.encoders.table.row_columns import RowColumns
from fastsgd.encoders.table.stray_rows import watching_for_stray_rows
from fastsgd.encoders.table.targets import RowCount, read_amounts, with_target
from fastsgd.estimators.attributes import fitted_of
from fastsgd.estimators.base import Estimator
from fastsgd.fitting.schema import OffsetSource
from fastsgd.io._dialect import Dialect
from fastsgd.io._label_sets import MOST_LABELS
from fastsgd.io._table import Table, folded, listed, quoted
from fastsgd.io._table_files import read_tables
from fastsgd.solvers.progress import progress_bar


def dialect_of(arguments: Namespace) -> Dialect:
    return Dialect(
        arguments.separator,
        arguments.decimal or ".",
        arguments.encoding or "utf-8",
        arguments.thousands,
        quotes=not arguments.no_quotes,
        in_shell=True,
    )


def columns_of(arguments: Namespace) -> str:
    return list_columns(text_sources(arguments.data), dialect_of(arguments))


def tell_columns(encoder: TableEncoder) -> None:
    for role in ROLES:
        if names := [name for name, own in encoder.roles_.items() if own == role]:
            tell(f"{role}: {listed(names)}")
    if encoder.crosses == "auto":
        pairs = ", ".join(f"{quoted(a)} & {quoted(b)}" for a, b in encoder.crosses_)
        tell(f"chose the crosses {pairs}" if pairs else "chose no crosses")


def tell_leaks(names: Sequence[str], target: str) -> None:
    if names:
        verb = "alone predicts" if len(names) == 1 else "each predict"
        tell(
            f"note: {listed(names)} {verb} {quoted(target)} almost perfectly, which is usually a "
            "leak. If a column is not known before the target is, leave it out with --ignore."
        )


def build_encoder(arguments: Namespace, cross_loss: str | None) -> TableEncoder:
    """With a `cross_loss` it chooses crosses, unless the options say otherwise."""
    named = [(a, b) for a, b in arguments.cross or ()]
    chooses = cross_loss is not None and not (named or arguments.no_crosses)
    return TableEncoder(
        categorical=arguments.categorical,
        numeric=arguments.numeric,
        text=arguments.text,
        dates=arguments.date and dict(arguments.date),
        ignore=arguments.ignore,
        ngram_range=(1, arguments.ngrams or 1),
        n_buckets=arguments.buckets,
        dtype=np.dtype(arguments.dtype or "float32").type,
        n_jobs=arguments.jobs,
        crosses="auto" if chooses else named or None,
        cross_loss=cross_loss if chooses else None,
        missing=arguments.missing,
    )


def offset_of(arguments: Namespace) -> OffsetSource | None:
    if arguments.exposure is not None:
        return OffsetSource(arguments.exposure, exposure=True)
    return None if arguments.offset is None else OffsetSource(arguments.offset)


def row_columns(
    offset: OffsetSource | None, weight: str | None = None, group: str | None = None
) -> RowColumns:
    offset = offset or OffsetSource()
    return RowColumns(weight, offset.column, offset.exposure, group)


def training_files(estimator: BaseEstimator, arguments: Namespace) -> TrainingFiles:
    return TrainingFiles(
        text_sources(arguments.data),
        dialect_of(arguments),
        arguments.target,
        row_columns(offset_of(arguments), arguments.weight, arguments.group),
        classify=is_classifier(estimator),
        may_be_amounts=arguments.task_is_open,
        label_separator=(arguments.label_separator or ",") if arguments.multilabel else None,
        most_classes=MOST_INDEX if arguments.model == TREE_MODEL else MOST_LABELS,
        seeks_leaks=True,
    )


class TableInput:
    """Reads tables into a model's columns. `classes` are None for a regressor."""

    def __init__(
        self,
        encoder: Encoder | None,
        columns: Sequence[str] | None,
        classes: np.ndarray | None,
        offset: OffsetSource | None,
        arguments: Namespace,
        label_separator: str | None,
    ) -> None:
        """Without `columns`, those of the table go by their places."""
        self.label_separator = label_separator  # None unless the model is multilabel.
        self.encoder, self.columns, self.classes = encoder, columns, classes
        self.offset, self.dialect = offset, dialect_of(arguments)
        if isinstance(encoder, TableEncoder) and encoding_of(encoder).edition == 1:
            self.dialect = replace(self.dialect, padded_quotes=False)  # It learnt them as text.
        self.target = arguments.target or target_of(encoder)
        self._watch = Watch()

    @classmethod
    def of(
        cls, encoder: Encoder | None, estimator: Estimator, arguments: Namespace
    ) -> "TableInput":
        text = arguments.text[-1] if isinstance(arguments.text, list) else arguments.text
        if encoder is None or isinstance(encoder, TableEncoder):
            columns = needed_columns(encoder or estimator)
            if text and folded(text) not in map(folded, columns or ()):
                raise ValueError("--text is for a model whose encoder is a vectorizer.")
        elif text is None:
            raise ValueError(
                f"The model's {type(encoder).__name__} reads one column of text. Name it with "
                f"--text. {columns_of(arguments)}"
            )
        else:
            columns = [text]
        fitted, separator = fitted_of(estimator), arguments.label_separator
        if fitted.labels.multilabel_dtype:
            separator = separator or fitted.schema.label_separator or ","
        elif separator:
            raise ValueError("--label-separator is for a model that was trained with --multilabel.")
        classes = getattr(estimator, "classes_", None)
        return cls(encoder, columns, classes, fitted.schema.offset, arguments, separator)

    def tables(self, names: Sequence[str], more: Sequence[str], verbose: int) -> Iterator[Table]:
        """Each file's first has no rows. They hold the model's columns, and `more`."""
        with progress_bar(verbose, None, "B") as bar:
            wanted = [*(self.columns or ()), *row_columns(self.offset).names, *more]
            yield from read_tables(text_sources(names, live=True), self.dialect, wanted, bar.update)

    def labelled(
        self,
        names: Sequence[str],
        weight: str | None = None,
        verbose: int = 0,
        count: RowCount | None = None,
        meet: Callable[[Table], None] | None = None,
    ) -> Iterator[Batch]:
        """`meet` is shown the features of each batch."""
        if self.target is None:
            raise ValueError("The model does not know its target's column. Name it with --target.")
        beside, more = row_columns(self.offset, weight), [] if weight is None else [weight]
        beside.require_other_than(self.target)
        tables = self.tables(names, [self.target, *more], verbose)
        target, separator = self.target, self.label_separator
        known = None if self.classes is None else classes_of(self.dialect, separator, self.classes)
        tables = (lists_as_text(table, target, separator) for table in tables)
        tables = with_target(tables, self.target, bool(known), missing_of(self.encoder), count)
        for table in watching_for_stray_rows(tables, self.target):
            y = known.of_rows(table, self.target) if known else read_amounts(table, self.target)
            features = self.features(table if self.columns is not None else table.without(more))
            X = self.encoded(features)
            if meet is not None:
                meet(features)
            yield Batch(X, beside.read(table, y))

    def rows(self, table: Table) -> Batch:
        return Batch(self.encoded(self.features(table)), row_columns(self.offset).read(table, None))

    def features(self, table: Table) -> Table:
        """Only the model's columns, under its names for them."""
        if self.columns is not None:
            columns = [table.columns[k] for k in table.find(self.columns)]
            return replace(table, names=self.columns, columns=columns)
        if self.target and folded(self.target) in map(folded, table.names):
            table = table.without([self.target])
        places = list(getattr(self.encoder, "roles_", ()))
        return replace(table, names=places) if len(places) == len(table.names) else table

    def encoded(self, features: Table) -> sp.csr_matrix | np.ndarray:
        if isinstance(self.encoder, TableEncoder):
            encoding = encoding_of(self.encoder)
            X = as_matrix(
                encoding.transform(features, thread_count(self.encoder.n_jobs), self._watch)
            )
            self._watch.warn(stacklevel=1)
            return X
        given = self.given(features)
        return np.asarray(given) if self.encoder is None else self.encoder.transform(given)

    def given(self, features: Table) -> Table | list[str] | np.ndarray:
        """As the model takes them."""
        if self.encoder is None:
            return np.column_stack([read_amounts(features, name) for name in features.names])
        is_table = isinstance(self.encoder, TableEncoder)
        return features if is_table else features.written(features.names[0])


def needed_columns(first_step: BaseEstimator) -> list[str] | None:
    if not hasattr(first_step, "feature_names_in_"):
        return None
    roles = getattr(first_step, "roles_", {})
    return [name for name in first_step.feature_names_in_ if roles.get(name) != "ignored"]
