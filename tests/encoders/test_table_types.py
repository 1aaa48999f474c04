"""A declared type is believed, and a row's encoding depends on no other row."""

import io
import pickle
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from fastsgd import TableEncoder
from fastsgd.io._dialect import Dialect
from fastsgd.io._table_files import joined, read_tables
from tests.tables import assert_same_rows, named_rows

RNG = np.random.default_rng(0)
STEPS = RNG.integers(10**4, size=60).tolist()
POOLS = {
    "flag": [True, False, None],
    "count": [*range(4), None],
    "id": [7, 2**53 + 1, -(2**60), None],
    "price": [0.1, 2.5, 7.0, -1e20, 1e-7, None],
    "cost": [Decimal("2.50"), Decimal("10.00"), Decimal("0.25"), None],
    "unit": ["$3", "$4.50", "0", None],
    "city": ["Oslo", "São Paulo", "07", "3.10", "NA", None],
    "day": [date(2024, 1, 1) + timedelta(k) for k in STEPS] + [None],
    "when": [datetime(2024, 1, 1) + timedelta(hours=6 * k) for k in STEPS] + [None],
    "clock": [time(k % 24, k % 60) for k in STEPS] + [None],
    "spelt": ["01/02/2024", "13/02/2024", None],
    "note": [f"note w{k} on w{k // 7} here" for k in STEPS] + [None],
}
MIXED = {
    "when": [date(2024, 1, 1), datetime(2024, 3, 5, 7), datetime(2024, 5, 5, 9, tzinfo=UTC),
             "2024-07-01 11:00", pd.Timestamp("2024-08-01 13:00"), np.datetime64("2024-09-09T15"),
             np.datetime64("2024-10"), pd.Period("2024-11"), pd.NaT, np.nan, None],
    "span": [timedelta(1), np.timedelta64(2, "D"), np.timedelta64(3, "h"), 5, "60", pd.NA],
    "thing": [True, 2, 2.5, np.float32(0.1), "a", b"b", Decimal("3.50"), 2**70, date(2024, 1, 1),
              time(5), uuid.UUID(int=1), np.int8(9), float("nan"), None],
}  # fmt: skip


def drawn(pools, n_rows):
    return {
        name: [pool[k] for k in RNG.integers(len(pool), size=n_rows)]
        for name, pool in pools.items()
    }


def from_file(data):
    (table,) = joined(read_tables([io.BytesIO(data)], Dialect(), []))
    return table


def through_parquet(columns):
    parquet.write_table(pa.table(columns), file := io.BytesIO())
    return from_file(file.getvalue())


def objects(columns):
    return pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in columns.items()})


FORMS = {
    "columns": dict,
    "rows": lambda columns: [
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ],
    "objects": objects,
    "pandas": lambda columns: pa.table(columns).to_pandas(integer_object_nulls=True),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "parquet": through_parquet,
    "csv": lambda columns: from_file(objects(columns).assign(end=1).to_csv(index=False).encode()),
}


def assert_rows_stand_alone(pools, settings, form):
    columns = drawn(pools, 2500)
    encoder = TableEncoder(**settings)
    X = encoder.fit_transform(columns)
    for size in [1] * 15 + [2] * 15 + [9, 2100]:
        rows = RNG.integers(2500, size=size)
        batch = {name: [cells[k] for k in rows] for name, cells in columns.items()}
        assert_same_rows(encoder.transform(FORMS[form](batch)), X[rows])


@pytest.mark.parametrize(
    "settings", [{}, {"categorical": ["price", "day", "id"], "n_buckets": 999}]
)
@pytest.mark.parametrize("form", FORMS)
def test_a_row_is_the_same_in_any_batch_of_any_form(form, settings):
    assert_rows_stand_alone(POOLS, settings, form)


@pytest.mark.parametrize("form", ["columns", "rows", "objects"])
def test_also_among_objects_of_other_types(form):
    assert_rows_stand_alone(MIXED, {}, form)


def test_other_rows_do_not_settle_the_order_of_a_date():
    encoder = TableEncoder().fit({"d": ["2024-01-02", "2024-02-01", "2024-02-13"]})
    with pytest.raises(ValueError, match=r"'01/02/2024' in row 1.*day or the month first"):
        encoder.transform({"d": ["13/02/2024", "01/02/2024"]})
    file = from_file(b"d,e\n13/02/2024,1\n01/02/2024,1\n")  # Whereas a file has one order.
    iso = {"d": ["2024-02-13", "2024-02-01"]}
    assert_same_rows(encoder.transform(file), encoder.transform(iso))


