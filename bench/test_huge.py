"""Over 2^31 non-zeros from a memory map. Needs --scratch: 27 GB there, and 10 GB of memory."""

import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pytest
import scipy.sparse as sp

from fastsgd import LinearClassifier, SGDClassifier

pytestmark = pytest.mark.long

LENGTH, BLOCK, BLOCKS = 1024, 1 << 14, 132
LATE = (1 << 31) // LENGTH  # The first row that a 32-bit offset cannot reach.


@pytest.fixture(scope="module")
def mapped(pytestconfig):
    """Late rows have columns of their own, so a wrapped offset would leave those unlearnt."""
    if (scratch := pytestconfig.getoption("--scratch")) is None:
        pytest.skip("needs --scratch")
    rng, shape = np.random.default_rng(0), (BLOCKS, BLOCK, LENGTH)
    block = rng.normal(0, LENGTH**-0.5, shape[1:]).astype(np.float32)
    labels = block @ rng.normal(size=LENGTH) > 0
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        values = np.memmap(Path(folder, "values"), np.float32, "w+", shape=shape)
        columns = np.memmap(Path(folder, "columns"), np.int64, "w+", shape=shape)
        for k in range(BLOCKS):
            values[k], columns[k] = block, np.arange(LENGTH) + LENGTH * (k * BLOCK >= LATE)
        offsets = np.arange(0, values.size + 1, LENGTH)
        X = sp.csr_array((values.ravel(), columns.ravel(), offsets), (BLOCKS * BLOCK, 2 * LENGTH))
        assert X.nnz > 1 << 31 and np.shares_memory(X.data[:1], values[0, 0])
        yield X, np.tile(labels, BLOCKS), block


@pytest.mark.parametrize(
    "model",
    [
        SGDClassifier("log_loss", alpha=1e-6, max_iter=1, tol=None, n_jobs=2),
        SGDClassifier(learning_rate="optimal", alpha=1e-5, max_iter=2, tol=None),
        LinearClassifier(alpha=1e-6, tol=1e-2, n_jobs=2),
    ],
    ids=["auto", "optimal", "exact"],
)
def test_offsets_past_32_bits(report, mapped, model, request):
    (X, y, block), began = mapped, perf_counter()
    model.fit(X, y)
    seconds, scores = perf_counter() - began, model.decision_function(X)
    expected = block @ model.coef_[0, LENGTH:] + model.intercept_
    np.testing.assert_allclose(scores[-BLOCK:], expected, atol=1e-3)
    accuracy = np.mean((scores[LATE:] > 0) == y[LATE:])
    assert accuracy > 0.9
    note = f"{seconds:.0f} s; accuracy {accuracy:.3f} on the rows past 2^31"
    report(f"{X.nnz:,} non-zeros from a memory map", request.node.callspec.id, None, note)
