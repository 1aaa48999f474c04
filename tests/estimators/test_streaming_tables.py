import io

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import fastsgd
from fastsgd.encoders.table import files
from fastsgd.io import _table_files
from tests.tables import ROLES, assert_same_rows, homes

TABLE, WORTH, SOLD = homes(2000)
WEIGHTS = np.random.default_rng(0).integers(4, size=2000) / 2
IN_ORDER = {"shuffle": False, "max_iter": 3, "tol": None, "random_state": 0}


@pytest.fixture(autouse=True)
def small_pieces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(_table_files, "BLOCK_BYTES", 30_000)
    monkeypatch.setattr(files, "CHUNK_SIZE", 64)


def as_file(table, **style):
    return io.BytesIO(table.to_csv(index=False, **style).encode())


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (fastsgd.SGDClassifier("log_loss", class_weight={"yes": 3}, **IN_ORDER), SOLD),
        (fastsgd.SGDClassifier("log_loss", class_weight="balanced", **IN_ORDER), WORTH.astype(int)),
        (fastsgd.SGDRegressor(**IN_ORDER), WORTH),
        (fastsgd.FMClassifier(**IN_ORDER), WORTH > 2),
    ],
)
def test_a_stream_gives_the_model_of_fit(estimator, y, weight):
    encoder = fastsgd.TableEncoder(dtype=np.float64)
    loaded = Pipeline([("encode", encoder), ("model", clone(estimator))])
    streamed = clone(loaded)
    loaded.fit(TABLE, y, model__sample_weight=WEIGHTS if weight else None)
    table = TABLE.assign(y=y, **({"w": WEIGHTS} if weight else {}))
    file = as_file(table, sep=";", decimal=",")
    assert fastsgd.fit_stream(streamed, file, target="y", weight=weight, decimal=",") is streamed
    assert streamed[0].roles_ == ROLES
    assert np.array_equal(getattr(streamed[1], "classes_", 0), getattr(loaded[1], "classes_", 0))
    np.testing.assert_allclose(streamed[1].coef_, loaded[1].coef_, atol=1e-6)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_batches_whose_values_repeat(name, monkeypatch):
    monkeypatch.setattr(_table_files, "BLOCK_BYTES", 300_000)
    table, _, sold = homes(9000)
    table.loc[::7, ["city", "rooms", "listed"]] = None
    (pd.DataFrame.to_csv if name == "t.csv" else pd.DataFrame.to_parquet)(
        table.assign(y=sold), name, index=False
    )
    loaded = make_pipeline(fastsgd.TableEncoder(), fastsgd.SGDClassifier("log_loss", **IN_ORDER))
    streamed = fastsgd.fit_stream(clone(loaded), name, target="y")
    np.testing.assert_allclose(streamed[1].coef_, loaded.fit(table, sold)[1].coef_, atol=1e-3)


@pytest.mark.parametrize("late", ["2.5", "", "many"])
def test_a_late_cell_counts_as_an_early_one(late):
    table = TABLE.assign(rooms=[*TABLE.rooms[:-1], late])
    model = make_pipeline(fastsgd.TableEncoder(), fastsgd.SGDClassifier(**IN_ORDER))
    if late == "many":
        with pytest.raises(
            ValueError, match="'rooms' looks like numbers, but has 'many' in row 2000"
        ):
            fastsgd.fit_stream(model, as_file(table.assign(y=SOLD)), target="y")
        return
    fastsgd.fit_stream(model, as_file(table.assign(y=SOLD)), target="y")
    assert_same_rows(model[0].transform(table), fastsgd.TableEncoder().fit_transform(table))


