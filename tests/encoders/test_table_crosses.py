import copy
import io
import pickle
import random
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import sklearn
from sklearn.pipeline import make_pipeline

import fastsgd
from fastsgd import TableEncoder
from fastsgd.encoders.table import choice, crossing
from fastsgd.io import _table_files
from tests.estimators.saving.test_bad_files import load_or_none, mutate
from tests.model_files import pack, unpack
from tests.tables import assert_same_rows, homes, named_rows, trips

RNG = np.random.default_rng(1)
TABLE, SCORE = trips()
NEW, NEW_SCORE = trips(500, seed=1)
NOISY = SCORE + RNG.normal(size=len(SCORE)) / 2
PAIRS = [("origin", "hour"), ("east", "north")]
CLASSES = np.digitize(NOISY, [-1, 1])


def crossed(row):
    return {name: value for name, value in row.items() if " & " in name}


def test_named_crosses_add_readable_columns():
    plain = TableEncoder().fit(TABLE)
    encoder = TableEncoder(crosses=[*PAIRS, ("HOUR", "origin"), ("meal", "fare")])
    X, names = encoder.fit_transform(TABLE), encoder.get_feature_names_out()
    assert (plain.crosses_, encoder.crosses_) == ([], [*PAIRS, ("meal", "fare")])
    assert len(set(names)) == X.shape[1] and X.has_canonical_format
    assert_same_rows(X[:, : len(plain.get_feature_names_out())], plain.transform(TABLE))
    assert_same_rows(encoder.transform(pl.from_pandas(TABLE[7:8])), X[7])
    row = {"origin": "JFK", "hour": 7, "east": 0.1, "north": 9.0, "meal": None, "fare": 1e-9}
    found = crossed(named_rows(encoder, [row])[0])
    assert found.pop("origin=JFK & hour=7") == 1
    assert found.pop(next(name for name in names if "meal is missing & fare near" in name)) == 1
    knots = [float(name.split()[2]) for name in found]
    assert len(found) == 2 and np.dot(knots, [*found.values()]) == pytest.approx(0.1)
    unseen = row | {"origin": "SFO", "east": None, "meal": "nuts"}
    assert crossed(named_rows(encoder, [unseen])[0]) == {}


def test_every_combination_of_many_categories_has_a_column():
    users, items = RNG.integers(900, size=(2, 40_000))
    table = {"user": np.char.add("u", users.astype(str)), "item": items}
    counts = pd.DataFrame(table).value_counts()
    for least in (1, 2):
        encoder = TableEncoder(
            categorical=["item"], crosses=[("user", "item")], min_frequency=least
        )
        X = encoder.fit_transform(table)[:, 1800:]
        assert sorted(X.getnnz(axis=0)) == sorted(counts[counts >= least])
    assert encoder.get_feature_names_out()[1800 + X.indices[0]].startswith("user=u")


def test_dates_and_times_are_crossed_by_their_parts():
    moments = pd.Timestamp("2024") + pd.to_timedelta(RNG.integers(10**6, size=2000), "min")
    table = TABLE[["origin"]].assign(when=moments, clock=moments.time)
    encoder = TableEncoder(crosses=[("when", "origin"), ("origin", "clock")]).fit(table)
    row = {"origin": "JFK", "when": "2024-03-02 05:00", "clock": "05:00"}
    found = " ".join(crossed(named_rows(encoder, [row])[0]))
    for part in ("when near 2024-0", "month=3 & origin=JFK", "weekday=Saturday", "& clock hour=5"):
        assert part in found
    rush = (moments.day_of_week < 5) & (moments.hour // 3 == 2)
    encoder = TableEncoder(crosses="auto", cross_loss="squared_error")
    model = make_pipeline(encoder, fastsgd.LinearRegressor())
    assert model.fit(table[["when"]], 1.0 * rush).score(table, 1.0 * rush) > 0.95
    assert model[0].crosses_ == []


@pytest.mark.parametrize("n_buckets", [None, 2**14])
@pytest.mark.parametrize("crosses", [PAIRS, "auto"])
def test_crosses_learn_what_no_sum_of_columns_can(crosses, n_buckets):
    model = make_pipeline(TableEncoder(n_buckets=n_buckets), fastsgd.SGDRegressor(alpha=1e-3))
    assert model.fit(TABLE, NOISY).score(NEW, NEW_SCORE) < 0.3
    model.set_params(tableencoder__crosses=crosses)
    assert model.fit(TABLE, NOISY).score(NEW, NEW_SCORE) > 0.9
    fastsgd.save(model, file := io.BytesIO())
    for loaded in (fastsgd.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model))):
        assert (loaded.predict(NEW) == model.predict(NEW)).all()
        assert (loaded[0].get_params(), {*loaded[0].crosses_}) == (model[0].get_params(), {*PAIRS})


