"""The epochs of one block, and the proofs that end them."""

from collections.abc import Callable, Iterator

import numpy as np

from fastsgd import constants
from fastsgd.core.arrays import Scratch
from fastsgd.solvers.lanes.gap import Proof, penalties, prove
from fastsgd.solvers.lanes.problems import Problems
from fastsgd.solvers.loop import Iteration
from fastsgd.solvers.order import epoch_orders

Epoch = Iteration["BlockAscent"]


class BlockAscent:
    """Its gap is that of its outputs' summed objective, or with `each` the largest of theirs."""

    def __init__(
        self, problems: Problems, outputs: np.ndarray, scratch: Scratch, each: bool = False
    ) -> None:
        self.problems, self.outputs, self.each = problems, outputs, each
        self.block = problems.block(outputs, scratch)
        self.floors = problems.floors[outputs] + 1e-300
        self._proof: Proof | None = None
        # The gap after an epoch over the sum of those that its rows met before their steps.
        self._foresight = constants.GAP_FORESIGHT[problems.loss.logistic]

    @property
    def proof(self) -> Proof:
        """Of the block as it stands."""
        if self._proof is None:
            found = prove(self.block, stretch=self.problems.hardness > constants.EASY)
            proof = Proof(*(part[: len(self.outputs)] for part in found))
            proof.values[self.problems.endless[self.outputs]] = 0
            if not np.isfinite(proof.values).all():
                raise ValueError("The objective overflows float64. Scale X or y down.")
            self._proof = proof._replace(bounds=np.fmin(proof.bounds, proof.values))
        return self._proof

    @property
    def gaps(self) -> np.ndarray:
        return (self.proof.values - self.proof.bounds) / np.maximum(self.proof.bounds, self.floors)

    @property
    def gap(self) -> float:
        if self.each:
            return float(self.gaps.max())
        value, bound = self.proof.values.sum(), self.proof.bounds.sum()
        return float((value - bound) / max(bound, self.floors.sum()))

    def coefficients(self) -> np.ndarray:
        """The weights of all X's columns in float64, with the intercepts as one more row."""
        found = np.zeros((self.problems.n_columns + 1, len(self.outputs)))
        for columns, weights in self.block.parts(scales=self.proof.scales):
            found[columns] = weights[:, : len(self.outputs)]
        found[-1] = self.proof.intercepts
        return found

    def epochs(
        self,
        goal: float,
        sampling: str | None = "permutation",
        advance: Callable[[int], None] = lambda rows: None,
    ) -> Iterator[Epoch]:
        """The gap is proved only when it seems to be within the goal."""
        block, count = self.block, len(self.outputs)
        shuffles = sampling == "permutation"  # The kernel does that itself.
        orders = epoch_orders(block.counted, None if shuffles else sampling, block.seed)
        for order in orders:
            self._proof = None
            losses = block.ascend(order.copy(), shuffle=shuffles, advance=advance)
            values = (losses / block.total_weight + penalties(block))[:count]
            live = block.live[:count] > 0
            unit = block.total_weight * max(values[live].sum(), self.floors[live].sum(), 1e-300)
            self._revisit(goal * unit / self._foresight)
            met = self._gaps_met() / unit
            if met * self._foresight > goal:
                yield Iteration(self, values.sum(), met * self._foresight)
                continue
            if self.each:  # Outputs that have arrived rest, unless a later proof finds them short.
                block.live[:count] = self.gaps > goal
            self._foresight = float(np.clip(self.gap / max(met, 1e-30), 0.01, 10))
            yield Iteration(self, self.proof.values.sum(), self.gap, proven=True)

    def _gaps_met(self) -> float:
        return float(np.maximum(self.block.row_gaps, 0).sum())

    def _revisit(self, enough: float) -> None:
        """Further passes over the rows that need them, as far as they cost less than they save."""
        block, hardness, n_rows = self.block, self.problems.hardness, len(self.block.counted)
        total = self._gaps_met()
        # Greedy steps. A few rows, such as a rare class's own or twins with opposite labels, have
        # a long way to go, and until they arrive each of their steps disturbs all the others.
        restless = np.flatnonzero(block.row_gaps > constants.RESTLESS_GAP * total / n_rows)
        block.ascend(
            restless.astype(np.int32),
            int(min(max(hardness, 1), constants.GREEDY_PASSES)),
            least=max(constants.RESTED_GAP * total / n_rows, 1e-30),
            budget=constants.GREEDY_SHARE * n_rows,
        )
        # Shrinking (Hsieh et al., 2008) leaves out the rows whose duals will stay where they are.
        unsettled = np.flatnonzero(block.row_gaps >= 0)
        if len(unsettled) <= constants.SETTLING_SHARE * n_rows and self._gaps_met() > enough:
            block.ascend(
                unsettled.astype(np.int32),
                constants.ROUND_PASSES,
                budget=constants.ROUND_EPOCHS * n_rows,
                enough=max(constants.ROUND_DROP * total, enough / 2),
            )
