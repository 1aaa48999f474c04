"""`Predictor` answers, and refuses, as the estimator or Pipeline that `load` gives."""

import copy
import io
import pickle
import random
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.pipeline import Pipeline, make_pipeline

import fastsgd
from fastsgd.cli import main
from fastsgd.encoders.text import PARAMETERS
from tests.model_files import FEW, FIXTURES, pack, problem, unpack
from tests.released import data, raw_rows
from tests.tables import homes
from tests.texts import random_settings, random_texts

METHODS = ("predict", "predict_proba", "decision_function", "top_k", "explain")
TABLE, WORTH, SOLD = homes()
ROWS, TEXTS = TABLE.to_dict("records"), list(TABLE.review)


def both(model):
    fastsgd.save(model, file := io.BytesIO())
    return fastsgd.Predictor(io.BytesIO(file.getvalue())), fastsgd.load(io.BytesIO(file.getvalue()))


def method_of(model, name):
    """A loaded model's way to do what the Predictor's method of this name does, or None."""
    if name == "explain":
        return lambda X, **options: fastsgd.explain(model, X, **options)
    if name == "top_k" and isinstance(model, Pipeline) and hasattr(model[-1], name):
        return lambda X, **options: model[-1].top_k(model[0].transform(X), **options)
    return getattr(model, name, None)


