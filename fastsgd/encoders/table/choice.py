"""Which pairs of views to cross: greedily, by what a Newton step on their cells would gain."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fastsgd._kernels.pair_gains import measure_pairs, take_out
from fastsgd.constants import (
    CROSS_PRIOR,
    CROSS_RESOLUTIONS,
    LEAST_CROSS_GAIN,
    MOST_CROSSES,
)
from fastsgd.core.threads import slices
from fastsgd.encoders.table.residuals import Residuals
from fastsgd.encoders.table.views import View

Pair = tuple[int, int]

_WORK = 100_000_000  # Rows times pairs times outputs, in one look at all the pairs.
_FEWEST_ROWS = 2000  # In such a look.
_SHORTLIST = 150
_LOWEST_BAR = 3.0  # In standard deviations above noise.


class Grids:
    """`codes` is views x rows, and a pair of views sorts the rows into a grid of cells."""

    def __init__(
        self,
        codes: np.ndarray,
        slopes: np.ndarray,
        curvatures: np.ndarray,
        groups: np.ndarray | None = None,
    ) -> None:
        """`groups` numbers the rows that may share their noise."""
        self._groups = groups
        # A last view has one level, so that its pair with any other is that view alone.
        self.n_views, self._codes = len(codes), np.zeros(np.add(codes.shape, (1, 0)), np.uint8)
        self._codes[:-1] = codes
        self._sizes = self._codes.max(axis=1).astype(np.int32) + 1
        self._moments = np.ascontiguousarray(slopes), np.ascontiguousarray(curvatures)
        self._means = curvatures.mean(axis=1, dtype=np.float64) + 1e-30

    def measure(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gains, and how many standard deviations they lie above what noise would give."""
        pairs, priors = np.ascontiguousarray(pairs, np.int32), CROSS_PRIOR * self._means
        parts = [
            measure_pairs(self._codes, self._sizes, pairs[start:stop], *self._moments, priors)
            for start, stop in slices(0, len(pairs), 64)
        ]
        total, mean, squares = np.hstack(parts)
        if self._groups is not None:
            for k in np.flatnonzero(_deviations(total, mean, squares) > _LOWEST_BAR).tolist():
                mean[k], squares[k] = self._noise_of_groups(pairs[k], self._groups)
        return total - mean, _deviations(total, mean, squares)

    def _noise_of_groups(self, pair: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
        """As the kernel's last two sums, but the rows of a group in one cell count as one row."""
        cells = self._codes[pair[0]].astype(np.int64) << 8 | self._codes[pair[1]]
        bundles, of_rows = np.unique(groups << 16 | cells, return_inverse=True)
        mean = squares = 0.0
        for slopes, curvatures, prior in zip(
            *self._moments, CROSS_PRIOR * self._means, strict=True
        ):
            noise = np.bincount(bundles & 0xFFFF, np.bincount(of_rows, slopes) ** 2)
            gains = noise / (np.bincount(cells, curvatures) + prior)
            mean, squares = mean + float(gains.sum()), squares + float(gains @ gains)
        return mean, squares

    def take_out(self, a: int, b: int, prior: float) -> None:
        """Changes the slopes that it was given."""
        take_out(self._codes, self._sizes, a, b, *self._moments, prior * self._means)


def _deviations(total: np.ndarray, mean: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Noise gives a chi-square, whose cube root is nearly normal (Wilson and Hilferty)."""
    total, mean, squares = total + 1e-100, mean + 1e-100, squares + 1e-100
    variance = 2 * squares / (9 * mean**2)
    return (np.cbrt(total / mean) - 1 + variance) / np.sqrt(variance)


def choose_pairs(
    views: Sequence[View], residuals: Residuals, groups: np.ndarray | None
) -> list[tuple[Pair, np.ndarray]]:
    """The best first, each with its gain at each resolution, over the variance of a row's noise.

    Coarse grids find weak, smooth effects, and fine ones then find sharp effects in what is left.
    """
    slopes, curvatures, _ = residuals
    levels = np.stack([view.codes(CROSS_RESOLUTIONS) for view in views], axis=1)
    candidates, n_tried = _candidates(levels, residuals)
    bar = max(_LOWEST_BAR, math.sqrt(2 * math.log(n_tried * len(levels))) + 0.5)
    found: dict[Pair, np.ndarray] = defaultdict(lambda: np.zeros(len(levels)))
    for level, codes in enumerate(levels):
        grids = Grids(codes, slopes, curvatures, groups)
        # What the rough model left of single columns would count for their pairs.
        for view in np.tile(np.unique(candidates), 2).tolist():
            grids.take_out(view, grids.n_views, 0.1)
        noise = float(np.mean(np.square(slopes))) + 1e-30
        for pair, gain in _greedily(grids, candidates, bar, LEAST_CROSS_GAIN * slopes.size):
            found[pair][level] = gain / noise
    return sorted(found.items(), key=lambda item: -item[1].sum())[:MOST_CROSSES]


def _greedily(
    grids: Grids, candidates: np.ndarray, bar: float, least_gain: float
) -> list[tuple[Pair, float]]:
    """Gains seldom rise, so only the best is measured again (Minoux's lazy greedy choice)."""
    gains, deviations = grids.measure(candidates)
    passing = np.flatnonzero((deviations > bar) & (gains > least_gain))
    queue = sorted((-gains[k], 0, *candidates[k].tolist()) for k in passing)
    chosen: list[tuple[Pair, float]] = []
    while queue and len(chosen) < MOST_CROSSES:
        loss, measured_after, a, b = heapq.heappop(queue)
        if measured_after == len(chosen):
            chosen.append(((a, b), -loss))
            grids.take_out(a, b, CROSS_PRIOR)
            continue
        (gain,), (deviation,) = grids.measure(np.array([[a, b]]))
        if deviation > bar and gain > least_gain:
            heapq.heappush(queue, (-gain, len(chosen), a, b))
    return chosen


def _candidates(levels: np.ndarray, residuals: Residuals) -> tuple[np.ndarray, int]:
    """Of very many pairs, those that do best on some of the rows. Also how many were tried."""
    (slopes, curvatures, first_slopes), (_, n_views, n_rows) = residuals, levels.shape
    outputs, views = len(slopes), np.arange(n_views)
    most_views = int(math.sqrt(2 * _WORK / (outputs * _FEWEST_ROWS)))
    if n_views > most_views:  # Those that say most by themselves.
        alone = np.column_stack([views, np.full(n_views, n_views)])
        strengths = Grids(levels[1], first_slopes, np.ones_like(slopes)).measure(alone)[1]
        views = np.sort(np.argsort(-strengths, kind="stable")[:most_views])
    pairs = views[np.column_stack(np.triu_indices(len(views), 1))]
    work = outputs * len(pairs) * (n_rows + 3 * CROSS_RESOLUTIONS[-1] ** 2)
    if 4 * work <= _WORK or len(pairs) <= 2 * _SHORTLIST:
        return pairs, len(pairs)
    size = min(max(_WORK // (outputs * len(pairs)), _FEWEST_ROWS), n_rows)
    rows, best = np.sort(np.random.default_rng(0).permutation(n_rows)[:size]), []
    for codes in levels[:-1]:
        _, deviations = Grids(codes[:, rows], slopes[:, rows], curvatures[:, rows]).measure(pairs)
        best.append(np.argsort(-deviations, kind="stable")[:_SHORTLIST])
    return pairs[np.unique(best)], len(pairs)
