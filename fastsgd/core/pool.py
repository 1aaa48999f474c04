"""Threads that take tasks.

The standard library's ThreadPoolExecutor refuses work once the main thread has ended, although the
program may run on in another for hours.
"""

import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")


class Pool(Executor):
    """Only its owner submits tasks, and it shuts the pool down."""

    def __init__(self, size: int, name: str) -> None:
        self._size, self._name = size, name
        self._threads: list[Thread] = []
        self._tasks: SimpleQueue[tuple[Future, Callable[[], Any]] | None] = SimpleQueue()

    def submit(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        if len(self._threads) < self._size:
            # A daemon, or a generator that was dropped half-way would keep the program from ending.
            thread = Thread(target=self._work, name=self._name, daemon=True)
            thread.start()
            self._threads.append(thread)
        future: Future[T] = Future()
        self._tasks.put((future, partial(function, *arguments, **keywords)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Waits for all the tasks."""
        self._tasks.put(None)
        for thread in self._threads:
            if not sys.is_finalizing():  # By then daemons are frozen, and would never end.
                thread.join()

    def _work(self) -> None:
        while task := self._tasks.get():
            _run(*task)
            del task  # Or its arguments and result would stay in memory.
        self._tasks.put(None)  # For the next thread.


def _run(future: Future, function: Callable[[], Any]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)
