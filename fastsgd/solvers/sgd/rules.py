"""The step rules by name, and the learner that runs each."""

import numpy as np

from fastsgd.core.arrays import aligned_zeros
from fastsgd.core.loss import LOSSES
from fastsgd.core.problem import Problem
from fastsgd.models.factorized import Factorized
from fastsgd.models.function import RowFunction
from fastsgd.models.linear import Linear
from fastsgd.models.polynomial import Polynomial
from fastsgd.solvers.names import STEP_RULES
from fastsgd.solvers.sgd.adaptive import RULES, AdaptiveSGD
from fastsgd.solvers.sgd.learner import Learner, Zeros
from fastsgd.solvers.sgd.nonlinear import FactorizedSGD, PolynomialSGD
from fastsgd.solvers.sgd.scaled import ScaledSGD
from fastsgd.solvers.sgd.settings import StepRule

PASSIVE_AGGRESSIVE = ("pa1", "pa2")
# The rules that read each of the step parameters.
READERS = {
    "eta0": set(STEP_RULES) - {"auto", "optimal"},
    "power_t": {"invscaling"},
}
_ADAPTIVE: dict[type, type[Learner]] = {
    Linear: AdaptiveSGD,
    Polynomial: PolynomialSGD,
    Factorized: FactorizedSGD,
}


def check_rule(rule: StepRule, problem: Problem) -> None:
    if rule.name == "optimal" and not rule.alpha:
        raise ValueError(
            "alpha must be above 0 with learning_rate='optimal', whose steps are "
            "1 / (alpha * t). Use learning_rate='auto'."
        )
    if rule.name in READERS["eta0"] and not rule.eta0:
        raise ValueError(f"eta0 must be above 0 with learning_rate={rule.name!r}.")
    if rule.half_life and rule.name != "auto":
        raise ValueError(
            f"half_life needs learning_rate='auto'. The steps of {rule.name!r} set their own pace."
        )
    if rule.name in PASSIVE_AGGRESSIVE:
        able = [loss for loss in LOSSES.values() if loss.insensitive]
        own = next(loss for loss in able if loss.regresses == problem.regression)
        if problem.loss.name != own.name:
            raise ValueError(f"learning_rate={rule.name!r} only works with loss={own.name!r}.")


def new_learner(
    problem: Problem,
    rule: StepRule,
    function: RowFunction,
    dtype: np.dtype,
    seed: int = 0,
    zeros: Zeros = aligned_zeros,
) -> Learner:
    kind = _ADAPTIVE[type(function)] if rule.name in RULES else ScaledSGD
    return kind(problem, rule, function, dtype, seed, zeros)
