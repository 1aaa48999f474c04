"""The factorized polynomial, from its enumerated monomials. Factors are outputs x columns x k."""

import numpy as np

from fastsgd.reference.polynomial import hash_of, monomials


def interactions(
    x: np.ndarray, factors: np.ndarray, degree: int, interaction_only: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """What the monomials of degree 2 and up add to one row's scores, and its gradient.

    Parameters
    ----------
    x : array of shape (columns,)
        One row.
    factors : array or FactorSteps
        Outputs x columns x factors; for `auto_sgd`, the `FactorSteps` to train along.
    degree : int
        The polynomial's highest total degree.
    interaction_only : bool, default=True
        Leave out the monomials in which a column occurs twice.

    Examples
    --------
    >>> interactions(np.array([2.0, 3.0]), np.ones((1, 2, 1)), degree=2)[0]
    array([6.])
    """
    stored = np.flatnonzero(x)
    scores, gradient, z = np.zeros(len(factors)), np.zeros_like(factors), factors * x[:, None]
    for positions in monomials(len(stored), degree, interaction_only)[len(stored) :]:
        term = stored[list(positions)]
        scores += z[:, term].prod(axis=1).sum(axis=1)
        for place, column in enumerate(term):
            gradient[:, column] += x[column] * z[:, np.delete(term, place)].prod(axis=1)
    return scores, gradient


class FactorSteps:
    """Pass it to `auto_sgd` as `factors`; afterwards `mean()` is the model's `factors_`.

    Parameters
    ----------
    shape : (outputs, columns, factors)
        That of the factors.
    degree : int
        The polynomial's highest total degree.
    interaction_only : bool
        Leave out the monomials in which a column occurs twice.
    seed : int
        From which the starting factors are drawn.

    Examples
    --------
    >>> from fastsgd.reference import auto_sgd
    >>> steps, Y = FactorSteps((1, 2, 3), 2, True, seed=0), np.array([[1.0], [-1.0]])
    >>> _ = auto_sgd(np.array([[1.0, 1], [1, -1]]), Y, [0, 1], factors=steps, loss="hinge")
    >>> steps.mean().shape
    (1, 2, 3)
    """

    def __init__(
        self, shape: tuple[int, int, int], degree: int, interaction_only: bool, seed: int
    ) -> None:
        self.degree, self.interaction_only = degree, interaction_only
        self.factors, self.history, self.total = np.zeros((3, *shape))
        self.paid, self.count, self.blend = np.zeros((shape[1], 1)), 0.0, 0.0
        bits = [
            hash_of(hash_of(hash_of(seed + output) ^ column) + k)
            for output, column, k in np.ndindex(shape)
        ]
        self.draws = np.array(bits, np.uint32).view(np.int32).reshape(shape) / 2**31

    def mean(self) -> np.ndarray:
        return self.blend * self.factors + (1 - self.blend) * self.total / self.count

    def meet(
        self, row: np.ndarray, length: float, score_unit: float, slope_unit: float, due: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The row's scores, and how far a step moves them for each unit of slope."""
        x = self.x = row[:, None]
        degree = min(self.degree, length) if self.interaction_only else self.degree
        size = min(score_unit ** (1 / 2), score_unit ** (1 / max(degree, 2)))
        self.start = 0.3 * size / np.sqrt(length * np.sqrt(self.factors.shape[2]))
        self.damping = 1.4 * np.sqrt(length) / size
        self.owed = np.maximum(3 * slope_unit * (due - self.paid), 1e-300)
        self.paid = np.where(x != 0, due, self.paid)

        raised = np.maximum(self.history, 0.3 * slope_unit * score_unit / size * x**2)
        with np.errstate(all="ignore"):
            kept = np.where(self.history > 0, np.sqrt(self.history / raised), 0)
            drawn = np.where((x != 0) & (self.history == 0), self.draws * self.start / abs(x), 0)
        self.factors, self.total = kept * self.factors + drawn, kept * self.total
        self.history = raised

        scores, self.gradient = interactions(row, self.factors, self.degree, self.interaction_only)
        mean = self.total / self.count if self.count else self.factors
        self.lead = scores - interactions(row, mean, self.degree, self.interaction_only)[0]
        reach = self.gradient**2 / (self.damping * self.history + self.owed)
        return scores, reach.sum(axis=(1, 2))

    def step(self, slope: np.ndarray) -> None:
        x, old, gradient = self.x, self.factors, slope[:, None, None] * self.gradient
        size = abs(gradient * x)
        inertia = self.damping * np.maximum(self.history, size / 2)
        moved = (inertia * old - gradient) / (inertia + self.owed)
        faded = (abs(old * x) < 1e-5 * self.start) & (abs(moved) < abs(old))
        self.factors = np.where((x == 0) | faded, old, moved)
        self.history = self.history + size**2 / (2 * self.history + size + 1e-300)

    def average(
        self, share: float, mean_kept: float = 1.0, step_kept: float = 1.0, blend: float = 0.0
    ) -> None:
        self.total = mean_kept * self.total + share * self.factors
        self.count, self.blend = mean_kept * self.count + share, blend
        self.history, self.paid = step_kept * self.history, step_kept * self.paid
