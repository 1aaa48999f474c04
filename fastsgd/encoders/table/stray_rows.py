"""Rows of a file that are not what they are taken for: totals, or a header that is misplaced."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import groupby
from unicodedata import normalize

import numpy as np

from fastsgd.encoders.table.amounts import amounts_of
from fastsgd.encoders.table.cells import Cells, Example
from fastsgd.io._arrow import pa, pc, text_scalar, to_numpy
from fastsgd.io._table import Table, listed, quoted

_FEWEST_SUMMED = 4  # One of fewer may be their sum by chance.
_LAST_ROWS = 3  # A row of totals may have others below it, such as one of means.
_TOTAL = re.compile(
    r".{1,30} Total|(?i:(grand |(?P<sub>sub-?))?totals?|sum|gesamt|insgesamt|summe|totaa?le?|итого"
    r"|[合总][計计]):?"
)
_LIKE_DATA = re.compile(r"-?\d+[.,]\d+|\S+( \S+){3,}")  # A fraction or a sentence.


def watching_for_stray_rows(tables: Iterable[Table], target: str) -> Iterator[Table]:
    """Passes on tables whose rows all have a target, and tells of each file's stray rows."""
    for _, batches in groupby(tables, lambda table: table.source):
        sums, called = _Sums(), None
        for k, table in enumerate(batches):
            cells = Cells.named(table, target, ())
            if cells.is_text and _are_the_name(cells.arrow, normalize("NFC", cells.name)).any():
                _refuse_header(table, target, is_first=not k)
            if not math.isnan(sums.total):
                sums.add(cells)
            called = called if k else _called_total(cells, [0])
            yield table
        last_rows = range(table.n_rows)[-_LAST_ROWS:]
        summing = sums.sum_of_others()
        if example := summing or called or _called_total(cells, last_rows):
            warnings.warn(
                f"A row looks like one of totals: column {quoted(target)} has {example}"
                f"{', the sum of the others' * bool(summing)}. It counts like any other row, so "
                "remove it if it is none.",
                stacklevel=1,
            )


class _Sums:
    """Of a file's targets. A total is the largest, or among numbers of both signs at an end."""

    def __init__(self) -> None:
        self.total, self._n_rows, self._sizes = 0.0, 0, np.zeros(2)  # The two largest, ascending.
        self._suspects: dict[str, tuple[float, Example]] = {}

    def add(self, cells: Cells) -> None:
        distinct = amounts_of(cells).clip(-1e150, 1e150)
        numbers, sizes = cells.by_row(distinct), np.abs(distinct)
        rows = {"last": len(numbers) - 1} | ({} if self._n_rows else {"first": 0})
        if sizes.max() > self._sizes[1]:
            rows["largest"] = int(np.abs(numbers).argmax())
        self._suspects |= {name: (numbers[row], cells.example(row)) for name, row in rows.items()}
        # A value that repeats may be both of the two largest.
        sizes = np.concatenate([self._sizes, sizes, sizes[cells.counts > 1]])
        self._sizes = np.partition(sizes, -2)[-2:]
        self.total, self._n_rows = self.total + numbers.sum(), self._n_rows + len(numbers)

    def sum_of_others(self) -> Example | None:
        for name, (number, example) in self._suspects.items():
            stands_out = abs(number) > 1.01 * self._sizes[0]
            # Otherwise only a long number is no coincidence.
            is_long = abs(number) >= 1000 or number % 1
            if name == "largest":
                is_telling = stands_out and (is_long or abs(number) >= 100)
            else:
                is_telling = stands_out or is_long
            is_sum = math.isclose(number, self.total - number, rel_tol=1e-3 if stands_out else 1e-9)
            if is_sum and is_telling and self._n_rows > _FEWEST_SUMMED:
                return example
        return None


def _called_total(targets: Cells, rows: Iterable[int]) -> Example | None:
    """The target of a row whose first cell says so, unless that is a category of many rows."""
    first = targets.table.columns[0]
    for row in rows if pa.types.is_large_string(first.type) else ():
        called = _TOTAL.fullmatch((first[row].as_py() or "").strip())
        if called and (called["sub"] or pc.equal(first, first[row]).true_count == 1):
            return targets.example(row)
    return None


def _refuse_header(table: Table, target: str, is_first: bool) -> None:
    """One that comes again, as where files were joined end to end, or that is a row of data."""
    (at,) = table.find([target])
    are_texts = all(pa.types.is_large_string(column.type) for column in table.columns)
    if len(table.names) < 2 or not are_texts:
        return
    matches = [_holds_its_name(table, k) for k in range(len(table.names))]
    same = np.all(matches, axis=0)
    others = [k for k in range(len(table.names)) if k != at]
    names = [table.names[k] for k in others]
    n_like_data = sum(
        bool(matches[k].any() or _LIKE_DATA.fullmatch(table.names[k])) for k in others
    )
    are_numbered = all(map(str.isdigit, names))  # As pandas names an array's columns.
    n_labels = pc.equal(table.columns[at], text_scalar(table.names[at])).true_count
    is_data = n_labels > 2 * same.sum() and 2 * n_like_data > len(others)
    if is_first and is_data and not are_numbered:
        raise ValueError(
            f"{table.source} seems to have no header: {quoted(target)} is one of the labels, and "
            f"the columns would be {listed(table.names)}. Add a first row that names them. If "
            "that is the header, rename the target's column."
        )
    if same.any():
        raise ValueError(
            f"The header comes again in {table.place(int(same.argmax()))}. Remove that row."
        )


def _holds_its_name(table: Table, at: int) -> np.ndarray:
    """For each row."""
    name, column = table.names[at], table.columns[at]
    if name.startswith("Unnamed: "):
        return to_numpy(column.is_null())
    return _are_the_name(column, name)


def _are_the_name(texts: pa.Array, name: str) -> np.ndarray:
    """A file's byte-order mark may stand before it."""
    cells = pc.utf8_lower(pc.utf8_trim(texts, ' "\ufeff'))
    return to_numpy(pc.equal(cells, pc.utf8_lower(text_scalar(name))))
