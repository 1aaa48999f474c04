"""Label trees against napkinXC and Omikuji, with defaults on all sides; and pruned models."""

import os
import pickle
from functools import cache
from pathlib import Path
from time import perf_counter

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

import fastsgd
from bench import workloads
from bench.memory import resident_bytes
from fastsgd import LabelTreeClassifier

TARGETS = ["tags", "team", "depends"]
RANKS = (1, 3, 5)


@pytest.fixture(scope="module")
def packages(pytestconfig):
    if (folder := pytestconfig.getoption("--data")) is None:
        pytest.skip("needs --data")
    return cache(lambda target: workloads.packages(folder, target))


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


def precisions(best, Y):
    hits = np.take_along_axis(Y.toarray() > 0, np.asarray(best), axis=1)
    return np.array([100 * hits[:, :k].mean() for k in RANKS])


def described(seconds, found):
    return f"{seconds:.2f} s, precision {' '.join(f'{each:.1f}' for each in found)}"


def seconds_of(function):
    began = perf_counter()
    function()
    return perf_counter() - began


def per_row(function, X, count=300):
    rows = [X[[k]] for k in range(count)]
    return np.median([seconds_of(lambda row=row: function(row)) for row in rows])


def our_runs(race, packages, target, **params):
    X, Y, X_test, Y_test = packages(target)
    y, found = Y.indices if target == "team" else Y, []

    def judge(model):
        found.append(precisions(model.top_k(X_test)[0], Y_test))
        return found[-1][0]

    (runs,) = race(
        lambda seed: LabelTreeClassifier(random_state=seed, **params).fit(X, y), judge=judge
    )
    return runs.seconds, np.mean(found, axis=0)


def label_lists(Y):
    return [row.tolist() for row in np.split(Y.indices, Y.indptr[1:-1])]


@pytest.mark.parametrize("target", TARGETS)
def test_against_napkinxc(race, report, packages, target, tmp_path):
    """The peer runs once, as it takes up to a minute."""
    from napkinxc.models import PLT

    X, Y, X_test, Y_test = packages(target)
    X, X_test, lists = sp.csr_matrix(X), sp.csr_matrix(X_test), label_lists(Y)
    peer = PLT(str(folder := tmp_path / "peer"), threads=1, seed=0)
    theirs = seconds_of(lambda: peer.fit(X, lists)), precisions(peer.predict(X_test, 5), Y_test)
    ours = our_runs(race, packages, target)
    note = f"{described(*ours)} against {described(*theirs)}"
    report(
        "label tree against napkinXC (target 15x; 20x on depends)",
        target,
        theirs[0] / ours[0],
        note,
    )

    model = LabelTreeClassifier().fit(X, Y)
    if target == "tags":
        f1 = f1_score(Y_test, model.predict(X_test), average="micro")
        report("label tree", "micro-F1 on tags (target 0.60)", None, f"{f1:.3f}")
    if target != "depends":
        return
    sides = model.top_k, lambda rows: peer.predict(rows, 5)
    batch = [seconds_of(lambda side=side: side(X_test)) / X_test.shape[0] for side in sides]
    for case, (a, b) in [
        ("a batch", batch),
        ("one row", [per_row(side, X_test) for side in sides]),
    ]:
        note = f"{a * 1e6:.0f} against {b * 1e6:.0f} us a row"
        report("top_k on depends against napkinXC (target 15x; 10x)", case, b / a, note)
    model.save(path := tmp_path / "model")
    sizes = path.stat().st_size, sum(file.stat().st_size for file in folder.iterdir())
    report("label tree", "file on depends (target half)", None, megabytes(*sizes))


def megabytes(ours, theirs):
    return f"{ours / 1e6:.1f} against {theirs / 1e6:.1f} MB"


