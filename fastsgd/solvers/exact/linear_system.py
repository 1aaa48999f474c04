"""Two ways to solve Hessian x direction = -gradient."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fastsgd.core.arrays import inner
from fastsgd.solvers.exact.metric import Metric, least_mass
from fastsgd.solvers.exact.objective import Objective, State


def conjugate_gradients(
    objective: Objective, state: State, metric: Metric
) -> Iterator[tuple[np.ndarray, float]]:
    """The direction so far, in one reused array, and the share of the residual that is left.

    SciPy's `cg` measures the residual without the metric, so its stop depends on column scales.
    """
    residual = -state.gradient
    direction, search = np.zeros_like(residual), metric.solve(residual)
    first = size = inner(residual, search)
    while size > 1e-26 * first:
        product = objective.hessian_product(state.point, search)
        bend = inner(search, product)
        if not bend > 1e-14 * size:  # Flat: only a line search can tell how far to go.
            if size == first:
                yield search, 0.0
            return
        direction += size / bend * search
        residual -= size / bend * product
        scaled = metric.solve(residual)
        earlier, size = size, inner(residual, scaled)
        yield direction, (max(size, 0.0) / first) ** 0.5
        if objective.budget.left <= 0:
            return
        search *= size / earlier
        search += scaled


def solve_roughly(
    objective: Objective, state: State, metric: Metric, enough: float, most_products: int
) -> np.ndarray:
    found = np.zeros_like(state.gradient)
    for direction, left in islice(conjugate_gradients(objective, state, metric), most_products):
        found = direction
        if left <= enough:
            break
    return found


class Factored:
    """The whole Hessian at one point, centred, scaled to a unit diagonal and factored."""

    def __init__(self, objective: Objective, state: State, smallest_norm: bool = False) -> None:
        whole = objective.sums.hessian(state.point) / objective.sums.total_weight
        objective.budget.spend(1 + len(whole) / 16)
        self._mass = max(whole[-1, -1], least_mass(state))
        self._means = whole[-1, :-1] / self._mass * objective.fit_intercept
        matrix = whole[:-1, :-1] - np.outer(self._means, whole[-1, :-1])
        noise = 1e-14 * whole.diagonal()[:-1]
        constant = matrix.diagonal() <= noise
        matrix[constant] = matrix[:, constant] = 0
        ridge = objective.l2 + (0 if smallest_norm else noise)
        matrix.flat[:: len(matrix) + 1] += ridge
        self._scales = 1 / np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), np.inf))
        matrix *= np.outer(self._scales, self._scales)
        # The rounding error of the scaled matrix: centring magnifies it.
        error = max(1e-12, 0.1 * float((noise * self._scales**2)[~constant].max(initial=0)))
        self._cholesky = self._null = None
        if not smallest_norm:
            matrix.flat[:: len(matrix) + 1] += 100 * error if not objective.l2 else error
            from scipy.linalg import lapack  # Slow to import.

            factor, failed = lapack.dpotrf(matrix, lower=True)
            if not failed:
                self._cholesky = factor
                return
        values, vectors = np.linalg.eigh(matrix)
        kept = values > error * max(values[-1], 1)
        self._half = vectors[:, kept] / np.sqrt(values[kept])
        if smallest_norm and not kept.all():
            lengths = np.where(self._scales > 0, self._scales, 1)
            self._null = np.linalg.qr(vectors[:, ~kept] * lengths[:, None])[0]

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        scaled = (gradient[:-1, 0] - self._means * gradient[-1, 0]) * self._scales
        if self._cholesky is None:
            step = self._half @ (scaled @ self._half)
        else:
            from scipy.linalg import lapack  # Slow to import.

            step = lapack.dpotrs(self._cholesky, scaled, lower=True)[0]
        step *= self._scales
        if self._null is not None:
            step -= self._null @ (step @ self._null)
        return np.append(step, gradient[-1, 0] / self._mass - self._means @ step)[:, None]
