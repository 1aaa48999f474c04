"""A node's children are two-class problems on the rows beneath it, trained as blocks of lanes."""

from collections.abc import Iterator
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple, Self

import numpy as np

from fastsgd import constants
from fastsgd._kernels.tree import nodes as compiled
from fastsgd._kernels.tree.collecting import select
from fastsgd.core.arrays import Scratch
from fastsgd.core.loss import Loss
from fastsgd.core.regularization import Penalty
from fastsgd.solvers.lanes.block import LANES, Block
from fastsgd.solvers.lanes.gap import penalties
from fastsgd.solvers.lanes.packing import PackedRows, pack
from fastsgd.solvers.tree.examples import Examples

NEVER = -1000.0  # The intercept of a child without rows, whose score is then 0 under either loss.


@dataclass(frozen=True, slots=True)
class Node:
    labels: np.ndarray  # Those beneath it.
    bounds: np.ndarray  # Child c has labels[bounds[c]:bounds[c + 1]].
    first_output: int
    is_root: bool
    seed: int

    @property
    def n_children(self) -> int:
        return len(self.bounds) - 1


class Trained(NamedTuple):
    """Up to 16 children of one node."""

    first_output: int
    intercept: np.ndarray
    pieces: list[np.ndarray]  # The weights that are kept, from `select`.
    converged: bool


@dataclass(frozen=True, slots=True)
class NodeRows:
    """What the blocks of one node share."""

    packed: PackedRows
    members: np.ndarray  # Blocks x rows: a bit for each child that the row lies beneath.
    has_rows: np.ndarray  # Of each child.
    weights: np.ndarray | None
    penalty: Penalty

    @classmethod
    def of(cls, node: Node, examples: Examples, C: float, scratch: Scratch) -> Self | None:
        """None if no row lies beneath the node."""
        by_label, chosen = (examples.offsets, examples.members, node.labels), examples.counted
        if not node.is_root:
            chosen = compiled.rows_beneath(*by_label, examples.rows.n_rows)
        if not len(chosen):
            return None
        members = np.zeros((-(-node.n_children // LANES), len(chosen)), np.uint16)
        places = scratch.empty("places", (examples.rows.n_rows,), np.int32)
        compiled.mark_members(*by_label, node.bounds, chosen, places, members)
        counts = examples.offsets[node.labels + 1] - examples.offsets[node.labels]
        has_rows = np.add.reduceat(counts, node.bounds[:-1]) > 0
        weights = None if examples.weights is None else examples.weights[chosen]
        if len(node.labels) > node.n_children:
            C *= constants.INNER_C
        penalty = Penalty(l2=1 / (C * (len(chosen) if weights is None else weights.sum())))
        return cls(pack(examples.rows, chosen), members, has_rows, weights, penalty)


class NodeTrainer:
    """Hands out one node's blocks, each once, to the threads that call `train`."""

    def __init__(self, node: Node, examples: Examples, loss: Loss, C: float, prune: float) -> None:
        self._node, self._examples, self._loss = node, examples, loss
        self._C, self._prune, self._lock = C, prune, Lock()
        self._next_child = 0
        self._rows: NodeRows | None = None

    def train(self, scratch: Scratch) -> Iterator[Trained]:
        """Until no block is left. The first caller gathers the rows, and the last drops them."""
        node = self._node
        while True:
            with self._lock:
                if (start := self._next_child) == node.n_children:
                    return
                rows = self._rows if start else NodeRows.of(node, self._examples, self._C, scratch)
                stop = self._next_child = min(start + LANES, node.n_children)
                self._rows = rows if stop < node.n_children else None
            yield self._train_block(rows, start, stop, scratch)

    def _train_block(
        self, rows: NodeRows | None, start: int, stop: int, scratch: Scratch
    ) -> Trained:
        first, count, seed = self._node.first_output + start, stop - start, self._node.seed
        if rows is None:
            return Trained(first, np.full(count, NEVER), [], True)
        flags = rows.members[start // LANES]
        block = Block(
            rows.packed,
            flags,
            count,
            self._loss,
            rows.penalty,
            rows.weights,
            seed=seed,
            scratch=scratch,
        )
        block.bias[:] = constants.NODE_BIAS
        converged = ascend(block)
        pieces = [select(part, own, first, count, self._prune) for own, part in block.parts()]
        intercept = np.where(rows.has_rows[start:stop], block.intercept, NEVER)
        return Trained(first, intercept, pieces, converged)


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
