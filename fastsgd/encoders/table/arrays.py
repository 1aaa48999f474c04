"""One column of the user's table, of whichever library, as an Arrow array of few types."""

import sys
import unicodedata
from collections.abc import Collection
from datetime import date, time, timedelta
from importlib.util import find_spec
from typing import Any

import numpy as np

from fastsgd._kernels.cells import distinct_integers
from fastsgd.encoders.table.frames import Declared, is_a
from fastsgd.encoders.table.lists import plainly
from fastsgd.io._arrow import (
    PROBED_ROWS,
    coded_if_repeating,
    from_numpy,
    from_strings,
    one_piece,
    pa,
    pc,
    text_scalar,
    to_numpy,
    uuids_as_text,
)
from fastsgd.io._dialect import Dialect
from fastsgd.io._table import SPACES, Table, quoted

Typed = tuple[pa.Array, Declared]

_TEXT = pa.large_string()
_WHOLE = pa.int64()
_NO_TEXT = text_scalar("")
_LARGEST_WHOLE = 2**53
_NUMBERS = frozenset(map(np.dtype, "bhilqBHILQfd"))
_UNFIT = pa.ArrowException, TypeError, OverflowError, UnicodeError
_YEARS_1_TO_9999 = -62135596800, 253402300799  # In seconds since 1970.
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def distinct_values(
    table: Table, position: int, first_edition: bool
) -> tuple[pa.Array, np.ndarray | None, Declared]:
    """The `values`, `of_rows` and `declared` of a column's Cells."""
    name, of_rows = table.names[position], None
    values, declared = _as_arrow(table.columns[position], name, table.dialect, first_edition)
    coded = pa.types.is_dictionary(values.type)
    if table.places is not None:  # A file's column may have been coded only to save room.
        declared = "" if declared == "categories" else declared
        declared = "categories" if name in table.categories else declared
    is_long_int64 = len(values) > PROBED_ROWS and values.type == _WHOLE and not values.null_count
    if coded and (len(values) <= PROBED_ROWS or not len(values.dictionary)):
        values = values.dictionary_decode()
    elif coded:  # Renumbered, since a dictionary may hold values that no row uses.
        used = values.indices.dictionary_encode(null_encoding="encode")
        values, of_rows = values.dictionary.take(used.dictionary), to_numpy(used.indices)
    elif is_long_int64 and (found := distinct_integers(to_numpy(values))):
        values, of_rows = from_numpy(found[0]), found[1]
    elif pa.types.is_dictionary((values := coded_if_repeating(values)).type):
        values, of_rows = values.dictionary, to_numpy(values.indices)
    return _finished(values), of_rows, declared


def readable(values: pa.Array) -> pa.Array | np.ndarray:
    """As the kernel takes them."""
    if values.type == _TEXT:
        return values
    numbers = to_numpy(values).astype(np.float64, copy=False)
    return np.where(to_numpy(values.is_valid()), numbers, np.nan) if values.null_count else numbers


def spelt_usually(
    values: pa.Array,
    numbers: np.ndarray,
    gaps: np.ndarray,
    whole: np.ndarray,
    fractions: np.ndarray,
    codes: np.ndarray,
    decimal: str,
) -> pa.Array:
    """The flags tell the kind of each value."""
    if values.type == _TEXT:
        spelt = pc.utf8_trim(values, SPACES)
        if fractions.any():
            spelt = pc.if_else(from_numpy(fractions), from_numpy(numbers).cast(_TEXT), spelt)
        if codes.any():
            spelt = pc.if_else(from_numpy(codes), _with_a_point(spelt, decimal), spelt)
    else:
        spelt = values.cast(_TEXT)
    if whole.any():
        integers = from_numpy(np.where(whole, numbers, 0).astype(np.int64))
        spelt = pc.if_else(from_numpy(whole), integers.cast(_TEXT), spelt)
    return pc.if_else(from_numpy(gaps), _NO_TEXT, spelt) if gaps.any() else spelt


def _with_a_point(numbers: pa.Array, decimal: str) -> pa.Array:
    signed = pc.replace_substring_regex(numbers, r"^[(\x{2212}]", "-")
    return pc.replace_substring(
        pc.replace_substring_regex(signed, rf"[^-+\deE{decimal}]", ""), decimal, "."
    )


def _finished(values: pa.Array) -> pa.Array:
    if pa.types.is_integer(values.type) and _too_long_for_floats(values):
        values = values.cast(_TEXT)
    if values.type != _TEXT:
        return values
    return _composed(values.fill_null(_NO_TEXT) if values.null_count else values)


def _composed(texts: pa.Array) -> pa.Array:
    """An accented letter is the same whether it is stored as one character or, as on a Mac, two."""
    if (plain := pc.string_is_ascii(texts)).false_count:
        accented = pc.invert(plain)
        given = texts.filter(accented).to_pylist()
        if (composed := [unicodedata.normalize("NFC", text) for text in given]) != given:
            return pc.replace_with_mask(texts, accented, from_strings(composed))
    return texts


