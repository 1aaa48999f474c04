"""From a DataFrame or a CSV file to a model, with no roles given, on one thread.

Flights has its 12 columns that are known before take-off, and every fifth row tests.
scikit-learn's side is `OneHotEncoder`, `StandardScaler` and SGD, or for reviews a script of pandas,
`TfidfVectorizer` and SGD. A stream's time leaves out the start of Python. Its rows are drawn with
repeats, which would mislead a search, so its alpha is fixed.
"""

import compileall
import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import fastsgd
from bench.memory import resident_bytes

# What is known before take-off.
CATEGORIES = ["carrier", "flight", "tailnum", "origin", "dest"]
NUMBERS = ["month", "day", "sched_dep_time", "sched_arr_time", "distance", "hour"]
SCHEDULE = [*NUMBERS, *CATEGORIES, "time_hour"]

SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

source, output, seed = sys.argv[1:]
table = pd.read_csv(source)
model = make_pipeline(TfidfVectorizer(), SGDClassifier("{loss}", random_state=int(seed)))
with open(output, "wb") as file:
    pickle.dump(model.fit(table["text"], table["label"]), file)
"""


@pytest.fixture(scope="module")
def raw(pytestconfig):
    if (folder := pytestconfig.getoption("--data")) is None:
        pytest.skip("needs --data")
    return lambda name: pd.read_csv(folder / "raw" / name, sep="\t" if ".tsv" in name else ",")


@pytest.fixture(scope="module")
def flights(raw):
    """The training rows, and every fifth to test."""
    table = raw("flights.csv.gz").dropna(subset="late")[[*SCHEDULE, "late"]]
    held = np.arange(len(table)) % 5 == 4
    return table[~held], table[held]


def process(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def by_hand(seed, categories=CATEGORIES, loss="log_loss"):
    columns = (OneHotEncoder(handle_unknown="ignore"), categories), (StandardScaler(), NUMBERS)
    return make_pipeline(make_column_transformer(*columns), SGDClassifier(loss, random_state=seed))


def with_encoder(estimator):
    return make_pipeline(fastsgd.TableEncoder(), estimator)


def race_on_flights(race, flights, ours, theirs, seeds=None):
    """The speed-up, and a note of the times and test AUCs."""
    train, test = flights
    X, y = train[SCHEDULE], train["late"]
    with threadpool_limits(1):
        ours, theirs = race(
            lambda seed, make=ours: make(seed).fit(X, y),
            lambda seed, make=theirs: make(seed).fit(X, y),
            judge=lambda model: roc_auc_score(
                test["late"], model.decision_function(test[SCHEDULE])
            ),
            seeds=seeds,
        )
    note = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s; "
    return (
        theirs.seconds / ours.seconds,
        f"{note}AUC {ours.quality:.3f} against {theirs.quality:.3f}",
    )


@pytest.mark.parametrize("loss", ["log_loss", "hinge"])
def test_frame_to_model(race, report, flights, loss):
    found = race_on_flights(
        race,
        flights,
        lambda seed: with_encoder(fastsgd.SGDClassifier(loss, random_state=seed)),
        lambda seed: by_hand(seed, loss=loss),
    )
    report("Flights, from a DataFrame to a model, against scikit-learn", loss, *found)


def test_fm_beside_boosting(race, report, flights):
    def boosting(seed):
        """It takes up to 255 values of a category, so the rarest share one."""
        codes = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=255
        )
        columns = make_column_transformer((codes, CATEGORIES), ("passthrough", NUMBERS))
        trees = HistGradientBoostingClassifier(
            categorical_features=list(range(len(CATEGORIES))), random_state=seed
        )
        return make_pipeline(columns, trees)

    def fm(seed):
        return with_encoder(fastsgd.FMClassifier(random_state=seed))

    found = race_on_flights(race, flights, fm, boosting, seeds=1)
    report("`FMClassifier` against `HistGradientBoostingClassifier`", "flights", *found)


@pytest.mark.parametrize(
    ("loss", "options"),
    [("log_loss", "--alpha 1e-4"), ("hinge", "--model svm"), ("log_loss", "")],
)
def test_file_to_saved_model(race, report, raw, tmp_path, loss, options):
    table, source = raw("reviews.csv.gz"), tmp_path / "reviews.csv.gz"
    cut = int(0.8 * len(table))
    source.write_bytes(gzip.compress(table[:cut].to_csv(index=False).encode(), 6))

    compileall.compile_dir(fastsgd.__path__[0], quiet=1)  # As installing it does.

    def command(seed):
        model = tmp_path / "model"
        line = "train", source, "--target", "label", "-o", model, "--seed", seed
        process("-m", "fastsgd", *line, *options.split())
        return lambda test: fastsgd.load(model).predict(test)

    def script(seed):
        process("-c", SCRIPT.format(loss=loss), source, tmp_path / "pickle", seed)
        return lambda test: pd.read_pickle(tmp_path / "pickle").predict(test["text"])

    ours, theirs = race(
        command, script, judge=lambda predict: np.mean(predict(table[cut:]) == table["label"][cut:])
    )
    note = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s; "
    note += f"accuracy {ours.quality:.3f} against {theirs.quality:.3f}"
    group = "Reviews, CSV file to saved model, as whole processes"
    case = f"`train {options}`" if options else "`train` with nothing set, which searches for alpha"
    report(group, case, theirs.seconds / ours.seconds, note)


@pytest.mark.long
def test_newsgroups_with_a_chosen_alpha(race, report, raw, tmp_path):
    table, source = raw("newsgroups.tsv.gz"), tmp_path / "newsgroups.tsv.gz"
    cut, model = int(0.8 * len(table)), tmp_path / "model"
    source.write_bytes(gzip.compress(table[:cut].to_csv(index=False, sep="\t").encode(), 6))

    def command(seed):
        line = "train", source, "--target", "topic", "--alpha", "auto", "-o", model, "--seed", seed
        process("-m", "fastsgd", *line)
        return fastsgd.load(model)

    (runs,) = race(command, judge=lambda found: found.score(table[cut:], table["topic"][cut:]))
    note = f"{runs.seconds:.1f} s; accuracy {np.mean(runs.qualities):.4f} on average, from "
    note += f"{min(runs.qualities):.4f}; the last alpha was {fastsgd.load(model)[1].alpha_:.1e}"
    report("Newsgroups, TSV file to saved model", "--alpha auto", None, note)


@pytest.mark.parametrize(
    ("name", "n_rows", "options"),
    [
        ("flights", 250_000, ["--target", "late"]),
        ("reviews", 25_000, ["--target", "label", "--buckets", 2**20]),
    ],
)
def test_streaming_ten_times_the_rows(report, raw, flights, tmp_path, name, n_rows, options):
    table = flights[0] if name == "flights" else raw("reviews.csv.gz")

    def stream(count):
        """The time is the command's own figure, which leaves out Python's start."""
        path, summary = tmp_path / "table.csv", tmp_path / "summary"
        rows = pa.Table.from_pandas(table, preserve_index=False)
        csv.write_csv(rows.take(np.random.default_rng(0).integers(len(table), size=count)), path)
        line = ["train", path, "-o", tmp_path / "model", "--stream", "--cache-dir", tmp_path]
        _, peak = resident_bytes(
            "from contextlib import redirect_stdout; from fastsgd.cli import main",
            f"with open({str(summary)!r}, 'w') as file, redirect_stdout(file): assert not main()",
            *line, "--json", "--seed", 0, "--alpha", 1e-4, *options,
        )  # fmt: skip
        return json.loads(summary.read_text())["seconds"], peak / 1e6

    (seconds, size), (more_seconds, larger_size) = stream(n_rows), stream(10 * n_rows)
    note = f"{more_seconds / seconds:.1f} times the time ({seconds:.1f} to {more_seconds:.1f} s), "
    note += f"{larger_size / size:.2f} times the memory ({size:.0f} to {larger_size:.0f} MB)"
    group = "`train --stream` on a CSV file of 10 times the rows"
    report(group, f"{name}, from {n_rows:,} rows", None, note)
