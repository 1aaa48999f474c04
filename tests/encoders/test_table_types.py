"""A declared type is believed, and a row's encoding depends on no other row."""

import io
import os
import pickle
import subprocess
import sys
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.pipeline import make_pipeline

import fastsgd
from fastsgd import SGDClassifier, TableEncoder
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
    "arrays": lambda columns: {name: np.array(cells, object) for name, cells in columns.items()},
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "parquet": through_parquet,
    "csv": lambda columns: from_file(objects(columns).assign(end=1).to_csv(index=False).encode()),
}


SETTINGS = {
    "plain": {},
    "hashed": {"categorical": ["price", "day", "id"], "n_buckets": 999},
    "crossed": {
        "crosses": [("city", "price"), ("when", "unit"), ("count", "clock")],
        "dates": {"spelt": "%d/%m/%Y"},
        "min_frequency": 400,
        "missing": ["NA", 2.5],
        "dtype": np.float64,
    },
}


@cache
def trained(pools, settings):
    """The cells, their rows, the probabilities, and the model both loaded and served."""
    columns = drawn({"plain": POOLS, "mixed": MIXED}[pools], 2500)
    encoder = TableEncoder(**SETTINGS[settings])
    X = encoder.fit_transform(columns)
    model = SGDClassifier("log_loss", random_state=0).fit(X, RNG.integers(2, size=2500))
    fastsgd.save(make_pipeline(encoder, model), file := io.BytesIO())
    opened = [read(io.BytesIO(file.getvalue())) for read in (fastsgd.load, fastsgd.Predictor)]
    return columns, X, model.predict_proba(X), *opened


def assert_rows_stand_alone(pools, settings, form):
    """The sizes lie on both sides of each at which a column takes another way."""
    columns, X, chances, pipeline, predictor = trained(pools, settings)
    for size in [1] * 15 + [2] * 10 + [19, 20, 64, 65, 300, 2100]:
        rows = RNG.integers(2500, size=size)
        batch = FORMS[form]({name: [cells[k] for k in rows] for name, cells in columns.items()})
        assert (pipeline[0].transform(batch) != X[rows]).nnz == 0
        for model in (pipeline, predictor):
            np.testing.assert_allclose(model.predict_proba(batch), chances[rows], atol=1e-5)


@pytest.mark.filterwarnings("ignore:Column .* does not fit")  # As a small sample may, by chance.
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("form", FORMS)
def test_a_row_is_the_same_in_any_batch_of_any_form(form, settings):
    assert_rows_stand_alone("plain", settings, form)


@pytest.mark.filterwarnings("ignore:Column .* does not fit")
@pytest.mark.parametrize("form", ["columns", "rows", "objects"])
def test_also_among_objects_of_other_types(form):
    assert_rows_stand_alone("mixed", "plain", form)


@pytest.mark.parametrize("role", ["categorical", "numeric", "dates", "text"])
def test_a_list_is_read_as_arrow_reads_it(role):
    """Or else both refuse it. A cell of bytes sends the whole list through Arrow."""
    cells = [None, np.nan, "", " 7 ", "07", 7, 7.0, -0.0, True, np.bool_(False), 2**53, -(2**70),
             1e21, np.inf, 0.1, "3.10", "1E3", "e\u0301e\u0301", "\ud800x", np.int8(7),
             np.str_("ab"), np.uint64(2**63), 20240305, "5.3.2024", date(2024, 3, 5),
             datetime(1960, 3, 5, 7, 8, 9, 99), pd.Timestamp("2024-03-05 07:00", tz="Asia/Tokyo"),
             "true 07 fox", Decimal("3.10"), Decimal("7.00"), Decimal("1E+20"), Decimal("1E-9"),
             Decimal("NaN"), time(5, 6, 7, 8), timedelta(1, 2, 500), uuid.UUID(int=1)]  # fmt: skip
    seen = {"numeric": [0, 0.5, 7, 1e3], "dates": ["13.2.2024", "1960-03-05 07:00"]}
    encoder = TableEncoder(**{role: ["x"]}).fit({"x": seen.get(role, cells)})

    def first_row(column):
        try:
            return encoder.transform({"x": column})[0].toarray().tolist()
        except ValueError:
            return None

    alone = [first_row([cell]) for cell in cells]
    assert alone == [first_row([cell, b""]) for cell in cells]
    assert len({str(row) for row in alone}) > 4


def test_rows_of_a_database_need_only_numpy(tmp_path):
    columns, _, chances, pipeline, _ = trained("plain", "crossed")
    fastsgd.save(pipeline, tmp_path / "model")
    (tmp_path / "rows").write_bytes(pickle.dumps(FORMS["rows"](columns)[:200]))
    program = """
import pickle, sys, fastsgd
rows, predictor = pickle.load(open("rows", "rb")), fastsgd.Predictor("model")
print(*predictor.predict_proba(rows[:1])[:, 1], *predictor.predict_proba(rows[1:])[:, 1])
assert not {"sklearn", "pandas", "scipy", "pyarrow"} & sys.modules.keys()
"""
    home = {"PYTHONPATH": str(Path(fastsgd.__file__).parent.parent)}
    command = [sys.executable, "-c", program]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | home)
    np.testing.assert_allclose([*map(float, printed.split())], chances[:200, 1], atol=1e-9)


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
    table["flag"] = pd.array([True, None, False, True] * 10, "boolean")
    roles = ["date", "date", "categorical", "categorical", "numeric", "categorical"]
    for given in (table, {name: column.array for name, column in table.items()}):
        assert [*TableEncoder().fit(given).roles_.values()] == roles
    for name in ("zoned", "period"):
        encoder = TableEncoder().fit({name: days})
        assert_same_rows(encoder.transform(table), encoder.transform({name: days}))


def test_a_uuid_counts_as_its_text():
    ids = [uuid.UUID(int=k % 3) for k in range(30)]
    encoder = TableEncoder().fit({"x": [*map(str, ids)]})
    typed = {"x": pa.array([each.bytes for each in ids], pa.uuid())}
    for table in (typed, through_parquet(typed), {"x": ids}):
        assert named_rows(encoder, table) == [{f"x={each}": 1} for each in ids]


@pytest.mark.parametrize("dtype", [pl.Object, pl.Int128])
def test_types_of_polars_that_arrow_lacks(dtype):
    cells = [uuid.UUID(int=k % 3) if dtype == pl.Object else k % 3 for k in range(90)]
    encoder = TableEncoder().fit(table := pl.DataFrame({"x": pl.Series(cells, dtype=dtype)}))
    assert_same_rows(encoder.transform(table), TableEncoder().fit_transform({"x": cells}))


def test_periods_within_arrow():
    months = pd.period_range("2020-01", periods=90, freq="M")
    table = pd.DataFrame({"month": months})
    encoder = TableEncoder().fit(table)
    assert_same_rows(encoder.transform(pa.Table.from_pandas(table)), encoder.transform(table))


def test_chunks_whose_levels_outgrow_their_codes():
    codes, levels = pa.array(range(100), pa.int8()), [f"c{k}" for k in range(300)]
    chunks = [pa.DictionaryArray.from_arrays(codes, levels[k : k + 100]) for k in (0, 100, 200)]
    table = {"x": pa.chunked_array(chunks)}
    assert named_rows(TableEncoder().fit(table), table) == [{f"x={each}": 1} for each in levels]
