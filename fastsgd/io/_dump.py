"""Write a matrix and its labels as svmlight text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastsgd._kernels.svmlight_format import ITEM_BYTES, format_rows
from fastsgd.io._dump_inputs import checked_labels, checked_matrix, checked_query_ids
from fastsgd.io._limits import MAX_LINE_BYTES
from fastsgd.io._options import check_flag
from fastsgd.io._streams import File, open_to_write

BLOCK_ITEMS = 2**15


def dump_svmlight(
    X: Any,
    y: Any,
    f: File,
    *,
    zero_based: bool = True,
    comment: str | bytes | None = None,
    query_id: Any = None,
    multilabel: bool = False,
) -> None:
    """Write svmlight text that reads back exactly, given `zero_based` and `n_features`.

    Parameters
    ----------
    X : sparse or dense matrix
    y : one label a row; if `multilabel`, a matrix of 0 and 1 or a list of tuples of labels
    f : path, file descriptor or open binary file
        A path is replaced only once the text is complete, and is compressed if it ends in
        .gz, .bz2 or .xz. What the caller opened stays open.
    zero_based : bool
        Whether the first column is written as 0, or as 1.
    comment : str or UTF-8 bytes, optional
        Written at the top, each of its lines behind a #.
    query_id : one integer a row, optional
    multilabel : bool
        Whether a row has any number of labels.

    Examples
    --------
    >>> import io
    >>> dump_svmlight([[0.5, 0], [0, 3]], [1, -1], file := io.BytesIO())
    >>> file.getvalue()
    b'1 0:0.5\\n-1 1:3\\n'
    """
    base = int(not check_flag("zero_based", zero_based))
    X = checked_matrix("X", X)
    label_indptr, labels = checked_labels(y, X.shape[0], check_flag("multilabel", multilabel))
    query_ids = checked_query_ids(query_id, X.shape[0])
    header = _comment_lines(comment)
    with open_to_write(f) as stream:
        stream.write(header)
        for text in _text_blocks(X, label_indptr, labels, query_ids, base):
            stream.write(text)


def _comment_lines(comment: str | bytes | None) -> bytes:
    if not isinstance(comment, str | bytes | None):
        raise TypeError(f"comment must be text, not {type(comment).__name__}")
    text = comment.decode() if isinstance(comment, bytes) else comment or ""
    # splitlines knows every break that some reader honours, so no part can become a row.
    lines = [f"# {line}\n".encode() for line in text.splitlines()]
    if any(len(line) - 1 > MAX_LINE_BYTES for line in lines):
        raise ValueError(f"a line of the comment is past the limit of {MAX_LINE_BYTES:,} bytes")
    return b"".join(lines)


def _text_blocks(
    X: sp.csr_array,
    label_indptr: NDArray[np.int64],
    labels: NDArray[np.float64],
    query_ids: NDArray[np.int64],
    base: int,
) -> Iterator[bytes]:
    indptr = X.indptr.astype(np.int64)
    items_before = indptr + label_indptr + np.arange(len(indptr))
    start = 0
    while start < X.shape[0]:
        fitting = np.searchsorted(items_before, items_before[start] + BLOCK_ITEMS, side="right") - 1
        stop = max(int(fitting), start + 1)
        entries = slice(indptr[start], indptr[stop])
        text = np.empty((items_before[stop] - items_before[start]) * ITEM_BYTES, np.uint8)
        size = format_rows(
            indptr[start : stop + 1] - indptr[start],
            X.indices[entries].astype(np.int64),
            X.data[entries].astype(np.float64),
            label_indptr[start : stop + 1],
            labels,
            query_ids[start:stop],
            base,
            text,
        )
        # A block of several rows is far below the limit, so only a lone row can pass it.
        if size - 1 > MAX_LINE_BYTES:
            raise ValueError(f"row {start} is past the limit of {MAX_LINE_BYTES:,} bytes a line")
        yield text[:size].tobytes()
        start = stop
