"""Kernel models on the whole Gram matrix."""

import numpy as np

from fastsgd.reference.losses import loss_and_slope


def gram(
    A: np.ndarray,
    B: np.ndarray,
    kernel: str = "rbf",
    gamma: float = 1.0,
    degree: int = 3,
    coef0: float = 1.0,
) -> np.ndarray:
    """k(a, b) for each row of A and each row of B.

    Parameters
    ----------
    A : array of shape (rows, columns)
        Some rows.
    B : array of shape (other rows, columns)
        The rows to compare them with.
    kernel : str, default='rbf'
        'rbf', 'poly', 'linear' or 'exp_dot'.
    gamma : float, default=1.0
        The kernel's scale.
    degree : int, default=3
        The polynomial's highest total degree.
    coef0 : float, default=1.0
        The constant in the 'poly' kernel.

    Examples
    --------
    >>> gram(np.array([[1.0, 2.0]]), np.array([[3.0, 4.0]]), "linear")
    array([[11.]])
    """
    match kernel:
        case "rbf":
            return np.exp(-gamma * ((A[:, None] - B[None]) ** 2).sum(axis=2))
        case "poly":
            return (gamma * A @ B.T + coef0) ** degree
        case "linear":
            return A @ B.T
        case "exp_dot":
            return np.exp(gamma * A @ B.T)
    raise ValueError(f"Unknown kernel {kernel!r}.")


def landmark_features(across: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Rows whose linear model is the landmark model, given k(rows, landmarks) and their own k.

    Parameters
    ----------
    across : array of shape (rows, landmarks)
        The kernel between rows and landmarks.
    among : array of shape (landmarks, landmarks)
        The kernel among the landmarks.

    Examples
    --------
    >>> abs(landmark_features(np.array([[2.0]]), np.array([[4.0]])))
    array([[1.]])
    """
    values, vectors = np.linalg.eigh(among)
    kept = values > 1e-13 * values[-1]
    return across @ vectors[:, kept] / np.sqrt(values[kept])


def kernel_objective(
    K: np.ndarray,
    Y: np.ndarray,
    coefficients: np.ndarray,
    intercept: np.ndarray | float,
    *,
    loss: str,
    parameter: float = 0.1,
    l2: float = 0.0,
    sample_weight: np.ndarray | None = None,
) -> tuple[float, np.ndarray]:
    """Weighted mean loss plus l2 / 2 * a'Ka, and its gradient in a. Y and a are rows x outputs.

    Parameters
    ----------
    K : array of shape (rows, rows)
        The kernel's values between the rows.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    coefficients : array of shape (rows, outputs)
        The weight of each row's kernel.
    intercept : float or array of shape (outputs,)
        Added to each score.
    loss : str
        As in the estimators, or 'multinomial'.
    parameter : float, default=0.1
        The loss's epsilon, quantile or power.
    l2 : float, default=0.0
        The strength of the L2 penalty.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.

    Examples
    --------
    >>> ones = np.ones((2, 1))
    >>> float(kernel_objective(np.eye(2), ones, ones, 0.0, loss="hinge", l2=0.5)[0])
    0.5
    """
    shares = np.ones(len(K)) if sample_weight is None else sample_weight
    shares, scores = (shares / shares.sum())[:, None], K @ coefficients
    losses, slopes = loss_and_slope(loss, Y, scores + intercept, parameter)
    value = (shares * losses).sum() + l2 / 2 * (coefficients * scores).sum()
    return float(value), K @ (shares * slopes + l2 * coefficients)


def pair_ascent(
    K: np.ndarray,
    y: np.ndarray,
    reach: np.ndarray,
    steps: int,
    loss: str = "hinge",
    start: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The coefficients after some steps of dual ascent by pairs, from 0, with a free intercept.

    A step raises the coefficient of the row that wants the largest intercept, and lowers that of
    the row with which it gains most.

    Parameters
    ----------
    K : array of shape (rows, rows)
        The kernel's values between the rows.
    y : array
        The targets, with classes as -1 and 1.
    reach : array of shape (rows,)
        Each row's weight / (total weight * l2), which is C.
    steps : int
        How many to take.
    loss : str, default='hinge'
        As in the estimators, or 'multinomial'.
    start : float or array, default=0.0
        What rows outside the working set add to the scores.

    Examples
    --------
    >>> pair_ascent(np.eye(2), np.array([1.0, -1.0]), np.ones(2), steps=1)
    array([ 1., -1.])
    """
    softness = {"hinge": 0.0, "squared_hinge": 0.5, "squared_error": 1.0}[loss] / reach
    most = reach if loss == "hinge" else np.inf
    low, high = np.where(y > 0, 0.0, -most), np.where(y > 0, most, 0)
    if loss == "squared_error":
        low, high = np.full(len(y), -np.inf), np.full(len(y), np.inf)
    a, bends = np.zeros(len(y)), K.diagonal() + softness
    for _ in range(steps):
        wanted = y - softness * a - K @ a - start
        i = np.argmax(np.where(a < high, wanted, -np.inf))
        conflicts = np.where(a > low, np.maximum(wanted[i] - wanted, 0), 0)
        pair_bends = np.maximum(bends[i] + bends - 2 * K[i], 1e-14)
        j = np.argmax(conflicts**2 / pair_bends)
        step = min(conflicts[j] / pair_bends[j], high[i] - a[i], a[j] - low[j])
        a[[i, j]] += step, -step
    return a
