"""The polynomial and the factorized polynomial."""

from typing import Any

import numpy as np

from fastsgd.core.arrays import aligned_zeros
from fastsgd.core.factorized import Factorized
from fastsgd.core.nonlinear import MOST_DEGREE, NonlinearModel
from fastsgd.core.polynomial import Polynomial
from fastsgd.core.rows import MOST_INDEX, Rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.saving.family import StochasticFamily
from fastsgd.io._archive import FLOATS, Section
from fastsgd.solvers.learner import Learner, Recipe
from fastsgd.solvers.nonlinear_sgd import FactorizedSGD, PolynomialSGD

# Weights in buckets mean nothing under any other hash, so a new one needs a new name.
HASH = "mixed-sum-32"


class PolynomialFamily(StochasticFamily):
    only_default_rule = True

    def write_model(self, estimator: Any) -> dict[str, Any]:
        function = estimator._model.function
        return {
            "degree": function.degree,
            "interaction_only": function.interaction_only,
            "n_buckets": function.n_buckets,
            "hash": function.n_buckets and HASH,
            "weights": estimator._model.weights,
        }

    def read_model(self, estimator: Any, model: Section) -> None:
        n_buckets = None
        if model.has("n_buckets"):
            n_buckets = model.integer("n_buckets", 1, MOST_INDEX)
            model.choice("hash", [HASH])
        degree, distinct = model.integer("degree", 1, MOST_DEGREE), model.flag("interaction_only")
        function = Polynomial(estimator.n_features_in_, degree, distinct, n_buckets)
        if function.n_weights > MOST_INDEX:
            model.refuse("n_buckets", f"be set for more than {MOST_INDEX} monomials")
        shape = function.n_weights, len(estimator.intercept_)
        estimator._model = NonlinearModel(function, model.array("weights", shape, FLOATS))

    def new_learner(self, estimator: Any, recipe: Recipe, rows: Rows, targets: Targets) -> Learner:
        return PolynomialSGD(recipe, estimator._model.function, rows.dtype, targets)


class FactorizedFamily(StochasticFamily):
    only_default_rule = True

    def write_model(self, estimator: Any) -> dict[str, Any]:
        function, weights = estimator._model.function, estimator._model.weights
        return {
            "degree": function.degree,
            "interaction_only": function.interaction_only,
            "n_factors": function.n_factors,
            "factor_penalty_ratio": estimator._factor_strength,
            "weights": weights[..., 0],
            "factors": weights[..., 1:],
        }

    def read_model(self, estimator: Any, model: Section) -> None:
        function = Factorized(
            model.integer("degree", 2, MOST_DEGREE),
            model.integer("n_factors", 1, MOST_INDEX),
            model.flag("interaction_only"),
        )
        shape = estimator.n_features_in_, len(estimator.intercept_)
        linear = model.array("weights", shape, FLOATS)
        factors = model.array("factors", (*shape, function.n_factors), [linear.dtype.name])
        weights = aligned_zeros((*shape, 1 + function.n_factors), linear.dtype)
        np.concatenate([linear[..., None], factors], axis=2, out=weights)
        estimator._model = NonlinearModel(function, weights)
        estimator._factor_strength = model.number("factor_penalty_ratio", 0)

    def new_learner(self, estimator: Any, recipe: Recipe, rows: Rows, targets: Targets) -> Learner:
        return FactorizedSGD(recipe, estimator._model.function, rows, targets, estimator._seed)
