"""Parsed rows in binary files, from which any runs of rows can be read back at once."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastsgd.io._batches import RawBatch

HEADER = np.dtype([("label", np.float64), ("length", np.uint64)])
# Sizes are counted in stored values, and a row takes about as much memory as this many.
ROW_SIZE = 4
CHUNK_SIZE = 1 << 14  # A run of rows that is read in one piece: long enough to be worth a seek.
_PIECE_BYTES = 1 << 22


class Files(NamedTuple):
    """Each holds one kind of item for all the rows, in their order."""

    headers: BinaryIO
    columns: BinaryIO
    values: BinaryIO


class Scratch:
    """Memory that one read after another goes into, since fresh pages cost as much as the read."""

    def __init__(self) -> None:
        self._arrays: dict[str, np.ndarray] = {}

    def array(self, name: str, size: int, dtype: np.dtype) -> np.ndarray:
        if name not in self._arrays or len(self._arrays[name]) < size:
            self._arrays[name] = np.empty(size + size // 16, dtype)
        return self._arrays[name][:size]


@dataclass(frozen=True)
class RowCache:
    files: Files
    dtype: np.dtype
    marks: np.ndarray  # The rows and stored values before each chunk, and then in all.
    sums: tuple[int, ...]  # Of each file's words: they tell other rows, or damage.
    zero_based: bool
    n_features: int

    @property
    def n_rows(self) -> int:
        return int(self.marks[-1, 0])

    @property
    def n_chunks(self) -> int:
        return len(self.marks) - 1

    @property
    def digest(self) -> str:
        """Equal for equal rows, wherever they were read from."""
        facts = (*self.marks[-1].tolist(), self.n_features, self.zero_based, *self.sums)
        return "-".join(f"{fact:x}" for fact in facts)

    def read(self, chunks: np.ndarray, scratch: Scratch) -> tuple[sp.csr_array, np.ndarray]:
        """X and y of some chunks, in the order given. X lives in `scratch`, and is unchecked."""
        starts, sizes = self.marks[chunks], self.marks[chunks + 1] - self.marks[chunks]
        n_rows, n_stored = sizes.sum(axis=0).tolist()
        headers = scratch.array("headers", n_rows, HEADER)
        columns = scratch.array("columns", n_stored, np.dtype(np.int32))
        values = scratch.array("values", n_stored, self.dtype)
        _gather(self.files.headers, starts[:, 0], sizes[:, 0], headers)
        _gather(self.files.columns, starts[:, 1], sizes[:, 1], columns, int(not self.zero_based))
        _gather(self.files.values, starts[:, 1], sizes[:, 1], values)
        offsets = np.zeros(n_rows + 1, np.int32 if n_stored < 2**31 else np.int64)
        np.cumsum(headers["length"], out=offsets[1:])
        X = sp.csr_array((values, columns, offsets), (n_rows, self.n_features))
        return X, headers["label"].copy()

    def labels(self) -> Iterator[tuple[int, np.ndarray]]:
        """All labels in pieces, each with the number of its first row."""
        for number, piece in enumerate(_pieces(self.files.headers)):
            yield number * (_PIECE_BYTES // HEADER.itemsize), piece.view(HEADER)["label"].copy()

    def is_intact(self) -> bool:
        n_rows, n_stored = self.marks[-1].tolist()
        sizes = [n_rows * HEADER.itemsize, n_stored * 4, n_stored * self.dtype.itemsize]
        return sizes == [os.fstat(file.fileno()).st_size for file in self.files] and all(
            sum(map(_word_sum, _pieces(file))) % 2**32 == expected
            for file, expected in zip(self.files, self.sums, strict=True)
        )


def write_rows(batches: Iterable[RawBatch], files: Files) -> tuple[np.ndarray, tuple[int, ...]]:
    """Gives the marks and sums. They depend on the rows alone, not on how batches were cut."""
    marks, sums = [], [0] * len(files)
    n_rows, n_stored, last_chunk = 0, 0, -1
    for batch in batches:
        headers = np.empty(batch.n_rows, HEADER)
        headers["label"], headers["length"] = batch.labels, np.diff(batch.indptr)
        for k, array in enumerate((headers, batch.columns, batch.values)):
            files[k].write(array.data)
            sums[k] += _word_sum(array)
        rows_before = np.arange(n_rows, n_rows + batch.n_rows)
        stored_before = batch.indptr[:-1].astype(np.int64) + n_stored
        chunks = (stored_before + ROW_SIZE * rows_before) // CHUNK_SIZE
        opens = np.diff(chunks, prepend=last_chunk) > 0
        marks.append(np.column_stack([rows_before[opens], stored_before[opens]]))
        n_rows, n_stored = n_rows + batch.n_rows, n_stored + len(batch.columns)
        last_chunk = chunks[-1]
    for file in files:
        file.flush()
    return np.vstack([*marks, [n_rows, n_stored]]), tuple(total % 2**32 for total in sums)


def _word_sum(array: np.ndarray) -> int:
    return int(array.view(np.uint32).sum(dtype=np.uint32))


def _pieces(file: BinaryIO) -> Iterator[np.ndarray]:
    buffer, at = np.empty(_PIECE_BYTES, np.uint8), 0
    while size := os.preadv(file.fileno(), [buffer.data], at):
        yield buffer[:size]
        at += size


def _gather(
    file: BinaryIO, starts: np.ndarray, sizes: np.ndarray, out: np.ndarray, less: int = 0
) -> None:
    descriptor, filled = file.fileno(), 0
    for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
        part = out[filled : filled + size]
        if os.preadv(descriptor, [part.data], start * out.itemsize) != part.nbytes:
            raise OSError(f"The cache file {file.name} was cut short while it was in use.")
        if less:
            part -= less  # While it is still in the processor's cache.
        filled += size
