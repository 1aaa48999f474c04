"""From scores to the probability of each class, or its logarithm.

`exclusive` says that a row's probabilities must be made to add up to 1.
"""

import numpy as np

from fastsgd._kernels.outcomes import sigmoids


def of_softmax(scores: np.ndarray, exclusive: bool, log: bool) -> np.ndarray:
    shifted = scores - scores.max(axis=1, keepdims=True)
    powers = np.exp(shifted)
    totals = powers.sum(axis=1, keepdims=True)
    if log:
        return np.subtract(shifted, np.log(totals), out=shifted)
    return np.divide(powers, totals, out=powers)


def of_log_odds(scores: np.ndarray, exclusive: bool, log: bool) -> np.ndarray:
    if not (exclusive or log):
        return sigmoids(scores)
    logs = np.minimum(scores, 0) - np.log1p(np.exp(-np.abs(scores)))
    # Normalised as logarithms, since every class's sigmoid may round to 0.
    return of_softmax(logs, exclusive, log) if exclusive else logs


def of_clipped_scores(scores: np.ndarray, exclusive: bool, log: bool) -> np.ndarray:
    chances = (np.clip(scores, -1, 1) + 1) / 2
    if exclusive:
        # Where all are clipped to 0, the highest score is still the likeliest class.
        chances += ~chances.any(axis=1, keepdims=True) & (scores == scores.max(axis=1)[:, None])
        chances /= chances.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        return np.log(chances) if log else chances
