"""The loop that every exact solver runs in: stopping, changes of course, history and progress."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from fastsgd.solvers.exact import cd, gd, newton, normal, saga, sdca, smoothing
from fastsgd.solvers.exact.choice import course
from fastsgd.solvers.exact.objective import Objective, Plan, State, Step
from fastsgd.solvers.exact.stopping import Judge, Watch

Report = Callable[[float, float], None]  # Takes the objective and the distance from the optimum.

FROM_STATE = {"cd": cd, "gd": gd, "newton": newton, "normal": normal, "saga": saga}
BUDGETS = {"sdca": 60, "cd": 400}  # Iterations, in `Watch`'s sense.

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
    complaint: str | None = None  # Why it is not within the tolerance.


def solve(
    objective: Objective,
    n_columns: int,
    plan: Plan,
    warm: np.ndarray | None = None,
    report: Report = lambda value, distance: None,
    given: tuple[str, Iterator[Step]] | None = None,
) -> Solution:
    """Minimise from the constant model, or from the coefficients `warm` if they are better.

    `given` is the name and the steps of a solver to follow in place of those of the plan.
    """
    solution = Solution(
        np.vstack([np.zeros((n_columns, len(objective.constant))), objective.constant])
    )
    solution.coefficients[:-1] = objective.regularizer.project(solution.coefficients[:-1])
    _require_finite(objective.constant_loss, solution.coefficients)
    names = [given[0]] if given else course(objective) if plan.solver == "auto" else [plan.solver]
    if names == ["normal"] and not objective.l2:
        warm = None  # The smallest norm is reached from 0.
    judge, began = Judge(objective, plan), perf_counter()
    step, distance = Step(solution.coefficients, np.inf), np.inf

    for name in names:
        start = None if given else _start(objective, name, solution.coefficients, warm)
        steps = (
            given[1]
            if given
            else _steps(name, objective, start, plan, judge if warm is not None else None)
        )
        watch = Watch(plan.tol, np.inf if name == names[-1] else BUDGETS[name])
        solution.solvers.append(name)
        for step in steps:
            distance = judge.distance(step)
            solution.values.append(float(step.value))
            solution.seconds.append(perf_counter() - began)
            began += solution.seconds[-1]
            report(step.value, distance)
            finished = distance <= plan.tol or len(solution.values) >= plan.max_iter
            if finished or _has_separated(objective, step, plan.tol):
                return _conclude(solution, judge, step, distance)
            # SDCA raises the dual, so a primal value that stays put is no reason to give up.
            if plan.solver != "sdca" and watch.stalled(step.value, distance):
                break
        warm = step.coefficients
    return _conclude(solution, judge, step, distance)


def _start(
    objective: Objective, name: str, blank: np.ndarray, warm: np.ndarray | None
) -> State | None:
    if warm is not None:
        allowed = objective.regularizer.project(warm[:-1])
        state = objective.at(np.vstack([allowed, warm[-1:] * objective.fit_intercept]))
        if state.value < objective.constant_loss or blank[:-1].any():
            return state if np.isfinite(state.value) else objective.at(blank)
    if name == "sdca":
        return None
    state = objective.at(blank)
    _require_finite(state.value, state.gradient)
    return state


def _steps(
    name: str, objective: Objective, start: State | None, plan: Plan, judge: Judge | None
) -> Iterator[Step]:
    """With a judge, a start that is already good enough is left as it is."""
    if judge and start and judge.distance(Step.at(start)) <= plan.tol:
        return iter([Step.at(start)])
    if name == "sdca":
        return sdca.iterate(objective, start, plan)
    assert start is not None
    if objective.sums.loss.traits.curvature is None:
        return smoothing.iterate(FROM_STATE[name].iterate, objective, start, plan)
    return FROM_STATE[name].iterate(objective, start, plan)


def _has_separated(objective: Objective, step: Step, least_share: float) -> bool:
    regularizer = objective.regularizer
    if regularizer.confines or objective.sums.loss.name not in ("log_loss", "multinomial"):
        return False
    if (
        step.state is None
        or step.state.mistakes
        or step.value > least_share * objective.constant_loss
    ):
        return False
    farther = 1e6 * step.coefficients[:-1]
    return np.array_equal(regularizer.project(farther), farther)


def _conclude(solution: Solution, judge: Judge, step: Step, distance: float) -> Solution:
    objective, plan = judge.objective, judge.plan
    if step.state is None and step.bound is None:
        step = Step.at(objective.at(step.coefficients))
    _require_finite(step.value, step.coefficients)
    solution.coefficients, solution.values[-1:] = step.coefficients, [float(step.value)]
    if objective.regularizer.confines:
        if step.state is not None and judge.gap(step.value) > plan.tol:
            judge.prove(step.state)
        solution.gap = judge.gap(step.value)
        distance = distance if judge.by_size else solution.gap
    if _has_separated(objective, step, np.inf):
        solution.complaint = SEPARABLE
    elif not distance <= plan.tol:
        solution.complaint = _missed(solution, judge, distance)
    return solution


def _missed(solution: Solution, judge: Judge, distance: float) -> str:
    plan, measure = judge.plan, "gradient" if np.isnan(solution.gap) else "duality gap"
    if judge.by_size:
        measure = "gradient" if plan.solver == "gd" else "step"
    if len(solution.values) >= plan.max_iter:
        cause, mend = f"reached max_iter={plan.max_iter}", "Raise max_iter or tol"
    else:
        cause, mend = "could get no further", "Raise tol or alpha"
    return (
        f"Solver {solution.solvers[-1]!r} {cause} with a {measure} of {distance:.2g}, above "
        f"tol={plan.tol}. {mend}, or {'scale X' if plan.solver == 'auto' else AUTO}."
    )


def _require_finite(value: float, array: np.ndarray) -> None:
    if not (np.isfinite(value) and np.isfinite(np.einsum("ij->", array))):
        raise ValueError("The objective overflows float64. Scale X or y down.")
