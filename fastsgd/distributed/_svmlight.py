"""Reads svmlight files on the workers, in byte ranges."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from operator import itemgetter
from typing import Any, Literal
from uuid import uuid4

import dask.array as da
import numpy as np
import scipy.sparse as sp
from distributed import Client
from numpy.typing import DTypeLike

from fastsgd.distributed._cluster import Cluster
from fastsgd.io._collector import RowCollector
from fastsgd.io._column_range import ColumnRange
from fastsgd.io._options import ReadOptions, check_integer
from fastsgd.io._streams import is_compressed, listed

Path = str | os.PathLike[str]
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
        Read as one file. Every worker must find them under the same names.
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
    names = [os.path.abspath(path) for path in paths]  # Workers have other working directories.
    with Cluster(client) as cluster:
        ranges = cluster.submit(_ranges, names, options, block_bytes).result()
        parsed = [cluster.submit(_parse, *each) for each in ranges]
        found = cluster.gather([cluster.submit(_findings, block) for block in parsed])
        sizes, zeros, highest = zip(*found, strict=True)

        used = ColumnRange(options)
        used.uses_column_zero, used.highest = any(zeros), max(highest)
        if any(zeros) and used.highest == options.n_features:
            # Only now is that column known not to fit. Reading it again finds its line.
            name, part = ranges[highest.index(used.highest)]
            cluster.submit(_parse, name, replace(part, zero_based=True)).result()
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


def _ranges(names: list[str], options: ReadOptions, most: int) -> list[tuple[str, ReadOptions]]:
    ranges = []
    for name in names:
        size = os.path.getsize(name)
        if size <= most or is_compressed(name):
            ranges.append((name, options))
        else:
            ranges += [
                (name, replace(options, offset=at, length=most)) for at in range(0, size, most)
            ]
    return ranges


def _parse(name: str, options: ReadOptions) -> tuple[sp.csr_matrix, np.ndarray, bool, int]:
    """X with its columns as written, y, whether column 0 occurs, and the highest column."""
    rows, used = RowCollector(options), ColumnRange(options)
    with closing(used.read([name])) as batches:
        for batch in batches:
            rows.add(batch, 0, batch.n_rows)
    X, y = rows.finish(0, max(used.highest + 1, 1))
    return X, y, used.uses_column_zero, used.highest


def _findings(parsed: tuple[Any, ...]) -> tuple[int, bool, int]:
    return len(parsed[1]), parsed[2], parsed[3]


def _shifted(parsed: tuple[Any, ...], zero_based: bool, width: int) -> sp.csr_matrix:
    X = parsed[0]
    columns = X.indices if zero_based else X.indices - 1
    return sp.csr_matrix((X.data, columns, X.indptr), (X.shape[0], width))
