"""Killed workers and Ctrl-C."""

import os
import signal
import time

import pytest
from distributed import wait
from sklearn.base import clone

from fastsgd import LinearClassifier, SGDClassifier
from fastsgd.distributed import _source, fit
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


@pytest.mark.parametrize(("model", "checkpoints"), [(SGD, 0), (SGD, 1), (LinearClassifier(), 0)])
def test_a_killed_worker_leaves_the_result_as_it_was(client, monkeypatch, model, checkpoints):
    unharmed, killed = fit(clone(model), *data()), []

    def kill(cluster):
        killed.append(cluster.homes[0])  # It holds the merged state too.
        os.kill(client.run(os.getpid, workers=killed)[killed[0]], signal.SIGKILL)

    if checkpoints:
        monkeypatch.setattr(_source, "CHECKPOINT_SECONDS", 0)
    before_combining(monkeypatch, 4, kill)
    assert_same_model(fit(clone(model), *data()), unharmed)
    assert killed and killed[0] not in client.nthreads()
    client.wait_for_workers(3, timeout=60)


def test_ctrl_c_releases_our_work_and_keeps_the_callers(client, monkeypatch):
    def keys():
        return set(client.cluster.scheduler.tasks)

    eventually(lambda: not keys())
    X, y = client.persist(data())
    wait([X, y])
    before, model = keys(), clone(SGD)
    before_combining(monkeypatch, 3, lambda cluster: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt) as interrupt:
        fit(model, X, y)
    eventually(lambda: keys() == before)
    assert interrupt.traceback  # It still refers to the futures.
    assert not hasattr(model, "coef_")
    assert fit(model, X, y).n_iter_ == 8
