"""A block's best model at hand, and a proof of how far that is from the optimum.

Any duals within their range give a lower bound, if their sum with the signs of y is 0, as a free
intercept needs. They are levelled on paper only, since the triangle inequality limits what that
does to the weights. The bound is written in the scores of the weights as they stand, so the
rounding error that the sums have gathered enters it only by its square.
"""

from typing import NamedTuple

import numpy as np

from fastsgd._kernels.lanes import compiled
from fastsgd.solvers.lanes.block import LANES, Block

# Trials for the intercept and the scale of the scores, in units of the margin of settled rows.
SHIFTS = np.array([0.0, -0.15, -0.4, -1.0, 0.15, 0.5])[:, None]
STRETCHES = np.array([0.0, 0.15, 0.4, 0.9])[:, None]


class Proof(NamedTuple):
    """Of each lane. The model is the block's weights times `scales`, with these `intercepts`."""

    values: np.ndarray
    bounds: np.ndarray
    scales: np.ndarray
    intercepts: np.ndarray
    squares: np.ndarray  # Of the model's weights.


def penalties(block: Block) -> np.ndarray:
    sizes, squares, _ = compiled().sum_weights(block, block.counted)
    return block.penalty.l1 * sizes + block.penalty.l2 / 2 * squares


def prove(block: Block, stretch: bool = True) -> Proof:
    """Costs one product of the rows with the weights."""
    kernels, rows, (l1, l2) = compiled(), block.counted, (block.penalty.l1, block.penalty.l2)
    scores = block.scratch.empty("scores", (len(rows), block.sums.shape[1]), block.sums.dtype)
    for places, own in block.pieces():
        kernels.score(block, own, scores[places])
    sizes, squares, apart = kernels.sum_weights(block, rows)

    def best_of(scales: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        values = kernels.sum_losses(block, rows, scores, scales, intercepts) / block.total_weight
        values += scales * (l1 * sizes + l2 / 2 * scales * squares)
        return np.array([values, scales, intercepts])[:, values.argmin(axis=0), np.arange(LANES)]

    # Rows at a kink are scattered about it, and half of them pay. A small move lifts them clear.
    kinked, unit = not block.loss.smooth, np.minimum(block.margin, 1.0)
    shifted = (
        block.center
        + block.bias * block.tilt
        + unit * SHIFTS[: None if kinked and block.recentering else 1]
    )
    values, scales, intercepts = best_of(np.ones(shifted.shape), shifted)
    if kinked and stretch:
        scales = 1 + unit * STRETCHES
        values, scales, intercepts = best_of(scales, scales * intercepts)
    bounds = _bounds(block, scores, squares, apart, intercepts) + l1 * sizes + l2 / 2 * squares
    return Proof(values, np.clip(bounds, 0, values), scales, intercepts, scales**2 * squares)


def _bounds(
    block: Block, scores: np.ndarray, squares: np.ndarray, apart: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    """Less the penalty of the weights, which are `apart` from those that the duals give."""
    kernels, rows, l2 = compiled(), block.counted, block.penalty.l2
    shares = np.zeros(LANES)
    if block.recentering:
        tilts, down, up = kernels.sum_rooms(block, rows)
        rooms = np.maximum(np.where(tilts > 0, down, up), 1e-300)
        shares = tilts / rooms
    found = kernels.sum_heights(block, rows, scores, np.clip(shares, -1, 1))
    heights, moved, pull, mass = found / block.total_weight
    rounding, norms = np.finfo(scores.dtype).eps, np.sqrt(squares)
    drift = rounding * block.steps**0.5 * (1 + block.tie) * (norms + block.threshold)
    distance = np.sqrt(2 * np.maximum(apart, 0)) + moved / l2 + drift
    noise = rounding * (pull * norms + mass * (1 + np.abs(intercepts)))
    return np.where(np.abs(shares) <= 1, heights - l2 / 2 * distance**2 - noise, -np.inf)
