import contextlib
import io
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import huber
from sklearn import metrics
from sklearn.base import is_classifier

import fastsgd
from fastsgd.cli import arguments, demo
from fastsgd.fitting.textbook import MODELS
from tests.model_files import problem
from tests.samples import assert_same_model

COMMAND = [sys.executable, "-m", "fastsgd"]
X, y = problem("two", n_rows=200)
_, amounts = problem("numbers", n_rows=200)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHONPATH", str(Path(fastsgd.__file__).parent.parent))
    fastsgd.dump_svmlight(X, y, "two.svm")
    fastsgd.dump_svmlight(X, amounts, "amounts.svm")


def numbers(result):
    return np.loadtxt(io.StringIO(result.out), ndmin=1)


def save_npz(name, X, **arrays):
    sp.save_npz(name, X)
    with np.load(name) as matrix:
        np.savez(name, **dict(matrix), **arrays)


def test_train_predict_evaluate_inspect(run):
    assert run("train two.svm -o m --seed 3") == (0, "", "")
    expected = fastsgd.SGDClassifier("log_loss", random_state=3).fit(X, y)
    assert_same_model(fastsgd.load("m"), expected)
    assert run("predict m two.svm") == (0, "".join(f"{k}\n" for k in expected.predict(X)), "")
    chances = expected.predict_proba(X)
    np.testing.assert_array_equal(numbers(run("predict m two.svm --proba")), chances)
    lines = run("predict m two.svm --proba --json").out.splitlines()
    assert list(map(json.loads, lines)) == chances.tolist()
    assert json.loads(run("evaluate m two.svm --json").out) == pytest.approx(
        {
            "rows": 200,
            "accuracy": expected.score(X, y),
            "log_loss": metrics.log_loss(y, chances),
            "loss": metrics.log_loss(y, chances),
            "auc": metrics.roc_auc_score(y, chances[:, 1]),
        }
    )
    assert f"accuracy  {expected.score(X, y):g}\n" in run("evaluate m two.svm").out
    facts = json.loads(run("inspect m --json").out)
    assert (facts["classes"], facts["n_features"], facts["zero_based"]) == ([0, 1], 6, True)
    assert facts["parameters"] == expected.get_params()
    assert next(iter(facts["largest_weights"].items())) == ("0", expected.coef_[0, 0])


def test_help_names_the_models_of_make_model():
    assert {*arguments.LINEAR_MODELS, *arguments.KERNEL_MODELS} == set(MODELS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("options", "kind"),
    [
        *[(name, "SGD") for name in arguments.LINEAR_MODELS],
        *[(name, "Kernel") for name in arguments.KERNEL_MODELS],
        ("lasso --solver auto", "Linear"),
        ("svm --set solver=sdca", "Linear"),
        ("polynomial --task classify", "Polynomial"),
        ("polynomial --task regress --stream", "Polynomial"),
        ("fm --task classify --stream --compact", "FM"),
        ("fm --task regress --epochs 9", "FM"),
    ],
)
def test_every_model(options, kind, run):
    line = f"train two.svm -o m --seed 0 --valid two.svm --json --model {options}"
    summary, model = json.loads(run(line).out), fastsgd.load("m")
    assert summary["estimator"] == type(model).__name__
    assert summary["estimator"].startswith(kind)
    if named := MODELS.get(options.split()[0]):
        kept = {"loss", "penalty", "learning_rate", "eta0"} & vars(named).keys()
        assert model.get_params().items() >= {name: vars(named)[name] for name in kept}.items()
    score = summary["validation"]["accuracy" if is_classifier(model) else "r2"]
    assert score == pytest.approx(model.score(X, y))
    assert score > (0.55 if is_classifier(model) else 0.1)
    np.testing.assert_allclose(numbers(run("predict m two.svm")), model.predict(X), rtol=1e-12)
    assert type(model).__name__ in run("inspect m").out


@pytest.mark.parametrize("stream", ["", " --stream"])
def test_options_reach_the_estimator(stream, run):
    run(
        "train amounts.svm -o m --model ridge --loss huber --penalty none --alpha 0.5 --epochs 7 "
        "--jobs 2 --seed 1 --set average=true --set epsilon=2 --set learning_rate=adagrad "
        f"--valid amounts.svm --plot curve.png --n-features 9 --dtype float32{stream}"
    )
    model = fastsgd.load("m")
    expected = fastsgd.SGDRegressor("huber", penalty=None, alpha=0.5, max_iter=7, tol=None)
    expected.set_params(n_jobs=2, random_state=1, average=True, epsilon=2, learning_rate="adagrad")
    assert model.get_params() == expected.get_params()
    assert (model.coef_.shape, model.coef_.dtype) == ((9,), np.float32)
    assert len(model.history_["validation_score"]) == 7
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    guess = numbers(run("predict m amounts.svm"))
    assert json.loads(run("evaluate m amounts.svm --json").out) == pytest.approx(
        {
            "rows": 200,
            "rmse": metrics.root_mean_squared_error(amounts, guess),
            "mae": metrics.mean_absolute_error(amounts, guess),
            "r2": metrics.r2_score(amounts, guess),
            "loss": huber(2, amounts - guess).mean(),
        }
    )


