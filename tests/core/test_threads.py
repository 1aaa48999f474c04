import subprocess
import sys
import threading

import pytest

from fastsgd import SGDClassifier
from fastsgd.core.threads import keeping_threads, run_together, thread_count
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


def test_all_cores_are_those_that_the_container_allows(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib takes it as it takes a quota.
    assert thread_count(-1) == 1


def test_threads_work_after_the_main_one_has_ended(tmp_path):
    program = """
import sys, threading, fastsgd

def work():
    threading.main_thread().join()
    X, y = fastsgd.datasets.make_sparse_classification(20_000, 1_000, random_state=0)
    fastsgd.dump_svmlight(X, y, path := sys.argv[1] + "/rows")
    X, y = fastsgd.load_svmlight(path, n_jobs=2)
    fastsgd.SGDClassifier(n_jobs=2).fit(X, y)
    print(fastsgd.fit_stream(fastsgd.SGDClassifier(), path, cache_dir=sys.argv[1]).score(X, y))

fastsgd.SGDClassifier
threading.Thread(target=work).start()
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert not done.stderr and float(done.stdout) > 0.8


def test_a_reader_dropped_half_way_lets_the_program_end():
    program = """
import io, fastsgd
text = io.BytesIO(b"1 1:1\\n" * 2_000_000)
batches = fastsgd.iter_svmlight(text, n_features=1, zero_based=False, n_jobs=2)
next(batches)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def test_an_absurd_number_of_threads_is_capped():
    assert [thread_count(n) for n in (1000, 10**30)] == [1000, 1024]
