"""Rescaling the primal point: a step along the ray from 0 through a hinge model's coefficients.

Before dual steps have converged, the rows on the margin are scattered about it, and half of them
pay. A larger model lifts them clear. That is worth its penalty until only as large a share of them
pays as their slopes are large on average.
"""

from statistics import NormalDist

import numpy as np

from fastsgd import constants


def best_scale(slopes: np.ndarray, scatter: float) -> float:
    """`scatter` is about twice the deviation of the scores that belong on the margin."""
    if not scatter < constants.MOST_SCATTER:
        return 1.0
    sizes = np.abs(slopes)
    between = sizes[(sizes > 0) & (sizes < 1)]
    share = float(between.mean()) if len(between) else 1.0
    return 1 - NormalDist().inv_cdf(min(share, 0.5)) * scatter / 2
