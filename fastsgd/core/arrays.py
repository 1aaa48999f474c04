"""Arrays that kernels write to, and arrays too large to copy."""

import math
import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from types import EllipsisType
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.core.threads import map_range

Part: TypeAlias = tuple[EllipsisType, int | slice]

CACHE_LINE = 64
BLOCK_ITEMS = 1 << 16


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Zeros on cache lines of their own: no record straddles two, and no two threads share one."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    return _aligned(np.empty, shape, dtype)


def _aligned(
    allocate: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: DTypeLike
) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = allocate(size + 4 * CACHE_LINE, np.uint8)
    start = 2 * CACHE_LINE - raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(array.shape, array.dtype)

    def fill(start: int, stop: int) -> None:
        copy[start:stop] = array[start:stop]

    map_range(fill, len(array), array.size)  # In pieces, so that Ctrl-C need not wait.
    return copy


class Scratch(threading.local):
    """Arrays that each thread uses for one task after another.

    Fresh pages cost more than a pass over them, and threads take turns to get and return them.
    """

    def __init__(self) -> None:
        self._held: dict[str, np.ndarray] = {}

    def empty(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        """It shares its memory with the last array of that name."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if name not in self._held or len(self._held[name]) < size:
            self._held.pop(name, None)
            self._held[name] = aligned_empty((size,), np.uint8)
        return np.ndarray(shape, dtype, self._held[name])

    def zeros(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        array = self.empty(name, shape, dtype)
        array.view(np.uint8).fill(0)  # NumPy fills bytes by memset, which is quicker.
        return array


def inner(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of a * b. Uses einsum, because BLAS would wake its own threads."""
    return float(np.einsum("i,i", a.ravel(), b.ravel()))


class LazyArray:
    """`read(records)`, worked out only for the rows that are asked for."""

    def __init__(self, records: Any, read: Callable[[Any], np.ndarray]) -> None:
        self._records, self._read, self.dtype = records, read, records.dtype

    def __len__(self) -> int:
        return self._records.shape[0]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self[:0].shape[1:]

    @overload
    def __getitem__(self, index: slice | np.ndarray) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: Part) -> "LazyArray": ...
    def __getitem__(self, index: slice | np.ndarray | Part) -> "np.ndarray | LazyArray":
        """Some rows; or for an index such as [..., 0], a part of every row, lazily again."""
        if isinstance(index, tuple):
            return LazyArray(self._records, lambda records: self._read(records)[index])
        with np.errstate(all="ignore"):
            return self._read(self._records[index])

    def whole(self, threads: int = 1) -> np.ndarray:
        array = aligned_empty(self.shape, self.dtype)

        def read(start: int, stop: int) -> None:
            array[start:stop] = self[start:stop]

        map_range(read, len(array), self._records.size, threads)
        return array


def row_blocks(array: Any) -> Iterator[np.ndarray]:
    """An array, or a lazy one, as blocks of rows that are small beside a model."""
    if not array.shape:
        array = array.reshape(1)
    size = max(BLOCK_ITEMS // max(math.prod(array.shape[1:]), 1), 1)
    return (array[start : start + size] for start in range(0, len(array), size))
