import pickle
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastsgd
from fastsgd.encoders.table.encoder import TableEncoder
from fastsgd.io._table import Batches, Table
from tests.tables import ROLES, assert_same_rows, homes, named_rows

TABLE, WORTH, SOLD = homes()
RNG = np.random.default_rng(0)


def role_of(cells, name="x"):
    other = np.arange(len(cells)) % 2
    return TableEncoder().fit({name: cells, "other": other}).roles_[name]


def in_batches(table, size):
    arrow = pa.table(table)
    pieces = [arrow.slice(start, size) for start in range(0, len(arrow), size)]
    return Batches(lambda: (Table(each.column_names, each.columns, len(each)) for each in pieces))


@pytest.mark.filterwarnings("ignore:Ignored as")
@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_roles_and_names():
    encoder = TableEncoder()
    X = encoder.fit_transform(TABLE)
    names = encoder.get_feature_names_out()
    assert encoder.roles_ == ROLES
    assert (X.format, X.dtype, X.shape) == ("csr", np.float32, (300, len(set(names))))
    assert_same_rows(X, encoder.transform(TABLE))
    new = {"city": "Oslo", "price": 1e-3, "rooms": 3, "listed": "2024-02-29", "review": "Lovely!"}
    (row,) = named_rows(encoder, [new])
    standardized = {
        "price": (1e-3 - TABLE.price.mean()) / TABLE.price.std(ddof=0),
        "rooms": (3 - TABLE.rooms.mean()) / TABLE.rooms.std(ddof=0),
    }
    days = pd.to_datetime(TABLE.listed)
    standardized["listed trend"] = (pd.Timestamp(new["listed"]) - days.mean()) / days.std(ddof=0)
    ones = ["city=Oslo", "rooms=3", "listed year=2024", "listed month=2", "listed day=29"]
    ones += ["listed weekday=Thursday", "review: lovely"]
    ones += [name for name in names if name.startswith("price <")]
    assert row == pytest.approx(standardized | dict.fromkeys(ones, 1), rel=1e-4)


@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 2)])
@pytest.mark.parametrize("copies", [1, 9])  # Many copies are read once each.
def test_text_is_tfidf(ngram_range, copies):
    texts = [*TABLE.review, ""] * copies
    X = TableEncoder(text=["t"], ngram_range=ngram_range).fit_transform({"t": texts})
    expected = TfidfVectorizer(sublinear_tf=True, ngram_range=ngram_range).fit_transform(texts)
    assert_same_rows(X[:, :-1], expected)
    assert X[:, -1].toarray().ravel().tolist() == [text == "" for text in texts]


def test_text_without_spaces_is_cut_into_characters():
    texts = ["".join(RNG.choice(list("这部电影很好看不太差劲"), 20)) for _ in range(50)]
    assert "t: 电影" in TableEncoder().fit({"t": [*texts, "电影"]}).get_feature_names_out()


def test_bins_hold_equal_shares_and_are_named_by_their_ranges():
    x = RNG.exponential(size=40_000)
    encoder = TableEncoder(dtype=np.float64)
    X = encoder.fit_transform({"x": x}).toarray()
    np.testing.assert_allclose(X[:, 0], (x - x.mean()) / x.std(), rtol=0.02, atol=0.02)
    np.testing.assert_allclose(X[:, 1:].mean(axis=0), np.full(32, 1 / 32), rtol=0.05)
    low, high = map(float, encoder.get_feature_names_out()[5][6:-1].split(","))
    assert (X[:, 5] == ((low <= x) & (x < high))).all()


