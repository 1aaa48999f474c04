"""What an estimator asks of the driver, as plain values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fastsgd.core.loss import loss_of
from fastsgd.core.threads import thread_count
from fastsgd.fitting.fitted import Fitted
from fastsgd.models.function import PredictionFunction
from fastsgd.models.linear import Linear
from fastsgd.solvers.exact.objective import ExactSettings
from fastsgd.solvers.sgd.settings import SGDSettings


@dataclass(frozen=True, slots=True)
class Job:
    owner: str  # The estimator's class, for messages.
    parameters: Mapping[str, Any]  # Checked.
    function_type: type[PredictionFunction]
    settings: SGDSettings | ExactSettings
    earlier: Fitted  # What a warm start or `partial_fit` goes on from.
    estimator_of: Callable[[Fitted], Any]  # Gives a copy of the estimator that holds this.
    notices: Sequence[str] = ()  # About parameters that have no effect.

    @property
    def regression(self) -> bool:
        return "multi_class" not in self.parameters

    @property
    def stochastic(self) -> bool:
        return isinstance(self.settings, SGDSettings)

    @property
    def automatic(self) -> bool:
        """Whether the method is open. Averaging, the stored order and the perceptron fix it."""
        settings = self.settings
        if not (isinstance(settings, SGDSettings) and self.function_type is Linear):
            return False
        free = settings.rule.name == "auto" and not settings.rule.average
        return free and bool(settings.sampling) and not loss_of(self.parameters).least_at_zero

    @property
    def threads(self) -> int:
        return thread_count(self.parameters["n_jobs"])

    @property
    def balances_classes(self) -> bool:
        return self.parameters.get("class_weight") == "balanced"

    @property
    def searches(self) -> bool:
        return isinstance(self.parameters["alpha"], str)

    def at(self, alpha: float) -> "Job":
        settings = self.settings
        if isinstance(settings, SGDSettings):
            settings = replace(settings, rule=replace(settings.rule, alpha=alpha))
        return replace(self, parameters={**self.parameters, "alpha": alpha}, settings=settings)

    def seeded(self, seed: int | None = None) -> "Job":
        """With the given seed in its settings, or else one from `random_state`."""
        state = self.parameters["random_state"] if seed is None else seed
        if state is None and not self.stochastic:
            state = 0  # An exact solver gives the same model each time.
        if not isinstance(state, int | np.integer):
            state = check_random_state(state).randint(1 << 31)
        if state == self.settings.seed:
            return self
        return replace(self, settings=replace(self.settings, seed=int(state)))
