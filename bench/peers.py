"""Other libraries' solvers, and the search for the least effort at which each reaches the optimum.

A peer is a function of an effort (its iteration count, or the steps by which its tolerance was
lowered) and a seed. It gives an unfitted estimator.
"""

import json
from collections.abc import Callable
from pathlib import Path
from time import process_time
from typing import Any

from sklearn import linear_model, svm

Peer = Callable[[int, int], Any]

EFFORTS = Path(__file__).parent / "results" / "efforts.json"
NEVER = 1e-15  # A tolerance that leaves the stop to the iteration count.
LONGEST = 20.0  # Seconds for one fit.


def tolerance(effort: int) -> float:
    return 4 * 0.7**effort


def logistic_regression(C: float, **params: Any) -> Peer:
    return lambda effort, seed: linear_model.LogisticRegression(
        C=C, max_iter=effort, tol=NEVER, random_state=seed, **params
    )


def snap(name: str, strength: float, **params: Any) -> Peer:
    import snapml

    return lambda effort, seed: getattr(snapml, name)(
        regularizer=strength,
        max_iter=effort,
        tol=NEVER,
        fit_intercept=True,
        random_state=seed,
        **params,
    )


def cyan(name: str, alpha: float, **params: Any) -> Peer:
    from cyanure import estimators

    return lambda effort, seed: getattr(estimators, name)(
        lambda_1=alpha,
        max_iter=effort,
        duality_gap_interval=effort,
        tol=NEVER,
        n_threads=1,
        verbose=False,
        random_state=seed,
        **params,
    )


def glm(name: str, alpha: float, **params: Any) -> Peer:
    import skglm

    return lambda effort, seed: getattr(skglm, name)(alpha, tol=alpha * tolerance(effort), **params)


def glm_ridge(alpha: float) -> Peer:
    """With all columns at once: working sets only slow a model that has no zeros."""
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

    return lambda effort, seed: GeneralizedLinearEstimator(
        datafits.Logistic(),
        penalties.L1_plus_L2(alpha, 0.0),
        solvers.ProxNewton(p0=10**6, max_iter=1, max_pn_iter=effort, tol=NEVER),
    )


def logistic(alpha: float, n: int) -> dict[str, Peer]:
    C = 1 / (n * alpha)
    return {
        "snapml": snap("LogisticRegression", n * alpha),
        "liblinear dual": logistic_regression(C, solver="liblinear", dual=True),
        "liblinear primal": logistic_regression(C, solver="liblinear"),
        "cyanure": cyan("Classifier", alpha, loss="logistic"),
        "cyanure miso": cyan("Classifier", alpha, loss="logistic", solver="miso"),
        **multinomial(alpha, n),
        "skglm": glm_ridge(alpha),
    }


def multinomial(alpha: float, n: int) -> dict[str, Peer]:
    names = ("saga", "lbfgs", "newton-cg")
    return {name: logistic_regression(1 / (n * alpha), solver=name) for name in names}


def hinge(alpha: float, n: int) -> dict[str, Peer]:
    """LIBLINEAR only revisits the rows it set aside on reaching `tol`, so both stops are tried."""
    params = {"loss": "hinge", "C": 1 / (n * alpha), "fit_intercept": False}
    return {
        "liblinear by tol": lambda effort, seed: svm.LinearSVC(
            tol=tolerance(effort), max_iter=10**6, random_state=seed, **params
        ),
        "liblinear": lambda effort, seed: svm.LinearSVC(
            tol=NEVER, max_iter=effort, random_state=seed, **params
        ),
    }


def ridge(alpha: float, n: int) -> dict[str, Peer]:
    def peer(solver: str) -> Peer:
        return lambda effort, seed: linear_model.Ridge(
            n * alpha, solver=solver, max_iter=effort, tol=NEVER, random_state=seed
        )

    return {
        # On wide data it ignores max_iter.
        "sparse_cg": lambda effort, seed: linear_model.Ridge(
            n * alpha, solver="sparse_cg", tol=tolerance(effort)
        ),
        "lsqr": peer("lsqr"),
        "sag": peer("sag"),
    }


def lasso(alpha: float, n: int) -> dict[str, Peer]:
    return {
        "cyanure": cyan("Regression", alpha, penalty="l1"),
        "snapml": snap("LinearRegression", n * alpha, penalty="l1", dual=False),
        "skglm": glm("Lasso", alpha, p0=500),
        "scikit-learn": lambda effort, seed: linear_model.Lasso(alpha, max_iter=effort, tol=NEVER),
    }


def l1_logistic(alpha: float, n: int) -> dict[str, Peer]:
    C = 1 / (n * alpha)
    return {
        "liblinear": logistic_regression(C, solver="liblinear", l1_ratio=1, intercept_scaling=10),
        "skglm": glm("SparseLogisticRegression", alpha),
        "snapml": snap("LogisticRegression", n * alpha, penalty="l1", dual=False),
        "cyanure": cyan("Classifier", alpha, loss="logistic", penalty="l1"),
    }


def least_efforts(
    case: str, peers: dict[str, Peer], fit: Callable[[Any], Any], arrived: Callable[[Any], bool]
) -> dict[str, int]:
    """For the peers that come within 1.5x of the fastest. Found once, and kept in EFFORTS."""
    kept = json.loads(EFFORTS.read_text()) if EFFORTS.exists() else {}
    found = kept.setdefault(case, {})
    for name, peer in peers.items():
        if name not in found:
            limit = min([LONGEST, *(1.5 * seconds for _, seconds in filter(None, found.values()))])
            found[name] = _search(peer, fit, arrived, limit)
            EFFORTS.parent.mkdir(exist_ok=True)
            EFFORTS.write_text(json.dumps(kept, indent=1))
    reached = {name: result for name, result in found.items() if result}
    fastest = min(seconds for _, seconds in reached.values())
    return {name: effort for name, (effort, seconds) in reached.items() if seconds < 1.5 * fastest}


def _search(
    peer: Peer, fit: Callable[[Any], Any], arrived: Callable[[Any], bool], limit: float
) -> tuple[int, float] | None:
    """The least effort, to 5%, and its seconds. None if falling short takes more than `limit`."""
    fit(peer(1, 0))  # Compiles, for peers that do.
    short, best, effort = 0, None, 2
    while best is None or best[0] - short > max(1, best[0] // 20):
        began = process_time()
        model = fit(peer(effort, 0))
        seconds = process_time() - began
        if arrived(model):
            best = effort, seconds
        elif seconds > limit or effort > 10**6:
            return None
        else:
            short = effort
        effort = (short + best[0]) // 2 if best else effort * 3 // 2
    return best