def _too_long_for_floats(integers: pa.Array) -> bool:
    if integers.type.bit_width < 64:
        return False
    numbers = to_numpy(integers)
    return max(int(numbers.max(initial=0)), -int(numbers.min(initial=0))) >= _LARGEST_WHOLE


def _as_arrow(column: Any, name: str, dialect: Dialect, first_edition: bool) -> Typed:
    """An array of numbers or of large strings, or a dictionary array of those."""
    is_bare = is_a(column, "pandas", "Index") or is_a(
        column, "pandas.api.extensions", "ExtensionArray"
    )
    if is_bare and not first_edition:
        column = sys.modules["pandas"].Series(column)
    elif is_a(column, "polars", "Series") and str(column.dtype) in ("Object", "Int128"):
        column = column.to_list()  # Arrow would get the addresses of objects.
    elif getattr(getattr(column, "type", None), "extension_name", "").startswith("pandas."):
        column = column.to_pandas()
    try:
        return _simplified(_converted(column, first_edition), first_edition)
    except _UNFIT as error:
        if isinstance(error, MemoryError):
            raise
        if not (isinstance(column, list | tuple | np.ndarray) or is_a(column, "pandas", "Series")):
            raise TypeError(
                f"Column {quoted(name)} does not hold text, numbers or dates ({error}). Leave it "
                f"out with {dialect.option('ignore', [name])}."
            ) from None
    return (_written(column), "") if first_edition else _type_by_type(list(column))


def _converted(column: Any, first_edition: bool) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if is_a(column, "polars", "Series"):
        return column.to_arrow()
    if is_a(column, "pandas", "Series"):
        dtype = column.dtype
        column = column.values if isinstance(dtype, np.dtype) else column.array
        if isinstance(dtype, np.dtype):
            column = np.asarray(column)
        elif dtype.name.startswith(("period", "interval")):
            starts = dtype.name.startswith("period") and not first_edition
            column = np.asarray(column.to_timestamp() if starts else column.astype(object))
        elif hasattr(column, "__arrow_array__"):
            return column.__arrow_array__()
        elif hasattr(column, "categories"):
            levels, _ = _as_arrow(column.categories.to_series(), "", Dialect(), first_edition)
            return pa.DictionaryArray.from_arrays(
                pa.array(column.codes, mask=column.codes < 0), _decoded(levels)
            )
        elif getattr(dtype, "tz", None):
            column = np.asarray(column.tz_convert(None))
    kind = column.dtype.kind if isinstance(column, np.ndarray) else "O"
    if type(column) is np.ndarray and column.ndim == 1 and column.dtype in _NUMBERS:
        return from_numpy(column)
    if kind in "mM" and not first_edition and np.datetime_data(column.dtype)[0] not in _PER_SECOND:
        column = column.astype(f"{kind}8[s]")
    is_known = type(column) in (list, tuple) or (type(column) is np.ndarray and column.ndim == 1)
    if is_known and not first_edition and "pandas" not in sys.modules and find_spec("pandas"):
        return _without_pandas(column, kind)
    array = pa.array(column, from_pandas=True)
    if kind == "O" and not first_edition and not pa.types.is_string(array.type):
        types = set(map(type, column)) - {type(None)}
        if len(types) > 1 and not types <= {int, float}:
            raise TypeError("Arrow would make all cells of the first one's type")
    return array


def _without_pandas(column: Any, kind: str) -> pa.Array:
    """In place of `pa.array`, which is faster on many objects, but first imports pandas."""
    if kind in "mM":
        column = column.astype(f"{kind}8[{np.datetime_data(column.dtype)[0]}]")
        counts = from_numpy(column.view(np.int64), np.isnat(column))
        return counts.view(pa.from_numpy_dtype(column.dtype))
    if kind == "b" or (kind == "f" and column.dtype == np.float16):
        return from_numpy(column)
    raise TypeError("its cells are read type by type")


