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


class Drift:
    """Follows the loss's derivative on the line from the mean to the iterate, at both ends."""

    at_mean = at_iterate = scatter = mean_scatter = 0.0

    def see(self, at_mean: float, at_iterate: float) -> tuple[float, float, float]:
        """The best place on that line, and the shares of their past that steps and mean keep."""
        if abs(at_mean) + abs(at_iterate) < 1e6:
            self.at_mean = 0.999 * self.at_mean + at_mean
            self.at_iterate = 0.999 * self.at_iterate + at_iterate
            self.scatter = 0.999**2 * self.scatter + at_iterate**2
            self.mean_scatter = 0.999**2 * self.mean_scatter + at_mean**2
        falls = -np.array([self.at_iterate, (self.at_mean + self.at_iterate) / 2])
        step, mean = 1 / (1 + 1e-4 * np.clip(falls / np.sqrt(self.scatter + 1e-300) - 2, 0, 2))
        if self.at_mean >= 0:
            return 0.0, step, mean
        sureness = max(1 - 2 * self.mean_scatter / self.at_mean**2, 0)
        return sureness * self.at_mean / (self.at_mean - max(self.at_iterate, 0)), step, mean
