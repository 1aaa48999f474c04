"""Fits that are too large are refused or warned of before they start."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone

import fastsgd
from fastsgd.core import memory
from fastsgd.fitting import driver


def one_hot(n_rows, n_columns):
    return sp.csr_array(sp.eye(n_rows, n_columns))


class Started(Exception):
    pass


@pytest.fixture
def no_training(monkeypatch):
    def start(*_):
        raise Started

    monkeypatch.setattr(driver, "train", start)


@pytest.fixture
def container(monkeypatch):
    monkeypatch.setattr(memory, "allowances", lambda: [10**9])


@pytest.mark.usefixtures("container")
@pytest.mark.parametrize(
    ("model", "n_columns", "n_classes", "message"),
    [
        (fastsgd.SGDClassifier("log_loss"), 100_000, 10_000, "columns x 10,000 classes.*fewer"),
        (fastsgd.LinearClassifier(), 100_000, 10_000, "16.0 GB.*use LinearRegressor"),
        (fastsgd.PolynomialClassifier(n_buckets=2**22), 9, 100, "smaller n_buckets"),
        (fastsgd.FMRegressor(n_factors=1000), 100_000, 2, "lower n_factors"),
        (fastsgd.KernelClassifier(), 9, 10_000, "10,000 rows x 10,000 classes.*n_components"),
    ],
)
def test_a_model_too_large_for_memory(model, n_columns, n_classes, message):
    X, y = one_hot(10_000, n_columns), np.arange(10_000) % n_classes
    model, refusal = clone(model), rf"needs about (?=[\d.]+ GB).*{message}"
    with pytest.raises(MemoryError, match=refusal):
        model.fit(X, y)
    if hasattr(model, "partial_fit"):
        with pytest.raises(ValueError, match=refusal):
            model.partial_fit(X, y, y)
    assert not hasattr(model, "intercept_")


@pytest.mark.usefixtures("container", "no_training")
def test_a_model_that_fits_is_let_through():
    with pytest.raises(Started):
        fastsgd.SGDClassifier().fit(one_hot(1000, 100_000), np.arange(1000) % 200)


@pytest.mark.skipif(sys.platform != "linux", reason="others do not enforce this limit")
def test_the_process_has_a_limit_of_its_own():
    program = """
import os, resource
from fastsgd.core.memory import can_hold
used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000, -1))
print(can_hold(100_000_000), can_hold(210_000_000))
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"True", b"False"]


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize("family", ["SGD", "Linear", "Polynomial", "FM", "Kernel"])
def test_a_label_for_each_row_is_warned_of(family):
    model, y = getattr(fastsgd, f"{family}Classifier")(), np.arange(2000)
    with pytest.warns(UserWarning, match=f"2,000 .*use {family}Regressor"), pytest.raises(Started):
        model.fit(y[:, None], y)


def test_few_rows_for_each_of_few_classes_are_not_warned_of():
    y = np.array([f"class {k % 30}" for k in range(50)])
    assert len(fastsgd.SGDClassifier().fit(one_hot(50, 50), y).classes_) == 30


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize("kind", [fastsgd.KernelClassifier, fastsgd.KernelRegressor])
def test_an_exact_kernel_on_very_many_rows_is_warned_of(kind):
    X, y = np.ones((500_000, 1)), np.arange(500_000) % 2
    with pytest.warns(UserWarning, match="Set n_components"), pytest.raises(Started):
        kind().fit(X, y)
    with pytest.raises(Started):
        kind(n_components=100).fit(X, y)


def test_a_hard_kernel_of_full_rank_is_not_factored(monkeypatch):
    """Newton's method on a landmark for each row would take a minute."""
    monkeypatch.delattr("fastsgd.solvers.kernel.fit._on_landmarks")
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 10)), rng.integers(2, size=2000)
    model = fastsgd.KernelClassifier(kernel="poly", degree=10).fit(X, y)
    assert model.gap_ <= model.tol and model.score(X, y) == 1 and model.n_iter_ < 20
