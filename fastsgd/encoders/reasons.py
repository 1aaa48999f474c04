"""A linear model's score of each row, as a sum over named parts: its columns, crosses and words."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.encoders.analyzer import Analyzer
from fastsgd.encoders.text import TextEncoding
from fastsgd.encoders.vocabulary import Buckets

Reasons = list[tuple[str, float]]
Namer = Callable[[int, int], str]  # For a row and a column.

_WHOLE_TEXT = Analyzer(lowercase=False, token_pattern=r"(?s).+")


class Part(NamedTuple):
    """Some entries of each row, as in a CSR matrix."""

    offsets: np.ndarray
    columns: np.ndarray | None  # None for values that are added to the score as they are.
    values: np.ndarray
    name: str | Namer  # Of them all together, or of each.


def reasons_of(
    parts: Iterable[Part], weights: np.ndarray | SparseWeights, outputs: np.ndarray, top: int | None
) -> list[Reasons]:
    """For each row's output, the contributions that are not 0, the largest in size first."""
    n_rows, names = len(outputs), list[str | Namer]()
    found: list[tuple[np.ndarray, ...]] = []
    for offsets, columns, values, name in parts:
        rows, sizes = np.repeat(np.arange(n_rows), np.diff(offsets)), values.astype(np.float64)
        if columns is not None:
            sizes *= _weights_at(weights, columns, outputs[rows])
        if isinstance(name, str) or columns is None:
            rows, sizes = np.arange(n_rows), np.bincount(rows, sizes, n_rows).astype(np.float64)
            columns = rows
        found.append((rows, sizes, columns, np.full(len(rows), len(names))))
        names.append(name)
    rows, sizes, columns, owners = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((-np.abs(sizes), rows))
    order = order[sizes[order] != 0]
    if top is not None:
        order = order[np.arange(len(order)) - rows[order].searchsorted(rows[order]) < top]
    reasons: list[Reasons] = [[] for _ in range(n_rows)]
    kept = (each[order].tolist() for each in (rows, sizes, columns, owners))
    for row, size, column, owner in zip(*kept, strict=True):
        name = names[owner]
        reasons[row].append((name if isinstance(name, str) else name(row, column), size))
    return reasons


def _weights_at(
    weights: np.ndarray | SparseWeights, columns: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    if isinstance(weights, np.ndarray):
        return weights[columns, outputs]
    if not len(weights.values):
        return np.zeros(len(columns))
    low, end = weights.offsets[columns].astype(np.int64), weights.offsets[columns + 1]
    high, last = end.astype(np.int64), len(weights.values) - 1
    while (open_ := low < high).any():  # A binary search in each column's run of outputs.
        middle = (low + high) // 2
        below = open_ & (weights.outputs[middle.clip(max=last)] < outputs)
        low, high = np.where(below, middle + 1, low), np.where(open_ & ~below, middle, high)
    at = low.clip(max=last)
    return np.where((low < end) & (weights.outputs[at] == outputs), weights.values[at], 0)


def bucket_namer(terms_of: Callable[[int], Sequence[str]], n_buckets: int) -> Namer:
    """Names a bucket by those terms of the row that were hashed into it."""
    hasher = TextEncoding(_WHOLE_TEXT, Buckets(n_buckets), np.dtype(np.float32))
    latest: dict[int, dict[int, list[str]]] = {}

    def name(row: int, bucket: int) -> str:
        if row not in latest:
            latest.clear()
            terms, found = sorted(set(filter(None, terms_of(row)))), latest.setdefault(row, {})
            for term, own in zip(terms, hasher.encode(terms).columns.tolist(), strict=True):
                found.setdefault(own, []).append(term)
        return " / ".join(latest[row].get(bucket, [f"bucket {bucket}"]))

    return name
