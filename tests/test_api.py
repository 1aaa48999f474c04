"""A public name is a promise, so the code must have just those that public_names.txt records.

After a deliberate change: python -m tests.test_api > tests/public_names.txt
"""

import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.base import BaseEstimator

import fastsgd
from fastsgd.cli.arguments import parsers
from tests.model_files import FIXTURES
from tests.samples import logistic_problem
from tests.tables import homes

pyplot.switch_backend("agg")
ROOT = Path(__file__).parent.parent
MODULES = [fastsgd, fastsgd.datasets, fastsgd.distributed, fastsgd.plot, fastsgd.reference]
ESTIMATORS = [name for name in fastsgd.__all__ if name.endswith(("Classifier", "Regressor"))]


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return re.sub(r"<class 'numpy\.(\w+)'>", r"\1", f"{name}{inspect.Signature(bare)}")


def fitted(name):
    if name == "TableEncoder":
        return fastsgd.TableEncoder().fit(homes()[0])
    if name == "Predictor":
        return fastsgd.Predictor(FIXTURES / "sgd_auto.model")
    X, y = logistic_problem(100, 3)
    strength = {} if name == "LabelTreeClassifier" else {"alpha": 0.1}
    model = getattr(fastsgd, name)(random_state=0, **strength)
    return model.fit(pd.DataFrame(X, columns=list("abc")), y)


def members(model):
    """Its methods with their signatures, and its attributes."""
    kind = type(model)
    known = {*inspect.signature(kind).parameters, *dir(BaseEstimator)}
    for key in sorted({*dir(kind), *vars(model)} - known):
        if not re.fullmatch(r"_.*|set_\w+_request", key):
            yield call(key, method) if callable(method := getattr(kind, key, None)) else key


def public_names():
    """A vectorizer's members are scikit-learn's."""
    for module in MODULES:
        for name in sorted(module.__all__):
            yield call(f"{module.__name__}.{name}", getattr(module, name))
            if name in [*ESTIMATORS, "TableEncoder", "Predictor"]:
                yield from (f"    {member}" for member in members(fitted(name)))
    whole, commands = parsers()
    for parser in [whole, *commands.values()]:
        options = (option for action in parser._actions for option in action.option_strings)
        yield " ".join([parser.prog, *sorted(options)])


def test_public_names():
    assert list(public_names()) == (ROOT / "tests/public_names.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_nothing_else_looks_public(module):
    assert not [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__
        and not (name.startswith("_") or name in module.__all__)
    ]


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
    attributes = {entry for entry in members(fitted(name)) if entry.endswith("_")}
    assert attributes and attributes <= described_names(getattr(fastsgd, name))


def test_help_needs_no_extras():
    program = (
        "import pydoc, sys; sys.modules.update(matplotlib=None, dask=None, distributed=None)\n"
        "import fastsgd; print(pydoc.render_doc(fastsgd))"
    )
    shown = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=ROOT)
    assert b"SGDClassifier" in shown.stdout, shown.stderr


if __name__ == "__main__":
    print(*public_names(), sep="\n")
