"""Killed workers and Ctrl-C."""

import os
import signal
import time

import pytest
from distributed import futures_of, wait
from sklearn.base import clone

from fastsgd import LinearClassifier, LinearRegressor, SGDClassifier
from fastsgd.distributed import _source, fit, read_svmlight
from fastsgd.distributed._cluster import Cluster
from tests.blocks import in_blocks, sorted_by
from tests.samples import assert_same_model, logistic_problem

SGD = SGDClassifier(max_iter=8, tol=None, random_state=0)


def data():
    X, y = logistic_problem(4000, 6)
    return [in_blocks(array) for array in sorted_by(y, X, y)]


def before_combining(monkeypatch, number, action):
    """Calls action(cluster) in the round of that number. Gives the rounds so far."""
    rounds, combine = [], Cluster.combine

    def counting(cluster, *arguments):
        rounds.append(1)
        if len(rounds) == number:
            action(cluster)
        return combine(cluster, *arguments)

    monkeypatch.setattr(Cluster, "combine", counting)
    return rounds


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def kill(client, worker):
    os.kill(client.run(os.getpid, workers=[worker])[worker], signal.SIGKILL)


@pytest.mark.parametrize(("model", "checkpoints"), [(SGD, 0), (SGD, 1), (LinearClassifier(), 0)])
def test_a_killed_worker_leaves_the_result_as_it_was(client, monkeypatch, model, checkpoints):
    unharmed, killed = fit(clone(model), *data()), []

    def kill_first(cluster):
        killed.append(cluster.homes[0])  # It holds the merged state too.
        kill(client, killed[0])

    if checkpoints:
        monkeypatch.setattr(_source, "CHECKPOINT_SECONDS", 0)
    before_combining(monkeypatch, 4, kill_first)
    assert_same_model(fit(clone(model), *data()), unharmed)
    assert killed and killed[0] not in client.nthreads()
    client.wait_for_workers(3, timeout=60)


def test_a_file_that_changed_is_not_read_again_for_a_killed_worker(tmp_path, client):
    (path := tmp_path / "rows").write_text("1 1:1\n" * 20)
    X, y = read_svmlight(path, block_bytes=40)
    wait([X, y])
    path.write_text("0 1:2\n" * 20)
    holder = next(workers[0] for workers in client.who_has(futures_of(X)).values())
    kill(client, holder)
    eventually(lambda: holder not in client.nthreads())
    client.wait_for_workers(3, timeout=60)
    with pytest.raises(ValueError, match="rows has changed"):
        fit(LinearRegressor(), X, y)


def test_ctrl_c_releases_our_work_and_keeps_the_callers(client, monkeypatch):
    def keys():
        return set(client.cluster.scheduler.tasks)

    X, y = client.persist(data())
    wait([X, y])
    before, model = keys(), clone(SGD)
    before_combining(monkeypatch, 3, lambda cluster: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt) as interrupt:
        fit(model, X, y)
    eventually(lambda: keys() <= before)  # Those of an earlier test may go meanwhile.
    assert {future.key for future in futures_of([X, y])} <= keys()
    assert interrupt.traceback  # It still refers to the futures.
    assert not hasattr(model, "coef_")
    assert fit(model, X, y).n_iter_ == 8