@pytest.mark.parametrize("wild", [1e12, -1e300, np.inf])
def test_outliers_do_no_harm(wild):
    x = RNG.normal(size=1000)
    assert abs(TableEncoder().fit({"x": x}).transform({"x": [wild]})).max() < 6
    spoilt = TableEncoder().fit({"x": np.append(x, wild)})
    assert spoilt.transform({"x": x})[:, 0].toarray().std() > 0.6


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        (RNG.normal(size=200), "numeric"),
        (RNG.integers(10**6, size=200), "numeric"),
        (RNG.integers(5, size=200), "integer"),
        (RNG.integers(5, size=200).astype(float), "integer"),
        ([" 1.5", "2e3", "-.5", "NA"] * 9, "numeric"),
        ([Decimal("1.5"), Decimal("2.25")] * 9, "numeric"),
        (pd.to_timedelta(RNG.random(50), "h"), "numeric"),
        ([True, False, None] * 9, "categorical"),
        (["00501", "10001", "501"] * 9, "categorical"),
        ([2**53 + 1, 2**53 + 2] * 9, "categorical"),
        (pd.Series([1, 2, 3] * 9, dtype="category"), "categorical"),
        (["a", 1, 2.5, "b", "c"] * 9, "categorical"),
        (["New York City", "Rio de Janeiro"] * 30, "categorical"),
        (["1.2.10", "1.3.11"] * 9, "categorical"),
        (["0", "1", "2", "3+"] * 9, "categorical"),
        (["x", None] * 9, "categorical"),
        ([date(2024, 1, 1), date(2024, 3, 5)] * 9, "date"),
        (pd.date_range("2024", periods=50, freq="h", tz="Asia/Tokyo"), "date"),
        (["Dec 31, 2024", "1-Jan-25"] * 9, "date"),
        (TABLE.review, "text"),
    ],
)
def test_role(cells, role):
    assert role_of(cells) == role


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", [7] * 50, "constant"),
        ("x", [None] * 50, "empty"),
        ("x", np.arange(50), "a row id"),
        ("x", [f"u{k}" for k in range(50)], "a row id"),
        ("user_id", RNG.integers(10**9, size=50), "a row id"),
    ],
)
def test_useless_columns_are_ignored_with_a_warning(name, cells, reason):
    with pytest.warns(UserWarning, match=f"Ignored as {reason}: '{name}'"):
        assert role_of(cells, name) == "ignored"
    table = {name: cells, "other": np.arange(50) % 2}
    assert TableEncoder(ignore=[name]).fit(table).transform({"other": [1]}).shape[0] == 1


def test_named_roles():
    table = TABLE.assign(day=pd.to_datetime(TABLE.listed).dt.strftime("%Y%m%d").astype(int))
    encoder = TableEncoder(
        categorical=["PRICE"], numeric="rooms", text=["city"], dates=["day"], ignore=["review"]
    )
    roles = ["text", "categorical", "numeric", "date", "ignored", "date"]
    assert list(encoder.fit(table).roles_.values()) == roles


@pytest.mark.parametrize("cell", ["1,5", "1 200", "$3", "12%", "n.a."])
@pytest.mark.parametrize("values", [RNG.normal(size=99).round(2), RNG.integers(3, size=99)])
def test_spoilt_numbers_are_refused(cell, values):
    cells = [*map(str, values[:70]), cell, *map(str, values[70:])]
    with pytest.raises(ValueError, match=r"'x'.*row 70.*categorical=\['x'\]") as error:
        role_of(cells)
    assert repr(cell) in str(error.value)
    assert f"x={cell}" in TableEncoder(categorical=["x"]).fit({"x": cells}).get_feature_names_out()
    with pytest.raises(ValueError, match=r"'x'.*row 70.*not a number"):
        TableEncoder().fit({"x": values}).transform({"x": cells})


@pytest.mark.parametrize(
    "spelling", ["%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y"]
)
def test_dates_in_any_spelling(spelling):
    spelt = {"listed": pd.to_datetime(TABLE.listed).dt.strftime(spelling)}
    iso, encoder = TableEncoder().fit(TABLE[["listed"]]), TableEncoder().fit(spelt)
    expected = iso.transform(TABLE)
    for fitted, table in ((encoder, spelt), (encoder, TABLE)):
        assert_same_rows(fitted.transform(table), expected)
    clear = (pd.to_datetime(TABLE.listed).dt.day > 12).to_numpy()
    assert_same_rows(iso.transform({"listed": spelt["listed"][clear]}), expected[clear])
    # The order is remembered, so a row need not show it.
    doubtful = datetime(2024, 2, 1)
    assert_same_rows(
        encoder.transform({"listed": [doubtful.strftime(spelling)]}),
        iso.transform({"listed": [doubtful]}),
    )


