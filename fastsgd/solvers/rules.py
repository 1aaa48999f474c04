"""The step rules by name."""

from numpy.typing import DTypeLike

from fastsgd.solvers.adaptive_sgd import RULES, AdaptiveSGD
from fastsgd.solvers.learner import Learner, Recipe
from fastsgd.solvers.scaled_sgd import SCHEDULES, ScaledSGD

STEP_RULES = (*RULES, *SCHEDULES)
# The rules that read each of the step parameters.
READERS = {
    "eta0": set(STEP_RULES) - {"auto", "optimal"},
    "power_t": {"invscaling"},
}


def new_learner(
    recipe: Recipe, n_columns: int, outputs: int, dtype: DTypeLike, regression: bool
) -> Learner:
    kind = AdaptiveSGD if recipe.rule in RULES else ScaledSGD
    return kind(recipe, n_columns, outputs, dtype, regression)
