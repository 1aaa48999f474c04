"""Reading svmlight text, and the way from it to a saved logistic model of 5 epochs.

`train` runs on two cores, as Vowpal Wabbit does, and neither time includes imports. Vowpal
Wabbit's rule is AdaGrad at a rate of 0.5 with no penalty. The streams read newswire in float64
from the system's page cache; beyond that cache, the disk sets the pace.
"""

import re
import shutil
from statistics import median

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.metrics import log_loss

import fastsgd
from bench.memory import resident_bytes
from bench.workloads import CACHE, GENERATED, generated
from fastsgd.cli import main
from fastsgd.io._atomic import atomic_write

ALPHA = 1e-5
OUR_RULE = ["--alpha", ALPHA]
# Vowpal Wabbit's defaults: AdaGrad steps at a rate of 0.5, and no penalty.
ITS_RULE = ["--penalty", "none", "--set", "learning_rate=adagrad", "--set", "eta0=0.5"]


def test_load(race, report, data, tmp_path):
    path = tmp_path / "imdb.svm"
    X, y = data("imdb-tfidf", part="all")
    dump_svmlight_file(X.astype(float), y, str(path))
    one, two, peer = race(
        lambda _: fastsgd.load_svmlight(path),
        lambda _: fastsgd.load_svmlight(path, n_jobs=2),
        lambda _: load_svmlight_file(str(path)),
    )
    X, y = fastsgd.load_svmlight(path)
    result = sum(array.nbytes for array in (X.data, X.indices, X.indptr, y))
    group = f"`load_svmlight` on imdb, {path.stat().st_size / 1e6:.0f} MB, against scikit-learn's"
    for jobs, runs in ((1, one), (2, two)):
        before, peak = resident_bytes(
            "from fastsgd import load_svmlight", f"load_svmlight(sys.argv[1], n_jobs={jobs})", path
        )
        note = f"{runs.seconds:.3f} s against {peer.seconds:.3f} s"
        note += f"; peak memory {(peak - before) / result:.2f} times the result"
        report(group, f"n_jobs={jobs}", peer.seconds / runs.seconds, note)


def write_both_formats(X, y, stem):
    """The same digits, as svmlight text and as Vowpal Wabbit's, which has a bar after the label."""
    ours, theirs = stem.with_suffix(".svm"), stem.with_suffix(".vw")
    fastsgd.dump_svmlight(X, y, ours)
    theirs.write_bytes(re.sub(rb"(?m)^(\S+)", rb"\1 |", ours.read_bytes()))
    return ours, theirs


def test_text_to_model(race, report, data, tmp_path):
    vowpalwabbit = pytest.importorskip("vowpalwabbit")
    (X, y), (X_test, y_test) = data("imdb-tfidf"), data("imdb-tfidf", part="test")
    text, vw_text = write_both_formats(X, np.where(y > 0, 1, -1), tmp_path / "train")
    _, vw_test = write_both_formats(X_test, np.where(y_test > 0, 1, -1), tmp_path / "test")

    def vw(*arguments):
        """Given a data file, the constructor runs the native driver through all the passes."""
        vowpalwabbit.Workspace(arg_list=["--quiet", *map(str, arguments)]).finish()

    def peer(seed):
        model = tmp_path / "model.vw"
        vw("-d", vw_text, "-c", "-k", "--passes", 5, "--holdout_off", "-f", model,
           "--loss_function", "logistic")  # fmt: skip
        return model

    def command(name, *options):
        def train(seed):
            model, cache = tmp_path / name, ["--cache-dir", tmp_path / f"cache{seed}"]
            arguments = ["train", text, "-o", model, "--jobs", 2, "--seed", seed, "--epochs", 5]
            arguments += ["--zero-based", "--n-features", X.shape[1], *options]
            assert main([*map(str, arguments + cache * ("--stream" in options))]) == 0
            return model

        return train

    def test_loss(model):
        if model.suffix != ".vw":
            return log_loss(y_test, fastsgd.load(model).predict_proba(X_test))
        vw("-d", vw_test, "-t", "-i", model, "-p", tmp_path / "scores")
        margins = np.where(y_test > 0, 1, -1) * np.loadtxt(tmp_path / "scores")
        return np.logaddexp(0, -margins).mean()

    command("warm-up")(0)  # Imports are left out on both sides.
    cases = {
        "its rule": command("loaded", *ITS_RULE),
        "its rule, `--stream`": command("streamed", "--stream", *ITS_RULE),
        f"our rule, alpha {ALPHA}": command("auto", *OUR_RULE),
    }
    *ours, theirs = race(*cases.values(), peer, judge=test_loss)
    size = text.stat().st_size / 1e6
    group = f"`fastsgd train` on imdb, {size:.0f} MB, against Vowpal Wabbit"
    for case, runs in zip(cases, ours, strict=True):
        note = f"{runs.seconds:.2f} s against {theirs.seconds:.2f} s; "
        note += f"test loss {runs.quality:.4f} against {theirs.quality:.4f}"
        report(group, case, theirs.seconds / runs.seconds, note)


def newswire_text(n_rows):
    """The generated rows, repeated as often as it takes. The file is kept for the next run."""
    path = CACHE / f"newswire-{n_rows}.svm"
    if not path.exists():
        X, y = generated("newswire")
        with atomic_write(path) as file:
            for start in np.arange(0, n_rows, 50_000) % GENERATED["newswire"].rows:
                fastsgd.dump_svmlight(X[start : start + 50_000], y[start : start + 50_000], file)
    return path


@pytest.fixture
def cache_dir(tmp_path):
    yield tmp_path / "cache"
    shutil.rmtree(tmp_path / "cache")


@pytest.mark.parametrize("n_rows", [100_000, 1_000_000])
def test_stream_memory(report, n_rows, cache_dir, tmp_path):
    text = newswire_text(n_rows)
    arguments = ["train", text, "-o", tmp_path / "model", "--stream", "--cache-dir", cache_dir]
    arguments += ["--jobs", 2, "--epochs", 5, *OUR_RULE]
    _, peak = resident_bytes("from fastsgd.cli import main", "assert not main()", *arguments)
    case = f"{n_rows:,} rows, {text.stat().st_size / 1e9:.2f} GB"
    report("Peak memory of `train --stream`", case, None, f"{peak / 1e6:.0f} MB resident")


@pytest.mark.parametrize("jobs", [1, 2])
def test_cached_epochs(race, report, jobs, cache_dir):
    text = newswire_text(1_000_000)
    X, y = fastsgd.load_svmlight(text, n_jobs=2)
    # With `average`, a fit in memory takes a stream's steps too, and not the cheaper dual ones.
    settings = {"alpha": ALPHA, "max_iter": 3, "tol": None, "n_jobs": jobs, "average": True}

    def model(seed):
        return fastsgd.SGDClassifier("log_loss", random_state=seed, **settings)

    streamed, loaded = race(
        lambda seed: fastsgd.fit_stream(model(seed), text, cache_dir=cache_dir),
        lambda seed: model(seed).fit(X, y),
        judge=lambda fitted: (median(fitted.history_["seconds"]), fitted.objective(X, y)),
    )
    (ours, objective), (theirs, best) = (np.median(r.qualities, axis=0) for r in (streamed, loaded))
    note = f"{ours:.3f} s against {theirs:.3f} s: {ours / theirs:.2f} times the time"
    note += f"; objective {objective / best - 1:+.2%}"
    report("An averaged epoch from the cache against one in memory", f"n_jobs={jobs}", None, note)
