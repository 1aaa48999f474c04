"""`train` on a table: its options, and what it says of the columns. This needs pyarrow."""

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from fastsgd.cli.arguments import TREE_MODEL
from fastsgd.cli.output import tell
from fastsgd.cli.reading import dialect_of
from fastsgd.core.rows import MOST_INDEX
from fastsgd.encoders.table.encoding import TableEncoding
from fastsgd.encoders.table.files import TrainingFiles
from fastsgd.encoders.table.roles import ROLES
from fastsgd.encoders.table.row_columns import RowColumns
from fastsgd.encoders.table.settings import TableSettings
from fastsgd.files.batch import text_sources
from fastsgd.files.table_training import fit_tables
from fastsgd.files.training import Streaming, Trained
from fastsgd.fitting.job import Job
from fastsgd.fitting.recipes import Recipe
from fastsgd.io._label_sets import MOST_LABELS
from fastsgd.io._table import listed, quoted


def fit(recipe: Recipe, job: Job, streaming: Streaming | None, arguments: Namespace) -> Trained:
    tunes = job.fallback_alpha is not None
    settings, files = (
        _settings(arguments, job.criterion.loss if tunes else None),
        _files(job, arguments),
    )

    def announce(encoding: TableEncoding) -> None:
        if not arguments.json:
            _tell_columns(encoding, settings.chooses_crosses)
        _tell_leaks(files.leaks, files.target)

    return fit_tables(recipe, job, settings, files, arguments.valid or (), streaming, announce)


def _settings(arguments: Namespace, cross_loss: str | None) -> TableSettings:
    """With a `cross_loss` it chooses crosses, unless the options say otherwise."""
    named = [(a, b) for a, b in arguments.cross or ()]
    chooses = cross_loss is not None and not (named or arguments.no_crosses)
    return TableSettings(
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


def _files(job: Job, arguments: Namespace) -> TrainingFiles:
    exposure = arguments.exposure is not None
    offset = arguments.exposure if exposure else arguments.offset
    return TrainingFiles(
        text_sources(arguments.data),
        dialect_of(arguments),
        arguments.target,
        RowColumns(arguments.weight, offset, exposure, arguments.group),
        classify=not job.regression,
        may_be_amounts=arguments.task_is_open,
        label_separator=(arguments.label_separator or ",") if arguments.multilabel else None,
        most_classes=MOST_INDEX if arguments.model == TREE_MODEL else MOST_LABELS,
        seeks_leaks=True,
    )


def _tell_columns(encoding: TableEncoding, chose_crosses: bool) -> None:
    for role in ROLES:
        if names := [name for name, own in encoding.roles.items() if own == role]:
            tell(f"{role}: {listed(names)}")
    if chose_crosses:
        pairs = ", ".join(f"{quoted(a)} & {quoted(b)}" for a, b in encoding.pairs)
        tell(f"chose the crosses {pairs}" if pairs else "chose no crosses")


def _tell_leaks(names: Sequence[str], target: str) -> None:
    if names:
        verb = "alone predicts" if len(names) == 1 else "each predict"
        tell(
            f"note: {listed(names)} {verb} {quoted(target)} almost perfectly, which is usually a "
            "leak. If a column is not known before the target is, leave it out with --ignore."
        )
