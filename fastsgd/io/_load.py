"""Read svmlight text whole, or in batches of rows."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.io._batches import read_raw_batches
from fastsgd.io._collector import Loaded, RowCollector
from fastsgd.io._column_range import ColumnRange
from fastsgd.io._options import ReadOptions, check_flag, check_integer
from fastsgd.io._streams import File


def load_svmlight(
    f: File,
    *,
    n_features: int | None = None,
    dtype: DTypeLike = np.float64,
    multilabel: bool = False,
    zero_based: bool | Literal["auto"] = "auto",
    query_id: bool = False,
    offset: int = 0,
    length: int = -1,
    n_jobs: int | None = None,
) -> Loaded:
    """Read svmlight text into a CSR matrix and its labels.

    Parameters
    ----------
    f : path, file descriptor or open binary file
        A path that ends in .gz, .bz2 or .xz is decompressed. What the caller opened stays open.
    n_features : int, optional
        The width of X; by default the least that holds every column.
    dtype : float64, float32, an integer type or bool
        The type of X. A value that it cannot hold is an error.
    multilabel : bool
        Whether a row has any number of labels, joined by commas.
    zero_based : bool or "auto"
        Whether the first column is written as 0. "auto" says so if column 0 occurs, or if
        `offset` or `length` is set. Give it whenever two files must agree.
    query_id : bool
        Whether to return each row's qid too.
    offset, length : int
        Read only the lines that start after byte `offset` (or at byte 0, if that is the offset)
        and up to byte `offset + length`, so adjacent ranges give every line once. They need
        `n_features`, and a file that can seek.
    n_jobs : int, optional
        Parsing threads: None is one, and -1 all cores. The result does not depend on it.

    Returns
    -------
    X : scipy.sparse.csr_matrix
    y : float64 array, or a list of sorted tuples if `multilabel`
    query_id : int64 array, only if asked for

    Raises
    ------
    ValueError
        For bad text, naming the file, the line and the offending text.

    Examples
    --------
    >>> import io
    >>> X, y = load_svmlight(io.BytesIO(b"1 1:0.5\\n-1 2:3\\n"))
    >>> X.toarray().tolist(), y.tolist()
    ([[0.5, 0.0], [0.0, 3.0]], [1.0, -1.0])
    """
    options = ReadOptions(
        n_features, dtype, multilabel, zero_based, query_id, offset, length, n_jobs
    )
    if options.offset or options.length > 0:
        if n_features is None:
            raise ValueError("offset and length need n_features: a part cannot tell the width")
        if options.zero_based == "auto":
            options = replace(options, zero_based=True)

    return load_files([f], options)[0]


def load_files(
    files: Sequence[File],
    options: ReadOptions,
    advance: Callable[[int], object] = lambda size: None,
) -> tuple[Loaded, bool]:
    """The rows of all the files, as `load_svmlight` gives them, and whether they are zero-based."""
    rows, used = RowCollector(options), ColumnRange(options)
    bytes_read, bytes_expected = 0, sum(_expected_bytes(f, options) for f in files)
    with closing(used.read(files, advance)) as batches:
        for batch in batches:
            bytes_read += batch.n_bytes
            rows.add(batch, 0, batch.n_rows, max(bytes_expected / bytes_read, 1))
    zero_based, n_features = used.settle()
    return rows.finish(int(not zero_based), n_features), zero_based


def iter_svmlight(
    f: File,
    *,
    n_features: int,
    zero_based: bool,
    batch_size: int = 10_000,
    dtype: DTypeLike = np.float64,
    multilabel: bool = False,
    query_id: bool = False,
    offset: int = 0,
    length: int = -1,
    n_jobs: int | None = None,
) -> Iterator[Loaded]:
    """Read svmlight text in batches of `batch_size` rows; only the last may be shorter.

    Each batch is what `load_svmlight` returns for its rows. The file is read in blocks of 1 MiB,
    at most about two a thread ahead, so a slow pipe gives rows a block at a time.

    Parameters
    ----------
    f : path, file descriptor or open binary file
        A path that ends in .gz, .bz2 or .xz is decompressed.
    n_features : int
        The width of X. It is required, since the start of a stream cannot tell it.
    zero_based : bool
        Whether the first column is written as 0. It is required for the same reason.
    batch_size : int, default=10000
        The rows of a batch.
    dtype, multilabel, query_id, offset, length, n_jobs : optional
        As in `load_svmlight`.

    Examples
    --------
    >>> import io
    >>> text = io.BytesIO(b"1 1:0.5\\n" * 5)
    >>> [len(y) for X, y in iter_svmlight(text, n_features=1, zero_based=False, batch_size=2)]
    [2, 2, 1]
    """
    n_features = check_integer("n_features", n_features, lowest=1)
    zero_based = check_flag("zero_based", zero_based)
    batch_size = check_integer("batch_size", batch_size, lowest=1)
    options = ReadOptions(
        n_features, dtype, multilabel, zero_based, query_id, offset, length, n_jobs
    )
    return _sized_batches(f, options, batch_size, int(not zero_based), n_features)


def _expected_bytes(f: File, options: ReadOptions) -> int:
    """How much text there is at least, where that is known."""
    size = os.path.getsize(f) - options.offset if isinstance(f, str | os.PathLike) else 0
    return min(size, options.length) if options.length > 0 else size


def _sized_batches(
    f: File, options: ReadOptions, batch_size: int, base: int, n_features: int
) -> Iterator[Loaded]:
    rows = RowCollector(options)
    with closing(read_raw_batches(f, options)) as batches:
        for batch in batches:
            start = 0
            while start < batch.n_rows:
                stop = min(start + batch_size - rows.n_rows, batch.n_rows)
                rows.add(batch, start, stop)
                start = stop
                if rows.n_rows == batch_size:
                    yield rows.finish(base, n_features)
                    rows = RowCollector(options)
    if rows.n_rows:
        yield rows.finish(base, n_features)
