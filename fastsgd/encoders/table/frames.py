"""The user's table, of whichever library, as named Arrow columns."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from fastsgd.io._arrow import one_piece, pa
from fastsgd.io._table import Table, quoted


def as_table(X: Any) -> tuple[Table, bool]:
    """And whether its columns have names of their own. No column is converted yet."""
    if isinstance(X, Table):
        return X, True
    if _is(X, "pandas", "DataFrame"):
        names, columns = X.columns.tolist(), [column for _, column in X.items()]
    elif _is(X, "polars", "DataFrame"):
        names, columns = X.columns, X.get_columns()
    elif isinstance(X, pa.Table | pa.RecordBatch):
        names, columns = X.column_names, X.columns
    elif _is(X, "polars", "LazyFrame"):
        raise TypeError("X is a LazyFrame. Pass X.collect().")
    elif isinstance(X, str | os.PathLike):
        raise TypeError("X must be a table, not a path. Read it first, as with pandas.read_csv.")
    elif isinstance(X, Mapping) and not sp.issparse(X):
        names, columns = list(X), list(X.values())
        if any(isinstance(each, str) or not hasattr(each, "__len__") for each in columns):
            raise ValueError("X must map each name to a column. For a single row, pass [X].")
        if len(lengths := {len(column) for column in columns}) > 1:
            raise ValueError(f"The columns of X differ in length: {sorted(lengths)}.")
    elif isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
        names = list({name: None for row in X for name in row})
        columns = [[row.get(name) for row in X] for name in names]
    else:
        dtype = object if isinstance(X, list | tuple) else None  # NumPy would make all cells text.
        array = check_array(X, dtype=dtype, ensure_all_finite=False, input_name="X")
        return Table([f"x{k}" for k in range(array.shape[1])], list(array.T), len(array)), False
    return Table([str(name) for name in names], columns, len(columns[0]) if columns else 0), True


def as_arrow(column: Any, name: str) -> Any:
    """An array of numbers or of large strings, or a dictionary array of those."""
    try:
        return _simplified(one_piece(_converted(column)))
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError) as error:
        if isinstance(error, MemoryError):
            raise
        if not (isinstance(column, list | tuple | np.ndarray) or _is(column, "pandas", "Series")):
            raise TypeError(
                f"Column {quoted(name)} does not hold text, numbers or dates ({error}). Name it "
                "in --ignore (in Python, ignore=)."
            ) from None
    # Python objects of several types, or of one that Arrow lacks, count as they would be written.
    return pa.array([_written(cell) for cell in column], pa.large_string())


def _is(value: Any, library: str, kind: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, getattr(module, kind))


def _converted(column: Any) -> Any:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if _is(column, "polars", "Series"):
        return column.to_arrow()
    if _is(column, "pandas", "Series"):
        column = column.values  # Times with a zone come in UTC.
        if hasattr(column, "__arrow_array__"):
            return column.__arrow_array__()
        if hasattr(column, "categories"):
            codes, categories = column.codes, as_arrow(column.categories.to_series(), "")
            return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    return pa.array(column, from_pandas=True)


def _simplified(array: Any) -> Any:
    kind, types = array.type, pa.types
    if types.is_large_string(kind) or types.is_integer(kind) or types.is_floating(kind):
        return array
    if types.is_dictionary(kind):
        return pa.DictionaryArray.from_arrays(array.indices, _simplified(array.dictionary))
    if types.is_duration(kind):
        return pa.array(array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if types.is_timestamp(kind) and kind.tz:
        array = array.cast(pa.timestamp(kind.unit))
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        raise TypeError(f"its type is {kind}")
    return array.cast(pa.large_string())


def _written(cell: Any) -> str:
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    return text.encode(errors="replace").decode()
