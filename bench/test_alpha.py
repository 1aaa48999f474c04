"""`alpha="auto"` against scikit-learn's searches, each followed by scoring the test rows.

The grid is `GridSearchCV` over scikit-learn's SGD, with 10 alphas from 1e-8 to 0.01 and 5 folds.
The peers run once.
"""

import tracemalloc
from time import perf_counter

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV

import fastsgd
from bench.report import long

pytestmark = pytest.mark.filterwarnings("ignore")


def timed(call):
    began = perf_counter()
    return call(), perf_counter() - began


def five_seeds(model, X, y, X_test, y_test):
    """The median time and the mean test score."""
    runs = [
        timed(lambda seed=seed: model.set_params(random_state=seed).fit(X, y).score(X_test, y_test))
        for seed in range(5)
    ]
    return np.median([seconds for _, seconds in runs]), np.mean([score for score, _ in runs])


def parts(data, name):
    (X, y), (X_test, y_test) = data(name), data(name, part="test")
    return X.astype(float), y, X_test.astype(float), y_test


def against(ours, peer, X, y, X_test, y_test):
    seconds, score = five_seeds(ours, X, y, X_test, y_test)
    theirs, their_seconds = timed(lambda: peer.fit(X, y).score(X_test, y_test))
    note = f"{seconds:.2f} s, accuracy {score:.4f} against {their_seconds:.1f} s, {theirs:.4f}"
    return their_seconds / seconds, note


@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
@pytest.mark.parametrize("name", ["imdb-tfidf", *map(long, ["news20-tfidf", "flights", "a9a"])])
def test_against_the_grid(report, data, name, loss):
    peer = linear_model.SGDClassifier(loss, random_state=0)
    grid = GridSearchCV(peer, {"alpha": np.geomspace(1e-8, 1e-2, 10)}, cv=5)
    found = against(fastsgd.SGDClassifier(loss, alpha="auto"), grid, *parts(data, name))
    report("`SGDClassifier` against the grid", f"{name}, {loss}", *found)


@pytest.mark.parametrize("penalty", ["l2", long("l1")])
def test_five_folds(report, data, penalty):
    ours = fastsgd.LinearClassifier(alpha="auto", cv=5, penalty=penalty)
    solver = "liblinear" if penalty == "l1" else "lbfgs"
    peer = linear_model.LogisticRegressionCV(
        cv=5, l1_ratios=[1.0 * (penalty == "l1")], solver=solver
    )
    found = against(ours, peer, *parts(data, "imdb-tfidf"))
    report("`LinearClassifier(cv=5)` against `LogisticRegressionCV`", f"imdb, {solver}", *found)


@pytest.mark.long
@pytest.mark.parametrize(
    ("penalty", "alpha", "solver"), [("l2", 1e-7, "newton-cg"), ("l1", 1e-5, "saga")]
)
def test_weak_multinomial(report, data, penalty, alpha, solver):
    """The peer's tolerance is tightened until it comes within 1e-3 of our objective."""
    X, y, *_ = parts(data, "news20-tfidf")
    ours = fastsgd.LinearClassifier(
        multi_class="multinomial", penalty=penalty, alpha=alpha, tol=1e-3
    )
    seconds, best = timed(lambda: ours.fit(X, y))[1], ours.objective(X, y)
    for tol in 10.0 ** np.arange(-5, -9, -1) * (1000 if solver == "saga" else 1):
        settings = {"l1_ratio": 1.0 * (penalty == "l1"), "solver": solver, "max_iter": 1000}
        peer = linear_model.LogisticRegression(C=1 / (len(y) * alpha), tol=tol, **settings)
        their_seconds = timed(lambda peer=peer: peer.fit(X, y))[1]
        ours.coef_, ours.intercept_ = peer.coef_, peer.intercept_
        if (excess := ours.objective(X, y) / best - 1) < 1e-3:
            break
    note = f"{seconds:.1f} s against {their_seconds:.1f} s, which ends {excess:+.1e} from ours"
    group = "Multinomial news20 to 1e-3"
    report(group, f"{penalty} {alpha:g}, {solver}", their_seconds / seconds, note)


def test_fm(report, data):
    X, y, X_test, y_test = parts(data, "jester")
    model = fastsgd.FMRegressor(alpha="auto", early_stopping=True, random_state=0)
    seconds = timed(lambda: model.fit(X, y))[1]
    error = np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
    report("`FMRegressor`", "jester", None, f"RMSE {error:.3f} in {seconds:.1f} s")


@pytest.mark.parametrize("name", ["imdb-tfidf", "news20-tfidf"])
def test_memory(report, data, name):
    """X and the allocations on top of it. The interpreter's own memory would lower the ratio."""
    (X, y, *_), peaks = parts(data, name), []
    for alpha in (1e-4, "auto"):
        tracemalloc.start()
        fastsgd.SGDClassifier(alpha=alpha, random_state=0).fit(X, y)
        peaks.append(tracemalloc.get_traced_memory()[1] + X.data.nbytes + X.indices.nbytes)
        tracemalloc.stop()
    note = f"{peaks[1] / 1e6:.0f} MB against {peaks[0] / 1e6:.0f} MB"
    report("Peak memory of a search against that of one fit, with X", name, None, note)
