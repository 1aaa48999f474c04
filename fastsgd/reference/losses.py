"""The losses. Class targets are -1 or 1, one for each output."""

import numpy as np
from scipy.special import expit, logsumexp, softmax, xlogy


def loss_and_slope(
    loss: str, y: np.ndarray, score: np.ndarray, parameter: float = 0.1
) -> tuple[np.ndarray, np.ndarray]:
    """The loss and its derivative in the score, elementwise.

    The multinomial loss joins the last axis; it is reported at the true class, with 0 elsewhere.

    Parameters
    ----------
    loss : str
        As in the estimators, or 'multinomial'.
    y : array
        The targets, with classes as -1 and 1.
    score : array in the shape of y
        The model's scores.
    parameter : float, default=0.1
        The loss's epsilon, quantile or power.

    Examples
    --------
    >>> loss_and_slope("squared_error", np.array([1.0]), np.array([3.0]))
    (array([2.]), array([2.]))
    """
    margin, error = y * score, score - y
    shortfall, excess = np.maximum(1 - margin, 0), np.maximum(abs(error) - parameter, 0)
    match loss:
        case "hinge":
            return shortfall, -y * (margin <= 1)
        case "perceptron":
            return np.maximum(-margin, 0), -y * (margin <= 0)
        case "squared_hinge":
            return shortfall**2, -2 * y * shortfall
        case "modified_huber":
            value = np.where(margin < -1, -4 * margin, shortfall**2)
            return value, -2 * y * np.minimum(shortfall, 2)
        case "log_loss":
            return np.logaddexp(0, -margin), -y * expit(-margin)
        case "multinomial":
            value = (y > 0) * (logsumexp(score, axis=-1, keepdims=True) - score)
            return value, softmax(score, axis=-1) - (y > 0)
        case "squared_error":
            return error**2 / 2, error
        case "huber":
            return (error**2 - excess**2) / 2, np.clip(error, -parameter, parameter)
        case "epsilon_insensitive":
            return excess, np.sign(error) * (excess > 0)
        case "squared_epsilon_insensitive":
            return excess**2, 2 * np.sign(error) * excess
        case "poisson":
            return np.exp(score) - y * score + xlogy(y, y) - y, np.exp(score) - y
        case "gamma":
            ratio = y / np.exp(score)
            return ratio - np.log(ratio) - 1, 1 - ratio
        case "tweedie":
            mean, a, b = np.exp(score), 2 - parameter, 1 - parameter
            value = y**a / (a * b) - y * mean**b / b + mean**a / a
            return np.maximum(value, 0), mean**a - y * mean**b  # Rounding can take it below 0.
        case "quantile":
            slope = np.where(error > 0, 1 - parameter, -parameter) * (error != 0)
            return slope * error, slope
    raise ValueError(f"Unknown loss {loss!r}.")


def variance_power(loss: str, parameter: float) -> float | None:
    """The power of the mean that y's variance follows, for a loss with a log link."""
    return {"poisson": 1.0, "gamma": 2.0, "tweedie": parameter}.get(loss)


def objective(
    X: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    intercept: np.ndarray | float,
    *,
    loss: str,
    parameter: float = 0.1,
    l1: float = 0.0,
    l2: float = 0.0,
    sample_weight: np.ndarray | None = None,
) -> float:
    """Weighted mean loss plus penalty. Y is rows x outputs and `weights` columns x outputs.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    weights : array of shape (columns, outputs)
        The linear weights.
    intercept : float or array of shape (outputs,)
        Added to each score.
    loss : str
        As in the estimators, or 'multinomial'.
    parameter : float, default=0.1
        The loss's epsilon, quantile or power.
    l1 : float, default=0.0
        The strength of the L1 penalty.
    l2 : float, default=0.0
        The strength of the L2 penalty.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> objective(X, Y, np.array([[2.0]]), 0.0, loss="squared_error", l2=0.5)
    1.0
    """
    losses = loss_and_slope(loss, Y, X @ weights + intercept, parameter)[0].sum(axis=1)
    penalty = l1 * abs(weights).sum() + l2 / 2 * (weights**2).sum()
    return float(np.average(losses, weights=sample_weight) + penalty)
