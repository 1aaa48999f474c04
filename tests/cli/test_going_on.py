"""train --init, train --online, and pipes that are slow."""

import io
import json
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import fastsgd
from fastsgd.files import online
from fastsgd.io import _lines
from tests.tables import homes

X, Y = fastsgd.datasets.make_sparse_classification(3000, 30, random_state=0)
X = X.astype(float)
TABLE, WORTH, SOLD = homes()
KINDS = ["--model svm", "--model polynomial --task classify", "--model fm --task regress"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_lines, "BLOCK_BYTES", 5000)
    for name, rows in {"old.svm": slice(1000), "new.svm": slice(1000, None)}.items():
        fastsgd.dump_svmlight(X[rows], Y[rows], name, zero_based=False)
    TABLE.assign(sold=SOLD).to_csv("old.csv", index=False)


def assert_same(saved, expected, rows=X):
    scores = "decision_function" if hasattr(expected, "classes_") else "predict"
    found, wanted = (getattr(model, scores)(rows) for model in (fastsgd.load(saved), expected))
    np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("epochs", [1, 3])
def test_init_makes_passes_of_partial_fit(run, kind, epochs):
    run(f"train old.svm -o m {kind}")
    expected = fastsgd.load("m").set_params(alpha=0.01)
    for _ in range(epochs):
        expected.partial_fit(X[1000:], Y[1000:])
    more = f" --epochs {epochs}" * (epochs > 1)
    line = f"train new.svm --init m -o m --alpha 0.01 --valid old.svm --json{more}"
    summary = json.loads(run(line).out)
    assert_same("m", expected)
    assert fastsgd.load("m").get_params() == expected.get_params()
    assert (summary["rows"], summary["iterations"], summary["zero_based"]) == (2000, epochs, False)
    assert summary["validation"] == json.loads(run("evaluate m old.svm --json").out)


@pytest.mark.parametrize("way", ["", " --online"])
def test_init_keeps_the_encoder_and_counts_what_it_lacks(run, way):
    run("train old.csv --target sold -o m")
    new, _, sold = homes(seed=1)
    new.loc[:9, "city"], new.loc[3, "rooms"], new.loc[20, "city"] = "Rome", 99, None
    new.loc[:5, "review"] += " with a Sauna and an attic"
    weights = np.arange(300) % 3
    new.assign(sold=[*sold[:-1], None], w=weights).iloc[:, ::-1].to_csv("new.csv", index=False)
    result = run(f"train new.csv --init m -o later --weight w --json{way}")
    summary = json.loads(result.out)
    assert (summary["unknown_words"], summary["unknown_categories"]) == (5, 2)
    assert "Left out 1 of 300" in result.err
    assert "lacks 5 words and 2 categories" in run(f"train new.csv --init m -o other{way}").err
    expected = fastsgd.load("m")
    encoder, model = expected
    model.set_params(shuffle=not way)
    model.partial_fit(encoder.transform(new[:-1]), sold[:-1], sample_weight=weights[:-1])
    assert_same("later", expected, new)
    assert fastsgd.load("later")[1].shuffle
    run("evaluate later old.csv")


def test_init_takes_the_first_line_again(run):
    line = "train old.csv --target sold -o m --model fm --task classify --ignore Price --ngrams 2"
    line += " --date listed --categorical rooms --text review --buckets 999 --dtype float32"
    run(line)
    rows_seen = fastsgd.load("m")[1].t_
    run(f"{line} --init m")
    assert fastsgd.load("m")[1].t_ == rows_seen + 300
    for other in ("--ignore city", "--numeric rooms", "--buckets 5", "--ngrams 1", "--text city"):
        assert f"another {other.split()[0]}," in run(f"{line} --init m {other}", status=1).err


