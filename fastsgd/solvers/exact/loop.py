"""The loop that every exact solver runs in: stopping, changes of course, history and progress."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from fastsgd.constants import CD_BUDGET, SDCA_BUDGET
from fastsgd.solvers.exact import cd, gd, newton, normal, saga, sdca, smoothing
from fastsgd.solvers.exact.choice import solver_sequence
from fastsgd.solvers.exact.objective import ExactSettings, Objective, State, Step
from fastsgd.solvers.exact.stopping import Certificate, StallTest

Report = Callable[[float, float], None]  # Takes the objective and the distance from the optimum.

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
    values: list[float] = field(default_factory=list)  # After each iteration; the last is exact.
    seconds: list[float] = field(default_factory=list)
    gap: float = np.nan
    excess: float = np.inf  # Over the optimum: at most this where there is a gap, else about.
    floor: float = 0.0  # The least objective that distances are a share of.
    complaint: str | None = None  # Why it is not within the tolerance.


def solve(
    objective: Objective,
    n_columns: int,
    settings: ExactSettings,
    warm: np.ndarray | None = None,
    report: Report = lambda value, distance: None,
    given: tuple[str, Iterator[Step]] | None = None,
) -> Solution:
    """Minimise from the constant model, or from the coefficients `warm` if they are better.

    `given` is the name and the steps of a solver to follow in place of those of the settings.
    """
    solution = Solution(
        np.vstack([np.zeros((n_columns, len(objective.constant))), objective.constant])
    )
    solution.coefficients[:-1] = objective.penalty.project(solution.coefficients[:-1])
    _require_finite(objective.constant_loss, solution.coefficients)
    names = (
        [given[0]]
        if given
        else solver_sequence(objective, settings.barred)
        if settings.solver == "auto"
        else [settings.solver]
    )
    if names == ["normal"] and not objective.l2:
        warm = None  # The smallest norm is reached from 0.
    certificate, began = Certificate(objective, settings), perf_counter()
    best, nearest = step, distance = Step(solution.coefficients, np.inf), np.inf

    for name in names:
        start = None if given else _start(objective, name, solution.coefficients, warm)
        steps = (
            given[1]
            if given
            else _steps(name, objective, start, settings, certificate if warm is not None else None)
        )
        stall_test = StallTest(settings.tol, np.inf if name == names[-1] else BUDGETS[name])
        solution.solvers.append(name)
        if start is not None and start.value < best.value:
            best = Step.at(start)
        for step in steps:
            distance = certificate.distance(step)
            solution.values.append(float(step.value))
            solution.seconds.append(perf_counter() - began)
            began += solution.seconds[-1]
            report(step.value, distance)
            finished = distance <= settings.tol or len(solution.values) >= settings.max_iter
            finished |= objective.budget.left <= 0
            if settings.budget:  # It may be cut short, and must then have the best at hand.
                best, nearest = min(best, step, key=lambda each: each.value), min(nearest, distance)
                if finished:
                    return _conclude(solution, certificate, best, nearest)
            elif finished or _has_separated(objective, step, settings.tol):
                return _conclude(solution, certificate, step, distance)
            # SDCA raises the dual, so a primal value that stays put is no reason to give up.
            if settings.solver != "sdca" and stall_test.stalled(step.value, distance):
                break
        warm = step.coefficients
    return _conclude(
        solution, certificate, *((best, nearest) if settings.budget else (step, distance))
    )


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
    if step.state is None and step.bound is None:
        step = Step.at(objective.at(step.coefficients))
    _require_finite(step.value, step.coefficients)
    solution.coefficients, solution.values[-1:] = step.coefficients, [float(step.value)]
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
        solution.complaint = _missed(solution, certificate, distance)
    return solution


def _missed(solution: Solution, certificate: Certificate, distance: float) -> str:
    settings, measure = (
        certificate.settings,
        "gradient" if np.isnan(solution.gap) else "duality gap",
    )
    if certificate.by_size:
        measure = "gradient" if settings.solver == "gd" else "step"
    if len(solution.values) >= settings.max_iter:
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
