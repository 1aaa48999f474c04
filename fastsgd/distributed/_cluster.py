"""The tasks of one call: where they run, how their results combine, and their release.

Every task is a pure function of its arguments and nothing is scattered, so Dask can work out again
whatever a dead worker held, and gets the same bits.
"""

from collections.abc import Callable, Sequence
from itertools import count
from time import monotonic
from typing import Any, Self, TypeVar
from weakref import WeakValueDictionary

import dask
from dask.array import Array
from dask.core import flatten
from distributed import Client, Future, futures_of, get_client

T = TypeVar("T")

ROLL_CALL_SECONDS = 1.0


class Cluster:
    """Shard k lives on the worker `homes[k]`. Leaving the `with` releases every task."""

    def __init__(self, client: Client | None) -> None:
        self.client = get_client() if client is None else client
        self.homes: list[str] = []
        self._roll_called = monotonic()
        self._futures: WeakValueDictionary[int, Future] = WeakValueDictionary()
        self._numbers = count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A traceback would keep them alive. Not `cancel`, which also ends the caller's own claim
        # on blocks that it persisted.
        for future in list(self._futures.values()):
            future.release()

    def workers(self) -> dict[str, int]:
        """The threads of each."""
        return self.client.nthreads()

    def blocks(self, *arrays: Array) -> list[list[Future]]:
        """Persisted together, since they may come from the same tasks."""
        persisted = self.client.persist(list(arrays))
        found = {future.key: self._own(future) for future in futures_of(persisted)}
        return [[found[key] for key in flatten(array.__dask_keys__())] for array in persisted]

    def submit(
        self, function: Callable[..., object], *arguments: object, at: int | None = None
    ) -> Future:
        """Runs at the home of shard `at`, or else wherever its inputs are."""
        place = {} if at is None else {"workers": [self._home(at)], "allow_other_workers": True}
        return self._own(self.client.submit(function, *arguments, pure=False, **place))

    def on_each(self, function: Callable[..., object], *lists: Sequence[object]) -> list[Future]:
        """A task at each home, with one item of each list."""
        return [
            self.submit(function, *arguments, at=k)
            for k, arguments in enumerate(zip(*lists, strict=True))
        ]

    def gather(self, futures: list[Future]) -> list[Any]:
        return self.client.gather(futures)

    def send(self, value: object) -> Future:
        """Puts it at the first home. The scheduler keeps a copy, in case that worker dies."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            return self.submit(_same, value, at=0)

    def spread(self, future: Future | T) -> list[Future | T]:
        """A copy within reach of each home, handed down a tree so that no one link carries all."""
        copies: list[Future | T] = [future]
        for k in range(1, len(self.homes)):
            parent = copies[k & (k - 1)]
            passes_on = k % 2 == 0 and k + 1 < len(self.homes)
            copies.append(self.submit(_same, parent, at=k) if passes_on else parent)
        return copies

    def combine(self, add: Callable[[T, T], T], futures: Sequence[Future]) -> Future:
        """Adds up one result from each home, in a tree whose shape depends only on their number."""
        sums, gap = list(futures), 1
        while gap < len(sums):
            for k in range(0, len(sums) - gap, 2 * gap):
                sums[k] = self.submit(add, sums[k], sums[k + gap], at=k)
            gap *= 2
        return sums[0]

    def _own(self, future: Future) -> Future:
        self._futures[next(self._numbers)] = future
        return future

    def _home(self, k: int) -> str:
        if monotonic() - self._roll_called > ROLL_CALL_SECONDS:
            self._roll_called, alive = monotonic(), self.workers()
            for shard, home in enumerate(self.homes):
                if alive and home not in alive:
                    self.homes[shard] = min(alive, key=self.homes.count)
        return self.homes[k]


def _same(value: T) -> T:
    return value
