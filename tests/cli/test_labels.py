"""Tagging, from a file to a ranked list."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

import fastsgd
from fastsgd.cli import evaluate, tables
from fastsgd.cli.evaluate import area_under_curve

NAMES = ["ant", "bee", "=cat", "dog, wild", "eel", "fox", "gnu", "hen"]
TRAIN = "train train.csv --target tags --multilabel --label-separator | --ignore id -o model"
MODELS = ["--model label_tree", "--model svm", "--solver auto", "--stream --cache-dir cache"]


def animals(n_rows, seed):
    rng = np.random.default_rng(seed)
    picks = [rng.choice(8, rng.integers(1, 4), replace=False) for _ in range(n_rows)]
    texts = [
        " ".join(f"word{k}x{j}" for k in own for j in rng.integers(6, size=4)) for own in picks
    ]
    tags = [" | ".join(NAMES[k] for k in own) for own in picks]
    return pd.DataFrame({"id": range(n_rows), "text": texts, "tags": tags})


def sets_in(table):
    return [set(cell.split(" | ")) for cell in table["tags"]]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    animals(400, 0).to_csv("train.csv", index=False)
    animals(250, 1).to_csv("test.csv", index=False)


@pytest.mark.parametrize("options", MODELS)
def test_the_whole_job(run, options, monkeypatch):
    summary = json.loads(run(f"{TRAIN} {options} --valid test.csv --json").out)
    model, test = fastsgd.load("model"), animals(250, 1)
    assert model.classes_.tolist() == sorted(NAMES)
    guesses, (labels, scores) = model.predict(test), model[-1].top_k(model[0].transform(test))

    lines = run("predict model test.csv").out.splitlines()
    assert lines == ["|".join(sorted(guess)) for guess in guesses]
    lines = run("predict model test.csv --json").out.splitlines()
    assert list(map(json.loads, lines)) == list(map(sorted, guesses))
    lines = run("predict model test.csv --top 5 --json").out.splitlines()
    pairs = zip(labels.tolist(), scores.tolist(), strict=True)
    assert list(map(json.loads, lines)) == [{"labels": a, "scores": b} for a, b in pairs]
    header, *rows = csv.reader(io.StringIO(run("predict model test.csv --top 2 --keep id").out))
    assert header == ["id", "label_1", "score_1", "label_2", "score_2"]
    assert [row[3] for row in rows] == [label.replace("=", "'=") for label in labels[:, 1]]
    assert [float(row[2]) for row in rows] == scores[:, 0].tolist()
    assert run("predict model test.csv --top 99").out.partition("\n")[0].endswith(",score_8")

    assert summary["validation"] == json.loads(run("evaluate model test.csv --json").out)
    assert summary["validation"]["precision_at_1"] > 0.95
    test.loc[:49, "tags"] += " | yak"
    test.assign(w=(weights := np.arange(250) % 3)).to_csv("test.csv", index=False)
    monkeypatch.setattr(evaluate, "BLOCK_SCORES", 1)
    result, truth = run("evaluate model test.csv --json --weight w"), sets_in(test)
    assert "50 of 250 rows have a label that training never saw" in result.err
    found = json.loads(result.out)
    for k in (1, 3, 5):
        hits = [len(own & set(best[:k])) / k for own, best in zip(truth, labels, strict=True)]
        assert found[f"precision_at_{k}"] == pytest.approx(np.average(hits, weights=weights))
    sizes = [(len(a & b), len(a), len(b)) for a, b in zip(truth, guesses, strict=True)]
    both, true, guessed = weights @ sizes
    assert found["micro_f1"] == pytest.approx(2 * both / (true + guessed))
    assert found["accuracy"] == pytest.approx(model.score(test, truth, weights))
    assert json.loads(run("inspect model --json").out)["nonzero_weights"] > 48


@pytest.mark.parametrize("model", ["label_tree", "svm"])
def test_one_class_a_row(run, model):
    for name, seed in [("train.csv", 0), ("test.csv", 1)]:
        table = animals(300, seed)
        table.assign(tags=table["tags"].str.partition(" | ")[0]).to_csv(name, index=False)
    run(f"train train.csv --target tags --model {model} -o model")
    ranked = pd.read_csv(io.StringIO(run("predict model test.csv --top 5").out))
    hits = ranked.filter(like="label").replace("'=cat", "=cat").eq(pd.read_csv("test.csv").tags, 0)
    found = json.loads(run("evaluate model test.csv --json").out)
    assert found["precision_at_1"] == found["accuracy"] and "micro_f1" not in found
    assert found["precision_at_5"] == pytest.approx(hits.to_numpy().mean())


def test_gaps_and_spellings(run):
    text = 'x,tags\na,"1, 2"\nb,\nb,"2,2.0,"\nc,","\nb,NA\na,1\n'
    train = "train - --target tags --multilabel --model label_tree -o model"
    assert "Left out 2 of 6 rows" in run(train, text.encode()).err
    assert fastsgd.load("model").classes_.tolist() == [1, 2]
    found = json.loads(run("evaluate model - --json", b"x,tags\na,1.0\n").out)
    assert found.keys() == {"rows", "accuracy", "micro_f1"} and found["micro_f1"] > 0
    warned = run("train train.csv --target tags --multilabel --label-separator ; -o model").err
    assert "with --label-separator '|'" in warned


def test_parquet_lists(run):
    table = animals(400, 0)
    table.assign(tags=list(map(sorted, sets_in(table)))).to_parquet("train.parquet")
    run(f"{TRAIN} --model label_tree")
    expected = run("evaluate model train.csv").out
    run(f"{TRAIN.replace('.csv', '.parquet')} --model label_tree")
    assert run("evaluate model train.parquet").out == expected


def test_going_on(run):
    run(TRAIN)
    run("train test.csv --init model -o model")
    assert json.loads(run("evaluate model test.csv --json").out)["micro_f1"] > 0.95
    new = b"text,tags\nword1x1,bee|yak\n"
    assert "'yak'" in run("train - --init model -o model", new, status=1).err


def test_a_tree_is_not_held_to_the_limit_of_classes(run, monkeypatch):
    monkeypatch.setattr(tables, "MOST_LABELS", 7)
    assert "more than 7 classes. For so many, use --model label_tree" in run(TRAIN, status=1).err
    run(f"{TRAIN} --model label_tree")
    text = b"1,70000 1:1\n2 2:1\n" * 5
    assert "--model label_tree" in run("train - --multilabel -o model", text, status=1).err
    run("train - --multilabel --model label_tree --set threshold=0.5 -o model", text)
    assert run("predict model -", b"0 1:1\n0 2:1\n").out == "1,70000\n2\n"
    assert run("predict model - --top 1", b"0 2:1\n").out.startswith("label_1,score_1\n2,0.9")
    found = json.loads(run("evaluate model - --json", b"2,80000 2:1\n").out)
    assert (found["precision_at_1"], found["micro_f1"]) == (1, 2 / 3)


def test_prune(run):
    run(f"{TRAIN} --seed 0")
    coef = fastsgd.load("model")[-1].coef_
    run(f"{TRAIN} --seed 0 --prune 0.5")
    pruned = fastsgd.load("model")[-1].coef_
    assert sp.issparse(pruned) and 0 < pruned.nnz < np.count_nonzero(coef)
    np.testing.assert_array_equal(pruned.toarray(), coef * (np.abs(coef) > 0.5))
    run(f"{TRAIN} --model label_tree --prune 0.5")
    assert fastsgd.load("model")[-1].prune == 0.5


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        (f"{TRAIN} --model label_tree --stream", 2, "cannot --stream"),
        (f"{TRAIN} --model label_tree --epochs 3", 2, "takes no --epochs"),
        (f"{TRAIN} --model label_tree --alpha 1", 1, "no parameter 'alpha'"),
        (f"{TRAIN} --model label_tree --task regress", 1, "can only classify"),
        (f"{TRAIN} --model kernel_svm --prune 0.1", 1, "--prune needs an SGD or Linear"),
        (f"{TRAIN} --prune nan", 2, "at least 0"),
        (TRAIN.replace(" --multilabel", ""), 2, "--label-separator needs --multilabel"),
        ("train test.csv --init tree -o model", 1, "only SGD, polynomial and FM"),
        ("predict tree test.csv --proba", 1, "Pass --top"),
        ("predict tree test.csv --proba --top 2", 2, "not allowed with"),
        ("predict tree test.csv --top 0", 2, "at least 1"),
        ("predict amounts test.csv --top 2", 1, "--top needs a classifier"),
        ("evaluate amounts test.csv --label-separator |", 1, "trained with --multilabel"),
    ],
)
def test_mistakes(run, line, status, message):
    run(f"{TRAIN} --model label_tree -o tree")
    run("train train.csv --target id --task regress -o amounts")
    assert message in run(line, status=status).err


def test_inspect_shortens_a_long_list_for_people(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fastsgd.SGDClassifier(max_iter=1, tol=None).fit(np.eye(40), range(40)).save("m")
    assert "28, 29, ...] (40 in all" in run("inspect m").out
    assert json.loads(run("inspect m --json").out)["classes"] == list(range(40))


def test_area_under_curve_with_ties_and_weights():
    rng = np.random.default_rng(0)
    positive, weights = rng.random(300) < 0.3, rng.integers(4, size=300).astype(float)
    scores = (rng.normal(size=300) + positive).round()
    expected = roc_auc_score(positive, scores, sample_weight=weights)
    assert area_under_curve(positive, scores, weights) == pytest.approx(expected)


def test_area_under_curve_is_never_above_1():
    rng, scores = np.random.default_rng(0), np.arange(1000.0)
    areas = [area_under_curve(scores > 400, scores, rng.random(1000)) for _ in range(50)]
    assert 1 - 1e-12 < min(areas) <= max(areas) <= 1
