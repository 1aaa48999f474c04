"""Exact kernel models by dual ascent on working sets.

A round takes the rows that are furthest from rest, solves their part of the dual on their own small
Gram matrix, and then brings the scores of all rows up to date with one kernel row for each change.
"""

from collections.abc import Iterator

import numpy as np

from fastsgd._kernels import gram, pairs
from fastsgd.constants import ROUND_SHARE, WORKING_ROWS
from fastsgd.core import sparse as sp
from fastsgd.core.arrays import aligned_zeros, inner
from fastsgd.core.gram import PANEL, Basis, Kernel
from fastsgd.core.rows import unchecked_rows
from fastsgd.core.sums import RowSums
from fastsgd.solvers.exact.objective import ExactSettings, Objective, Step
from fastsgd.solvers.kernel.cache import GramCache

WHOLE_SHARE = 1e-12  # For ROUND_SHARE, if there are no other rows: more digits cost little.
FLOOR = 1e-10  # Rows with a smaller slope than this under a logarithmic loss are not kept.


class DualAscent:
    """The objective's rows are X's, in random order and all of positive weight."""

    def __init__(
        self, objective: Objective, kernel: Kernel, X: "sp.csr_array", cache: GramCache
    ) -> None:
        assert isinstance(objective.sums, RowSums)
        self.objective, self.data = objective, objective.sums
        self.kernel, self.X, self.cache = kernel, X, cache
        targets, count = self.data.targets, X.shape[0]
        weights = np.ones(count) if targets.weights is None else targets.weights
        self.reaches = np.maximum(weights / (objective.l2 * self.data.total_weight), 1e-200)
        self.slopes, self.scores = np.zeros(count), np.zeros(count)  # Scores lack the intercept.
        self.intercept = float(objective.constant[0])
        self.floor = FLOOR * self.data.loss.slope_unit(self.intercept)
        self.ranges = self._ranges(self._members(np.arange(count)))
        self.resize(min(count, WORKING_ROWS))

    def resize(self, size: int) -> None:
        """Sets the rows of a round. `iterate` must then begin again."""
        self.size, self._filled = size, False
        padded = (size // PANEL + 1) * PANEL
        self.gram = aligned_zeros((size + 1, padded))
        self.state = aligned_zeros((4, padded))

    def iterate(self, settings: ExactSettings) -> Iterator[Step]:
        """An iteration is as many rounds as could cover all rows. Every step proves its gap."""
        chosen = np.zeros(0, np.int64)
        while True:
            for _ in range(-(-len(self.slopes) // self.size)):
                chosen = self._choose(chosen)
                moved = self._round(chosen)
                step = self._proven()
                assert step.bound is not None
                gap = self.objective.relative(step.value - step.bound, step.bound)
                if gap <= settings.tol or not moved:
                    break
            yield step
            if not moved:
                return

    def _choose(self, earlier: np.ndarray) -> np.ndarray:
        """Newest first. Half may be earlier rows that can move both ways, against zigzags."""
        if self.size == len(self.slopes):
            return np.arange(self.size)
        low, high = self.ranges
        kept = earlier[low[earlier] == high[earlier]][: self.size // 2]
        scores = self.scores + self.intercept
        urges = np.stack([low - scores, scores - high])
        if self.data.loss.logistic or self.data.loss.power:
            # A slope near 0 can be far off in its logarithm, and yet not matter.
            slopes = self.data.loss.evaluate(self.data.targets, scores[:, None])[1][:, 0]
            with np.errstate(over="ignore"):
                urges *= np.clip(np.abs(slopes - self.slopes) * self.reaches, 1e-150, 1e150)
        np.maximum(urges, -1e300, out=urges)
        fresh, left = [kept], self.size - len(kept)
        for urge, count in zip(urges, (left // 2, left - left // 2), strict=True):
            urge[np.concatenate(fresh)] = -np.inf
            fresh.insert(0, np.argpartition(urge, -count)[-count:])
        return np.concatenate(fresh)

    def _round(self, chosen: np.ndarray) -> bool:
        """Whether any slope changed."""
        members, whole = self._members(chosen), self.size == len(self.slopes)
        if not (whole and self._filled):
            self._fill_gram(chosen)
        self.state[0, : self.size] = self.scores[chosen]
        self.intercept = pairs.ascend(
            self.data.loss.as_struct(),
            self.floor,
            self.objective.fit_intercept,
            self.gram,
            members,
            self.state,
            WHOLE_SHARE if whole else ROUND_SHARE,
            50_000 if whole else 20 * self.size,
        )
        changes = (self.slopes[chosen] - members[:, 1]) * members[:, 2]
        self.slopes[chosen], self.ranges[:, chosen] = members[:, 1], self._ranges(members)
        moved = np.flatnonzero(changes)
        self.scores += self.cache.product(chosen[moved], changes[moved], self.data.threads)
        return bool(len(moved))

    def _fill_gram(self, chosen: np.ndarray) -> None:
        # One more row makes the basis as wide as the matrix.
        X = self.X[np.append(chosen, chosen[0])]
        basis = Basis.of(self.kernel, X)
        gram.fill(basis, basis.read(unchecked_rows(X)), np.arange(self.size), self.gram)
        self.gram[:, self.size :], self._filled = 0, True

    def _members(self, chosen: np.ndarray) -> np.ndarray:
        columns = (self.data.targets.values, self.slopes, self.reaches)
        return np.column_stack([column[chosen] for column in columns])

    def _ranges(self, members: np.ndarray) -> np.ndarray:
        ranges = np.empty((2, len(members)))
        pairs.wanted_ranges(self.data.loss.as_struct(), self.floor, members, ranges)
        return ranges

    def _proven(self) -> Step:
        data, coefficients = self.data, -self.reaches * self.slopes
        with np.errstate(over="ignore", invalid="ignore"):  # The loop reports it.
            penalty = self.objective.l2 / 2 * inner(coefficients, self.scores)
            value = data.loss.mean(data.targets, self.scores[:, None] + self.intercept) + penalty
        bound = data.height(self.slopes[:, None]) / data.total_weight - penalty
        if (
            not coefficients.any()
            and self.ranges[0].max() <= self.intercept <= self.ranges[1].min()
        ):
            bound = value  # The constant model is the best, though its optimum may be at infinity.
        return Step(np.append(coefficients, self.intercept)[:, None], value, bound=max(bound, 0.0))
