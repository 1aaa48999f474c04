"""What each tuned constant does: `python -m bench.constants [NAME ...]`.

Runs a few small jobs with one constant halved, then doubled, each time in a fresh process. Prints
the jobs whose objective or time it moved, as the change of the objective and the ratio of times.
"""

import io
import json
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from time import perf_counter

import numpy as np

import fastsgd
from fastsgd import constants

NAMES = [name for name in vars(constants) if name.isupper()]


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


def jobs():
    """Each is an estimator, its data, and perhaps another way to fit it."""
    make = partial(fastsgd.datasets.make_sparse_classification, dtype=float, random_state=0)
    tall, wide, small = make(20_000, 2000), make(3000, 30_000), make(1500, 40)
    rng = np.random.default_rng(0)
    X = rng.normal([2000, 3, 0, 0], [10, 1, 1, 5], (30_000, 4))
    table = X, X @ [0.1, 1, 2, 0.3] + rng.standard_t(2, len(X))
    sgd, exact = fastsgd.SGDClassifier, fastsgd.LinearClassifier
    return {
        "default hinge": (sgd(), tall),
        "default log_loss, wide": (sgd("log_loss", alpha=1e-6), wide),
        "default L1": (sgd("log_loss", penalty="l1"), tall),
        "default huber, table": (fastsgd.SGDRegressor("huber"), table),
        "optimal, 2 threads": (sgd(learning_rate="optimal", sampling="block", n_jobs=2), tall),
        "FM": (fastsgd.FMClassifier(max_iter=3, tol=None), tall),
        "polynomial": (fastsgd.PolynomialClassifier(max_iter=2, tol=None), wide),
        "exact hinge": (exact("hinge", alpha=1e-5), tall),
        "exact log_loss": (exact(alpha=1e-6), tall),
        "exact log_loss, wide": (exact(alpha=1e-5), wide),
        "exact L1": (exact(penalty="l1"), tall),
        "exact quantile": (fastsgd.LinearRegressor("quantile"), table),
        "kernel": (fastsgd.KernelClassifier(), small),
        "landmarks": (fastsgd.KernelClassifier(n_components=200), small),
        "stream": (sgd(max_iter=2, tol=None), tall, streamed),
        "cluster": (exact(), tall, on_cluster),
    }


def measure():
    warnings.simplefilter("ignore")
    found = {}
    for name, (model, data, *way) in jobs().items():
        began = perf_counter()
        (way[0] if way else type(model).fit)(model.set_params(random_state=0), *data)
        found[name] = perf_counter() - began, model.objective(*data)
    return found


def in_fresh_process(name="", factor=1.0):
    """Modules read the constants when they are imported."""
    command = [sys.executable, "-m", "bench.constants", "--scaled", name, str(factor)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def main(arguments):
    if arguments[:1] == ["--scaled"]:
        if name := arguments[1]:
            value, factor = getattr(constants, name), float(arguments[2])
            if name == "ANCHORS":
                scaled = {key: (eased * factor, fade) for key, (eased, fade) in value.items()}
            else:
                scaled = type(value)(value * factor)
            setattr(constants, name, scaled)
        return print(json.dumps(measure()))
    usual = in_fresh_process()
    for name in arguments or NAMES:
        for factor in (0.5, 2):
            effects = [
                f"{job} {value / usual[job][1] - 1:+.1e}, {seconds / usual[job][0]:.2f}x"
                for job, (seconds, value) in in_fresh_process(name, factor).items()
                if abs(value / usual[job][1] - 1) > 1e-12
            ]
            print(f"{name} x {factor}: {'; '.join(effects) or 'no effect on these jobs'}")


if __name__ == "__main__":
    main(sys.argv[1:])
