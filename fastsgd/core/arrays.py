"""Allocation for arrays that kernels write to."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.core.threads import map_range

CACHE_LINE = 64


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


def inner(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of a * b. Uses einsum, because BLAS would wake its own threads."""
    return float(np.einsum("i,i", a.ravel(), b.ravel()))