def test_doubtful_dates():
    table = {"d": ["01/02/2024", "03/04/2024"]}
    with pytest.raises(ValueError, match=r"'d'.*01/02/2024.*dates="):
        TableEncoder().fit(table)
    with pytest.raises(ValueError, match=r"'d'.*dates="):
        TableEncoder().fit({"d": ["2024-01-02", "2024-03-04"]}).transform(table)
    with pytest.raises(ValueError, match=r"several orders"):
        TableEncoder().fit({"d": ["13/02/2024", "02/13/2024"]})
    with pytest.raises(ValueError, match=r"'d' holds dates.*'2024-02-30' in row 300"):
        TableEncoder().fit({"d": [*TABLE.listed, "2024-02-30"]})
    encoder = TableEncoder(dates={"d": "%d/%m/%Y"}).fit(table)
    assert {"d month=2", "d day=1"} < set(named_rows(encoder, table)[0])
    with pytest.raises(ValueError, match="does not fit the format"):
        encoder.transform({"d": ["02/13/2024"]})


@pytest.mark.parametrize("n_buckets", [None, 4096])
def test_a_category_is_the_same_however_it_is_typed(n_buckets):
    encoder = TableEncoder(categorical=["x"], n_buckets=n_buckets)
    X = encoder.fit_transform(
        {"x": ["7", "07", "0.1", "True", str(2**53 + 1), str(2**53 + 2), "a b c"]}
    )
    assert len(set(X.indices)) == 7
    same = {0: [7, 7.0, "7.0", " 7 "], 2: [np.float32(0.1), ".1"], 3: [True, "TRUE", 1]}
    for row, cells in (same | {4: [2**53 + 1], 6: ["a\xa0b\xa0c\xa0"]}).items():
        for cell in cells:
            assert encoder.transform({"x": np.array([cell])}).indices == X.indices[row], cell


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "", " ", "NA", "NaN", "null"])
def test_a_gap_is_a_value_of_its_own(gap):
    table = TABLE.astype(object)
    table.iloc[0] = gap
    encoder = TableEncoder(min_frequency=3).fit(table)
    assert encoder.roles_ == ROLES
    expected = [{f"{name} is missing": 1 for name in ROLES}]
    assert named_rows(encoder, table[:1]) == expected
    assert named_rows(encoder, [dict.fromkeys(ROLES)]) == expected
    assert named_rows(TableEncoder().fit(TABLE), table[:1]) == [{}]


def test_rare_and_unseen_categories():
    table, new = {"x": list("aaabbbcd")}, {"x": ["a", "c", "z"]}
    assert named_rows(TableEncoder().fit(table), new) == [{"x=a": 1}, {"x=c": 1}, {}]
    rare = [{"x=a": 1}, {"x is rare": 1}, {"x is rare": 1}]
    assert named_rows(TableEncoder(min_frequency=2).fit(table), new) == rare
    a, c, z = TableEncoder(min_frequency=2, n_buckets=999).fit(table).transform(new).indices
    assert a != c == z


@pytest.mark.parametrize("n_rows", [300, 3000])
@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.table,
        lambda table: pa.concat_tables([pa.table(table)[:77], pa.table(table)[77:]]),
        lambda table: table.astype(object),
        lambda table: table.astype(str),
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.astype({"city": "category", "listed": "datetime64[ns]"}),
        lambda table: pl.from_pandas(table).with_columns(
            pl.col("city").cast(pl.Categorical), pl.col("listed").str.to_date()
        ),
        lambda table: pd.concat([table, table]).iloc[len(table) :],
        lambda table: table.to_dict("records"),
        lambda table: table.to_numpy(),
    ],
)
def test_every_kind_of_table_gives_the_same_rows(convert, n_rows):
    table = homes(n_rows)[0]
    encoder = TableEncoder()
    expected = encoder.fit_transform(table)
    assert_same_rows(encoder.transform(convert(table)), expected)
    assert_same_rows(TableEncoder().fit_transform(convert(table)), expected)


def test_columns_are_found_by_name():
    encoder = TableEncoder().fit(TABLE)
    other = TABLE.iloc[:, ::-1].rename(columns={"city": " CITY "}).assign(more=[[1]] * 300)
    assert_same_rows(encoder.transform(other), encoder.transform(TABLE))
    assert encoder.transform(TABLE[:0]).shape == (0, len(encoder.get_feature_names_out()))
    with pytest.raises(ValueError, match="no column 'price'"):
        encoder.transform(TABLE.drop(columns="price"))
    for use in (encoder.transform, encoder.fit):
        with pytest.raises(ValueError, match="2 columns named 'city'"):
            use(pd.concat([TABLE, TABLE.city], axis=1))
    assert encoder.roles_ == ROLES


