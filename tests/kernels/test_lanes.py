"""The kernels that take dual steps for a block of outputs."""

import numpy as np
import pytest
import scipy.sparse as sp

from fastsgd import reference
from fastsgd.core.loss import LOSSES
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import checked_rows
from fastsgd.solvers.lanes.block import Block
from fastsgd.solvers.lanes.packing import pack


@pytest.mark.parametrize("outputs", [1, 5, 16])
@pytest.mark.parametrize("loss", ["squared_hinge", "log_loss"])
def test_chosen_rows_reach_the_optimum(isa, loss, outputs):
    rng = np.random.default_rng(0)
    X = rng.random((60, 200)) * (rng.random((60, 200)) < 0.03)
    chosen, flags = np.arange(0, 60, 2, dtype=np.int32), rng.random((30, outputs)) < 0.3
    members = (flags @ (1 << np.arange(outputs))).astype(np.uint16)
    packed = pack(checked_rows(sp.csr_array(X)), chosen)
    block = Block(packed, members, outputs, LOSSES[loss], Penalty(0, 0.05))
    block.run(150)
    found = np.zeros((200, outputs))
    for columns, weights in block.parts(16):
        found[columns] = weights[:, :outputs]
    found, A = np.vstack([found, block.intercept]), np.c_[X[chosen], np.ones(30)]
    slopes = reference.loss_and_slope(loss, 2.0 * flags - 1, A @ found)[1]
    np.testing.assert_allclose(A.T @ slopes / 30 + 0.05 * found, 0, atol=1e-5)
