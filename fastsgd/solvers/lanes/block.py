"""Up to 16 two-class problems on the same rows, which take their dual steps together."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from fastsgd import constants
from fastsgd._kernels.lanes import compiled
from fastsgd.core.arrays import Scratch
from fastsgd.core.loss import Loss
from fastsgd.core.regularization import Penalty
from fastsgd.core.threads import slices, stop_if_cancelled
from fastsgd.solvers.lanes.packing import PackedRows

LANES = 16
TICK_VALUES = 1 << 21  # That are met between two looks at Ctrl-C.
Intercept = Literal["free", "penalised", "none"]


class Block:
    """Bit k of a row's `members` says whether it is a positive of output k.

    Each row has a dual a for each output, which is minus its loss's slope times y. The `sums` are
    `reach` times the weighted sum of y * a * x over the rows, and shrunk by `threshold` they are
    the weights. The intercept is a column whose squared value is `bias` and whose sum is `tilt`,
    beside a `center`. With a `tie`, so many times the L2 penalty also hold the weights to an
    `anchor`, which is part of the sums. Centre and anchor follow, and so cease to matter.
    """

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
        scratch: Scratch | None = None,
    ) -> None:
        """The thread's next block with the same `scratch` overwrites this one."""
        rows, width = packed.rows, max(4, 1 << (outputs - 1).bit_length())
        assert members.dtype == np.uint16 and len(members) == rows.n_rows and outputs <= LANES
        self.packed, self.members, self.outputs, self.seed = packed, members, outputs, seed
        self.loss, self.loss_struct, self.penalty = loss, loss.as_struct(), penalty
        self.row_weights, self.counted = row_weights, np.arange(rows.n_rows, dtype=np.int32)
        if row_weights is not None:
            self.counted = self.counted[row_weights > 0]
        self.total_weight = float(rows.n_rows if row_weights is None else row_weights.sum())
        self.scratch = scratch = scratch or Scratch()
        self.duals = scratch.zeros("duals", (rows.n_rows, width), dtype)
        self.sums = scratch.zeros("sums", (rows.n_columns, width), dtype)
        self.tie, self.anchor = (
            tie,
            scratch.zeros("anchor", self.sums.shape, dtype) if tie else None,
        )
        strength = penalty.l2 * (1 + tie)
        self.reach, self.threshold = 1 / (strength * self.total_weight), penalty.l1 / strength
        self.state = np.zeros((5, LANES))
        self.center, self.tilt, self.bias, self.margin, self.live = self.state
        self.bias[:], self.margin[:], self.live[:outputs] = intercept == "penalised", 1e9, 1
        # The rows after which the centre moves up to the intercept; 0 for never.
        self.recentering = len(self.counted) if intercept == "free" else 0
        # What each row added to the gap before its last step, or -1 if it was settled.
        self.row_gaps = np.full(rows.n_rows, -1, np.float32)
        self.steps = 0
        length = 1 + rows.n_stored // max(rows.n_rows, 1)
        self.stride = 1 + TICK_VALUES // (length + 8)
        self.run_length = min(constants.RUN_VALUES // length, constants.LONGEST_RUN)

    @property
    def intercept(self) -> np.ndarray:
        return (self.center + self.bias * self.tilt)[: self.outputs]

    def ascend(
        self,
        order: np.ndarray,
        passes: int = 1,
        *,
        shuffle: bool = True,
        least: float = 0.0,
        budget: float = 1e18,
        enough: float = -1.0,
        advance: Callable[[int], None] = lambda rows: None,
    ) -> np.ndarray:
        """Passes over these rows, each over those to which the last gave a gap of `least` or more.

        They end early after `budget` steps, or once those gaps add up to `enough`. They overwrite
        `order`, and give each lane's weighted sum of the losses that the last one met.
        """

        def tick(rows: int) -> None:
            stop_if_cancelled()
            advance(rows)

        if not len(order):
            return np.zeros(LANES)
        self.seed = (6364136223846793005 * self.seed + 1442695040888963407) % (1 << 64)
        seed = self.seed | 1 if shuffle else 0
        steps, losses = compiled().ascend(
            self, order, seed, passes, int(budget), least, enough, tick
        )
        self.steps += steps
        return losses

    def follow_duals(self) -> None:
        """For a new block whose `duals` were set. Takes about the best share of them."""
        kernels, rows = compiled(), self.counted
        for _, own in self.pieces():
            kernels.add_duals(self, own)
        heights = kernels.sum_heights(self, rows, None, np.zeros(LANES))[0]
        shares = heights * self.reach / (kernels.sum_weights(self, rows)[1] + 1e-300)
        shares = np.clip(shares, 0, 1)
        self.tilt *= shares
        for array in (self.duals, self.sums):
            array *= shares[: array.shape[1]].astype(array.dtype)

    def pieces(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The counted rows with their places, cut so that Ctrl-C need not wait."""
        for start, stop in slices(0, len(self.counted), self.stride):
            yield slice(start, stop), self.counted[start:stop]

    def parts(
        self, size: int = 4096, scales: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Ascending columns of X, and their weights, which the next part overwrites."""
        n_used, columns = self.packed.n_used, self.packed.columns
        out = self.scratch.empty("part", (min(size, n_used), self.sums.shape[1]), self.sums.dtype)
        factors = np.ones(LANES)
        if scales is not None:
            factors[: self.outputs] = scales
        for start in range(0, n_used, size):
            stop_if_cancelled()
            stop = min(start + size, n_used)
            compiled().read_weights(self, start, stop, factors, out)
            own = np.arange(start, stop, dtype=np.int32) if columns is None else columns[start:stop]
            yield own, out[: stop - start]
