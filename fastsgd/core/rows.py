"""CSR rows in the form that kernels may trust."""

from dataclasses import dataclass, replace
from typing import NoReturn, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels import rows as compiled
from fastsgd._kernels import simd
from fastsgd.core import sparse as sp
from fastsgd.core.threads import map_range

Matrix: TypeAlias = "np.ndarray | sp.sparray | sp.spmatrix"  # With unchecked contents.

MOST_INDEX = np.iinfo(np.int32).max
LEAST_FULL = 1 / 8  # The share of non-zeros below which skipping the zeros repays a copy.


# Never changed, but a frozen one would take a tenth of a prediction to make.
@dataclass(slots=True, eq=False, repr=False)
class Rows:
    """From `checked_rows`: in each row, columns ascend and values are finite and not 0."""

    offsets: np.ndarray  # int32 or int64
    columns: np.ndarray  # int32
    values: np.ndarray  # float32 or float64
    n_columns: int
    squares: float = np.nan  # The sum of the squared values, which the check finds on its way.
    ones: np.ndarray | None = None  # If every value is 1: as many as the longest row has.
    zeros: int = 0  # Stored ones, which only `full_rows` has.

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.n_columns

    @property
    def n_stored(self) -> int:
        return len(self.values)

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def primitives(self) -> object:
        return simd.tables[self.values.itemsize]

    def unchecked_block(self, start: int, stop: int, dtype: DTypeLike) -> "Rows":
        """Some rows in another dtype, which may turn a value into 0 or infinity."""
        offsets = self.offsets[start : stop + 1]
        stored = slice(offsets[0], offsets[-1])
        values = _converted(self.values[stored], dtype)
        return Rows(offsets - offsets[0], self.columns[stored], values, self.n_columns)

    def to_csr(self) -> "sp.csr_array":
        return sp.csr_array(
            (self.values, self.columns, self.offsets), shape=(self.n_rows, self.n_columns)
        )


# What a model scores. An encoder's rows are as little trusted as a matrix, but need no SciPy.
Scored: TypeAlias = "Matrix | Rows"


def is_sparse(X: object) -> TypeGuard["sp.sparray"]:
    """SciPy's `issparse`, which imports SciPy only for what looks like one of its matrices."""
    return hasattr(X, "tocsr") and sp.issparse(X)


def checked_rows(X: Scored, dtype: DTypeLike | None = None, threads: int = 1) -> Rows:
    """Rows of a SciPy matrix or a 2-D array. X is never changed, and only copied to repair it."""
    rows = unchecked_rows(X, dtype)
    found = _scan(rows, threads)
    if found["descents"]:
        rows = _sorted(rows, threads)
        found = _scan(rows, threads)
    if found["descents"] or found["zeros"]:
        rows = _compacted(rows) if found["descents"] else _without_zeros(rows)
        found = _scan(rows, threads)
    one_hot = found["ones"] == rows.n_stored
    ones = np.ones(_longest(rows), rows.dtype) if one_hot else None
    return Rows(rows.offsets, rows.columns, rows.values, rows.n_columns, found["squares"], ones)


def require_matrix(X: Scored) -> None:
    if not isinstance(X, Rows) and X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, not {X.ndim}. Reshape your data.")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not {X.dtype}. Complex data not supported.")
    if 0 in X.shape:
        raise ValueError(f"X has no {'columns' if X.shape[0] else 'rows'}: shape {X.shape}.")
    if max(X.shape) > MOST_INDEX:
        raise ValueError(f"X has shape {X.shape}; the limit is {MOST_INDEX} rows and columns.")


def unchecked_rows(X: Scored, dtype: DTypeLike | None = None) -> Rows:
    """The right types and lengths, but contents that only a checking kernel may read."""
    if isinstance(X, Rows):
        if len(X.offsets) == 1:
            require_matrix(X)
        if X.values.dtype is dtype and X.ones is None:  # A check would read past those.
            return X
        values = _converted(X.values, _float_for(X) if dtype is None else dtype)
        return Rows(X.offsets, X.columns, values, X.n_columns)
    require_matrix(X)
    if dtype is None:
        dtype = _float_for(X)
    if isinstance(X, np.ndarray):
        return _from_dense(_converted(X, dtype))
    if X.format != "csr":
        X = _to_csr(X, dtype)
    return _from_compressed(X, X.shape, dtype, "row")


