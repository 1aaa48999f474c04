"""Only the import is changed: whole `fit` calls in float64, against scikit-learn's SGD.

Nothing is set on either side but the loss. Each result gives the time, how far the objective of
the worst seed ends above the optimum, and the test score, which is the accuracy or R². A Linear
estimator finds that optimum, and proves it to 0.05%.
"""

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
        notes.append(f"{side.seconds / calls:.3g} s, {reached}, score {scores.mean():.4f}")
    return sides[1].seconds / sides[0].seconds, " against ".join(notes)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", [*TEXT, "flights", "a9a", *LARGE])
def test_classifier(race, report, split, name, loss):
    report("`SGDClassifier`", f"{name}, {loss}", *versus(race, split(name), loss))


@pytest.mark.parametrize("loss", LOSSES)
def test_small_wide_corpus(race, report, loss):
    found = versus(race, cut(*workloads.small_corpus(2)), loss)
    report("A small, generated corpus of 8,000 rows and 300,000 columns", loss, *found)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["imdb-tfidf", "news20-tfidf", "imdb", "news20"])
def test_hard_problems(race, report, split, name, loss):
    params = {"alpha": 1e-6} if name.endswith("tfidf") else {}
    found = versus(race, split(name), loss, exact=name != "news20", **params)
    case = f"{name}, {'alpha 1e-6' if params else 'raw counts'}, {loss}"
    report("Hard problems: a very weak penalty, or rows that are not scaled", case, *found)


@pytest.mark.parametrize(
    ("name", "target"), [("jester", "y"), ("flights", "arr_delay"), ("imdb-tfidf", "rating")]
)
def test_regressor(race, report, split, name, target):
    found = versus(race, split(name, target), "squared_error")
    report("`SGDRegressor`", name, *found)


@pytest.mark.parametrize("loss", [*LOSSES, "squared_error"])
@pytest.mark.parametrize("shape", [(50_000, 768), (200_000, 50), (500, 20)], ids=str)
def test_dense(race, report, shape, loss):
    parts = cut(*workloads.dense(shape[0] * 5 // 4, shape[1], loss not in LOSSES))
    found = versus(race, parts, loss, calls=20 if shape[0] == 500 else 1)
    report("Generated dense arrays", f"{shape[0]:,} x {shape[1]}, {loss}", *found)


@pytest.mark.parametrize("name", [*LARGE, "imdb-tfidf"])
def test_two_threads(race, report, split, name):
    X, y, *_ = split(name)

    def fitter(n_jobs):
        return lambda seed: fastsgd.SGDClassifier(n_jobs=n_jobs, random_state=seed).fit(X, y)

    two, one = race(fitter(2), fitter(1), judge=lambda model: model.objective(X, y))
    change = two.quality / one.quality - 1
    note = f"{one.seconds / two.seconds:.2f} times as fast; objective {change:+.2%}"
    report("`n_jobs=2` against one thread", name, None, note)


def test_sweep(report):
    found = [sweep.outcome(sweep.case(seed), sparse=seed % 3 == 0) for seed in range(420)]
    distances, warned = np.array([(distance, bool(caught)) for distance, caught in found]).T
    good, silent = distances <= 0.01, (distances > 0.05) & (warned == 0)
    note = (
        f"{good.mean():.1%} end within 1% of the optimum, and {warned[good].mean():.1%} of those "
        f"warn; {silent.sum()} end over 5% off without a warning"
    )
    report("Small, awkward problems", "420 random settings", None, note)