def test_the_task_alone_picks_a_model(run):
    run("train amounts.svm -o m --task regress --seed 0")
    assert_same_model(fastsgd.load("m"), fastsgd.SGDRegressor(random_state=0).fit(X, amounts))


def test_alpha_without_a_penalty_warns(run):
    line = "train two.svm -o m --epochs 3 --model logistic_regression --alpha 0.1"
    assert "warning: alpha is ignored" in run(line).err
    assert run(f"{line} --penalty l1").err == run(f"{line} --set learning_rate=optimal").err == ""


def test_every_kind_of_data_gives_one_model(run):
    run("train two.svm -o expected --seed 0")
    fastsgd.dump_svmlight(X[:50], y[:50], "début.gz")
    fastsgd.dump_svmlight(X[50:], y[50:], "rest.svm.xz")
    fastsgd.dump_svmlight(X, y, "from1.svm", zero_based=False)
    save_npz("a.npz", X[:50].tocsc(), y=y[:50])
    save_npz("b.npz", X[50:], y=y[50:])
    text = Path("two.svm").read_bytes()
    for data in ("début.gz rest.svm.xz", "-", "from1.svm --no-zero-based", "a.npz b.npz"):
        run(f"train {data} -o m --seed 0", text)
        assert_same_model(fastsgd.load("m"), fastsgd.load("expected"))
        assert run(f"predict expected {data}", text) == run("predict expected two.svm")


@pytest.mark.parametrize("stream", ["", " --stream"])
def test_base_and_width_come_from_the_model(stream, run):
    run(f"train - -o m --model ridge{stream}", b"5 0:1\n1 1:1\n9 2:1\n" * 9)
    expected = fastsgd.load("m").predict([[0, 1, 0], [0, 0, 2]])
    np.testing.assert_array_equal(numbers(run("predict m -", b"0 1:1\n0 2:2\n")), expected)
    result = run("predict m -", b"0 1:1 3:1 2000000000:1\n0 2:2 3:5\n" * 50_000)
    np.testing.assert_array_equal(numbers(result)[-2:], expected)
    assert result.err == (
        "fastsgd: warning: -: ignored 2 columns unseen in training, with 150,000 values.\n"
    )

    run(f"train - -o m --model ridge{stream}", b"1 1:1\n9 2:1\n" * 9)
    result = run("predict m -", b"0 0:7 1:1\n")
    assert numbers(result) == fastsgd.load("m").predict([[1, 0]])
    assert "Column 0 is among them" in result.err
    fastsgd.load("m").fit(X, y).save("m")
    assert json.loads(run("inspect m --json").out)["zero_based"] is None


def test_model_from_python_never_guesses_the_base(run):
    model = fastsgd.SGDClassifier().fit(X, np.array(["no", "two\nlines"])[y])
    model.save("m")
    assert "Pass --zero-based or --no-zero-based" in run("predict m -", b"0 1:9\n", 1).err
    assert run("predict m - --no-zero-based", b"0 1:9\n").out == "two\\nlines\n"
    assert run("predict m - --json", b"0 0:9\n0 0:-9\n").out == '"two\\nlines"\n"no"\n'
    assert "200 of 200 rows have a label that is not among" in run("evaluate m two.svm").err