def _simplified(array: pa.Array | pa.ChunkedArray, first_edition: bool) -> Typed:
    kind, types = array.type, pa.types
    if types.is_large_string(kind) or types.is_integer(kind) or types.is_floating(kind):
        return one_piece(array), ""
    if types.is_dictionary(kind):
        # Joined as they are, the chunks' levels might outgrow the type of their codes.
        chunks = (array.chunks if isinstance(array, pa.ChunkedArray) else [array]) or [
            array.combine_chunks()
        ]
        levels = [_decoded(_simplified(each.dictionary, first_edition)[0]) for each in chunks]
        if len(chunks) == 1:
            return pa.DictionaryArray.from_arrays(chunks[0].indices, levels[0]), "categories"
        pieces = [some.take(each.indices) for some, each in zip(levels, chunks, strict=True)]
        return pa.concat_arrays(pieces), "categories"
    if types.is_duration(kind):
        counts = readable(one_piece(array).view(pa.int64()))
        return from_numpy(counts / _PER_SECOND[kind.unit]), "durations"
    if types.is_temporal(kind) and not types.is_interval(kind) and not first_edition:
        return _to_the_second(one_piece(array)), "times"
    if types.is_timestamp(kind) and kind.tz:
        array = array.cast(pa.timestamp(kind.unit))
    if isinstance(kind, pa.BaseExtensionType) and not first_edition:
        array = uuids_as_text(one_piece(array))
    if types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType):
        raise TypeError(f"its type is {kind}")
    texts = one_piece(array.cast(_TEXT))  # Widened first, as strings hold only 2 GiB in all.
    if types.is_decimal(kind) and not first_edition:
        return pc.replace_substring_regex(texts, r"(\.\d*[1-9])0+$|\.0+$", r"\1"), "numbers"
    return texts, ""


def _to_the_second(times: pa.Array) -> pa.Array:
    """As ISO text that is the same whatever the unit, in UTC, and with midnight left out."""
    is_clock = pa.types.is_time(times.type)
    counts = times.view(pa.int64() if times.type.bit_width == 64 else pa.int32())
    counts = coded_if_repeating(counts)
    coded = pa.types.is_dictionary(counts.type)
    distinct = counts.dictionary if coded else counts
    seconds = to_numpy(distinct)
    if times.type == pa.date32():
        seconds = seconds.astype(np.int64) * 86400
    else:
        seconds = seconds.astype(np.int64) // _PER_SECOND[getattr(times.type, "unit", "ms")]
    gaps = to_numpy(distinct.is_null()) if distinct.null_count else None
    texts = from_numpy(seconds.clip(*_YEARS_1_TO_9999), gaps).view(pa.timestamp("s")).cast(_TEXT)
    if is_clock:
        texts = pc.utf8_slice_codeunits(texts, len("1970-01-01 "))
    else:
        texts = pc.replace_substring(texts, " 00:00:00", "")
    return pa.DictionaryArray.from_arrays(counts.indices, texts) if coded else texts


def _type_by_type(cells: list[object]) -> Typed:
    """Python objects of several types, or of one that Arrow lacks. Each reads as it would alone."""
    rows_of: dict[type, list[int]] = {}
    for row, cell in enumerate(cells):
        rows_of.setdefault(type(cell), []).append(row)
    pieces, declarations = [], set[Declared]()
    for kind, rows in rows_of.items():
        piece, declared = _of_one_type([cells[row] for row in rows], kind)
        pieces.append(piece := _decoded(piece))
        declarations.update([declared] * (piece.null_count < len(piece)))
    types = {piece.type for piece in pieces if piece.null_count < len(piece)}
    common = types.pop() if len(types) == 1 else _TEXT
    order = from_numpy(np.argsort(np.concatenate([*rows_of.values()])))
    values = pa.concat_arrays([piece.cast(common) for piece in pieces]).take(order)
    if "lists" in declarations:
        return values, "lists"
    return values, declarations.pop() if len(declarations) == 1 else ""


def _of_one_type(cells: list[Any], kind: type) -> Typed:
    if cells[0] is None:
        return pa.nulls(len(cells)), ""
    if issubclass(kind, str):
        return from_strings(cells), ""
    if issubclass(kind, list | tuple | set | frozenset | dict | np.ndarray):
        return _written(cells), "lists"
    if is_a(cells[0], "pandas", "Period"):
        cells = [cell.start_time for cell in cells]
    if is_a(cells[0], "pandas", "Interval"):
        return _written(cells), "categories"
    try:
        array, declared = _simplified(_converted(_typed(cells, kind), False), False)
        return array, declared or ("" if array.type == _TEXT else "numbers")
    except _UNFIT as error:
        if isinstance(error, MemoryError):
            raise
    if issubclass(kind, timedelta):
        return from_numpy(np.array([cell.total_seconds() for cell in cells])), "durations"
    declared = "numbers" if is_a(cells[0], "decimal", "Decimal") else ""
    return _written([*map(plainly, cells)]), "times" if issubclass(kind, date | time) else declared


def _typed(cells: list[Any], kind: type) -> list[Any] | np.ndarray | pa.Array:
    if issubclass(kind, float | np.float32 | np.float16):
        numbers = np.array(cells)
        return from_numpy(numbers, np.isnan(numbers))
    if issubclass(kind, np.generic | bool):
        return np.array(cells)
    return np.array(cells, np.int64) if issubclass(kind, int) else cells


def _decoded(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def _written(cells: Collection[object]) -> pa.Array:
    return from_strings(
        each.decode(errors="replace") if isinstance(each, bytes | bytearray) else str(each)
        for each in cells
    )
