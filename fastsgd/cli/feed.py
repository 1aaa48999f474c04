"""DATA as labelled batches for `partial_fit`, in the order in which the rows come."""

import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from fastsgd.cli.arguments import TABLE_OPTIONS, given_options
from fastsgd.cli.data import Batch, is_npz, stacked, suspecting_table
from fastsgd.cli.output import counted, tell
from fastsgd.cli.reading import ModelInput, table_input
from fastsgd.fitting.labels import require_whole

_WHOLE = re.compile(r"[-+]?[0-9]{1,15}(\.0*)?")
_TABLES_NEED = "A table needs --init with a model that was trained on one."


def resized(rows: Batch, width: int) -> Batch:
    if rows.X.shape[1] == width:
        return rows
    X = rows.X.copy()
    X.resize(rows.n_rows, width)
    return Batch(X, rows.data)


def joined(parts: list[Batch]) -> Batch:
    """As wide as the last, since a width only grows."""
    return stacked((resized(part, parts[-1].X.shape[1]) for part in parts), ())


def open_feed(encoder: Any, estimator: Any, arguments: Namespace) -> "NumberFeed | TableFeed":
    if arguments.init is None:
        for option in given_options(arguments, TABLE_OPTIONS):
            raise ValueError(f"{option} is for a table. {_TABLES_NEED}")
    elif tables := table_input(encoder, estimator, arguments):
        return TableFeed(tables, arguments)
    return NumberFeed(estimator, arguments)


class NumberFeed:
    def __init__(self, estimator: Any, arguments: Namespace) -> None:
        self._estimator, self._arguments = estimator, arguments
        known = ModelInput(arguments.n_features or 1, None)
        known = ModelInput.of(estimator) if arguments.init else known
        self.zero_based = arguments.zero_based if known.zero_based is None else known.zero_based
        if arguments.online and self.zero_based is None and not is_npz(arguments.data):
            raise ValueError(
                "--online cannot look ahead to see whether the text counts its columns from 0 or "
                "from 1. Pass --zero-based or --no-zero-based."
            )
        self._input = replace(known, grows=arguments.online or getattr(estimator, "grow", False))

    def batches(self) -> Iterator[Batch]:
        arguments, n_rows = self._arguments, 0
        with suspecting_table(arguments.data[0], _TABLES_NEED):
            for X, data in self._input.batches(
                arguments.data, arguments.zero_based, arguments.jobs
            ):
                y = data.y
                if is_classifier(self._estimator) and y.dtype.kind == "f" and y.ndim == 1:
                    require_whole(y, n_rows)
                n_rows += len(y)
                yield Batch(X.astype(arguments.dtype) if arguments.dtype else X, data)

    def validation(self, names: list[str]) -> Batch:
        arguments, fixed = self._arguments, ModelInput.of(self._estimator)
        return stacked(fixed.batches(names, arguments.zero_based, arguments.jobs), names)

    def report(self) -> dict[str, Any]:
        return {}


class TableFeed:
    zero_based = None

    def __init__(self, tables: Any, arguments: Namespace) -> None:
        from fastsgd.encoders.table.targets import RowCount
        from fastsgd.encoders.table.unknown import Unknown

        self._tables, self._arguments = tables, arguments
        self._unknown, self._count = Unknown(tables.encoder), RowCount()

    def batches(self) -> Iterator[Batch]:
        tables, arguments = self._tables, self._arguments
        meet = None if tables.encoder is None else self._unknown.add
        batches = tables.labelled(arguments.data, arguments.weight, 0, self._count, meet)
        return map(self._with_known_classes, batches)

    def validation(self, names: list[str]) -> Batch:
        return self._with_known_classes(stacked(self._tables.labelled(names), names))

    def _with_known_classes(self, rows: Batch) -> Batch:
        return Batch(rows.X, rows.data._replace(y=self._like_the_classes(rows.data.y)))

    def report(self) -> dict[str, Any]:
        self._count.report(self._tables.target)
        if self._tables.encoder is None:
            return {}
        words, categories = self._unknown.counts().values()
        if (words or categories) and not self._arguments.json:
            tell(
                f"the encoder lacks {counted(words, 'word')} and "
                f"{counted(categories, 'category', 'categories')} of these rows"
            )
        return {"unknown_words": words, "unknown_categories": categories}

    def _like_the_classes(self, y: np.ndarray) -> np.ndarray:
        """A new label comes as text, and numbered classes can be joined only by a number."""
        classes = self._tables.classes
        if classes is None or y.dtype != object or isinstance(classes[0], str):
            return y
        labels = y.tolist()
        for k, label in enumerate(labels):
            if isinstance(label, str):
                if classes.dtype == bool or not _WHOLE.fullmatch(label):
                    raise ValueError(f"The label {label!r} cannot join the classes {classes}.")
                labels[k] = int(label.partition(".")[0])
        return np.array(labels)
