"""All that an estimator has learnt: one value, which predicting, saving and pickling read."""

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from fastsgd.core.problem import Criterion
from fastsgd.core.row_data import checked_offset
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.schema import Schema
from fastsgd.io._archive import Section, Tree
from fastsgd.models.function import PredictionFunction, RowFunction, Weights
from fastsgd.models.model import Model
from fastsgd.models.sparsified import Sparsified

if TYPE_CHECKING:  # A process that only predicts imports no solver.
    from fastsgd.solvers.loop import History
    from fastsgd.solvers.sgd.learner import Learner
    from fastsgd.solvers.task import Outcome

T = TypeVar("T")


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Training:
    """The record of a fit, and what `partial_fit` needs to go on."""

    history: "History | None" = None
    iterations: int | None = None
    solver: str | None = None
    gap: float | None = None  # Of the exact solvers. The fields below are SGD's.
    t: float | None = None  # The rows trained on, plus 1.
    seed: int | None = None
    learner: "Learner | None" = None
    lacks_penalty: bool = False  # Whether the history's objective is only the loss.
    progressive_loss: float | None = None  # Of the last batch.
    search: "History | None" = None  # Each `alpha` that alpha="auto" tried, and its `score`.

    @classmethod
    def of(cls, outcome: "Outcome", seed: int | None) -> "Training":
        """`seed` is None unless it trained by epochs."""
        history, solver = outcome.history, "+".join(dict.fromkeys(outcome.solvers)) or None
        training = cls(history, len(history["objective"]), solver)
        if seed is None:
            return replace(training, gap=outcome.gap)
        return replace(training, t=outcome.rows + 1.0, seed=seed, learner=outcome.learner)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Draft:
    """The parts of a model that a user has assigned so far. Before a fit there are none."""

    function: PredictionFunction | None = None
    weights: Weights | None = None
    intercept: np.ndarray | None = None


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Fitted:
    schema: Schema = field(default_factory=Schema)
    labels: Labels = field(default_factory=Labels)
    parts: Model | Draft = field(default_factory=Draft)
    criterion: Criterion | None = None  # As it was at the fit. A model set by hand has none.
    training: Training = field(default_factory=Training)
    # Of the held-out rows that a scorer is about to predict, since it passes no offset itself.
    standing_offset: np.ndarray | None = None

    @property
    def can_predict(self) -> bool:
        return isinstance(self.parts, Model)

    @property
    def model(self) -> Model:
        assert isinstance(self.parts, Model)
        return self.parts

    def offset_or(self, given: T) -> T | np.ndarray | None:
        return self.standing_offset if given is None else given

    def offset_for(self, n_rows: int, given: object, owner: str) -> np.ndarray | None:
        self.schema.expect_offset(offset := self.offset_or(given), owner)
        return checked_offset(offset, n_rows, self.model.weights.shape[1])

    def with_parts(self, draft: Draft) -> "Fitted":
        """Whoever assigns weights may also edit them later."""
        if draft.function is None or draft.weights is None or draft.intercept is None:
            return replace(self, parts=draft)
        return replace(self, parts=Model(draft.function, draft.weights, draft.intercept, True))

    @property
    def learner(self) -> "Learner | None":
        """None if a `coef_` of another shape has been assigned since it trained."""
        learner, model = self.training.learner, self.model
        if learner is None or learner.function != model.function:
            return None
        return learner if learner.problem.outputs == model.weights.shape[1] else None

    def sparsified(self, threshold: float) -> "Fitted":
        """A linear model without the weights of at most this size, and without training state."""
        weights = Sparsified(SparseWeights.of(self.model.held(), threshold))
        model = replace(self.model, weights=weights, shared=True)
        return replace(self, parts=model, training=replace(self.training, learner=None))

    def history(self) -> "History | None":
        history = self.training.history
        if history is None or self.criterion is None or not self.training.lacks_penalty:
            return history
        penalty = self.model.penalty(self.criterion.problem().penalty)
        return history | {"objective": [loss + penalty for loss in history["objective"]]}

    def write(self, compact: bool = False, pickled: bool = False) -> Tree:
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
        criterion: Criterion,
        function_type: type[PredictionFunction],
        stochastic: bool,
        with_training: bool = True,
    ) -> "Fitted":
        regression, schema = criterion.regression, Schema.read(tree.section("input"))
        if regression and tree.has("labels"):
            tree.refuse("labels", "be null for a regressor")
        labels = Labels() if regression else Labels.read(tree.section("labels"))
        if not regression and len(labels.array) < function_type.least_classes:
            tree.refuse("labels", f"hold at least {function_type.least_classes} classes")
        function, weights = function_type.read(
            tree.section("model"), schema.n_features, labels.outputs
        )
        intercept = tree.section("model").array("intercept", weights.shape[1:2])
        # The weights may have been edited before they were stored, so partial_fit has to compare.
        model, training = Model(function, weights, intercept, shared=True), Training()
        if tree.has("training") and with_training:
            training = _read_training(tree.section("training"), model, regression, stochastic)
            training = replace(training, search=_read_search(tree.section("training")))
        return cls(schema, labels, model, criterion, training)

    def _write_training(self, compact: bool) -> Tree | None:
        training, history = self.training, self.history() if not compact else None
        if training.history is None:
            return None
        arrays = {name: np.array(values, float) for name, values in (history or {}).items()}
        search = training.search
        fields: Tree = {
            "iterations": training.iterations,
            "history": arrays or None,
            "solver": training.solver,
            "search": {name: np.array(search[name]) for name in search} if search else None,
        }
        if training.seed is None or training.t is None:
            return fields | {"gap": training.gap}
        from fastsgd.solvers.sgd.state import write_state

        learner = None if compact else self.learner
        return fields | {
            "rows_seen": training.t - 1,
            "seed": str(training.seed),  # It may have more digits than JSON readers keep.
            "progressive_loss": training.progressive_loss,
            "state": learner and write_state(learner),
        }


