"""The polynomial prediction function: a linear model of each row's monomials."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastsgd._kernels import nonlinear_scores as kernel
from fastsgd.core.arrays import CACHE_LINE
from fastsgd.core.linear import WeightSource, score_touched
from fastsgd.core.nonlinear import PredictionFunction
from fastsgd.core.rows import MOST_INDEX, Rows
from fastsgd.core.threads import map_range

MOST_EXACT = 1 << 22  # Monomials that n_buckets="auto" gives a weight each, and its buckets beyond.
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


@dataclass(frozen=True, slots=True)
class Polynomial(PredictionFunction):
    n_columns: int
    degree: int
    interaction_only: bool
    n_buckets: int | None = None  # None: a weight for each monomial, in PolynomialFeatures' order.

    def with_buckets(self, n_buckets: int | str | None) -> "Polynomial":
        """Applies the estimators' parameter."""
        count = self.count(self.n_columns)
        if n_buckets == "auto":
            n_buckets = MOST_EXACT if count > MOST_EXACT else None
        if n_buckets is None and count > MOST_INDEX:
            raise ValueError(
                f"Degree {self.degree} on {self.n_columns} columns has more than {MOST_INDEX} "
                "monomials, the limit with n_buckets=None. Use n_buckets='auto' to hash them."
            )
        return replace(self, n_buckets=None if n_buckets is None else int(n_buckets))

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

    def scorer(self, rows: Rows, weights: np.ndarray) -> Callable[[np.ndarray, np.ndarray], None]:
        return lambda subset, out: kernel.score_polynomial(
            rows, weights[:, None], self.workspace(rows, subset), subset, out
        )

    def score_few(self, rows: Rows, source: WeightSource) -> np.ndarray | None:
        expanded = self.expand_few(rows)
        return None if expanded is None else score_touched(expanded, source)

    def expand_few(self, rows: Rows) -> Rows | None:
        """The rows of monomials, with columns in any order; None if they outnumber the weights."""
        total = self.total(rows)
        if total >= min(self.n_weights, MOST_EXACT):
            return None
        offsets = np.zeros(rows.n_rows + 1, np.int64)
        columns, values = np.empty(total, np.int32), np.empty(total, rows.dtype)
        kernel.expand(rows, self.workspace(rows), offsets, columns, values)
        return Rows(offsets, columns[: offsets[-1]], values[: offsets[-1]], self.n_weights)

    def suits_float32(self, rows: Rows) -> bool:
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
