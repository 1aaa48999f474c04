"""Replace a file all at once, or not at all."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` only if the block ends without error."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device has no contents to keep, and must stay what it is.
        with open(path, "wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))  # a link keeps pointing at the new contents
    draft = target.with_name(f".fastsgd-{secrets.token_hex(8)}.tmp")
    try:
        # By descriptor, so that the file has no name for gzip to record in its header.
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666), "wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == str(draft) or is_out_of_room(error):
            error.filename = os.fspath(path)  # the user has never heard of the draft
        raise
    finally:
        draft.unlink(missing_ok=True)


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
    try:
        tempfile.TemporaryFile(dir=os.path.dirname(target)).close()
    except OSError as error:
        error.filename = os.fspath(path)
        raise
