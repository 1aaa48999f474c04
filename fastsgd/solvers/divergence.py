"""Tells a model that its steps have ruined from one that is merely unfinished."""

from typing import NoReturn

import numpy as np

from fastsgd.core.targets import Targets
from fastsgd.solvers.learner import Learner, Recipe, Tally
from fastsgd.solvers.rules import READERS

# Multiples of the constant model's loss.
POOR, RUINED = 2.0, 100.0
STEADY_BATCH = 100  # Fewer rows than this give a noisy loss, and get more slack.


def can_run_away(recipe: Recipe) -> bool:
    """A shrinking step on a bounded slope may be far too large, but it recovers."""
    if recipe.rule in ("auto", "pa1", "pa2"):
        return False
    return recipe.rule == "constant" or not recipe.loss.traits.bounded_slope


def advice(recipe: Recipe) -> str:
    if recipe.rule == "auto":
        return "Train for more epochs on shuffled rows, scale X and y towards 1, or use float64."
    setting, mend = f"learning_rate={recipe.rule!r}", "Use learning_rate='auto', or scale X"
    if recipe.rule in READERS["eta0"]:
        setting, mend = f"{setting} with eta0={recipe.eta0:g}", f"{mend}, or lower eta0"
    return f"The steps of {setting} are too large for this data. {mend}."


def diverged(recipe: Recipe, symptom: str = "its numbers overflowed") -> NoReturn:
    raise ValueError(f"Training diverged: {symptom}. {advice(recipe)}")


def describe(excess: float) -> str:
    return f"the objective is {excess:.3g} times that of a constant model"


def check_batch(
    learner: Learner, touched: np.ndarray | slice, targets: Targets, tally: Tally
) -> None:
    recipe, seen = learner.recipe, learner.statistics
    state = (tally["loss"], learner.intercepts, learner.weights[touched])
    if not all(np.isfinite(part).all() for part in state):
        diverged(recipe)
    if not can_run_away(recipe):
        return
    typical = float(targets.outputs)
    if targets.regression:
        center = seen["center"]
        score = np.array([np.log(center or 1.0) if recipe.loss.name == "poisson" else center])
        usual_row = Targets(np.array([center + seen["spread"]]))
        typical = max(recipe.loss.mean(targets, score), recipe.loss.mean(usual_row, score))
    loss = tally["loss"] / tally["weight"]
    if typical and loss > typical * RUINED * max(1, STEADY_BATCH / len(targets)):
        diverged(recipe, describe(loss / typical))