LEVELS = ["NA", "None", "EU", None] * 9


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"x": pd.Categorical(LEVELS)}),
        pl.DataFrame({"x": pl.Series(LEVELS, dtype=pl.Enum(LEVELS[:3]))}),
        pa.table({"x": pa.array(LEVELS).dictionary_encode()}),
        through_parquet(pd.DataFrame({"x": pd.Categorical(LEVELS)})),
    ],
)
def test_a_declared_level_is_no_gap(table):
    encoder = pickle.loads(pickle.dumps(TableEncoder().fit(table)))
    expected = [{"x=NA": 1}, {"x=None": 1}, {"x=EU": 1}, {"x is missing": 1}]
    assert named_rows(encoder, table)[:4] == expected
    assert named_rows(encoder, {"x": ["NA", "None", "EU", "null"]}) == expected
    plain = TableEncoder().fit({"x": LEVELS})
    assert_same_rows(plain.transform(table), plain.transform({"x": LEVELS}))


@pytest.mark.parametrize("form", [dict, through_parquet])
@pytest.mark.parametrize(
    "levels",
    [
        range(60),
        [f"the shop at number {k}" for k in range(60)],
        ["$3", "$4"],
        ["1/2/2024", "3/4/2024"],
    ],
)
def test_declared_categories_are_not_guessed_at(levels, form):
    table = pd.DataFrame({"x": pd.Categorical([*levels] * 2)})
    assert TableEncoder().fit(form(table)).roles_ == {"x": "categorical"}


@pytest.mark.parametrize("cell", [lambda k: [k, 0.5], lambda k: np.arange(k), lambda k: {"a": k}])
def test_lists_get_a_warning(cell):
    table = pd.DataFrame({"x": [None, *map(cell, [1, 20, 30] * 9)]})
    with pytest.warns(UserWarning, match="Column 'x' holds lists"):
        TableEncoder().fit(table)


@pytest.mark.parametrize("unit", ["m8[D]", "m8[h]", "m8[W]", "M8[h]", "M8[m]", "M8[M]"])
def test_any_unit_of_numpy_counts_as_seconds_do(unit):
    cells = np.append(np.arange(50), np.iinfo(np.int64).min).astype(unit)
    encoder = TableEncoder()
    X = encoder.fit_transform({"x": cells})
    assert encoder.roles_["x"] == ("date" if unit[0] == "M" else "numeric")
    assert_same_rows(X, TableEncoder().fit_transform({"x": cells.astype(unit[:2] + "[s]")}))


def test_types_of_pandas():
    days = pd.Series(pd.date_range("2024", periods=40, freq="MS"))
    table = pd.DataFrame(
        {
            "zoned": days.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
            "period": days.dt.to_period("M"),
            "range": pd.cut(np.arange(40), 4),
            "interval": pd.interval_range(0, 4).repeat(10),
            "sparse": pd.arrays.SparseArray([0.0, 1.5] * 20),
        }
    )
    roles = ["date", "date", "categorical", "categorical", "numeric"]
    assert [*TableEncoder().fit(table).roles_.values()] == roles
    for name in ("zoned", "period"):
        encoder = TableEncoder().fit({name: days})
        assert_same_rows(encoder.transform(table), encoder.transform({name: days}))


def test_a_uuid_counts_as_its_text():
    ids = [uuid.UUID(int=k % 3) for k in range(30)]
    encoder = TableEncoder().fit({"x": [*map(str, ids)]})
    typed = {"x": pa.array([each.bytes for each in ids], pa.uuid())}
    for table in (typed, through_parquet(typed), {"x": ids}):
        assert named_rows(encoder, table) == [{f"x={each}": 1} for each in ids]


def test_chunks_whose_levels_outgrow_their_codes():
    codes, levels = pa.array(range(100), pa.int8()), [f"c{k}" for k in range(300)]
    chunks = [pa.DictionaryArray.from_arrays(codes, levels[k : k + 100]) for k in (0, 100, 200)]
    table = {"x": pa.chunked_array(chunks)}
    assert named_rows(TableEncoder().fit(table), table) == [{f"x={each}": 1} for each in levels]