@pytest.mark.parametrize(
    "vectorizer",
    [
        fastsgd.HashingVectorizer(n_features=512),
        fastsgd.CountVectorizer(ngram_range=(1, 2), min_df=7, max_df=0.9),
        fastsgd.CountVectorizer(binary=True, max_features=9),
        fastsgd.TfidfVectorizer(max_features=20, smooth_idf=False, dtype=np.float32),
        fastsgd.TfidfVectorizer(vocabulary=["lovely", "absent", "dreary"]),
        fastsgd.TfidfVectorizer(use_idf=False, stop_words=["near"]),
    ],
    ids=repr,
)
def test_a_vectorizer_learns_what_its_fit_would(vectorizer):
    model = make_pipeline(clone(vectorizer), fastsgd.SGDClassifier(**IN_ORDER))
    fastsgd.fit_stream(model, as_file(TABLE.assign(y=SOLD)), target="y")
    assert model[0].get_params() == vectorizer.get_params()
    fastsgd.save(model, "model")
    expected = clone(vectorizer).fit_transform(TABLE.review)
    assert_same_rows(fastsgd.load("model")[0].transform(TABLE.review), expected)


@pytest.mark.parametrize("held_out", [{}, {"X_val": TABLE[:200], "y_val": SOLD[:200]}], ids=len)
def test_resuming_with_weights_and_early_stopping(held_out):
    TABLE.assign(y=SOLD, w=WEIGHTS).to_parquet("t.parquet")

    def fit(epochs, **keywords):
        settings = {"early_stopping": True, "tol": None, "max_iter": epochs, "random_state": 0}
        model = make_pipeline(fastsgd.TableEncoder(), fastsgd.SGDClassifier(**settings))
        return fastsgd.fit_stream(
            model, "t.parquet", target="y", weight="w", **held_out, **keywords
        )

    fit(2, checkpoint="saved")
    assert fastsgd.load("saved").score(TABLE, SOLD) > 0.85
    resumed = fit(4, checkpoint="saved", resume=True)
    assert np.array_equal(resumed[1].coef_, fit(4)[1].coef_)
    TABLE.assign(y=SOLD, w=WEIGHTS[::-1]).to_parquet("t.parquet")
    with pytest.raises(ValueError, match="other data"):
        fit(5, checkpoint="saved", resume=True)


def test_a_failure_leaves_both_steps():
    model = make_pipeline(fastsgd.TableEncoder(), fastsgd.SGDClassifier()).fit(TABLE, SOLD)
    before = model.decision_function(TABLE)
    with pytest.raises(ValueError, match="2 classes"):
        fastsgd.fit_stream(model, as_file(TABLE[["city"]].assign(y=1)), target="y")
    assert np.array_equal(model.decision_function(TABLE), before)


@pytest.mark.parametrize(
    ("steps", "keywords", "message"),
    [
        ([fastsgd.TableEncoder()], {"target": None}, "target=. The columns of <stream> are 'city'"),
        ([fastsgd.TableEncoder()], {"n_features": 9}, "for svmlight text"),
        ([fastsgd.TfidfVectorizer()], {"target": "review"}, "one column of text"),
        ([StandardScaler()], {}, "encoder"),
        ([], {}, "needs an encoder"),
    ],
)
def test_refusals(steps, keywords, message):
    model = make_pipeline(*steps, fastsgd.SGDClassifier()) if steps else fastsgd.SGDClassifier()
    with pytest.raises((ValueError, TypeError), match=message):
        fastsgd.fit_stream(model, as_file(TABLE), **{"target": "city"} | keywords)


def test_thousands_and_quotes(tmp_path):
    text = "size\tnote\ty\n" + "".join(f'{k},500\t"a{k % 2}\t{k}\n' for k in range(1, 40))
    (path := tmp_path / "t.tsv").write_text(text)

    def fit(**written):
        model = make_pipeline(fastsgd.TableEncoder(numeric=["size"]), fastsgd.SGDRegressor())
        return fastsgd.fit_stream(model, path, target="y", cache_dir=tmp_path, **written)

    with pytest.raises(ValueError, match="pass quotes=False"):
        fit()
    with pytest.raises(ValueError, match="Pass thousands=',' if that is 1500"):
        fit(quotes=False)
    model = fit(quotes=False, thousands=",")
    assert model.predict({"size": [20_500], "note": ['"a0']}) == pytest.approx([20], abs=1)
