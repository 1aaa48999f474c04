"""A first line of rows, columns and labels, as the Extreme Classification sets have."""

import math
import re
from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from fastsgd.io._errors import BadLine
from fastsgd.io._limits import MAX_UNDECLARED_COLUMN
from fastsgd.io._options import ReadOptions

_COUNTS = re.compile(
    rb"(?:\xef\xbb\xbf)?[ \t]*(\d{1,18})[ \t]+(\d{1,18})[ \t]+(\d{1,18})[ \t]*\r?\n"
)


def has_counts(path: str) -> bool:
    with open(path, "rb") as file:
        return bool(_COUNTS.match(file.readline(100)))


class CountsLine:
    """Holds a file to its counts, if it has any. Columns and labels may count from 0 or from 1."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self._name, self._options, self._text = name, options, b""
        self.rows = self.columns = self.labels = self._rows_read = 0
        self._ranges = {"column": (math.inf, -math.inf), "label": (math.inf, -math.inf)}

    def taken_from(self, blocks: Iterator[bytearray | BadLine]) -> Iterator[bytearray | BadLine]:
        """The same blocks, with that line left blank."""
        for number, block in enumerate(blocks):
            at_start = not (number or self._options.offset)
            if at_start and isinstance(block, bytearray) and (found := _COUNTS.match(block)):
                self._text = b" ".join(found.groups())
                self.rows, self.columns, self.labels = map(int, found.groups())
                if self.columns > MAX_UNDECLARED_COLUMN and self._options.n_features is None:
                    self._refuse(f"over {MAX_UNDECLARED_COLUMN:,} columns need n_features")
                del block[: found.end() - 1]
            yield block

    def add(self, labels: np.ndarray, n_rows: int, lowest_column: int, highest_column: int) -> None:
        if not self._text:
            return
        self._rows_read += n_rows
        self._check("column", self.columns, lowest_column, highest_column)
        if len(labels):
            self._check("label", self.labels, labels.min(), labels.max())

    def finish(self) -> None:
        if self._text and self._options.length <= 0 and self._rows_read != self.rows:
            self._refuse(f"the file has {self._rows_read:,} rows")

    def _check(self, what: str, count: int, lowest: float, highest: float) -> None:
        low, high = self._ranges[what]
        low, high = self._ranges[what] = min(low, lowest), max(high, highest)
        if high >= count + (low > 0):
            self._refuse(f"the file has {what}s from {low:.15g} to {high:.15g}")

    def _refuse(self, finding: str) -> NoReturn:
        cause = f"this line counts the rows, columns and labels, but {finding}"
        raise BadLine(1, self._text, cause).error(self._name, 0)
