"""The best model that ignores X: where intercepts start, and what a fit must beat."""

from typing import NamedTuple

import numpy as np

from fastsgd.constants import CONSTANT_SEARCH_ROWS
from fastsgd.core.arrays import inner
from fastsgd.core.loss import Loss
from fastsgd.core.targets import Targets


class Constant(NamedTuple):
    scores: np.ndarray  # Of each output, beside any offset. They are 0 without an intercept.
    loss: float  # Their mean loss.
    slope_unit: float = 1.0  # Under a log link, the typical size of slopes and curvatures.

    def curvature(self, loss: Loss) -> float:
        """A typical one. That of a kink is taken over the distance that the scores must travel."""
        if loss.power:
            return self.slope_unit
        if loss.curvature is None:
            return 1.0 if loss.margin else len(self.scores) / (self.loss or 1.0)
        return loss.curvature


def best_constant(
    loss: Loss, targets: Targets, fit_intercept: bool, exact: bool = False, n_rows: float = 0
) -> Constant:
    """`n_rows` is how many rows the targets stand for, if they are only a summary."""
    if targets.regression or targets.offset is not None:
        moves = fit_intercept and not loss.least_at_zero
        scores = np.array([_best_score(loss, targets, exact) if moves else 0.0])
        return Constant(scores, loss.mean(targets, scores), _slope_unit(loss, targets, scores[0]))

    shares = targets.positive_shares()
    if loss.joint:
        logs = np.log(_inside(shares, n_rows or len(targets)))
        scores = (logs - logs.mean()) * fit_intercept
        return Constant(scores, float(np.logaddexp.reduce(scores) - shares @ scores))
    if loss.least_at_zero or not fit_intercept:
        scores = np.zeros(len(shares))
    elif loss.logistic:
        scores = _logit(_inside(shares, n_rows or len(targets)))
    elif loss.margin and not loss.smooth:  # The hinge takes the side of the majority.
        scores = np.where(shares > 0.5, 1.0, -1.0)
    else:
        distinct, places = np.unique(shares, return_inverse=True)  # Many outputs may have the same.
        pairs = (Targets.of_classes(np.arange(2), 2, np.array([1 - s, s])) for s in distinct)
        scores = np.array([_best_score(loss, two_rows) for two_rows in pairs])[places]
    return Constant(scores, float(constant_losses(loss, shares, scores).sum()))


def constant_losses(loss: Loss, shares: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of two-class problems with these shares of positives, each at its own score."""
    both = Targets.of_classes(np.arange(2).repeat(len(scores)), 2)
    negative, positive = loss.evaluate(both, np.tile(scores, 2)[:, None])[0].reshape(2, -1)
    return shares * positive + (1 - shares) * negative


def _logit(share: np.ndarray) -> np.ndarray:
    return np.log(share / (1 - share))


def _inside(shares: np.ndarray, n_rows: float) -> np.ndarray:
    """A class that has no rows, or all of them, would put the best score at infinity."""
    least = min(0.5 / n_rows, 0.25)
    return np.where(shares <= 0, least, np.where(shares >= 1, 1 - least, shares))


def _slope_unit(loss: Loss, targets: Targets, score: float) -> float:
    """The larger of those at this score, and at the scores of the rows whose y is not 0.

    Dual steps start at the latter. Where most counts are 0, it is by far the larger.
    """
    if not 0 < loss.power < 2:
        return 1.0
    rise, shares = 2 - loss.power, _shares(targets)
    if targets.offset is not None:
        from scipy.special import logsumexp  # Slow to import.

        score += float(logsumexp(rise * targets.offset, b=shares)) / rise
    positive = inner(shares, targets.values > 0)
    return max(loss.slope_unit(score), positive and inner(shares, targets.values**rise) / positive)


def _shares(targets: Targets) -> np.ndarray:
    weights = np.ones(len(targets)) if targets.weights is None else targets.weights
    return weights / weights.sum()


def _best_score(loss: Loss, targets: Targets, exact: bool = False) -> float:
    if loss.power and (offset := targets.offset) is not None:
        from scipy.special import logsumexp  # Slow to import.

        shares = _shares(targets)
        y = targets.values if shares @ targets.values else 0.5 / len(targets)
        observed = logsumexp((1 - loss.power) * offset, b=shares * y)
        return float(observed - logsumexp((2 - loss.power) * offset, b=shares))
    if loss.quadratic or loss.power:
        return float(loss.score_for(targets.mean(targets.residuals()), least=0.5 / len(targets)))
    rows = targets.counted_rows()
    sample = targets.take(rows if exact else rows[:: -(-len(rows) // CONSTANT_SEARCH_ROWS)])

    def slope(score: float) -> float:
        scores = sample.with_offset(np.full((len(sample), 1), score))
        return sample.mean(loss.evaluate(sample, scores)[1][:, 0])

    ends = sample.residuals()
    if loss.logistic:
        ends = ends - sample.values + _logit(_inside(targets.positive_shares(), len(targets)))
    low, high = float(ends.min()), float(ends.max())
    if slope(low) >= 0:
        return low
    if slope(high) <= 0:
        return high
    from scipy.optimize import brentq  # Slow to import.

    return brentq(slope, low, high, xtol=1e-12 * (high - low), disp=False)
