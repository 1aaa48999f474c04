"""Cut a binary stream, or a byte range of it, into bounded blocks of whole lines."""

import gzip
import lzma
import zlib
from collections.abc import Iterator
from typing import IO

from fastsgd.io._errors import SHOWN_BYTES, BadLine
from fastsgd.io._limits import MAX_LINE_BYTES
from fastsgd.io._live import is_dry

# Small enough to stay in cache from the read to the parse, large enough to hide Python's share.
BLOCK_BYTES = 2**20


def line_blocks(stream: IO[bytes], offset: int, length: int) -> Iterator[bytearray | BadLine]:
    """Give blocks that end with a newline; where reading cannot go on, a BadLine comes last."""
    pending = bytearray()
    whole = 0  # how much of `pending` is whole lines
    cause = None
    try:
        for chunk in _range_chunks(stream, offset, length):
            newline = chunk.find(b"\n")
            line_bytes = len(pending) - whole + (newline if newline >= 0 else len(chunk))
            pending += chunk
            if line_bytes > MAX_LINE_BYTES:
                cause = f"the line is past the limit of {MAX_LINE_BYTES:,} bytes"
                break
            if newline >= 0:
                whole = pending.rfind(b"\n") + 1
            if whole and (len(pending) >= BLOCK_BYTES or is_dry(stream)):
                block, pending = pending, pending[whole:]
                del block[whole:]
                whole = 0
                yield block
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        # gzip and bz2 report bad data as an OSError with no errno; any other is the stream's.
        bad_data = type(error) in (OSError, gzip.BadGzipFile) and error.args[1:] == ()
        if isinstance(error, OSError) and not bad_data:
            raise
        cause = f"the file is truncated or corrupt ({error})"
    if cause is None:
        if pending:
            yield pending if whole == len(pending) else pending + b"\n"
        return
    if whole:
        yield pending[:whole]
    yield BadLine(1, pending[whole : whole + SHOWN_BYTES + 1], cause)


def lines_before_range(stream: IO[bytes], offset: int) -> int:
    """Count the lines that a range skips. It rereads them, so it is for error messages only."""
    if offset == 0:
        return 0
    stream.seek(0)
    lines = 1  # the one that holds byte `offset`
    while offset and (chunk := stream.read(min(offset, BLOCK_BYTES))):
        lines += chunk.count(b"\n")
        offset -= len(chunk)
    return lines


def _range_chunks(stream: IO[bytes], offset: int, length: int) -> Iterator[bytes]:
    """Give the lines that start in (offset, offset + length], and the first if offset is 0."""
    # A decompressor's read() drops what it has decoded when it fails, and with it the line number.
    read = getattr(stream, "read1", stream.read)
    skipping = offset > 0
    if skipping:
        stream.seek(offset)
    remaining = length
    while chunk := read(BLOCK_BYTES):
        last_newline = chunk.find(b"\n", max(remaining, 0)) if length > 0 else -1
        remaining -= len(chunk)
        if last_newline >= 0:
            chunk = chunk[: last_newline + 1]
        if skipping:
            _, newline, chunk = chunk.partition(b"\n")
            skipping = not newline
        yield chunk
        if last_newline >= 0:
            return
