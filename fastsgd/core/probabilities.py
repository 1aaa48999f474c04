"""From scores to the probability of each class, or its logarithm.

`exclusive` says that a row's probabilities must be made to add up to 1.
"""

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax


def of_softmax(scores: np.ndarray, exclusive: bool, log: bool) -> np.ndarray:
    return log_softmax(scores, axis=1) if log else softmax(scores, axis=1)


def of_log_odds(scores: np.ndarray, exclusive: bool, log: bool) -> np.ndarray:
    if exclusive:  # Normalised as logarithms, since every class's sigmoid may round to 0.
        return of_softmax(log_expit(scores), exclusive, log)
    return log_expit(scores) if log else expit(scores)


def of_clipped_scores(scores: np.ndarray, exclusive: bool, log: bool) -> np.ndarray:
    chances = (np.clip(scores, -1, 1) + 1) / 2
    if exclusive:
        # Where all are clipped to 0, the highest score is still the likeliest class.
        chances += ~chances.any(axis=1, keepdims=True) & (scores == scores.max(axis=1)[:, None])
        chances /= chances.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        return np.log(chances) if log else chances
