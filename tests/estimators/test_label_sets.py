"""A list of sets trains the model of the 0/1 matrix, and comes back as sets."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import fastsgd
from fastsgd import SGDClassifier

X = np.random.default_rng(0).normal(size=(200, 4))
FLAGS = X > 0.3
NAMES = ["ant", "bee", "cat", "dog"]


def sets_of(flags, names=NAMES):
    return [{names[k] for k in np.flatnonzero(row)} for row in flags]


@pytest.mark.parametrize("names", [NAMES, [-5, 0, 7, 10**12]])
@pytest.mark.parametrize("kind", ["SGD", "Linear", "Polynomial", "FM", "Kernel"])
def test_sets_are_the_matrix(kind, names):
    model = getattr(fastsgd, f"{kind}Classifier")(alpha=0.1, random_state=0)
    sets, weights = sets_of(FLAGS, names), np.arange(200) % 3
    twin = clone(model).fit(X, FLAGS, sample_weight=weights)
    model.fit(X, sets, sample_weight=weights).save(file := io.BytesIO())
    assert model.classes_.tolist() == names
    assert_array_equal(model.decision_function(X), twin.decision_function(X))
    loaded = fastsgd.load(io.BytesIO(file.getvalue()))
    for each in (model, loaded, pickle.loads(pickle.dumps(model))):
        assert each.predict(X) == sets_of(twin.predict(X), names)
    assert model.score(X, sets, weights) == pytest.approx(twin.score(X, FLAGS, weights))
    assert model.objective(X, sets) == twin.objective(X, FLAGS)


@pytest.mark.parametrize(
    "container",
    [tuple, np.array, lambda y: pd.Series(y, range(200, 0, -1)), lambda y: [*map(frozenset, y)]],
)
def test_any_container(container):
    model, y = SGDClassifier(random_state=0), container(sets_of(FLAGS))
    assert model.fit(X, y).score(X, y) > 0.9
    assert cross_val_score(model, X, y, cv=2).min() > 0.7


def test_an_unseen_label_makes_its_row_wrong():
    sets = sets_of(FLAGS)
    model = SGDClassifier(random_state=0).fit(X, sets, X_val=X[:2], y_val=[{"eel"}, {"ant", "eel"}])
    assert model.score(X, [labels | {"eel"} for labels in sets]) == 0


def test_a_scorer_judges_the_search():
    model = SGDClassifier(alpha="auto", scoring="f1_micro", random_state=0)
    assert model.fit(X, sets_of(FLAGS)).alpha_search_ == clone(model).fit(X, FLAGS).alpha_search_


def test_partial_fit():
    model, twin, sets = SGDClassifier(random_state=0), SGDClassifier(random_state=0), sets_of(FLAGS)
    with pytest.raises(ValueError, match="needs all labels as classes"):
        model.partial_fit(X, sets)
    for rows in (slice(1), slice(1, None)):
        model.partial_fit(X[rows], sets[rows], classes=NAMES[::-1])
        twin.partial_fit(X[rows], FLAGS[rows])
    with pytest.raises(ValueError, match="the label 'eel' in row 1, which is not among"):
        model.partial_fit(X[:2], [{"ant"}, {"bee", "eel"}])
    assert_array_equal(model.coef_, twin.coef_)
    assert model.predict(X) == sets_of(twin.predict(X))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([["a"], ["a", "b"], []], r"differ in length.*give each row a set"),
        ([["a", "b"], ["a", "c"], ["b", "c"]], "give each row a set"),
        (pd.Series([["a"], ["a", "b"], []]), r"\['a'\] in row 0.*give each row a set"),
        ([{"a"}, None, {"b"}], "None in row 1. Give each row a set"),
        ([np.nan, {"a"}, {"b"}], "no label in row 0"),
        ([{"a"}, {1}, {"b"}], "all strings or all numbers, not int, str"),
        ([{1}, {np.nan}, {2}], "not NaN, int"),
        ([set(), set(), set()], "all the sets of y are empty"),
        ([{"a"}, set(), {"a"}], "At least 2 classes"),
    ],
)
def test_bad_sets(y, message):
    with pytest.raises(ValueError, match=message):
        SGDClassifier().fit(X[:3], y)
