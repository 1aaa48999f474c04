"""Weights of columns x outputs, of which only the non-zeros are held."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels import sparse_weights as compiled
from fastsgd.core.arrays import LazyArray, aligned_zeros, row_blocks

PIECE = 1 << 12  # Entries read at a time, so that temporary arrays are small beside any file.
Entries = tuple[np.ndarray, np.ndarray]  # Ascending places in the flattened array, and values.


@dataclass(frozen=True, slots=True, eq=False)
class SparseWeights:
    """Each column has a run of outputs, ascending, and of their values.

    A column that is over half full lists all outputs, zeros too. Those are the common columns,
    which most of a row's values meet, and vector instructions can then add them.
    """

    offsets: np.ndarray  # int32 or int64
    outputs: np.ndarray  # int32
    values: np.ndarray  # float32 or float64
    n_outputs: int

    @classmethod
    def padded(
        cls, offsets: np.ndarray, outputs: np.ndarray, values: np.ndarray, n_outputs: int
    ) -> Self:
        """Takes over three arrays of which there is no view, and grows them in place."""
        size = compiled.padded_size(offsets, n_outputs)
        offsets = offsets.astype(offset_type(size), copy=False)
        outputs.resize(size, refcheck=False)
        values.resize(size, refcheck=False)
        compiled.pad(offsets, outputs, values, n_outputs)
        return cls(offsets, outputs, values, n_outputs)

    @classmethod
    def of_places(cls, places: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> Self:
        cuts = range(0, len(values), PIECE)
        pieces = ((places[at : at + PIECE], values[at : at + PIECE]) for at in cuts)
        return cls.of_entries(pieces, len(values), shape, values.dtype)

    @classmethod
    def of_entries(
        cls, pieces: Iterable[Entries], count: int, shape: tuple[int, ...], dtype: DTypeLike
    ) -> Self:
        """The pieces hold `count` entries in all."""
        offsets = np.zeros(shape[0] + 1, offset_type(count))
        outputs, values, at = np.empty(count, np.int32), np.empty(count, dtype), 0
        for places, piece in pieces:
            columns, outputs[at : at + len(piece)] = np.divmod(places.astype(np.int64), shape[1])
            np.add.at(offsets[1:], columns, offsets.dtype.type(1))
            values[at : at + len(piece)] = piece
            at += len(piece)
        np.cumsum(offsets, out=offsets, dtype=offsets.dtype)
        return cls.padded(offsets, outputs, values, shape[1])

    @classmethod
    def of(cls, weights: "np.ndarray | SparseWeights", threshold: float = 0.0) -> Self:
        """Without the weights of at most that size."""
        threshold = min(threshold, float(np.finfo(weights.dtype).max))
        count = count_above(weights, threshold)
        if isinstance(weights, SparseWeights):
            return cls.of_entries(entries(weights, threshold), count, weights.shape, weights.dtype)
        offsets = np.zeros(len(weights) + 1, offset_type(count))
        outputs, values = np.empty(count + 1, np.int32), np.empty(count + 1, weights.dtype)
        compiled.compress(weights, threshold, offsets, outputs, values)
        return cls.padded(offsets, outputs, values, weights.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.n_outputs

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.outputs.nbytes + self.values.nbytes

    def toarray(self) -> np.ndarray:
        array = aligned_zeros(self.shape, self.dtype)
        compiled.expand(self.offsets, self.outputs, self.values, array)
        return array


Stored: TypeAlias = np.ndarray | LazyArray | SparseWeights


def offset_type(count: int) -> type[np.signedinteger]:
    return np.int32 if count < 2**31 else np.int64


def sparse_bytes(count: float, n_columns: int, dtype: DTypeLike) -> float:
    return count * (4 + np.dtype(dtype).itemsize) + 4 * n_columns


def is_smaller_sparse(count: float, shape: tuple[int, ...], dtype: DTypeLike) -> bool:
    """Whether so many non-zeros take clearly less room than the array. Never with one output."""
    dense = shape[0] * shape[1] * np.dtype(dtype).itemsize
    return shape[1] > 1 and sparse_bytes(count, shape[0], dtype) < 0.75 * dense


def smallest(
    weights: np.ndarray | SparseWeights, count: int | None = None
) -> np.ndarray | SparseWeights:
    """The same weights, in the form that takes less room. `count` is that of the non-zeros."""
    if count is None:
        count = count_above(weights) if weights.shape[1] > 1 else 0
    if is_smaller_sparse(count, weights.shape, weights.dtype):
        return weights if isinstance(weights, SparseWeights) else SparseWeights.of(weights)
    return weights.toarray() if isinstance(weights, SparseWeights) else weights


def as_type(weights: np.ndarray | SparseWeights, dtype: DTypeLike) -> np.ndarray | SparseWeights:
    if isinstance(weights, SparseWeights):
        return replace(weights, values=weights.values.astype(dtype, copy=False))
    return weights.astype(dtype, copy=False)


def count_above(weights: Stored, threshold: float = 0.0) -> int:
    return sum(int(np.count_nonzero(kept)) for _, _, kept in _pieces(weights, threshold))


def entries(weights: Stored, threshold: float = 0.0) -> Iterator[Entries]:
    """Those above the threshold in size, a piece at a time."""
    for start, piece, kept in _pieces(weights, threshold):
        places = start + np.flatnonzero(kept)
        if isinstance(weights, SparseWeights):
            stored = places.astype(weights.offsets.dtype)
            columns = np.searchsorted(weights.offsets, stored, "right") - 1
            places = columns * weights.n_outputs + weights.outputs[places]
        yield places, piece[kept]


def _pieces(weights: Stored, threshold: float) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """NaN is kept: dropping it would hide a broken model."""
    start = 0
    for block in row_blocks(weights.values if isinstance(weights, SparseWeights) else weights):
        piece = block.reshape(-1)
        kept = ~(np.abs(piece) <= piece.dtype.type(threshold)) if threshold else piece != 0
        yield start, piece, kept
        start += len(piece)