def test_memory_against_napkinxc(report, packages, tmp_path):
    X, Y, *_ = packages("depends")
    Path(path := tmp_path / "data").write_bytes(pickle.dumps((sp.csr_matrix(X), Y, label_lists(Y))))
    load = "import pickle; X, Y, lists = pickle.load(open(sys.argv[1], 'rb'))"
    fits = {
        "from fastsgd import LabelTreeClassifier": "LabelTreeClassifier().fit(X, Y)",
        "from napkinxc.models import PLT": "PLT(sys.argv[2], threads=1).fit(X, lists)",
    }
    found = [
        resident_bytes(f"{each}; {load}", fits[each], path, tmp_path / "peer") for each in fits
    ]
    added = megabytes(*(peak - before for before, peak in found))
    note = f"the fit adds {added}; the process peaks at {megabytes(*(peak for _, peak in found))}"
    report("label tree", "memory on depends", None, note)


@pytest.mark.parametrize("target", TARGETS)
def test_against_omikuji(race, report, packages, target, tmp_path):
    """The peer trains only from a file, whose parsing is about 1% of its time."""
    from omikuji import Model

    X, Y, X_test, Y_test = packages(target)

    def pairs(X):
        return (
            list(zip(row.indices.tolist(), row.data.tolist(), strict=True))
            for row in sp.csr_matrix(X)
        )

    with open(path := tmp_path / "rows.txt", "w") as file:
        print(*X.shape, Y.shape[1], file=file)
        for labels, row in zip(label_lists(Y), pairs(X), strict=True):
            print(",".join(map(str, labels)), *(f"{at}:{x:.7g}" for at, x in row), file=file)
    began = perf_counter()
    peer = Model.train_on_data(os.fspath(path), Model.default_hyper_param(), n_threads=1)
    seconds = perf_counter() - began
    best = [[label for label, _ in peer.predict(row, top_k=5)] for row in pairs(X_test)]
    ours = our_runs(race, packages, target, n_trees=3)
    note = f"{described(*ours)} against {described(seconds, precisions(best, Y_test))}"
    report("three label trees against Omikuji (target 8x)", target, seconds / ours[0], note)


@pytest.mark.parametrize("target", TARGETS)
def test_two_threads(race, report, packages, target):
    X, Y, *_ = packages(target)
    two, one = race(*(lambda _, n=n: LabelTreeClassifier(n_jobs=n).fit(X, Y) for n in (2, 1)))
    note = f"{two.seconds:.2f} against {one.seconds:.2f} s"
    report("label tree, n_jobs=2 against 1 (target 1.7x)", target, one.seconds / two.seconds, note)


def test_ten_times_the_rows_and_labels(race, report, tmp_path):
    problems, added = [related_labels(500_000 // share, 100_000 // share) for share in (1, 10)], []
    fits = (lambda _, problem=problem: LabelTreeClassifier().fit(*problem) for problem in problems)
    large, small = race(*fits, seeds=3)
    load = "import pickle, fastsgd; model = fastsgd.LabelTreeClassifier()"
    load += "; X, Y = pickle.load(open(sys.argv[1], 'rb'))"
    for problem in problems:
        Path(path := tmp_path / "data").write_bytes(pickle.dumps(problem, 5))
        before, peak = resident_bytes(load, "model.fit(X, Y)", path)
        added.append(peak - before)
    note = (
        f"{large.seconds / small.seconds:.1f} times the time ({large.seconds:.1f} s) and "
        f"{added[0] / added[1]:.1f} times the memory ({added[0] / 1e6:.0f} MB); targets 16 and 12"
    )
    report("label tree", "100,000 labels against 10,000", None, note)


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
        f"{ours.quality * 1e6:.0f} against {theirs.quality * 1e6:.0f} us; precision "
        f"{found.round(1)}; loading takes {megabytes(peak - before, path.stat().st_size)} of file"
    )
    group = "one row of tags, pruned against dense (target 1x)"
    report(group, f"sparsify({threshold})", theirs.quality / ours.quality, note)
