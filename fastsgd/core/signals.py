"""Ctrl-C, `kill` and a closed terminal, as exceptions that come at a safe moment."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_ENDING = signal.SIGTERM, signal.SIGHUP


class Ended(KeyboardInterrupt):
    """Holds the signal's number."""


@contextmanager
def unwinding_when_ended() -> Iterator[None]:
    """By default the process would die at once, and leave half-written files behind."""

    def end(number: int, _: object) -> None:
        raise Ended(number)

    with _handled([each for each in _ENDING if signal.getsignal(each) == signal.SIG_DFL], end):
        yield


@contextmanager
def undisturbed() -> Iterator[None]:
    """A signal waits until the block is over."""
    numbers = [each for each in (signal.SIGINT, *_ENDING) if callable(signal.getsignal(each))]
    arrived: list[int] = []
    with _handled(numbers, lambda number, _: arrived.append(number)):
        yield
    if arrived:
        signal.raise_signal(arrived[0])


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    may = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.getsignal(number) for number in numbers if may}
    try:
        for number in earlier:
            signal.signal(number, handler)
        yield
    finally:
        for number, former in earlier.items():
            signal.signal(number, former)