@pytest.mark.parametrize(
    "settings", [{}, {"min_frequency": 5, "ngram_range": (1, 2)}, {"n_buckets": 512}]
)
def test_batches_and_threads_change_nothing(settings):
    table = homes(24_000)[0].assign(fine=RNG.normal(size=24_000), late=RNG.integers(9, size=24_000))
    table = table.astype({"late": str})
    table.loc[23_000, ["late", "city", "rooms"]] = "0.5", "Rome", np.nan
    whole = TableEncoder(**settings)
    X = whole.fit_transform(table)
    assert whole.roles_["late"] == "numeric"
    for other in (
        TableEncoder(**settings).fit(in_batches(table, 1700)),
        TableEncoder(n_jobs=2, **settings).fit(table),
    ):
        assert other.get_feature_names_out().tolist() == whole.get_feature_names_out().tolist()
        assert abs(other.transform(table) - X).max() < 1e-6


def test_hashing_keeps_no_vocabulary():
    def size(n_rows):
        codes = RNG.integers(n_rows, size=(2, 5 * n_rows))
        table = {"c": [f"c{k}" for k in codes[0]], "t": [f"w{k} and so on" for k in codes[1]]}
        encoder = TableEncoder(text=["t"], n_buckets=256).fit(table)
        assert encoder.transform(table).shape[1] == len(encoder.get_feature_names_out()) == 256
        return len(pickle.dumps(encoder))

    assert size(5000) < 1.01 * size(500)


@pytest.mark.parametrize("n_buckets", [None, 2**12])
@pytest.mark.parametrize("kind", ["SGD", "Linear", "Polynomial", "FM", "Kernel"])
def test_before_every_estimator(kind, n_buckets):
    model = getattr(fastsgd, f"{kind}Classifier")(alpha=1e-3, random_state=0)
    pipeline = make_pipeline(TableEncoder(n_buckets=n_buckets), model)
    table, _, sold = homes(900)
    assert cross_val_score(pipeline, table, sold, cv=2).min() > 0.7


@pytest.mark.parametrize("settings", [{}, {"n_buckets": 64, "min_frequency": 2}])
def test_pickles_hold_only_plain_values(settings):
    encoder = TableEncoder(**settings).fit(TABLE)
    stored = pickle.dumps(encoder)
    assert stored.count(b"fastsgd") == 1 and b"pyarrow" not in stored
    copy = pickle.loads(stored)
    assert (copy.roles_, copy.get_params()) == (ROLES, encoder.get_params())
    assert_same_rows(copy.transform(TABLE), encoder.transform(TABLE))
    with pytest.raises(NotFittedError):
        pickle.loads(pickle.dumps(clone(encoder))).transform(TABLE)


@pytest.mark.parametrize(
    ("settings", "table", "message"),
    [
        ({"text": ["nope"]}, TABLE, "no column 'nope'. Its columns: 'city'"),
        ({"text": ["city"], "numeric": ["city"]}, TABLE, "cannot be numeric and text"),
        ({"numeric": ["city"]}, TABLE, "row 0 .* not a number"),
        ({"dates": ["city"]}, TABLE, "row 0 .* not a date"),
        ({"dates": {"listed": "iso"}}, TABLE, "dates must"),
        ({"ngram_range": (2, 1)}, TABLE, "ngram_range must"),
        ({"min_frequency": 0}, TABLE, "min_frequency must"),
        ({"n_buckets": 2**31}, TABLE, "n_buckets must"),
        ({"dtype": int}, TABLE, "dtype must"),
        ({"n_jobs": 0}, TABLE, "n_jobs must"),
        ({}, TABLE[:0], "no rows"),
        ({}, TABLE[:1], "no column to learn from"),
        ({}, {"a": [1, 2], "b": [1]}, "differ in length"),
        ({}, TABLE.to_dict(), r"'city' is a dict.*to_dict\('list'\)"),
    ],
)
def test_refusals(settings, table, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder(**settings).fit(table)


def test_without_pyarrow_the_error_names_the_extra():
    program = "import sys; sys.modules['pyarrow'] = None; import fastsgd\n"
    program += "encoder = fastsgd.TableEncoder(); print('made'); encoder.fit({'a': [1, 2]})"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "made\n"
    assert 'pip install "fastsgd[tables]"' in result.stderr