def full_rows(X: np.ndarray, squares: float = np.nan) -> Rows:
    """A view of a finite C array, zeros too, in which all rows share one run of columns.

    Only for the kernels of the smooth and dual solvers, which read X a row at a time.
    """
    offsets = np.arange(0, X.size + 1, X.shape[1], dtype=np.int64)
    return Rows(offsets, np.arange(X.shape[1], dtype=np.int32), X.reshape(-1), X.shape[1], squares)


def checked_full_rows(X: np.ndarray, threads: int = 1) -> Rows:
    """`full_rows` of any 2-D array, or its `checked_rows` if it is mostly zeros."""
    require_matrix(X)
    rows = full_rows(X := _converted(X, _float_for(X)))

    def totals(start: int, stop: int) -> tuple[int, float]:
        return compiled.totals(rows, np.arange(start, stop, dtype=np.int32))

    nonzeros, squares = map(sum, zip(*map_range(totals, len(X), X.size // 4, threads), strict=True))
    if nonzeros < LEAST_FULL * X.size or not np.isfinite(squares):
        return checked_rows(X, None, threads)
    return replace(rows, squares=squares, zeros=X.size - nonzeros)


def compressed(rows: Rows) -> Rows:
    """Any rows in the form of `checked_rows`."""
    if len(rows.columns) == rows.n_stored and not rows.zeros:
        return rows
    return checked_rows(rows.values.reshape(rows.n_rows, -1))


def _longest(rows: Rows) -> int:
    return rows.n_stored if rows.n_rows == 1 else (rows.offsets[1:] - rows.offsets[:-1]).max()


def _float_for(X: Scored) -> DTypeLike:
    return np.float32 if X.dtype.type is np.float32 else np.float64


def _converted(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(over="ignore"):  # The check reports the infinity, with its row.
        return np.array(array, dtype, order="C")


def _from_dense(X: np.ndarray) -> Rows:
    n_rows, n_columns = X.shape
    offsets = np.zeros(n_rows + 1, np.int64)

    def count(start: int, stop: int) -> None:
        offsets[start + 1 : stop + 1] = np.count_nonzero(X[start:stop], axis=1)

    map_range(count, n_rows, X.size)
    np.cumsum(offsets, out=offsets)
    full = offsets[-1] == X.size
    columns = np.empty(offsets[-1], np.int32)
    values = X.reshape(-1) if full else np.empty(offsets[-1], X.dtype)

    def fill(start: int, stop: int) -> None:
        stored, place = X[start:stop] != 0, slice(offsets[start], offsets[stop])
        columns[place] = np.broadcast_to(np.arange(n_columns, dtype=np.int32), stored.shape)[stored]
        if not full:
            values[place] = X[start:stop][stored]

    map_range(fill, n_rows, X.size)
    return Rows(offsets, columns, values, n_columns)


def _from_compressed(X: "sp.sparray", shape: tuple[int, int], dtype: DTypeLike, line: str) -> Rows:
    offsets, columns = X.indptr, X.indices
    if offsets.dtype.kind not in "iu" or columns.dtype.kind not in "iu":
        raise ValueError("X's indptr and indices must hold integers.")
    if offsets.shape != (shape[0] + 1,) or offsets[0] != 0:
        raise ValueError(f"X's indptr must start at {line} 0 with 0 and have {shape[0] + 1} items.")
    if columns.ndim != 1 or X.data.shape != columns.shape:
        raise ValueError("X's indices and data must be flat arrays of one length.")
    offsets = _converted(offsets, np.int32 if offsets.dtype == np.int32 else np.int64)
    stored = max(int(offsets[-1]), 0)
    columns = columns[:stored]
    if columns.dtype != np.int32 and not np.can_cast(columns.dtype, np.int32):
        # Narrowing would wrap a wild column round to a valid one.
        wide, columns = _converted(columns, np.int64), np.empty(len(columns), np.int32)
        np.clip(wide, -MOST_INDEX, MOST_INDEX, out=columns, casting="unsafe")
    return Rows(
        offsets, _converted(columns, np.int32), _converted(X.data[:stored], dtype), int(shape[1])
    )


def _to_csr(X: "sp.sparray", dtype: DTypeLike) -> "sp.csr_array":
    """SciPy's conversions trust their input, and would add repeats in a narrow dtype."""
    if X.format == "csc":
        flipped = _from_compressed(X, X.shape[::-1], dtype, "column")
        _scan(flipped, 1, "column", "row")
        return flipped.to_csr().T.tocsr()
    if X.format == "bsr":
        X = X.copy()
        X.check_format()
    X = X.tocoo()
    for name, index, size in (("row", X.row, X.shape[0]), ("column", X.col, X.shape[1])):
        if len(index) and (index.min() < 0 or index.max() >= size):
            at = np.argmax((index < 0) | (index >= size))
            raise ValueError(
                f"X has an entry at row {X.row[at]}, column {X.col[at]}: "
                f"the {name} is outside its shape {X.shape}."
            )
    return sp.csr_array((_converted(X.data, dtype), (X.row, X.col)), shape=X.shape)


def _scan(rows: Rows, threads: int, line: str = "row", place: str = "column") -> dict[str, float]:
    def scan(start: int, stop: int) -> dict[str, float]:
        found = compiled.scan(rows, start, stop)
        if found is None or found["outside"] or found["non_finite"]:
            _explain(rows, line, place)
        return found

    parts = map_range(scan, rows.n_rows, rows.n_stored // 4, threads)
    if len(parts) == 1:
        return parts[0]
    return {key: sum(part[key] for part in parts) for key in parts[0]}


def _explain(rows: Rows, line: str, place: str) -> NoReturn:
    offsets, columns = rows.offsets, rows.columns
    if (falls := offsets[1:] < offsets[:-1]).any():
        raise ValueError(f"X's indptr decreases at {line} {falls.argmax()}.")
    if (overruns := offsets[1:] > rows.n_stored).any():
        raise ValueError(
            f"X's indptr overruns its {rows.n_stored} stored values at {line} {overruns.argmax()}."
        )
    outside = (columns < 0) | (columns >= rows.n_columns)
    at = outside.argmax() if outside.any() else np.isfinite(rows.values).argmin()
    where = f"{line} {np.searchsorted(offsets, at, side='right') - 1}"
    if outside[at]:
        index = "" if abs(int(columns[at])) >= MOST_INDEX else f" ({columns[at]})"
        fault = "negative" if columns[at] < 0 else f"past its {rows.n_columns} {place}s"
        raise ValueError(f"X has a {place} index{index} in {where} that is {fault}.")
    raise ValueError(describe_non_finite(rows.values[at], f"{where}, {place} {columns[at]}"))


def describe_non_finite(value: np.floating | np.ndarray, where: str) -> str:
    fault = "NaN" if np.isnan(value) else f"infinity or a value too large for {value.dtype}"
    return f"X contains {fault} in {where}."


def _sorted(rows: Rows, threads: int) -> Rows:
    columns, values = np.empty_like(rows.columns), np.empty_like(rows.values)
    map_range(
        lambda start, stop: compiled.sort_rows(rows, start, stop, columns, values),
        rows.n_rows,
        rows.n_stored,
        threads,
    )
    return replace(rows, columns=columns, values=values)


def _without_zeros(rows: Rows) -> Rows:
    kept = rows.values != 0
    before = np.flatnonzero(~kept).searchsorted(rows.offsets).astype(rows.offsets.dtype)
    return Rows(rows.offsets - before, rows.columns[kept], rows.values[kept], rows.n_columns)


def _compacted(owned: Rows) -> Rows:
    """Add up repeated columns and drop zeros, in place."""
    X = replace(owned, offsets=owned.offsets.copy()).to_csr()
    X.sum_duplicates()
    X.eliminate_zeros()
    return _from_compressed(X, X.shape, owned.dtype, "row")
