"""The user's table, of whichever library, as named columns."""

import os
from collections.abc import Mapping
from typing import Any

import scipy.sparse as sp
from sklearn.utils import check_array

from fastsgd.encoders.table.arrays import is_a
from fastsgd.io._arrow import pa
from fastsgd.io._table import Table


def as_table(X: Any) -> tuple[Table, bool]:
    """And whether its columns have names of their own. No column is converted yet."""
    if isinstance(X, Table):
        return X, True
    if is_a(X, "pandas", "DataFrame"):
        names, columns = X.columns.tolist(), [column for _, column in X.items()]
    elif is_a(X, "polars", "DataFrame"):
        names, columns = X.columns, X.get_columns()
    elif isinstance(X, pa.Table | pa.RecordBatch):
        names, columns = X.column_names, X.columns
    elif is_a(X, "polars", "LazyFrame"):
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
