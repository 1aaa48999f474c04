"""The two-class problems of a one-vs-rest or multilabel model, and what their blocks share."""

import numpy as np

from fastsgd import constants
from fastsgd.core import sparse as sp
from fastsgd.core.arrays import Scratch
from fastsgd.core.constant import constant_losses
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.core.sums import RowSums
from fastsgd.core.targets import Targets
from fastsgd.solvers.dual.hardness import hardness
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.lanes.block import LANES, Block
from fastsgd.solvers.lanes.packing import pack
from fastsgd.solvers.task import Start

LEAST_RANKED = 4 * LANES + 1  # Fewer outputs stay in their order, which is quicker to copy out.
GOLDEN = (5**0.5 - 1) / 2


class Problems:
    """`goal` is the gap that will be asked for, which decides between float32 and float64."""

    def __init__(self, objective: Objective, goal: float, seed: int, start: Start) -> None:
        data = objective.sums
        assert isinstance(data, RowSums)
        self.objective, self.goal, self.seed, self.start = objective, goal, seed, start
        rows, targets, self.loss = data.rows, data.targets, data.loss
        self.n_rows, self.n_columns = int(data.totals["rows"]), rows.n_columns
        self.squares, self.hardness = data.totals["squares"] / self.n_rows, hardness(objective)
        self.row_weights = targets.weights
        if targets.weights is not None:
            self.row_weights = targets.weights / targets.weights.max()
        self.positives, self.shares = _positives(targets), targets.positive_shares()
        self.tie = self._tie()
        self.floors = objective.floor * constant_losses(self.loss, self.shares, objective.constant)
        # A lone column's weight follows from its row's dual only under a plain L2 penalty.
        self.packed = pack(
            rows, fold=not (self.tie or objective.l1), single=self._single_will_do(slice(None))
        )
        # Without rows of both signs, the logistic loss falls for ever as the intercept moves.
        self.endless = _one_sided(self.positives, targets)
        self.endless &= self.loss.logistic and objective.fit_intercept

    def groups(self) -> list[np.ndarray]:
        """The outputs of each block. The first few blocks are a fair sample of all.

        Outputs that are about as common need about as many epochs, so they go together.
        """
        outputs = np.arange(len(self.shares), dtype=np.int32)
        if ranked := len(outputs) >= LEAST_RANKED:
            outputs = outputs[np.argsort(-self.shares, kind="stable")]
        groups = [np.sort(outputs[at : at + LANES]) for at in range(0, len(outputs), LANES)]
        if not ranked:
            return groups
        turns = np.argsort(np.argsort(-GOLDEN * np.arange(len(groups)) % 1, kind="stable"))
        return [groups[-1 - k] for k in turns]

    def block(self, outputs: np.ndarray, scratch: Scratch) -> Block:
        """At the best constant, or at the start if that has duals."""
        objective, count, (starts, rows) = self.objective, len(outputs), self.positives
        members = np.zeros(self.packed.rows.n_rows, np.uint16)
        for lane, k in enumerate(outputs):
            members[rows[starts[k] : starts[k + 1]]] |= 1 << lane
        block = Block(
            self.packed,
            members,
            count,
            self.loss,
            objective.penalty,
            self.row_weights,
            "free" if objective.fit_intercept else "none",
            self.seed + (int(outputs[0]) << 32),
            np.float32 if self._single_will_do(outputs) else np.float64,
            self.tie,
            scratch,
        )
        block.center[:count] = objective.constant[outputs]
        if objective.fit_intercept:
            share, moves = constants.LANE_INTERCEPTS[self.loss.logistic]
            block.bias[:count] = np.maximum(share * self.squares, self._least_biases(outputs))
            block.recentering = -(-self.n_rows // moves)
        if self.start.duals is not None:
            self._resume(block, outputs)
        endless = np.flatnonzero(self.endless[outputs])
        far = objective.constant[outputs[endless]]
        block.center[endless] = far + np.sign(far) * constants.ABSENT_DISTANCE
        block.live[endless] = 0
        return block

    def _tie(self) -> float:
        """The anchor speeds up the common columns' weights, and holds back the others."""
        breadth = (self.n_columns / self.n_rows) ** 0.5
        moving = float(np.median(4 * self.shares * (1 - self.shares)))
        left = constants.TIED_HARDNESS / max(moving, constants.LEAST_MOVING)
        left = max(left, constants.BROAD_TIED_HARDNESS * breadth)
        if self.objective.l1:
            left = min(left, constants.L1_TIED_HARDNESS)
        return float(np.clip(self.hardness / left - 1, 0, constants.WIDE_TIE / min(breadth, 1)))

    def _least_biases(self, outputs: np.ndarray) -> np.ndarray | float:
        """Under a strong penalty, a column as short as the rows would hardly move the intercept."""
        strength = self.objective.l2 * (1 + self.tie)
        if self.loss.logistic:  # Its curvature at the constant, which is small for a rare class.
            return strength * (2 + 2 * np.cosh(self.objective.constant[outputs]))
        curvature = self.objective.baseline.curvature(self.loss)
        return (
            (constants.BIAS_ROUNDS + constants.BIAS_STEP * self.n_rows)
            * self.objective.l2
            / curvature
        )

    def _single_will_do(self, outputs: np.ndarray | slice) -> bool:
        """Whether the numbers are in float32's range, and its rounding is small beside the goal."""
        if not (1e-12 < self.squares < 1e12 and 1e-8 < self.hardness < 1e8):
            return False
        # No optimal weights have more penalty than the constant has loss.
        loss = self.floors[outputs].max() / self.objective.floor
        largest_score = 10 + (2 * loss * self.squares / self.objective.l2) ** 0.5
        rounding = float(np.finfo(np.float32).eps)
        drift = rounding * (1 + self.tie) * (constants.DUAL_EPOCHS * self.n_rows) ** 0.5
        return rounding * largest_score + drift**2 <= self.goal / 8

    def _resume(self, block: Block, outputs: np.ndarray) -> None:
        start, count, anchor = self.start, len(outputs), block.anchor
        assert not (start.duals is None or start.weights is None or start.intercept is None)
        block.duals[:, :count] = start.duals[:, outputs]
        block.follow_duals()
        if anchor is not None:
            columns = slice(None) if self.packed.columns is None else self.packed.columns
            anchor[:, :count] = _some_outputs(start.weights, outputs)[columns]
            block.sums += self.tie / (1 + self.tie) * anchor
        block.center[:count] = start.intercept[outputs] - (block.bias * block.tilt)[:count]


def _some_outputs(weights: np.ndarray | SparseWeights, outputs: np.ndarray) -> np.ndarray:
    if isinstance(weights, np.ndarray):
        return weights[:, outputs]
    matrix = sp.csr_array((weights.values, weights.outputs, weights.offsets), weights.shape)
    return matrix[:, outputs].toarray()


def _positives(targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Where each output's rows start, and those rows."""
    if targets.multilabel:
        flags = targets.flags.tocsc()
    else:
        parts = (
            np.ones(len(targets), bool),
            targets.values.astype(np.int32),
            np.arange(len(targets) + 1),
        )
        flags = sp.csr_array(parts, (len(targets), targets.outputs)).tocsc()
    return flags.indptr, flags.indices


def _one_sided(positives: tuple[np.ndarray, np.ndarray], targets: Targets) -> np.ndarray:
    """The outputs to which none of the counted rows belong, or all."""
    starts, rows = positives
    counted = np.ones(len(targets), bool) if targets.weights is None else targets.weights > 0
    counts = np.diff(np.append(0, np.cumsum(counted[rows]))[starts])
    return (counts == 0) | (counts == np.count_nonzero(counted))
