"""Factorization machines (FMs) and polynomials on float32 rows; myfm needs float64.

The FM's default `alpha` and the multiple 3 in its penalty were chosen by test scores on jester and
flights, so its two figures are slightly optimistic. Memory is the peak that `tracemalloc` sees.
"""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import linear_model
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from fastsgd import FMClassifier, FMRegressor, PolynomialClassifier

FIVE_EPOCHS = {"loss": "log_loss", "max_iter": 5, "tol": None}
GROWTH = {"degree": (3, 6, 12), "n_factors": (16, 32, 64, 128), "nonzeros": (16, 32, 64, 128)}


def auc_on(X, y):
    return lambda model: roc_auc_score(y, model.decision_function(X))


class GibbsFM:
    """myfm's regressor, 100 sweeps, on a standardised y."""

    def __init__(self, myfm, X, y, seed):
        self.mean, self.scale = y.mean(), y.std()
        self.model = myfm.MyFMRegressor(rank=16, random_seed=seed)
        self.model.fit(X, (y - self.mean) / self.scale, n_iter=100)

    def predict(self, X):
        return self.mean + self.scale * self.model.predict(sp.csr_matrix(X, dtype=float))


@pytest.mark.filterwarnings("ignore:.*pkg_resources")
def test_jester(race, report, data):
    myfm = pytest.importorskip("myfm")
    (X, y), (X_test, y_test) = data("jester"), data("jester", part="test")
    doubles = sp.csr_matrix(X, dtype=float)
    ours, peer = race(
        lambda seed: FMRegressor(random_state=seed).fit(X, y),
        lambda seed: GibbsFM(myfm, doubles, y, seed),
        judge=lambda model: root_mean_squared_error(y_test, model.predict(X_test)),
    )
    note = " against ".join(f"RMSE {r.quality:.3f} in {r.seconds:.2f} s" for r in (ours, peer))
    report("A default FM", "jester, against myfm", peer.seconds / ours.seconds, note)


def test_flights_fm(race, report, data):
    X, y = data("flights")
    (ours,) = race(
        lambda seed: FMClassifier(random_state=seed).fit(X, y),
        judge=auc_on(*data("flights", part="test")),
    )
    note = f"AUC {ours.quality:.3f} in {ours.seconds:.2f} s"
    report("A default FM", "flights", None, note)


def peak_megabytes(fit):
    tracemalloc.start()
    try:
        fit(0)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("buckets", ["auto", 2**20])
def test_flights_polynomial(race, report, data, buckets):
    X, y = data("flights")

    def fit_ours(seed):
        return PolynomialClassifier(n_buckets=buckets, random_state=seed, **FIVE_EPOCHS).fit(X, y)

    def fit_peer(seed):
        linear = linear_model.SGDClassifier(random_state=seed, **FIVE_EPOCHS)
        return make_pipeline(PolynomialFeatures(include_bias=False), linear).fit(X, y)

    ours, peer = race(fit_ours, fit_peer, judge=auc_on(*data("flights", part="test")))
    note = " against ".join(
        f"AUC {runs.quality:.3f} in {runs.seconds:.2f} s and {peak_megabytes(fit):.0f} MB"
        for runs, fit in ((ours, fit_ours), (peer, fit_peer))
    )
    group = "5 epochs of `PolynomialClassifier` against `PolynomialFeatures` and SGD"
    report(group, f"flights, n_buckets={buckets}", peer.seconds / ours.seconds, note)


def growth_fitter(degree=2, n_factors=16, nonzeros=32, n_rows=20_000, n_columns=512):
    rng = np.random.default_rng(0)
    width = n_columns // nonzeros
    columns = width * np.arange(nonzeros) + rng.integers(width, size=(n_rows, nonzeros))
    values = rng.uniform(0.5, 1.5, columns.size).astype(np.float32)
    offsets = nonzeros * np.arange(n_rows + 1, dtype=np.int32)
    X = sp.csr_array((values, columns.ravel().astype(np.int32), offsets), (n_rows, n_columns))
    y = (X @ rng.normal(size=n_columns)) * (X @ rng.normal(size=n_columns)) > 0
    params = {"degree": degree, "n_factors": n_factors, **FIVE_EPOCHS}
    return lambda seed: FMClassifier(random_state=seed, **params).fit(X, y)


@pytest.mark.long
@pytest.mark.parametrize("axis", GROWTH)
def test_fm_growth(race, report, axis):
    sizes = GROWTH[axis]
    runs = race(*(growth_fitter(**{axis: size}) for size in sizes))
    times = ", ".join(f"{size}: {r.seconds:.2f} s" for size, r in zip(sizes, runs, strict=True))
    growth = f"{runs[-1].seconds / runs[0].seconds:.1f} times the time at {sizes[-1] // sizes[0]}x"
    report("Growth of an FM's time", axis, None, f"{times}; {growth}")
