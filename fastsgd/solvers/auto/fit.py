"""A default fit: measure the problem, make a plan, and run its stages."""

import sys
from dataclasses import replace

from fastsgd.constants import FAR
from fastsgd.solvers.auto import dual
from fastsgd.solvers.auto.facts import measure
from fastsgd.solvers.auto.finish import can_finish, finish
from fastsgd.solvers.auto.plan import Method, describe, plan
from fastsgd.solvers.sgd import epochs
from fastsgd.solvers.source import MemorySource
from fastsgd.solvers.task import Outcome, Task


def fit(task: Task[MemorySource]) -> Outcome:
    facts, objective = measure(task)
    stages, outcome = plan(facts), None
    if task.settings.verbose > 1:
        print(describe(facts, stages), file=sys.stderr)
    with task.loop() as loop:
        for stage in stages:
            match stage.method:
                case Method.DUAL:
                    outcome = dual.train(task, loop, objective, patient=stage is stages[-1])
                case Method.SMOOTHED:
                    outcome = dual.train_smoothed(task, loop, objective, facts.hardest)
                case Method.ADAPTIVE if outcome is None:
                    task.room(None)
                    outcome = epochs.train(replace(task, source=task.source.compressed()), loop)
                case Method.EXACT if outcome is None or can_finish(task):
                    outcome = finish(task, loop, outcome)
            if outcome and (loop.is_spent or outcome.gap <= (task.settings.gap or 0.0)):
                break
    assert outcome is not None
    return replace(outcome, complaints=outcome.complaints or _complaints(task, outcome.gap))


def _complaints(task: Task[MemorySource], gap: float) -> list[str]:
    if task.settings.gap is None or not gap > FAR * task.settings.gap:
        return []
    problem, distance = task.problem, f"up to {gap:.1%}" if gap < 1 else "far"
    exact = "LinearRegressor" if problem.regression else "LinearClassifier"
    exact += "" if problem.loss.smooth or problem.penalty.l2 else " with an L2 penalty"
    return [
        f"The objective may be {distance} above its optimum, and getting closer would take long. "
        f"Scale X, or raise alpha, or use {exact}, which takes that time."
    ]
