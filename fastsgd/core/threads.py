"""Long kernel work, cut into slices for Ctrl-C and spread over Python threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")
Slices = Iterator[tuple[int, int]]

SLICE_SECONDS = 0.01
# Stored values or weights: below this, starting a thread costs more than it saves.
WORK_PER_THREAD = 200_000
MOST_THREADS = 1024  # Each may get arrays of its own, so a mistyped n_jobs could fill the memory.

_local = threading.local()


def thread_count(n_jobs: int | None) -> int:
    """None is one thread, -1 all cores, -2 all but one. A container's quota counts."""
    if n_jobs is None or n_jobs > 0:
        return min(n_jobs or 1, MOST_THREADS)
    import joblib  # It takes longer to import than a small file takes to read.

    return max(joblib.cpu_count() + 1 + n_jobs, 1)


def stop_if_cancelled() -> None:
    """Ends a task of `run_together` once the calling thread has failed or met Ctrl-C."""
    cancelled = getattr(_local, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise InterruptedError


def slices(start: int, stop: int, size: int = 256) -> Slices:
    """Cut a range into pieces that take about SLICE_SECONDS, beginning with `size`.

    The cuts depend on timing, so the caller's result must not depend on them.
    """
    while start < stop:
        stop_if_cancelled()
        began, end = perf_counter(), min(start + size, stop)
        yield start, end
        start = end
        size = int(size * min(8.0, SLICE_SECONDS / (perf_counter() - began + 1e-9))) + 1


@contextmanager
def keeping_threads() -> Iterator[None]:
    """Within this, `run_together` reuses its threads. None outlives it, so forking stays safe."""
    outer, _local.idle = getattr(_local, "idle", None), {}
    try:
        yield
    finally:
        pools, _local.idle = _local.idle, outer
        for pool in pools.values():
            pool.shutdown()


def run_together(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """Run each task in a thread. The first runs in this one, where Ctrl-C arrives."""
    if len(tasks) == 1:
        return [tasks[0]()]
    if (idle := getattr(_local, "idle", None)) is None:
        with keeping_threads():
            return run_together(tasks)
    from fastsgd.core.pool import Pool  # Its futures import logging, which one thread can spare.

    cancelled, count = threading.Event(), len(tasks) - 1
    pool = idle.pop(count, None) or Pool(count, "fastsgd")

    def cancellable(task: Callable[[], T]) -> T:
        _local.cancelled = cancelled
        return task()

    try:
        futures = [pool.submit(cancellable, task) for task in tasks[1:]]
        results = [tasks[0](), *(future.result() for future in futures)]
    except BaseException:
        cancelled.set()
        pool.shutdown()
        raise
    if idle.setdefault(count, pool) is not pool:  # A call within the first task left its own.
        pool.shutdown()
    return results


def map_range(
    function: Callable[[int, int], T], count: int, work: int, threads: int = 1
) -> list[T]:
    """Call function(start, stop) on blocks that cover range(count); results come in order.

    A block holds about 2^18 units of `work`. Blocks do not depend on
    timing or on `threads`, so neither does a sum of the results.
    """
    if work <= WORK_PER_THREAD:
        return [function(0, count)]
    block = max((count << 18) // work, 1)
    blocks = -(-count // block)
    threads = max(min(threads, blocks), 1)

    def share(k: int) -> Callable[[], list[T]]:
        return lambda: [
            function(i * block, min((i + 1) * block, count))
            for first, last in slices(blocks * k // threads, blocks * (k + 1) // threads, 1)
            for i in range(first, last)
        ]

    return [result for part in run_together([share(k) for k in range(threads)]) for result in part]
