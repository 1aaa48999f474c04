"""Beam search down label trees, from the scores of all their nodes."""

from itertools import pairwise

import numpy as np


def beam_scores(
    X: np.ndarray,
    node_weights: np.ndarray,
    node_intercepts: np.ndarray,
    widths: list[int],
    orders: np.ndarray,
    beam: int,
    logistic: bool = False,
) -> np.ndarray:
    """The score of each label for each row: the mean over the trees, with 0 outside a beam.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    node_weights : array of shape (columns, nodes)
        Of all the nodes but the roots: tree after tree, and depth after depth.
    node_intercepts : array of shape (nodes,)
        In the same order.
    widths : list of int
        The number of nodes at each depth, from the root's 1 to that of the labels.
    orders : array of shape (trees, labels)
        The label at each place of a tree's last depth.
    beam : int
        The nodes that are kept at each depth.
    logistic : bool, default=False
        Whether the nodes give probabilities, or were trained under the squared hinge.

    Examples
    --------
    >>> X, weights = np.array([[3.0, 0.0]]), np.eye(2)
    >>> beam_scores(X, weights, np.zeros(2), [1, 2], np.array([[1, 0]]), beam=1).round(3)
    array([[0.368, 1.   ]])
    """
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    margins = X / np.where(lengths > 0, lengths, 1) @ node_weights + node_intercepts
    losses = np.logaddexp(0, -margins) if logistic else np.maximum(0, 1 - margins) ** 2
    scores, first = np.zeros((len(X), widths[-1])), 0
    for order in orders:
        path = np.ones((len(X), 1))
        for width, below in pairwise(widths):
            ranks = np.argsort(np.argsort(-path, axis=1, kind="stable"), axis=1)
            n_children = np.diff(np.arange(width + 1) * below // width)
            path = np.repeat(path * (ranks < beam), n_children, axis=1)
            path *= np.exp(-losses[:, first : first + below])
            first += below
        scores[:, order] += path / len(orders)
    return scores
