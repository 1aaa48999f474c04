"""Blocks of outputs add up to the model's weights, in the smaller form, with no second copy."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastsgd.solvers.lanes import collector
from fastsgd.solvers.lanes.collector import WeightCollector
from tests.core.test_sparse_weights import array_of, assert_holds

DTYPES = [np.float32, np.float64]


def blocks_of(array, shuffled, dtype):
    """Each in three parts, which leave out some empty columns and have lanes to spare."""
    rng, used = np.random.default_rng(0), np.arange(1, len(array), dtype=np.int32)
    outputs = (rng.permutation if shuffled else np.arange)(array.shape[1]).astype(np.int32)
    for first in rng.permutation(range(0, len(outputs), 16)):
        some, parts = np.sort(outputs[first : first + 16]), []
        for columns in np.array_split(used, 3):
            parts.append((columns, np.full((len(columns), 16 if len(some) > 7 else 8), 7, dtype)))
            parts[-1][1][:, : len(some)] = array[columns][:, some]
        yield some, parts, len(used), dtype


@pytest.mark.parametrize(("lanes", "dtype"), [(a, b) for a in DTYPES for b in DTYPES])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("waiting", [50, 10**6])
@pytest.mark.parametrize(("density", "least_count"), [(0.05, 0), (0.9, 0), (0.9, 10**6)])
def test_blocks_from_threads(
    isa, lanes, dtype, shuffled, waiting, density, least_count, monkeypatch
):
    monkeypatch.setattr(collector, "WAITING_BYTES", waiting)
    monkeypatch.setattr(collector, "LEAST_JUDGED", 100 * waiting)
    array = array_of(70, np.float32, density).astype(dtype)
    weights = WeightCollector(array.shape, dtype, lambda n_bytes: None, least_count)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(weights.add, *zip(*blocks_of(array, shuffled, lanes), strict=True)))
    if density < 0.5:
        assert_holds(weights.finish(), array)
    else:
        np.testing.assert_array_equal(weights.finish(), array, strict=True)


def test_weights_too_small_for_the_models_dtype_are_zeros(isa):
    weights = WeightCollector((100, 16), np.float32, lambda n_bytes: None)
    part = np.arange(2, dtype=np.int32), np.eye(2, 16) + 1e-60
    weights.add(np.arange(16, dtype=np.int32), [part], 2, np.float64)
    assert_holds(weights.finish(), np.float32(np.eye(100, 16) * (np.arange(16) < 2)))


def test_a_sparse_model_is_never_held_dense_or_twice(monkeypatch):
    monkeypatch.setattr(collector, "WAITING_BYTES", 200_000)
    part, asked = (np.arange(0, 20_000, 10, dtype=np.int32), np.ones((2000, 16), np.float32)), []
    tracemalloc.start()
    weights = WeightCollector((20_000, 640), np.float32, asked.append)
    for outputs in np.arange(640, dtype=np.int32).reshape(-1, 16):
        weights.add(outputs, [part], 2000, np.float32)
        assert asked[-1] == 8 * 2000 * 640 + 4 * 20_000
        assert tracemalloc.get_traced_memory()[0] < 1.2 * asked[-1]
    size, peak = weights.finish().nbytes, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # NumPy 2.6 counts an array that grows in place twice, for a moment, and 2.4 does not.
    assert peak < (1.2 if np.lib.NumpyVersion(np.__version__) < "2.5.0" else 1.6) * size
