"""Every example in the manual runs, and every link between its pages leads somewhere."""

import re
import shlex
from contextlib import redirect_stdout
from glob import glob
from pathlib import Path

import numpy as np
import pytest

import fastsgd
from fastsgd.cli import demo, main
from tests.tables import homes, trips

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```|^    (fastsgd [^\n]*)", re.MULTILINE | re.DOTALL)


def text(page):
    return page.read_text(encoding="utf-8")


def write_the_readers_files():
    """Those that the shell examples take for granted."""
    X, y = fastsgd.datasets.make_sparse_classification(900, 40, random_state=0)
    for k, name in enumerate(["train.svm", "test.svm", "part-1.svm.gz", "part-2.svm.gz"]):
        fastsgd.dump_svmlight(X[k::4], y[k::4], name)
    X, y = fastsgd.datasets.make_sparse_regression(900, 40, random_state=0)
    fastsgd.dump_svmlight(X, y, "ratings.svm")
    for seed, name in enumerate(["homes.csv", "test.csv", "new.csv"]):
        table, _, sold = homes(seed=seed)
        table.assign(sold=sold).to_csv(name, index_label="id")
    table, score = trips()
    years = table.fare + 0.1
    claims = np.random.default_rng(0).poisson(years * np.exp(score / 3))
    table.assign(years=years, claims=claims).to_csv("policies.csv", index=False)


def run_command(line):
    """In this process, which spares each line a second of imports. Knows `*`, `>` and `#`."""
    words = shlex.split(line, comments=True)
    if words[:1] != ["fastsgd"] or "--scheduler" in words:
        return
    words, output = (words[:-2], words[-1]) if ">" in words else (words, "screen")
    arguments = [name for word in words[1:] for name in sorted(glob(word)) or [word]]
    with open(output, "w") as file, redirect_stdout(file):
        assert main(arguments) == 0, line


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(text(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    if "from skl2onnx" in text(page):
        pytest.importorskip("skl2onnx")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(demo, "N_ROWS", 500)
    write_the_readers_files()
    names = {}
    for language, fenced, indented in EXAMPLE.findall(text(page)):
        if language == "python":
            exec(compile(fenced, page.name, "exec"), names)
        else:
            for line in (fenced or indented).splitlines():
                run_command(line)
    assert "fastsgd: warning" not in capsys.readouterr().err


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []
