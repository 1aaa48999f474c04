"""The one loop of iterations. Solvers take steps; it records, validates, shows and stops."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from time import perf_counter
from typing import Generic, TypeVar

import numpy as np

from fastsgd.solvers.progress import Bar, Silent

C = TypeVar("C")
History = dict[str, list[float]]


def empty_history() -> History:
    return {"objective": [], "validation_score": [], "seconds": []}


def side_by_side(parts: Sequence[History]) -> History:
    """Of separate problems whose objectives add up. One that has ended keeps its last value."""
    iterations = range(max(len(part["objective"]) for part in parts))
    values, seconds = ([part[key] for part in parts] for key in ("objective", "seconds"))
    return empty_history() | {
        "objective": [sum(own[min(i, len(own) - 1)] for own in values) for i in iterations],
        "seconds": [sum(sum(own[i : i + 1]) for own in seconds) for i in iterations],
    }


@dataclass(slots=True)
class Iteration(Generic[C]):
    """What a solver reports after an epoch, or after a step on all the rows."""

    candidate: C  # The model, in the solver's own form. The next iteration may change it.
    objective: float
    distance: float = np.nan  # From the optimum, as a share of it, where the solver can tell.
    proven: bool = False  # Whether that is a bound, and not only an estimate.
    mistakes: float = 0.0  # The weighted share of the rows on the wrong side; perceptron only.
    score: float | None = None  # On the validation rows. The loop fills it in.


Rule = Callable[[Iteration[C]], bool]  # Sees every iteration, and says whether to stop.


@dataclass(slots=True)
class Loop(Generic[C]):
    """Several solvers may run in one loop in turn, and then share its history and its limit."""

    limit: int
    bar: Bar = field(default_factory=Silent)
    validate: Callable[[C], float] | None = None
    counts_rows: bool = False  # Then the solver moves the bar, through `advance`.
    history: History = field(default_factory=empty_history)
    began: float = field(default_factory=perf_counter)  # The iteration under way.

    @property
    def count(self) -> int:
        return len(self.history["objective"])

    @property
    def is_spent(self) -> bool:
        return self.count >= self.limit

    def advance(self, rows: int) -> None:
        self.bar.update(rows)

    def run(
        self, iterations: Iterable[Iteration[C]], *rules: Rule[C]
    ) -> tuple[Iteration[C] | None, Rule[C] | None]:
        """Gives the last iteration, and the first of the rules that stopped it, if any did."""
        iteration = None
        for iteration in islice(iterations, max(self.limit - self.count, 0)):
            self._record(iteration)
            if fired := [rule for rule in rules if rule(iteration)]:
                return iteration, fired[0]
        return iteration, None

    def _record(self, iteration: Iteration[C]) -> None:
        history, shown = self.history, {"objective": iteration.objective}
        if self.validate is not None:
            shown["validation_score"] = iteration.score = self.validate(iteration.candidate)
            history["validation_score"].append(iteration.score)
        history["objective"].append(float(iteration.objective))
        began, self.began = self.began, perf_counter()
        history["seconds"].append(self.began - began)
        if iteration.distance == iteration.distance:
            shown["distance"] = iteration.distance
        if self.counts_rows:
            self.bar.set_postfix({"epoch": self.count, **shown}, refresh=False)
        else:
            self.bar.set_postfix(shown, refresh=False)
            self.bar.update()