def outcome(method, X, **options):
    """The result or the error, and the warnings."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        warnings.filterwarnings("ignore", "Your stop_words")  # That is advice for a fit.
        try:
            result = method(X, **options)
        except (ValueError, TypeError) as error:
            result = error
    return result, [str(each.message) for each in warned]


def by_row(result):
    if isinstance(result, tuple):
        return list(zip(*map(by_row, result), strict=True))
    result = result.toarray() if sp.issparse(result) else result
    return result if isinstance(result, list) else result.tolist()


def assert_alike(predictor, loaded, X, **options):
    for name in METHODS:
        theirs = method_of(loaded, name)
        assert hasattr(predictor, name) == bool(theirs), name
        if theirs:
            found, warned = outcome(getattr(predictor, name), X, **options)
            expected, expected_warnings = outcome(theirs, X, **options)
            assert (type(found), warned) == (type(expected), expected_warnings), (name, found)
            if isinstance(expected, Exception):
                assert str(found) == str(expected), name
            else:
                assert by_row(found) == by_row(expected), name
                assert getattr(found, "dtype", None) == getattr(expected, "dtype", None)


def random_estimator(rng, score):
    """And a y that suits it."""
    three = np.array(["low", "mid", "top"])[np.argsort(np.argsort(score)) * 3 // len(score)]
    sets = [{label, "any"} if k % 3 else {label} for k, label in enumerate(three)]
    flags = np.column_stack([three == "low", three == "top", score > np.median(score)]) + 0
    classes = rng.choice([score > np.median(score), three, sets, flags])
    loss = rng.choice(["hinge", "log_loss", "modified_huber"])
    return rng.choice(
        [
            (fastsgd.SGDClassifier(loss, **FEW), classes),
            (fastsgd.SGDClassifier(loss, penalty="l1", alpha=0.01, **FEW), classes),
            (fastsgd.LinearClassifier(multi_class="multinomial", alpha=0.1), three),
            (fastsgd.SGDRegressor(rng.choice(["squared_error", "poisson"]), **FEW), abs(score)),
            (fastsgd.FMClassifier(n_factors=2, **FEW), classes),
            (fastsgd.PolynomialRegressor(n_buckets=512, **FEW), score),
            (fastsgd.KernelClassifier(loss, alpha=0.1), three),
            (fastsgd.LabelTreeClassifier(), rng.choice([classes, sp.csr_array(flags)])),
        ]
    )


def random_encoder(rng):
    """What it is trained on, and a list of new rows."""
    if rng.random() < 0.5:
        kind, texts = rng.choice(list(PARAMETERS)), random_texts(rng)
        settings = random_settings(rng, kind, texts)
        texts = [each[:200] for each in texts * 12][:60]
        return getattr(fastsgd, kind)(**settings), texts, [*texts[:6], "", "unheard of"]
    encoder = fastsgd.TableEncoder(
        n_buckets=rng.choice([None, 50]),
        min_frequency=rng.choice([1, 3]),
        crosses=rng.choice([None, [("city", "price"), ("rooms", "listed")]]),
        dtype=rng.choice([np.float32, np.float64]),
    )
    odd = {
        "city": [None, "Nowhere", " oslo ", "NA"],
        "price": [None, float("nan"), "3.5", 1e9, 2],
        "rooms": [None, "4", 40, 3.0],
        "listed": [None, "2031-02-03"],
        "review": [None, "", "Lovely, unheard of"],
    }
    rows = [
        {name: rng.choice(odd[name]) if rng.random() < 0.3 else row[name] for name in row}
        for row in rng.sample(ROWS, 8)
    ]
    return encoder, TABLE[:100], rows


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(60))
def test_a_row_gets_the_same_answer_alone_in_a_batch_and_through_the_pipeline(seed):
    rng = random.Random(seed)
    while True:
        encoder, X, rows = random_encoder(rng)
        try:
            encoded = encoder.fit_transform(X)
            break
        except ValueError:  # These settings leave no terms.
            continue
    score = np.random.default_rng(seed).normal(size=len(X))
    estimator, y = random_estimator(rng, score)
    estimator.fit(encoded, y)
    if hasattr(estimator, "sparsify") and rng.random() < 0.5:
        estimator.sparsify(0.01)
    predictor, loaded = both(make_pipeline(encoder, estimator))
    batch = rows * 5  # More than are scored in one call of the kernel.
    assert_alike(predictor, loaded, batch)
    if isinstance(estimator, fastsgd.KernelClassifier):  # A batch sums in another order.
        alone = [predictor.decision_function([row])[0] for row in rows]
        np.testing.assert_allclose(alone * 5, predictor.decision_function(batch), 1e-6, 1e-9)
    else:
        for name in METHODS[: 4 + hasattr(estimator, "sparsify")]:
            if method := getattr(predictor, name, None):
                alone = [by_row(method([row]))[0] for row in rows]
                assert alone * 5 == by_row(method(batch)), name
    for row in rows[:2]:
        assert_alike(predictor, loaded, [row])


STORED = sorted(Path(__file__).parent.glob("estimators/saving/release_*/*.model"))
STORED += sorted(FIXTURES.glob("*.model"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_files_of_every_release(path):
    if (encoder := path.stem.removeprefix("pipeline_")) == path.stem:
        X = data(path.stem)[0]
    else:
        X = pd.read_csv(path.parent / "table.csv") if encoder == "table" else raw_rows(encoder)[0]
    predictor, loaded = fastsgd.Predictor(path), fastsgd.load(path)
    assert len(predictor.predict(X)) == len(loaded.predict(X))
    assert_alike(predictor, loaded, X)
    np.testing.assert_equal(getattr(predictor, "classes_", None), getattr(loaded, "classes_", None))


def test_a_checkpoint():
    path, X = STORED[0].with_name("checkpoint"), problem("two")[0]
    assert_alike(fastsgd.Predictor(path), fastsgd.load(path), X)


ODD_INPUT = [
    "a bare string", b"bytes", None, 3, [], [None], [3], ["fine", np.nan], [b"\xff"], [["a", "b"]],
    [[1.0] * 5], [[1.0] * 7], [[np.nan] * 6], [[1] * 6], [1.0] * 6, [[1] * 6, [1]], {}, [{}],
    ROWS[0], [ROWS[0] | {"price": "dear"}], [ROWS[0] | {"listed": "soon"}], [{"city": "Oslo"}],
    TABLE[:0],
    TABLE[:3], TABLE.review[:3], [ROWS[0] | {"city": "Nowhere"}] * 200, np.ones((2, 6), np.float32),
    np.ones((0, 6)), sp.coo_array(np.eye(6)), pd.DataFrame(np.eye(6), columns=list("abcdef")),
]  # fmt: skip


@pytest.mark.parametrize("first", [None, "grow", "TableEncoder", *PARAMETERS])
def test_odd_input_gets_the_same_errors_and_warnings(first):
    model = fastsgd.SGDClassifier("log_loss", grow=first == "grow")
    if first in (None, "grow"):
        model.fit(*problem("words"))
    else:
        model = make_pipeline(getattr(fastsgd, first)(), model)
        model.fit(TABLE if first == "TableEncoder" else TEXTS, SOLD)
    predictor, loaded = both(model)
    with pytest.raises((ValueError, TypeError), match=r"string|table"):
        predictor.predict("a bare string")
    for X in ODD_INPUT:
        assert_alike(predictor, loaded, X)
    with pytest.raises(ValueError, match="'k' parameter of top_k"):
        predictor.top_k(
            ROWS if first == "TableEncoder" else TEXTS if first in PARAMETERS else np.eye(6), 0
        )
    with pytest.raises(ValueError, match="top must be"):
        predictor.explain(TEXTS, top=0)


@pytest.mark.parametrize("kind", PARAMETERS)
def test_the_names_of_a_table_are_not_quietly_taken_for_texts(kind):
    model = make_pipeline(getattr(fastsgd, kind)(), fastsgd.SGDClassifier()).fit(TEXTS, SOLD)
    predictor, _ = both(model)
    for ask in (predictor.predict, predictor.explain, model.predict, method_of(model, "explain")):
        with pytest.raises(ValueError, match="Pass one column"):
            ask(TABLE[["review"]][:1])
        with pytest.warns(UserWarning, match="its keys are read"):
            ask({"review": "a lovely home"})


def test_explain_says_whose_estimator_it_cannot_take():
    X, y = problem("two")
    predictor, _ = both(fastsgd.SGDClassifier().fit(X, y))
    with pytest.raises(ValueError, match=r"not fastsgd's Predictor. fastsgd\.load gives one"):
        fastsgd.effects(predictor)
    with pytest.raises(ValueError, match="not sklearn's SGDClassifier"):
        fastsgd.explain(fastsgd.to_sklearn(fastsgd.SGDClassifier().fit(X, y)), X)


UNUSUAL_CELLS = """
import datetime as dt, decimal, enum, fractions, sys, warnings
import numpy as np, fastsgd

