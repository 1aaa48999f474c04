"""A public name is a promise, so the code and the reference pages must list the same ones."""

import doctest
import inspect
import re
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.base import BaseEstimator

import fastsgd
from fastsgd.cli import main
from tests.samples import logistic_problem
from tests.tables import homes

pyplot.switch_backend("agg")
ROOT = Path(__file__).parent.parent
MODULES = [fastsgd, fastsgd.datasets, fastsgd.distributed, fastsgd.plot, fastsgd.reference]
ESTIMATORS = [name for name in fastsgd.__all__ if name.endswith(("Classifier", "Regressor"))]
ENCODERS = [name for name in fastsgd.__all__ if name.endswith(("Vectorizer", "Encoder"))]
CODE = re.compile(r"`([^`]+)`")
ROWS = [
    (CODE.findall(entries), CODE.findall(owners))
    for entries, owners in re.findall(
        r"^\| (`.+?) \| (.+?) \|", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE
    )
]


def documented(owner):
    """`*` in a pattern stands for part of an estimator's name, and never for a module."""
    matches = fnmatchcase if owner in ESTIMATORS else str.__eq__
    return {
        entry
        for entries, patterns in ROWS
        for entry in entries
        if any(matches(owner, pattern) for pattern in patterns)
    }


def as_on_the_page(text):
    return re.sub(r"<class 'numpy\.(\w+)'>", r"\1", text).replace("'", '"')


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return as_on_the_page(f"{name}{inspect.Signature(bare)}")


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_exports(module):
    exported = {
        name if name in ESTIMATORS + ENCODERS else call(name, getattr(module, name))
        for name in module.__all__
    }
    assert exported == documented(module.__name__)
    # A function of the module's own that __all__ leaves out would still look public.
    assert not [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__
        and not (name.startswith("_") or name in module.__all__)
    ]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimator(name):
    kind = getattr(fastsgd, name)
    parameters = inspect.signature(kind).parameters
    assert [key for key, each in parameters.items() if each.kind != each.KEYWORD_ONLY] == ["loss"]
    X, y = logistic_problem(100, 3)
    model = kind(alpha=0.1, random_state=0).fit(pd.DataFrame(X, columns=list("abc")), y)
    assert members(model) == documented(name)


def test_table_encoder():
    assert members(fastsgd.TableEncoder().fit(homes()[0])) == documented("TableEncoder")


def members(model):
    kind = type(model)
    parameters = inspect.signature(kind).parameters
    found = {as_on_the_page(f"{key}={each.default!r}") for key, each in parameters.items()}
    known = {*parameters, *dir(BaseEstimator)}
    for key in {*dir(kind), *vars(model)} - known:
        if not re.fullmatch(r"_.*|set_\w+_request", key):
            found.add(call(key, method) if callable(method := getattr(kind, key, None)) else key)
    return found


PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
}


def described_names(described):
    lines = re.findall(r"^\**([\w, ]+?)(?: : .*)?$", inspect.getdoc(described), re.MULTILINE)
    return {name for line in lines for name in line.split(", ")}


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_has_every_parameter_and_an_example_that_runs(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    described = PUBLIC[name]
    assert set(inspect.signature(described).parameters) <= described_names(described)
    names = dict(vars(inspect.getmodule(described)))
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(described), names, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    pyplot.close("all")
    assert attempted and not failed


@pytest.mark.parametrize("name", ESTIMATORS)
def test_docstring_has_every_attribute(name):
    attributes = {entry for entry in documented(name) if entry.endswith("_")}
    assert attributes and attributes <= described_names(getattr(fastsgd, name))


def test_every_row_of_the_page_is_checked():
    owners = [*ESTIMATORS, *ENCODERS, *(module.__name__ for module in MODULES)]
    for entries, patterns in ROWS:
        assert patterns, entries
        for pattern in patterns:
            assert any(fnmatchcase(owner, pattern) for owner in owners), entries


def test_command_options(capsys):
    for command in ("", "train", "predict", "evaluate", "inspect", "demo"):
        with pytest.raises(SystemExit):
            main([*command.split(), "--help"])
    option = re.compile(r"(?<![\w-])--[a-z]+(?:-[a-z]+)*")
    page = (ROOT / "docs/command.md").read_text("utf-8")
    assert set(option.findall(capsys.readouterr().out)) == set(option.findall(page))


def test_help_needs_no_extras():
    program = (
        "import pydoc, sys; sys.modules.update(matplotlib=None, dask=None, distributed=None)\n"
        "import fastsgd; print(pydoc.render_doc(fastsgd))"
    )
    shown = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=ROOT)
    assert b"SGDClassifier" in shown.stdout, shown.stderr
