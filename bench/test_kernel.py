"""`KernelClassifier` against scikit-learn, with the same `rbf` kernel and the same C on both sides.

On letter the columns are standardised, C is 10, and the times include `predict`. On a9a, C is 1.
Accuracy there moves by about 0.002 with the draw of landmarks.
"""

import tracemalloc
from time import perf_counter
from types import SimpleNamespace

import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from fastsgd import KernelClassifier

LANDMARKS = 1024


def versus(ours, peer):
    note = " against ".join(f"{r.seconds:.2f} s, accuracy {r.quality:.4f}" for r in (ours, peer))
    return peer.seconds / ours.seconds, note


def fitter(X, y, loss="hinge", **params):
    return lambda seed: KernelClassifier(loss, alpha=1 / len(y), random_state=seed, **params).fit(
        X, y
    )


def test_exact_on_letter(race, report, data):
    (X, y), (X_test, y_test) = data("letter"), data("letter", part="test")
    scaler = StandardScaler().fit(X.toarray())
    X, X_test = scaler.transform(X.toarray()), scaler.transform(X_test.toarray())
    runs = race(
        lambda seed: (
            KernelClassifier(alpha=0.1 / len(y), random_state=seed).fit(X, y).predict(X_test)
        ),
        lambda _: SVC(C=10).fit(X, y).predict(X_test),
        judge=lambda predicted: (predicted == y_test).mean(),
    )
    report("Against `SVC`", "letter, exact", *versus(*runs))


@pytest.mark.parametrize("n_components", [LANDMARKS, None], ids=["landmarks", "exact"])
def test_against_svc_on_a9a(race, report, data, svc_on_a9a, n_components):
    (X, y), test = data("a9a"), data("a9a", part="test")
    fit = fitter(X, y, n_components=n_components)
    (ours,) = race(fit, judge=lambda model: model.score(*test), seeds=None if n_components else 1)
    case = f"a9a, {n_components} landmarks" if n_components else "a9a, exact"
    report("Against `SVC`", case, *versus(ours, svc_on_a9a))


@pytest.fixture(scope="module")
def svc_on_a9a(data):
    """Run once, as it takes about a minute."""
    (X, y), began = data("a9a"), perf_counter()
    model = SVC().fit(X, y)
    seconds = perf_counter() - began
    return SimpleNamespace(seconds=seconds, quality=model.score(*data("a9a", part="test")))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("loss", "count"), [("hinge", LANDMARKS), ("squared_hinge", 256)])
def test_against_nystroem(race, report, data, loss, count):
    (X, y), test = data("a9a"), data("a9a", part="test")
    gamma = 1 / (X.shape[1] * X.toarray().var())

    def peer(seed):
        features = Nystroem(gamma=gamma, n_components=count, random_state=seed)
        return make_pipeline(features, LinearSVC(loss=loss, random_state=seed)).fit(X, y)

    runs = race(
        fitter(X, y, loss, n_components=count), peer, judge=lambda model: model.score(*test)
    )
    group = "Against `Nystroem` and `LinearSVC`"
    report(group, f"a9a, {loss}, {count} landmarks", *versus(*runs))


@pytest.mark.long
@pytest.mark.parametrize(
    ("case", "cache_size"), [("features held", 256), ("outgrows the cache", 64), ("none held", 1)]
)
def test_growth_in_rows(race, report, data, case, cache_size):
    X, y = data("flights")
    # Unbalanced, the hinge's optimum here is next to a constant, with most rows on its kink.
    params = {"n_components": 256, "cache_size": cache_size, "class_weight": "balanced"}
    fits = [fitter(X[:n], y[:n], **params) for n in (260_000, 26_000)]
    many, few = race(*fits, seeds=3)
    tracemalloc.start()
    fits[0](0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    note = (
        f"{many.seconds / few.seconds:.1f} times the time ({many.seconds:.2f} s), {peak >> 20} MiB"
    )
    report("Landmarks, with 10 times the rows", f"flights, {case}", None, note)
