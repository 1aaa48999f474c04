"""Seeded small problems of every awkward kind, and how far default fits end from their optima."""

import warnings
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier

from fastsgd import SGDClassifier, SGDRegressor, reference
from tests.samples import signs

CLASS_LOSSES = ["hinge", "squared_hinge", "modified_huber", "log_loss", "multinomial"]
NUMBER_LOSSES = [
    "squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive", "quantile",
    "poisson", "gamma", "tweedie",
]  # fmt: skip
SHAPES = [(20, 3), (20, 40), (60, 10), (80, 150), (300, 20), (1000, 30), (2000, 80), (5000, 15)]
COLUMNS = ["gaussian", "correlated", "skewed", "unscaled", "one-hot", "counts"]


class Case(NamedTuple):
    model: object
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None


def columns(rng, kind, shape):
    X = rng.normal(size=shape)
    match kind:
        case "correlated":
            return 0.2 * X + rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1]))
        case "skewed":
            return np.exp(1.5 * X)
        case "unscaled":
            return (X + 3 * rng.normal(size=shape[1])) * 10 ** rng.uniform(-2, 2, shape[1])
        case "one-hot":
            return 1.0 * (rng.random(shape) < 0.8 / np.sqrt(1 + np.arange(shape[1])))
        case "counts":
            return 1.0 * rng.poisson(3 / (1 + np.arange(shape[1])) * np.exp(X[:, :1]))
    return X


def case(seed):
    rng, losses = np.random.default_rng(seed), CLASS_LOSSES + NUMBER_LOSSES
    loss, (n_rows, n_columns) = losses[seed % len(losses)], rng.choice(SHAPES)
    X = columns(rng, rng.choice(COLUMNS), (n_rows, n_columns))
    classes = 3 if loss == "multinomial" or rng.random() < 0.15 else 2
    signal = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9) @ rng.normal(size=(n_columns, classes))
    signal *= rng.choice([0.5, 2, 8]) / signal.std()
    params = {
        "penalty": ["l2", "l1", "elasticnet", None][seed % 4],
        "alpha": rng.choice([0, 1e-6, 1e-4, 1e-4, 1e-2, 1e-1, 1]),
        "fit_intercept": rng.random() < 0.9,
        "random_state": seed,
    }
    weights = np.exp(3 * rng.normal(size=n_rows)) if rng.random() < 0.2 else None
    if loss in CLASS_LOSSES:
        rare = rng.random() < 0.25
        signal[:, 0] += 3 * signal.std() * rare + 3 * rare
        y = (signal + rng.gumbel(size=signal.shape)).argmax(axis=1)
        y[:classes] = np.arange(classes)
        params["class_weight"] = "balanced" if rare and rng.random() < 0.5 else None
        if loss == "multinomial":
            loss, params["multi_class"] = "log_loss", loss
        return Case(SGDClassifier(loss, **params), X, y, weights)
    if loss in ("poisson", "gamma", "tweedie"):
        mean = np.exp(np.clip(signal[:, 0] / 3, -4, 4) + rng.uniform(-1, 3))
        y = rng.gamma(2, mean / 2) if loss == "gamma" else 1.0 * rng.poisson(mean)
    else:
        y = (signal[:, 0] + rng.standard_t(3, n_rows) + rng.normal() * 5) * 10 ** rng.uniform(-1, 2)
    return Case(SGDRegressor(loss, quantile=rng.choice([0.5, 0.9]), **params), X, y, weights)


def posed(case):
    """The keywords of `reference.objective`, and its Y."""
    model, _, y, weights, _ = case
    loss, weights = model.loss, np.ones(len(y)) if weights is None else weights
    ratio = {"l1": 1, "elasticnet": model.l1_ratio}.get(model.penalty, 0)
    alpha = model.alpha * (model.penalty is not None)
    shaping = {"quantile": "quantile", "tweedie": "power"}.get(loss, "epsilon")
    if getattr(model, "class_weight", None):
        weights = weights / np.bincount(y)[y]
    if getattr(model, "multi_class", None) == "multinomial":
        loss = "multinomial"
    keywords = {"loss": loss, "parameter": getattr(model, shaping), "sample_weight": weights}
    Y = signs(y) if is_classifier(model) else y[:, None]
    return keywords | {"l1": alpha * ratio, "l2": alpha * (1 - ratio)}, Y


def rounded_abs(z, width):
    """|z| with its corner rounded, and two derivatives."""
    size = np.hypot(z, width)
    return np.array([size, z / size, (width / size) ** 2 / size])


