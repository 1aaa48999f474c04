"""The penalty on the weights: l1 * |w|_1 + l2 / 2 * |w|_2^2."""

from dataclasses import dataclass

import numpy as np

PENALTIES = ("l2", "l1", "elasticnet", None)


@dataclass(frozen=True, slots=True)
class Penalty:
    l1: float = 0.0
    l2: float = 0.0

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
