"""Files as labelled batches for a model that goes on training, in the order that the rows come."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fastsgd.files.batch import Batch, stacked
from fastsgd.files.npz import is_npz
from fastsgd.files.numbers import NumberInput
from fastsgd.files.training import NumberFiles
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.labels import require_whole
from fastsgd.fitting.recipes import SGD, regresses
from fastsgd.fitting.saved import Saved

if TYPE_CHECKING:
    from fastsgd.files.tables import TableInput

_WHOLE = re.compile(r"[-+]?[0-9]{1,15}(\.0*)?")


class NumberFeed:
    def __init__(self, saved: Saved, files: NumberFiles, online: bool) -> None:
        self.names, self._files, self._regresses = files.names, files, regresses(saved.recipe)
        known = NumberInput(files.n_features or 1, None)
        known = NumberInput.of(saved.fitted) if saved.fitted.can_predict else known
        self.zero_based = files.zero_based if known.zero_based is None else known.zero_based
        if online and self.zero_based is None and not is_npz(files.names):
            raise ValueError(
                "--online cannot look ahead to see whether the text counts its columns from 0 or "
                "from 1. Pass --zero-based or --no-zero-based."
            )
        grows = online or (isinstance(saved.recipe, SGD) and saved.recipe.grow)
        self._input = replace(known, grows=grows)

    def batches(self) -> Iterator[Batch]:
        files, n_rows = self._files, 0
        for X, data in self._input.batches(files.names, files.zero_based, files.n_jobs):
            if not self._regresses and data.y.dtype.kind == "f" and data.y.ndim == 1:
                require_whole(data.y, n_rows)
            n_rows += len(data.y)
            yield Batch(X.astype(files.dtype) if files.dtype else X, data)

    def validation(self, fitted: Fitted) -> Batch | None:
        return self._files.validation(NumberInput.of(fitted))


class TableFeed:
    """It counts the rows without a target, and what the encoder has no column for."""

    zero_based = None

    def __init__(
        self, tables: "TableInput", names: Sequence[str], valid: Sequence[str], weight: str | None
    ) -> None:
        from fastsgd.encoders.table.targets import RowCount
        from fastsgd.encoders.table.unknown import Unknown

        self.names, self._valid, self._weight, self._tables = names, valid, weight, tables
        self.unknown = None if tables.encoder is None else Unknown(tables.encoder.encoding)
        self._count = RowCount()

    def batches(self) -> Iterator[Batch]:
        meet = self.unknown.add if self.unknown else None
        batches = self._tables.labelled(self.names, self._weight, 0, self._count, meet)
        return map(self._with_known_classes, batches)

    def validation(self, fitted: Fitted) -> Batch | None:
        if not self._valid:
            return None
        return self._with_known_classes(stacked(self._tables.labelled(self._valid), self._valid))

    def warn_of_gaps(self) -> None:
        assert self._tables.target is not None
        self._count.report(self._tables.target)

    def _with_known_classes(self, rows: Batch) -> Batch:
        return Batch(rows.X, rows.data._replace(y=self._like_the_classes(rows.data.y)))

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


Feed = NumberFeed | TableFeed
