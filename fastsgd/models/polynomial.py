"""The polynomial prediction function: a linear model of each row's monomials."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from fastsgd._kernels import nonlinear_scores as compiled
from fastsgd.constants import AUTO_BUCKETS
from fastsgd.core.arrays import CACHE_LINE, LazyArray
from fastsgd.core.rows import MOST_INDEX, Rows, Scored, checked_rows
from fastsgd.core.threads import map_range
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.models.function import MOST_DEGREE, RowFunction, Weights, stored_in
from fastsgd.models.linear import Linear

HASH = "mixed-sum-32"  # Weights in buckets mean nothing under another, which needs another name.
MOST_IN_ROW = 1 << 22
LEAST_SEEN = 1 << 12  # A roomy hash table for short rows, whose probes then rarely clash.
SAMPLED_ROWS = 1000


class Workspace(NamedTuple):
    function: "Polynomial"
    shifts: np.ndarray | None
    starts: np.ndarray
    seen: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Polynomial(RowFunction):
    n_columns: int
    degree: int
    interaction_only: bool
    n_buckets: int | None = None  # None: a weight for each monomial, in PolynomialFeatures' order.

    @classmethod
    def of(
        cls, n_columns: int, degree: int, interaction_only: bool, n_buckets: int | str | None
    ) -> Self:
        """`n_buckets` may be "auto"."""
        exact = cls(n_columns, degree, interaction_only)
        if n_buckets == "auto":
            n_buckets = AUTO_BUCKETS if exact.n_weights > AUTO_BUCKETS else None
        if n_buckets is None and exact.n_weights > MOST_INDEX:
            raise ValueError(
                f"Degree {exact.degree} on {n_columns} columns has more than {MOST_INDEX} "
                "monomials, the limit with n_buckets=None. Use n_buckets='auto' to hash them."
            )
        return replace(exact, n_buckets=None if n_buckets is None else int(n_buckets))

    @classmethod
    def read(cls, fields: Section, n_columns: int, outputs: int) -> tuple[Self, Weights]:
        n_buckets = None
        if fields.has("n_buckets"):
            n_buckets = fields.integer("n_buckets", 1, MOST_INDEX)
            fields.choice("hash", [HASH])
        degree, distinct = fields.integer("degree", 1, MOST_DEGREE), fields.flag("interaction_only")
        function = cls(n_columns, degree, distinct, n_buckets)
        if function.n_weights > MOST_INDEX:
            fields.refuse("n_buckets", f"be set for more than {MOST_INDEX} monomials")
        return function, fields.array("weights", (function.n_weights, outputs), FLOATS)

    def write(self, weights: Weights) -> Tree:
        return {
            "degree": self.degree,
            "interaction_only": self.interaction_only,
            "n_buckets": self.n_buckets,
            "hash": self.n_buckets and HASH,
            "weights": weights,
        }

    @property
    def n_weights(self) -> int:
        return self.n_buckets or self.count(self.n_columns)

    def count(self, variables: int) -> int:
        """The monomials of degree 1 and up in so many variables."""
        if self.interaction_only:
            return sum(math.comb(variables, m) for m in range(1, min(self.degree, variables) + 1))
        return math.comb(variables + self.degree, self.degree) - 1

    def total(self, rows: Rows, subset: np.ndarray | None = None) -> int:
        """The monomials in some rows."""
        frequencies = np.bincount(_lengths(rows, subset))
        return sum(int(frequencies[n]) * self.count(n) for n in frequencies.nonzero()[0].tolist())

    def work_per_row(self, rows: Rows) -> int:
        sample = np.arange(0, rows.n_rows, rows.n_rows // SAMPLED_ROWS + 1)
        return self.total(rows, sample) // len(sample) + 1

    def check(self, rows: Rows) -> None:
        lengths = _lengths(rows)
        if self.count(longest := int(lengths.max())) > MOST_IN_ROW:
            raise ValueError(
                f"Row {lengths.argmax()} of X has {longest} non-zeros, which expand to more than "
                f"the limit of {MOST_IN_ROW} monomials at degree {self.degree}. Lower the degree, "
                "or use FMClassifier or FMRegressor, whose time is linear in the non-zeros."
            )

    def workspace(self, rows: Rows, subset: np.ndarray | None = None) -> Workspace:
        """What a kernel needs to expand some rows."""
        if subset is not None and len(subset) > rows.n_rows // 32:
            subset = None  # A scan of all the offsets is quicker than so many scattered reads.
        longest = int(_lengths(rows, subset).max(initial=0))
        if (count := self.count(longest)) > MOST_IN_ROW:
            self.check(rows)
        room = (count // CACHE_LINE + 2) * CACHE_LINE  # Kernels write whole vectors.
        hashed = self.n_buckets is not None
        return Workspace(
            self,
            None if hashed else _shifts(self),
            np.empty(longest + 1, np.int32),
            np.zeros(hashed * max(2 << count.bit_length(), LEAST_SEEN), np.uint32),
            np.zeros((2, room), np.int32),
            np.zeros((2, room), rows.dtype),
        )

    def training_rows(self, X: Scored, dtype: np.dtype | None, threads: int = 1) -> Rows:
        rows = checked_rows(X, dtype, threads)
        self.check(rows)
        if dtype is None and rows.dtype == np.float32 and not self._suits_float32(rows):
            return checked_rows(X, np.float64, threads)
        return rows

    def score_into(
        self, rows: Rows, weights: np.ndarray, subset: np.ndarray, out: np.ndarray
    ) -> None:
        compiled.score_polynomial(rows, weights[:, None], self.workspace(rows, subset), subset, out)

    def reads_few(self, X: Scored, weights: LazyArray) -> bool:
        return stored_in(X) < AUTO_BUCKETS and self.has_few_terms(checked_rows(X, weights.dtype))

    def narrowed(self, rows: Rows, weights: LazyArray) -> tuple[RowFunction, Rows, np.ndarray]:
        return Linear(self.n_weights).narrowed(self.terms(rows), weights)

    def terms(self, rows: Rows) -> Rows:
        """Within a row, its monomials come in any order."""
        total, offsets = self.total(rows), np.zeros(rows.n_rows + 1, np.int64)
        columns, values = np.empty(total, np.int32), np.empty(total, rows.dtype)
        compiled.expand(rows, self.workspace(rows), offsets, columns, values)
        return Rows(offsets, columns[: offsets[-1]], values[: offsets[-1]], self.n_weights)

    def has_few_terms(self, rows: Rows) -> bool:
        return self.total(rows) < min(self.n_weights, AUTO_BUCKETS)

    def _suits_float32(self, rows: Rows) -> bool:
        """Step sizes come from the squares of the monomials, which must stay well within range."""
        if rows.ones is not None:
            return True
        peaks = map_range(lambda a, b: np.abs(rows.values[a:b]).max(), *[rows.n_stored] * 2)
        return self.degree * abs(math.log10(max(peaks))) <= 9


def _lengths(rows: Rows, subset: np.ndarray | None = None) -> np.ndarray:
    if subset is None:
        return np.diff(rows.offsets)
    return rows.offsets[1:].take(subset) - rows.offsets.take(subset)


@lru_cache(maxsize=8)
def _shifts(function: Polynomial) -> np.ndarray:
    """Row m - 2: how far a monomial's column moves when a first variable raises it to degree m."""
    n, degree = function.n_columns, function.degree
    # At least one item, since kernels read a null pointer as hashing.
    shifts = np.zeros((max(degree - 1, 1), n if degree > 1 else 1), np.int32)
    counts = np.arange(n + 1 if degree > 1 else 0)  # Of this degree, in 0..n variables.
    for m in range(degree - 1):
        counts = counts.cumsum() - function.interaction_only * counts
        shifts[m] = counts[n] - counts[:n][::-1]
    return shifts
