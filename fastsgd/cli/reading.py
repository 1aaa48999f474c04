"""From the options to what reads DATA into a model's columns."""

from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fastsgd.cli.arguments import SVMLIGHT_OPTIONS, TABLE_OPTIONS, given_options
from fastsgd.encoders.saved import SavedText
from fastsgd.files.batch import Batch, text_sources
from fastsgd.fitting.saved import Saved
from fastsgd.io._dialect import Dialect

if TYPE_CHECKING:
    from fastsgd.files.tables import TableInput

_NO_ENCODER = "This model has no encoder, so it reads a table, of numbers, only given --target."


def load_model(arguments: Namespace) -> tuple[Saved, "TableInput | None"]:
    """The model, and if DATA is a table, what reads it."""
    saved = Saved.load(arguments.model, with_training=False)
    return saved, table_input(saved, arguments)


def table_input(saved: Saved, arguments: Namespace) -> "TableInput | None":
    if saved.encoder is None and arguments.target is None:
        for option in given_options(arguments, TABLE_OPTIONS):
            raise ValueError(f"{option} is for a table. {_NO_ENCODER}")
        return None
    from fastsgd.files.tables import TableInput

    for option in given_options(arguments, SVMLIGHT_OPTIONS):
        raise ValueError(f"{option} is for svmlight text, but DATA is read as a table.")
    text = arguments.text[-1] if isinstance(arguments.text, list) else arguments.text
    if text is None and isinstance(saved.encoder, SavedText):
        raise ValueError(
            f"The model's {saved.encoder.kind} reads one column of text. Name it with --text. "
            f"{columns_of(arguments)}"
        )
    return TableInput.of(
        saved, dialect_of(arguments), arguments.target, text, arguments.label_separator,
        arguments.jobs,
    )  # fmt: skip


def read_numbers(
    saved: Saved, arguments: Namespace, labelled: bool, verbose: int
) -> Iterator[Batch]:
    from fastsgd.files.mistaken import suspecting_table
    from fastsgd.files.numbers import NumberInput

    with suspecting_table(arguments.data[0], _NO_ENCODER):
        yield from NumberInput.of(saved.fitted).batches(
            arguments.data, arguments.zero_based, arguments.jobs, labelled, verbose
        )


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
    from fastsgd.encoders.table.files import list_columns

    return list_columns(text_sources(arguments.data), dialect_of(arguments))
