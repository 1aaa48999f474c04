"""What each tuned constant does: `python -m bench.constants [options] [NAME[=VALUE] ...]`.

Runs some jobs with one constant halved and then doubled, or at a given value, each time in a
process of its own. `--devices` switches each device of dual ascent or of SGD off in turn. It prints
the jobs that moved: the change of the objective, or of the loss on unseen rows for a job that
measures that, and the ratios of the steps, the iterations and the CPU time.
"""

import argparse
import io
import multiprocessing
import pickle
import pkgutil
import tempfile
import warnings
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
import sklearn.pipeline  # noqa: F401  Once, and not in every process.

import fastsgd  # Its modules load later, and read the constants as they do.
from bench import streams, workloads
from fastsgd import constants

NAMES = [name for name in vars(constants) if name.isupper()]
DUAL_DEVICES = {
    "ANCHORS": np.inf, "SNAPSHOTS": 1, "FIRST_HARDNESS": 1e-300, "SETTLING_SHARE": -1,
    "SHORT_PASS": 0, "EXTRA_PASSES": 0, "MOST_SCATTER": 0, "RELAXATION": 1, "SAMPLE_STRIDE": 1,
    "LONGEST_RUN": 1,
}  # fmt: skip
SGD_DEVICES = {
    "HISTORY_FLOOR": 1e-9, "TRUSTED_SCORES": 1e30, "INTERCEPT_DAMPING": 1,
    "CENTERING_GAIN": 1e30, "ROBUST_SPREAD": 1e30, "MISPLACED_LOSS": np.inf, "FORGETTING_RATE": 0,
    "FRESH_ROWS": 1e9, "MOST_INHERITED": 1, "RAREST_NEW_CLASS": 1, "INTERCEPT_LIMIT": 1e30,
    "REPLICA_SPEEDUP": 0, "MOST_MERGES": 1, "OBJECTIVE_FLOOR": 0,
}  # fmt: skip
# The devices that no constant governs: what stands in for a member of fastsgd.solvers.sgd.
STAND_INS = {
    "adaptive.AdaptiveSGD.trust_weights": lambda learner, largest: None,
    "adaptive.compiled.late_count": lambda steps: 0.0,
    "online.FRESH_ROWS": 0,  # No blend.
    "online._start_over": lambda learner, probe: None,
    "online._may_center": lambda learner: False,
    "epochs.no_worse_than": lambda constant, learner, *rest: learner,
    "replicas.TRIALS": 0,
}
ONLY_TIME = "SAMPLE_STRIDE", "TRIALS"  # These change no result.
OPTIMA = workloads.CACHE / "sweep.pickle"


def streamed(model, X, y):
    fastsgd.dump_svmlight(X, y, text := io.BytesIO())
    with tempfile.TemporaryDirectory() as folder:
        return fastsgd.fit_stream(model, io.BytesIO(text.getvalue()), cache_dir=folder)


def on_cluster(model, X, y):
    import dask.array as da
    from distributed import Client

    with Client(n_workers=2, processes=False, dashboard_address=None):
        blocks = da.from_array(X, (5000, -1), asarray=False), da.from_array(y, 5000)
        return fastsgd.distributed.fit(model, *blocks)


def by_steps(model, X, y):
    """By the step rule alone, as a stream is fitted."""
    from fastsgd.estimators import attributes, base
    from fastsgd.fitting import dataset, driver

    job, data = base.job_of(model), dataset.MemoryData(X, dataset.RowData(y))
    job = replace(job, settings=replace(job.settings, planned=False))
    attributes.install(model, driver.fit(job, data))


def online(model, X, y, size=500, **row_data):
    """The mean objective of each batch before it is learnt."""
    losses, keywords = [], {"classes": [0, 1]} if hasattr(model, "class_weight") else {}
    for rows in map(slice, range(0, len(y), size), range(size, len(y) + size, size)):
        own = {name: values[rows] for name, values in row_data.items()}
        if hasattr(model, "coef_"):
            losses.append(model.objective(X[rows], y[rows], **own))
        model.partial_fit(X[rows], y[rows], **keywords, **own)
    return np.mean(losses)


