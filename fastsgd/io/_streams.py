"""Open paths, descriptors and open files as binary streams; a path's suffix picks the codec."""

import errno
import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from typing import IO, Any, TypeAlias, cast

from fastsgd.io._atomic import atomic_write
from fastsgd.io._live import Live, LiveStream

File: TypeAlias = str | os.PathLike[str] | int | IO[bytes] | io.BufferedIOBase | Live

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # Each is imported only for such a file.


def file_name(f: object) -> str:
    """What to call `f` in a message."""
    f = f.file if isinstance(f, Live) else f
    name = f if isinstance(f, str | os.PathLike | int) else getattr(f, "name", None)
    if isinstance(name, int):
        return f"<file descriptor {name}>"
    return os.fsdecode(name) if name and isinstance(name, str | os.PathLike) else "<stream>"


def listed(files: Any) -> list[Any]:
    """One file, or several."""
    several = isinstance(files, Iterable) and not (isinstance(files, str) or hasattr(files, "read"))
    return list(files) if several else [files]


def _codec_of(path: str | os.PathLike[str]) -> Callable[..., io.BufferedIOBase] | None:
    name = _CODECS.get(os.path.splitext(path)[1].lower())
    return None if name is None else import_module(name).open


def is_compressed(path: str | os.PathLike[str]) -> bool:
    return _codec_of(path) is not None


def open_to_read(f: File) -> AbstractContextManager[IO[bytes]]:
    if isinstance(f, Live):
        return _open_live(f.file)
    if isinstance(f, str | os.PathLike):
        return _open_archive(f) if is_compressed(f) else open(f, "rb")
    return borrow(f, "rb", "read")


@contextmanager
def _open_live(f: File) -> Iterator[IO[bytes]]:
    with open_to_read(f) as stream:
        try:
            may_stall = not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
        except (AttributeError, OSError):  # It is in memory, or being decompressed.
            may_stall = False
        yield cast(IO[bytes], LiveStream(cast(io.BufferedIOBase, stream))) if may_stall else stream


@contextmanager
def open_to_write(f: File) -> Iterator[IO[bytes]]:
    if isinstance(f, str | os.PathLike):
        codec = _codec_of(f)
        with atomic_write(f) as file, codec(file, "wb") if codec else nullcontext(file) as stream:
            yield cast(IO[bytes], stream)
    else:
        with borrow(f, "wb", "write") as stream:
            yield stream


@contextmanager
def borrow(f: Any, mode: str, method: str) -> Iterator[IO[bytes]]:
    """Use what the caller opened, and leave it open."""
    if isinstance(f, int) and not isinstance(f, bool):
        with open(f, mode, closefd=False) as opened:
            yield cast(IO[bytes], _Borrowed(opened))
        return
    if not hasattr(f, method):
        raise TypeError(f"f must be a path, a descriptor or an open file, not {type(f).__name__}")
    if isinstance(f, io.TextIOBase):
        raise TypeError(
            f"{file_name(f)} is open in text mode: open it with {mode!r}, or pass its .buffer"
        )
    yield cast(IO[bytes], _Borrowed(f))


class _Borrowed:
    """Raw files, sockets and the like may move fewer bytes than asked. This moves all, or fails."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def __getattr__(self, name: str) -> object:
        return getattr(self._file, name)

    def read1(self, size: int) -> bytes:
        """Empty only at the end, whereas a buffer's own is also so while a pipe would block."""
        if hasattr(self._file, "read1"):
            piece = self._file.read1(size)
            if piece or getattr(self._file, "isatty", bool)():  # A terminal ends only once.
                return piece
        return self._read_some(size)

    def read(self, size: int = -1) -> bytes:
        pieces = []
        while size and (piece := self._read_some(size if size > 0 else 1 << 20)):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def write(self, data: bytes | memoryview) -> int:
        rest, left = data, (size := memoryview(data).nbytes)
        while left:
            count = self._file.write(rest)
            if count is None and not isinstance(self._file, io.RawIOBase):
                break  # Many a class of a user's own takes all, and returns nothing.
            if not count:
                raise self._would_block()
            rest, left = memoryview(rest).cast("B")[count:], left - count
        return size

    def _read_some(self, size: int) -> bytes:
        if (piece := self._file.read(size)) is None:
            raise self._would_block()
        return piece

    def _would_block(self) -> OSError:
        cause = "The stream moved no bytes. It must be in blocking mode"
        return BlockingIOError(errno.EAGAIN, cause, file_name(self._file))


@contextmanager
def _open_archive(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    codec = _codec_of(path)
    assert codec is not None
    with _Archive(open(path, "rb", buffering=0)) as archive, codec(archive, "rb") as text:
        yield cast(IO[bytes], _WholeText(text, archive))


class _Archive(io.BufferedReader):
    exhausted = False

    def read(self, size: int | None = -1, /) -> bytes:
        packed = super().read(size)
        self.exhausted = not packed
        return packed


class _WholeText:
    """bz2 and lzma take a damaged stream after a good one for junk, and end without a word."""

    def __init__(self, text: io.BufferedIOBase, archive: _Archive) -> None:
        self._text, self._archive = text, archive
        self.read, self.seek = text.read, text.seek

    def read1(self, size: int) -> bytes:
        chunk = self._text.read1(size)  # `read` would drop what precedes a fault, and so its line.
        if not (chunk or self._archive.exhausted):
            raise EOFError("the archive goes on with data that cannot be decompressed")
        return chunk
