import gzip
import io
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone

import fastsgd
from fastsgd import SGDClassifier, SGDRegressor, dump_svmlight, fit_stream, load_svmlight
from fastsgd.datasets import make_sparse_classification, make_sparse_regression
from fastsgd.estimators.attributes import fitted_of
from fastsgd.fitting import checkpoint, stream
from fastsgd.io import _cache, _cache_folder
from fastsgd.solvers.sgd import replicas
from tests.model_files import scores
from tests.samples import assert_same_model

FEW = {"max_iter": 3, "tol": None, "random_state": 0}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch, tmp_path):
    """A few thousand rows then make several blocks, and keep two threads busy."""
    monkeypatch.setattr(_cache, "CHUNK_SIZE", 256)
    monkeypatch.setattr(stream, "CHUNKS_PER_BLOCK", 32)
    monkeypatch.setattr(replicas, "WORK_PER_THREAD", 1000)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))


@pytest.fixture
def write(tmp_path):
    def dump(X, y, name="train.svm", **options):
        dump_svmlight(X, y, tmp_path / name, **options)
        return tmp_path / name

    return dump


def classes(n_rows=4000, n_classes=2, n_columns=200):
    return make_sparse_classification(
        n_rows, n_columns, nonzeros_per_row=12, n_classes=n_classes, dtype=float, random_state=0
    )


@pytest.fixture
def parses(monkeypatch):
    """Grows by one whenever text is parsed."""
    calls, build = [], _cache_folder._build
    monkeypatch.setattr(_cache_folder, "_build", lambda *a: calls.append(1) or build(*a))
    return calls


@pytest.mark.parametrize(
    "model",
    [
        SGDClassifier("log_loss", penalty="elasticnet"),
        SGDClassifier(learning_rate="optimal", average=True, class_weight="balanced"),
        SGDClassifier("log_loss", multi_class="multinomial", class_weight={0: 0, 1: 3}),
        SGDRegressor("huber"),
        SGDRegressor(learning_rate="invscaling", penalty="l1"),
        fastsgd.PolynomialClassifier(n_buckets=999),
        fastsgd.FMRegressor(n_factors=4),
    ],
    ids=str,
)
@pytest.mark.parametrize("zero_based", [True, False])
def test_unshuffled_stream_is_fit(model, zero_based, write):
    X, y = classes(n_classes=3)
    X.data[::50] = 0
    path = write(X, y, zero_based=zero_based)
    model = clone(model).set_params(shuffle=False, **FEW)
    expected = clone(model).fit(*load_svmlight(path))
    assert fit_stream(model, path) is model
    np.testing.assert_allclose(scores(model, X), scores(expected, X), rtol=1e-7, atol=1e-7)
    np.testing.assert_allclose(model.history_["objective"], expected.history_["objective"])
    assert (model.t_, model.n_iter_, fitted_of(model).schema.zero_based) == (
        expected.t_,
        3,
        zero_based,
    )


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("rule", ["auto", "optimal"])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_sorted_file_trains_as_well_as_shuffled_rows(n_classes, rule, jobs, write):
    X, y = classes(12_000, n_classes)
    order = np.argsort(y, kind="stable")
    model = SGDClassifier("log_loss", learning_rate=rule, alpha=1e-3, n_jobs=jobs, **FEW)
    expected = clone(model).fit(X, y).objective(X, y)
    path = write(X[order], y[order])
    assert fit_stream(model, path).objective(X, y) < 1.005 * expected
    assert model.t_ == 3 * len(y) + 1
    assert fit_stream(model.set_params(shuffle=False), path).objective(X, y) > 1.02 * expected


def test_sorted_regression_targets(write, monkeypatch):
    monkeypatch.setattr("fastsgd.fitting.stream.SAMPLED_TARGETS", 100)
    monkeypatch.setattr(_cache, "_PIECE_BYTES", 4096)
    X, y = make_sparse_regression(4000, 200, dtype=float, random_state=0)
    order, y = np.argsort(y), y + 1e4
    model = fit_stream(SGDRegressor(**FEW), write(X[order], y[order]))
    assert model.objective(X, y) < 1.02 * clone(model).fit(X, y).objective(X, y)


@pytest.mark.parametrize("n_chunks", [1, 32, 33, 1000])
def test_blocks_take_each_chunk_once_and_evenly(n_chunks):
    hands = stream.deal(n_chunks, np.random.default_rng(0))
    assert sorted(np.concatenate(hands)) == list(range(n_chunks))
    assert all(0 < len(hand) <= 32 and (np.diff(hand) < 2 * len(hands)).all() for hand in hands)


