"""The proximal-point method, which makes a weak penalty act like a strong one.

Plain dual steps crawl under a weak L2 penalty. So a further one ties the weights to an anchor. The
anchor moves up to the weights after each pass, and the tie fades, so the optimum stays the same.
"""

import numpy as np

from fastsgd import constants

LEAST_TIE = 0.05  # Of l2. A weaker one is not worth moving the anchor for.


class ProximalPoint:
    """With it, `sums` is (pull + tie * anchor) / (l2 + tie), and has the intercepts' row last."""

    def __init__(self, l2: float, tie: float, fade: float, shape: tuple[int, int]) -> None:
        self.l2, self.tie, self.fade = l2, tie, fade
        self.anchor = np.zeros(shape) if tie else None

    @classmethod
    def of(
        cls,
        l2: float,
        hardness: float,
        shape: tuple[int, int],
        tall: bool,
        kinked: bool,
        precise: bool,
    ) -> "ProximalPoint":
        eased, fade = constants.ANCHORS["tall" if tall else "wide", kinked]
        if precise and not kinked:  # Over many passes, even an easy problem repays a tie.
            eased = min(eased, max(hardness / constants.LEAST_EASING, 1.0))
        # With many weights, moving the anchor would cost as much as the many passes themselves.
        affordable = tall or shape[1] == 1
        return cls(l2, affordable * l2 * max(hardness / eased - 1, 0.0), fade, shape)

    @property
    def strength(self) -> float:
        return self.l2 + self.tie

    def start_at(self, weights: np.ndarray, sums: np.ndarray) -> None:
        """`sums` is so far only the pull's part."""
        if self.tie:
            self.anchor = weights.copy()
            sums[:-1] += self.tie / self.strength * weights

    def free(self, sums: np.ndarray) -> np.ndarray:
        """What the columns' sums would be without the tie."""
        if self.anchor is None:
            return sums[:-1]
        return sums[:-1] + self.tie / self.l2 * (sums[:-1] - self.anchor)

    def move(self, sums: np.ndarray, weights: np.ndarray, passes: int = 1) -> None:
        if self.anchor is None:
            return
        l2, free = self.l2, self.free(sums)
        tie = self.tie * self.fade**passes if self.tie > LEAST_TIE * l2 else 0.0
        sums[-1] *= self.strength / (l2 + tie)
        sums[:-1] = (l2 * free + tie * weights) / (l2 + tie)
        self.anchor, self.tie = weights.copy() if tie else None, tie