warnings.simplefilter("ignore")
predictor, row = fastsgd.Predictor(sys.argv[1]), eval(sys.argv[2])
cells = [
    b"Oslo", np.float32(0.1), np.float16(3), np.float32("nan"), 2**63, {1}, {},
    np.datetime64("2024-03-05"), np.datetime64("NaT"), np.timedelta64(3, "h"), dt.timedelta(0, 3),
    dt.date(2024, 3, 5), dt.datetime.max, dt.time(3, tzinfo=dt.UTC), decimal.Decimal("1E-9"),
    fractions.Fraction(1, 2), enum.Enum("City", "Oslo").Oslo, True,
]
for name in row:
    for cell in cells:
        for column in [cell], [cell, None, b"", -1, np.nan], [cell] * 2100, np.array([cell] * 70):
            try:
                X = {other: [own] * len(column) for other, own in row.items()} | {name: column}
                print(predictor.decision_function(X)[:5].round(5))
            except ValueError:
                print("refused")
print("pandas" in sys.modules)
"""


def test_unusual_cells_are_read_alike_without_pandas(tmp_path):
    table = TABLE.drop(columns="review")
    model = make_pipeline(fastsgd.TableEncoder(), fastsgd.SGDClassifier()).fit(table, SOLD)
    fastsgd.save(model, path := tmp_path / "model")
    row, home = repr(table[:1].to_dict("records")[0]), Path(fastsgd.__file__).parent.parent
    alone, beside = (
        subprocess.check_output(
            [sys.executable, "-c", first + UNUSUAL_CELLS, path, row], cwd=home, text=True
        ).splitlines()
        for first in ("", "import pandas")
    )
    assert (alone.pop(), beside.pop()) == ("False", "True")
    assert alone == beside
    assert len(set(alone)) > 20


@pytest.mark.parametrize("option", ["--offset", "--exposure"])
def test_it_reads_the_remembered_column(option, tmp_path):
    years = np.linspace(0.5, 2, len(TABLE))
    table, path = TABLE.assign(years=years, claims=WORTH.clip(0).round()), tmp_path / "model"
    table.to_csv(tmp_path / "rows.csv", index=False)
    options = ["--target", "claims", option, "years", "--loss", "poisson", "--alpha", "0.01"]
    assert not main(["train", str(tmp_path / "rows.csv"), "-o", str(path), *options])
    predictor, loaded = fastsgd.Predictor(path), fastsgd.load(path)
    offset, rows = np.log(years) if option == "--exposure" else years, table.to_dict("records")
    for X in (table, rows):
        np.testing.assert_allclose(predictor.predict(X), loaded.predict(table, offset=offset))
    assert predictor.predict(rows[:1]) == predictor.predict(rows)[0]
    assert predictor.explain(rows[:3], top=None) == fastsgd.explain(loaded, rows[:3], top=None)
    assert dict(predictor.explain(rows[:1], top=None)[0])["years"] == pytest.approx(offset[0])
    np.testing.assert_array_equal(predictor.predict(ROWS, offset=0), loaded.predict(ROWS, offset=0))
    with pytest.raises(ValueError, match="years"):
        predictor.predict(ROWS)
    with pytest.raises(ValueError, match="every row needs an"):
        predictor.predict([rows[0] | {"years": None}])


def test_an_offset_that_came_from_no_column():
    (X, y), offset = problem("two"), np.linspace(-1, 1, 80)
    predictor, loaded = both(fastsgd.LinearClassifier().fit(X, y, offset=offset))
    with pytest.warns(UserWarning, match="trained with an offset") as warned:
        predictor.predict(X)
    assert warned[0].filename == __file__
    for name in METHODS[:4]:
        found, expected = (getattr(each, name)(X, offset=offset) for each in (predictor, loaded))
        assert by_row(found) == by_row(expected)
        assert by_row(getattr(predictor, name)(X[:2], offset=offset[:2])) == by_row(found)[:2]
    with pytest.raises(ValueError, match="offset has shape"):
        predictor.predict(X, offset=offset[1:])
    with pytest.raises(TypeError, match="offset needs an SGD or Linear estimator"):
        fastsgd.Predictor(FIXTURES / "fm_regressor.model").predict(X, offset=offset)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("encoder", ["TfidfVectorizer", "TableEncoder"])
def test_threads_share_one_from_its_first_call(encoder):
    X = ROWS if encoder == "TableEncoder" else TEXTS
    model = make_pipeline(getattr(fastsgd, encoder)(), fastsgd.SGDClassifier("log_loss"))
    predictor, loaded = both(model.fit(X, SOLD))

    def ask(row):
        return predictor.predict_proba([row])[0].tolist(), predictor.explain([row])[0]

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(ask, X))
    expected = loaded.predict_proba(X).tolist(), fastsgd.explain(loaded, X)
    assert found == list(zip(*expected, strict=True))


def test_nothing_in_it_can_be_changed(tmp_path):
    model = make_pipeline(fastsgd.TfidfVectorizer(), fastsgd.SGDClassifier()).fit(TEXTS, SOLD)
    fastsgd.save(model, path := tmp_path / "model")
    predictor = fastsgd.Predictor(path, n_jobs=2)
    path.write_bytes(b"another")
    with pytest.raises(ValueError, match="read-only"):
        predictor.classes_[0] = "oh"
    with pytest.raises(AttributeError):
        predictor.classes_ = ["a", "b"]
    predictor.predict(TEXTS)[:] = "oh"
    for each in (predictor, pickle.loads(pickle.dumps(predictor)), copy.deepcopy(predictor)):
        np.testing.assert_array_equal(each.predict(TEXTS), model.predict(TEXTS))


def test_a_missing_method_says_why():
    hinge, _ = both(fastsgd.SGDClassifier().fit(*problem("two")))
    tree, _ = both(fastsgd.LabelTreeClassifier().fit(*problem("words")))
    amounts = fastsgd.Predictor(FIXTURES / "sgd_scaled.model")
    for predictor, name, cause in [
        (hinge, "predict_proba", "loss='hinge'"),
        (tree, "decision_function", "Use top_k"),
        (amounts, "top_k", "needs a classifier"),
        (amounts, "classes_", "SGDRegressor has no"),
    ]:
        with pytest.raises(AttributeError, match=cause):
            getattr(predictor, name)


@pytest.mark.parametrize(
    ("section", "name", "value", "message"),
    [
        (None, "version", 99, "Upgrade fastsgd"),
        ("parameters", "loss", "poisson", "'loss' parameter"),
        ("parameters", "newer", 1, "a newer fastsgd may know it"),
        ("encoder", "kind", "CountVectorizer", "a newer fastsgd may know it"),
        ("input", "n_features", 3, "must have shape"),
    ],
)
def test_a_bad_file_is_refused(section, name, value, message, tmp_path):
    model = make_pipeline(fastsgd.TfidfVectorizer(), fastsgd.SGDClassifier()).fit(TEXTS, SOLD)
    fastsgd.save(model, path := tmp_path / "bad")
    tree, arrays = unpack(path)
    (tree[section] if section else tree)[name] = value
    pack(path, tree, arrays)
    with pytest.raises(ValueError, match=f"bad cannot be loaded as a model: .*{message}"):
        fastsgd.Predictor(path)


@pytest.mark.parametrize("kind", PARAMETERS)
def test_the_reader_knows_each_parameter_of_a_vectorizer(kind):
    assert PARAMETERS[kind] == getattr(fastsgd, kind)().get_params().keys()
