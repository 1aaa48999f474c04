"""The target and weight columns of a table in a file."""

import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsgd._kernels.cells import read_texts
from fastsgd.encoders.table.cells import FRACTION, GAP, WHOLE, WORD, Cells
from fastsgd.encoders.table.roles import are_dressed_numbers, number_advice
from fastsgd.io._arrow import pa, pc
from fastsgd.io._table import Table, quoted, spelt

MOST_CLASSES = 1 << 16
MOST_NUMBERED_CLASSES = 100  # Any more are likelier to be amounts.


@dataclass
class RowCount:
    read: int = 0
    kept: int = 0

    def report(self, target: str) -> None:
        if self.kept < self.read:
            warnings.warn(
                f"Left out {self.read - self.kept:,} of {self.read:,} rows, which have no target "
                f"in column {quoted(target)}.",
                stacklevel=1,
            )


def with_target(
    tables: Iterable[Table], target: str, classify: bool, given: RowCount | None = None
) -> Iterator[Table]:
    """Leaves out the rows that have none. In the end it warns of them, unless `given` counts."""
    count = given or RowCount()
    for table in tables:
        cells = Cells.named(table, target)
        present = cells.kinds != GAP
        if classify and cells.is_text:  # As in None, Mild, Severe.
            present |= np.asarray(pc.equal(pc.utf8_trim_whitespace(cells.values), "None"))
        kept = table.rows(cells.by_row(present))
        count.read, count.kept = count.read + table.n_rows, count.kept + kept.n_rows
        if kept.n_rows:
            yield kept
    if count.read and not count.kept:
        raise ValueError(
            f"None of the {count.read:,} rows has a target in column {quoted(target)}."
        )
    if given is None:
        count.report(target)


def read_amounts(table: Table, name: str) -> np.ndarray:
    cells = Cells.named(table, name)
    if (unfit := ~np.isfinite(cells.numbers)).any():
        cells.refuse(unfit, f"which is not a finite number. {number_advice(table.decimal)}.")
    return cells.by_row(cells.numbers)


def read_weights(table: Table, name: str) -> np.ndarray:
    cells = Cells.named(table, name)
    if (unfit := (cells.numbers < 0) | (cells.kinds == GAP)).any():
        cells.refuse(unfit, "but every row needs a weight of 0 or more.")
    return read_amounts(table, name)


class Classes:
    """Labels as they were written. Only 1 and 1.0, or True and TRUE, are the same one."""

    def __init__(self, labels: Any = (), decimal: str = ".") -> None:
        self._labels = np.asarray(labels)
        self._texts = [str(label) for label in self._labels.tolist()]
        self._places = {meaning: k for k, meaning in enumerate(_meanings(self._texts, decimal))}
        self._places |= {text: k for k, text in enumerate(self._texts)}

    def add(self, table: Table, name: str, may_be_amounts: bool) -> None:
        """`may_be_amounts` says that nobody asked for a classifier."""
        texts, _ = _distinct_labels(table, name)
        for text, meaning in zip(texts, _meanings(texts, table.decimal), strict=True):
            if self._places.setdefault(meaning, len(self._texts)) == len(self._texts):
                self._texts.append(text)
        if may_be_amounts:
            self._refuse_amounts(name, table.decimal)
        if len(self._texts) > MOST_CLASSES:
            raise ValueError(
                f"Column {quoted(name)} has more than {MOST_CLASSES:,} classes. If they are "
                "amounts, pass --task regress (in Python, a regressor)."
            )

    def _refuse_amounts(self, name: str, decimal: str) -> None:
        texts = pa.array(self._texts, pa.large_string())
        kinds = read_texts(texts, ord(decimal))[0]
        dressed = (kinds == WORD) & are_dressed_numbers(texts)
        n_numbers = np.count_nonzero((kinds != WORD) | dressed)
        fractions = (kinds == FRACTION) | (dressed & np.asarray(pc.match_like(texts, "%_,_%")))
        if n_numbers > MOST_NUMBERED_CLASSES:
            sign = f"{n_numbers:,} different numbers or more"
        elif fractions.any() and 2 * n_numbers > len(texts):
            sign = f"fractions, such as {quoted(self._texts[fractions.argmax()])}"
        else:
            return
        raise ValueError(
            f"The target {quoted(name)} holds {sign}. To predict an amount, pass --task regress. "
            "If these are classes, pass --task classify."
        )

    def labels(self) -> np.ndarray:
        """In order. They are numbers or booleans if Python writes those just as the file did."""
        for parse in (int, float, "True".__eq__):
            with suppress(ValueError, OverflowError):
                values = np.array([parse(text) for text in self._texts])
                exact = values.dtype.kind != "O" and list(map(str, values.tolist())) == self._texts
                if exact and np.isfinite(values).all() and not (values % 1).any():
                    return np.sort(values)
        return np.sort(np.array(self._texts, object))

    def places(self, table: Table, name: str) -> np.ndarray:
        """Of each row's label among these, or -1."""
        texts, of_rows = _distinct_labels(table, name)
        pairs = zip(texts, _meanings(texts, table.decimal), strict=True)
        places = [self._places.get(text, self._places.get(meaning, -1)) for text, meaning in pairs]
        return np.array(places, np.intp)[of_rows]

    def of_rows(self, table: Table, name: str) -> np.ndarray:
        """Each row's label as it was given to this object, or else as the table has it."""
        places = self.places(table, name)
        if not (strays := places < 0).any():
            return self._labels[places]
        texts, of_rows = _distinct_labels(table, name)
        return np.where(
            strays, np.array(texts, object)[of_rows], self._labels[places].astype(object)
        )


def _distinct_labels(table: Table, name: str) -> tuple[list[str], np.ndarray]:
    coded = table.column(name).dictionary_encode()
    return [label.strip() for label in spelt(coded.dictionary)], coded.indices.to_numpy()


def _meanings(texts: list[str], decimal: str) -> list[Any]:
    kinds, numbers, _ = read_texts(pa.array(texts, pa.large_string()), ord(decimal))
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    return [
        number if kind == WHOLE else text.lower() if text.lower() in ("true", "false") else text
        for text, kind, number in zip(texts, kinds.tolist(), numbers.tolist(), strict=True)
    ]
