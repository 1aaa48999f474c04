"""What a stochastic rule knows about the data at each step."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastsgd.reference.losses import variance_power

ROBUST = ("huber", "epsilon_insensitive", "quantile")  # The regression losses of bounded slope.


@dataclass
class Settings:
    loss: str
    parameter: float = 0.1
    l1: float = 0.0
    l2: float = 0.0
    regression: bool = False
    fit_intercept: bool = True
    intercept: np.ndarray | float = 0.0  # Where it starts: the best constant, unless streaming.
    sample_weight: np.ndarray | None = None
    average: int = 0  # The step from which iterates are averaged; 0 for never.
    streaming: bool = False  # Take statistics from the rows so far, not from all rows.


class Step(NamedTuple):
    t: int
    row: int
    weight: float  # Relative to the mean weight of the known rows.
    known: np.ndarray
    score_unit: float
    slope_unit: float


def steps(X: np.ndarray, Y: np.ndarray, order: Iterable[int], s: Settings) -> Iterator[Step]:
    weights = np.ones(len(X)) if s.sample_weight is None else s.sample_weight
    visits = [i for i in order if weights[i] > 0]
    for t, i in enumerate(visits, start=1):
        known = np.array(visits[:t]) if s.streaming else np.flatnonzero(weights)
        units = _units(Y[known, 0], weights[known], s)
        yield Step(t, i, weights[i] / weights[known].mean(), known, *units)


def _units(y: np.ndarray, weights: np.ndarray, s: Settings) -> tuple[float, float]:
    """The typical sizes of a score and of a slope."""
    score, slope = 1.0, 1.0
    if s.regression:
        center, spread = (_running_scale if s.streaming else _scale)(y, weights, s)
        if power := variance_power(s.loss, s.parameter):
            return 1.0, (center + spread) ** (2 - power)
        score, slope = spread, spread if s.loss not in ROBUST else 1.0
    return score, min(score, s.parameter) if s.loss == "huber" else slope


def _scale(y: np.ndarray, weights: np.ndarray, s: Settings) -> tuple[float, float]:
    log_link = variance_power(s.loss, s.parameter)
    center = float(np.sum(np.exp(s.intercept) if log_link else s.intercept))
    distances = abs(y - center)
    spread = float(np.average(distances, weights=weights))
    if s.loss not in ROBUST:
        spread = float(np.sqrt(np.average(distances**2, weights=weights)))
    elif spread:
        spread = min(spread, 10 * float(np.median(distances[distances > 1e-9 * spread])))
    return center, spread or abs(center) or 1.0


def _running_scale(y: np.ndarray, weights: np.ndarray, s: Settings) -> tuple[float, float]:
    center, spread = y[0] * s.fit_intercept, 0.0
    for value, share in zip(y, weights / weights.cumsum(), strict=True):
        deviation = value - center
        if s.loss not in ROBUST:
            spread = np.sqrt((1 - share) * spread**2 + share * deviation**2)
        else:
            deviation = np.clip(deviation, -10 * spread, 10 * spread) if spread else deviation
            spread += share * (abs(deviation) - spread)
        center += share * deviation * s.fit_intercept
    return center, spread