def test_any_sources_of_the_same_rows_give_one_model(write, tmp_path):
    X, y = classes()
    path = write(X, y)
    expected = fit_stream(SGDClassifier(**FEW), path)
    parts = [write(X[:999], y[:999], "a.svm.gz"), str(write(X[999:], y[999:], "b.svm"))]
    for sources in (parts, iter(parts), io.BytesIO(path.read_bytes())):
        assert_same_model(fit_stream(SGDClassifier(**FEW), sources), expected)
    assert len(os.listdir(tmp_path / "home" / "fastsgd")) == 2  # The open file left nothing.
    narrow = fit_stream(SGDClassifier(**FEW), path, dtype=np.float32, n_features=250)
    assert (narrow.coef_.dtype, narrow.coef_.shape) == (np.float32, (1, 250))
    np.testing.assert_allclose(narrow.coef_[:, :200], expected.coef_, atol=0.3)


def test_files_share_one_base_and_width(tmp_path):
    (tmp_path / "a").write_text("1 1:1\n-1 2:1\n")
    (tmp_path / "b").write_text("1 0:1\n-1 5:1\n1\n")
    model = fit_stream(SGDClassifier(**FEW), [tmp_path / "a", tmp_path / "b"])
    assert np.sign(model.coef_[0]).tolist() == [1, 1, -1, 0, 0, -1]


def test_cache_is_reused_until_something_changes(write, parses, tmp_path):
    X, y = classes(500)
    path, cache = write(X, y), tmp_path / "cache"

    def fit(**options):
        return fit_stream(SGDClassifier(**FEW), path, cache_dir=cache, **options)

    first = fit()
    assert_same_model(fit(), first)
    assert len(parses) == 1
    for name, damage in [("values", b"x"), ("columns", b"\xff" * 4), ("index", b"x" * 99)]:
        with open(next(cache.glob(f"*/{name}")), "r+b") as file:
            file.write(damage)
        assert_same_model(fit(), first)
    os.truncate(next(cache.glob("*/headers")), 16)
    assert_same_model(fit(), first)
    assert len(parses) == 5

    before = path.stat()  # The same size, and the same date.
    path.write_bytes(
        b"".join(b"%d" % (s[:1] == b"0") + s[1:] for s in io.BytesIO(path.read_bytes()))
    )
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (fit().predict(X) != first.predict(X)).mean() > 0.95
    assert fit(n_features=300).n_features_in_ == 300
    assert len(parses) == 7
    assert len(os.listdir(cache)) == 1


def test_memory_does_not_follow_the_rows(write, monkeypatch):
    monkeypatch.setattr(_cache, "CHUNK_SIZE", 2048)
    monkeypatch.setattr(_cache, "_PIECE_BYTES", 1 << 16)
    monkeypatch.setattr("fastsgd.io._lines.BLOCK_BYTES", 1 << 16)
    path, peaks = write(*classes(10_000)), []
    for copies in (1, 10):
        model = SGDClassifier(early_stopping=True, max_iter=1, tol=None, validation_fraction=0.5)
        tracemalloc.start()
        fit_stream(model, [path] * copies)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_held_out_rows_are_scored_and_never_trained_on(write):
    X, y = sp.eye_array(3000, format="csr"), np.arange(3000) // 1500
    model = SGDClassifier("log_loss", early_stopping=True, random_state=0)
    held = fit_stream(model, write(X, y)).coef_[0] == 0
    assert (held.sum(), held[:1500].sum()) == (300, 150)
    assert max(model.history_["validation_score"]) == model.score(X[held], y[held])


def test_given_validation_and_warm_start(write):
    X, y = classes()
    path = write(X[:3000], y[:3000])
    model = SGDClassifier("log_loss", warm_start=True, shuffle=False, **FEW)
    expected = clone(model).fit(X[:3000], y[:3000]).fit(X[:3000], y[:3000])
    fit_stream(model, path, n_features=200)
    fit_stream(model, path, n_features=200, X_val=X[3000:], y_val=y[3000:])
    assert_same_model(model, expected, 1e-9)
    assert model.history_["validation_score"][-1] == model.score(X[3000:], y[3000:])


