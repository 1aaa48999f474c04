"""fastsgd predict"""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fastsgd.cli.data import Batch
from fastsgd.cli.output import plain_label, printable
from fastsgd.cli.reading import load_model, read_numbers

_CONTROL = re.compile(r"[\x00-\x08\n-\x1f\x7f-\x9f\u2028\u2029]")
# What a spreadsheet would work out: a leading sign, unless a plain number follows.
_FORMULA = re.compile(r"\s*(?![-+]([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?\s*\Z)[=+@-]")
_SPLITS = re.compile(r'[,;\t|"\n]')  # A spreadsheet may split a line at any of these.


def run(arguments: Namespace) -> None:
    model, tables = load_model(arguments)
    if arguments.proba and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"--proba needs a classifier with loss log_loss or modified_huber, and this is "
            f"{type(model).__name__} with loss {model.loss}."
        )
    # A bar would get between predictions that go to the same terminal.
    verbose = int(sys.stderr.isatty() and not sys.stdout.isatty())
    if tables is None:
        batches = read_numbers(model, arguments, False, verbose)
        spell = json.dumps if arguments.json else _label
        _print_lines(model, batches, arguments, lambda label: spell(plain_label(label)))
    elif arguments.keep:
        _print_csv(model, tables, arguments, verbose)
    else:
        batches = (tables.rows(t) for t in tables.tables(arguments.data, [], verbose) if t.n_rows)
        _print_lines(model, batches, arguments, _as_written if arguments.json else _label)


def _print_lines(
    model: Any, batches: Iterable[Batch], arguments: Namespace, spell: Callable[[Any], str]
) -> None:
    for rows in batches:
        if arguments.proba:
            lines = _lists(model.predict_proba(rows.X, **rows.offset).tolist(), " ", arguments.json)
        else:
            lines = _predictions(model, rows, spell, arguments.json)
        sys.stdout.write("\n".join(lines) + "\n")
        sys.stdout.flush()


def _print_csv(model: Any, tables: Any, arguments: Namespace, verbose: int) -> None:
    watched = sys.stdout.isatty()

    def write(lines: Iterable[Iterable[str]]) -> None:
        sys.stdout.write("".join(f"{','.join(line)}\n" for line in lines))

    def cell(value: Any) -> str:
        text = str(value).replace("\r\n", "\n").replace("\r", "\n")
        text = f"'{text}" if _FORMULA.match(text) else text
        text = _label(text) if watched else text
        return '"' + text.replace('"', '""') + '"' if _SPLITS.search(text) else text

    for number, table in enumerate(tables.tables(arguments.data, arguments.keep, verbose)):
        if not number:
            outputs = model.classes_.tolist() if arguments.proba else ["prediction"]
            write([map(cell, [*arguments.keep, *outputs])])
        if table.n_rows:
            rows = tables.rows(table)
            columns = [map(cell, table.written(name)) for name in arguments.keep]
            if arguments.proba:
                chances = _lists(model.predict_proba(rows.X, **rows.offset).tolist(), ",", False)
                write(zip(*columns, chances, strict=True))
            else:
                write(zip(*columns, _predictions(model, rows, cell, False), strict=True))
        sys.stdout.flush()


def _predictions(
    model: Any, rows: Batch, spell: Callable[[Any], str], as_json: bool
) -> Iterable[str]:
    predictions = model.predict(rows.X, **rows.offset)
    if predictions.ndim == 2:
        lines = _lists([np.flatnonzero(row).tolist() for row in predictions], ",", as_json)
        return lines if as_json else map(spell, lines)
    if not hasattr(model, "classes_"):
        return map(json.dumps if as_json else str, predictions.tolist())
    texts = {label: spell(label) for label in model.classes_.tolist()}
    return map(texts.__getitem__, predictions.tolist())


def _lists(rows: list[list[Any]], separator: str, as_json: bool) -> Iterable[str]:
    return map(json.dumps, rows) if as_json else (separator.join(map(str, row)) for row in rows)


def _label(label: Any) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return _CONTROL.sub(lambda found: printable(found[0]), str(label))


def _as_written(label: Any) -> str:
    """In JSON, whose true is not how a table's True was written."""
    return json.dumps(str(label) if isinstance(label, bool) else label)
