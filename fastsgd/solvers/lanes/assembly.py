"""The model that the blocks add up to."""

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.models.linear import Linear
from fastsgd.models.model import Model
from fastsgd.solvers.lanes.ascent import BlockAscent
from fastsgd.solvers.lanes.collector import WeightCollector
from fastsgd.solvers.lanes.problems import Problems
from fastsgd.solvers.task import Room

MOST_KEPT_DUALS = 1 << 25  # Rows times outputs, from one alpha of a search to the next: 128 MiB.


class Assembly:
    """`room` may refuse the model as soon as the first blocks show its size."""

    def __init__(
        self, problems: Problems, dtype: DTypeLike, room: Room, keeps_duals: bool = False
    ) -> None:
        outputs, self._n_columns = len(problems.shares), problems.n_columns
        no_zeros = problems.loss.margin is None and not problems.objective.l1
        least_count = no_zeros * problems.packed.n_used * outputs
        self._weights = WeightCollector((problems.n_columns, outputs), dtype, room, least_count)
        self.intercept, shape = np.zeros(outputs), (problems.packed.rows.n_rows, outputs)
        keeps_duals &= shape[0] * outputs <= MOST_KEPT_DUALS
        self.duals = np.zeros(shape, np.float32) if keeps_duals else None

    def add(self, ascent: BlockAscent, lanes: np.ndarray | None = None) -> None:
        """Some of its `lanes`, or all."""
        outputs, proof, block = ascent.outputs, ascent.proof, ascent.block
        self.intercept[outputs] = proof.intercepts
        if self.duals is not None:
            self.duals[:, outputs] = block.duals[:, : len(outputs)]
        parts = block.parts(scales=proof.scales)
        if lanes is not None:
            parts = ((columns, weights.take(lanes, axis=1)) for columns, weights in parts)
            outputs = outputs[lanes]
        if len(outputs):
            self._weights.add(outputs, parts, block.packed.n_used, block.sums.dtype)

    def add_output(self, output: int, coefficients: np.ndarray) -> None:
        """One that another solver has fitted, with its intercept as a last row."""
        part = np.arange(self._n_columns, dtype=np.int32), np.ascontiguousarray(coefficients[:-1])
        self._weights.add(np.array([output], np.int32), [part], self._n_columns, np.float64)
        self.intercept[output] = coefficients[-1, 0]

    def model(self) -> Model:
        return Model(Linear(self._n_columns), self._weights.finish(), self.intercept)