@pytest.mark.parametrize(
    "model",
    [
        SGDClassifier("log_loss", penalty="l1", max_iter=3, tol=None, n_jobs=2),
        SGDClassifier(learning_rate="adaptive", average=True, n_iter_no_change=1, tol=0.5),
        SGDClassifier(early_stopping=True, n_iter_no_change=2),
        SGDRegressor(stopping="weights", tol=0.1, n_iter_no_change=2, sampling="uniform"),
        fastsgd.FMClassifier(n_factors=3, early_stopping=True, n_iter_no_change=1, n_jobs=2),
        fastsgd.PolynomialRegressor(n_buckets=99, max_iter=2, tol=None),
    ],
    ids=str,
)
def test_resuming_from_any_checkpoint_gives_the_unbroken_fit(model, write, tmp_path, monkeypatch):
    path, saved, copies = write(*classes(2500, n_columns=50)), tmp_path / "checkpoint", []
    write_if_due = checkpoint.Checkpoint.write_if_due

    def write_and_copy(self, course):
        write_if_due(self, course)
        copies.append(saved.read_bytes())

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "SECONDS_APART", 0)
        patch.setattr(checkpoint.Checkpoint, "write_if_due", write_and_copy)
        expected = fit_stream(clone(model), path, checkpoint=saved, resume=True)
    assert len(copies) > expected.n_iter_
    for contents in (copies[0], copies[len(copies) // 2], copies[-2], copies[-1]):
        saved.write_bytes(contents)
        assert fastsgd.load(saved).n_features_in_ == 50
        resumed = fit_stream(clone(model), path, checkpoint=saved, resume=True)
        assert_same_model(resumed, expected)
        for name in ("objective", "validation_score"):
            assert resumed.history_[name] == expected.history_[name]


def test_resume_extends_a_fit_and_refuses_another(write, tmp_path):
    X, y = classes(500)
    path, saved = write(X, y), tmp_path / "checkpoint"

    def resume(model, source=path, **options):
        return fit_stream(model, source, checkpoint=saved, resume=True, **options)

    resume(SGDClassifier(**FEW))
    longer = SGDClassifier(**FEW).set_params(max_iter=5)
    moved = shutil.copy(path, tmp_path / "moved")
    assert_same_model(resume(clone(longer), moved), fit_stream(clone(longer), path))
    before = saved.read_bytes()
    with pytest.raises(ValueError, match=r"trained with alpha=0\.0001, not 1"):
        resume(SGDClassifier(alpha=1, **FEW))
    with pytest.raises(ValueError, match="holds SGDClassifier, not SGDRegressor"):
        resume(SGDRegressor(**FEW))
    with pytest.raises(ValueError, match="other data"):
        resume(longer, write(X, y[::-1], "other"))
    with pytest.raises(ValueError, match="other data"):
        resume(longer, X_val=X[:, : fastsgd.load(saved).n_features_in_], y_val=y)
    assert saved.read_bytes() == before
    fastsgd.load(saved).save(saved)
    with pytest.raises(ValueError, match="not a checkpoint"):
        resume(longer)


def test_kill_and_resume(write, tmp_path):
    path, saved = write(*classes()), tmp_path / "checkpoint"
    command = [sys.executable, "-m", "fastsgd", "train", path, "-o", tmp_path / "model", "--stream"]
    command += ["--seed", "0"]
    keeping = ["--checkpoint", saved, "--resume"]
    with subprocess.Popen([*command, *keeping, "--epochs", "1000000"]) as process:
        while not saved.exists() and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.05)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    epochs = fastsgd.load(saved).n_iter_ + 2
    subprocess.run([*command, *keeping, "--epochs", str(epochs)], check=True)
    resumed = fastsgd.load(tmp_path / "model")
    with pytest.MonkeyPatch.context() as patch:  # The blocks of the other process.
        patch.setattr(stream, "CHUNKS_PER_BLOCK", 256)
        assert_same_model(resumed, fit_stream(clone(resumed), path))
    assert resumed.n_iter_ == epochs


@pytest.mark.parametrize(
    ("model", "text", "options", "message"),
    [
        (SGDClassifier(), "# nothing\n", {}, "no rows in .*bad.svm"),
        (SGDClassifier(), "1 1:1\n0 1:0,5\n", {}, "bad.svm, line 2: '1:0,5'"),
        (SGDClassifier(), "1 1:1\n0 4000000000:1\n", {}, "line 2.*hashing"),
        (SGDClassifier(), "1 0:1\n0 1:1\n", {"zero_based": False}, "line 1.*column 0"),
        (SGDClassifier(), "1 0:1\n0 2:1\n", {"n_features": 2}, "line 2.*n_features=2"),
        (SGDClassifier(), "1 1:1\n1 2:1\n", {}, "At least 2 classes"),
        (SGDClassifier(), "1 1:1\n0.5 2:1\n", {}, "row 1 has the label 0.5"),
        (SGDClassifier(class_weight={0: 0}), "1 1:1\n0 2:1\n", {}, "only 1 class has any weight"),
        (SGDRegressor("poisson"), "1 1:1\n-1 2:1\n", {}, "row 1 is negative"),
        (SGDRegressor(early_stopping=True), "1 1:1\n", {}, "leaves no rows"),
        (SGDRegressor(learning_rate="constant", eta0=9), "1 1:9\n2 1:-9\n" * 99, {}, "diverged"),
        (SGDRegressor(), "1 1:1\n", {"resume": True}, "needs the checkpoint"),
        (SGDRegressor(), "1 1:1\n", {"dtype": int}, "float32 or float64"),
    ],
)
def test_bad_input_leaves_the_old_model(model, text, options, message, tmp_path):
    (tmp_path / "bad.svm").write_text(text)
    model = clone(model)
    model.coef_ = [[7.0]]
    with pytest.raises(ValueError, match=message):
        fit_stream(model, tmp_path / "bad.svm", **options)
    assert model.coef_.item() == 7


def test_other_refusals(write, tmp_path):
    path = write(*classes(2000))
    for model in (fastsgd.LinearClassifier(), fastsgd.KernelClassifier()):
        with pytest.raises(TypeError, match="needs all its rows in memory"):
            fit_stream(model, path)
    with pytest.raises(ValueError, match="named twice"):
        fit_stream(SGDClassifier(), path, checkpoint=path)
    with pytest.raises(FileNotFoundError, match="absent"):
        fit_stream(SGDClassifier(), path, checkpoint=tmp_path / "absent" / "checkpoint")
    (tmp_path / "cut.gz").write_bytes(gzip.compress(path.read_bytes())[:-999])
    with pytest.raises(ValueError, match="truncated"):
        fit_stream(SGDClassifier(), [path, tmp_path / "cut.gz"], cache_dir=tmp_path / "cache")
    assert [file.name for file in (tmp_path / "cache").glob("*/*")] == ["lock"]


def years(n_rows=3000):
    X = np.random.default_rng(0).normal([2000, 0, 40], [10, 1, 2], (n_rows, 3))
    return X, (X - X.mean(axis=0)) @ [0.1, 1, 0.5]


@pytest.mark.parametrize("class_weight", [None, {0: 0}])
def test_a_stream_centres_as_fit_does(class_weight, write):
    X, y = years()
    y = np.digitize(y, [-1, 1])
    model = SGDClassifier("log_loss", shuffle=False, class_weight=class_weight, **FEW)
    expected = clone(model).fit(X, y)
    assert_same_model(fit_stream(model, write(X, y)), expected, 1e-7)
    assert model.score(X[y > 0], y[y > 0]) > 0.85


@pytest.mark.parametrize("early_stopping", [False, True])
def test_a_centred_stream_resumes(early_stopping, write, tmp_path):
    X, y = years()
    path, saved = write(X, y), tmp_path / "checkpoint"
    model = SGDRegressor(early_stopping=early_stopping, **FEW)
    fit_stream(clone(model).set_params(max_iter=1), path, checkpoint=saved)
    assert fastsgd.load(saved).partial_fit(X[:9], y[:9]).score(X, y) > 0.99
    resumed = fit_stream(clone(model), path, checkpoint=saved, resume=True)
    assert_same_model(resumed, fit_stream(model, path))


def test_multilabel_stream_is_fit(write, tmp_path, parses):
    X, y = classes(n_classes=4)
    flags = np.c_[y == 0, y < 2, y > 9, y == 3].astype(np.uint8)
    path = write(X, flags, multilabel=True)
    model = SGDClassifier("log_loss", shuffle=False, **FEW)
    held = {"X_val": X[:99], "y_val": flags[:99]}
    expected = clone(model).fit(X, flags, **held)
    for options in ({}, {"checkpoint": tmp_path / "checkpoint"}):
        fit_stream(model, path, multilabel=True, **held, **options)
        assert_same_model(model, expected, 1e-7)
    assert len(parses) == 1
    assert model.history_["validation_score"] == expected.history_["validation_score"]
    np.testing.assert_array_equal(model.predict(X), expected.predict(X))
    stopped = fit_stream(SGDClassifier(early_stopping=True), path, multilabel=True)
    assert stopped.score(X, flags) > 0.4
    with pytest.raises(ValueError, match="needs a classifier"):
        fit_stream(SGDRegressor(), path, multilabel=True)
    with pytest.raises(ValueError, match=r"whole numbers from 0 to 65535, not -1"):
        fit_stream(model, io.BytesIO(b"1,-1 1:1\n"), multilabel=True)


@pytest.mark.parametrize("name", ["headers", "columns", "values"])
def test_a_cache_that_changes_during_the_fit_is_an_error(name, write, tmp_path, monkeypatch):
    calibrate = stream.StreamSource.calibrate

    def meddle(*arguments):
        found = calibrate(*arguments)
        time.sleep(0.02)  # A file's clock ticks coarsely.
        with open(next(tmp_path.glob(f"cache/*/{name}")), "r+b") as file:
            file.write(b"\7")
        return found

    monkeypatch.setattr(stream.StreamSource, "calibrate", meddle)
    with pytest.raises(OSError, match=f"/{name} was changed"):
        fit_stream(SGDClassifier(**FEW), write(*classes()), cache_dir=tmp_path / "cache")
