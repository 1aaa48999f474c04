"""Replace a file all at once, or not at all."""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` only if the block ends without error."""
    if (descriptor := _descriptor_behind(path)) is not None:
        # Whoever opened it, such as a shell for /dev/stdout, would be left with the old file.
        for printed in filter(None, (sys.stdout, sys.stderr)):
            printed.flush()
        with open(descriptor, "ab", closefd=False) as file:
            yield file
        return
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device has no contents to keep, and must stay what it is.
        with open(path, "wb") as file:
            yield file
        return
    _refuse_read_only(path)
    target = os.path.realpath(path)  # a link keeps pointing at the new contents
    draft = os.path.join(os.path.dirname(target), f".fastsgd-{os.urandom(8).hex()}.tmp")
    try:
        # By descriptor, so that the file has no name for gzip to record in its header.
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666), "wb") as file:
            with suppress(FileNotFoundError):
                _take_owner_and_mode(file.fileno(), os.stat(target))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == draft or is_out_of_room(error):
            error.filename = os.fspath(path)  # the user has never heard of the draft
        raise
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _descriptor_behind(path: str | os.PathLike[str]) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    path = os.fsdecode(path)
    while os.path.exists(path):  # False for a loop of links.
        folder, name = os.path.split(path)
        if os.path.realpath(folder) == os.path.realpath("/dev/fd") and name.isdecimal():
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _refuse_read_only(path: str | os.PathLike[str]) -> None:
    """A rename would need only the folder's permission. The mode holds for root too."""
    if os.path.exists(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))


def _take_owner_and_mode(descriptor: int, old: os.stat_result) -> None:
    """As far as permitted: only root can give a file away, but any member can keep its group."""
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def is_out_of_room(error: BaseException) -> bool:
    """A failed write names no file, so the writer has to."""
    full = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
    return isinstance(error, OSError) and error.errno in full and error.filename is None


def require_writable(path: str | os.PathLike[str], inputs: Iterable[object] = ()) -> None:
    """Raise before a long job what writing its result would raise after it, and spare `inputs`."""
    if os.path.isdir(path):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    if os.path.exists(path) and not os.path.isfile(path):
        return
    target = os.path.realpath(path)
    if any(isinstance(f, str | os.PathLike) and os.path.realpath(f) == target for f in inputs):
        raise ValueError(f"{os.fsdecode(path)} is named twice: writing it would lose the other.")
    if _descriptor_behind(path) is not None:
        return
    _refuse_read_only(path)
    try:
        import tempfile  # Slow to import, for a process that only reads a model.

        tempfile.TemporaryFile(dir=os.path.dirname(target)).close()
    except OSError as error:
        error.filename = os.fspath(path)
        raise