def _read_training(fields: Section, model: Model, regression: bool, stochastic: bool) -> Training:
    history, iterations = _read_history(fields), fields.integer("iterations")
    named = fields.fields.get("solver") is not None if stochastic else fields.has("solver")
    solver = fields.text("solver") if named else None
    if not stochastic:
        return Training(history, iterations, solver, fields.number("gap", finite=False))
    from fastsgd.solvers.sgd.state import MOST_ROWS, read_state

    seed, learner = read_seed(fields), None
    if fields.has("state"):
        assert isinstance(model.function, RowFunction)
        outputs = model.weights.shape[1]
        learner = read_state(fields.section("state"), model.function, outputs, regression, seed)
    t = fields.number("rows_seen", 0, MOST_ROWS) + 1
    has_loss = fields.fields.get("progressive_loss") is not None
    loss = fields.number("progressive_loss", finite=False) if has_loss else None
    return Training(history, iterations, solver, None, t, seed, learner, progressive_loss=loss)


def read_seed(training: Section) -> int:
    if not re.fullmatch("[0-9]{1,1000}", training.text("seed")):
        training.refuse("seed", "be a string of digits")
    return int(training.text("seed"))


def _read_search(training: Section) -> "History | None":
    if training.fields.get("search") is None:
        return None
    alphas = training.section("search").array("alpha", (None,), least=0)
    scores = training.section("search").array("score", alphas.shape, finite=False)
    return {"alpha": alphas.tolist(), "score": scores.tolist()}


def _read_history(training: Section) -> "History":
    from fastsgd.solvers.loop import empty_history

    if not training.has("history"):
        return empty_history()
    stored = training.section("history")
    arrays = {name: stored.array(name, (None,), finite=False) for name in empty_history()}
    for name, array in arrays.items():
        sound = len(array) in (0, len(arrays["objective"])) and len(array) <= 10**8
        stored.require(sound, name, "be empty, or have one item for each iteration")
    return {name: array.tolist() for name, array in arrays.items()}
