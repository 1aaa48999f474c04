"""Opens the pickles of release 0.1.0, which name classes and modules that are gone."""

import sys
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastsgd.core.arrays import aligned_copy
from fastsgd.core.gram import Kernel
from fastsgd.core.loss import LOSSES
from fastsgd.core.problem import Criterion, Problem
from fastsgd.core.regularization import Penalty
from fastsgd.fitting.fitted import Draft, Fitted, Training
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.schema import Schema
from fastsgd.models.expansion import Expansion
from fastsgd.models.factorized import Factorized
from fastsgd.models.linear import Linear
from fastsgd.models.sparsified import Sparsified
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.sgd.rules import new_learner
from fastsgd.solvers.sgd.settings import StepRule

OLD_NAMES = {
    "core.factorized": ["Factorized"],
    "core.kernels": ["Kernel"],
    "core.linear": ["LinearModel"],
    "core.losses": ["Loss"],
    "core.nonlinear": ["NonlinearModel"],
    "core.penalty": ["Penalty"],
    "core.polynomial": ["Polynomial"],
    "solvers.adaptive_sgd": ["AdaptiveSGD"],
    "solvers.learner": ["Recipe"],
    "solvers.nonlinear_sgd": ["PolynomialSGD", "FactorizedSGD"],
    "solvers.scaled_sgd": ["ScaledSGD"],
}


class Stored:
    """Stands for an object of any of those classes. A dataclass left a list of its fields."""

    def __setstate__(self, state: Any) -> None:
        self.state = state


for _path, _names in OLD_NAMES.items():
    sys.modules[f"fastsgd.{_path}"] = _module = ModuleType(f"fastsgd.{_path}")
    vars(_module).update(dict.fromkeys(_names, Stored))


def take_fitted(
    state: dict[str, Any], criterion: Criterion, function_type: type, stochastic: bool
) -> Fitted | None:
    """Takes all that was learnt out of an estimator's state, if that is in the old form."""
    if not {"_model", "_kernel"} & state.keys():
        return None

    def take(name: str) -> Any:
        return state.pop(name, None)

    schema = Schema(take("n_features_in_") or 0, take("feature_names_in_"), take("_zero_based"))
    labels = Labels(take("classes_"), take("_multilabel_dtype"), take("_class_counts"))
    intercept, stored, learner, seed = map(take, ("intercept_", "_model", "_learner", "_seed"))
    if function_type is Expansion:
        vectors, _ = take("support_vectors_"), take("gamma_")
        kernel, dense = Kernel(*take("_kernel").state), not sp.issparse(vectors)
        function: Any = Expansion(kernel, sp.csr_array(vectors), take("support_"), dense)
        weights = take("dual_coef_").T
    else:
        shape = stored.state["function"].state if "function" in stored.state else []
        if function_type is Factorized:
            shape = [schema.n_features, *shape, take("_factor_strength")]
        function, weights = function_type(*shape or [schema.n_features]), stored.state["_weights"]
        learner = learner and _learner(learner.state, function, seed)
        weights = learner.coefficients() if weights is None else weights
        weights = Sparsified.of(weights) if sp.issparse(weights) else weights
    history = take("_history" if stochastic else "history_")
    training = Training(
        history, take("n_iter_"), take("solver_"), take("gap_"), take("t_"), seed, learner,
        bool(take("_history_lacks_penalty")),
    )  # fmt: skip
    fitted = Fitted(schema, labels, Draft(), criterion.frozen() if history else None, training)
    return fitted.with_parts(Draft(function, weights, intercept))


def _learner(state: dict[str, Any], function: Any, seed: int) -> Learner:
    loss, penalty, fit_intercept, *rule = state["recipe"].state
    (name, parameter), weights, intercepts = loss.state, state["weights"], state["intercepts"]
    problem = Problem(
        LOSSES[name].shaped(parameter), Penalty(*penalty.state), fit_intercept,
        intercepts.shape[1], state["regression"],
    )  # fmt: skip
    function = Linear(len(weights)) if function.editable else function
    learner = new_learner(problem, StepRule(*rule), function, np.dtype(weights.dtype.name), seed)
    learner.weights[...], learner.intercepts = weights, aligned_copy(intercepts)
    learner.clock |= state["clock"]
    learner.statistics = state["statistics"]
    return learner
