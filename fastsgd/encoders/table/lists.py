"""A column as a list of plain values, which the kernel reads with no help from pyarrow.

`arrays` takes every other column, and must give the same cells.
"""

import re
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np

from fastsgd.encoders.table.frames import is_a

LONG_LIST = 2048  # In a longer one, repeated values are worth finding, and Arrow spells objects.
_SHORT_ARRAY = 64  # One that is no longer is read sooner as a list.
_PLAIN_DTYPES = frozenset(map(np.dtype, [bool, object, np.int64, np.float64]))
_PLAIN_ARROW_TYPES = frozenset(["string", "large_string", "bool", "int64", "double"])
_PLAIN_TYPES = frozenset([str, int, float, bool, type(None)])


class TypedDate(str):
    """In ISO text, but given as a date, so that no format applies to it."""


def as_list(column: Any, first_edition: bool) -> list[object] | None:
    """None if it is better left an array. The kernel tells whether all its values are plain."""
    if type(column) is np.ndarray and column.ndim == 1:
        is_short = len(column) <= _SHORT_ARRAY and column.dtype in _PLAIN_DTYPES
        column = column.tolist() if is_short or column.dtype.kind in "OUb" else column
    elif is_a(column, "pandas", "Series") and len(column) <= _SHORT_ARRAY:
        is_plain = column.dtype in _PLAIN_DTYPES or column.dtype.name == "str"
        column = column.tolist() if is_plain else column
    elif is_a(column, "pyarrow", "Array") and len(column) <= _SHORT_ARRAY:
        column = column.to_pylist() if str(column.type) in _PLAIN_ARROW_TYPES else column
    if not isinstance(column, list | tuple):
        return None
    if first_edition or len(column) > LONG_LIST or _PLAIN_TYPES.issuperset(map(type, column)):
        return column if type(column) is list else list(column)
    return [cell if type(cell) in _PLAIN_TYPES else plainly(cell) for cell in column]


def plainly(cell: Any) -> object:
    """What a database gives, as text or a number. Any other object stays as it is."""
    kind = type(cell)
    if kind is datetime or is_a(cell, "pandas", "Timestamp"):
        if cell.tzinfo and not 1 < cell.year < 9999:  # It may be no date in UTC.
            return cell
        in_utc = cell.replace(tzinfo=None) - ahead if (ahead := cell.utcoffset()) else cell
        return TypedDate(str(in_utc)[: len("2000-01-01 00:00:00")].removesuffix(" 00:00:00"))
    if kind is date:
        return TypedDate(cell)
    if is_a(cell, "uuid", "UUID"):
        return str(cell)
    if kind is time:
        return cell.replace(tzinfo=None).isoformat("seconds")
    if kind is timedelta:
        return cell.total_seconds()
    if is_a(cell, "decimal", "Decimal") and -7 < cell.adjusted() < 38:
        return re.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", f"{cell:f}")
    return cell
