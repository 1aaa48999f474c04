from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import fastsgd
from fastsgd import LinearClassifier, LinearRegressor, SGDClassifier, TableEncoder, effects, explain
from fastsgd.encoders.table.terms import movements
from fastsgd.estimators.explaining import table_terms
from tests.tables import homes, trips

HOMES, WORTH, SOLD = homes()
HOMES.iloc[:9] = None
HOMES["opens"] = [f"{k % 9 + 6}:{k % 60:02}" for k in range(300)]
GRADES = np.array(["low", "middle", "high"])[np.digitize(WORTH, [1, 4])]
TRIPS, SCORE = trips()
CROSSES = [("city", "rooms"), ("price", "listed")]


def assert_adds_up(model, X, **offset):
    last = model[-1] if hasattr(model, "steps") else model
    scores = getattr(model, "decision_function", model.predict)(X, **offset)
    scores = scores.reshape(len(scores), -1)
    best, reasons = scores.argmax(axis=1), explain(model, X, top=None)
    totals = [sum(size for _, size in row) for row in reasons] + last.intercept_[best]
    np.testing.assert_allclose(totals, scores.max(axis=1), rtol=1e-4, atol=1e-4)
    for row in reasons:
        assert [*row] == sorted(dict(row).items(), key=lambda reason: -abs(reason[1]))
    assert explain(model, X, top=2) == [row[:2] for row in reasons]
    return [dict(row) for row in reasons]


@pytest.mark.parametrize("n_buckets", [None, 64, 2**18])
@pytest.mark.parametrize(
    ("last", "y"),
    [
        (LinearRegressor(), WORTH),
        (SGDClassifier(alpha=0.01), GRADES),
        (LinearClassifier(alpha=0.01), np.column_stack([WORTH > 1, WORTH < 3, WORTH > 4])),
    ],
)
def test_reasons_of_a_table_add_up(last, y, n_buckets):
    model = make_pipeline(TableEncoder(crosses=CROSSES, n_buckets=n_buckets), last).fit(HOMES, y)
    names = {name for row in assert_adds_up(model, HOMES[:60]) for name in row}
    words = {name for name in names if name.startswith("review: ")}
    assert names - words == {*HOMES, "city & rooms", "price & listed"}
    assert any("lovely" in word for word in words) and not any("bucket" in word for word in words)
    assert explain(model, HOMES[:0]) == []


def test_a_columns_reason_is_all_that_it_adds():
    model = make_pipeline(TableEncoder(), LinearRegressor()).fit(TRIPS, SCORE)
    gaps = TRIPS[:19].assign(fare=None)  # Training saw none, so they add nothing.
    found = [row["fare"] for row in assert_adds_up(model, TRIPS[:19])]
    np.testing.assert_allclose(found, model.predict(TRIPS[:19]) - model.predict(gaps), atol=1e-5)


@pytest.mark.parametrize("kind", ["TfidfVectorizer", "CountVectorizer", "HashingVectorizer"])
def test_a_vectorizers_reasons_are_words(kind):
    texts = HOMES.review[9:].tolist()
    encoder = getattr(fastsgd, kind)(ngram_range=(1, 2))
    model = make_pipeline(encoder, SGDClassifier("log_loss", alpha=0.01)).fit(texts, SOLD[9:])
    (row,) = assert_adds_up(model, ["Lovely home!"])
    assert {*row} == {"lovely", "home", "lovely home"} and row["lovely"] > 0
    with pytest.raises(ValueError, match="string object received"):
        explain(model, "Lovely home!")


@pytest.mark.parametrize("convert", [np.array, sp.csr_matrix, sp.coo_array, pd.DataFrame])
@pytest.mark.parametrize("sparsified", [False, True])
def test_without_an_encoder(convert, sparsified):
    X, y = fastsgd.datasets.make_sparse_classification(300, 40, n_classes=9, random_state=0)
    X = convert(X.toarray())
    X = X.add_prefix("x") if convert is pd.DataFrame else X
    model = LinearClassifier(alpha=0.01).fit(X, y)
    rows = assert_adds_up(model.sparsify(0.1) if sparsified else model, X)
    first = sp.csr_array(X).toarray()[0] * sp.csr_array(model.coef_).toarray()[model.predict(X)[0]]
    assert rows[0] == pytest.approx({f"x{k}": first[k] for k in np.flatnonzero(first)}, rel=1e-5)


