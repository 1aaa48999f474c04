"""A learner as fields of the model file, from which `partial_fit` goes on exactly."""

import numpy as np

from fastsgd.core.centering import Centering
from fastsgd.core.loss import LOSSES
from fastsgd.core.problem import Problem
from fastsgd.core.regularization import Penalty
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.models.function import RowFunction
from fastsgd.solvers.names import STEP_RULES
from fastsgd.solvers.sgd.adaptive import FORGETTING, AdaptiveSGD
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.sgd.probe import Probe
from fastsgd.solvers.sgd.rules import READERS, new_learner
from fastsgd.solvers.sgd.settings import StepRule

MOST_ROWS = 2.0**63
_TOTALS = ("rows", "weight", "nonzeros", "squares")


def write_state(learner: Learner) -> Tree:
    problem, rule, seen = learner.problem, learner.rule, learner.statistics
    clock = {name: value for name, value in learner.clock.items() if name != "rows_per_step"}
    stream = learner.stream
    return {
        "dtype": learner.weights.dtype.name,
        "recipe": {
            "loss": problem.loss.name,
            "loss_parameter": problem.loss.parameter,
            "l1": problem.penalty.l1,
            "l2": problem.penalty.l2,
            "fit_intercept": problem.fit_intercept,
            "rule": rule.name,
            "eta0": rule.eta0,
            "power_t": rule.power_t,
            "alpha": rule.alpha,
            "average_from": rule.average,
        },
        "clock": {**clock, **(stream.evidence if isinstance(learner, AdaptiveSGD) else {})},
        "data": {name: seen[name] for name in _TOTALS}
        | {"target_center": seen["center"], "target_spread": seen["spread"]},
        **learner.views(),
        "lanes": stream.places,
        "streamed": stream.rows,
        "probe": stream.probe and stream.probe.write(),
        "centering": learner.centering and write_centering(learner.centering),
    }


def read_state(
    state: Section, function: RowFunction, outputs: int, regression: bool, seed: int
) -> Learner:
    problem, rule = _read_recipe(state.section("recipe"), outputs, regression)
    if not function.editable and (rule.name != "auto" or rule.average):
        state.refuse("recipe", "have the rule auto and average_from 0")
    dtype = np.dtype(state.choice("dtype", FLOATS))
    learner = new_learner(problem, rule, function, dtype, seed, state.zeros)

    clock, data = state.section("clock"), state.section("data")
    for name in learner.clock.keys() - {"rows_per_step"}:
        if name not in FORGETTING:
            learner.clock[name] = clock.number(name, 0)
        elif name in clock.fields:  # Version 1 has none of these.
            learner.clock[name] = clock.number(
                name, FORGETTING[name], 1 if name == "blend" else 2**64
            )
    for name, sums in learner.stream.evidence.items():
        for key in sums if name in clock.fields else ():
            sums[key] = clock.section(name).number(key, 0 if key == "scatter" else -1e300)
    clock.number("rows", 0, MOST_ROWS)
    if "scale" in learner.clock:
        clock.positive("scale", 1)
        clock.number("slowdown", 1)
    learner.statistics = {
        name: data.number(name, 0, finite=name != "squares") for name in _TOTALS
    } | {"center": data.number("target_center"), "spread": data.number("target_spread", 0)}
    for group, views in learner.views().items():
        for name, view in views.items():
            least = 0 if name == "history" else None
            state.put(view, state.section(group).array(name, view.shape, [view.dtype.name], least))
    if "streamed" in state.fields:
        _read_stream(state, learner)
    return learner


def _read_stream(state: Section, learner: Learner) -> None:
    n_columns, dtype = learner.function.n_columns, learner.weights.dtype
    learner.stream.rows = state.integer("streamed")
    if state.has("lanes"):
        lanes = state.array("lanes", (learner.problem.outputs,), ["int64"])
        learner.stream.places = lanes
        sound = learner.function.editable and len(lanes) > 2
        sound = sound and np.array_equal(np.sort(lanes), np.arange(len(lanes)))
        state.require(sound, "lanes", "give each of three or more classes a place of its own")
    if state.has("probe"):
        learner.stream.probe = Probe.read(state.section("probe"), n_columns, dtype)
    if state.has("centering"):
        state.require(learner.can_center, "centering", "be null in this model")
        learner.centering = read_centering(state.section("centering"), learner)


def write_centering(centering: Centering) -> Tree:
    return {"columns": centering.columns, "centers": centering.centers}


def read_centering(stored: Section, learner: Learner) -> Centering:
    columns = stored.array("columns", (None,), ["int32"], least=0)
    if (np.diff(columns, append=len(learner.weights)) <= 0).any():
        stored.refuse("columns", "ascend, and be below n_features")
    centers = stored.array("centers", columns.shape, [learner.weights.dtype.name])
    return Centering(columns, centers, np.empty(0))


def _read_recipe(recipe: Section, outputs: int, regression: bool) -> tuple[Problem, StepRule]:
    losses = [
        name
        for name, loss in LOSSES.items()
        if (loss.regresses if regression else loss.classifies or (loss.joint and outputs > 1))
    ]
    loss = LOSSES[recipe.choice("loss", losses)]
    span = (1, 2) if loss.shaped_by == "power" else (0,)
    problem = Problem(
        loss.shaped(recipe.number("loss_parameter", *span)),
        Penalty(recipe.number("l1", 0), recipe.number("l2", 0)),
        recipe.flag("fit_intercept"),
        outputs,
        regression,
    )
    name = recipe.choice("rule", STEP_RULES)
    return problem, StepRule(
        name,
        recipe.positive("eta0") if name in READERS["eta0"] else recipe.number("eta0", 0),
        recipe.number("power_t"),
        recipe.number("alpha", 0),
        recipe.integer("average_from"),
    )