def test_multilabel(run):
    text = b"0,2 1:1\n1 2:1\n 3:1\n" * 20
    assert "train with --multilabel" in run("train - -o m", text, status=1).err
    run("train - -o m --multilabel", text)
    assert run("predict m -", text).out.startswith("0,2\n1\n\n")
    scores = json.loads(run("evaluate m - --json", text).out)
    assert (scores["rows"], scores["accuracy"]) == (60, 1)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("train two.svm", 2, "-o/--output"),
        ("train two.svm -o m --model nope", 2, "logistic_ridge"),
        ("train two.svm -o m --model fm", 2, "needs --task"),
        ("train two.svm -o m --model kernel_svm --stream", 2, "cannot --stream"),
        ("train two.svm -o m --solver auto --stream", 2, "cannot --stream"),
        ("train two.svm -o m --model perceptron --solver auto", 2, "takes no --solver"),
        ("train two.svm -o m --checkpoint c", 2, "--checkpoint needs --stream"),
        ("train two.svm -o m --stream --resume", 2, "--resume needs --checkpoint"),
        ("train two.svm -o m --set alpha", 2, "NAME=VALUE"),
        ("train absent -o m --set depth=3", 1, "no parameter 'depth'"),
        ("train absent -o m --set bounds=(0,1)", 1, "needs --solver"),
        ("train absent -o m --alpha -1", 1, "'alpha' parameter"),
        ("train absent -o m --model svm --task regress", 1, "can only classify"),
        ("train absent -o m --plot curve.txt", 1, "--plot must name"),
        ("train absent -o nowhere/m", 1, "nowhere/m: No such file"),
        ("train absent -o .", 1, "Is a directory"),
        ("train two.svm absent\nname -o m", 1, "absent name: No such file"),
        ("train two.svm -o two.svm", 1, "named twice"),
        ("train two.svm -o m --stream --checkpoint m", 1, "named twice"),
        ("train amounts.svm -o m", 1, "Use a regression model"),
        ("train bad.svm -o m", 1, "bad.svm, line 2: '1:0,5'"),
        ("train two.svm -o m --valid bad.svm", 1, "bad.svm, line 2"),
        ("train - -o m", 1, "no rows in -"),
        ("train bare.npz -o m", 1, "bare.npz: it has no key 'y'"),
        ("train bare.npz -o m --stream", 1, "only be loaded whole"),
        ("train bare.npz two.svm -o m", 1, "all svmlight text, or all .npz"),
        ("train wild.npz -o m", 1, "wild.npz: X has a column index"),
        ("train cut.npz -o m", 1, "cut.npz: it is truncated"),
        ("predict m bare.npz", 1, "has 5 columns, but the model has 6"),
        ("predict m two.svm --proba", 1, "--proba needs"),
        ("predict two.svm two.svm", 1, "two.svm cannot be loaded as a model"),
        ("evaluate m -", 1, "no rows in -"),
        ("inspect absent", 1, "absent: No such file"),
    ],
)
def test_errors_are_one_line(line, status, message, run):
    fastsgd.SGDClassifier().fit(X, y).save("m")
    Path("bad.svm").write_text("1 1:1\n0 1:0,5\n")
    save_npz("bare.npz", X[:, :5])
    Path("cut.npz").write_bytes(Path("bare.npz").read_bytes()[:-9])
    wild = X.copy()
    wild.indices[-1] = 99
    save_npz("wild.npz", wild, y=y)
    before = Path("m").read_bytes(), Path("two.svm").read_bytes()
    _, out, err = run(line, status=status)
    assert (out, err.count("\n")) == ("", 1)
    assert err.startswith("fastsgd: error: ") and message in err
    assert (Path("m").read_bytes(), Path("two.svm").read_bytes()) == before


@contextlib.contextmanager
def files_of_at_most(size):
    """Makes writes fail as they do on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_full_disk_leaves_the_old_files_whole(run):
    streaming = "train two.svm -o m --stream --cache-dir cache --checkpoint c --resume --epochs"
    run(f"{streaming} 2")
    before = {name: Path(name).read_bytes() for name in "mc"}
    with files_of_at_most(2000):
        errors = [
            run(line, status=1).err
            for line in ("train two.svm -o m", f"{streaming} 3", f"{streaming} 3 --zero-based")
        ]
    assert errors == [f"fastsgd: error: {name}: File too large\n" for name in ("m", "c", "cache")]
    assert {name: Path(name).read_bytes() for name in "mc"} == before
    assert not list(Path().rglob("*.tmp"))
    assert json.loads(run(f"{streaming} 3 --json").out)["iterations"] == 3


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "train", "--help"],
        capture_output=True, text=True, check=True,
    )  # fmt: skip
    assert "--stream" in result.stdout and "argparse" in result.stderr
    assert "numpy" not in result.stderr


def test_terminal_gets_a_bar_and_ctrl_c_one_line():
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    line = ["train", "two.svm", "-o", "m", "--epochs", "100000000"]
    with subprocess.Popen([*COMMAND, *line], stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"objective=" not in shown:
            shown += os.read(screen, 999)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while piece := os.read(screen, 999):
                shown += piece
    os.close(screen)
    assert shown.endswith(b"fastsgd: interrupted\r\n") and b"Traceback" not in shown
    assert process.returncode == 130 and not os.path.exists("m")


@pytest.mark.parametrize("moment", ["os.fsync", "fastsgd.io._cache_folder._write_index"])
def test_sigterm_leaves_no_temporary_file(moment):
    program = (
        "import os, signal, sys, fastsgd.cli, fastsgd.io._cache_folder\n"
        f"{moment} = lambda *_: signal.raise_signal(signal.SIGTERM)\n"
        "sys.exit(fastsgd.cli.main())"
    )
    os.mkdir("out")
    line = "train two.svm -o out/m" + " --stream --cache-dir out" * ("cache" in moment)
    done = subprocess.run([sys.executable, "-c", program, *line.split()], capture_output=True)
    assert (done.returncode, done.stderr) == (143, b"")
    assert [name for _, _, names in os.walk("out") for name in names if name != "lock"] == []


def test_closed_pipe_is_no_error_message(run):
    run("train two.svm -o m")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "predict", "m", "two.svm"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_demo(run, monkeypatch):
    monkeypatch.setattr(demo, "N_ROWS", 500)
    assert run("demo").out.count("  fastsgd") == 4
