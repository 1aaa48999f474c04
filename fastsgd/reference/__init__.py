"""Plain NumPy twins of the algorithms: dense, eager and obvious. They are the test oracles.

They do not check their input. A solver gives `(weights, intercept)`, with the weights as columns x
outputs.
"""

from fastsgd.reference.exact import (
    coordinate_descent,
    gradient_descent,
    newton,
    normal_equations,
    saga,
    sdca,
)
from fastsgd.reference.factorized import FactorSteps, interactions
from fastsgd.reference.kernels import gram, kernel_objective, landmark_features, pair_ascent
from fastsgd.reference.label_tree import beam_scores
from fastsgd.reference.losses import loss_and_slope, objective
from fastsgd.reference.polynomial import polynomial_features
from fastsgd.reference.sgd import adagrad, auto_sgd, ftrl, scheduled_sgd

__all__ = [
    "FactorSteps",
    "adagrad",
    "auto_sgd",
    "beam_scores",
    "coordinate_descent",
    "ftrl",
    "gradient_descent",
    "gram",
    "interactions",
    "kernel_objective",
    "landmark_features",
    "loss_and_slope",
    "newton",
    "normal_equations",
    "objective",
    "pair_ascent",
    "polynomial_features",
    "saga",
    "scheduled_sgd",
    "sdca",
]
