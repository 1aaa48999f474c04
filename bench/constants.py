"""What each tuned constant does: `python -m bench.constants [options] [NAME[=VALUE] ...]`.

Runs some jobs with one constant halved and then doubled, or at a given value, each time in a
process of its own. `--devices` switches each device of dual ascent off in turn. It prints the jobs
that moved: the change of the objective, and the ratios of the dual steps and of the CPU time.
"""

import argparse
import io
import multiprocessing
import pickle
import tempfile
import warnings
from pathlib import Path
from time import process_time

import numpy as np
import sklearn.pipeline  # noqa: F401  Once, and not in every process.

import fastsgd  # Its modules load later, and read the constants as they do.
from bench import workloads
from fastsgd import constants

NAMES = [name for name in vars(constants) if name.isupper()]
DEVICES = {
    "ANCHORS": np.inf, "SNAPSHOTS": 1, "FIRST_HARDNESS": 1e-300, "SETTLING_SHARE": -1,
    "SHORT_PASS": 0, "EXTRA_PASSES": 0, "MOST_SCATTER": 0, "RELAXATION": 1, "SAMPLE_STRIDE": 1,
    "LONGEST_RUN": 1,
}  # fmt: skip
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


def data_sets(folder):
    rng, shape = np.random.default_rng(0), workloads.Shape
    X = rng.normal([2000, 3, 0, 0], [10, 1, 1, 5], (30_000, 4))
    sets = {
        "tall": workloads.generate(shape(20_000, 2000, 30, text=True)),
        "wide": workloads.small_corpus(2, 4000),
        "small": workloads.dense(500, 20, regression=False),
        "table": (X, X @ [0.1, 1, 2, 0.3] + rng.standard_t(2, len(X))),
    }
    real = ["imdb-tfidf", "imdb", "flights", "a9a", "jester", "news20-tfidf"] if folder else []
    return sets | {name: workloads.real(folder, name) for name in real}


def jobs():
    """Each is an estimator, the name of its data, and perhaps another way to fit it."""
    sgd, exact, regressor = fastsgd.SGDClassifier, fastsgd.LinearClassifier, fastsgd.SGDRegressor
    both = [("tall", 1e-4), ("small", 1e-4), ("wide", 1e-6), ("imdb-tfidf", 1e-4)]
    both += [("imdb-tfidf", 1e-6), ("imdb", 1e-4), ("flights", 1e-4), ("a9a", 1e-4)]
    return {
        **{
            f"default {loss}, {name}, {alpha:g}": (sgd(loss, alpha=alpha), name)
            for name, alpha in both
            for loss in ("hinge", "log_loss")
        },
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
        "FM": (fastsgd.FMClassifier(max_iter=3, tol=None), "tall"),
        "polynomial": (fastsgd.PolynomialClassifier(max_iter=2, tol=None), "tall"),
        "kernel": (fastsgd.KernelClassifier(), "small"),
        "landmarks": (fastsgd.KernelClassifier(n_components=200), "small"),
        "stream": (sgd(max_iter=2, tol=None), "tall", streamed),
        "cluster": (exact(), "tall", on_cluster),
    }


def count_dual_steps():
    from fastsgd.core.sums import RowSums

    steps, ascend = [], RowSums.ascend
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
    vars(constants).update(changes)
    warnings.simplefilter("ignore")
    found, steps = {}, count_dual_steps()
    for name, (model, data, *way) in jobs().items():
        if data in SETS and name.startswith(tuple(OPTIONS.only)):
            steps.clear()
            began = process_time()
            (way[0] if way else type(model).fit)(model.set_params(random_state=0), *SETS[data])
            found[name] = process_time() - began, 1 + sum(steps), model.objective(*SETS[data])
    return found, OPTIONS.sweep and swept()


def in_own_process(changes):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(measure, [changes])


def trials(arguments):
    for name, _, given in (argument.partition("=") for argument in arguments):
        for number in [float(given)] if given else (0.5, 2):
            if isinstance(usual := getattr(constants, name), dict):  # ANCHORS: a factor.
                value = {key: (eased * number, fade) for key, (eased, fade) in usual.items()}
            else:
                value = type(usual)(number if given else usual * number)
            yield f"{name} {'=' if given else 'x'} {number:g}", {name: value}


def main():
    usual, sweep = in_own_process({})
    print(f"Sweep: {sweep}" if sweep else "", flush=True)
    off = [f"{name}={value}" for name, value in DEVICES.items()] * OPTIONS.devices
    for title, changes in trials(off + OPTIONS.names or NAMES):
        found, sweep = in_own_process(changes)
        print(f"{title}: {sweep or ''}", flush=True)
        for job in found:
            seconds, steps, value = np.divide(found[job], usual[job])
            if abs(value - 1) > 1e-12 or steps != 1 or "SAMPLE" in title:
                print(f"  {job:<38}{value - 1:+8.2%} {steps:6.2f}x steps {seconds:6.2f}x time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--data", type=Path, help="folder of the real data sets, as .npz")
    parser.add_argument("--devices", action="store_true")
    parser.add_argument("--sweep", action="store_true", help="also the 420 awkward problems")
    parser.add_argument("--only", nargs="+", default=[""], help="how the jobs' names begin")
    OPTIONS = parser.parse_args()
    SETS = data_sets(OPTIONS.data)
    main()
