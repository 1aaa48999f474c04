"""A table that is read as svmlight text gets an error that says what it is."""

import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fastsgd.files.npz import is_npz
from fastsgd.io._streams import open_to_read

_SVMLIGHT_LINE = re.compile(rb"^[-+\d.,]*[ \t]+(qid|\d+):[-+\d.eE]+(\s|$)", re.MULTILINE)
_TABLE_LINE = re.compile(rb"\APAR1|^(?=[^#\n]*[,;\t|])[^#:\n]*[^-+\d.,eE\s#:]", re.MULTILINE)


@contextmanager
def suspecting_table(name: str, mend: str) -> Iterator[None]:
    """Where `name` fails as svmlight text because it is a table, the error says so."""
    start = sys.stdin.buffer.peek() if name == "-" and hasattr(sys.stdin.buffer, "peek") else b""
    try:
        yield
    except ValueError as error:
        columns = ""
        with suppress(ValueError, OSError, EOFError, zlib.error, lzma.LZMAError):
            columns = _columns_if_table(name, start)
        if not columns:
            raise
        raise ValueError(f"DATA is not svmlight text, but a table. {mend} {columns}") from error


def _columns_if_table(name: str, start: bytes) -> str:
    if os.path.isfile(name) and not is_npz([name]):
        with open_to_read(name) as file:
            start = file.read(1 << 16)
    if _SVMLIGHT_LINE.search(start) or not _TABLE_LINE.search(start):
        return ""
    from fastsgd.encoders.table.files import list_columns
    from fastsgd.io._csv import Dialect

    source = io.BytesIO(start.rpartition(b"\n")[0]) if name == "-" else name
    return list_columns([source], Dialect())
