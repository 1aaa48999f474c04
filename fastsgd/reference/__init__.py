"""Plain NumPy twins of the algorithms: dense, eager and obvious. They are the test oracles."""

from fastsgd.reference.exact import (
    coordinate_descent,
    gradient_descent,
    newton,
    normal_equations,
    saga,
    sdca,
)
from fastsgd.reference.losses import loss_and_slope, objective
from fastsgd.reference.sgd import adagrad, auto_sgd, ftrl, scheduled_sgd

__all__ = [
    "adagrad",
    "auto_sgd",
    "coordinate_descent",
    "ftrl",
    "gradient_descent",
    "loss_and_slope",
    "newton",
    "normal_equations",
    "objective",
    "saga",
    "scheduled_sgd",
    "sdca",
]
