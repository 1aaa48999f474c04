"""Only the import changed: whole `fit` calls in float64, with nothing set but the loss and seed."""

from functools import lru_cache

import numpy as np
import pytest
from sklearn import linear_model

import fastsgd
from bench import workloads
from tests import sweep

LOSSES = ["hinge", "log_loss"]
TEXT = ["imdb-tfidf", "news20-tfidf", "reviews-bigrams"]
LARGE = ["newswire", "clicks", "topics"]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def split(pytestconfig):
    """split(name) gives the first 80% of X and y to train on, and the rest."""

    @lru_cache(maxsize=1)
    def load(name, target="y"):
        if name in workloads.GENERATED:
            X, y = workloads.generated(name)
        elif (folder := pytestconfig.getoption("--data")) is None:
            pytest.skip("needs --data")
        elif name == "reviews-bigrams":
            X, y = workloads.reviews_with_bigrams(folder)
        else:
            X, y = workloads.real(folder, name, target)
        return cut(X, y)

    return load


def cut(X, y):
    X, end = X.astype(float), int(0.8 * len(y))
    return X[:end], y[:end], X[end:], y[end:]


def versus(race, parts, loss, exact=True, calls=1, **params):
    """The speed-up, and each side's time, distance from the optimum and mean test score."""
    (X, y, X_test, y_test), params = parts, params | {"loss": loss}
    task = "Classifier" if loss in LOSSES else "Regressor"

    def fitter(library):
        kind = getattr(library, f"SGD{task}")
        return lambda seed: [kind(random_state=seed, **params).fit(X, y) for _ in range(calls)][-1]

    def objective(model):
        twin = getattr(fastsgd, f"SGD{task}")(**params)
        for name in ("coef_", "intercept_", "classes_")[: 3 if loss in LOSSES else 2]:
            setattr(twin, name, getattr(model, name))
        return twin.objective(X, y)

    sides = race(
        fitter(fastsgd),
        fitter(linear_model),
        judge=lambda model: (objective(model), model.score(X_test, y_test)),
    )
    best = exact and objective(getattr(fastsgd, f"Linear{task}")(tol=5e-4, **params).fit(X, y))
    notes = []
    for side in sides:
        values, scores = np.transpose(side.qualities)
        reached = f"{values.max() / best - 1:.2%} off" if exact else f"objective {values.max():.3g}"
        notes.append(f"{side.seconds / calls:.3f} s, {reached}, score {scores.mean():.4f}")
    return sides[1].seconds / sides[0].seconds, " against ".join(notes)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", [*TEXT, "flights", "a9a", *LARGE])
def test_classifier(race, report, split, name, loss):
    found = versus(race, split(name), loss)
    report("default fit (target 5x, none under 2x, within 1%)", f"{name} {loss}", *found)
    if name in TEXT:
        report("default fit on tf-idf text (target 4x)", f"{name} {loss}", *found)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("classes", [2, 50])
def test_small_wide_corpus(race, report, classes, loss):
    found = versus(race, cut(*workloads.small_corpus(classes)), loss)
    report("8,000 x 300,000 (targets 3x and 4x)", f"{classes} classes {loss}", *found)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["imdb-tfidf", "news20-tfidf", "imdb", "news20"])
def test_hard_problems(race, report, split, name, loss):
    params = {"alpha": 1e-6} if name.endswith("tfidf") else {}
    found = versus(race, split(name), loss, exact=name != "news20", **params)
    report("tf-idf at alpha 1e-6, and raw counts (target 1x)", f"{name} {loss}", *found)


@pytest.mark.parametrize(
    ("name", "target"), [("jester", "y"), ("flights", "arr_delay"), ("imdb-tfidf", "rating")]
)
def test_regressor(race, report, split, name, target):
    found = versus(race, split(name, target), "squared_error")
    report("default regressor (target 3x, within 1%)", f"{name} {target}", *found)


@pytest.mark.parametrize("loss", [*LOSSES, "squared_error"])
@pytest.mark.parametrize("shape", [(50_000, 768), (200_000, 50), (500, 20)], ids=str)
def test_dense(race, report, shape, loss):
    parts = cut(*workloads.dense(shape[0] * 5 // 4, shape[1], loss not in LOSSES))
    found = versus(race, parts, loss, calls=20 if shape[0] == 500 else 1)
    report("dense arrays (target 2x; 1x for 500 rows)", f"{shape} {loss}", *found)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", [*LARGE, "imdb-tfidf"])
def test_two_threads(race, report, split, name, loss):
    X, y, *_ = split(name)

    def fitter(n_jobs):
        return lambda seed: fastsgd.SGDClassifier(loss, n_jobs=n_jobs, random_state=seed).fit(X, y)

    two, one = race(fitter(2), fitter(1), judge=lambda model: model.objective(X, y))
    change = two.quality / one.quality - 1
    note = f"{two.seconds:.3f} s against {one.seconds:.3f} s; objective {change:+.2%}"
    group = "default fit, two threads against one (target 1.3x)"
    report(group, f"{name} {loss}", one.seconds / two.seconds, note)


def test_sweep(report):
    found = [sweep.outcome(sweep.case(seed), sparse=seed % 3 == 0) for seed in range(420)]
    distances, warned = np.array([(distance, bool(caught)) for distance, caught in found]).T
    good, silent = distances <= 0.01, (distances > 0.05) & (warned == 0)
    note = (
        f"{good.mean():.1%} within 1%; {silent.sum()} over 5% off in silence; "
        f"{warned[good].mean():.1%} of the good ones warn"
    )
    report("420 small, awkward problems (targets 95%, 0 and 2%)", "sweep", None, note)
