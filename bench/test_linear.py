"""The time that `Linear*` takes to come within 1e-4 of the optimal objective, with float32 X.

Ours is a whole default `fit`, which includes the proof of that distance. A peer proves nothing: it
is told the least number of iterations that gets it there, and only the fastest peer is shown. The
peers are scikit-learn (with its LIBLINEAR), Snap ML, Cyanure and skglm; the hinge and ridge
regression are compared with scikit-learn alone. Alpha is 1e-5, but 3e-4 for the
lasso and 3.5e-5 for L1 logistic regression, which each leave about 1,000 weights.
"""

import json
import tracemalloc
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone

from bench import peers
from bench.report import long
from fastsgd import LinearClassifier, LinearRegressor, SGDRegressor, TableEncoder

TOL = 1e-4
LOGISTIC = LinearClassifier(alpha=1e-5)
HINGE = LinearClassifier("hinge", alpha=1e-5, fit_intercept=False)
MULTINOMIAL = LinearClassifier(alpha=1e-5, multi_class="multinomial")
RIDGE = LinearRegressor(alpha=1e-5)
LASSO = LinearRegressor(penalty="l1", alpha=3e-4)
L1_LOGISTIC = LinearClassifier(penalty="l1", alpha=3.5e-5)

pytestmark = pytest.mark.filterwarnings("ignore")  # Peers that are stopped early complain.


class Case(NamedTuple):
    model: LinearClassifier | LinearRegressor
    data: str
    target: str = "y"


BINARY = ["imdb-tfidf", "flights", "a9a"]
CASES = {
    **{f"logistic {name}": Case(LOGISTIC, name) for name in BINARY},
    **{f"hinge {name}": Case(HINGE, name) for name in BINARY},
    "multinomial news20": Case(MULTINOMIAL, "news20-tfidf"),
    "ridge imdb": Case(RIDGE, "imdb-tfidf", "rating"),
    "lasso imdb": Case(LASSO, "imdb-tfidf", "rating"),
    "l1_logistic imdb": Case(L1_LOGISTIC, "imdb-tfidf"),
}
SLOW_PEERS = ["hinge flights", "multinomial news20"]


def excess_over_optimum(model, X, y):
    """Judges any library's model by our objective, against a far closer fit than 1e-4."""
    twin = clone(model).set_params(tol=1e-5 if model.loss == "hinge" else 1e-7).fit(X, y)
    optimum, shape = twin.objective(X, y), twin.coef_.shape

    def judge(fitted):
        twin.coef_ = np.asarray(fitted.coef_, np.float64).reshape(shape)
        twin.intercept_ = np.ravel(fitted.intercept_).astype(np.float64)
        return twin.objective(X, y) / optimum - 1

    return judge


@pytest.mark.parametrize("name", [long(name) if name in SLOW_PEERS else name for name in CASES])
def test_time_to_optimum(race, report, data, name):
    case = CASES[name]
    X, y = data(case.data, case.target)
    X = sp.csr_matrix(X)  # Not every peer takes an array.
    judge = excess_over_optimum(case.model, X, y)
    rivals = getattr(peers, name.split()[0])(case.model.alpha, len(y))
    labels = y if case.target == "y" else y.astype(X.dtype)
    efforts = peers.least_efforts(
        name, rivals, lambda peer: peer.fit(X, labels), lambda peer: judge(peer) <= TOL
    )
    ours, *others = race(
        lambda seed: clone(case.model).set_params(random_state=seed).fit(X, y),
        *(
            lambda seed, peer=peer: rivals[peer](efforts[peer], 0).fit(X, labels)
            for peer in efforts
        ),
        judge=judge,
    )
    assert max(ours.qualities) <= TOL
    peer, best = min(zip(efforts, others, strict=True), key=lambda pair: pair[1].seconds)
    note = (
        f"{ours.seconds:.3f} s ({ours.quality:.0e} above the optimum) against {peer} "
        f"{best.seconds:.3f} s ({best.quality:.0e})"
    )
    report("Time to the optimum", name, best.seconds / ours.seconds, note)


@pytest.mark.parametrize("name", ["logistic imdb-tfidf", "hinge imdb-tfidf", "lasso imdb"])
def test_memory(report, data, name):
    X, y = data(CASES[name].data, CASES[name].target)
    tracemalloc.start()
    model = clone(CASES[name].model).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    note = f"{model.solver_}: {peak / (X.data.nbytes + X.indices.nbytes):.2f} times X"
    report("Memory that a fit allocates", name, None, note)


@pytest.mark.parametrize("name", ["datacar", "ohlsson"])
def test_counts_with_an_offset(report, pytestconfig, name):
    glum = pytest.importorskip("glum")
    if (folder := pytestconfig.getoption("--data")) is None:
        pytest.skip("needs --data")
    about = json.loads((folder / "tables" / "index.json").read_text())[name]
    table = pd.read_csv(folder / "tables" / f"{name}.csv.gz")
    y, offset = table.pop(about["target"]), np.log(table.pop(about["exposure"]))
    X = sp.csc_matrix(TableEncoder().fit_transform(table), dtype=float)
    peer = glum.GeneralizedLinearRegressor(family="poisson", alpha=1e-4, gradient_tol=1e-9)
    peer.fit(X, y, offset=offset)
    theirs = LinearRegressor("poisson")
    theirs.coef_, theirs.intercept_ = peer.coef_, np.array([peer.intercept_])
    for model in (LinearRegressor("poisson", tol=1e-8), SGDRegressor("poisson")):
        reached = model.fit(X, y, offset=offset).objective(X, y, offset=offset)
        note = f"{reached / theirs.objective(X, y, offset=offset) - 1:+.1e} of glum's objective"
        case = f"{name} {type(model).__name__}"
        report("The Poisson loss with an offset", case, None, note)
