"""pyarrow, which only tables need, and the ways between its arrays and NumPy's.

pyarrow's own ways import pandas if it is installed, which takes longer than most commands run:
`pa.array`, `pa.scalar` and `to_numpy`, and any call that is given a NumPy array or a Python value
in place of an Arrow one. These go through its buffers.
"""

from collections.abc import Iterable
from importlib import import_module
from itertools import accumulate
from types import ModuleType

import numpy as np

try:
    import pyarrow as pa
    import pyarrow.csv as arrow_csv
except ImportError as error:
    raise ImportError(
        f'Tables need pyarrow ({error}). Install it with: pip install "fastsgd[tables]"'
    ) from None

__all__ = [
    "PROBED_ROWS",
    "arrow_csv",
    "coded_if_repeating",
    "from_numpy",
    "from_strings",
    "one_piece",
    "pa",
    "text_scalar",
    "to_numpy",
    "uuids_as_text",
]

PROBED_ROWS = 2048


def __getattr__(name: str) -> ModuleType:
    """`pc` takes longer to import than all the rest, and a small file can do without it."""
    if name != "pc":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("pyarrow.compute")


def to_numpy(array: pa.Array) -> np.ndarray:
    """Of numbers or flags. A null is NaN or False, and among whole numbers 0."""
    kind, first, last = array.type, array.offset, array.offset + len(array)
    data = array.buffers()[1] or b""
    if pa.types.is_boolean(kind):
        values = np.unpackbits(np.frombuffer(data, np.uint8), count=last, bitorder="little")
        values = values[first:].view(bool)
    else:
        letter = "f" if pa.types.is_floating(kind) else "iu"[pa.types.is_unsigned_integer(kind)]
        values = np.frombuffer(data, f"{letter}{kind.byte_width}", last if len(array) else 0)[
            first:
        ]
    if not array.null_count:
        return values
    nothing = values.dtype.type(np.nan if values.dtype.kind == "f" else 0)
    return np.where(to_numpy(array.is_valid()), values, nothing)


def from_numpy(values: np.ndarray, nulls: np.ndarray | None = None) -> pa.Array:
    """Of numbers or flags."""
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    buffers = [None if nulls is None else _bits(~nulls), data]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_strings(strings: Iterable[str | None]) -> pa.Array:
    strings = list(strings)
    encoded = [(text or "").encode(errors="replace") for text in strings]
    valid = _bits(np.array([text is not None for text in strings])) if None in strings else None
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64)
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(strings), buffers)


def text_scalar(text: str) -> pa.Scalar:
    return from_strings([text])[0]


def _bits(flags: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def uuids_as_text(column: pa.Array) -> pa.Array:
    """Any other column stays as it is."""
    if getattr(column.type, "extension_name", "") != "arrow.uuid":
        return column
    return from_strings(cell and str(cell) for cell in column.to_pylist())


def coded_if_repeating(values: pa.Array) -> pa.Array:
    """As a dictionary array with no unused value, where that is likely to save time."""
    kind, probe = values.type, values[:PROBED_ROWS]
    simple = pa.types.is_integer(kind) or kind in (pa.large_string(), pa.float64(), pa.float32())
    if len(values) <= PROBED_ROWS or not simple or probe.nbytes > 200 * PROBED_ROWS:
        return values
    repeats = len(probe.unique()) < 0.9 * PROBED_ROWS
    return values.dictionary_encode(null_encoding="encode") if repeats else values
