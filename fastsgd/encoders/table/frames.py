"""The user's table, of whichever library, as named columns. This imports none of those."""

import os
import sys
from collections.abc import Mapping, Set
from typing import Any, Literal

import numpy as np

from fastsgd._kernels.cells import columns_of_rows
from fastsgd.core.rows import is_sparse
from fastsgd.io._table import Table

# What a column's type says of it. "" is for text and plain numbers, which their cells must explain.
Declared = Literal["", "categories", "times", "durations", "numbers", "lists"]


def is_a(value: object, library: str, kind: str) -> bool:
    """Without importing the library."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def as_table(X: Any) -> Table:
    """No column is converted yet."""
    if isinstance(X, list) and X and (found := columns_of_rows(X)):
        names, columns = found
    elif isinstance(X, Table):
        return X
    elif is_a(X, "pandas", "DataFrame"):
        names, columns = X.columns.tolist(), [column for _, column in X.items()]
    elif is_a(X, "polars", "DataFrame"):
        names, columns = X.columns, X.get_columns()
    elif is_a(X, "pyarrow", "Table") or is_a(X, "pyarrow", "RecordBatch"):
        names, columns = X.column_names, X.columns
    elif is_a(X, "polars", "LazyFrame"):
        raise TypeError("X is a LazyFrame. Pass X.collect().")
    elif isinstance(X, str | os.PathLike):
        raise TypeError("X must be a table, not a path. Read it first, as with pandas.read_csv.")
    elif is_sparse(X):
        raise TypeError("X must be a table, not a sparse matrix. That needs no encoder.")
    elif isinstance(X, Mapping):
        names, columns = list(X), list(X.values())
        if any(isinstance(each, str) or not hasattr(each, "__len__") for each in columns):
            raise ValueError("X must map each name to a column. For a single row, pass [X].")
        if unordered := [name for name in names if isinstance(X[name], Mapping | Set)]:
            raise ValueError(
                f"Column {unordered[0]!r} is a {type(X[unordered[0]]).__name__}, but must be a "
                "list or an array. Of a DataFrame, pass the frame itself or to_dict('list')."
            )
        if len(lengths := {len(column) for column in columns}) > 1:
            raise ValueError(f"The columns of X differ in length: {sorted(lengths)}.")
    else:
        array = _as_array(X)
        places = [f"x{k}" for k in range(array.shape[1])]
        return Table(places, list(array.T), len(array), named=False)
    return Table([*map(str, names)], columns, len(columns[0]) if columns else 0)


def _as_array(X: object) -> np.ndarray:
    """The errors have the words that scikit-learn's checks look for."""
    array = np.asarray(X, object if isinstance(X, list | tuple) else None)  # Or all would be text.
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported: a table holds text, numbers and dates.")
    if array.ndim != 2 and array.shape != (0,):
        raise ValueError(
            f"Expected a table or a 2D array, but X has the shape {array.shape}. Reshape your data "
            "into rows of equal length, or pass a DataFrame or a list of dicts."
        )
    if not array.size:
        lacking = "feature" if len(array) else "sample"
        raise ValueError(
            f"X has 0 {lacking}(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return array
