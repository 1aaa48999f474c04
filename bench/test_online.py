"""`partial_fit` with nothing set but `loss="log_loss"`, against other libraries' defaults.

Each batch is scored before it is learnt, and the first 30,000 rows are not scored. In the
generated streams, the rule behind the labels changes halfway.
"""

import tracemalloc
from pathlib import Path
from time import perf_counter

import numpy as np
import pytest
from sklearn import linear_model

from bench import streams
from bench.report import long
from fastsgd import SGDClassifier

WARM_UP = 30_000  # Rows that are not scored.


def batches(X, y, starts):
    return [(X[a:b], y[a:b]) for a, b in zip(starts, [*starts[1:], len(y)], strict=True)]


def batch_losses(model, stream):
    """The summed log loss of each batch, which is NaN for the first."""
    totals = []
    for X, y in stream:
        scores = model.decision_function(X) if totals else np.full(len(y), np.nan)
        totals.append(np.logaddexp(0, (1 - 2 * y) * scores).sum() if totals else np.nan)
        model.partial_fit(X, y, classes=[0, 1])
    return np.array(totals)


def stream_loss(model, stream):
    sizes = np.array([len(y) for _, y in stream])
    scored = sizes.cumsum() - sizes >= WARM_UP
    return batch_losses(model, stream)[scored].sum() / sizes[scored].sum()


def pairs(X):
    for a, b in zip(X.indptr, X.indptr[1:], strict=False):
        yield zip(X.indices[a:b].tolist(), X.data[a:b].tolist(), strict=True)


class River:
    def __init__(self):
        self.model = pytest.importorskip("river.linear_model").LogisticRegression()

    def decision_function(self, X):
        chances = np.array([self.model.predict_proba_one(dict(row))[True] for row in pairs(X)])
        return np.log(chances + 1e-15) - np.log(1 - chances + 1e-15)

    def partial_fit(self, X, y, classes):
        for row, label in zip(pairs(X), y, strict=True):
            self.model.learn_one(dict(row), bool(label))


class Wabbit:
    def __init__(self):
        self.model = pytest.importorskip("vowpalwabbit").Workspace(
            "--quiet --loss_function logistic"
        )

    def lines(self, X):
        return [" | " + " ".join(f"{column}:{x:g}" for column, x in row) for row in pairs(X)]

    def decision_function(self, X):
        return np.array([self.model.predict(line) for line in self.lines(X)])

    def partial_fit(self, X, y, classes):
        for line, label in zip(self.lines(X), y, strict=True):
            self.model.learn(f"{2 * label - 1}{line}")


def defaults(seed=0):
    return [
        kind("log_loss", random_state=seed) for kind in (SGDClassifier, linear_model.SGDClassifier)
    ]


@pytest.mark.parametrize("size", ["100 rows", "a day"])
def test_flights(report, pytestconfig, size):
    if (folder := pytestconfig.getoption("--data")) is None:
        pytest.skip("needs --data")
    X, y, days = streams.flights(folder)
    stream = batches(X, y, days if size == "a day" else np.arange(0, len(y), 100))
    note = "{:.4f} against {:.4f}".format(*(stream_loss(model, stream) for model in defaults()))
    report(
        "Log loss on flights in time order, against scikit-learn", f"batches of {size}", None, note
    )


@pytest.mark.long
@pytest.mark.parametrize("name", ["imdb-tfidf", "flights", "a9a"])
def test_one_shuffled_pass(report, data, name):
    (X, y), (X_test, y_test) = data(name), data(name, part="test")
    models = [defaults(seed)[0].partial_fit(X, y, classes=np.unique(y)) for seed in range(5)]
    signs = np.where(y_test == y.max(), -1, 1)
    loss = np.mean([np.logaddexp(0, signs * model.decision_function(X_test)) for model in models])
    report("one shuffled pass, test log loss", name, None, f"{loss:.4f}")


@pytest.mark.parametrize("change", [streams.CHANGES[1], *map(long, streams.CHANGES[2:])])
@pytest.mark.parametrize("rows", streams.SHAPES)
def test_changes(report, rows, change):
    X, y = streams.changing(streams.SHAPES[rows], change)
    stream = batches(X, y, np.arange(0, len(y), 500))
    weak = SGDClassifier("log_loss", alpha=1e-6, random_state=0)
    losses = [stream_loss(model, stream) for model in (*defaults(), River(), Wabbit(), weak)]
    note = "{:.4f}; scikit-learn {:.4f}, river {:.4f}, Vowpal Wabbit {:.4f}; "
    note += "ours with alpha 1e-6 {:.4f}"
    report("Log loss on generated streams", f"{rows}, {change}", None, note.format(*losses))


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("name", ["imdb-tfidf", "flights", "clicks"])
def test_speed(race, report, data, name, size):
    X, y = data(name)
    count = 1000 if size == 1 else 40
    stream = batches(X[: count * size].astype(float), y[: count * size], np.arange(count) * size)
    classes = np.unique(y)

    def feeder(side):
        def feed(seed):
            model = defaults(seed)[side]
            for batch in stream:
                model.partial_fit(*batch, classes=classes)

        return feed

    ours, peer = race(feeder(0), feeder(1))
    note = f"{ours.seconds / count * 1e6:.0f} us against {peer.seconds / count * 1e6:.0f} us"
    report(
        "One call against scikit-learn's",
        f"{name}, batches of {size:,}",
        peer.seconds / ours.seconds,
        note,
    )


@pytest.mark.long
def test_ten_million_rows(report):
    X, y = streams.changing(streams.SHAPES["one-hot"]._replace(rows=250_000), "sudden")
    stream, model, rounds = batches(X, y, np.arange(0, len(y), 1000)), defaults()[0], []
    tracemalloc.start()
    for _ in range(40):
        began = perf_counter()
        for batch in stream:
            model.partial_fit(*batch, classes=[0, 1])
        rounds.append((perf_counter() - began, tracemalloc.get_traced_memory()[0]))
    tracemalloc.stop()
    time, memory = np.median(rounds[-5:], axis=0) / np.median(rounds[:5], axis=0)
    note = f"the last rows take {time:.2f} times the time of the first, and {memory:.2f} the memory"
    report("Growth", "10 million rows in batches", None, note)


def draw(path):
    """The picture in the manual: `python -m bench.test_online`."""
    import matplotlib
    from matplotlib.figure import Figure

    X, y = streams.changing(streams.SHAPES["one-hot"], "sudden")
    starts, model = np.arange(0, len(y), 3000), defaults()[0]
    losses = [
        model.partial_fit(*batch, [0, 1]).progressive_loss_ for batch in batches(X, y, starts)
    ]
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fastsgd"})
    axes = Figure(figsize=(6, 2.4), layout="constrained").subplots()
    axes.plot(starts / 1000, losses)
    axes.set(xlabel="thousands of generated rows", ylabel="progressive_loss_")
    axes.figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    draw(Path(__file__).parent.parent / "docs" / "how-to" / "progressive-loss.svg")
