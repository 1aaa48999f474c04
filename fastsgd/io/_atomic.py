"""Replace a file all at once, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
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
        if error.filename == str(draft):
            error.filename = os.fspath(path)  # the user has never heard of the draft
        raise
    finally:
        draft.unlink(missing_ok=True)
