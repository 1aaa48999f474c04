"""Encoders that 4c9c270 fitted keep their columns, also where new ones read the cells otherwise.

Running this module with that release writes the stored file.
"""

import io
import pickle
import warnings
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.pipeline import make_pipeline

import fastsgd

pytest.importorskip("numpy", minversion="2")  # NumPy 1 cannot open the pickles of NumPy 2.

STORED = Path(__file__).parent / "stored" / "first_edition.pickle"
STAMPS = np.array(["2024-01-01T00", "2024-01-02T05", "2025-06-07T08"], "datetime64[h]")
HINDI = ["यह फिल्म बहुत अच्छी है", "कहानी बेकार और लंबी थी", "गाने अच्छे हैं"]
CATEGORIES = {"categorical": ["x"]}
# The settings, the training cells, and other cells to encode.
CASES = {
    "truths": ({}, [True, False], [1, 0]),
    "flags": (CATEGORIES, [1, 0], [True, False]),
    "versions": (CATEGORIES, ["3.1", "3.10", "4758E590", "1e3"], ["3.100", "1123E771", "1000"]),
    "hashed": ({**CATEGORIES, "n_buckets": 64}, ["3.10", "True", "\u22123"], ["3.1", "1", "-3"]),
    "levels": ({}, pd.Categorical(["NA", "EU", None]), ["NA", None]),
    "amounts": ({}, ["3 kr", "40 kr"], ["3"]),
    "long dates": ({}, ["Friday, September 23, 2022", "Mar-2018"], ["2022-09-23"]),
    "orders": ({}, ["2024-01-02", "2024-02-01"], ["01/02/2024", "13/02/2024"]),
    "no end": ({}, ["2024-01-02", "2024-05-01", "9999-12-31"], ["2024-03-03"]),
    "times": ({}, [time(11, 38, 36), time(4)], ["11:38:36"]),
    "stamps": (CATEGORIES, STAMPS.astype("datetime64[us]"), STAMPS.astype("datetime64[s]")),
    "hours": ({}, STAMPS, STAMPS.astype("datetime64[s]")),
    "days": ({}, np.array([1, 5], "timedelta64[D]"), np.array([86400], "timedelta64[s]")),
    "zoned": ({}, pd.DatetimeIndex(STAMPS, tz="Asia/Tokyo"), STAMPS.astype("datetime64[s]")),
    "periods": ({}, pd.period_range("2024-01", periods=3, freq="M"), ["2024-02"]),
    "ranges": ({}, pd.cut([1, 5, 9], 3), pd.cut([1, 9], 3).astype(object)),
    "intervals": ({}, pd.interval_range(0, 3), ["(0, 1]"]),
    "objects": ({}, [datetime(2024, 1, 1, 5), datetime(2024, 1, 1)], [date(2024, 1, 1)]),
    "decimals": (CATEGORIES, [Decimal("2.50"), Decimal("3.00")], [2.5, 3]),
    "lists": ({"text": ["x"]}, [["red", "blue"], ["green"]], [["blue"]]),
    "hindi": ({"text": ["x"]}, HINDI, ["कहानी अच्छी"]),
}  # fmt: skip


def tables_of(case):
    _, cells, others = CASES[case]
    for column in (cells, others):
        yield {"x": column if isinstance(column, list | np.ndarray) else pd.Series(column)}


def record(case):
    table = next(tables_of(case))
    model = make_pipeline(fastsgd.TableEncoder(**CASES[case][0]), fastsgd.LinearRegressor())
    fastsgd.save(model.fit(table, np.arange(len(table["x"]))), file := io.BytesIO(), compact=True)
    rows = [model[0].transform(each).toarray().tolist() for each in tables_of(case)]
    return file.getvalue(), pickle.dumps(model[0], 4), rows


@pytest.mark.parametrize("case", CASES)
def test_stored_encoders_keep_their_columns(case):
    file, pickled, expected = pickle.loads(STORED.read_bytes())[case]
    model = fastsgd.load(io.BytesIO(file))
    fastsgd.save(model, again := io.BytesIO())
    encoders = [model[0], pickle.loads(pickled), fastsgd.load(io.BytesIO(again.getvalue()))[0]]
    for encoder in (*encoders, pickle.loads(pickle.dumps(encoders[1]))):
        assert [encoder.transform(each).toarray().tolist() for each in tables_of(case)] == expected


def test_a_stored_encoder_reads_typed_times_as_it_did():
    _, pickled, expected = pickle.loads(STORED.read_bytes())["times"]
    table = pa.table(next(tables_of("times")))
    assert pickle.loads(pickled).transform(table).toarray().tolist() == expected[0]


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        STORED.write_bytes(pickle.dumps({case: record(case) for case in CASES}, 4))
