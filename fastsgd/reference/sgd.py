"""The SGD update rules, one row at a time on dense arrays.

Each takes X (rows x columns), Y (rows x outputs) and the `order` of rows to visit, and returns
weights (columns x outputs) and intercepts. The keywords they share are the fields of `Settings`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastsgd.reference.factorized import FactorSteps
from fastsgd.reference.losses import loss_and_slope
from fastsgd.reference.steps import Drift, Settings, steps

Model = tuple[np.ndarray, np.ndarray]


def _soft(z: np.ndarray, threshold: float) -> np.ndarray:
    return np.sign(z) * np.maximum(abs(z) - threshold, 0)


def _mean_or(last: Model, iterates: list[Model], s: Settings) -> Model:
    if not 0 < s.average <= len(iterates):
        return last
    weights, intercepts = zip(*iterates[s.average - 1 :], strict=True)
    return np.mean(weights, axis=0), np.mean(intercepts, axis=0)


def _pay_l1(w: np.ndarray, due: float, paid: np.ndarray) -> np.ndarray:
    """Move each weight towards 0 by what it still owes, but not across."""
    return np.where(w > 0, np.maximum(w - (due - paid), 0), np.minimum(w + (due + paid), 0))


def scheduled_sgd(
    X: np.ndarray,
    Y: np.ndarray,
    order: Iterable[int],
    *,
    schedule: str,
    eta0: float = 0.01,
    power_t: float = 0.5,
    alpha: float = 1e-4,
    **settings: Any,
) -> Model:
    """scikit-learn's schedules, with Tsuruoka's cumulative L1 penalty.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    order : iterable of int
        The rows to visit.
    schedule : str
        One of scikit-learn's values of `learning_rate`.
    eta0 : float, default=0.01
        The step size.
    power_t : float, default=0.5
        The exponent of the 'invscaling' schedule.
    alpha : float, default=0.0001
        Sets the steps of the 'optimal' schedule.
    **settings : keywords
        `loss`, `parameter`, `l1`, `l2`, `sample_weight`, `fit_intercept`, `intercept`
        (where it starts), `regression`, `average` (the step from which to average) and
        `streaming` (take statistics from the rows so far, as `partial_fit` does).

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> plain = {"loss": "squared_error", "regression": True, "fit_intercept": False}
    >>> scheduled_sgd(X, Y, [0, 1, 2] * 50, schedule="constant", **plain)[0].round(1)
    array([[2.]])
    """
    s = Settings(**settings)
    w, b = np.zeros((X.shape[1], Y.shape[1])), s.intercept + np.zeros(Y.shape[1])
    due, paid, iterates = 0.0, np.zeros_like(w), []
    for t, i, weight, known, score_unit, slope_unit in steps(X, Y, order, s):
        x, stored = X[i], X[known][X[known] != 0]
        bias_rate = s.fit_intercept * ((stored**2).mean() if stored.size else 1.0)
        eta = eta0 / t**power_t if schedule == "invscaling" else eta0
        if schedule == "optimal":
            eta = 1 / (alpha * (alpha**-0.75 + t - 1))
        value, slope = loss_and_slope(s.loss, Y[i], x @ w + b, s.parameter)
        size, squares = eta + 0 * value, x @ x + bias_rate
        if schedule == "pa1":
            size = np.minimum(eta0, value / squares) if squares else 0 * value
        elif schedule == "pa2":
            size = value / (squares + 0.5 / eta0)

        w = max(1 - eta * s.l2, 0) * w - np.outer(x, size * weight * slope)
        bias_size = bias_rate * size
        if schedule not in ("pa1", "pa2"):
            limit = 3 * score_unit / slope_unit if slope_unit else 0.0
            bias_size = np.minimum(bias_size, limit / np.sqrt(t))
        b = b - bias_size * weight * slope
        due += eta * s.l1
        clipped = np.where(x[:, None] != 0, _pay_l1(w, due, paid), w)
        paid, w = paid + (w - clipped), clipped
        iterates.append((w, b))
    return _mean_or((_pay_l1(w, due, paid), b), iterates, s)


def _adaptive(
    X: np.ndarray,
    Y: np.ndarray,
    order: Iterable[int],
    eta0: float,
    beta: float,
    refresh: bool,
    s: Settings,
) -> Model:
    """Follow the proximally regularised leader, in McMahan's terms z and n."""
    w, b = np.zeros((X.shape[1], Y.shape[1])), s.intercept + np.zeros(Y.shape[1])
    z, n, n_intercept = np.zeros_like(w), np.zeros_like(w), np.zeros_like(b)
    iterates: list[Model] = []

    def leader(t: int) -> np.ndarray:
        return -_soft(z, t * s.l1) / ((beta + np.sqrt(n)) / eta0 + t * s.l2)

    for t, i, weight, *_ in steps(X, Y, order, s):
        touched = X[i][:, None] != 0
        if refresh:
            w = np.where(touched, leader(t - 1), w)
        slope = weight * loss_and_slope(s.loss, Y[i], X[i] @ w + b, s.parameter)[1]
        gradient = np.outer(X[i], slope)
        z += gradient - (np.sqrt(n + gradient**2) - np.sqrt(n)) / eta0 * w
        n += gradient**2
        w = np.where(touched, leader(t), w)
        n_intercept += slope**2
        b = b - s.fit_intercept * eta0 * slope / (beta + np.sqrt(n_intercept))
        iterates.append((w, b))
    return _mean_or((leader(len(iterates)), b), iterates, s)


