"""Tasks of uneven size, which threads take as they become free."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from fastsgd.core.threads import run_together, stop_if_cancelled

T = TypeVar("T")
R = TypeVar("R")


def share_out(function: Callable[[int, int], object], count: int, threads: int) -> None:
    """Call function(task, thread) for each task in range(count), beginning them in that order."""
    waiting = deque(range(count))

    def take() -> int | None:
        with suppress(IndexError):
            return waiting.popleft()
        return None

    def work(thread: int) -> None:
        try:
            while (task := take()) is not None:
                stop_if_cancelled()
                function(task, thread)
        finally:
            waiting.clear()  # After a failure, the others need not go on.

    run_together([partial(work, thread) for thread in range(max(min(threads, count), 1))])


def map_tasks(function: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """The same for a function of each item. The results come in order."""
    results: dict[int, R] = {}
    share_out(lambda task, _: results.update({task: function(items[task])}), len(items), threads)
    return [results[task] for task in range(len(items))]
