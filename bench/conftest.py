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

from bench import report as reporting
from bench import workloads

RESULTS: list[reporting.Result] = []
CHART = Path(__file__).parent / "results" / "speed.png"


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="folder of the real data sets, as .npz")
    parser.addoption("--scratch", type=Path, help="folder for the 27 GB of test_huge.py")
    parser.addoption("--seeds", type=int, default=5, help="runs of each side; medians are shown")


def pytest_terminal_summary(terminalreporter):
    for line in reporting.table(RESULTS):
        terminalreporter.write_line(line)
    if any(result.speedup for result in RESULTS):
        CHART.parent.mkdir(exist_ok=True)
        reporting.draw(RESULTS, CHART)
        terminalreporter.write_line(f"\nChart: {CHART}")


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
def report():
    """report(group, case, speedup, note) adds a line to the table."""
    return lambda *fields: RESULTS.append(reporting.Result(*fields))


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
                play(k)

        rounds = seeds or pytestconfig.getoption("--seeds")
        benchmark.pedantic(lambda: play(0), setup=play_peers, rounds=rounds)
        judge_results()
        return runs

    return run
