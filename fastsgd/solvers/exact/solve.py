"""One problem by the exact solvers, each of which takes over if the one before it stalls."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fastsgd.constants import CD_BUDGET, SDCA_BUDGET
from fastsgd.solvers.exact import cd, gd, newton, normal, saga, sdca, smoothing
from fastsgd.solvers.exact.choice import solver_sequence
from fastsgd.solvers.exact.objective import ExactSettings, Objective, State, Step
from fastsgd.solvers.exact.stopping import Certificate, StallTest
from fastsgd.solvers.loop import History, Iteration, Loop, empty_history
from fastsgd.solvers.progress import Bar, Silent

FROM_STATE = {"cd": cd, "gd": gd, "newton": newton, "normal": normal, "saga": saga}
BUDGETS = {"sdca": SDCA_BUDGET, "cd": CD_BUDGET}  # Iterations, in `StallTest`'s sense.

AUTO = "use solver='auto'"
SEPARABLE = (
    "The classes are separable and there is no penalty, so there is no optimum: the weights "
    "would grow without end. Use a penalty."
)


@dataclass(slots=True)
class Solution:
    coefficients: np.ndarray
    solvers: list[str] = field(default_factory=list)
    history: History = field(default_factory=empty_history)  # Its last objective is exact.
    gap: float = np.nan
    excess: float = np.inf  # Over the optimum: at most this where there is a gap, else about.
    floor: float = 0.0  # The least objective that distances are a share of.
    complaint: str | None = None  # Why it is not within the tolerance.

    @property
    def value(self) -> float:
        return self.history["objective"][-1]


def solve(
    objective: Objective,
    n_columns: int,
    settings: ExactSettings,
    warm: np.ndarray | None = None,
    bar: Bar | None = None,
    given: tuple[str, Iterator[Step]] | None = None,
) -> Solution:
    """Minimise from the constant model, or from the coefficients `warm` if they are better.

    `given` is the name and the steps of a solver to follow in place of those of the settings.
    """
    blank = np.vstack([np.zeros((n_columns, len(objective.constant))), objective.constant])
    blank[:-1] = objective.penalty.project(blank[:-1])
    _require_finite(objective.constant_loss, blank)
    names = [given[0]] if given else solver_sequence(objective, settings)
    if names == ["normal"] and not objective.l2:
        warm = None  # The smallest norm is reached from 0.
    loop: Loop[Step] = Loop(settings.max_iter, Silent() if bar is None else bar)
    solution, certificate = Solution(blank, history=loop.history), Certificate(objective, settings)
    result = _Result(Step(blank, np.inf), keeps_best=settings.budget is not None)

    def is_over(iteration: Iteration[Step]) -> bool:
        result.offer(iteration.candidate, iteration.distance)
        if iteration.distance <= settings.tol or objective.budget.left <= 0:
            return True
        return not settings.budget and _has_separated(objective, iteration.candidate, settings.tol)

    for name in names:
        solution.solvers.append(name)
        if given:
            steps = given[1]
        else:
            if start := _start(objective, name, blank, warm):
                result.offer(Step.at(start), np.inf)
            steps = _steps(name, objective, start, settings, None if warm is None else certificate)
        stalls = StallTest(settings.tol, np.inf if name == names[-1] else BUDGETS[name])
        # SDCA raises the dual, so a primal value that stays put is no reason to give up.
        rules = [is_over] if settings.solver == "sdca" else [is_over, stalls]
        measured = (Iteration(step, step.value, certificate.distance(step)) for step in steps)
        last, rule = loop.run(measured, *rules)
        if rule is is_over or loop.is_spent:
            break
        warm = last.candidate.coefficients if last else warm
    if settings.budget and last and not last.candidate.is_exact:
        result.offer(Step.at(objective.at(last.candidate.coefficients)), last.distance)
    return _conclude(solution, certificate, result.step, result.distance)


@dataclass(slots=True)
class _Result:
    """The last step; or the best, for a solver on a budget, which may be cut short anywhere."""

    step: Step
    keeps_best: bool
    distance: float = np.inf

    def offer(self, step: Step, distance: float) -> None:
        if not self.keeps_best or (step.is_exact and step.value < self.step.value):
            self.step = step
        self.distance = min(self.distance, distance) if self.keeps_best else distance


def _start(
    objective: Objective, name: str, blank: np.ndarray, warm: np.ndarray | None
) -> State | None:
    if warm is not None:
        allowed = objective.penalty.project(warm[:-1])
        state = objective.at(np.vstack([allowed, warm[-1:] * objective.fit_intercept]))
        if state.value < objective.constant_loss or blank[:-1].any():
            return state if np.isfinite(state.value) else objective.at(blank)
    if name == "sdca":
        return None
    state = objective.at(blank)
    _require_finite(state.value, state.gradient)
    return state


def _steps(
    name: str,
    objective: Objective,
    start: State | None,
    settings: ExactSettings,
    certificate: Certificate | None,
) -> Iterator[Step]:
    """With a certificate, a start that is already good enough is left as it is."""
    if certificate and start and certificate.distance(Step.at(start)) <= settings.tol:
        return iter([Step.at(start)])
    if name == "sdca":
        return sdca.iterate(objective, start, settings)
    assert start is not None
    if not objective.sums.loss.smooth:
        return smoothing.iterate(FROM_STATE[name].iterate, objective, start, settings)
    return FROM_STATE[name].iterate(objective, start, settings)


def _has_separated(objective: Objective, step: Step, least_share: float) -> bool:
    penalty = objective.penalty
    if penalty.confines or not objective.sums.loss.logistic:
        return False
    if (
        step.state is None
        or step.state.mistakes
        or step.value > least_share * objective.constant_loss
    ):
        return False
    farther = 1e6 * step.coefficients[:-1]
    return np.array_equal(penalty.project(farther), farther)


def _conclude(
    solution: Solution, certificate: Certificate, step: Step, distance: float
) -> Solution:
    objective, settings = certificate.objective, certificate.settings
    if not step.is_exact:
        step = Step.at(objective.at(step.coefficients))
    _require_finite(step.value, step.coefficients)
    solution.coefficients, solution.history["objective"][-1:] = (
        step.coefficients,
        [float(step.value)],
    )
    if objective.penalty.confines:
        if step.state is not None and certificate.gap(step.value) > settings.tol:
            certificate.prove(step.state)
        solution.gap = certificate.gap(step.value)
        distance = distance if certificate.by_size else solution.gap
    solution.excess = min(objective.absolute(distance, certificate.bound or step.value), step.value)
    solution.floor = objective.absolute(1.0, 0.0)
    if _has_separated(objective, step, np.inf):
        solution.complaint = SEPARABLE
    elif not distance <= settings.tol:
        solution.complaint = missed(solution, settings, _measure(solution, certificate), distance)
    return solution


def _measure(solution: Solution, certificate: Certificate) -> str:
    if certificate.by_size:
        return "gradient" if certificate.settings.solver == "gd" else "step"
    return "gradient" if np.isnan(solution.gap) else "duality gap"


def missed(solution: Solution, settings: ExactSettings, measure: str, distance: float) -> str:
    if len(solution.history["objective"]) >= settings.max_iter:
        cause, mend = f"reached max_iter={settings.max_iter}", "Raise max_iter or tol"
    else:
        cause, mend = "could get no further", "Raise tol or alpha"
    return (
        f"Solver {solution.solvers[-1]!r} {cause} with a {measure} of {distance:.2g}, above "
        f"tol={settings.tol}. {mend}, or {'scale X' if settings.solver == 'auto' else AUTO}."
    )


def _require_finite(value: float, array: np.ndarray) -> None:
    if not (np.isfinite(value) and np.isfinite(np.einsum("ij->", array))):
        raise ValueError("The objective overflows float64. Scale X or y down.")
