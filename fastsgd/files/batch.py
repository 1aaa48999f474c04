"""Rows that have been read from files, with what comes with each."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fastsgd.core.row_data import RowData
from fastsgd.core.row_data import stacked as stacked_arrays
from fastsgd.core.rows import Matrix
from fastsgd.io._live import Live
from fastsgd.io._streams import File


class Batch(NamedTuple):
    X: Matrix
    data: RowData

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    def pieces(self, size: int) -> Iterator["Batch"]:
        for rows in (slice(start, start + size) for start in range(0, self.n_rows, size)):
            yield self if size >= self.n_rows else Batch(self.X[rows], self.data.take(rows))

    def resized(self, width: int) -> "Batch":
        if self.X.shape[1] == width:
            return self
        X = self.X.copy()
        X.resize(self.n_rows, width)
        return Batch(X, self.data)


def stacked(batches: Iterable[Batch], names: Sequence[str]) -> Batch:
    pieces = list(batches)
    require_rows(len(pieces), names)
    if len(pieces) == 1:
        return pieces[0]
    if len(widths := {X.shape[1] for X, _ in pieces}) > 1:
        raise ValueError(f"{', '.join(names)} differ in width: {sorted(widths)} columns.")
    matrices, data = zip(*pieces, strict=True)
    return Batch(stacked_arrays(matrices), RowData.joined(data))


def require_rows(count: int, names: Sequence[str]) -> None:
    if not count:
        raise ValueError(f"There are no rows in {', '.join(names)}.")


def text_sources(names: Sequence[str], live: bool = False) -> list[File]:
    """The name - is standard input. With `live`, a slow pipe's rows wait for no block to fill."""
    for name in names:
        if name != "-":
            os.stat(name)  # A misspelt last name should not wait for the others to be parsed.
    files: list[File] = [sys.stdin.buffer if name == "-" else name for name in names]
    return [Live(file) for file in files] if live else files