def after_a_fit(model, X, y):
    return online(model.fit(X[:-3000], y[:-3000]), X[-3000:], y[-3000:], 100)


def late_change(model, X, y):
    """The stream changes halfway through its rows, and the first half comes sixty times."""
    half = len(y) // 2
    for _ in range(60):
        model.partial_fit(X[:half], y[:half], [0, 1])
    return online(model, X[half:], y[half:])


def with_offset(model, X, y):
    return online(model, X[:3000], y[:3000], offset=np.full(3000, 15.0))


def wild_start(model, X, y):
    return online(model, X[:3000], np.r_[1e4, y[1:3000]])


def late_classes(model, X, y):
    """Ten of the twenty classes arrive only in the last thousand rows."""
    order = np.r_[np.flatnonzero(y[:5000] < 10), 5000:6000]
    return model.partial_fit(X[order], y[order]).objective(X[6000:], y[6000:])


def warm(model, X, y):
    by_steps(model.fit(X, y).set_params(warm_start=True, max_iter=1, tol=None), X, y)


def held_out(model, X, y):
    rows = np.arange(len(y)) % 2 == 0
    scores = model.fit(X[rows], y[rows]).decision_function(X[~rows])
    return np.logaddexp(0, np.where(y[~rows] == y.max(), -scores, scores)).mean()


def data_sets(folder):
    rng, shape = np.random.default_rng(0), workloads.Shape
    X = rng.normal([2000, 3, 0, 0], [10, 1, 1, 5], (30_000, 4))
    sets = {
        "tall": workloads.generate(shape(20_000, 2000, 30, text=True)),
        "wide": workloads.small_corpus(2, 4000),
        "small": workloads.dense(500, 20, regression=False),
        "table": (X, X @ [0.1, 1, 2, 0.3] + rng.standard_t(2, len(X))),
    }
    skewed, one_hot = np.exp(2 * rng.normal(size=(5000, 20))), shape(60_000, 5000, 10, text=False)
    sets |= {
        "skewed": (skewed, (np.log(skewed[:, :5]).sum(axis=1) > rng.logistic(size=5000)) * 1),
        "steady": streams.changing(one_hot, "none"),
        "changing": streams.changing(one_hot, "sudden"),
        "rare": (sets["tall"][0][:6000], (rng.random(6000) < 0.02) * 1),
        "topics": workloads.generate(shape(8000, 2000, 30, text=True, classes=20)),
        "huge": workloads.generate(shape(200_000, 2**24, 30, text=False)),
    }
    sets["levels"] = X[:, 2:], X[:, 2] * np.where(np.arange(len(X)) < 20_000, 1, -5) + X[:, 1]
    if folder:
        sets["days"] = tuple(part[:100_000] for part in streams.flights(folder)[:2])
    real = ["imdb-tfidf", "imdb", "flights", "a9a", "jester", "news20-tfidf"] if folder else []
    return sets | {name: workloads.real(folder, name) for name in real}