@pytest.mark.parametrize(
    ("y", "loss"),
    [
        (1e9 + 1e6 * NOISY, None),
        (NOISY > 0, None),
        (pd.Series(CLASSES).map("c{}".format), None),
        (pd.Series(CLASSES, dtype="category"), None),
        (CLASSES, "hinge"),
        (np.eye(3)[CLASSES], None),
        (sp.csr_matrix(np.eye(3)[CLASSES]), None),
        ([{"a", "b"} if k == 1 else {"c"} if k else set() for k in CLASSES], None),
        (NOISY[:, None], "quantile"),
        (NOISY, "huber"),
        (RNG.poisson(np.exp(SCORE / 2)), "poisson"),
        (1e4 * RNG.gamma(3, np.exp(SCORE / 2)), "gamma"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_the_true_pairs_are_chosen(y, loss):
    assert {*PAIRS} <= {*TableEncoder(crosses="auto", cross_loss=loss).fit(TABLE, y).crosses_}


@pytest.mark.parametrize("kind", ["normal", "wild", "rare", "additive"])
def test_noise_gets_no_cross(kind):
    for seed in range(6):
        rng, n_rows = np.random.default_rng(seed), 500 * 2**seed // 4
        table = trips(n_rows, seed)[0].assign(**{f"x{k}": rng.random(n_rows) for k in range(8)})
        y = {
            "normal": rng.normal(size=n_rows),
            "wild": rng.standard_t(2, n_rows),
            "rare": rng.random(n_rows) < 0.03,
            "additive": table.east**2 + table.x0 + (table.origin == "JFK") + rng.random(n_rows) / 3,
        }[kind]
        assert TableEncoder(crosses="auto").fit(table, y).crosses_ == []


@pytest.mark.parametrize("strength", [0, 2])
def test_noise_that_a_group_shares_gets_no_cross(strength):
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(400, 4)), np.repeat(np.arange(400), 10)
    y = (strength * X[:, 0] * X[:, 1] + rng.normal(size=400))[groups] + rng.normal(size=4000) / 9
    assert len(TableEncoder(crosses="auto").fit(X[groups], y).crosses_) > 1
    encoder = TableEncoder(crosses="auto").fit(X[groups], y, groups=groups)
    assert encoder.crosses_ == [("x0", "x1")] * bool(strength)


def test_weights_and_offsets_steer_the_choice():
    product = 4 * (TABLE.east * TABLE.north).to_numpy()
    encoder = TableEncoder(crosses="auto")
    assert encoder.fit(TABLE, NOISY, offset=product).crosses_ == PAIRS[:1]
    labels = np.where(SCORE + RNG.logistic(size=2000) > 0, "yes", "no")
    assert encoder.fit(TABLE, labels, offset=product).crosses_ == PAIRS[:1]
    counted = np.arange(2000) < 800
    y = np.where(counted, NOISY - product, NOISY - SCORE + product)
    assert encoder.fit(TABLE, y, sample_weight=counted).crosses_ == PAIRS[:1]
    with sklearn.config_context(enable_metadata_routing=True):
        last = fastsgd.LinearRegressor().set_fit_request(sample_weight=True)
        model = make_pipeline(encoder, last)
        assert len(model.fit(TABLE, y, sample_weight=counted)[0].crosses_) == 2
        encoder.set_fit_request(sample_weight=True)
        assert model.fit(TABLE, y, sample_weight=counted)[0].crosses_ == PAIRS[:1]


@pytest.mark.parametrize("work", [10**6, 3 * 10**6])  # With the first, not all columns are tried.
def test_the_work_on_many_columns_is_bounded(work, monkeypatch):
    monkeypatch.setattr(choice, "_WORK", work)
    X = RNG.normal(size=(3000, 50))
    y = X[:, 7] * X[:, 41] + (X[:, 7] + X[:, 41]) * (work == 10**6) + RNG.normal(size=3000)
    assert TableEncoder(crosses="auto").fit(X, y).crosses_ == [("x7", "x41")]


@pytest.mark.parametrize("crosses", [PAIRS, "auto"])
def test_a_stream_gives_the_crosses_of_the_whole_table(crosses, tmp_path, monkeypatch):
    monkeypatch.setattr(_table_files, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(crossing, "CROSS_ROWS", 900)
    table = TABLE.assign(y=np.where(NOISY > 0, "yes", "no")).sort_values("hour")
    table.to_csv(tmp_path / "t.csv", index=False)
    model = make_pipeline(TableEncoder(crosses=crosses), fastsgd.SGDClassifier("log_loss"))
    fastsgd.fit_stream(model, tmp_path / "t.csv", target="y", cache_dir=tmp_path)
    whole = TableEncoder(crosses=crosses).fit(table[TABLE.columns], table.y)
    assert model[0].crosses_ == whole.crosses_ and {*whole.crosses_} == {*PAIRS}
    assert_same_rows(model[0].transform(NEW), whole.transform(NEW))


@pytest.mark.parametrize("n_buckets", [None, 256])
def test_mutated_crosses_are_refused_or_usable(n_buckets, tmp_path):
    model = make_pipeline(TableEncoder(crosses=PAIRS, n_buckets=n_buckets), fastsgd.SGDRegressor())
    fastsgd.save(model.fit(TABLE[:200], SCORE[:200]), tmp_path / "good", compact=True)
    rng, original, n_loaded = random.Random(0), unpack(tmp_path / "good"), 0
    for _ in range(100):
        tree, arrays = copy.deepcopy(original)
        own = {name: array for name, array in arrays.items() if "crosses" in name}
        part = {"crosses": tree["encoder"]["crosses"], "first": tree["encoder"]["columns"][0]}
        mutate(part, own, rng)
        pack(tmp_path / "bad", tree, arrays | own)
        if loaded := load_or_none(tmp_path / "bad"):
            n_loaded += 1
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                loaded[0].transform(NEW).check_format()
    assert 0 < n_loaded < 100


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"crosses": "auto"}, None, "requires y"),
        ({"crosses": "auto"}, [1, 2], "300 rows"),
        ({"crosses": "auto"}, np.append(np.arange(299), np.nan), "NaN"),
        ({"crosses": "auto", "cross_loss": "poisson"}, homes()[2], "needs a y of numbers"),
        ({"crosses": "auto", "cross_loss": "poisson"}, -np.ones(300), "needs y >= 0"),
        ({"cross_loss": "best"}, None, "cross_loss must be one of"),
        ({"crosses": "all"}, None, "crosses must"),
        ({"crosses": ("city", "rooms")}, None, "crosses must"),
        ({"crosses": [("city", "rooms", "price")]}, None, "crosses must"),
        ({"crosses": [("city", "nope")]}, None, "no column 'nope'"),
        ({"crosses": [("city", "City")]}, None, "no column 'City'|with itself"),
        ({"crosses": [("city", "city")]}, None, "with itself"),
        ({"crosses": [("city", "review")]}, None, "'review' cannot be crossed.*text"),
        ({"crosses": [("city", "rooms")], "ignore": "city"}, None, "its role is ignored"),
    ],
)
def test_refusals(settings, y, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder(**settings).fit(homes()[0], y)
