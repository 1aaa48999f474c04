"""Reads svmlight files on the workers, in byte ranges."""

import glob
import os
import socket
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Literal
from uuid import uuid4

import dask.array as da
import numpy as np
import scipy.sparse as sp
from distributed import Client
from numpy.typing import DTypeLike

from fastsgd.distributed._cluster import Cluster
from fastsgd.io._collector import RowCollector
from fastsgd.io._column_range import ColumnRange
from fastsgd.io._counts import has_counts
from fastsgd.io._options import ReadOptions, check_integer
from fastsgd.io._streams import is_compressed, listed

Path = str | os.PathLike[str]
Stamp = tuple[int, int]  # A file's size, and when it was last written.
Parsed = tuple[sp.csr_matrix, np.ndarray, ColumnRange]
BLOCK_BYTES = 1 << 27


def read_svmlight(
    paths: Path | Sequence[Path],
    *,
    n_features: int | None = None,
    dtype: DTypeLike = np.float64,
    zero_based: bool | Literal["auto"] = "auto",
    block_bytes: int = BLOCK_BYTES,
    client: Client | None = None,
) -> tuple[da.Array, da.Array]:
    """Read svmlight text into Dask arrays X and y, which stay in the workers' memory.

    Parameters
    ----------
    paths : path, or a list of them
        Read as one file. Every worker must find them under the same names. A pattern such as
        `part-*.svm` stands for the files that it matches there, in sorted order.
    n_features, dtype, zero_based : optional
        As in `load_svmlight`, but for all the files together.
    block_bytes : int
        The text that goes into one block. A compressed file is a single block.
    client : distributed.Client, optional
        By default the current one.

    Examples
    --------
    >>> import distributed, tempfile
    >>> with tempfile.NamedTemporaryFile(buffering=0) as file:
    ...     _ = file.write(b"1 1:0.5\\n-1 2:3\\n")
    ...     with distributed.Client(processes=False, dashboard_address=None):
    ...         print(read_svmlight(file.name)[1].compute())
    [ 1. -1.]
    """
    options = ReadOptions(n_features, dtype, zero_based=zero_based)
    return read_files(listed(paths), options, client, block_bytes)[:2]


def read_files(
    paths: Sequence[Path],
    options: ReadOptions,
    client: Client | None,
    block_bytes: int = BLOCK_BYTES,
) -> tuple[da.Array, da.Array, bool]:
    """X, y, and whether the text is zero-based."""
    block_bytes = check_integer("block_bytes", block_bytes, lowest=1)
    if not paths:
        raise ValueError("There are no files to read.")
    folder = os.getcwd()  # Workers have other working directories.
    with Cluster(client) as cluster:
        names = cluster.submit(_matching, folder, [os.fspath(path) for path in paths]).result()
        stamps = dict(cluster.client.run(_stamps, names).values())
        files = [
            _File(name, {host: found[k] for host, found in stamps.items() if found[k]})
            for k, name in enumerate(names)
        ]
        ranges = cluster.submit(_ranges, files, options, block_bytes).result()
        parsed = [cluster.submit(_parse, *each) for each in ranges]
        found = cluster.gather([cluster.submit(_findings, block) for block in parsed])
        sizes, each_used = zip(*found, strict=True)

        used = ColumnRange(options)
        for each in each_used:
            used.merge(each)
        if used.uses_column_zero and used.highest == options.n_features:
            # Only now is that column known not to fit. Reading it again finds its line.
            file, part = ranges[[each.highest for each in each_used].index(used.highest)]
            cluster.submit(_parse, file, replace(part, zero_based=True)).result()
        zero_based, width = used.settle()

        # These futures are the caller's, and outlive the `with`.
        submit, token = cluster.client.submit, uuid4().hex
        X_name, y_name = f"svmlight-X-{token}", f"svmlight-y-{token}"
        X_blocks, y_blocks = {}, {}
        for k, block in enumerate(parsed):
            X_blocks[X_name, k, 0] = submit(_shifted, block, zero_based, width, key=(X_name, k, 0))
            y_blocks[y_name, k] = submit(itemgetter(1), block, key=(y_name, k))
    X = da.Array(
        X_blocks, X_name, (sizes, (width,)), meta=sp.csr_matrix((0, 0), dtype=options.dtype)
    )
    return X, da.Array(y_blocks, y_name, (sizes,), meta=np.empty(0)), zero_based


@dataclass(frozen=True)
class _File:
    """Its ranges are read at different times, and again if a worker dies."""

    name: str
    stamps: dict[str, Stamp]  # By machine, since each may have a copy of its own.

    def require_unchanged(self) -> None:
        now = _stamp(self.name)
        sizes = {size for size, _ in self.stamps.values()}
        if now != self.stamps.get(socket.gethostname(), now) or sizes - {now[0]}:
            raise ValueError(f"{self.name} has changed since it was first read. Read it again.")


def _stamp(name: str) -> Stamp:
    status = os.stat(name)
    return status.st_size, status.st_mtime_ns


def _stamps(names: list[str]) -> tuple[str, list[Stamp | None]]:
    return socket.gethostname(), [_stamp(name) if os.path.exists(name) else None for name in names]


def _matching(folder: str, patterns: list[str]) -> list[str]:
    """A pattern that matches nothing stays, for the error to name."""
    names = []
    for pattern in patterns:
        literal = os.path.exists(os.path.join(folder, pattern))
        names += (not literal and sorted(glob.glob(pattern, root_dir=folder))) or [pattern]
    return [os.path.abspath(os.path.join(folder, name)) for name in names]


def _ranges(files: list[_File], options: ReadOptions, most: int) -> list[tuple[_File, ReadOptions]]:
    ranges = []
    for file in files:
        size = os.path.getsize(file.name)
        if size <= most or is_compressed(file.name) or has_counts(file.name):
            ranges.append((file, options))
        else:
            ranges += [
                (file, replace(options, offset=at, length=most)) for at in range(0, size, most)
            ]
    return ranges


def _parse(file: _File, options: ReadOptions) -> Parsed:
    """X has its columns as written."""
    rows, used = RowCollector(options), ColumnRange(options)
    try:
        with closing(used.read([file.name])) as batches:
            for batch in batches:
                rows.add(batch, 0, batch.n_rows)
    finally:  # A change is also the likelier cause of any error.
        file.require_unchanged()
    X, y = rows.finish(0, max(used.highest + 1, 1))
    return X, y, used


def _findings(parsed: Parsed) -> tuple[int, ColumnRange]:
    return len(parsed[1]), parsed[2]


def _shifted(parsed: Parsed, zero_based: bool, width: int) -> sp.csr_matrix:
    X = parsed[0]
    columns = X.indices if zero_based else X.indices - 1
    return sp.csr_matrix((X.data, columns, X.indptr), (X.shape[0], width))
