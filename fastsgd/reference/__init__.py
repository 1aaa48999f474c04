"""Plain NumPy twins of the algorithms: dense, eager and obvious. They are the test oracles."""

from fastsgd.reference.factorized import FactorSteps, interactions
from fastsgd.reference.losses import loss_and_slope, objective
from fastsgd.reference.polynomial import polynomial_features
from fastsgd.reference.sgd import adagrad, auto_sgd, ftrl, scheduled_sgd

__all__ = [
    "FactorSteps",
    "adagrad",
    "auto_sgd",
    "ftrl",
    "interactions",
    "loss_and_slope",
    "objective",
    "polynomial_features",
    "scheduled_sgd",
]
