"""The target column of a table in a file."""

import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastsgd.encoders.table.amounts import are_dressed_numbers
from fastsgd.encoders.table.cells import (
    FRACTION,
    GAP,
    TRUTH,
    USUAL_GAPS,
    WHOLE,
    WORD,
    Cells,
    Notation,
    read_cells,
)
from fastsgd.io._arrow import from_strings, pc, to_numpy
from fastsgd.io._dialect import Dialect
from fastsgd.io._label_sets import MOST_LABELS
from fastsgd.io._table import Table, quoted, spelt

Meaning = str | float
_GAPS_AMONG_LABELS = tuple(word for word in USUAL_GAPS if word != "None")  # As beside Mild, Severe.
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
    tables: Iterable[Table],
    target: str,
    classify: bool,
    missing: tuple[str, ...] | None,
    given: RowCount | None = None,
) -> Iterator[Table]:
    """Leaves out the rows that have none. In the end it warns of them, unless `given` counts."""
    count = given or RowCount()
    for table in tables:
        usual = _GAPS_AMONG_LABELS if classify else USUAL_GAPS
        if classify and table.names[table.find([target])[0]] in table.categories:
            usual = ()
        cells = Cells.named(table, target, usual if missing is None else missing)
        kept = table.rows(cells.by_row(cells.kinds != GAP))
        count.read, count.kept = count.read + table.n_rows, count.kept + kept.n_rows
        if kept.n_rows:
            yield kept
    if count.read and not count.kept:
        raise ValueError(
            f"None of the {count.read:,} rows has a target in column {quoted(target)}."
        )
    if given is None:
        count.report(target)


class Classes:
    """Labels as they were written. Only 1 and 1.0, or True and TRUE, are the same one."""

    def __init__(self, dialect: Dialect, labels: ArrayLike = (), most: int = MOST_LABELS) -> None:
        self._labels, self._dialect, self._most = np.asarray(labels), dialect, most
        self._texts = [str(label) for label in self._labels.tolist()]
        self._places = {meaning: k for k, meaning in enumerate(_meanings(self._texts, dialect))}
        self._places |= {text: k for k, text in enumerate(self._texts)}

    def add(self, table: Table, name: str, may_be_amounts: bool) -> None:
        """`may_be_amounts` says that nobody asked for a classifier."""
        texts, _ = _distinct_labels(table, name)
        for text, meaning in zip(texts, _meanings(texts, table.dialect), strict=True):
            if self._places.setdefault(meaning, len(self._texts)) == len(self._texts):
                self._texts.append(text)
        if may_be_amounts:
            self._refuse_amounts(name)
        if len(self._texts) > self._most:
            mend = "pass --task regress" if self._dialect.in_shell else "train a regressor"
            tree = "--model label_tree" if self._dialect.in_shell else "LabelTreeClassifier"
            raise ValueError(
                f"Column {quoted(name)} has more than {self._most:,} classes. For so many, use "
                f"{tree}. If they are amounts, {mend}."
            )

    def _refuse_amounts(self, name: str) -> None:
        texts = from_strings(self._texts)
        kinds = read_cells(texts, _notation(self._dialect)).kinds
        dressed = (kinds == WORD) & are_dressed_numbers(texts)
        n_numbers = np.count_nonzero((kinds != WORD) | dressed)
        fractions = (kinds == FRACTION) | (dressed & to_numpy(pc.match_like(texts, "%_,_%")))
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

    def warn_of_slips(self, name: str) -> None:
        """Of two labels that differ only in letter case, spaces or marks, or as yes and 1 do."""
        reading = read_cells(self._texts, _notation(self._dialect))
        kinds, numbers = reading.kinds, reading.numbers
        firsts: dict[Meaning, str] = {}
        for text, kind, number in zip(self._texts, kinds, numbers.tolist(), strict=True):
            loose = number if kind in (WHOLE, TRUTH) else _loosely(text)
            if (first := firsts.setdefault(loose, text)) != text:
                warnings.warn(
                    f"Column {quoted(name)} has both {quoted(first)} and {quoted(text)}, which "
                    "count as two classes. If they are one, spell them alike.",
                    stacklevel=1,
                )
                return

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
        return self._look_up(table, name)

    def of_rows(self, table: Table, name: str) -> np.ndarray:
        """Each row's label as it was given to this object, or else as the table has it."""
        places = self._look_up(table, name)
        if not (strays := places < 0).any():
            return self._labels[places]
        texts, of_rows = _distinct_labels(table, name)
        return np.where(
            strays, np.array(texts, object)[of_rows], self._labels[places].astype(object)
        )

    def _look_up(self, table: Table, name: str) -> np.ndarray:
        texts, of_rows = _distinct_labels(table, name)
        pairs = zip(texts, _meanings(texts, table.dialect), strict=True)
        places = [self._places.get(text, self._places.get(meaning, -1)) for text, meaning in pairs]
        return np.array(places, np.intp)[of_rows]


def _loosely(label: str) -> Meaning:
    visible = "".join(each for each in label.casefold() if unicodedata.category(each) != "Cf")
    words = " ".join(visible.strip("'\"").removesuffix(".").split())
    return {"yes": 1.0, "no": 0.0}.get(words, words)


def _distinct_labels(table: Table, name: str) -> tuple[list[str], np.ndarray]:
    coded = table.column(name).dictionary_encode()
    return [label.strip() for label in spelt(coded.dictionary)], to_numpy(coded.indices)


def _notation(dialect: Dialect) -> Notation:
    return Notation((), decimal=dialect.decimal, thousands=dialect.thousands)


def _meanings(texts: list[str], dialect: Dialect) -> list[Meaning]:
    reading = read_cells(texts, _notation(dialect))
    kinds, numbers = reading.kinds, reading.numbers
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    return [
        number if kind == WHOLE else text.lower() if kind == TRUTH else text
        for text, kind, number in zip(texts, kinds.tolist(), numbers.tolist(), strict=True)
    ]
