"""How SGD is to run, as plain values."""

from dataclasses import dataclass

import numpy as np

from fastsgd.constants import GAP_OVER_TOL


@dataclass(frozen=True, slots=True)
class StepRule:
    name: str = "auto"
    eta0: float = 0.01
    power_t: float = 0.5
    alpha: float = 1e-4  # Sets the optimal schedule, with or without a penalty.
    average: int = 0  # The row at which averaging starts; 0 for never.
    half_life: float | None = None  # In rows of `partial_fit`.

    @property
    def average_from(self) -> float:
        return self.average or np.inf


@dataclass(frozen=True, slots=True)
class SGDSettings:
    rule: StepRule = StepRule()
    max_epochs: int = 1
    sampling: str | None = None  # None keeps the stored order.
    stopping: str = "objective"  # Or "weights" or "validation".
    tol: float | None = None
    patience: int = 5
    validation_fraction: float = 0.1
    verbose: int = 0
    seed: int = 0
    planned: bool = False  # Whether rows in memory may be fitted by any method: see solvers/auto.
    searched: bool = False  # Whether a score on held-out rows chooses alpha.
    on_path: bool = False  # Whether this is one of that search's rough fits, and not the last.
    optional_stopping: bool = False  # Whether it stops early only if it can spare some rows.

    @property
    def gap(self) -> float | None:
        """The share above the optimum at which a fit may stop, if it stops by its objective."""
        if self.tol is None or self.stopping != "objective":
            return None
        return GAP_OVER_TOL * self.tol
