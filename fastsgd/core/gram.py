"""Kernel functions, and their values between rows and a fixed set of other rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from fastsgd._kernels import gram
from fastsgd.core import sparse as sp
from fastsgd.core.arrays import aligned_empty, aligned_zeros
from fastsgd.core.rows import Rows, unchecked_rows
from fastsgd.core.targets import Targets
from fastsgd.core.threads import map_range

T = TypeVar("T")

KERNELS = tuple(gram.KINDS)
PANEL = gram.PANEL_ROWS
BLOCK_VALUES = 1 << 16  # Kernel values that are worked on at a time.
# A basis is stored dense up to this many cells for each non-zero, beyond which it is slower.
MOST_CELLS = 16
FAR = 100.0  # gamma |x|^2 at which rbf has lost two digits.


@dataclass(frozen=True, slots=True)
class Kernel:
    name: str
    gamma: float
    degree: int
    coef0: float

    def diagonal(self, X: "sp.csr_array") -> np.ndarray:
        """k(x, x) for each row. No value between two rows is above the larger of theirs."""
        squares = _row_squares(X)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.name == "rbf":
                return 1 + 0 * (4 * self.gamma * squares)  # NaN where distances could overflow.
            if self.name == "poly":
                return (self.gamma * squares + self.coef0) ** self.degree
            return np.exp(self.gamma * squares) if self.name == "exp_dot" else squares

    def overflow(self, row: int) -> ValueError:
        mend = "" if self.name == "linear" else ", or lower gamma"
        return ValueError(f"kernel={self.name!r} overflows in row {row} of X. Scale X down{mend}.")


def scale_gamma(rows: Rows, targets: Targets) -> float:
    """1 / (columns * the variance of all cells), with rows counted by their weight."""

    def cell_mean(shift: float, power: int) -> float:
        def total(start: int, stop: int) -> float:
            offsets, part = rows.offsets[start : stop + 1], targets.take(slice(start, stop))
            weights = np.ones(len(part)) if part.weights is None else part.weights
            lengths, values = np.diff(offsets), rows.values[offsets[0] : offsets[-1]]
            stored = (values - np.float64(shift)) ** power * np.repeat(weights, lengths)
            absent = (weights * (rows.n_columns - lengths)).sum()
            return stored.sum() + absent * np.float64(-shift) ** power

        totals = map_range(total, rows.n_rows, 4 * rows.n_stored)
        return float(sum(totals) / targets.total_weight() / rows.n_columns)

    with np.errstate(over="ignore", invalid="ignore"):
        mean = cell_mean(0.0, 1)
        variance = cell_mean(mean, 2)
    if not np.isfinite(variance):
        raise ValueError("The squares of X's values overflow float64. Scale X down.")
    constant = variance <= max(1e-28 * mean * mean, 1e-300)
    return 1.0 if constant else 1 / (rows.n_columns * variance)


@dataclass(frozen=True, slots=True)
class Basis:
    """The rows that others are compared with, by column. See `Basis` in simd/gram_table.h."""

    kernel: Kernel
    count: int
    n_columns: int
    squares: np.ndarray
    values: np.ndarray
    offsets: np.ndarray | None
    members: np.ndarray | None
    used: np.ndarray | None  # The columns that are stored, if not all. The rest share one more.
    center: np.ndarray | None  # Subtracted from every row first.

    @classmethod
    def of(cls, kernel: Kernel, X: "sp.csr_array") -> "Basis":
        """X must be canonical."""
        X, count, used = X.astype(np.float64, copy=False), X.shape[0], None
        padded = max(-(-count // PANEL), 1) * PANEL
        if X.shape[1] * padded > MOST_CELLS * X.nnz:
            used, places = np.unique(X.indices, return_inverse=True)
            X = sp.csr_array((X.data, places, X.indptr), (count, len(used) + 1))
        center, width = _center(kernel, X), X.shape[1]
        if center is not None:
            X = _centred(X, center)
        squares = aligned_zeros((padded,))
        squares[:count] = _row_squares(X)
        if width * count > MOST_CELLS * X.nnz:
            by_column = X.tocsc()
            offsets, members = by_column.indptr.astype(np.int64), by_column.indices.astype(np.int32)
            return cls(
                kernel, count, width, squares, by_column.data, offsets, members, used, center
            )
        panels = aligned_zeros((padded // PANEL, width, PANEL))
        numbers, lengths = np.arange(count), np.diff(X.indptr)
        starts = np.repeat(numbers // PANEL * (width * PANEL) + numbers % PANEL, lengths)
        panels.reshape(-1)[starts + X.indices * np.int64(PANEL)] = X.data
        return cls(kernel, count, width, squares, panels, None, None, used, center)

    @property
    def padded(self) -> int:
        return len(self.squares)

    def read(self, rows: Rows) -> Rows:
        """The rows in this basis's own columns, which is how `block` needs them."""
        if self.used is not None:
            if rows.n_columns <= rows.n_stored:
                places = _places(self.used, np.arange(rows.n_columns))[rows.columns]
            else:
                places = _places(self.used, rows.columns)
            rows = replace(rows, columns=places, n_columns=self.n_columns)
        return rows if self.center is None else unchecked_rows(_centred(rows.to_csr(), self.center))

    def block(self, read: Rows, chosen: np.ndarray) -> np.ndarray:
        """Kernel values, chosen rows x `padded`. Those past `count` are finite filler."""
        out = aligned_empty((len(chosen), self.padded))
        gram.fill(self, read, np.ascontiguousarray(chosen, np.int64), out)
        return out

    @property
    def block_rows(self) -> int:
        """With under 48, the basis and the factors would be fetched too often."""
        return max(BLOCK_VALUES // self.padded, 48)

    def map_blocks(self, function: Callable[[int, int], T], count: int, threads: int) -> list[T]:
        return map_range(function, count, (count << 18) // self.block_rows, threads)

    def multiply(
        self, read: Rows, chosen: np.ndarray, factors: np.ndarray, threads: int = 1
    ) -> np.ndarray:
        """K(chosen rows, basis) @ factors, without holding more of K than a block."""
        out = np.empty((len(chosen), factors.shape[1]))

        def part(start: int, stop: int) -> None:
            with np.errstate(over="ignore", invalid="ignore"):  # The caller's to report.
                values = self.block(read, chosen[start:stop])[:, : self.count]
                np.matmul(values, factors, out=out[start:stop])

        self.map_blocks(part, len(chosen), threads)
        return out


def _places(used: np.ndarray, columns: np.ndarray) -> np.ndarray:
    places = np.searchsorted(used, columns).astype(np.int32)
    if len(used):
        places[used.take(places, mode="clip") != columns] = len(used)
    return places


def _row_squares(X: "sp.csr_array") -> np.ndarray:
    with np.errstate(over="ignore"):
        squares = np.square(X.data, dtype=np.float64)
        totals, filled = np.zeros(X.shape[0]), np.diff(X.indptr) > 0
        totals[filled] = np.add.reduceat(squares, X.indptr[:-1][filled])
    return totals


def _center(kernel: Kernel, X: "sp.csr_array") -> np.ndarray | None:
    """Distances come from products, so they lose their digits far from the origin."""
    if kernel.name != "rbf" or not X.nnz:
        return None
    common = np.flatnonzero(2 * np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0])
    if not len(common) or kernel.gamma * len(common) * np.abs(X.data).max() ** 2 <= FAR:
        return None
    center = np.zeros(X.shape[1])  # The median, as one wild row must not drag the others away.
    center[common] = np.median(X[:: 1 + X.shape[0] // 32][:, common].toarray(), axis=0)
    return center if kernel.gamma * np.square(center).sum() > FAR else None


def _centred(X: "sp.csr_array", center: np.ndarray) -> "sp.csr_array":
    """Only joins entries in the columns that move: the others may repeat, and must stay apart."""
    moved = np.flatnonzero(center)
    rest = sp.csr_array((X.data * (center[X.indices] == 0), X.indices, X.indptr), X.shape)
    both = sp.hstack([rest, sp.csr_array(X[:, moved].toarray() - center[moved])], format="csr")
    places = np.append(np.arange(X.shape[1]), moved)[both.indices]
    centred = sp.csr_array((both.data, places, both.indptr), X.shape)
    centred.eliminate_zeros()
    return centred
