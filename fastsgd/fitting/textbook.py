"""The textbook models by name: each is a recipe with a loss and a penalty."""

from fastsgd.fitting.recipes import (
    KernelClassifier,
    KernelRegressor,
    LinearClassifier,
    LinearRegressor,
    Penalized,
    SGDClassifier,
)

MODELS: dict[str, Penalized] = {
    "least_squares": LinearRegressor("squared_error", penalty=None),
    "ridge": LinearRegressor("squared_error", penalty="l2"),
    "lasso": LinearRegressor("squared_error", penalty="l1"),
    "elastic_net": LinearRegressor("squared_error", penalty="elasticnet"),
    "svr": LinearRegressor("epsilon_insensitive", penalty="l2"),
    # Its optimum is all zeros, so it is defined by its steps.
    "perceptron": SGDClassifier("perceptron", penalty=None, learning_rate="constant", eta0=1.0),
    "svm": LinearClassifier("hinge", penalty="l2"),
    "l2_svm": LinearClassifier("squared_hinge", penalty="l2"),
    "logistic_regression": LinearClassifier("log_loss", penalty=None),
    "logistic_ridge": LinearClassifier("log_loss", penalty="l2"),
    "kernel_regression": KernelRegressor("squared_error", penalty=None),
    "kernel_svr": KernelRegressor("epsilon_insensitive", penalty="l2"),
    "kernel_svm": KernelClassifier("hinge", penalty="l2"),
    "kernel_l2_svm": KernelClassifier("squared_hinge", penalty="l2"),
}