def test_an_offsets_column_is_a_reason(tmp_path):
    (table := TRIPS.assign(shift=TRIPS.fare / 3, y=SCORE)).to_csv(tmp_path / "t.csv", index=False)
    model = make_pipeline(TableEncoder(), fastsgd.SGDRegressor())
    fastsgd.fit_stream(model, tmp_path / "t.csv", target="y", offset="shift", cache_dir=tmp_path)
    rows = assert_adds_up(model, table[:9], offset=table["shift"][:9])
    assert [row["shift"] for row in rows] == table["shift"][:9].tolist()


def test_effects_are_what_the_model_applies():
    encoder = TableEncoder(crosses=[("origin", "hour"), ("east", "north")], min_frequency=2)
    table = TRIPS.assign(fare=TRIPS.fare.where(TRIPS.index > 9))
    table.loc[0, ["origin", "hour"]] = "SFO", 3
    model = make_pipeline(encoder, LinearRegressor()).fit(table, SCORE)
    found = {key: dict(zip(*lists.values(), strict=True)) for key, lists in effects(model).items()}
    assert [*found] == [*TRIPS, ("origin", "hour"), ("east", "north")]
    assert [*found["origin"]] == ["EWR", "JFK", "LGA", "(rare)"]
    east, north = [*found["east", "north"]][7]
    row = {"origin": "JFK", "hour": 8, "meal": None, "fare": None, "east": east, "north": north}
    (reasons,) = map(dict, explain(model, [row], top=None))
    levels = {"origin": "JFK", "hour": "8", "meal": "(missing)", "fare": "(missing)"}
    expected = {name: found[name][level] for name, level in levels.items()}
    expected["origin & hour"] = found["origin", "hour"]["JFK", "8"]
    expected["east & north"] = found["east", "north"][east, north]
    assert {name: reasons[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    (level, effect), *_ = [*found["fare"].items()][3:]
    inside = table[table.fare.between(*map(float, level[1:-1].split(",")), "left")]
    within = [dict(row)["fare"] for row in explain(model, inside[:19], top=None)]
    assert min(within) <= effect <= max(within) and np.ptp(within) < 0.1


def test_effects_of_several_classes_dates_and_words():
    model = make_pipeline(TableEncoder(crosses=CROSSES), LinearClassifier()).fit(HOMES, GRADES)
    found = effects(model)
    assert all(np.shape(each["effect"]) == (len(each["level"]), 3) for each in found.values())
    assert {"weekday=Sunday", "month=2", "(missing)"} < {*found["listed"]["level"]}
    assert found["opens"]["level"][0] == "[06:00, 07:00)"
    lovely = found["review"]["effect"][found["review"]["level"].index("lovely")]
    assert model.classes_[np.argmax(lovely)] == "high"


@pytest.mark.parametrize("crosses", [None, "auto"])
def test_columns_are_ranked_by_how_much_they_move_the_score(crosses):
    model = make_pipeline(TableEncoder(crosses=crosses), LinearRegressor(alpha=1e-5))
    moved = movements(table_terms(model.fit(TRIPS, SCORE)))
    assert moved["fare"] == pytest.approx(0.5, abs=0.07) and moved["meal"] < 0.1
    assert next(iter(moved)) in (("east", "north") if crosses else ("fare",))
    assert not crosses or moved["east"] == pytest.approx(4 / 3, abs=0.15)


def test_a_model_of_the_first_edition():
    model = fastsgd.load(Path(__file__).parents[1] / "encoders" / "stored" / "table.model")
    assert_adds_up(model, HOMES[:15])
    assert [*effects(model)] == [*HOMES][:5] and len(movements(table_terms(model))) == 5


def test_refusals():
    X, y = np.eye(4), [0, 1, 0, 1]
    for other in (fastsgd.PolynomialClassifier(), fastsgd.KernelClassifier()):
        with pytest.raises(ValueError, match="explain needs an SGD or Linear estimator"):
            explain(other.fit(X, y), X)
    with pytest.raises(NotFittedError):
        explain(LinearClassifier(), X)
    model = LinearClassifier().fit(X, y)
    for bad, top, message in [
        (X, 0, "top must"),
        (X[:, :3], 5, "3 features"),
        (X * np.nan, 5, "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            explain(model, bad, top=top)
    with pytest.raises(ValueError, match="starts with a TableEncoder"):
        effects(model)
    with pytest.raises(ValueError, match="n_buckets"):
        effects(make_pipeline(TableEncoder(n_buckets=99), model).fit(HOMES, SOLD))
