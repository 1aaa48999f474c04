"""The `fastsgd` command. Nothing heavy is imported until the arguments have been understood."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from fastsgd.cli.arguments import parse
from fastsgd.cli.output import tell
from fastsgd.core.signals import Ended, unwinding_when_ended

_ADVICE = {
    "pass multilabel=True": "train with --multilabel",
    "Set grow=True": "Pass --set grow=true",
    "Pass offset=, or offset=0 if none is meant": "It is taken to be 0. Only Python can pass one",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(argv)
    if argv is None:  # Arrow's own allocator keeps what it frees from the arrays that follow.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    warned: set[str] = set()

    def warn_once(message: object, *_: object, **__: object) -> None:
        if str(message) not in warned:
            warned.add(str(message))
            tell(f"warning: {_worded_for_the_shell(str(message))}")

    try:
        with (
            unwinding_when_ended(),
            warnings.catch_warnings(action="always", category=UserWarning),
        ):
            warnings.showwarning = warn_once
            _command(arguments.command, owns_process=argv is None).run(arguments)
        sys.stdout.flush()
    except Ended as ended:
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
        tell(f"error: {_worded_for_the_shell(str(error))}")
        return 1
    if argv is None:  # The process ends here, and Python need not look for garbage on its way out.
        gc.freeze()
    return 0


def _command(name: str, owns_process: bool) -> ModuleType:
    """Modules stay until the process ends, so Python need not search them for garbage."""
    if not owns_process:
        return import_module(f"{__name__}.{name}")
    gc.disable()
    try:
        return import_module(f"{__name__}.{name}")
    finally:
        gc.freeze()
        gc.enable()


def _worded_for_the_shell(message: str) -> str:
    for in_python, in_shell in _ADVICE.items():
        message = message.replace(in_python, in_shell)
    return message


def _discard_output() -> None:
    """Or Python would try the failed write again on its way out, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
