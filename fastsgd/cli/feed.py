"""DATA as labelled batches for `partial_fit`, in the order in which the rows come."""

import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier

from fastsgd.cli.arguments import TABLE_OPTIONS, given_options
from fastsgd.cli.data import Batch, is_npz, stacked, suspecting_table
from fastsgd.cli.output import counted, tell
from fastsgd.cli.reading import ModelInput, table_input
from fastsgd.fitting.labels import require_whole

_WHOLE = re.compile(r"[-+]?[0-9]{1,15}(\.0*)?")
_TABLES_NEED = "A table needs --init with a model that was trained on one."


class Rows(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray | None = None

    def part(self, start: int, stop: int) -> "Rows":
        weights = None if self.weights is None else self.weights[start:stop]
        return Rows(self.X[start:stop], self.y[start:stop], weights)

    def resized(self, width: int) -> "Rows":
        if self.X.shape[1] == width:
            return self
        X = self.X.copy()
        X.resize(len(self.y), width)
        return Rows(X, self.y, self.weights)


def joined(parts: list[Rows]) -> Rows:
    """As wide as the last, since a width only grows."""
    if len(parts) == 1:
        return parts[0]
    matrices, labels, weights = zip(*(p.resized(parts[-1].X.shape[1]) for p in parts), strict=True)
    X = sp.vstack(matrices, "csr") if sp.issparse(matrices[0]) else np.vstack(matrices)
    return Rows(X, np.concatenate(labels), None if weights[0] is None else np.concatenate(weights))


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

    def batches(self) -> Iterator[Rows]:
        arguments, n_rows = self._arguments, 0
        with suspecting_table(arguments.data[0], _TABLES_NEED):
            for X, y in self._input.batches(arguments.data, arguments.zero_based, arguments.jobs):
                if is_classifier(self._estimator) and y.dtype.kind == "f" and y.ndim == 1:
                    require_whole(y, n_rows)
                n_rows += len(y)
                yield Rows(X.astype(arguments.dtype) if arguments.dtype else X, y)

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

    def batches(self) -> Iterator[Rows]:
        from fastsgd.encoders.table.targets import read_weights

        tables, weight = self._tables, self._arguments.weight
        more = [] if weight is None else [weight]
        for table, y in tables.with_labels(self._arguments.data, more, 0, self._count):
            weights = None if weight is None else read_weights(table, weight)
            features = tables.features(table.without(more))
            rows = Rows(tables.encoded(features), self._like_the_classes(y), weights)
            if tables.encoder is not None:
                self._unknown.add(features)
            yield rows

    def validation(self, names: list[str]) -> Batch:
        X, y = stacked(self._tables.labelled(names), names)
        return X, self._like_the_classes(y)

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
