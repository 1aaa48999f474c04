"""The kernels alone: both libraries make 5 epochs of `learning_rate="optimal"` with alpha 1e-5.

The loss is `log_loss` and the values are float32, unless a case says otherwise. The objective is
ours relative to scikit-learn's. Both scatter with the seed, by a few percent under the hinge.
These ratios depend on the processor's memory more than any others on this page. With the L2
penalty, their geometric mean has been 1.7 on an Intel Skylake and 3.6 on an AMD Zen 4.
"""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import linear_model

from bench.report import long
from bench.workloads import GENERATED, generate
from fastsgd import SGDClassifier

ALPHA = 1e-5
SAME_WORK = {"max_iter": 5, "tol": None, "learning_rate": "optimal", "alpha": ALPHA}
LARGE = ["newswire", "clicks", "wide"]
VARIANTS = {
    "L1": {"penalty": "l1"},
    "elastic net": {"penalty": "elasticnet"},
    "averaged L2": {"average": True},
}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def fitter(estimator, X, y, **params):
    return lambda seed: estimator(random_state=seed, **params).fit(X, y)


def objective_on(X, y, **params):
    """Judges our models and scikit-learn's by one function."""

    def judge(model):
        twin = SGDClassifier(**params)
        twin.coef_, twin.intercept_, twin.classes_ = model.coef_, model.intercept_, model.classes_
        return twin.objective(X, y)

    return judge


def versus(ours, peer):
    change = ours.quality / peer.quality - 1
    note = f"{ours.seconds:.3f} s against {peer.seconds:.3f} s; objective {change:+.2%}"
    return peer.seconds / ours.seconds, note


def same_work(race, X, y, threaded=False, **params):
    params |= SAME_WORK
    sides = [fitter(kind, X, y, **params) for kind in (SGDClassifier, linear_model.SGDClassifier)]
    sides += [fitter(SGDClassifier, X, y, n_jobs=2, **params)] * threaded
    return race(*sides, judge=objective_on(X, y, **params))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
@pytest.mark.parametrize("name", ["imdb-tfidf", "flights", *LARGE])
def test_same_work(race, report, data, name, loss, dtype):
    X, y = data(name)
    ours, peer, *threaded = same_work(race, X.astype(dtype), y, name in LARGE, loss=loss)
    speedup, note = versus(ours, peer)
    for runs in threaded:
        note += (
            f"; with `n_jobs=2`, {runs.seconds:.3f} s and {runs.quality / peer.quality - 1:+.2%}"
        )
    report("The L2 penalty", f"{name}, {loss}, {dtype}", speedup, note)


@pytest.mark.long
@pytest.mark.parametrize("name", ["imdb-tfidf", "flights", *LARGE])
def test_beside_a_matrix_product(race, report, data, name):
    """X @ w reads the rows once and in order, and writes no weight: a floor for any epoch."""
    X, y = data(name)
    kinds, weights = (SGDClassifier, linear_model.SGDClassifier), np.ones(X.shape[1], X.dtype)
    fits = [fitter(kind, X, y, loss="log_loss", **SAME_WORK) for kind in kinds]
    ours, peer, product = race(*fits, lambda _: X @ weights)
    note = (
        f"ours {ours.seconds * 200:.1f} ms, scikit-learn {peer.seconds * 200:.1f} ms, "
        f"X @ w {product.seconds * 1000:.1f} ms"
    )
    report("One epoch beside `X @ w`", name, None, note)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", ["imdb-tfidf", "flights", *map(long, LARGE)])
def test_penalties_and_averaging(race, report, data, name, variant):
    runs = same_work(race, *data(name), loss="log_loss", **VARIANTS[variant])
    report("Other penalties, and averaging", f"{name}, {variant}", *versus(*runs))


@pytest.mark.parametrize("name", ["topics", "news20-tfidf"])
def test_twenty_classes(race, report, data, name):
    runs = same_work(race, *data(name), loss="log_loss")
    report("20 classes", name, *versus(*runs))


def exact_logistic(X, y, **params):
    return linear_model.LogisticRegression(C=1 / (len(y) * ALPHA), **params).fit(X.astype(float), y)


@pytest.mark.long
def test_default_l1(report, data):
    X, y = data("imdb-tfidf")
    params = {"loss": "log_loss", "alpha": ALPHA, "penalty": "l1"}
    judge = objective_on(X, y, **params)
    best = exact_logistic(X, y, l1_ratio=1, solver="liblinear", intercept_scaling=100, tol=1e-5)
    models = [fitter(SGDClassifier, X, y, **params)(seed) for seed in range(5)]
    excess = np.median([judge(model) for model in models]) / judge(best) - 1
    nonzeros = np.median([np.count_nonzero(model.coef_) for model in models])
    note = f"{excess:.2%} off; {nonzeros:.0f} non-zeros against {np.count_nonzero(best.coef_)}"
    report("A default fit with L1", "imdb-tfidf", None, note)


@pytest.mark.long
@pytest.mark.parametrize("name", LARGE)
def test_batch_prediction(race, report, data, name):
    X, y = data(name)
    model = SGDClassifier(max_iter=1, tol=None, n_jobs=2).fit(X, y)
    weights = model.coef_[0]
    ours, peer = race(lambda _: model.decision_function(X), lambda _: X @ weights, seeds=9)
    note = f"{ours.seconds:.3f} s against {peer.seconds:.3f} s"
    group = "`decision_function` on two threads against `X @ w`"
    report(group, name, peer.seconds / ours.seconds, note)


def test_one_row_prediction(race, report, data):
    X, y = (part[:20_000] for part in data("newswire"))
    rows = [X[[i]] for i in range(1000)]

    def predictor(kind):
        model = kind(max_iter=1, tol=None).fit(X, y)
        return lambda _: [model.predict(row) for row in rows]

    ours, peer = race(predictor(SGDClassifier), predictor(linear_model.SGDClassifier))
    note = f"{ours.seconds * 1000:.0f} us against {peer.seconds * 1000:.0f} us"
    report("`predict` on one CSR row", "newswire", peer.seconds / ours.seconds, note)


@pytest.mark.parametrize(
    "params",
    [{}, {"class_weight": "balanced"}, {"early_stopping": True}, {"sampling": "block"}],
    ids=lambda params: next(iter(params), "defaults"),
)
def test_memory(request, report, data, params):
    X, y = data("newswire")
    model = SGDClassifier(max_iter=2, tol=None, **params)
    tracemalloc.start()
    model.fit(X, y)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    note = f"{(peak - kept) / len(y):.1f} bytes a row"
    report(
        "Peak memory of two epochs on newswire, beyond X and the model",
        request.node.callspec.id,
        None,
        note,
    )


def test_growth_in_rows(race, report):
    X, y = generate(GENERATED["newswire"]._replace(rows=1_000_000))
    fits = [fitter(SGDClassifier, X[:n], y[:n], **SAME_WORK) for n in (1_000_000, 100_000)]
    many, few = race(*fits)
    note = f"{many.seconds / few.seconds:.1f} times the time"
    report("Growth on newswire", "10 times the rows", None, note)


def test_growth_in_empty_columns(race, report, data):
    X, y = data("newswire")
    wider = sp.csr_array((X.data, X.indices, X.indptr), (X.shape[0], 100 * X.shape[1]))
    wide, narrow = race(*(fitter(SGDClassifier, M, y, **SAME_WORK) for M in (wider, X)))
    note = f"{wide.seconds / narrow.seconds:.2f} times the time"
    report("Growth on newswire", "100 times the columns, all empty", None, note)