def rounded_loss(loss, Y, scores, parameter, width):
    """Values and slopes, with kinks rounded off."""
    error = scores - Y
    if loss == "hinge":
        value, slope, _ = rounded_abs(error, width)
        return (value - Y * error) / 2, (slope - Y) / 2
    if loss == "quantile":
        value, slope, _ = rounded_abs(error, width)
        return value / 2 + (0.5 - parameter) * error, slope / 2 + 0.5 - parameter
    if loss == "epsilon_insensitive":
        both = rounded_abs(error - parameter, width) + rounded_abs(error + parameter, width)
        return both[0] / 2 - parameter, both[1] / 2
    if loss == "huber":  # The rounded kink lends curvature to its straight tails.
        value, slope = reference.loss_and_slope(loss, Y, scores, parameter)
        extra = min(width, 1) * parameter * rounded_abs(error, width)
        return value + extra[0], slope + extra[1]
    return reference.loss_and_slope(loss, Y, scores, parameter)


def least_objective(case, constant=False):
    """By Newton's method on dense matrices, with every kink rounded off less and less."""
    (keywords, Y), intercept = posed(case), case.model.fit_intercept
    loss, parameter, l1, l2 = (keywords[key] for key in ("loss", "parameter", "l1", "l2"))
    X, outputs = case.X[:, : 0 if constant else None], Y.shape[1]
    shares = (keywords["sample_weight"] / keywords["sample_weight"].sum())[:, None]
    A = np.c_[X, np.full(len(X), float(intercept))]
    offset = 0 if case.offset is None else case.offset[:, None]
    charged = np.r_[np.ones(X.shape[1]), 0][:, None]
    unit = 1.0 if loss in ("poisson", "gamma", "tweedie") else abs(Y).mean()
    sizes = unit / (np.sqrt((shares * A**2).sum(axis=0)) + 1e-9)[:, None] / A.shape[1]

    def at(w, width):
        values, slopes = rounded_loss(loss, Y, A @ w + offset, parameter, width * unit)
        norm = l1 * charged * rounded_abs(w, width * np.minimum(sizes, unit / (l1 + 1e-9)))
        value = (shares * values).sum() + norm[0].sum() + l2 / 2 * (charged * w**2).sum()
        return value, A.T @ (shares * slopes) + norm[1] + l2 * charged * w, norm[2] + l2 * charged

    def hessian(w, width):
        def slopes(change):
            return rounded_loss(loss, Y, A @ w + offset + change, parameter, width * unit)[1]

        nudges = 1e-3 * unit * max(width, 1e-6) * np.eye(outputs)
        bends = [shares * (slopes(nudge) - slopes(-nudge)) / (2 * nudge.sum()) for nudge in nudges]
        return np.block([[A.T * bend @ A for bend in each.T] for each in bends])

    w, best = np.zeros((A.shape[1], outputs)), np.inf
    w[-1] = -np.mean(offset) * intercept
    with np.errstate(all="ignore"):
        for width in 0.3 ** np.arange(13):
            for _ in range(40):
                value, gradient, diagonal = at(w, width)
                H = hessian(w, width) + np.diag(diagonal.T.ravel())
                H += np.diag(
                    1e-11 * abs(H.diagonal()) + 1e-12 * unit * np.tile(sizes[:, 0] ** -2, outputs)
                )
                step = np.linalg.solve(H, -gradient.T.ravel()).reshape(outputs, -1).T
                trials = (w + length * step for length in 0.4 ** np.arange(40))
                w = next((trial for trial in trials if at(trial, width)[0] < value), w)
                if at(w, width)[0] >= value * (1 - 1e-7) or value < 1e-9 * unit:
                    break
            best = min(
                best, reference.objective(X, Y, w[:-1], w[-1] * intercept + offset, **keywords)
            )
    return best


def objective_of(case):
    """Of the fitted model."""
    (keywords, Y), model = posed(case), case.model
    intercept = model.intercept_ + (0 if case.offset is None else case.offset[:, None])
    return reference.objective(case.X, Y, np.atleast_2d(model.coef_).T, intercept, **keywords)


def outcome(case, optima=None, sparse=False):
    """How far off the fit ends, and its warnings."""
    best, constant = optima or (least_objective(case), least_objective(case, constant=True))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        X = sp.csr_array(case.X) if sparse else case.X
        case.model.fit(X, case.y, sample_weight=case.weights)
    return (objective_of(case) - best) / max(best, 0.01 * constant), caught
