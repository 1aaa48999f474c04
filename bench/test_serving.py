"""A saved model that is asked about one row, often by a process that has just started.

One model reads reviews as tf-idf words, and the other reads the 12 columns of flights that are
known before take-off. Both are logistic and have the default settings. A text has 100 characters,
and a table's row is a dict. scikit-learn's side is a pickled Pipeline: `TfidfVectorizer`, or
`OneHotEncoder` and `StandardScaler`, and then SGD. That takes a row as a DataFrame, whose making is
timed. fastText has its default settings, and its time includes lowering and splitting the text as
in training. A single row's time is that of the processor. A new process is timed from its start to
its end, with the modules compiled as an installation leaves them, and its memory is the peak that
was resident.
"""

import compileall
import pickle
import subprocess
import sys
from pathlib import Path
from time import process_time
from types import SimpleNamespace

import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

import fastsgd
from bench.test_tables import SCHEDULE, by_hand
from bench.test_text import plain_words

ROUNDS = 15  # Each is short, and other work on the machine disturbs it.
PEAK = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


@pytest.fixture(scope="module")
def raw(pytestconfig):
    if (folder := pytestconfig.getoption("--data")) is None:
        pytest.skip("needs --data")
    compileall.compile_dir(fastsgd.__path__[0], quiet=1)
    return folder / "raw"


def saved(folder, encoder, theirs, X, y):
    model = make_pipeline(encoder, fastsgd.SGDClassifier("log_loss")).fit(X, y)
    fastsgd.save(model, folder / "model")
    (folder / "pickle").write_bytes(pickle.dumps(theirs.fit(X, y)))
    return SimpleNamespace(path=str(folder / "model"), pickle=str(folder / "pickle"), theirs=theirs)


@pytest.fixture(scope="module")
def reviews(raw, tmp_path_factory):
    fasttext, folder = pytest.importorskip("fasttext"), tmp_path_factory.mktemp("reviews")
    table = pd.read_csv(raw / "reviews.csv.gz")
    train, test = table[: int(0.8 * len(table))], table[int(0.8 * len(table)) :]
    theirs = make_pipeline(TfidfVectorizer(), SGDClassifier("log_loss", random_state=0))
    case = saved(folder, fastsgd.TfidfVectorizer(), theirs, train.text, train.label)
    lines = map("__label__{} {}\n".format, train.label, plain_words(train.text))
    (folder / "lines").write_text("".join(lines), "utf-8")
    case.fasttext = fasttext.train_supervised(str(folder / "lines"), thread=1, verbose=0)
    case.fasttext_path = str(folder / "fasttext")
    case.fasttext.save_model(case.fasttext_path)
    case.batch, case.rows = test.text.tolist(), [text[:100] for text in test.text[:200]]
    case.ask_theirs = theirs.predict
    return case


@pytest.fixture(scope="module")
def flights(raw, tmp_path_factory):
    table = pd.read_csv(raw / "flights.csv.gz").dropna(subset="late")
    train, test = table[::2], table[1::2][SCHEDULE]
    folder, theirs = tmp_path_factory.mktemp("flights"), by_hand(0)
    case = saved(folder, fastsgd.TableEncoder(), theirs, train[SCHEDULE], train.late)
    case.batch, case.rows = test, test.dropna()[::500][:200].to_dict("records")
    case.ask_theirs = lambda rows: theirs.predict(pd.DataFrame(rows))
    return case


def python(*arguments):
    root = Path(fastsgd.__path__[0]).parent
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, cwd=root).stdout


def starting(*arguments):
    return lambda seed: python(*arguments)


def megabytes(program):
    return f"{int(python('-c', program + PEAK).split()[-1]) * 1024 / 1e6:.0f} MB"


def first_prediction(case):
    return f"import fastsgd; fastsgd.Predictor({case.path!r}).predict({case.rows[:1]!r})"


def over_numpy(ours, numpy):
    return f"{ours.seconds:.2f} s, which is {ours.seconds / numpy.seconds:.2f} times `import numpy`"


START = "From the start of a process to its first prediction of {}"
TEXT, ROW = START.format("a text"), START.format("a table's row")


