"""Docstrings stand in the source. Those of one family describe a name in the same words."""

import ast
import inspect
import re
import textwrap

import numpy as np
import pytest

import fastsgd
from fastsgd import datasets, reference

TASK = re.compile("Classifier|Regressor")
FAMILIES = {
    "vectorizers": [fastsgd.CountVectorizer, fastsgd.TfidfVectorizer, fastsgd.HashingVectorizer],
    "estimators": [getattr(fastsgd, name) for name in fastsgd.__all__ if TASK.search(name)],
    "twins": [getattr(reference, name) for name in reference.__all__],
    "datasets": [getattr(datasets, name) for name in datasets.__all__],
}
# Each kind of estimator says of these what they mean to it.
OWN_WORDS = {
    "alpha", "coef_", "cv", "early_stopping", "intercept_", "loss", "max_iter", "penalty",
    "random_state", "scoring", "tol", "verbose",
}  # fmt: skip
ENTRY = re.compile(r"^\**(\w+) : (.*?)(?:, default=(.*))?\n((?: {4}.*\n)+)", re.MULTILINE)


def entries(described):
    """The name, type, default and sentences of each parameter and attribute, as the source has."""
    definition = ast.parse(textwrap.dedent(inspect.getsource(described))).body[0]
    docstring = ast.get_docstring(definition)
    assert docstring == inspect.getdoc(described)
    return [(*parts, " ".join(words.split())) for *parts, words in ENTRY.findall(docstring + "\n")]


@pytest.mark.parametrize("family", FAMILIES)
def test_shared_sentences_are_equal(family):
    first = {}
    for described in FAMILIES[family]:
        for name, kind, _, sentences in entries(described):
            if family == "estimators" and name in OWN_WORDS:
                continue
            assert first.setdefault(name, (kind, sentences)) == (kind, sentences), (described, name)
    assert first


@pytest.mark.parametrize("family", FAMILIES)
def test_defaults_are_those_of_the_signature(family):
    for described in FAMILIES[family]:
        stated = {name: default for name, _, default, _ in entries(described)}
        for name, each in inspect.signature(described).parameters.items():
            found = eval(stated[name], {"np": np}) if stated[name] else each.empty
            assert found == each.default, (described, name)
