"""Options and fixtures of the benchmarks, which report figures and assert no times."""

import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from statistics import median
from time import perf_counter

import pytest

# Idle BLAS threads spin, and take a core from whatever is timed next.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

from bench import page, workloads
from bench import report as reporting

RESULTS = {}  # For each module, its list.
INCOMPLETE = set()  # The modules in which a benchmark failed or was skipped.
SLOW_SECONDS = 5.0  # A peer that takes longer runs only once.


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="folder of the real data sets, as .npz")
    parser.addoption("--scratch", type=Path, help="folder for the 27 GB of test_huge.py")
    parser.addoption("--seeds", type=int, default=5, help="runs of each side; medians are shown")
    parser.addoption("--page", action="store_true", help="rewrite docs/performance.md")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: an extra, which the performance page leaves out")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--page"):
        if config.option.keyword or any("::" in argument for argument in config.args):
            raise pytest.UsageError("--page writes whole sections, so it runs whole modules.")
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def pytest_runtest_makereport(item, call):
    if call.excinfo:
        INCOMPLETE.add(item.module)


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """Writes each section as its module ends, so that an interrupted run keeps what it finished."""
    ended = nextitem is None or nextitem.module is not item.module
    if ended and item.config.getoption("--page") and item.module not in INCOMPLETE:
        page.write(item.module, RESULTS[item.module])


def pytest_terminal_summary(terminalreporter):
    for results in RESULTS.values():
        terminalreporter.write_line("\n".join(reporting.plain(results)))
    if terminalreporter.config.getoption("--page"):
        for module in INCOMPLETE:
            name = module.__name__
            terminalreporter.write_line(f"{name} did not run in full, so its section is unchanged.")


@pytest.fixture(scope="session")
def data(pytestconfig):
    """data(name) gives X, y. Of real data that is the first 80%, or with part="test" the rest."""

    @lru_cache(maxsize=2)
    def load(name, target="y", part="train"):
        if name in workloads.GENERATED:
            return workloads.generated(name)
        if (folder := pytestconfig.getoption("--data")) is None:
            pytest.skip("needs --data")
        X, y = workloads.real(folder, name, target)
        cut = int(0.8 * len(y))
        rows = {"train": slice(cut), "test": slice(cut, None), "all": slice(None)}[part]
        return X[rows], y[rows]

    return load


@pytest.fixture
def report(request):
    """report(group, case, speedup, note) adds a line to the table."""
    results = RESULTS.setdefault(request.module, [])
    return lambda *fields: results.append(reporting.Result(*fields))


@dataclass
class Runs:
    times: list[float] = field(default_factory=list)
    qualities: list[float] = field(default_factory=list)

    @property
    def seconds(self):
        return median(self.times)

    @property
    def quality(self):
        return median(self.qualities)


@pytest.fixture
def race(benchmark, pytestconfig):
    """race(ours, *peers, judge) runs each function of a seed in turn, and gives Runs for each.

    `judge` turns a function's result into its quality, outside the timing.
    """

    def run(*contenders, judge=lambda result: 0.0, seeds=None):
        runs = [Runs() for _ in contenders]
        results = []

        def play(k):
            began = perf_counter()
            result = contenders[k](len(runs[k].times))
            runs[k].times.append(perf_counter() - began)
            results.append((runs[k], result))

        def judge_results():
            while results:
                record, result = results.pop()
                record.qualities.append(judge(result))

        def play_peers():
            judge_results()
            for k in range(1, len(contenders)):
                if max(runs[k].times, default=0) < SLOW_SECONDS:
                    play(k)

        rounds = seeds or pytestconfig.getoption("--seeds")
        benchmark.pedantic(lambda: play(0), setup=play_peers, rounds=rounds)
        judge_results()
        return runs

    return run
