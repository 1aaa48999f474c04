"""The kernels of a table's features, of crosses and of the check of new rows, against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp

from fastsgd._kernels.pair_gains import measure_pairs, take_out
from fastsgd._kernels.table_rows import (
    Coder,
    Layout,
    buckets_of,
    date_parts,
    weigh_cells,
)
from fastsgd.encoders.table import crosses
from fastsgd.encoders.table.cells import Notation, read_cells
from fastsgd.encoders.table.drift import Usual
from fastsgd.encoders.table.features import Bins, Categories, DatePart, Gap, HashedCategories, Value

RNG = np.random.default_rng(0)


def encoded(features, numbers, of_rows=None, usual=None):
    reading = read_cells(np.array(numbers, float), Notation())
    return Coder(features, usual=usual).encode(reading, of_rows)


def categories(numbers, rare):
    utf8 = np.frombuffer("".join(f"{k:9}" for k in numbers).encode(), np.uint8)
    return Categories(9 * np.arange(len(numbers) + 1), utf8, rare, Notation(), None)


def matrix(layout, columns, width, chosen=None):
    offsets, places, values = layout.rows(columns, chosen)
    X = sp.csr_array((values, places, offsets), (columns[0].n_rows, width))
    assert X.has_canonical_format
    return X.toarray()


@pytest.mark.parametrize("n_edges", [1, 2, 7, 8, 31])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_number_is_its_value_its_bin_or_a_gap(n_edges, dtype):
    edges = np.sort(RNG.normal(size=n_edges))
    x = np.concatenate([edges, RNG.normal(size=300), [0.25, np.inf, -np.inf, np.nan]])
    features = [Value(0.25, 0.7, -1.0, 2.0), Bins(edges), Gap()]
    layout = Layout([], [0, 1, n_edges + 2], [], None, np.dtype(dtype))
    expected = np.zeros((len(x), n_edges + 3), dtype)
    expected[:-1, 0], expected[-1, -1] = (x[:-1].clip(-1, 2) - 0.25) / 0.7, 1
    expected[np.arange(len(x) - 1), 1 + edges.searchsorted(x[:-1], "right")] = 1
    rows = RNG.integers(len(x), size=2000, dtype=np.int32)  # Enough for bundles.
    for column, kept in [(encoded(features, x), ...), (encoded(features, x, rows), rows)]:
        np.testing.assert_array_equal(matrix(layout, [column], n_edges + 3), expected[kept])
    only_bins = matrix(layout, [encoded(features, x).taken(rows)], n_edges + 3, [1])
    np.testing.assert_array_equal(only_bins, expected[rows] * np.r_[0, [1] * (n_edges + 1), 0])


@pytest.mark.parametrize("count", [0, 1, 4, 5000])
@pytest.mark.parametrize("rare", [False, True])
def test_categories_are_found(count, rare):
    known, asked = RNG.permutation(9000)[:count].tolist(), range(9000)
    places = {number: k for k, number in enumerate(known)}
    found = encoded([categories(known, rare)], asked)
    assert found.columns(0).tolist() == [places.get(k, count if rare else -1) for k in asked]

    buckets = (found.reading.keys >> np.uint64(1)) % np.uint64(7919)
    assert (buckets_of(found.reading.keys, 7919) == buckets).all()
    frequent = np.unique(buckets[:count]).astype(np.int32)
    hashed = encoded([HashedCategories(7919, each, rare) for each in (None, frequent)], asked)
    assert (hashed.columns(0) == buckets).all()
    assert (
        hashed.columns(1) == np.where(np.isin(buckets, frequent), hashed.columns(0), rare - 1)
    ).all()


def test_parts_of_dates():
    seconds = np.append(
        RNG.integers(-62135596800, 253402300800, 5000), np.arange(-999, 999) * 86400
    )
    days, months, years = (seconds.astype("M8[s]").astype(f"M8[{unit}]") for unit in "DMY")
    expected = {
        "year": years.astype(int) + 1970,
        "month": months.astype(int) % 12 + 1,
        "day": (days - months).astype(int) + 1,
        "weekday": np.array([day.weekday() for day in days.tolist()]),
        "hour": seconds // 3600 % 24,
    }
    for part, values in expected.items():
        assert (date_parts(seconds.astype(float), part) == values).all()
        seen = np.unique(values)[1:]
        found = encoded([DatePart(part, seen, None)], [*seconds, np.nan]).columns(0)
        assert found.tolist() == [*(seen.searchsorted(values, "right") - 1), -1]


def test_columns_of_unequal_length_are_refused():
    columns = [encoded([Gap()], range(size)) for size in (3, 2)]
    with pytest.raises(ValueError, match="differ in length"):
        Layout([], [0, 1], [], None, np.dtype(np.float32)).rows(columns)


def test_hashed_entries_that_meet_are_added():
    columns = [encoded([HashedCategories(5, None, False)], RNG.normal(size=400)) for _ in range(9)]
    expected = sum(np.eye(5)[(each.columns(0) + k) % 5] for k, each in enumerate(columns))
    layout = Layout([], list(range(9)), [], 5, np.dtype(np.float32))
    np.testing.assert_array_equal(matrix(layout, columns, 5), expected)


@pytest.mark.parametrize("n_rows", [3, 400])  # A grid far larger than the rows is not tabulated.
@pytest.mark.parametrize("most_tabulated", [0, 99])
@pytest.mark.parametrize("second", ["knots", "levels"])
def test_a_cross_is_the_outer_product_of_hats(n_rows, most_tabulated, second, monkeypatch):
    def hats(numbers, knots):
        shares = [np.interp(numbers, knots, row) for row in np.eye(len(knots))]
        return np.nan_to_num(np.column_stack([*shares, np.isnan(numbers)]))

    monkeypatch.setattr(crosses, "MOST_TABULATED", most_tabulated)
    knots = (0.0, 0.5, 1.0, 3.0, 4.0, 6.0, 6.5, 7.0), (1.0, 2.0, 3.0, 5.0)
    x, y = RNG.uniform(-1, 8, 50).round(1), np.append(RNG.integers(7, size=n_rows - 1), np.nan)
    x[:5], of_rows = [np.nan, 0, 7, 3, np.inf], RNG.integers(50, size=n_rows, dtype=np.int32)
    columns = [encoded([], x, of_rows), encoded([categories(range(5), False)], y)]
    axis, levels = crosses.Axis(1, None, knots[1]), hats(y, knots[1])
    if second == "levels":
        axis, levels = crosses.Axis(1, 0), y[:, None] == np.arange(5)
    axes = crosses.Axis(0, None, knots[0]), axis
    expected = np.einsum("ri,rj->rij", hats(x[of_rows], knots[0]), levels).reshape(n_rows, 45)
    keys, sums = weigh_cells(*(each.positions(columns) for each in axes), (9, 5), n_rows)
    np.testing.assert_allclose(np.bincount(keys, sums, 45), expected.sum(axis=0), atol=1e-12)

    cross = crosses.Cross(axes, (9, 5), np.sort(keys)[::2].copy())
    layout = Layout([], [0, 5], [cross], None, np.dtype(np.float64))
    found = matrix(layout, columns, 5 + cross.width)[:, 5:]
    np.testing.assert_allclose(found, expected[:, cross.keys], atol=1e-12)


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
    numbers = np.append(RNG.integers(-7, 9, 55), [np.nan] * 5)
    of_rows, known = RNG.integers(60, size=900, dtype=np.int32), [-3, 0, 4]
    usual = Usual(0, low=-5, high=6, least=1.5, top=5)
    column = encoded([categories(known, rare=step > 1)], numbers, of_rows, usual)
    counts, firsts = column.strays(step)
    gap = np.isnan(x := numbers[of_rows[::step]])
    far = (x < -5) | (x > 6) | (np.abs(x) == 1)
    unknown = ~far & ~np.isin(x, known) & (x <= 5)
    assert counts == (len(x), gap.sum(), unknown.sum(), (~gap & (x != 0)).sum(), far.sum())
    assert firsts == [step * each.argmax() for each in (gap, unknown, far)]


@pytest.mark.parametrize(("stray", "most"), [(np.nan, 100), (3, 4), (9, 4)])
def test_few_strays_are_usual(stray, most):
    for count in (most, most + 1):
        numbers = [stray] * count + [2] * (200 - count)
        column = encoded([categories([2], rare=False)], numbers, usual=Usual(0, low=0, high=5))
        assert column.is_usual(1) == (count == most)