def test_first_text(race, report, reviews):
    ours, (text,) = first_prediction(reviews), reviews.rows[:1]
    peers = {
        "fastText": f"import fasttext, re; fasttext.load_model({reviews.fasttext_path!r})"
        f".predict([' '.join(re.findall(r'\\w\\w+', {text!r}.lower()))])",
        "scikit-learn": f"import pickle; pickle.load(open({reviews.pickle!r}, 'rb'))"
        f".predict([{text!r}])",
    }
    programs = ours, "import numpy", *peers.values()
    own, numpy, *others = race(*(starting("-c", each) for each in programs), seeds=9)
    report(TEXT, "`Predictor`", None, f"{over_numpy(own, numpy)}, and {megabytes(ours)}")
    for (name, program), runs in zip(peers.items(), others, strict=True):
        note = f"{name} takes {runs.seconds:.2f} s and {megabytes(program)}"
        report(TEXT, f"against {name}", runs.seconds / own.seconds, note)


def test_first_table_row(race, report, flights, tmp_path):
    pd.DataFrame(rows := flights.rows[:1]).to_csv(tmp_path / "row.csv", index=False)
    ours = first_prediction(flights)
    peer = (
        f"import pandas, pickle; pickle.load(open({flights.pickle!r}, 'rb'))"
        f".predict(pandas.DataFrame({rows!r}))"
    )
    command = starting("-m", "fastsgd", "predict", flights.path, tmp_path / "row.csv")
    programs = (starting("-c", each) for each in (ours, "import numpy", peer))
    own, numpy, theirs, whole = race(*programs, command, seeds=9)
    report(ROW, "`Predictor`", None, f"{over_numpy(own, numpy)}, and {megabytes(ours)}")
    note = f"scikit-learn takes {theirs.seconds:.2f} s and {megabytes(peer)}"
    report(ROW, "against scikit-learn", theirs.seconds / own.seconds, note)
    report(ROW, "`fastsgd predict` on a file of one row", None, over_numpy(whole, numpy))


@pytest.mark.parametrize("name", ["reviews", "flights"])
def test_one_row(race, report, request, name):
    case = request.getfixturevalue(name)
    predictor = fastsgd.Predictor(case.path)
    ways = {
        "`Predictor`": predictor.predict,
        "`Predictor.predict_proba`": predictor.predict_proba,
        "the loaded Pipeline": fastsgd.load(case.path).predict,
        "scikit-learn": case.ask_theirs,
    }
    if name == "reviews":
        ways["fastText"] = lambda rows: case.fasttext.predict(plain_words(rows))

    def asking(way):
        ask, rows = ways[way], case.rows[: 10 if way == "scikit-learn" else None]

        def microseconds(seed):
            ask(rows[:1])  # The other sides have pushed its code out of the caches.
            began = process_time()
            for row in rows:
                ask([row])
            return 1e6 * (process_time() - began) / len(rows)

        return microseconds

    runs = race(*map(asking, ways), judge=float, seeds=ROUNDS)
    micro = {way: own.quality for way, own in zip(ways, runs, strict=True)}
    group, ours = f"One row of {name} through `Predictor`", micro.pop("`Predictor`")
    for way, taken in reversed(micro.items()):
        if way in ("scikit-learn", "fastText"):
            report(group, f"against {way}", taken / ours, f"{ours:.0f} µs against {taken:.0f} µs")
        else:
            report(group, f"through {way} instead", None, f"{taken:.0f} µs")


@pytest.mark.parametrize("name", ["reviews", "flights"])
def test_a_batch(race, report, request, name):
    case = request.getfixturevalue(name)
    models = fastsgd.Predictor(case.path), fastsgd.load(case.path), case.theirs

    def asking(model):
        return lambda seed: model.predict(case.batch)

    runs = race(*map(asking, models))
    ours, loaded, theirs = (1e6 * each.seconds / len(case.batch) for each in runs)
    note = f"{ours:.2f} µs a row against {theirs:.2f}; the loaded Pipeline takes {loaded:.2f}"
    group = "A batch through `Predictor`, against scikit-learn"
    report(group, f"{len(case.batch):,} rows of {name}", theirs / ours, note)
