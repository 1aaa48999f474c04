"""The model that the blocks add up to."""

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.core.collector import WeightCollector
from fastsgd.core.sparse_weights import sparse_bytes
from fastsgd.core.threads import stop_if_cancelled
from fastsgd.models.linear import Linear
from fastsgd.models.model import Model
from fastsgd.solvers.lanes.ascent import BlockAscent
from fastsgd.solvers.lanes.problems import Problems
from fastsgd.solvers.task import Room

MOST_KEPT_DUALS = 1 << 25  # Rows times outputs, from one alpha of a search to the next: 128 MiB.


class Assembly:
    """`room` may refuse the model as soon as the first blocks show its size."""

    def __init__(
        self, problems: Problems, dtype: DTypeLike, room: Room, keeps_duals: bool = False
    ) -> None:
        outputs, self._room, self._n_columns = len(problems.shares), room, problems.n_columns
        no_zeros = problems.loss.margin is None and not problems.objective.l1
        least_count = no_zeros * problems.packed.n_used * outputs
        whole = problems.n_columns * outputs * np.dtype(dtype).itemsize
        self._granted = min(whole, sparse_bytes(least_count, problems.n_columns, dtype))
        room(self._granted)
        self._weights = WeightCollector(problems.n_columns, outputs, dtype, least_count)
        self.intercept, shape = np.zeros(outputs), (problems.packed.rows.n_rows, outputs)
        keeps_duals &= shape[0] * outputs <= MOST_KEPT_DUALS
        self.duals = np.zeros(shape, np.float32) if keeps_duals else None

    def add(self, ascent: BlockAscent, lanes: np.ndarray | None = None) -> None:
        """Some of its `lanes`, or all."""
        outputs, proof, count = ascent.outputs, ascent.proof, len(ascent.outputs)
        self.intercept[outputs] = proof.intercepts
        if self.duals is not None:
            self.duals[:, outputs] = ascent.block.duals[:, :count]
        for columns, weights in ascent.block.parts(scales=proof.scales):
            stop_if_cancelled()
            if lanes is None:
                self._weights.add(outputs, columns, weights)
            else:
                self._weights.add(outputs[lanes], columns, weights.take(lanes, axis=1))
        if self._weights.may_grow and (size := self._weights.projected_bytes) > self._granted:
            self._room(size)
            self._granted = size

    def add_output(self, output: int, coefficients: np.ndarray) -> None:
        """One that another solver has fitted, with its intercept as a last row."""
        columns = np.arange(self._n_columns, dtype=np.int32)
        self._weights.add(np.array([output], np.int32), columns, coefficients[:-1])
        self.intercept[output] = coefficients[-1, 0]

    def model(self) -> Model:
        return Model(Linear(self._n_columns), self._weights.finish(), self.intercept)
