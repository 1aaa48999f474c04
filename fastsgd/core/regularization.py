"""The penalty on the weights, l1 * |w|_1 + l2 / 2 * |w|_2^2, and any constraints on them."""

from dataclasses import dataclass, replace

import numpy as np

from fastsgd.core.arrays import inner

PENALTIES = ("l2", "l1", "elasticnet", None)
Bounds = tuple[np.ndarray, np.ndarray]  # Low and high, each 1 x 1 or columns x 1.


def soft(values: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    return values - np.clip(values, -threshold, threshold)


@dataclass(frozen=True, slots=True)
class Penalty:
    """Weights are columns x outputs."""

    l1: float = 0.0
    l2: float = 0.0
    bounds: Bounds | None = None
    radius: float | None = None  # The largest L1 norm of each output's weights.

    @classmethod
    def named(cls, name: str | None, alpha: float, l1_ratio: float | None) -> "Penalty":
        if name is None:
            return cls()
        ratio = {"l2": 0.0, "l1": 1.0}.get(name, l1_ratio)
        if ratio is None:
            raise ValueError("l1_ratio must be set when penalty is 'elasticnet'.")
        return cls(float(alpha) * float(ratio), float(alpha) * (1 - float(ratio)))

    def value(self, weights: np.ndarray) -> float:
        """Summed in the dtype of the weights; einsum, because BLAS would wake its own threads."""
        flat, total = weights.ravel(), 0.0
        if self.l1:
            total += self.l1 * float(np.einsum("i->", np.abs(flat)))
        if self.l2:
            total += self.l2 / 2 * float(np.einsum("i,i", flat, flat))
        return total

    def within(self, bounds: Bounds | None, radius: float | None, n_columns: int) -> "Penalty":
        """The same with constraints, which must leave some weights to choose from."""
        if bounds is not None and len(bounds[0]) not in (1, n_columns):
            raise ValueError(
                "Each side of bounds must be None, a number, or one number for each column. "
                f"It has {len(bounds[0])}, but X has {n_columns} columns."
            )
        if bounds is not None and radius is not None:
            least = float(np.abs(np.clip(np.zeros((n_columns, 1)), *bounds)).sum())
            if least > radius:
                raise ValueError(
                    f"No weights meet both constraints: bounds force an L1 norm of at least "
                    f"{least:g}, above l1_radius={radius:g}."
                )
        return replace(self, bounds=bounds, radius=radius)

    @property
    def constrained(self) -> bool:
        return self.bounds is not None or self.radius is not None

    @property
    def smooth(self) -> bool:
        return not (self.l1 or self.constrained)

    @property
    def confines(self) -> bool:
        """Whether it keeps weights from growing for ever. Only then is there a duality gap."""
        boxed = self.bounds is not None and all(np.isfinite(side).all() for side in self.bounds)
        return bool(self.l1 or self.l2 or boxed or self.radius is not None)

    def shrink(self, weights: np.ndarray, steps: float | np.ndarray) -> np.ndarray:
        """The proximal step of the L1 penalty and the constraints; a step of 0 only projects."""
        if self.smooth:
            return weights
        if self.radius is None:
            return self._clip(soft(weights, steps * self.l1))
        return self._into_ball(soft(weights, steps * self.l1), steps)[0]

    def project(self, weights: np.ndarray) -> np.ndarray:
        return self._clip(weights) if self.radius is None else self._into_ball(weights, 1.0)[0]

    def safe_shares(self, pull: np.ndarray) -> list[float]:
        """Shares of `pull` worth trying in `conjugate`: L1 alone makes it infinite past a size."""
        if not self.l1 or self.radius is not None:
            return [1.0]
        low, high = self.bounds or (np.array(-np.inf), np.array(np.inf))
        strongest = max((pull * np.isinf(high)).max(), -(pull * np.isinf(low)).min())
        if strongest < self.l1:
            return [1.0]
        share = float(self.l1 / strongest * (1 - 1e-15))
        return [1.0, share] if self.l2 else [share]

    def conjugate(self, pull: np.ndarray) -> float:
        """The most that pull.w - penalty(w) can be within the constraints, or a bound on it."""
        l1, l2 = self.l1, self.l2
        excess, allowance = soft(pull, l1) if l1 else pull, 0.0
        if self.radius is not None:
            # Any price on the L1 norm gives a bound; the one that meets the radius is tight.
            curvature = l2 or 1e-12 * (np.abs(excess).max() or 1.0) / (self.radius or 1.0)
            prices = self._into_ball(excess / curvature, 1 / curvature)[1]
            if not l2:
                prices = prices + 2 * curvature * self.radius
            excess, allowance = soft(excess, prices), float(prices.sum()) * self.radius
            l1 = l1 + prices
        if self.bounds is None:
            unbounded = np.inf if not l2 and excess.any() else 0.0
            return allowance + (inner(excess, excess) / (2 * l2) if l2 else unbounded)
        best = self._clip(excess / l2 if l2 else np.where(excess, np.copysign(np.inf, excess), 0))
        if np.isinf(best).any():
            return np.inf
        return allowance + float((pull * best - l1 * np.abs(best) - l2 / 2 * best**2).sum())

    def _clip(self, weights: np.ndarray) -> np.ndarray:
        return weights if self.bounds is None else np.clip(weights, *self.bounds)

    def _into_ball(
        self, weights: np.ndarray, steps: float | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nearest allowed weights in the metric 1 / steps, and each output's multiplier."""
        steps, prices = np.broadcast_to(steps, weights.shape), np.zeros(weights.shape[1])

        from scipy.optimize import brentq  # Slow to import.

        def overshoot(price: float, k: int) -> float:
            shrunk = soft(weights[:, k : k + 1], price * steps[:, k : k + 1])
            return float(np.abs(self._clip(shrunk)).sum()) - (self.radius or 0.0)

        for k in range(len(prices)):
            if overshoot(0.0, k) > 0:
                most = 2 * float((np.abs(weights[:, k]) / steps[:, k]).max())
                prices[k] = brentq(overshoot, 0, most, (k,), xtol=1e-300, maxiter=2000)
        return self._clip(soft(weights, prices * steps)), prices
