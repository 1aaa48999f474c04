"""All that an estimator has learnt: one value, which predicting, saving and pickling read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastsgd.core.problem import Problem
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.schema import Schema
from fastsgd.io._archive import Section
from fastsgd.models.function import PredictionFunction
from fastsgd.models.model import Model
from fastsgd.solvers.progress import History, empty_history
from fastsgd.solvers.sgd.epochs import Outcome
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.sgd.state import MOST_ROWS, read_state, write_state

# The parameters that say what is minimised, and so what a score means.
OBJECTIVE = (
    "loss", "epsilon", "quantile", "power", "penalty", "alpha", "l1_ratio", "fit_intercept",
    "class_weight", "multi_class",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Training:
    """The record of a fit, and what `partial_fit` needs to go on."""

    history: History | None = None
    iterations: int | None = None
    solver: str | None = None
    gap: float | None = None  # Of the exact solvers. The fields below are SGD's.
    t: float | None = None  # The rows trained on, plus 1.
    seed: int | None = None
    learner: Learner | None = None
    lacks_penalty: bool = False  # Whether the history's objective is only the loss.
    progressive_loss: float | None = None  # Of the last batch.
    search: History | None = None  # Each `alpha` that alpha="auto" tried, and its `score`.
    checked: tuple[Mapping[str, Any], Any, Any] | None = None  # Its parameters, settings, notices.

    @classmethod
    def of_epochs(cls, outcome: Outcome, seed: int) -> "Training":
        history, solver = outcome.history, "+".join(dict.fromkeys(outcome.solvers))
        return cls(
            history,
            len(history["objective"]),
            solver,
            None,
            outcome.rows + 1,
            seed,
            outcome.learner,
        )


@dataclass(frozen=True, slots=True)
class Fitted:
    """Before a fit, and while a user sets a model by hand, some of its fields are None."""

    schema: Schema = field(default_factory=Schema)
    labels: Labels = field(default_factory=Labels)
    model: Model = field(default_factory=lambda: Model(None, None, None))
    parameters: Mapping[str, Any] | None = None  # Those of OBJECTIVE, as they were at the fit.
    training: Training = field(default_factory=Training)

    @property
    def can_predict(self) -> bool:
        return self.model.weights is not None and self.model.intercept is not None

    @property
    def learner(self) -> Learner | None:
        """None if a `coef_` of another shape has been assigned since it trained."""
        learner, model = self.training.learner, self.model
        if learner is None or learner.function != model.function:
            return None
        return learner if learner.problem.outputs == model.weights.shape[1] else None

    def history(self) -> History | None:
        history = self.training.history
        if history is None or self.parameters is None or not self.training.lacks_penalty:
            return history
        penalty = self.model.penalty(Problem.of(self.parameters).penalty)
        return history | {"objective": [loss + penalty for loss in history["objective"]]}

    def write(self, compact: bool = False, pickled: bool = False) -> dict[str, Any]:
        """The fields of the model file, as views of the arrays."""
        model = self.model
        intercept = np.array(model.intercept, np.float64, ndmin=1)
        return {
            "input": self.schema.write(),
            "labels": None if self.labels.classes is None else self.labels.write(pickled),
            "model": {"intercept": intercept, **model.function.write(model.weights)},
            "training": self._write_training(compact),
        }

    @classmethod
    def read(
        cls,
        tree: Section,
        parameters: Mapping[str, Any],
        function_type: type[PredictionFunction],
        stochastic: bool,
    ) -> "Fitted":
        regression, schema = "multi_class" not in parameters, Schema.read(tree.section("input"))
        if regression and tree.has("labels"):
            tree.refuse("labels", "be null for a regressor")
        labels = Labels() if regression else Labels.read(tree.section("labels"))
        intercept = tree.section("model").array("intercept", (labels.outputs,))
        function, weights = function_type.read(
            tree.section("model"), schema.n_features, labels.outputs
        )
        # The weights may have been edited before they were stored, so partial_fit has to compare.
        model, training = Model(function, weights, intercept, shared=True), Training()
        if tree.has("training"):
            training = _read_training(tree.section("training"), model, regression, stochastic)
            training = replace(training, search=_read_search(tree.section("training")))
        return cls(schema, labels, model, objective_parameters(parameters), training)

    def _write_training(self, compact: bool) -> dict[str, Any] | None:
        training, history = self.training, self.history() if not compact else None
        if training.history is None:
            return None
        arrays = {name: np.array(values, float) for name, values in (history or {}).items()}
        search = training.search
        fields = {
            "iterations": training.iterations,
            "history": arrays or None,
            "solver": training.solver,
            "search": {name: np.array(search[name]) for name in search} if search else None,
        }
        if training.seed is None or training.t is None:
            return fields | {"gap": training.gap}
        learner = None if compact else self.learner
        return fields | {
            "rows_seen": training.t - 1,
            "seed": str(training.seed),  # It may have more digits than JSON readers keep.
            "progressive_loss": training.progressive_loss,
            "state": learner and write_state(learner),
        }


def objective_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: parameters[name] for name in OBJECTIVE if name in parameters}
    if isinstance(kept.get("class_weight"), Mapping):
        kept["class_weight"] = dict(kept["class_weight"])  # The user's may be edited later.
    return kept


def _read_training(fields: Section, model: Model, regression: bool, stochastic: bool) -> Training:
    history, iterations = _read_history(fields), fields.integer("iterations")
    named = fields.fields.get("solver") is not None if stochastic else fields.has("solver")
    solver = fields.text("solver") if named else None
    if not stochastic:
        return Training(history, iterations, solver, fields.number("gap", finite=False))
    if not re.fullmatch("[0-9]{1,1000}", fields.text("seed")):
        fields.refuse("seed", "be a string of digits")
    seed, learner = int(fields.text("seed")), None
    if fields.has("state"):
        outputs = model.weights.shape[1]
        learner = read_state(fields.section("state"), model.function, outputs, regression, seed)
    t = fields.number("rows_seen", 0, MOST_ROWS) + 1
    has_loss = fields.fields.get("progressive_loss") is not None
    loss = fields.number("progressive_loss", finite=False) if has_loss else None
    return Training(history, iterations, solver, None, t, seed, learner, progressive_loss=loss)


def _read_search(training: Section) -> History | None:
    if training.fields.get("search") is None:
        return None
    alphas = training.section("search").array("alpha", (None,), least=0)
    scores = training.section("search").array("score", alphas.shape, finite=False)
    return {"alpha": alphas.tolist(), "score": scores.tolist()}


def _read_history(training: Section) -> History:
    if not training.has("history"):
        return empty_history()
    stored = training.section("history")
    arrays = {name: stored.array(name, (None,), finite=False) for name in empty_history()}
    for name, array in arrays.items():
        sound = len(array) in (0, len(arrays["objective"])) and len(array) <= 10**8
        stored.require(sound, name, "be empty, or have one item for each iteration")
    return {name: array.tolist() for name, array in arrays.items()}
