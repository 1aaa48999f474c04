"""Importing scikit-learn or pandas would take longer than most training does."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import fastsgd
from tests.tables import trips

# One process runs all the lines, and after each lists the packages that it has among some.
PROGRAM = """
import sys
from fastsgd.cli import main

for line in sys.argv[2:]:
    assert main(["train", *line.split(), "-o", "m"]) == 0, line
    print(*sorted(set(sys.argv[1].split()) & sys.modules.keys()))
"""
LINES = [
    "t.svm --valid t.svm --alpha auto",
    "t.svm --init m --epochs 2 --prune 0.01",
    "t.svm --online --zero-based --checkpoint online",
    "t.svm --stream --cache-dir . --checkpoint c --model fm --task classify",
    "t.svm --model label_tree --multilabel",
    "t.svm --solver gd --epochs 1",  # It does not converge, and warns.
    "t.svm --model kernel_svm",
    "t.csv --target late --ignore note --valid t.csv",
    "t.csv --init m",
    "t.csv --target late --text note --alpha 1e-4",
    "t.csv --target late --stream --cache-dir . --checkpoint d --group origin --valid t.csv",
    "t.csv --target hour --loss poisson --exposure years --weight years",
    "t.csv --target note --multilabel --label-separator _ --model label_tree",
    "t.csv --init words --text note --target late",
]


@pytest.fixture
def slow_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(fastsgd.__file__).parent.parent))
    table, score = (each[:300] for each in trips())
    late, notes = np.where(score > 0, "yes", "no"), "from_" + table.origin + " at noon"
    table.assign(late=late, note=notes, years=2.0).to_csv("t.csv", index=False)
    fastsgd.dump_svmlight(table[["east", "north"]].to_numpy(), 1 * (score > 0), "t.svm")
    words = make_pipeline(fastsgd.TfidfVectorizer(), fastsgd.SGDClassifier()).fit(notes, late)
    fastsgd.save(words, "words")

    def after(*lines, among="sklearn pandas"):
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM, among, *lines], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return dict(zip(lines, done.stdout.splitlines(), strict=True))

    return after


def test_train_imports_neither_scikit_learn_nor_pandas(slow_imports):
    assert slow_imports(*LINES) == dict.fromkeys(LINES, "")


def test_a_scorer_brings_scikit_learn(slow_imports):
    (found,) = slow_imports("t.svm --alpha auto --scoring roc_auc").values()
    assert "sklearn" in found


def test_a_table_at_a_given_alpha_needs_no_scipy(slow_imports):
    line = "t.csv --target late --text note --alpha 1e-2"
    assert slow_imports(line, among="scipy") == {line: ""}
