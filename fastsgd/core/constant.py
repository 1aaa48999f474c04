"""The best model that ignores X: where intercepts start, and what a fit must beat."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from fastsgd.constants import CONSTANT_SEARCH_ROWS
from fastsgd.core.loss import Loss
from fastsgd.core.targets import Targets


def best_constant(
    loss: Loss, targets: Targets, fit_intercept: bool, exact: bool = False, n_rows: float = 0
) -> tuple[np.ndarray, float]:
    """The constant score of each output (0 without an intercept), and its mean loss.

    `n_rows` is how many rows the targets stand for, if they are only a summary.
    """
    if targets.regression:
        scores = np.array([_best_score(loss, targets, exact) if fit_intercept else 0.0])
        return scores, loss.mean(targets, scores)

    shares = targets.positive_shares()
    # A class that has no rows, or all of them, would put the best score at infinity.
    least = min(0.5 / (n_rows or len(targets)), 0.25)
    finite = np.where(shares <= 0, least, np.where(shares >= 1, 1 - least, shares))
    if loss.joint:
        scores = (np.log(finite) - np.log(finite).mean()) * fit_intercept
        return scores, float(np.logaddexp.reduce(scores) - shares @ scores)
    scores, value = np.zeros(len(shares)), 0.0
    for k, share in enumerate(shares):
        two_rows = Targets.of_classes(np.arange(2), 2, np.array([1 - share, share]))
        if fit_intercept and not loss.least_at_zero:
            scores[k] = logit(finite[k]) if loss.logistic else _best_score(loss, two_rows)
        value += loss.mean(two_rows, scores[k])
    return scores, value


def _best_score(loss: Loss, targets: Targets, exact: bool = False) -> float:
    if loss.quadratic or loss.power:
        return float(loss.score_for(targets.mean(targets.values), least=0.5 / len(targets)))
    rows = targets.counted_rows()
    sample = targets.take(rows if exact else rows[:: -(-len(rows) // CONSTANT_SEARCH_ROWS)])

    def slope(score: float) -> float:
        return sample.mean(loss.evaluate(sample, np.full((len(sample), 1), score))[1][:, 0])

    low, high = float(sample.values.min()), float(sample.values.max())
    if slope(low) >= 0:
        return low
    if slope(high) <= 0:
        return high
    return brentq(slope, low, high, xtol=1e-12 * (high - low), disp=False)
