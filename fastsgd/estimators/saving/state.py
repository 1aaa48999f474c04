"""The training state of a stochastic estimator, from which `partial_fit` goes on exactly."""

from typing import Any

import numpy as np

from fastsgd.core.losses import LOSSES, Loss
from fastsgd.core.penalty import Penalty
from fastsgd.io._archive import Section
from fastsgd.solvers import adaptive_sgd, scaled_sgd
from fastsgd.solvers.learner import Learner, Recipe
from fastsgd.solvers.nonlinear_sgd import FactorizedSGD
from fastsgd.solvers.rules import STEP_RULES
from fastsgd.solvers.scaled_sgd import ScaledSGD

# Each table leads from a name in the file to a place in the learner.
_CLOCK = {"steps": "steps", "rows": "rows", "mean_count": "mean_count", "l1_due": "l1_due"}
_ADAPTIVE_CLOCK = _CLOCK | {"l2_due": "l2_due"}
_SCALED_CLOCK = _CLOCK | {"scale": "scale", "scale_sum": "scale_sum", "slowdown": "slowdown"}
_TOTALS = {"rows": "rows", "weight": "weight", "nonzeros": "nonzeros", "squares": "squares"}
_ADAPTIVE_SLOTS = {
    "value": adaptive_sgd.WEIGHT,
    "paid": adaptive_sgd.PAID,
    "history": adaptive_sgd.HISTORY,
    "lag": adaptive_sgd.LAG,
}
_ADAPTIVE_INTERCEPT = {"value": 0, "history": 1, "lag": 2}
_SCALED_INTERCEPT = {"value": 0, "sum": 1}
# A column's block, as _kernels/simd/factors.h lays it out.
_FACTOR_SLOTS, _FACTOR_STAMP = {"value": 0, "history": 1, "lag": 2}, 4
_MOST_COUNT = 2.0**63


def write_state(learner: Learner) -> dict[str, Any]:
    seen = learner.statistics
    return {
        "dtype": learner.weights.dtype.name,
        "recipe": _write_recipe(learner.recipe),
        "clock": {name: learner.clock[key] for name, key in _clock_table(learner).items()},
        "data": {name: seen[key] for name, key in _TOTALS.items()}
        | {"target_center": seen["center"], "target_spread": seen["spread"]},
        **_views(learner),
    }


def fill_state(learner: Learner, state: Section) -> Learner:
    """Fill a new learner that was made from `read_recipe(state)`. Its shapes are the law."""
    clock, data = state.section("clock"), state.section("data")
    for name, key in _clock_table(learner).items():
        learner.clock[key] = clock.number(name, 0)
    clock.number("rows", 0, _MOST_COUNT)
    if isinstance(learner, ScaledSGD):
        clock.positive("scale", 1)
        clock.number("slowdown", 1)
    learner.statistics |= {
        key: data.number(name, 0, finite=name != "squares") for name, key in _TOTALS.items()
    } | {"center": data.number("target_center"), "spread": data.number("target_spread", 0)}
    for group, views in _views(learner).items():
        for name, view in views.items():
            least = 0 if name == "history" else None
            view[...] = state.section(group).array(name, view.shape, [view.dtype.name], least)
    return learner


def read_recipe(state: Section, outputs: int, regression: bool) -> Recipe:
    recipe = state.section("recipe")
    losses = [
        name
        for name, traits in LOSSES.items()
        if (traits.regresses if regression else traits.classifies)
    ] + ["multinomial"] * (outputs > 1)
    return Recipe(
        Loss(recipe.choice("loss", losses), recipe.number("loss_parameter", 0)),
        Penalty(recipe.number("l1", 0), recipe.number("l2", 0)),
        fit_intercept=recipe.flag("fit_intercept"),
        rule=recipe.choice("rule", STEP_RULES),
        eta0=recipe.positive("eta0"),
        power_t=recipe.number("power_t"),
        alpha=recipe.number("alpha", 0),
        average=recipe.integer("average_from"),
    )


def _write_recipe(recipe: Recipe) -> dict[str, Any]:
    return {
        "loss": recipe.loss.name,
        "loss_parameter": recipe.loss.parameter,
        "l1": recipe.penalty.l1,
        "l2": recipe.penalty.l2,
        "fit_intercept": recipe.fit_intercept,
        "rule": recipe.rule,
        "eta0": recipe.eta0,
        "power_t": recipe.power_t,
        "alpha": recipe.alpha,
        "average_from": recipe.average,
    }


def _clock_table(learner: Learner) -> dict[str, str]:
    return _SCALED_CLOCK if isinstance(learner, ScaledSGD) else _ADAPTIVE_CLOCK


def _views(learner: Learner) -> dict[str, dict[str, np.ndarray]]:
    """Each array of the file, as a view of the learner's. Padding is no part of any."""
    slots, intercept_slots = _ADAPTIVE_SLOTS, _ADAPTIVE_INTERCEPT
    records, views = learner.weights, {}
    if isinstance(learner, ScaledSGD):
        slots, intercept_slots = {"value": scaled_sgd.V}, _SCALED_INTERCEPT
        slots |= {"paid": scaled_sgd.PAID} if learner.recipe.penalty.l1 else {}
        slots |= {"sum": scaled_sgd.MEAN} if learner.recipe.average else {}
    if isinstance(learner, FactorizedSGD):
        count, padded = learner.function.n_factors, learner.function.padded(records.dtype)
        factors = records[..., -len(_FACTOR_SLOTS) * padded :]
        views["factors"] = {
            name: factors[..., slot * padded :][..., :count] for name, slot in _FACTOR_SLOTS.items()
        } | {"paid_until": records[..., _FACTOR_STAMP]}
        records = records.swapaxes(1, 2)
    return views | {
        "weights": {name: records[:, slot] for name, slot in slots.items()},
        "intercept": {name: learner.intercepts[slot] for name, slot in intercept_slots.items()},
    }
