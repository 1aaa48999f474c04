"""The exact solvers. X is dense, Y is rows x outputs, and each gives (weights, intercept).

They run for as long as they are told to, and prove nothing.
"""

from collections.abc import Iterable

import numpy as np

from fastsgd.reference.losses import loss_and_slope, objective, variance_power

Fit = tuple[np.ndarray, np.ndarray]


def _shares(X: np.ndarray, sample_weight: np.ndarray | None) -> np.ndarray:
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    return (weights / weights.sum())[:, None]


def _soft(values: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    return np.sign(values) * np.maximum(abs(values) - threshold, 0)


def normal_equations(
    X: np.ndarray, Y: np.ndarray, *, l2: float = 0.0, sample_weight: np.ndarray | None = None
) -> Fit:
    """Least squares or ridge; of the smallest norm where the answer is not unique.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    l2 : float, default=0.0
        The strength of the L2 penalty.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> normal_equations(X, Y)[0].round(1)
    array([[2.]])
    """
    shares = _shares(X, sample_weight)
    x_mean, y_mean = (shares * X).sum(axis=0), (shares * Y).sum(axis=0)
    centred = X - x_mean
    matrix = centred.T @ (shares * centred) + l2 * np.eye(X.shape[1])
    weights = np.linalg.pinv(matrix, 1e-12) @ centred.T @ (shares * (Y - y_mean))
    return weights, y_mean - x_mean @ weights


def gradient_descent(
    X: np.ndarray,
    Y: np.ndarray,
    *,
    loss: str,
    iterations: int,
    parameter: float = 0.1,
    l1: float = 0.0,
    l2: float = 0.0,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    sample_weight: np.ndarray | None = None,
) -> Fit:
    """Proximal gradient steps, halved until the objective does not rise.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    loss : str
        As in the estimators, or 'multinomial'.
    iterations : int
        How many to run.
    parameter : float, default=0.1
        The loss's epsilon, quantile or power.
    l1 : float, default=0.0
        The strength of the L1 penalty.
    l2 : float, default=0.0
        The strength of the L2 penalty.
    bounds : (low, high), default=(-np.inf, np.inf)
        Limits on each weight.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> gradient_descent(X, Y, loss="squared_error", iterations=500)[0].round(1)
    array([[2.]])
    """
    shares, rate = _shares(X, sample_weight), 1.0
    w, b = np.clip(np.zeros((X.shape[1], Y.shape[1])), *bounds), np.zeros(Y.shape[1])

    def value(w: np.ndarray, b: np.ndarray) -> float:
        return objective(
            X, Y, w, b, loss=loss, parameter=parameter, l1=l1, l2=l2, sample_weight=sample_weight
        )

    for _ in range(iterations):
        slopes = shares * loss_and_slope(loss, Y, X @ w + b, parameter)[1]
        new_w = np.clip(_soft(w - rate * (X.T @ slopes + l2 * w), rate * l1), *bounds)
        new_b = b - rate * slopes.sum(axis=0)
        if value(new_w, new_b) <= value(w, b):
            w, b, rate = new_w, new_b, 1.1 * rate
        else:
            rate /= 2
    return w, b


def newton(
    X: np.ndarray,
    Y: np.ndarray,
    *,
    loss: str,
    iterations: int,
    parameter: float = 0.1,
    l2: float = 0.0,
    sample_weight: np.ndarray | None = None,
) -> Fit:
    """Damped Newton steps, with the Hessian from differences of the gradient.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    loss : str
        As in the estimators, or 'multinomial'.
    iterations : int
        How many to run.
    parameter : float, default=0.1
        The loss's epsilon, quantile or power.
    l2 : float, default=0.0
        The strength of the L2 penalty.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> newton(X, Y, loss="squared_error", iterations=2)[0].round(1)
    array([[2.]])
    """
    shares, A = _shares(X, sample_weight), np.c_[X, np.ones(len(X))]
    ridge = np.append(np.full(X.shape[1], l2), 0)[:, None]
    point = np.zeros((A.shape[1], Y.shape[1]))

    def gradient(point: np.ndarray) -> np.ndarray:
        slopes = loss_and_slope(loss, Y, A @ point, parameter)[1]
        return (A.T @ (shares * slopes) + ridge * point).ravel()

    for _ in range(iterations):
        nudges = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
        hessian = np.array([gradient(point + e) - gradient(point - e) for e in nudges]) / 2e-6
        step = np.linalg.solve(hessian + 1e-6 * np.eye(point.size), -gradient(point))
        # Shorten the step until it ends about where the objective stops falling.
        while gradient(point + step.reshape(point.shape)) @ step > 0.1 * abs(
            gradient(point) @ step
        ):
            step /= 2
        point = point + step.reshape(point.shape)
    return point[:-1], point[-1]


def coordinate_descent(
    X: np.ndarray,
    Y: np.ndarray,
    *,
    iterations: int,
    l1: float = 0.0,
    l2: float = 0.0,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    sample_weight: np.ndarray | None = None,
) -> Fit:
    """Penalised least squares, one weight at a time with the intercept at its best.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    iterations : int
        How many to run.
    l1 : float, default=0.0
        The strength of the L1 penalty.
    l2 : float, default=0.0
        The strength of the L2 penalty.
    bounds : (low, high), default=(-np.inf, np.inf)
        Limits on each weight.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> coordinate_descent(X, Y, iterations=2)[0].round(1)
    array([[2.]])
    """
    shares = _shares(X, sample_weight)
    x_mean, y_mean = (shares * X).sum(axis=0), (shares * Y).sum(axis=0)
    centred, w = X - x_mean, np.zeros((X.shape[1], Y.shape[1]))
    for _ in range(iterations):
        for j, column in enumerate(centred.T):
            w[j] = 0
            pull = column @ (shares * (Y - y_mean - centred @ w))
            w[j] = np.clip(_soft(pull, l1) / (column**2 @ shares + l2), *bounds)
    return w, y_mean - x_mean @ w


def sdca(
    X: np.ndarray,
    Y: np.ndarray,
    order: Iterable[int],
    *,
    loss: str,
    l2: float,
    parameter: float = 0.1,
    l1: float = 0.0,
    sample_weight: np.ndarray | None = None,
    bias: float = 0.0,
    least_seen: float = 1.0,
) -> Fit:
    """Dual ascent on the rows in `order`. Each row holds its slopes u.

    The intercept is a column whose squared value is `bias`. With `least_seen` below 1, the first
    steps solve the problem of the rows so far, taken as at least that share of all.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    order : iterable of int
        The rows to visit.
    loss : str
        As in the estimators, or 'multinomial'.
    l2 : float
        The strength of the L2 penalty.
    parameter : float, default=0.1
        The loss's epsilon, quantile or power.
    l1 : float, default=0.0
        The strength of the L1 penalty.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.
    bias : float, default=0.0
        The squared value of a constant column that stands for the intercept.
    least_seen : float, default=1.0
        The least share of the rows that a first pass takes as seen.

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> sdca(X, Y, [0, 1, 2] * 50, loss="squared_error", l2=0.01)[0].round(1)
    array([[2.]])
    """
    shares, u = _shares(X, sample_weight), np.zeros(Y.shape)
    size = Y.shape[1] if loss == "multinomial" else 1
    groups = [slice(k, k + size) for k in range(0, Y.shape[1], size)]

    def model(seen: float) -> Fit:
        pulls = -shares * u / seen
        return _soft(X.T @ pulls, l1) / l2, bias * pulls.sum(axis=0) / l2

    met = 0.0
    for i in order:
        met += shares[i, 0]
        weights, intercept = model(seen := min(max(met, least_seen), 1.0))
        score, q = X[i] @ weights + intercept, (X[i] @ X[i] + bias) * shares[i, 0] / (l2 * seen)
        for k in groups:
            u[i, k] = _dual_step(loss, parameter, Y[i, k], score[k], u[i, k], q)
    return model(1.0)


def _dual_step(
    loss: str, parameter: float, y: np.ndarray, score: np.ndarray, u: np.ndarray, q: float
) -> np.ndarray:
    """Changing u by c changes the score by -q c. The best u is the slope at the new score."""
    change = loss_and_slope(loss, y, score, parameter)[1] - u
    # These three go only as far as the largest curvature between u and the slope makes safe.
    if loss == "log_loss":
        nearest = np.clip(0.5, *sorted([abs(u[0]), abs(u[0] + change[0])]))
        return u + change / (1 + q * nearest * (1 - nearest))
    if power := variance_power(loss, parameter):
        low, high = np.full(1, -700.0), np.full(1, 700.0)
        for _ in range(70):  # Finds the score at which the slope is u.
            middle = (low + high) / 2
            below = loss_and_slope(loss, y, middle, parameter)[1] < u
            low, high = (middle, high) if below else (low, middle)
        means = np.exp([low, score])
        curvatures = (2 - power) * means ** (2 - power) + (power - 1) * y * means ** (1 - power)
        return u + change / (1 + q * curvatures.max())
    if loss == "multinomial":
        chances = (y > 0) + np.maximum(u, u + change)
        return u + change / (1 + q * (change @ change) / ((change**2 / chances).sum() or 1))
    low, high = u, u + change
    for _ in range(60):
        middle = (low + high) / 2
        slope = loss_and_slope(loss, y, score - q * (middle - u), parameter)[1]
        low, high = (middle, high) if (slope - middle) @ change > 0 else (low, middle)
    return low


def saga(
    X: np.ndarray,
    Y: np.ndarray,
    order: Iterable[int],
    *,
    loss: str,
    step: float,
    intercept_step: float = 0.0,
    parameter: float = 0.1,
    l1: float = 0.0,
    l2: float = 0.0,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    sample_weight: np.ndarray | None = None,
) -> Fit:
    """SAGA on the rows in `order`. Only a row's own columns move, scaled up by their rarity.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    order : iterable of int
        The rows to visit.
    loss : str
        As in the estimators, or 'multinomial'.
    step : float
        The weights' step size.
    intercept_step : float, default=0.0
        The intercept's step size.
    parameter : float, default=0.1
        The loss's epsilon, quantile or power.
    l1 : float, default=0.0
        The strength of the L1 penalty.
    l2 : float, default=0.0
        The strength of the L2 penalty.
    bounds : (low, high), default=(-np.inf, np.inf)
        Limits on each weight.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> saga(X, Y, [0, 1, 2] * 50, loss="squared_error", step=0.03)[0].round(1)
    array([[2.]])
    """
    scales, stored = len(X) * _shares(X, sample_weight), np.zeros(Y.shape)
    rates = step * len(X) / np.maximum((X != 0).sum(axis=0), 1)[:, None]
    w, b = np.zeros((X.shape[1], Y.shape[1])), np.zeros(Y.shape[1])
    for i in order:
        slope = scales[i] * loss_and_slope(loss, Y[i], X[i] @ w + b, parameter)[1]
        change = slope - stored[i]
        moved = w - step * np.outer(X[i], change) - rates * (X.T @ stored) / len(X)
        moved = np.clip(_soft(moved, rates * l1) / (1 + rates * l2), *bounds)
        w = np.where(X[i, :, None] != 0, moved, w)
        b = b - intercept_step * (change + stored.mean(axis=0))
        stored[i] = slope
    return w, b
