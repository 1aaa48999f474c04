"""Label trees: a label's score is a product along its path, and a beam search finds the best."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from fastsgd._kernels.tree import beam as compiled
from fastsgd.core.rows import MOST_INDEX, Scored, checked_rows
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.core.threads import map_range
from fastsgd.io._archive import Section, Tree
from fastsgd.models.function import PredictionFunction, Scorer, Weights
from fastsgd.models.model import Model

SHORT_COLUMN = 16  # Weights: one cache line of outputs, which needs no directory.


class Found(NamedTuple):
    """Row after row, and best first in each."""

    counts: np.ndarray
    labels: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, slots=True, eq=False)
class TreeWeights(SparseWeights):
    """With a directory for the long columns, in which bisection would take most of a search."""

    listed: np.ndarray  # int32: each column's line in the directory, from 1; or 0.
    directory: np.ndarray  # int32: where in that column the children of each parent start.


@dataclass(frozen=True, eq=False)
class LabelTree(PredictionFunction):
    """One or more balanced trees of the same shape.

    Of w nodes at one depth, node i has those from i * v // w on, of the v at the next, as children.
    Every node but a root is one output of the weights: tree after tree, and depth after depth.
    """

    widths: np.ndarray  # int64: the nodes at each depth, from the root's 1 to the labels.
    labels: np.ndarray  # int32, trees x labels: the label at each place of the last depth.
    logistic: bool  # Whether the nodes were trained under the log loss, or the squared hinge.

    least_classes = 2

    @classmethod
    def unfitted(cls, n_columns: int) -> Self:
        return cls(np.ones(1, np.int64), np.empty((0, 0), np.int32), False)

    @classmethod
    def read(cls, fields: Section, n_columns: int, outputs: int) -> tuple[Self, Weights]:
        n_labels, widths = max(outputs, 2), fields.array("widths", (None,), ["int64"])
        # With fewer than two children to a node, a small file could ask for any amount of memory.
        ends = 1 < len(widths) <= 32 and widths[0] == 1 and widths[-1] == n_labels
        if not (ends and (widths[1:] // 2 >= widths[:-1]).all()):
            fields.refuse("widths", f"rise from 1 to the {n_labels:,} classes, at least doubling")
        labels = fields.array("labels", (None, n_labels), ["int32"])
        tree = cls(widths, labels, fields.flag("logistic"))
        whole = (np.array_equal(np.sort(order), np.arange(n_labels)) for order in labels)
        if not (0 < tree.n_outputs <= MOST_INDEX and all(whole)):
            fields.refuse("labels", "hold each class once for each tree")
        weights = fields.weights("weights", (n_columns, tree.n_outputs), ["float32"], sparse=True)
        return tree, tree.indexed(weights)

    def write(self, weights: Weights) -> Tree:
        shape = {"widths": self.widths, "labels": self.labels, "logistic": self.logistic}
        return {**shape, "weights": weights}

    def scorer(self, X: Scored, weights: Weights, threads: int) -> Scorer:
        raise TypeError("A label tree scores only the labels that its search reaches.")

    @property
    def n_outputs(self) -> int:
        return len(self.labels) * int(self.widths[1:].sum())

    def indexed(self, weights: np.ndarray | SparseWeights) -> TreeWeights:
        """The directory takes no more room than the columns that it lists."""
        weights = SparseWeights.of(weights) if isinstance(weights, np.ndarray) else weights
        counts = [np.diff(first_children(*pair)) for pair in pairwise(self.widths.tolist())]
        firsts = np.concatenate([[0], *counts * len(self.labels)]).cumsum(dtype=np.int32)
        offsets, listed = weights.offsets, np.zeros(weights.shape[0], np.int32)
        long = np.flatnonzero(np.diff(offsets) > max(len(firsts) // 2, SHORT_COLUMN))
        listed[long] = np.arange(1, len(long) + 1)
        directory = np.empty((len(long), len(firsts)), np.int32)
        starts, stops = offsets[long].astype(np.int64), offsets[long + 1].astype(np.int64)
        compiled.fill_directory(weights.outputs, starts, stops, firsts, directory)
        stored = offsets, weights.outputs, weights.values, weights.n_outputs
        return TreeWeights(*stored, listed, directory)


def search(
    model: Model, X: Scored, beam: int, threads: int, k: int | None = None, floor: float = -1.0
) -> Found:
    """Each row's best k labels, or all that the beam reaches; but only those above `floor`."""
    tree, weights, rows = model.function, model.weights, checked_rows(X, None, threads)
    assert isinstance(tree, LabelTree) and isinstance(weights, TreeWeights)
    n_leaves, n_labels = tree.widths[-2:].tolist()
    beam = min(max(beam, -(-(k or 0) // (n_labels // n_leaves))), n_leaves)
    k = min(k or n_labels, n_labels)

    def part(start: int, stop: int) -> tuple[np.ndarray, ...]:
        return compiled.search(rows, start, stop, tree, weights, model.intercept, beam, k, floor)

    work = (rows.n_stored + 16 * rows.n_rows) * beam * len(tree.labels)
    parts = map_range(part, rows.n_rows, work, threads)
    return Found(*(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))))


def first_children(width: int, below: int) -> np.ndarray:
    """Of each node at one depth, and last the number of nodes at the next."""
    return np.arange(width + 1) * below // width
