"""The `fastsgd` command. Nothing heavy is imported until the arguments have been understood."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module

from fastsgd.cli.arguments import parse
from fastsgd.cli.output import tell
from fastsgd.cli.startup import importing_quickly


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(argv)
    warned: set[str] = set()

    def warn_once(message: object, *_: object, **__: object) -> None:
        if str(message) not in warned:
            warned.add(str(message))
            tell(f"warning: {message}")

    try:
        with (
            _unwinding_when_ended(),
            warnings.catch_warnings(action="always", category=UserWarning),
        ):
            warnings.showwarning = warn_once
            uses_dask = bool(getattr(arguments, "scheduler", None))
            with importing_quickly(uses_dask) if argv is None else nullcontext():
                command = import_module(f"{__name__}.{arguments.command}")
            command.run(arguments)
        sys.stdout.flush()
    except _Ended as ended:
        return 128 + ended.args[0]
    except KeyboardInterrupt:
        tell("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:  # The reader, such as head, has had enough.
        _discard_output()
        return 128 + signal.SIGPIPE
    except OSError as error:
        place = "" if error.filename is None else f"{error.filename}: "
        tell(f"error: {place}{error.strerror or error}")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 1
    except MemoryError as error:
        tell(f"error: Out of memory. {error}")
        return 1
    except (ValueError, TypeError, OverflowError, ImportError) as error:
        # The reader's advice is worded for Python.
        tell(f"error: {error}".replace("pass multilabel=True", "train with --multilabel"))
        return 1
    return 0


class _Ended(KeyboardInterrupt):
    """Holds the signal's number."""


@contextmanager
def _unwinding_when_ended() -> Iterator[None]:
    """By default `kill`, or a closed terminal, would leave half-written files behind."""

    def end(number: int, _: object) -> None:
        raise _Ended(number)

    may = threading.current_thread() is threading.main_thread()
    ending = (signal.SIGTERM, signal.SIGHUP) if may else ()
    taken = [number for number in ending if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, end)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _discard_output() -> None:
    """Or Python would try the failed write again on its way out, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
