"""`LabelTreeClassifier` against napkinXC's `PLT`, on one thread, with defaults on both sides.

The rows are the tf-idf of the descriptions of Debian's packages. A package has several of 517
`tags`, one of 817 values of `team`, and several of 5,773 `depends`. A time is that of the whole
call. Ours is the median over the seeds, and the peer runs once, since it takes up to a minute.
Precision is the percentage of the best 1, 3 and 5 labels that are true, on the test rows.

The benchmarks marked `long` compare three trees with Omikuji, and grow generated data to 500,000
rows and 100,000 labels.
"""

import os
import pickle
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

import fastsgd
from bench import workloads
from bench.memory import resident_bytes
from bench.report import MEAN
from fastsgd import LabelTreeClassifier

# napkinXC's docstrings have some.
pytestmark = pytest.mark.filterwarnings("ignore:invalid escape sequence")

TARGETS = ["tags", "team", "depends"]
RANKS = (1, 3, 5)
LOAD = "import pickle, time; X, y = pickle.load(open(sys.argv[1], 'rb'))"


class Fit(NamedTuple):
    seconds: float
    precisions: np.ndarray


class PeerFit(NamedTuple):
    model: object
    folder: Path
    seconds: float
    memory: tuple[int, int]  # Of the process: before the fit, and at the peak.


@pytest.fixture(scope="module")
def packages(pytestconfig):
    """As sparse matrices, since napkinXC takes no sparse arrays."""
    if (folder := pytestconfig.getoption("--data")) is None:
        pytest.skip("needs --data")
    return cache(lambda target: list(map(sp.csr_matrix, workloads.packages(folder, target))))


@pytest.fixture(scope="module")
def napkinxc(packages, tmp_path_factory):
    """Each fit runs once, in a process of its own, and gives both its time and its memory."""
    from napkinxc.models import PLT

    @cache
    def fitted(target):
        (X, Y, *_), scratch = packages(target), tmp_path_factory.mktemp(target)
        data, folder, seconds = scratch / "data", scratch / "model", scratch / "seconds"
        data.write_bytes(pickle.dumps((X, label_lists(Y))))
        fit = (
            "began = time.perf_counter(); PLT(sys.argv[2], threads=1, seed=0).fit(X, y); "
            "open(sys.argv[3], 'w').write(str(time.perf_counter() - began))"
        )
        setup = f"from napkinxc.models import PLT; {LOAD}"
        memory = resident_bytes(setup, fit, data, folder, seconds)
        (model := PLT(str(folder), threads=1)).load()
        return PeerFit(model, folder, float(seconds.read_text()), memory)

    return fitted