def adagrad(
    X: np.ndarray, Y: np.ndarray, order: Iterable[int], *, eta0: float = 0.01, **settings: Any
) -> Model:
    """w -= eta0 g / sqrt(sum of g^2); a weight pays the penalty it owes after each of its steps.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    order : iterable of int
        The rows to visit.
    eta0 : float, default=0.01
        The step size.
    **settings : keywords
        `loss`, `parameter`, `l1`, `l2`, `sample_weight`, `fit_intercept`, `intercept`
        (where it starts), `regression`, `average` (the step from which to average) and
        `streaming` (take statistics from the rows so far, as `partial_fit` does).

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> plain = {"loss": "squared_error", "regression": True, "fit_intercept": False}
    >>> adagrad(X, Y, [0, 1, 2] * 50, eta0=1.0, **plain)[0].round(1)
    array([[2.]])
    """
    return _adaptive(X, Y, order, eta0, 1e-10, False, Settings(**settings))


def ftrl(
    X: np.ndarray, Y: np.ndarray, order: Iterable[int], *, eta0: float = 0.01, **settings: Any
) -> Model:
    """FTRL-Proximal with beta = 1, and penalties that grow with the step count.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    order : iterable of int
        The rows to visit.
    eta0 : float, default=0.01
        The step size.
    **settings : keywords
        `loss`, `parameter`, `l1`, `l2`, `sample_weight`, `fit_intercept`, `intercept`
        (where it starts), `regression`, `average` (the step from which to average) and
        `streaming` (take statistics from the rows so far, as `partial_fit` does).

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> plain = {"loss": "squared_error", "regression": True, "fit_intercept": False}
    >>> ftrl(X, Y, [0, 1, 2] * 50, eta0=1.0, **plain)[0].round(1)
    array([[2.]])
    """
    return _adaptive(X, Y, order, eta0, 1.0, True, Settings(**settings))


