"""Logistic regression with alpha 1e-5 on a local Dask cluster, whose workers hold the rows already.

Times are those of a whole `fit`. Each worker has one thread, and the client and the scheduler
share the workers' two cores.
"""

import tracemalloc
from functools import cache
from statistics import median
from time import perf_counter

import dask
import pytest
from sklearn import linear_model

from bench import workloads
from bench.cluster import local_client, on_workers
from bench.report import long
from fastsgd import LinearClassifier, SGDClassifier
from fastsgd.distributed import fit

ALPHA = 1e-5
NAMES = ["newswire", "clicks"]
EPOCHS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20)
SCALING = "Two workers against one, to the same objective"
QUALITY = "The objective of a default fit on two workers, relative to one machine's"

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def clients():
    with local_client(2) as two, local_client(1) as one:
        yield two, one


def sgd(seed=0, epochs=None):
    length = {} if epochs is None else {"max_iter": epochs, "tol": None}
    return SGDClassifier("log_loss", alpha=ALPHA, random_state=seed, **length)


@cache
def judge_of(name):
    """How far any library's model is above the optimum that one machine finds."""
    X, y = workloads.generated(name)
    twin = LinearClassifier(alpha=ALPHA, tol=1e-6).fit(X, y)
    optimum = twin.objective(X, y)

    def judge(model):
        twin.coef_, twin.intercept_ = model.coef_.astype(float), model.intercept_.astype(float)
        return twin.objective(X, y) / optimum - 1

    return judge


def quickest(client, blocks, judge, within):
    """A function of a seed that makes the fewest epochs that come `within` of the optimum."""
    epochs = next(n for n in EPOCHS if judge(fit(sgd(0, n), *blocks, client)) <= within)
    return epochs, lambda seed: fit(sgd(seed, epochs), *blocks, client)


@pytest.mark.parametrize("within", [1e-2, 1e-3])
@pytest.mark.parametrize("name", NAMES)
def test_sgd_scaling(race, report, clients, name, within):
    judge = judge_of(name)
    found = [quickest(client, on_workers(client, name), judge, within) for client in clients]
    two, one = race(*(run for _, run in found), judge=judge)
    note = (
        f"{two.seconds:.2f} s ({found[0][0]} epochs, {two.quality:.1e} above the optimum) against "
        f"{one.seconds:.2f} s ({found[1][0]} epochs, {one.quality:.1e})"
    )
    report(SCALING, f"SGD to {within:.1%}, {name}", None, note)


@pytest.mark.parametrize("name", ["newswire", long("clicks")])
def test_exact_scaling(race, report, clients, name):
    def contender(client):
        blocks = on_workers(client, name)
        return lambda seed: fit(LinearClassifier(alpha=ALPHA, random_state=seed), *blocks, client)

    two, one = race(*map(contender, clients), judge=judge_of(name))
    assert max(two.qualities) <= 1e-4
    note = f"{two.seconds:.2f} s ({two.quality:.0e} above the optimum) against {one.seconds:.2f} s"
    report(SCALING, f"Newton, {name}", None, note)


@pytest.mark.parametrize("name", NAMES)
def test_quality(report, clients, name):
    judge, client = judge_of(name), clients[0]
    local = judge(sgd().fit(*workloads.generated(name)))
    for by_label in (False, True):
        blocks, began = on_workers(client, name, by_label), perf_counter()
        model = fit(sgd(), *blocks, client)
        seconds, excess = perf_counter() - began, (1 + judge(model)) / (1 + local) - 1
        assert excess <= 1e-2
        note = f"{excess:+.1e}, after {model.n_iter_} epochs and {seconds:.2f} s"
        report(QUALITY, f"SGD, {name}{', sorted by label' * by_label}", None, note)


@pytest.mark.parametrize("name", NAMES)
def test_against_dask_ml(race, report, clients, name):
    wrappers = pytest.importorskip("dask_ml.wrappers")
    judge, client = judge_of(name), clients[0]
    blocks = on_workers(client, name)

    def passes(seed):
        inner = linear_model.SGDClassifier("log_loss", alpha=ALPHA, random_state=seed)
        peer = wrappers.Incremental(inner, random_state=seed)
        while True:
            with dask.config.set(scheduler=client):
                peer.partial_fit(*blocks, classes=[0, 1])
            yield peer.estimator_

    # If the peer never gets there, the ratio is a lower bound.
    numbered = zip(range(1, EPOCHS[-1]), passes(0), strict=False)
    needed = next((n for n, model in numbered if judge(model) <= 1e-2), EPOCHS[-1])
    epochs, run = quickest(client, blocks, judge, 1e-2)
    ours, peer = race(
        run, lambda seed: [*zip(range(needed), passes(seed), strict=False)][-1][1], judge=judge
    )
    note = (
        f"{ours.seconds:.2f} s ({epochs} epochs, {ours.quality:.1e} above the optimum) against "
        f"{peer.seconds:.2f} s ({needed} epochs, {peer.quality:.1e})"
    )
    report(
        "To within 1% of the optimum, against dask-ml's `Incremental`",
        name,
        peer.seconds / ours.seconds,
        note,
    )


@pytest.mark.long
@pytest.mark.parametrize("name", NAMES)
def test_cost_of_a_round(report, clients, name):
    def run(client, epochs):
        blocks = on_workers(client, name)
        before = sent(client)
        seconds = fit(sgd(0, epochs), *blocks, client).history_["seconds"]
        return median(seconds), sent(client) - before

    def sent(client):
        return sum(
            client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values()
        )

    (_, few), (two, many), (one, _) = run(clients[0], 1), run(clients[0], 6), run(clients[1], 6)
    note = f"{(many - few) / 5e6:.2f} MB sent; {two:.3f} s on 2 workers, {one:.3f} s on 1"
    report("An epoch of SGD", name, None, note)


@pytest.mark.long
def test_client_memory(report, clients):
    for blocks in (2, 8):
        X, y = on_workers(clients[0], "newswire", blocks=blocks)
        tracemalloc.start()
        fit(sgd(0, 3), X, y, clients[0])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        group = "Peak memory of the client and the scheduler"
        report(group, f"{X.shape[0]:,} rows", None, f"{peak / 1e6:.1f} MB")
