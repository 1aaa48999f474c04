"""The kernels of crosses and of the check of new rows, against plain NumPy."""

import numpy as np
import pytest

from fastsgd._kernels.pair_gains import measure_pairs, take_out
from fastsgd._kernels.table_rows import count_strays, fill_rows, weigh_cells

RNG = np.random.default_rng(0)


def hats(positions, size):
    return (
        np.maximum(1 - np.abs(positions[:, None] - np.arange(size)), 0) * (positions >= 0)[:, None]
    )


@pytest.mark.parametrize("n_rows", [3, 400])  # A grid far larger than the rows is not tabulated.
@pytest.mark.parametrize("lookup", ["table", "search"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_cross_is_the_outer_product_of_hats(n_rows, lookup, dtype):
    x, y = RNG.uniform(0, 8, 50).round(1), np.append(RNG.uniform(0, 4, n_rows - 2), [4, -1])
    x[:5], of_rows = [-1, 0, 8, 3, 3], RNG.integers(50, size=n_rows).astype(np.int32)
    expected = np.einsum("ri,rj->rij", hats(x[of_rows], 9), hats(y, 5)).reshape(n_rows, 45)
    keys, sums = weigh_cells((of_rows, x), (None, y), (9, 5), n_rows)
    np.testing.assert_allclose(np.bincount(keys, sums, 45), expected.sum(axis=0), atol=1e-12)

    keys, table = np.sort(keys)[::2].copy(), np.full(45, -1, np.int32)
    table[keys] = np.arange(len(keys))
    cross = (of_rows, x), (None, y), 5, table if lookup == "table" else None, keys, len(keys), 7
    offsets, found = np.zeros(n_rows + 1, np.int64), np.zeros((n_rows, len(keys)))
    columns, values = np.empty(4 * n_rows, np.int32), np.empty(4 * n_rows, dtype)
    fill_rows([], [cross], 0, n_rows, offsets, columns, values)
    rows = np.repeat(np.arange(n_rows), np.diff(offsets))
    found[rows, columns[: len(rows)] - 7] = values[: len(rows)]
    np.testing.assert_allclose(found, expected[:, keys], atol=1e-6)


def test_gains_of_pairs_and_their_newton_step():
    sizes, priors = np.array([3, 7, 1], np.int32), np.array([0.5, 2.0])
    codes = np.array([RNG.integers(size, size=500) for size in sizes], np.uint8)
    g, h = RNG.normal(size=(2, 500)).astype(np.float32), RNG.random((2, 500), np.float32)
    for a, b in [(0, 1), (1, 0), (1, 2)]:
        cells = codes[a].astype(int) * sizes[b] + codes[b]
        G, H, Q = (np.array([np.bincount(cells, row) for row in each]) for each in (g, h, g**2))
        d = H + priors[:, None]
        found = measure_pairs(codes, sizes, np.array([[a, b]], np.int32), g, h, priors)
        expected = [(G**2 / d).sum(), (Q / d).sum(), ((Q / d) ** 2).sum()]
        np.testing.assert_allclose(found[:, 0], expected, rtol=1e-4)
        take_out(codes, sizes, a, b, stepped := g.copy(), h, priors)
        np.testing.assert_allclose(stepped, g - h * (G / d)[:, cells], atol=1e-5)


@pytest.mark.parametrize("step", [1, 11])
def test_strays_are_counted(step):
    kinds, places = RNG.integers(5, size=60).astype(np.uint8), RNG.integers(-1, 9, 60, np.int32)
    numbers, of_rows = RNG.normal(size=60).round(1), RNG.integers(60, size=900, dtype=np.int32)
    counts, firsts = count_strays(of_rows, 900, step, kinds, numbers, places, 7, -1, 1.2, 0.25, 0.8)
    gap, x, place = (each[of_rows[::step]] for each in (kinds == 0, numbers, places))
    far = ~gap & ((x < -1) | (x > 1.2) | ((x != 0) & (np.abs(x) < 0.25)))
    unknown = ~gap & ~far & ((place < 0) | (place >= 7)) & (x <= 0.8)
    assert counts == (len(x), gap.sum(), unknown.sum(), (~gap & (x != 0)).sum(), far.sum())
    assert firsts == [step * each.argmax() for each in (gap, unknown, far)]
