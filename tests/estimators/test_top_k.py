"""`top_k` ranks what `decision_function` gives."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import fastsgd
from fastsgd.models import model as models

KINDS = ["SGD", "Linear", "Polynomial", "FM", "Kernel"]
X = np.random.default_rng(0).normal(size=(120, 6))
NAMES = np.array(list("fedcba"))
TARGETS = {"two": NAMES[(X[:, 0] > 0) * 1], "six": NAMES[X.argmax(axis=1)], "labels": X > 0}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", KINDS)
def test_it_ranks_the_scores(kind, target, monkeypatch):
    model = getattr(fastsgd, f"{kind}Classifier")(alpha=0.1, random_state=0)
    scores = model.fit(X, TARGETS[target]).decision_function(X)
    scores = np.c_[-scores, scores] if target == "two" else scores
    order = np.argsort(-scores, axis=1, kind="stable")
    monkeypatch.setattr(models, "BLOCK_SCORES", 300)
    for k in (1, 5, 100):
        labels, best = model.top_k(X, k)
        assert_array_equal(labels, model.classes_[order[:, :k]], strict=True)
        np.testing.assert_allclose(best, np.take_along_axis(scores, order[:, :k], axis=1))
    if target != "labels":
        assert_array_equal(labels[:, 0], model.predict(X))


def test_it_takes_an_offset():
    model = fastsgd.SGDClassifier().fit(X, TARGETS["two"], offset=X[:, 1])
    labels, scores = model.top_k(X, 1, offset=X[:, 1])
    assert_array_equal(labels[:, 0], model.predict(X, offset=X[:, 1]))
    assert_array_equal(scores[:, 0], np.abs(model.decision_function(X, offset=X[:, 1])))


@pytest.mark.parametrize("k", [0, -1, 2.0, None])
def test_a_bad_k_is_named(k):
    with pytest.raises(ValueError, match="'k' parameter of top_k"):
        fastsgd.SGDClassifier().fit(X, TARGETS["six"]).top_k(X, k)


def test_it_never_holds_rows_times_classes():
    model, rows = fastsgd.SGDClassifier(), sp.eye(20_000, 10, format="csr")
    model.coef_, model.intercept_, model.classes_ = np.ones((2000, 10)), np.zeros(2000), range(2000)
    tracemalloc.start()
    labels, _ = model.top_k(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert labels.shape == (20_000, 5)
    assert peak < 20_000 * 2000 * 8 / 6