def jobs():
    """Each is an estimator, the name of its data, and perhaps another way to fit and judge it."""
    sgd, exact, regressor = fastsgd.SGDClassifier, fastsgd.LinearClassifier, fastsgd.SGDRegressor
    both = [("tall", 1e-4), ("small", 1e-4), ("wide", 1e-6), ("imdb-tfidf", 1e-4)]
    both += [("imdb-tfidf", 1e-6), ("imdb", 1e-4), ("flights", 1e-4), ("a9a", 1e-4)]
    return {
        **{
            f"default {loss}, {name}, {alpha:g}": (sgd(loss, alpha=alpha), name)
            for name, alpha in both
            for loss in ("hinge", "log_loss")
        },
        **{
            f"steps {loss}, {name}": (sgd(loss), name, by_steps)
            for name in ("tall", "skewed", "imdb", "a9a")
            for loss in ("hinge", "log_loss")
        },
        "steps L1": (sgd("log_loss", penalty="l1"), "tall", by_steps),
        "steps without a penalty": (sgd(penalty=None), "wide", by_steps),
        "steps huber, table": (regressor("huber"), "table", by_steps),
        "steps ridge, table": (regressor(), "table", by_steps),
        "steps, 2 threads": (sgd(n_jobs=2), "steady", by_steps),
        "optimal, huge": (sgd(learning_rate="optimal", max_iter=5, tol=None), "huge"),
        "steps from a warm start": (sgd("log_loss"), "skewed", warm),
        **{
            f"online, {name}": (sgd("log_loss"), name, online)
            for name in ("steady", "changing", "skewed")
        },
        "online, a late change": (sgd("log_loss"), "changing", late_change),
        "online, table": (regressor(), "table", online),
        **{
            f"online after a fit, {name}": (sgd("log_loss"), name, after_a_fit)
            for name in ("tall", "skewed", "imdb", "a9a")
        },
        "online after a fit, table": (regressor(), "table", after_a_fit),
        "online, a new level": (regressor(), "levels", online),
        "online, flights by day": (sgd("log_loss"), "days", partial(online, size=900)),
        "online with an offset": (sgd("log_loss"), "tall", with_offset),
        "online, a wild start": (regressor("huber", shuffle=False), "table", wild_start),
        "online, late classes": (sgd("log_loss", grow=True, shuffle=False), "topics", late_classes),
        "default hinge, topics": (sgd(), "topics"),
        "default log_loss, topics": (sgd("log_loss"), "topics"),
        "default L1, topics": (sgd(penalty="l1"), "topics"),
        "search, tall": (sgd("log_loss", alpha="auto"), "tall", held_out),
        "search, small": (sgd("log_loss", alpha="auto"), "small", held_out),
        "default L1": (sgd("log_loss", penalty="l1", alpha=1e-5), "tall"),
        "default L1, imdb-tfidf": (sgd("log_loss", penalty="l1"), "imdb-tfidf"),
        "default multinomial": (sgd("log_loss", multi_class="multinomial"), "news20-tfidf"),
        "default huber, table": (regressor("huber"), "table"),
        "default ridge, jester": (regressor(), "jester"),
        "exact hinge": (exact("hinge", alpha=1e-5), "tall"),
        "exact hinge, imdb-tfidf": (exact("hinge", alpha=1e-5), "imdb-tfidf"),
        "exact log_loss": (exact(alpha=1e-6), "tall"),
        "exact log_loss, wide": (exact(alpha=1e-5), "wide"),
        "exact L1": (exact(penalty="l1"), "tall"),
        "exact quantile": (fastsgd.LinearRegressor("quantile"), "table"),
        "optimal, 2 threads": (sgd(learning_rate="optimal", sampling="block", n_jobs=2), "tall"),
        "optimal, a9a": (sgd(learning_rate="optimal", max_iter=2, tol=None), "a9a"),
        "optimal, imdb-tfidf": (
            sgd(learning_rate="optimal", alpha=1e-6, max_iter=2, tol=None),
            "imdb-tfidf",
        ),
        "optimal, 2 threads, imdb": (
            sgd(learning_rate="optimal", max_iter=2, tol=None, n_jobs=2),
            "imdb",
        ),
        "optimal, 2 threads, tall": (
            sgd(learning_rate="optimal", max_iter=2, tol=None, n_jobs=2),
            "tall",
        ),
        "FM, held out": (fastsgd.FMClassifier(), "tall", held_out),
        "FM, rare": (fastsgd.FMClassifier(), "rare", held_out),
        "FM": (fastsgd.FMClassifier(max_iter=3, tol=None), "tall"),
        "polynomial": (fastsgd.PolynomialClassifier(max_iter=2, tol=None), "tall"),
        "kernel": (fastsgd.KernelClassifier(), "small"),
        "landmarks": (fastsgd.KernelClassifier(n_components=200), "small"),
        "stream": (sgd(max_iter=2, tol=None), "tall", streamed),
        "cluster": (exact(), "tall", on_cluster),
    }


def count_steps():
    from fastsgd.core.sums import RowSums
    from fastsgd.solvers.sgd.replicas import Stepper

    steps, ascend, train = [], RowSums.ascend, Stepper.train
    Stepper.train = lambda own, rows, *rest: (
        steps.append(len(rows.counted)) or train(own, rows, *rest)
    )
    RowSums.ascend = lambda own, order, *rest: steps.append(len(order)) or ascend(own, order, *rest)
    return steps