def test_init_from_pythons_models(run):
    model = make_pipeline(fastsgd.TfidfVectorizer(min_df=2), fastsgd.SGDClassifier())
    fastsgd.save(model.fit([*TABLE.review, "rare"], [*SOLD, "no"]), "m")
    Path("new.csv").write_text("sold,review\nyes,a rare lovely gem\n")
    line = "train new.csv --init m -o m --text review --target sold --json"
    assert json.loads(run(line).out)["unknown_words"] == 2
    assert fastsgd.load("m")[1].t_ == model[1].t_ + 1

    numbers = TABLE[["price", "rooms"]]
    (model := fastsgd.SGDRegressor().fit(numbers, WORTH)).save("m")
    numbers.assign(y=WORTH).iloc[:, ::-1].to_csv("new.csv", index=False)
    run("train new.csv --init m -o m --target y --valid new.csv --json")
    assert_same("m", model.partial_fit(numbers, WORTH), numbers)


def test_init_drops_columns_that_the_model_lacks(run):
    run("train old.svm -o m --model fm --task classify")
    assert "ignored 1 column" in run("train - --init m -o n", b"1 1:1 40:1\n").err
    assert "past the model's 30" in run("train - --init m -o n --online", b"1 1:1 40:1\n").err
    assert fastsgd.load("n").n_features_in_ == 30


@pytest.mark.parametrize("kind", KINDS)
def test_online_is_partial_fit_in_order(run, kind):
    line = f"train old.svm - -o m --online --no-zero-based --seed 0 --n-features 30 {kind}"
    shown = run(line, Path("new.svm").read_bytes()).err.splitlines()
    summary = json.loads(run(line + " --json", Path("new.svm").read_bytes()).out)
    saved = fastsgd.load("m")
    expected = type(saved)(**saved.get_params() | {"shuffle": False})
    expected.partial_fit(X, Y, *([Y] if hasattr(saved, "classes_") else []))
    assert_same("m", expected)
    loss = expected.progressive_loss_
    assert summary["progressive_loss"] == pytest.approx(loss)
    assert len(shown) > 1 and f"3,000 rows: progressive loss {loss:.4g}, and" in shown[-1]


def test_online_meets_new_classes_and_columns(run):
    text = b"5 1:1\n" * 2000 + b"5 1:1\n7 2:1\n" * 1000 + b"5 1:1\n7 2:1\n6 9:1\n" * 1000
    run("train - -o m --online --no-zero-based --seed 0", text)
    rows, labels = fastsgd.load_svmlight(io.BytesIO(text))
    expected = fastsgd.SGDClassifier("log_loss", grow=True, shuffle=False, random_state=0)
    assert_same("m", expected.partial_fit(rows, labels), rows)
    assert run("predict m -", b"0 9:1\n0 2:1\n0 1:1\n").out.split() == ["6", "7", "5"]
    run("train - --init m -o m --epochs 2", b"8 12:1\n5 1:1\n" * 500)
    assert run("predict m -", b"0 12:1\n0 9:1\n").out.split() == ["8", "6"]


@pytest.mark.parametrize(("labels", "new"), [(["no", "yes"], "maybe"), ([1, 2], 10)])
def test_a_table_brings_a_new_class(run, labels, new):
    sold = np.array(labels, object)[(SOLD == "yes") * 1]
    TABLE.assign(sold=sold).to_csv("old.csv", index=False)
    run("train old.csv --target sold -o m --seed 0")
    later = TABLE.assign(sold=np.where(TABLE.city == "Lima", new, sold))
    pd.concat([later] * 5).to_csv("new.csv", index=False)
    assert "--set grow=true" in run("train new.csv --init m -o n", status=1).err
    run("train new.csv --init m -o n --online --valid new.csv")
    assert fastsgd.load("n").classes_.tolist() == sorted([*labels, new])
    assert json.loads(run("evaluate n new.csv --json").out)["accuracy"] > 0.85
    if new == 10:
        later.assign(sold="ten").to_csv("new.csv", index=False)
        assert "'ten' cannot join" in run("train new.csv --init m -o n --online", status=1).err