def related_labels(n_rows, n_labels, n_columns=200_000):
    """Topics of 50 labels. A row has about three of one topic, their words, and common ones."""
    rng = np.random.default_rng(0)

    def skewed(count, shape):
        return (8 * np.power(1 + count / 8, rng.random(shape)) - 8).astype(np.int32)

    def counted(numbers, width):
        offsets = np.arange(0, numbers.size + 1, numbers.shape[1], dtype=np.int32)
        parts = np.ones(numbers.size, np.float32), numbers.ravel().astype(np.int32), offsets
        (matrix := sp.csr_array(parts, (n_rows, width))).sum_duplicates()
        return matrix

    topics = rng.integers(n_labels // 50, size=(n_rows, 1))
    labels = 50 * topics + skewed(50, (n_rows, 3))
    of_labels = rng.integers(n_columns, size=(n_labels, 8))
    of_topics = rng.integers(n_columns, size=(n_labels // 50, 40))
    words = np.hstack([
        of_labels[labels.repeat(3, axis=1), rng.integers(8, size=(n_rows, 9))],
        of_topics[topics, rng.integers(40, size=(n_rows, 10))],
        skewed(n_columns, (n_rows, 20)),
    ])  # fmt: skip
    return normalize(counted(words, n_columns)), counted(labels, n_labels) > 0


def label_lists(Y):
    return [row.tolist() for row in np.split(Y.indices, Y.indptr[1:-1])]


def y_of(target, Y):
    return Y.indices if target == "team" else Y


def precisions(best, Y):
    hits = np.take_along_axis(Y.astype(bool).toarray(), np.asarray(best), axis=1)
    return np.array([100 * hits[:, :k].mean() for k in RANKS])


def percentages(found):
    return ", ".join(f"{each:.1f}" for each in found)


def megabytes(ours, theirs):
    return f"{ours / 1e6:.1f} against {theirs / 1e6:.1f} MB"


def seconds_of(function):
    began = perf_counter()
    function()
    return perf_counter() - began


def per_row(function, X, count=300):
    rows = [X[[k]] for k in range(count)]
    return np.median([seconds_of(lambda row=row: function(row)) for row in rows])


def our_memory(X, y, path):
    path.write_bytes(pickle.dumps((X, y), 5))
    setup = f"from fastsgd import LabelTreeClassifier; {LOAD}"
    return resident_bytes(setup, "LabelTreeClassifier().fit(X, y)", path)


def our_fit(packages, target, n_trees, seeds):
    (X, Y, X_test, Y_test), times, found = packages(target), [], []
    for seed in range(seeds):
        model, began = LabelTreeClassifier(n_trees=n_trees, random_state=seed), perf_counter()
        model.fit(X, y_of(target, Y))
        times.append(perf_counter() - began)
        found.append(precisions(model.top_k(X_test)[0], Y_test))
    return Fit(np.median(times), np.mean(found, axis=0))


@pytest.fixture
def compare(packages, report, pytestconfig):
    """compare(group, n_trees, peer) reports each set and the mean. peer(target) gives a Fit."""

    def run(group, n_trees, peer):
        found = []
        for target in TARGETS:
            theirs = peer(target)
            ours = our_fit(packages, target, n_trees, pytestconfig.getoption("--seeds"))
            found.append((ours.precisions, theirs.precisions))
            note = f"{ours.seconds:.2f} against {theirs.seconds:.1f} s; precision "
            note += " against ".join(map(percentages, found[-1]))
            report(group, f"`{target}`", theirs.seconds / ours.seconds, note)
        means = " against ".join(map(percentages, np.mean(found, axis=0)))
        report(group, MEAN, None, f"mean precision {means}")

    return run


def test_training_against_napkinxc(compare, packages, napkinxc):
    def peer(target):
        fit, (*_, X_test, Y_test) = napkinxc(target), packages(target)
        return Fit(fit.seconds, precisions(fit.model.predict(X_test, 5), Y_test))

    compare("Training, against napkinXC", 1, peer)


def test_ranking_against_napkinxc(report, packages, napkinxc):
    (X, Y, X_test, _), peer = packages("depends"), napkinxc("depends").model
    sides = LabelTreeClassifier().fit(X, Y).top_k, lambda rows: peer.predict(rows, 5)
    singly, batch = [per_row(side, X_test) for side in sides], X_test[:3000]
    together = [seconds_of(lambda side=side: side(batch)) / batch.shape[0] for side in sides]
    for case, (ours, theirs) in [("a batch", together), ("one row", singly)]:
        note = f"{ours * 1e6:.0f} against {theirs * 1e6:.0f} µs a row"
        report("The best 5 labels of `depends`, against napkinXC", case, theirs / ours, note)


def test_size_against_napkinxc(report, packages, napkinxc, tmp_path):
    (X, Y, *_), peer = packages("depends"), napkinxc("depends")
    group = "Size on `depends`, against napkinXC"
    LabelTreeClassifier().fit(X, Y).save(path := tmp_path / "model")
    theirs = sum(file.stat().st_size for file in peer.folder.iterdir())
    report(group, "the saved model", None, megabytes(path.stat().st_size, theirs))
    found = our_memory(X, Y, tmp_path / "data"), peer.memory
    report(group, "the process at its peak", None, megabytes(*(peak for _, peak in found)))
    added = megabytes(*(peak - before for before, peak in found))
    report(group, "what the fit adds to the process", None, added)


def test_micro_f1(report, packages):
    X, Y, X_test, Y_test = packages("tags")
    for model in (LabelTreeClassifier(), fastsgd.SGDClassifier(random_state=0)):
        f1 = f1_score(Y_test, model.fit(X, Y).predict(X_test), average="micro")
        report("Micro-F1 of `predict` on `tags`", f"`{type(model).__name__}`", None, f"{f1:.3f}")


@pytest.mark.parametrize("target", TARGETS)
def test_two_threads(race, report, packages, target):
    X, Y, *_ = packages(target)

    def fit_with(n_jobs):
        return lambda seed: LabelTreeClassifier(n_jobs=n_jobs, random_state=seed).fit(
            X, y_of(target, Y)
        )

    two, one = (runs.seconds for runs in race(fit_with(2), fit_with(1)))
    note = f"{one / two:.2f} times as fast: {two:.2f} against {one:.2f} s"
    report("Training a tree on two threads, against one", f"`{target}`", None, note)


@pytest.mark.long
def test_three_trees_against_omikuji(compare, packages, tmp_path):
    """The peer trains only from a file, so its time includes reading that."""
    from omikuji import Model

    def pairs(X):
        return (list(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in X)

    def peer(target):
        X, Y, X_test, Y_test = packages(target)
        with open(path := tmp_path / "rows.txt", "w") as file:
            print(*X.shape, Y.shape[1], file=file)
            for labels, row in zip(label_lists(Y), pairs(X), strict=True):
                print(",".join(map(str, labels)), *(f"{at}:{x:.7g}" for at, x in row), file=file)
        began = perf_counter()
        model = Model.train_on_data(os.fspath(path), Model.default_hyper_param(), n_threads=1)
        seconds = perf_counter() - began
        best = [[label for label, _ in model.predict(row, top_k=5)] for row in pairs(X_test)]
        return Fit(seconds, precisions(best, Y_test))

    compare("Training three trees, against Omikuji", 3, peer)


@pytest.mark.long
def test_ten_times_the_rows_and_labels(race, report, tmp_path):
    problems = [related_labels(500_000 // share, 100_000 // share) for share in (1, 10)]
    fits = (lambda _, problem=problem: LabelTreeClassifier().fit(*problem) for problem in problems)
    large, small = race(*fits, seeds=3)
    found = [our_memory(*problem, tmp_path / "data") for problem in problems]
    added = [peak - before for before, peak in found]
    note = (
        f"{large.seconds / small.seconds:.1f} times the time ({large.seconds:.1f} s), and "
        f"{added[0] / added[1]:.1f} times the added memory ({added[0] / 1e6:.0f} MB)"
    )
    report("Generated data, against a tenth of it", "500,000 rows, 100,000 labels", None, note)


@pytest.mark.parametrize("threshold", [0.0, 0.01, 0.1])
def test_pruned_one_vs_rest(race, report, packages, threshold, tmp_path):
    X, Y, X_test, Y_test = packages("tags")
    dense = fastsgd.SGDClassifier(random_state=0).fit(X, Y).densify()
    pruned = pickle.loads(pickle.dumps(dense)).sparsify(threshold)
    found = precisions(pruned.top_k(X_test)[0], Y_test)
    ours, theirs = race(
        *(lambda _, model=model: per_row(model.predict, X_test) for model in (pruned, dense)),
        judge=float,
    )
    pruned.save(path := tmp_path / "model", compact=True)
    before, peak = resident_bytes("from fastsgd import load", "model = load(sys.argv[1])", path)
    note = (
        f"{ours.quality * 1e6:.0f} against {theirs.quality * 1e6:.0f} µs; precision "
        f"{percentages(found)}; the file has {path.stat().st_size / 1e6:.1f} MB, "
        f"and loading it takes {(peak - before) / 1e6:.1f} MB"
    )
    group = "A pruned one-vs-rest model of `tags` against the dense one, on one row"
    report(group, f"`sparsify({threshold})`", None, note)
