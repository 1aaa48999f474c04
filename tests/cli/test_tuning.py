"""train with nothing set, and the reasons that predict and inspect give."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import fastsgd
from fastsgd.cli.arguments import REGRESSING_LOSSES
from fastsgd.core.loss import LOSSES
from fastsgd.io._table import sampled_rows
from tests.tables import trips

RNG = np.random.default_rng(0)
TABLE, SCORE = trips()
LATE = np.where(SCORE + RNG.logistic(size=2000) / 2 > 0, "yes", "no")
CODES = RNG.integers(300, size=2000)
TRAIN = "train t.csv --target y -o m --seed 0"
PAIRS = [["east", "north"], ["origin", "hour"]]
BOTH_WAYS = pytest.mark.parametrize("way", ["", " --stream"], ids=["loaded", "streamed"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    write(TABLE.assign(y=LATE))


def write(table, name="t.csv"):
    table.to_csv(name, index=False)


def test_it_does_what_python_does_and_says_so(run):
    told = run(TRAIN).err
    last = fastsgd.SGDClassifier("log_loss", alpha="auto", random_state=0)
    model = make_pipeline(fastsgd.TableEncoder(crosses="auto"), last).fit(TABLE, LATE)
    assert "chose the crosses 'east' & 'north', 'origin' & 'hour'\n" in told.replace(
        "'origin' & 'hour', 'east' & 'north'", "'east' & 'north', 'origin' & 'hour'"
    )
    assert f"chose alpha {last.alpha_:.3g}" in told and "note" not in told
    saved = fastsgd.load("m").predict_proba(TABLE)
    np.testing.assert_allclose(saved, model.predict_proba(TABLE), atol=1e-4)
    run("train t.csv --init m -o m --cross hour origin --cross east north")
    assert json.loads(run("evaluate m t.csv --json").out)["accuracy"] > 0.8
    assert "another --no-crosses" in run("train t.csv --init m -o m --no-crosses", status=1).err


@BOTH_WAYS
def test_validation_rows_steer_nothing(run, way):
    write(TABLE.assign(y=LATE[::-1]), "valid.csv")
    alone = json.loads(run(f"{TRAIN}{way} --json").out)
    beside = json.loads(run(f"{TRAIN}{way} --json --valid valid.csv").out)
    assert (beside["alpha"], sorted(beside["crosses"])) == (alone["alpha"], PAIRS)
    assert fastsgd.load("m")[1].history_["validation_score"] and alone["alpha"] != 1e-4


@pytest.mark.parametrize(
    ("options", "crosses", "alpha"),
    [
        *((each, None, 1e-4) for each in ("--model svm", "--alpha 1e-4", "--solver auto")),
        *((each, None, 1e-4) for each in ("--epochs 2", "--set tol=0.1", "--penalty none")),
        ("--no-crosses", None, "auto"),
        ("--cross meal fare", [("meal", "fare")], "auto"),
        ("--cross meal fare --model svm --stream", [("meal", "fare")], 1e-4),
        ("--loss hinge --buckets 9999", "auto", "auto"),
        ("--multilabel", "auto", "auto"),
    ],
)
def test_options_say_what_is_tuned(run, options, crosses, alpha):
    write(TABLE.assign(y=LATE)[:400])
    run(f"{TRAIN} {options}")
    encoder, estimator = fastsgd.load("m")
    assert (encoder.crosses, estimator.alpha) == (crosses, alpha)
    assert encoder.cross_loss == (estimator.loss if crosses == "auto" else None)


@BOTH_WAYS
@pytest.mark.parametrize(
    ("table", "options"),
    [
        (TABLE.assign(y=["a", "b"] * 1000)[:2], ""),
        (TABLE.assign(y=["a", "b", *["c"] * 1998])[:60], " --scoring roc_auc"),
        (TABLE.assign(y=LATE, all=1)[:60], " --group all"),
        (TABLE.assign(y=LATE, w=np.arange(2000) < 3)[:60], " --weight w"),
        (TABLE.assign(y=0.0)[:60], " --task regress"),
        (TABLE.assign(y=np.arange(2000) == 5)[:60], " --loss poisson"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_search_that_nobody_asked_for_causes_no_error(run, table, options, way):
    write(table)
    assert "best alpha" not in run(TRAIN + options + way).err
    assert len(run("predict m t.csv").out.split()) == len(table)


def test_rows_that_count_need_not_be_in_the_sample_for_crosses(run, monkeypatch):
    monkeypatch.setattr("fastsgd.encoders.table.crossing.CROSS_ROWS", 100)
    weights = ~np.isin(np.arange(2000), sampled_rows(2000, 100))
    write(TABLE.assign(y=LATE, w=1 * weights))
    assert "chose no crosses" in run(f"{TRAIN} --weight w").err


def test_it_says_so_when_it_cannot_search(run):
    write(TABLE.assign(y=["a", "b"] * 1000)[:12])
    assert "kept the default alpha 0.0001" in run(TRAIN).err


def test_a_tuned_model_goes_on_without_a_penalty(run):
    run(TRAIN)
    run("train t.csv --init m -o n --penalty none")
    assert fastsgd.load("n")[1].penalty is None


def test_a_tuned_stream_resumes(run):
    line = f"{TRAIN} --stream --checkpoint c --json"
    first, expected = json.loads(run(line).out), run("predict m t.csv --proba").out
    assert json.loads(run(f"{line} --resume").out)["alpha"] == first["alpha"]
    assert run("predict m t.csv --proba").out == expected


def test_a_loss_of_amounts_implies_the_task(run):
    only = {name for name, loss in LOSSES.items() if loss.regresses and not loss.classifies}
    assert only == {*REGRESSING_LOSSES}
    write(TABLE.assign(y=np.exp(SCORE / 4))[:200])
    for options in ("--loss gamma", "--set loss=quantile", "--loss poisson --model fm"):
        assert "Regressor" in run(f"{TRAIN} {options} --json").out


@BOTH_WAYS
@pytest.mark.parametrize(
    ("y", "leak", "task"),
    [
        (SCORE > 3, SCORE, "classify"),
        (LATE, np.where(LATE == "yes", "sorry", None), "classify"),
        (np.exp(SCORE), SCORE + RNG.normal(size=2000) / 50, "regress"),
        (CODES % 2, [f"code{k}" for k in CODES], "classify"),
        (CODES % 3, [f"call {k} went to desk{c % 3}" for k, c in enumerate(CODES)], "classify"),
        (np.sin(CODES), [f"code{k}" for k in CODES], "regress"),
        ([f"any,tag{k % 5}" for k in CODES], CODES % 5, "classify --multilabel"),
    ],
)
def test_a_leak_gets_a_note(run, y, leak, task, way):
    write(TABLE.assign(y=y, after=leak).sort_values("y"))
    line = f"{TRAIN}{way} --task {task} --alpha 1e-3"
    assert "note: 'after' alone predicts 'y'" in run(line).err
    assert "note" not in run(f"{line} --ignore after").err


def test_many_words_that_predict_well_together_are_no_leak(run):
    texts = [f"call {k} was about topic{code}" for k, code in enumerate(CODES)]
    write(pd.DataFrame({"text": texts, "y": CODES % 2}))
    assert "note" not in run(f"{TRAIN} --alpha 1e-3").err


@BOTH_WAYS
def test_crosses_are_chosen_with_regard_to_groups(run, way):
    write(TABLE.iloc[CODES].assign(y=RNG.normal(size=300)[CODES], code=CODES))
    assert "chose the crosses" in run(f"{TRAIN}{way} --task regress --ignore code").err
    assert "chose no crosses" in run(f"{TRAIN}{way} --task regress --group code").err


def test_predict_explains(run):
    write(TABLE.assign(y=LATE).rename(columns={"fare": "=fare"}))
    run(TRAIN)
    table = pd.read_csv("t.csv")
    expected = fastsgd.explain(fastsgd.load("m"), table, top=9)
    labels = run("predict m t.csv").out.split()
    lines = map(json.loads, run("predict m t.csv --explain 2 --json").out.splitlines())
    for line, label, reasons in zip(lines, labels, expected, strict=True):
        assert line == {"prediction": label, "reasons": [[*each] for each in reasons[:2]]}
    header, first, *_ = csv.reader(io.StringIO(run("predict m t.csv --explain 9 --keep hour").out))
    assert header[:5] == ["hour", "prediction", "reason_1", "contribution_1", "reason_2"]
    cells = [str(each).replace("=", "'=") for reason in expected[0] for each in reason]
    assert first == [str(table.hour[0]), labels[0], *cells, "", ""] and len(header) == 20
    run(f"{TRAIN} --model fm --task classify --epochs 1")
    assert "needs an SGD or Linear" in run("predict m t.csv --explain 1", status=1).err


def test_predict_explains_svmlight_text_by_its_numbers(run):
    Path("t.svm").write_text("1 1:1 3:1\n-1 2:1\n" * 9)
    run("train t.svm -o m")
    header, _, second, *_ = run("predict m t.svm --explain 1").out.splitlines()
    assert header == "prediction,reason_1,contribution_1"
    assert second == f"-1,2,{fastsgd.load('m').coef_[0, 1]}"


def test_inspect_ranks_the_columns_as_factors_under_a_log_link(run):
    years, rates = TABLE.fare + 1, np.where(TABLE.origin == "JFK", 4.0, 1.0)
    write(TABLE.assign(fare=years, y=RNG.poisson(3 * years * rates)))
    run(f"{TRAIN} --loss poisson --exposure fare")
    facts = json.loads(run("inspect m --json").out)
    (first, factor), *others = facts["columns"].items()
    assert (first, facts["crosses"], len(others)) == ("origin", [], 4)
    assert factor == pytest.approx(np.exp(np.log(rates).std()), rel=0.03) and others[0][1] < 1.05
    reasons = json.loads(run("predict m t.csv --explain 9 --json").out.splitlines()[0])
    score = sum(size for _, size in reasons["reasons"]) + facts["intercept"][0]
    assert np.exp(score) == pytest.approx(reasons["prediction"], rel=1e-5)
