import threading

import pytest

from fastsgd import SGDClassifier
from fastsgd.core.threads import keeping_threads, run_together
from fastsgd.datasets import make_sparse_classification


def test_threads_are_reused_and_then_ended():
    before = set(threading.enumerate())
    with keeping_threads():
        first, second = (run_together([threading.current_thread] * 2) for _ in range(2))
    assert first == second and first[0] is not first[1]
    assert set(threading.enumerate()) <= before


def test_tasks_may_start_tasks():
    def inner():
        return run_together([lambda: 1, lambda: 2])

    before = set(threading.enumerate())
    with keeping_threads():
        assert [run_together([inner, inner]) for _ in range(2)] == [[[1, 2], [1, 2]]] * 2
    assert set(threading.enumerate()) <= before


def test_a_failed_task_does_not_spoil_the_next_call():
    with keeping_threads():
        with pytest.raises(ZeroDivisionError):
            run_together([lambda: 1, lambda: 1 / 0])
        assert run_together([lambda: 1, lambda: 2]) == [1, 2]


def test_no_thread_outlives_a_fit():
    X, y = make_sparse_classification(30_000, 1_000, random_state=0)
    before = set(threading.enumerate())
    SGDClassifier(n_jobs=2, max_iter=2, tol=None).fit(X, y)
    assert not [thread for thread in set(threading.enumerate()) - before if not thread.daemon]
