"""Orders the labels so that those with like rows lie together (Prabhu et al., 2018: Parabel)."""

from collections import defaultdict
from functools import partial
from itertools import pairwise

import numpy as np

from fastsgd import constants
from fastsgd._kernels.tree.clustering import LabelVectors
from fastsgd.core.tasks import share_out
from fastsgd.core.threads import stop_if_cancelled
from fastsgd.models.label_tree import first_children
from fastsgd.solvers.lanes.block import LANES
from fastsgd.solvers.tree.examples import Examples

ROWS_PER_TASK = 5000
Split = tuple[int, int, int]  # Where a run of labels starts, is cut, and stops.


def tree_widths(n_labels: int) -> np.ndarray:
    """The nodes at each depth. Above the leaves, a node's children are one block of lanes."""
    widths = [-(-n_labels // constants.LEAF_LABELS), n_labels]
    while widths[0] > 1:
        widths.insert(0, -(-widths[0] // LANES))
    return np.array(widths, np.int64)


def label_bounds(widths: list[int]) -> list[np.ndarray]:
    """For each depth, where the labels beneath each node start, and last their number."""
    bounds = [np.arange(widths[-1] + 1)]
    for width, below in reversed(list(pairwise(widths))):
        bounds.insert(0, bounds[0][first_children(width, below)])
    return bounds


def halvings(widths: list[int]) -> list[list[Split]]:
    """The splits that give those bounds, in rounds. Those of one round share no label."""
    bounds, rounds = label_bounds(widths), defaultdict(list)

    def divide(depth: int, start: int, stop: int, number: int) -> None:
        if stop - start > 1:
            middle = (start + stop) // 2
            rounds[number].append(tuple(bounds[depth][[start, middle, stop]].tolist()))
            divide(depth, start, middle, number + 1)
            divide(depth, middle, stop, number + 1)
        elif depth + 2 < len(widths):
            firsts = first_children(widths[depth], widths[depth + 1])
            divide(depth + 1, firsts[start], firsts[stop], number)

    divide(0, 0, 1, 0)
    return list(rounds.values())


def clustered_labels(
    examples: Examples, widths: list[int], seeds: list[int], threads: int
) -> np.ndarray:
    """An order of the labels for each seed."""
    orders = np.tile(np.arange(examples.n_labels, dtype=np.int32), (len(seeds), 1))
    if not (rounds := halvings(widths)):
        return orders
    scratch = [np.zeros(examples.rows.n_columns, np.float32) for _ in range(threads)]
    vectors, products = label_vectors(examples, scratch), np.full(orders.shape, np.nan)

    def halve(splits: list[Split], task: int, thread: int) -> None:
        tree, (start, middle, stop) = task // len(splits), splits[task % len(splits)]
        vectors.halve(
            orders[tree, start:stop],
            products[tree, start:stop],
            middle - start,
            seeds[tree] + middle,
            constants.CLUSTER_ROUNDS,
            constants.CLUSTER_SETTLED,
            scratch[thread],
            stop_if_cancelled,
        )

    for splits in rounds:
        share_out(partial(halve, splits), len(seeds) * len(splits), threads)
    return orders


def label_vectors(examples: Examples, scratch: list[np.ndarray]) -> LabelVectors:
    """Each is the weighted sum of a label's rows, scaled to length 1.

    Columns that very many labels share are damped, as by an inverse document frequency. Otherwise
    the first halvings of a large tree would follow their noise, and tear related labels apart.
    """
    vectors, offsets, weights = LabelVectors(examples.n_labels), examples.offsets, examples.weights
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], ROWS_PER_TASK))
    tasks = list(pairwise(np.unique([*cuts, examples.n_labels]).tolist()))

    def add_up(task: int, thread: int) -> None:
        rows, members = examples.rows, examples.members
        vectors.sum_rows(rows, offsets, members, weights, *tasks[task], scratch[thread])

    share_out(add_up, len(tasks), len(scratch))
    masses = np.zeros_like(scratch[0])
    for start, stop in tasks:
        vectors.add_squares(start, stop, masses)
    if masses.max() > constants.COLUMN_MASS:
        scales = np.sqrt(constants.COLUMN_MASS / np.maximum(masses, constants.COLUMN_MASS))
        share_out(lambda task, _: vectors.rescale(*tasks[task], scales), len(tasks), len(scratch))
    return vectors
