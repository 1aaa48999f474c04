"""Batches of texts to a CSR matrix, on threads. No result depends on which thread took which."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import lru_cache, partial
from itertools import accumulate, chain, islice
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn import get_config

from fastsgd._kernels.text.counting import Batch, Block, weigh
from fastsgd.core.threads import run_together, stop_if_cancelled

T = TypeVar("T")

MOST_FOR_INT32 = 2**31 - 1
WRITTEN_DTYPES = frozenset(map(np.dtype, ["float64", "float32", "int64", "int32"]))
_NORMS = {None: 0, "l1": 1, "l2": 2}


class Weighting(NamedTuple):
    """What follows counting, in this order."""

    sublinear_tf: bool = False
    idf: np.ndarray | None = None
    norm: str | None = None


def count_batches(
    batches: Iterator[Batch], threads: int, count: Callable[[int, Batch], Block]
) -> list[tuple[int, Block]]:
    """Gives count(thread, batch) with the thread's number, in the order of the batches.

    Only the calling thread reads them, since the user's iterator may be bound to it.
    """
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


class Counts:
    """Rows of counts whose columns are known."""

    def __init__(self, blocks: list[Block], n_columns: int, threads: int) -> None:
        self._blocks, self._n_columns, self._threads = blocks, n_columns, threads
        self._rows = [0, *accumulate(block.n_rows for block in blocks)]
        self.n_rows = self._rows[-1]

    def matrix(self, dtype: np.dtype, binary: bool, weighting: Weighting | None = None) -> Any:
        """Each block is freed once it is written, so this works once."""
        rows, offsets = self._rows, [0, *accumulate(block.n_entries for block in self._blocks)]
        largest = max(offsets[-1], self.n_rows, self._n_columns)
        index = np.int32 if largest <= MOST_FOR_INT32 else np.int64
        starts, columns = np.zeros(self.n_rows + 1, index), np.empty(offsets[-1], index)
        values = np.empty(offsets[-1], dtype if dtype in WRITTEN_DTYPES else np.int32)

        def write(k: int) -> None:
            ends = starts[rows[k] + 1 : rows[k + 1] + 1]
            self._blocks[k].write(offsets[k], binary, ends, columns, values)
            if weighting is None:
                return
            if weighting.sublinear_tf:
                own_values = values[offsets[k] : offsets[k + 1]]
                np.log(own_values, out=own_values)
                own_values += 1
            weigh(offsets[k], ends, columns, values, weighting.idf, _NORMS[weighting.norm])

        call_all([partial(write, k) for k in range(len(self._blocks))], self._threads)
        return _as_csr(values.astype(dtype, copy=False), columns, starts, self._n_columns)


def _as_csr(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, n_columns: int) -> Any:
    kind = sp.csr_array if get_config().get("sparse_interface") == "sparray" else sp.csr_matrix
    if len(starts) == 2:  # SciPy's checks would take longer than all else does for one text.
        matrix = copy(_empty_row(kind, n_columns))
        matrix.data, matrix.indices, matrix.indptr = values, columns, starts
    else:
        matrix = kind((values, columns, starts), shape=(len(starts) - 1, n_columns))
    matrix.has_canonical_format = True
    return matrix


@lru_cache(maxsize=64)
def _empty_row(kind: type, n_columns: int) -> Any:
    return kind((1, n_columns))
