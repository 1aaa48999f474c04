"""The DATA arguments as svmlight text or .npz, and loading them whole."""

import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastsgd.core.row_data import RowData
from fastsgd.core.rows import Matrix, checked_rows
from fastsgd.io._label_sets import label_flags
from fastsgd.io._live import Live
from fastsgd.io._load import load_files
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File, open_to_read
from fastsgd.solvers.progress import progress_bar

_SVMLIGHT_LINE = re.compile(rb"^[-+\d.,]*[ \t]+(qid|\d+):[-+\d.eE]+(\s|$)", re.MULTILINE)
_TABLE_LINE = re.compile(rb"\APAR1|^(?=[^#\n]*[,;\t|])[^#:\n]*[^-+\d.,eE\s#:]", re.MULTILINE)


class Batch(NamedTuple):
    X: Matrix
    data: RowData

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    def pieces(self, size: int) -> Iterator["Batch"]:
        for rows in (slice(start, start + size) for start in range(0, self.n_rows, size)):
            yield self if size >= self.n_rows else Batch(self.X[rows], self.data.take(rows))

    @property
    def keywords(self) -> dict[str, np.ndarray]:
        """What comes with y, as `fit` takes it. Not every estimator knows each name."""
        named = self.data._asdict().items()
        return {name: each for name, each in named if name != "y" and each is not None}

    @property
    def offset(self) -> dict[str, np.ndarray]:
        """As `predict` takes it."""
        return {} if self.data.offset is None else {"offset": self.data.offset}


@dataclass(frozen=True)
class Trained:
    """What `train` keeps of DATA, once the estimator is fitted."""

    n_rows: int
    validation: Batch | None = None
    encoder: Any = None
    facts: Mapping[str, Any] = field(default_factory=dict)  # For the summary.
    ended: KeyboardInterrupt | None = None  # The signal that cut it short.


def is_npz(names: Sequence[str]) -> bool:
    kinds = {name.lower().endswith(".npz") for name in names}
    if len(kinds) > 1:
        raise ValueError("DATA must be all svmlight text, or all .npz.")
    return kinds == {True}


def text_sources(names: Sequence[str], live: bool = False) -> list[File]:
    """With `live`, the rows of a slow pipe do not wait for a block to fill."""
    for name in names:
        if name != "-":
            os.stat(name)  # A misspelt last name should not wait for the others to be parsed.
    files: list[File] = [sys.stdin.buffer if name == "-" else name for name in names]
    return [Live(file) for file in files] if live else files


@contextmanager
def suspecting_table(name: str, mend: str) -> Iterator[None]:
    """Where `name` fails as svmlight text because it is a table, the error says so."""
    start = sys.stdin.buffer.peek() if name == "-" and hasattr(sys.stdin.buffer, "peek") else b""
    try:
        yield
    except ValueError as error:
        columns = ""
        with suppress(ValueError, OSError, EOFError, zlib.error, lzma.LZMAError):
            columns = _columns_if_table(name, start)
        if not columns:
            raise
        raise ValueError(f"DATA is not svmlight text, but a table. {mend} {columns}") from error


def _columns_if_table(name: str, start: bytes) -> str:
    if os.path.isfile(name) and not is_npz([name]):
        with open_to_read(name) as file:
            start = file.read(1 << 16)
    if _SVMLIGHT_LINE.search(start) or not _TABLE_LINE.search(start):
        return ""
    from fastsgd.encoders.table.files import list_columns
    from fastsgd.io._csv import Dialect

    source = io.BytesIO(start.rpartition(b"\n")[0]) if name == "-" else name
    return list_columns([source], Dialect())


def load_training(
    names: Sequence[str], options: ReadOptions, verbose: int, most_labels: int
) -> tuple[Any, Any, bool | None]:
    """X, y, and whether the text was zero-based."""
    if is_npz(names):
        X, data = stacked([Batch(*load_npz(name, labelled=True)) for name in names], names)
        return X, data.y, None if options.zero_based == "auto" else options.zero_based
    with progress_bar(verbose, None, "B") as bar:
        (X, y), zero_based = load_files(text_sources(names), options, bar.update)
    require_rows(X.shape[0], names)
    if options.multilabel:
        y = label_flags(np.cumsum([0, *map(len, y)]), np.concatenate(y), None, most_labels)
    return X, y, zero_based


def stacked(batches: Iterable[Batch], names: Sequence[str]) -> Batch:
    pieces = list(batches)
    require_rows(len(pieces), names)
    if len(pieces) == 1:
        return pieces[0]
    if len(widths := {X.shape[1] for X, _ in pieces}) > 1:
        raise ValueError(f"{', '.join(names)} differ in width: {sorted(widths)} columns.")
    matrices, data = zip(*pieces, strict=True)
    return Batch(
        sp.vstack(matrices, "csr") if sp.issparse(matrices[0]) else np.vstack(matrices),
        RowData.joined(data),
    )


def require_rows(count: int, names: Sequence[str]) -> None:
    if not count:
        raise ValueError(f"There are no rows in {', '.join(names)}.")


def load_npz(name: str, labelled: bool) -> tuple[sp.csr_array, RowData]:
    with open(name, "rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is truncated, or no zip file")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                if "format" not in arrays:
                    raise ValueError("it has no matrix from scipy.sparse.save_npz")
                if labelled and "y" not in arrays:
                    raise ValueError("it has no key 'y' for the labels")
                y = arrays["y"] if labelled else None
            file.seek(0)
            X = checked_rows(sp.load_npz(file)).to_csr()  # SciPy itself trusts the indices.
            if y is not None and y.shape[:1] != X.shape[:1]:
                raise ValueError(f"X has {X.shape[0]} rows, but y has shape {y.shape}")
        except (
            ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error,
        ) as error:  # fmt: skip
            raise ValueError(f"{name}: {error}") from None
    return X, RowData(y[:, 0] if y is not None and y.shape[1:] == (1,) else y)