@pytest.mark.parametrize(
    ("line", "status", "part"),
    [
        ("new.svm --online", 1, "--no-zero-based"),
        ("old.csv --online --target sold", 1, "needs --init"),
        ("old.csv --online --zero-based", 1, "needs --init"),
        ("old.csv --init linear", 1, "but a table"),
        ("new.svm --init exact", 1, "LinearClassifier, and only SGD"),
        ("new.svm --init linear --task regress", 1, "another --task"),
        ("new.svm --init absent", 1, "absent: No such file"),
        ("empty --init linear", 1, "no rows"),
        ("empty --init linear --online", 1, "no rows"),
        ("wider --online --zero-based --model fm --task classify", 1, "--n-features"),
        ("new.svm --init linear --model svm", 1, "another --model"),
        ("new.svm --init linear --n-features 99", 1, "another --n-features"),
        ("new.svm --init linear --stream", 2, "--online"),
        ("new.svm --online --solver auto", 2, "--solver"),
        ("new.svm --online --epochs 2", 2, "one pass"),
        ("new.svm --online --model kernel_svm", 2, "only SGD"),
    ],
)
def test_refusals(run, line, status, part):
    run("train old.svm -o linear")
    run("train old.svm -o exact --solver auto")
    Path("empty").touch()
    Path("wider").write_text("1 1:1\n0 2:1\n" * 2000 + "1 3:1\n")
    assert part in run(f"train {line} -o m", status=status).err.splitlines()[-1]
    assert not os.path.exists("m")


def test_a_bad_row_leaves_the_model_and_a_checkpoint(run, monkeypatch):
    run("train old.svm -o m")
    before = Path("m").read_bytes()
    text = Path("new.svm").read_bytes() + b"nonsense\n"
    assert "line 2001" in run("train - --init m -o m --online --checkpoint c", text, 1).err
    assert Path("m").read_bytes() == before and fastsgd.load("c").t_ > fastsgd.load("m").t_ + 1900
    monkeypatch.setattr(online, "REPORT_SECONDS", 0)
    run("train new.svm --init m -o n --online --checkpoint c")
    assert_same("c", fastsgd.load("n"))


def test_a_signal_within_a_batch_waits_for_its_end(run, monkeypatch):
    partial_fit = online.partial_fit

    def disturbed(*arguments, **keywords):
        signal.raise_signal(signal.SIGTERM)
        return partial_fit(*arguments, **keywords)

    run("train old.svm -o m")
    monkeypatch.setattr(online, "partial_fit", disturbed)
    n_rows = json.loads(run("train new.svm --init m -o n --online --json", status=143).out)["rows"]
    assert 0 < n_rows < 2000 and fastsgd.load("n").t_ == fastsgd.load("m").t_ + n_rows


@contextmanager
def running(line):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-m", "fastsgd", *line.split()]
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def next_line(pipe):
    assert select.select([pipe], [], [], 120)[0], "no answer"
    return pipe.readline().decode()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_online_saves_when_it_is_ended(number):
    with running("train - -o m --online --no-zero-based") as process:
        process.stdin.write(b"1 1:1\n0 2:1\n" * 500 + b"1 1:")
        assert "1,000 rows" in next_line(process.stderr)
        process.send_signal(number)
        assert process.wait(120) == 128 + number
        assert b"saved m after 1,000 rows" in process.stderr.read()
    assert fastsgd.load("m").predict(np.eye(2)).tolist() == [1, 0]


def test_predict_answers_each_line_of_svmlight_text(run):
    run("train old.svm -o m")
    lines, expected = Path("new.svm").read_bytes().splitlines(True), run("predict m new.svm").out
    with running("predict m - --jobs 2") as process:
        for line, label in zip(lines[:5], expected.splitlines(True), strict=False):
            process.stdin.write(line)
            assert next_line(process.stdout) == label


@pytest.mark.parametrize("width", [0, 100])
def test_predict_answers_each_row_of_a_table(run, width):
    run("train old.csv --target sold -o m")
    table = TABLE[:4].join(pd.DataFrame(np.ones((4, width))))
    expected = run("predict m old.csv --keep rooms").out.splitlines(True)
    with running("predict m - --keep rooms") as process:
        process.stdin.write(b"The price list\n")
        select.select([process.stdout], [], [], 0 if width else 3)  # So that it comes alone.
        process.stdin.write(table[:0].to_csv(index=False, sep=";").encode())
        assert next_line(process.stdout) == expected[0]
        for k in range(4):
            process.stdin.write(
                table[k : k + 1].to_csv(index=False, header=False, sep=";").encode()
            )
            assert next_line(process.stdout) == expected[k + 1]
