"""A node's children are two-class problems on the rows beneath it, trained as blocks of lanes."""

from dataclasses import dataclass

import numpy as np

from fastsgd import constants
from fastsgd._kernels.tree import nodes as compiled
from fastsgd._kernels.tree.collecting import select
from fastsgd.core.loss import Loss
from fastsgd.core.regularization import Penalty
from fastsgd.solvers.lanes.block import LANES, Block
from fastsgd.solvers.lanes.gap import penalties
from fastsgd.solvers.lanes.packing import pack
from fastsgd.solvers.tree.examples import Examples

NEVER = -1000.0  # The intercept of a child without rows, whose score is then 0 under either loss.


@dataclass(frozen=True, slots=True)
class Node:
    labels: np.ndarray  # Those beneath it.
    bounds: np.ndarray  # Child c has labels[bounds[c]:bounds[c + 1]].
    first_output: int
    is_root: bool
    seed: int


class NodeTrainer:
    """Each thread has its own, and all write to the same intercept."""

    def __init__(
        self, examples: Examples, loss: Loss, C: float, prune: float, intercept: np.ndarray
    ) -> None:
        self._examples, self._loss, self._C = examples, loss, C
        self._prune, self._intercept = prune, intercept
        self.unconverged = 0  # Blocks.
        self._places = np.empty(examples.rows.n_rows, np.int32)

    def train(self, node: Node) -> list[np.ndarray]:
        """Gives the weights that are kept, in pieces."""
        examples, n_children = self._examples, len(node.bounds) - 1
        by_label, chosen = (examples.offsets, examples.members, node.labels), examples.counted
        if not node.is_root:
            chosen = compiled.rows_beneath(*by_label, examples.rows.n_rows)
        outputs = np.arange(node.first_output, node.first_output + n_children, dtype=np.int32)
        self._intercept[outputs] = NEVER
        if not len(chosen):
            return []
        members = np.zeros((-(-n_children // LANES), len(chosen)), np.uint16)
        compiled.mark_members(*by_label, node.bounds, chosen, self._places, members)
        packed, pieces = pack(examples.rows, chosen), []
        weights = None if examples.weights is None else examples.weights[chosen]
        C = self._C * (constants.INNER_C if len(node.labels) > n_children else 1)
        penalty = Penalty(l2=1 / (C * (len(chosen) if weights is None else weights.sum())))
        for k, flags in enumerate(members):
            own = outputs[k * LANES : (k + 1) * LANES]
            block = Block(packed, flags, len(own), self._loss, penalty, weights, seed=node.seed)
            block.bias[:] = constants.NODE_BIAS
            self.unconverged += not ascend(block)
            for columns, part in block.parts():
                pieces.append(select(part, columns, own[0], len(own), self._prune))
            has_rows = np.bitwise_or.reduce(flags) >> np.arange(len(own)) & 1
            self._intercept[own] = np.where(has_rows, block.intercept, NEVER)
        return pieces


def ascend(block: Block) -> bool:
    """Whether a pass over all the rows came to meet a small duality gap. That is not a proof.

    Each such pass is followed by two that leave out the settled rows.
    """
    rows, enough = block.counted, -1.0
    tolerance = constants.NODE_GAP * min(
        (block.packed.rows.n_stored + len(rows)) / constants.TIGHT_NODE, 1
    )
    for _ in range(0, constants.NODE_EPOCHS, 3):
        before = block.steps
        losses = block.ascend(rows.copy(), 3, enough=enough)
        if block.steps - before == len(rows):
            return True
        enough = tolerance * (losses + block.total_weight * penalties(block))[: block.outputs].sum()
    return False
