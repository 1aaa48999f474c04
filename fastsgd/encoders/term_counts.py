"""Batches of texts to CSR rows, on threads. No result depends on which thread took which."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import NamedTuple, TypeVar

import numpy as np

from fastsgd._kernels.text.counting import Batch, Block, weigh
from fastsgd.core.threads import run_together, stop_if_cancelled

T = TypeVar("T")

MOST_FOR_INT32 = 2**31 - 1
FLOAT_DTYPES = frozenset(map(np.dtype, ["float64", "float32"]))
WRITTEN_DTYPES = FLOAT_DTYPES | frozenset(map(np.dtype, ["int64", "int32"]))
_NORMS = {None: 0, "l1": 1, "l2": 2}


class TextRows(NamedTuple):
    """In each row the columns ascend. Only hashed signs that cancel leave a stored 0."""

    offsets: np.ndarray  # int32, or int64 if that is too small
    columns: np.ndarray  # Of the same type.
    values: np.ndarray
    n_columns: int


class Weighting(NamedTuple):
    """What follows counting: the first three, in this order. The others tell how `idf` arose."""

    sublinear_tf: bool = False
    idf: np.ndarray | None = None
    norm: str | None = None
    use_idf: bool = True
    smooth_idf: bool = True


def count_batches(
    batches: Iterator[Batch], threads: int, count: Callable[[int, Batch], Block]
) -> list[tuple[int, Block]]:
    """Gives count(thread, batch) with the thread's number, in the order of the batches.

    Only the calling thread reads them, since the user's iterator may be bound to it.
    """
    if threads > 1:
        first = list(islice(batches, threads))
        threads, batches = len(first), chain(iter(first), batches)
        del first
    if threads <= 1:
        return [(0, count(0, batch)) for batch in batches]
    waiting: SimpleQueue[tuple[int, Batch] | None] = SimpleQueue()
    counted: dict[int, tuple[int, Block]] = {}

    def take_one(thread: int, wait: bool) -> bool:
        try:
            item = waiting.get(wait)
        except Empty:
            return False
        if item is not None:
            stop_if_cancelled()
            counted[item[0]] = thread, count(thread, item[1])
        return item is not None

    def read() -> None:
        try:
            for item in enumerate(batches):
                waiting.put(item)
                if waiting.qsize() > 2 * threads:
                    take_one(0, wait=False)
            while take_one(0, wait=False):
                pass
        finally:
            for _ in range(threads):
                waiting.put(None)

    def work(thread: int) -> None:
        while take_one(thread, wait=True):
            pass

    workers: list[Callable[[], None]] = [partial(work, thread) for thread in range(1, threads)]
    run_together([read, *workers])
    return [counted[k] for k in range(len(counted))]


def call_all(calls: Sequence[Callable[[], T]], threads: int) -> list[T]:
    """The results in order. A thread that is free takes the next call."""
    if threads == 1 or len(calls) <= 1:
        return [call() for call in calls]
    waiting, results = enumerate(calls), {}

    def work() -> None:
        for k, call in waiting:
            stop_if_cancelled()
            results[k] = call()

    run_together([work] * min(threads, len(calls)))
    return [results[k] for k in range(len(calls))]


def write_rows(
    counted: Sequence[tuple[int, Block]],
    n_columns: int,
    dtype: np.dtype,
    binary: bool,
    weighting: Weighting | None,
    threads: int,
) -> TextRows:
    """Frees the blocks. Weighting turns counts of an integer `dtype` into float64."""
    final = dtype if weighting is None or dtype in FLOAT_DTYPES else np.dtype(np.float64)
    idf = None if weighting is None else weighting.idf
    idf = None if idf is None else np.ascontiguousarray(idf, final)

    def write(block: Block, row: int, offset: int) -> None:
        ends, stop = offsets[row + 1 : row + 1 + block.n_rows], offset + block.n_entries
        block.write(offset, binary, ends, columns, values)
        if weighting is None:
            return
        if dtype not in WRITTEN_DTYPES:
            values[offset:stop] = values[offset:stop].astype(np.int32).astype(dtype)
        if weighting.sublinear_tf:
            own_values = values[offset:stop]
            np.log(own_values, out=own_values)
            own_values += 1
        weigh(offset, ends, columns, values, idf, _NORMS[weighting.norm])

    calls, n_rows, n_entries = [], 0, 0
    for _, block in counted:
        calls.append(partial(write, block, n_rows, n_entries))
        n_rows, n_entries = n_rows + block.n_rows, n_entries + block.n_entries
    index = np.int32 if max(n_entries, n_rows, n_columns) <= MOST_FOR_INT32 else np.int64
    offsets, columns = np.zeros(n_rows + 1, index), np.empty(n_entries, index)
    values = np.empty(n_entries, final if final in WRITTEN_DTYPES else np.int32)
    call_all(calls, threads)
    return TextRows(offsets, columns, values.astype(final, copy=False), n_columns)
