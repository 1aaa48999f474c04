"""Tells a model that its steps have ruined from one that is merely unfinished."""

import math
from dataclasses import replace
from typing import NoReturn

import numpy as np

from fastsgd.constants import POOR, RUINED, STEADY_BATCH
from fastsgd.core.loss import Loss
from fastsgd.core.targets import Targets
from fastsgd.solvers.sgd.learner import Learner, Tally
from fastsgd.solvers.sgd.rules import PASSIVE_AGGRESSIVE, READERS
from fastsgd.solvers.sgd.settings import StepRule


def diverged(rule: StepRule, symptom: str = "its numbers overflowed") -> NoReturn:
    raise ValueError(f"Training diverged: {symptom}. {_advice(rule)}")


def judge(loss: Loss, rule: StepRule, excess: float) -> list[str]:
    """Complaints about an objective that is `excess` times a constant model's."""
    if not excess <= RUINED and _can_run_away(loss, rule):
        diverged(rule, _describe(excess))
    if excess <= POOR:
        return []
    return [f"The model is poor: {_describe(excess)}. {_advice(rule)}"]


def check_batch(
    learner: Learner, touched: np.ndarray | slice, targets: Targets, tally: Tally
) -> None:
    loss, seen = learner.problem.loss, learner.statistics
    finite = _is_finite(learner.records(touched)) and _is_finite(learner.intercepts)
    if not (finite and math.isfinite(tally["loss"])):
        diverged(learner.rule)
    if not _can_run_away(loss, learner.rule):
        return
    typical = float(targets.outputs)
    if targets.regression:
        score = np.array([loss.score_for(seen["center"])])
        usual_row = Targets.of_numbers(np.array([seen["center"] + seen["spread"]]))
        own = replace(targets, offset=None) if loss.power else targets  # As `center` is.
        typical = max(loss.mean(own, score), loss.mean(usual_row, score))
    elif targets.offset is not None:
        typical += loss.mean(targets, np.zeros(1))
    met = tally["loss"] / tally["weight"]
    # Rounding may take the deviance of a lone row below 0.
    if typical > 0 and met > typical * RUINED * max(1, STEADY_BATCH / len(targets)):
        diverged(learner.rule, _describe(met / typical))


def _is_finite(array: np.ndarray) -> bool:
    """A zero byte is a False, and is found much sooner than `all` can be called."""
    return 0 not in np.isfinite(array).tobytes()


def _can_run_away(loss: Loss, rule: StepRule) -> bool:
    """A shrinking step on a bounded slope may be far too large, but it recovers."""
    if rule.name in ("auto", *PASSIVE_AGGRESSIVE):
        return False
    return rule.name == "constant" or not loss.bounded_slope


def _advice(rule: StepRule) -> str:
    if rule.name == "auto":
        return "Train for more epochs on shuffled rows, scale X and y towards 1, or use float64."
    setting, mend = f"learning_rate={rule.name!r}", "Use learning_rate='auto', or scale X"
    if rule.name in READERS["eta0"]:
        setting, mend = f"{setting} with eta0={rule.eta0:g}", f"{mend}, or lower eta0"
    return f"The steps of {setting} are too large for this data. {mend}."


def _describe(excess: float) -> str:
    return f"the objective is {excess:.3g} times that of a constant model"
