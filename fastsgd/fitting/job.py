"""What an estimator asks of the driver, as plain values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fastsgd.core.problem import Criterion
from fastsgd.core.threads import thread_count
from fastsgd.fitting.fitted import Fitted
from fastsgd.models.function import PredictionFunction
from fastsgd.solvers.exact.objective import ExactSettings
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.tree.fit import TreeSettings

Settings = SGDSettings | ExactSettings | TreeSettings


@dataclass(frozen=True, slots=True)
class Scoring:
    """The user's `scoring`, which needs an estimator to call."""

    scorer: str | Callable[..., float]
    estimator_of: Callable[[Fitted], object]


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    owner: str  # The estimator's class, for messages.
    criterion: Criterion
    function_of: Callable[[int], PredictionFunction]  # For so many columns.
    settings: Settings
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    searches: bool = False  # Whether alpha is still to be chosen. Until then it is 1.
    # Set if nobody asked for the search. It then leaves any validation rows a fair test, and gives
    # way to this alpha where it cannot be made.
    fallback_alpha: float | None = None
    cv: object = None  # The user's own.
    scoring: Scoring | None = None
    warm_start: bool = False
    grow: bool | None = None  # None where there is no such parameter.
    earlier: Fitted = field(default_factory=Fitted)  # For a warm start or `partial_fit`.
    convergence_warning: type[Warning] = UserWarning  # An estimator gives scikit-learn's class.
    notices: Sequence[str] = ()  # About parameters that have no effect.

    @property
    def regression(self) -> bool:
        return self.criterion.regression

    @property
    def stochastic(self) -> bool:
        return isinstance(self.settings, SGDSettings)

    @property
    def planned(self) -> bool:
        return isinstance(self.settings, SGDSettings) and self.settings.planned

    @property
    def stops_early(self) -> bool:
        return isinstance(self.settings, SGDSettings) and self.settings.stopping == "validation"

    @property
    def threads(self) -> int:
        return thread_count(self.n_jobs)

    @property
    def balances_classes(self) -> bool:
        return self.criterion.class_weight == "balanced"

    def at(self, alpha: float) -> "Job":
        settings, criterion = self.settings, replace(self.criterion, alpha=alpha)
        if isinstance(settings, SGDSettings):
            settings = replace(settings, rule=replace(settings.rule, alpha=alpha))
        return replace(self, criterion=criterion, settings=settings, searches=False)

    def seed(self) -> int:
        """A draw from `random_state`. Without one, an exact solver gives one model each time."""
        state = self.random_state
        if isinstance(state, np.random.RandomState):
            return int(state.randint(1 << 31))
        if state is None:
            return int(np.random.randint(1 << 31)) if self.stochastic else 0  # noqa: NPY002
        return int(state)

    def seeded(self, seed: int | None = None) -> "Job":
        seed = self.seed() if seed is None else seed
        return replace(self, settings=replace(self.settings, seed=seed))
