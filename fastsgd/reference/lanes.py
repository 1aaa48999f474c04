"""Dual ascent on many outputs at once, each of which is a two-class problem of its own."""

from collections.abc import Iterable

import numpy as np

from fastsgd.reference.losses import loss_and_slope


def block_sdca(
    X: np.ndarray,
    Y: np.ndarray,
    passes: Iterable[Iterable[int]],
    *,
    loss: str,
    l2: float,
    parameter: float = 0.1,
    l1: float = 0.0,
    sample_weight: np.ndarray | None = None,
    bias: float = 1.0,
    free: bool = False,
    tie: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """One step for each row of each pass. Y holds signs, and each row its slopes u.

    The intercept is a column whose squared value is `bias`. If it is `free`, its penalty is
    measured from where the last pass left it. So is a further L2 penalty on the weights, of `tie`
    times the strength.
    """
    shares = np.ones(len(X)) if sample_weight is None else sample_weight
    shares, strength = shares[:, None] / shares.sum(), l2 * (1 + tie)
    u, center = np.zeros(Y.shape), np.zeros(Y.shape[1])
    anchor = np.zeros((X.shape[1], Y.shape[1]))

    def model() -> tuple[np.ndarray, np.ndarray]:
        pull = X.T @ (-shares * u) + l2 * tie * anchor
        weights = np.sign(pull) * np.maximum(abs(pull) - l1, 0) / strength
        return weights, center - bias * (shares * u).sum(axis=0) / strength

    for order in passes:
        for i in order:
            weights, intercept = model()
            q = (X[i] @ X[i] + bias) * shares[i, 0] / strength
            u[i] = _step(loss, parameter, Y[i], X[i] @ weights + intercept, u[i], q)
        anchor, intercept = model()
        center = intercept if free else center
    return model()


def _step(
    loss: str, parameter: float, y: np.ndarray, score: np.ndarray, u: np.ndarray, q: float
) -> np.ndarray:
    """Changing u by c changes the score by -q c. The best u is the slope at the new score."""
    near, far = u, loss_and_slope(loss, y, score, parameter)[1]
    if loss == "log_loss":  # It goes only as far as the largest curvature on the way makes safe.
        nearest = np.clip(0.5, np.minimum(abs(near), abs(far)), np.maximum(abs(near), abs(far)))
        return u + (far - u) / (1 + q * nearest * (1 - nearest))
    for _ in range(45):
        middle = (near + far) / 2
        slope = loss_and_slope(loss, y, score - q * (middle - u), parameter)[1]
        short = (slope - middle) * (far - u) > 0
        near, far = np.where(short, middle, near), np.where(short, far, middle)
    return near
