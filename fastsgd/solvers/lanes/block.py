"""Up to 16 two-class problems on the same rows, which take their dual steps together."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from fastsgd._kernels.lanes import compiled
from fastsgd.core.arrays import aligned_empty, aligned_zeros
from fastsgd.core.loss import Loss
from fastsgd.core.regularization import Penalty
from fastsgd.core.threads import stop_if_cancelled
from fastsgd.solvers.lanes.packing import PackedRows

LANES = 16
TICK_VALUES = 1 << 21  # That are met between two looks at Ctrl-C.
Intercept = Literal["free", "penalised", "none"]


class Block:
    """Bit k of a row's `members` says whether it is a positive of output k."""

    def __init__(
        self,
        packed: PackedRows,
        members: np.ndarray,
        outputs: int,
        loss: Loss,
        penalty: Penalty,
        row_weights: np.ndarray | None = None,
        intercept: Intercept = "penalised",
        seed: int = 0,
        dtype: DTypeLike = np.float32,
        tie: float = 0.0,
    ) -> None:
        rows, width = packed.rows, max(4, 1 << (outputs - 1).bit_length())
        assert members.dtype == np.uint16 and len(members) == rows.n_rows and outputs <= LANES
        self.packed, self.members, self.outputs = packed, members, outputs
        self.loss, self.loss_struct, self.penalty = loss, loss.as_struct(), penalty
        self.row_weights, self.free = row_weights, intercept == "free"
        self.order = np.arange(rows.n_rows, dtype=np.int32)
        if row_weights is not None:
            self.order = self.order[row_weights > 0]
        self.total_weight = float(rows.n_rows if row_weights is None else row_weights.sum())
        self.duals = aligned_zeros((rows.n_rows, width), dtype)
        self.sums = aligned_zeros((rows.n_columns, width), dtype)
        self.tie, self.anchor = tie, aligned_zeros(self.sums.shape, dtype) if tie else None
        strength = penalty.l2 * (1 + tie)
        self.reach, self.threshold = 1 / (strength * self.total_weight), penalty.l1 / strength
        self.relaxation, self.seed = 1.0, seed
        self.state = np.zeros((5, LANES))
        self.center, self.tilt, self.bias, self.margin, self.live = self.state
        self.bias[:], self.margin[:], self.live[:outputs] = intercept == "penalised", 1e9, 1
        self.scales = np.ones(LANES)
        self.stride = 1 + TICK_VALUES * rows.n_rows // (rows.n_stored + 8 * rows.n_rows + 1)

    @property
    def intercept(self) -> np.ndarray:
        return (self.center + self.bias * self.tilt)[: self.outputs]

    def ascend(
        self,
        count: int,
        passes: int = 1,
        budget: int = 1 << 62,
        drop: float = -1.0,
        recenter: int = 1,
    ) -> tuple[int, int, int, np.ndarray]:
        def tick(rows: int) -> None:
            stop_if_cancelled()

        self.seed = (6364136223846793005 * self.seed + 1442695040888963407) % (1 << 64)
        return compiled().ascend(
            self,
            self.order,
            count,
            passes,
            budget,
            drop,
            self.seed | 1,
            recenter * self.free,
            self.stride,
            tick,
        )

    def run(self, epochs: int) -> None:
        """So many shuffled passes, with no proof. Every third takes up the settled rows again."""
        for left in range(epochs, 0, -3):
            if len(self.order):
                self.ascend(len(self.order), min(left, 3))

    def parts(self, size: int = 4096) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Ascending columns of X, and their weights, which the next part overwrites."""
        n_used, columns = self.packed.n_used, self.packed.columns
        out = aligned_empty((min(size, n_used), self.sums.shape[1]), self.sums.dtype)
        for start in range(0, n_used, size):
            stop = min(start + size, n_used)
            compiled().read_weights(self, self.sums, start, stop, self.scales, out)
            own = np.arange(start, stop, dtype=np.int32) if columns is None else columns[start:stop]
            yield own, out[: stop - start]
