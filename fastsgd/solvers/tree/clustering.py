"""Orders the labels so that those with like rows lie together (Prabhu et al., 2018: Parabel)."""

from functools import partial

import numpy as np

from fastsgd._kernels.tree.clustering import LabelVectors
from fastsgd.core.tasks import share_out
from fastsgd.core.threads import stop_if_cancelled
from fastsgd.models.label_tree import share
from fastsgd.solvers.tree.examples import Examples

LEAF_LABELS = 100  # At most. Twice as many add a little precision, and half again the time.
CLUSTER_GAIN = 1e-3  # A halving ends when a round raises the similarity by less than this share,
CLUSTER_ROUNDS = 20  # or after so many.
HALVINGS_PER_NODE = 4  # They make 16 children, which are one block of lanes.
ROWS_PER_TASK = 5000


def tree_widths(n_labels: int) -> np.ndarray:
    """The nodes at each depth. Only the parents of the leaves may have under 16 children."""
    halvings = ((n_labels - 1) // LEAF_LABELS).bit_length()
    inner = [*range(0, halvings, HALVINGS_PER_NODE), halvings]
    return np.array([*(1 << depth for depth in inner), n_labels], np.int64)


def clustered_labels(
    examples: Examples, n_leaves: int, seeds: list[int], threads: int
) -> np.ndarray:
    """An order of the labels for each seed, from halving them until there are `n_leaves` parts."""
    n_labels = examples.n_labels
    orders = np.tile(np.arange(n_labels, dtype=np.int32), (len(seeds), 1))
    if n_leaves == 1:
        return orders
    scratch = [np.zeros(examples.rows.n_columns, np.float32) for _ in range(threads)]
    vectors = label_vectors(examples, scratch)

    def halve(width: int, task: int, thread: int) -> None:
        tree, part = divmod(task, width)
        labels, first = share(part, width, n_labels), share(2 * part, 2 * width, n_labels)
        vectors.halve(
            orders[tree, labels],
            first.stop - first.start,
            seeds[tree] + width + part,
            CLUSTER_ROUNDS,
            CLUSTER_GAIN,
            scratch[thread],
            stop_if_cancelled,
        )

    for depth in range(n_leaves.bit_length() - 1):
        share_out(partial(halve, 1 << depth), len(seeds) << depth, threads)
    return orders


def label_vectors(examples: Examples, scratch: list[np.ndarray]) -> LabelVectors:
    """Each is the weighted sum of a label's rows, scaled to length 1."""
    vectors, offsets, weights = LabelVectors(examples.n_labels), examples.offsets, examples.weights
    weights = None if weights is None else weights / weights.max()  # They are summed in float32.
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], ROWS_PER_TASK))
    cuts = np.unique([*cuts, examples.n_labels]).tolist()

    def add_up(task: int, thread: int) -> None:
        start, stop = cuts[task : task + 2]
        rows, members = examples.rows, examples.members
        vectors.sum_rows(rows, offsets, members, weights, start, stop, scratch[thread])

    share_out(add_up, len(cuts) - 1, len(scratch))
    return vectors