def swept():
    from tests import sweep

    cases = [sweep.case(seed) for seed in range(420)]
    if not OPTIMA.exists():
        optima = [[sweep.least_objective(case, c) for c in (False, True)] for case in cases]
        OPTIMA.parent.mkdir(parents=True, exist_ok=True)
        OPTIMA.write_bytes(pickle.dumps(optima))
    optima = pickle.loads(OPTIMA.read_bytes())
    found = [sweep.outcome(case, optima[k], sparse=k % 3 == 0) for k, case in enumerate(cases)]
    silent = sum(distance > 0.05 and not caught for distance, caught in found)
    return f"{np.mean([d <= 0.01 for d, _ in found]):.1%} within 1%, {silent} over 5% in silence"


def measure(changes):
    for name, value in changes.items():
        owner, _, member = name.rpartition(".")
        home = pkgutil.resolve_name(f"fastsgd.solvers.sgd.{owner}") if owner else constants
        setattr(home, member, STAND_INS.get(name, value))
    warnings.simplefilter("ignore")
    found, steps = {}, count_steps()
    for name, (model, data, *way) in jobs().items():
        if data in SETS and name.startswith(tuple(OPTIONS.only)):
            steps.clear()
            began = process_time()
            fit = way[0] if way else type(model).fit
            loss = fit(model.set_params(random_state=0), *SETS[data])
            work = process_time() - began, 1 + sum(steps), np.sum(model.n_iter_)
            found[name] = *work, loss if isinstance(loss, float) else model.objective(*SETS[data])
    return found, OPTIONS.sweep and swept()


def in_own_process(changes):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            return pool.submit(measure, changes).result()
        except BrokenProcessPool:  # As when a share is doubled to above 1.
            return {}, "the process died"


def trials(arguments):
    for name, _, given in (argument.partition("=") for argument in arguments):
        if name in STAND_INS:
            yield f"Without {name}", {name: None}  # A lambda cannot be sent to a process.
            continue
        usual = getattr(constants, name)
        for number in [float(given)] if given else (0.5, 2):
            plain = given and not isinstance(usual, dict | tuple)
            value = type(usual)(number) if plain else scaled(usual, number)
            yield f"{name} {'=' if plain else 'x'} {number:g}", {name: value}


def scaled(usual, factor):
    """Of a tuple, only the first number."""
    if isinstance(usual, dict):
        return {key: scaled(value, factor) for key, value in usual.items()}
    if isinstance(usual, tuple):
        return scaled(usual[0], factor), *usual[1:]
    return type(usual)(usual * factor)


def main():
    usual, sweep = in_own_process({})
    print(f"Sweep: {sweep}" if sweep else "", flush=True)
    devices = {"dual": DUAL_DEVICES, "sgd": SGD_DEVICES}.get(OPTIONS.devices, {})
    off = [f"{name}={value}" for name, value in devices.items()]
    off += list(STAND_INS) * (OPTIONS.devices == "sgd")
    for title, changes in trials(off + OPTIONS.names or NAMES):
        found, sweep = in_own_process(changes)
        print(f"{title}: {sweep or ''}", flush=True)
        for job in found:
            seconds, steps, iterations, value = np.divide(found[job], usual[job])
            if abs(value - 1) > 1e-12 or steps != 1 or any(word in title for word in ONLY_TIME):
                work = f"{steps:6.2f}x steps {iterations:6.2f}x iterations {seconds:6.2f}x time"
                print(f"  {job:<38}{value - 1:+8.2%} {work}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--data", type=Path, help="folder of the real data sets, as .npz")
    parser.add_argument("--devices", choices=["dual", "sgd"])
    parser.add_argument("--sweep", action="store_true", help="also the 420 awkward problems")
    parser.add_argument("--only", nargs="+", default=[""], help="how the jobs' names begin")
    OPTIONS = parser.parse_args()
    SETS = data_sets(OPTIONS.data)
    main()
