"""Parsed rows in binary files, from which any runs of rows can be read back at once."""

import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import BinaryIO, NamedTuple

import numpy as np

from fastsgd._kernels import file_runs
from fastsgd.core import sparse as sp
from fastsgd.core.row_data import RowData
from fastsgd.core.threads import run_together
from fastsgd.io._batches import RawBatch
from fastsgd.io._label_sets import MOST_LABELS, label_flags

# For multilabel data, "label" is how many labels the row has.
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
    labels: BinaryIO  # Empty unless the data is multilabel.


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
    marks: np.ndarray  # The rows, stored values and labels before each chunk, and then in all.
    sums: tuple[int, ...]  # A checksum of each file, to tell other rows or damage.
    zero_based: bool | None  # None for a table.
    n_features: int
    n_labels: int = 0  # Of multilabel data.
    header: np.dtype = HEADER
    classes: np.ndarray | None = None  # If a table's labels are stored as places among these.
    _stamps: list[tuple[int, int]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self._stamps.extend(map(_stamp, self.files))

    @property
    def n_rows(self) -> int:
        return int(self.marks[-1, 0])

    @property
    def n_chunks(self) -> int:
        return len(self.marks) - 1

    @property
    def digest(self) -> str:
        """Equal for equal rows, wherever they were read from."""
        sums = self.sums if self.n_labels else self.sums[:-1]
        facts = (*self.marks[-1, :2].tolist(), self.n_features, bool(self.zero_based), *sums)
        return "-".join(f"{fact:x}" for fact in facts)

    def read(
        self, chunks: np.ndarray, scratch: Scratch, threads: int = 1
    ) -> "tuple[sp.csr_array, RowData]":
        """Some chunks, in that order. X lives in `scratch`, unchecked."""
        starts, sizes = self.marks[chunks], self.marks[chunks + 1] - self.marks[chunks]
        n_rows, n_stored, n_listed = sizes.sum(axis=0).tolist()
        headers = scratch.array("headers", n_rows, self.header)
        columns = scratch.array("columns", n_stored, np.dtype(np.int32))
        values = scratch.array("values", n_stored, self.dtype)
        labels = np.empty(n_listed, np.int32)
        places = sizes.cumsum(axis=0) - sizes
        runs, shift = np.stack([starts, sizes, places], axis=2), int(self.zero_based is False)

        def gather(share: np.ndarray) -> None:
            _gather(self.files.headers, share[:, 0], headers)
            _gather(self.files.columns, share[:, 1], columns, shift)
            _gather(self.files.values, share[:, 1], values)
            _gather(self.files.labels, share[:, 2], labels)

        run_together([partial(gather, share) for share in np.array_split(runs, threads)])
        self._require_unchanged()
        offsets = np.zeros(n_rows + 1, np.int32 if n_stored < 2**31 else np.int64)
        np.cumsum(headers["length"], out=offsets[1:])
        X = sp.csr_array((values, columns, offsets), (n_rows, self.n_features))
        data = _row_data(headers)
        if self.n_labels:
            starts = np.append(0, data.y.cumsum(dtype=np.int64))
            data = data._replace(y=label_flags(starts, labels, self.n_labels))
        return X, data

    def row_data(self) -> Iterator[tuple[int, RowData]]:
        """That of all the rows in pieces, each after the number of its first row."""
        size = self.header.itemsize
        for number, piece in enumerate(_pieces(self.files.headers, size)):
            self._require_unchanged()
            yield number * (_PIECE_BYTES // size), _row_data(piece.view(self.header))

    def label_counts(self) -> np.ndarray:
        """The rows that have each label of multilabel data."""
        return _label_counts(self.files.labels)[: self.n_labels]

    def is_intact(self) -> bool:
        n_rows, n_stored, n_listed = self.marks[-1].tolist()
        sizes = [n_rows * self.header.itemsize, n_stored * 4, n_stored * self.dtype.itemsize]
        sizes.append(n_listed * 4)
        ascending = not self.marks[0].any() and bool((np.diff(self.marks, axis=0) >= 0).all())
        return (
            ascending
            and sizes == [os.fstat(file.fileno()).st_size for file in self.files]
            and all(
                reduce(checksum, _pieces(file), 0) == expected
                for checksum, file, expected in zip(_CHECKSUMS, self.files, self.sums, strict=True)
            )
        )

    def _require_unchanged(self) -> None:
        for file, stamp in zip(self.files, self._stamps, strict=True):
            if _stamp(file) != stamp:
                raise OSError(f"The cache file {file.name} was changed while in use. Fit again.")


def _stamp(file: BinaryIO) -> tuple[int, int]:
    """Not the ctime, which also moves when another fit replaces the cache and leaves this whole."""
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def header_for(data: RowData) -> np.dtype:
    """One with a further field for each part that these rows have beside y."""
    more = [name for name in data._fields[1:] if getattr(data, name) is not None]
    return np.dtype([*HEADER.descr, *((name, np.float64) for name in more)])


def _row_data(headers: np.ndarray) -> RowData:
    more = {name: headers[name].copy() for name in (headers.dtype.names or ())[2:]}
    return RowData(headers["label"].copy(), **more)


class Stored(NamedTuple):
    """Some rows, as the files hold them."""

    headers: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    labels: np.ndarray | None = None  # Of multilabel data.

    @classmethod
    def of_text(cls, batch: RawBatch, multilabel: bool) -> "Stored":
        headers = np.empty(batch.n_rows, HEADER)
        headers["length"] = np.diff(batch.indptr)
        if not multilabel:
            headers["label"] = batch.labels
            return cls(headers, batch.columns, batch.values)
        flags = label_flags(batch.label_indptr, batch.labels, None)
        headers["label"] = np.diff(flags.indptr)
        return cls(headers, batch.columns, batch.values, flags.indices.astype(np.int32))

    @classmethod
    def of_matrix(cls, X: "sp.csr_array", data: RowData, dtype: np.dtype) -> "Stored":
        """All of `data` must be numbers. A multilabel y is a CSR matrix."""
        headers, y, labels = np.empty(X.shape[0], header_for(data)), data.y, None
        if y.ndim == 2:
            y, labels = np.diff(y.indptr), y.indices.astype(np.int32)
        headers["label"], headers["length"] = y, np.diff(X.indptr)
        for name in (headers.dtype.names or ())[2:]:
            headers[name] = getattr(data, name)
        return cls(headers, np.asarray(X.indices, np.int32), np.asarray(X.data, dtype), labels)


def write_rows(
    batches: Iterable[Stored], files: Files, chunk_size: int | None = None
) -> tuple[np.ndarray, tuple[int, ...]]:
    """Gives the marks and sums. They depend on the rows alone, not on how batches were cut."""
    marks, sums = [], [0] * len(files)
    totals, last_chunk = np.zeros(3, np.int64), -1
    for headers, columns, values, labels in batches:
        sizes = np.ones((len(headers), 3), np.int64)
        sizes[:, 1], sizes[:, 2] = headers["length"], 0 if labels is None else headers["label"]
        labels = np.empty(0, np.int32) if labels is None else labels
        for k, array in enumerate((headers, columns, values, labels)):
            files[k].write(array.data)
            sums[k] = _CHECKSUMS[k](sums[k], array)
        before = totals + sizes.cumsum(axis=0) - sizes
        chunks = (before[:, 1] + ROW_SIZE * before[:, 0]) // (chunk_size or CHUNK_SIZE)
        marks.append(before[np.diff(chunks, prepend=last_chunk) > 0])
        totals, last_chunk = before[-1] + sizes[-1], chunks[-1]
    for file in files:
        file.flush()
    return np.vstack([*marks, totals]), tuple(sums)


def count_labels(files: Files) -> int:
    """How many columns the flags of multilabel data have."""
    return max(len(np.trim_zeros(_label_counts(files.labels), "b")), 2)


def _label_counts(file: BinaryIO) -> np.ndarray:
    each = (np.bincount(piece.view(np.int32), minlength=MOST_LABELS) for piece in _pieces(file))
    return sum(each, np.zeros(MOST_LABELS, np.int64))


def _crc(so_far: int, array: np.ndarray) -> int:
    return zlib.crc32(array.data, so_far)


def _word_sum(so_far: int, array: np.ndarray) -> int:
    return (so_far + int(array.view(np.uint32).sum(dtype=np.uint32))) % 2**32


# Only the CRC notices a new order, but it is too slow for the two large files.
_CHECKSUMS = _crc, _word_sum, _word_sum, _crc


def _pieces(file: BinaryIO, itemsize: int = 1) -> Iterator[np.ndarray]:
    at = 0
    while piece := os.pread(file.fileno(), _PIECE_BYTES // itemsize * itemsize, at):
        yield np.frombuffer(piece, np.uint8)
        at += len(piece)


def _gather(file: BinaryIO, runs: np.ndarray, out: np.ndarray, shift: int = 0) -> None:
    """Each run is its start in the file, its size and its place in `out`, counted in items."""
    fault = file_runs.gather(file.fileno(), runs * out.itemsize, out.view(np.uint8), shift)
    if fault:
        cause = os.strerror(fault) if fault > 0 else "it was cut short while in use"
        raise OSError(f"The cache file {file.name} cannot be read: {cause}.")