def auto_sgd(
    X: np.ndarray,
    Y: np.ndarray,
    order: Iterable[int],
    *,
    factors: FactorSteps | None = None,
    half_life: float | None = None,
    **settings: Any,
) -> Model:
    """The default rule: a scale-free rate for each weight, no overshoot, a late-weighted mean.

    With `factors` the model is a factorized polynomial, and they are trained along. When
    `streaming`, it forgets: by `half_life`, or else when it sees the stream change.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    Y : array of shape (rows, outputs)
        The targets, with classes as -1 and 1.
    order : iterable of int
        The rows to visit.
    factors : array or FactorSteps, default=None
        Outputs x columns x factors; for `auto_sgd`, the `FactorSteps` to train along.
    half_life : float or None, default=None
        The rows after which a row counts half as much.
    **settings : keywords
        `loss`, `parameter`, `l1`, `l2`, `sample_weight`, `fit_intercept`, `intercept`
        (where it starts), `regression`, `average` (the step from which to average) and
        `streaming` (take statistics from the rows so far, as `partial_fit` does).

    Examples
    --------
    >>> X, Y = np.array([[1.0], [2.0], [3.0]]), np.array([[2.0], [4.0], [6.0]])
    >>> plain = {"loss": "squared_error", "regression": True, "fit_intercept": False}
    >>> auto_sgd(X, Y, [0, 1, 2] * 50, **plain)[0].round(1)
    array([[2.]])
    """
    s = Settings(**settings)
    w, b = np.zeros((X.shape[1], Y.shape[1])), s.intercept + np.zeros(Y.shape[1])
    history, paid, b_history = np.zeros_like(w), np.zeros_like(w), np.zeros_like(b)
    w_sum, b_sum, count, damping, age = np.zeros_like(w), np.zeros_like(b), 0.0, 0.0, 0.0
    drift, remembered, blend = Drift(), 1.0, 0.0

    def solve(inertia: np.ndarray, w: np.ndarray, pull: np.ndarray) -> np.ndarray:
        return _soft(inertia * w + pull, age * s.l1) / (inertia + age * s.l2 + 1e-300)

    for t, i, weight, known, score_unit, slope_unit in steps(X, Y, order, s):
        x, floor, age = X[i][:, None], 0.5 * slope_unit, age + 1
        step_kept = mean_kept = 0.5 ** (1 / half_life) if half_life else 1.0
        if score_unit and slope_unit:
            length = np.count_nonzero(X[known]) / len(known) + 1
            damping = 0.35 * np.sqrt(length) / score_unit
            faded = remembered < 1 / 1.9  # Then the mean is trusted.
            doubted = (w - w_sum / count if count else 0 * w) if faded else w
            with np.errstate(all="ignore"):
                limit = 2 * score_unit / abs(doubted * x)
                kept = np.maximum(np.sqrt(history / (floor * x**2)), limit)
            factor = np.where((history > 0) & (kept < 1), kept, 1)
            if faded:
                cut = (1 - factor) * doubted
                w, paid = w - cut, paid - age * s.l2 * cut
            else:
                w, paid, w_sum = factor * w, factor * paid, factor * w_sum
            history, b_history = np.maximum(history, floor * x**2), np.maximum(b_history, floor)

            score = X[i] @ w + b
            lead = score - (X[i] @ w_sum + b_sum) / count if count else 0 * score
            reach = (x**2 / (damping * history + age * s.l2 + 1e-300)).sum(axis=0)
            if factors:
                more = factors.meet(X[i], length, score_unit, slope_unit, age * (s.l1 + s.l2))
                score, reach, lead = score + more[0], reach + more[1], lead + factors.lead
            value, slope = loss_and_slope(s.loss, Y[i], score, s.parameter)
            if s.streaming and not (s.average or half_life):
                slopes = np.array(
                    [loss_and_slope(s.loss, Y[i], score - lead, s.parameter)[1], slope]
                )
                blend, step_kept, mean_kept = drift.see(
                    *(slopes @ lead * weight / (score_unit * slope_unit))
                )
            drop = slope**2 * (reach + s.fit_intercept / (0.5 * damping * b_history))
            if s.loss == "multinomial":
                value, drop = value.sum(), drop.sum()
            capped = np.clip(value / np.maximum(drop, 1e-300), 0, weight)
            slope = slope * (weight if s.loss == "perceptron" else capped)

            if factors:
                factors.step(slope)
            size = abs(slope) * x**2
            inertia = damping * np.maximum(history, size / 2)
            new = np.where(x != 0, solve(inertia, w, paid - slope * x), w)
            paid, w = paid - slope * x - inertia * (new - w), new
            history = history + size**2 / (2 * history + size + 1e-300)
            b_inertia = 0.5 * damping * np.maximum(b_history, abs(slope) / 2)
            b = b - s.fit_intercept * slope / b_inertia
            b_history = b_history + slope**2 / (2 * b_history + abs(slope))
        share = float(t >= s.average) if s.average else t**2
        w_sum, b_sum, count = mean_kept * w_sum, mean_kept * b_sum, mean_kept * count
        w_sum, b_sum, count = w_sum + share * w, b_sum + share * b, count + share
        history, b_history, paid = (step_kept * old for old in (history, b_history, paid))
        age, remembered = step_kept * age, step_kept * remembered
        if factors:
            factors.average(share, mean_kept, step_kept, blend)

    if not count:
        return solve(damping * history, w, paid), b
    mean = blend * w + (1 - blend) * w_sum / count
    if s.l1 and not s.average:
        mean = mean * (solve(damping * history, mean, paid) != 0)
    return mean, blend * b + (1 - blend) * b_sum / count
