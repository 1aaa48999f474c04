"""Batches of texts to CSR rows, on threads. No result depends on which thread took which."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import NamedTuple, TypeVar

import numpy as np

from fastsgd._kernels.text.counting import Batch, Block, Writer
from fastsgd.core.rows import Rows
from fastsgd.core.threads import run_together, stop_if_cancelled

T = TypeVar("T")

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
    batches: Iterator[Batch], counters: Sequence[Callable[[Batch], Block]]
) -> list[Block]:
    """Each counter has a thread of its own. The blocks come in the order of the batches.

    Only the calling thread reads them, since the user's iterator may be bound to it.
    """
    if (threads := len(counters)) > 1:
        first = list(islice(batches, threads))
        threads, batches = len(first), chain(iter(first), batches)
        del first
    if threads <= 1:
        return [counters[0](batch) for batch in batches]  # Within `map`, Ctrl-C would wait.
    return _count_on_threads(batches, counters[:threads])


def _count_on_threads(
    batches: Iterator[Batch], counters: Sequence[Callable[[Batch], Block]]
) -> list[Block]:
    threads = len(counters)
    waiting: SimpleQueue[tuple[int, Batch] | None] = SimpleQueue()
    counted: dict[int, Block] = {}

    def take_one(thread: int, wait: bool) -> bool:
        try:
            item = waiting.get(wait)
        except Empty:
            return False
        if item is not None:
            stop_if_cancelled()
            block = counted[item[0]] = counters[thread](item[1])
            block.thread = thread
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


def row_writer(
    n_columns: int, dtype: np.dtype, binary: bool, weighting: Weighting | None
) -> Callable[[list[Block], int], TextRows]:
    """From blocks, which it frees, and a number of threads. Weighted integers become float64."""
    final, adjust, idf, norm = dtype, None, None, 0
    if weighting is not None:
        final, norm = dtype if dtype in FLOAT_DTYPES else np.dtype(float), _NORMS[weighting.norm]
        if weighting.sublinear_tf or dtype not in WRITTEN_DTYPES:
            adjust = partial(_adjust_counts, dtype, weighting.sublinear_tf)
        if weighting.idf is not None:
            idf = np.ascontiguousarray(weighting.idf, final)
    written = final if final in WRITTEN_DTYPES else np.dtype(np.int32)

    def write(blocks: list[Block], threads: int) -> TextRows:
        writer = Writer(blocks, n_columns, written)
        if len(blocks) == 1:
            writer.write(0, binary, adjust, idf, norm)
        else:
            parts = range(len(blocks))
            call_all([partial(writer.write, k, binary, adjust, idf, norm) for k in parts], threads)
        values = writer.values if written is final else writer.values.astype(final)
        return TextRows(writer.offsets, writer.columns, values, n_columns)

    return write


def _adjust_counts(dtype: np.dtype, sublinear: bool, counts: np.ndarray) -> None:
    """NumPy takes the logarithm, since C's may round it otherwise."""
    if dtype not in WRITTEN_DTYPES:
        counts[:] = counts.astype(np.int32).astype(dtype)
    if sublinear:
        np.log(counts, out=counts)
        counts += 1.0


def scored(encoded: TextRows) -> Rows:
    """What an encoding gives, as a model takes it."""
    offsets, columns, values, n_columns = encoded
    return Rows(offsets, columns.astype(np.int32, copy=False), values, n_columns)
