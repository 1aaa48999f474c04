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
    "least_squares": LinearRegressor(loss="squared_error", penalty=None),
    "ridge": LinearRegressor(loss="squared_error", penalty="l2"),
    "lasso": LinearRegressor(loss="squared_error", penalty="l1"),
    "elastic_net": LinearRegressor(loss="squared_error", penalty="elasticnet"),
    "svr": LinearRegressor(loss="epsilon_insensitive", penalty="l2"),
    # Its optimum is all zeros, so it is defined by its steps.
    "perceptron": SGDClassifier(
        loss="perceptron", penalty=None, learning_rate="constant", eta0=1.0
    ),
    "svm": LinearClassifier(loss="hinge", penalty="l2"),
    "l2_svm": LinearClassifier(loss="squared_hinge", penalty="l2"),
    "logistic_regression": LinearClassifier(loss="log_loss", penalty=None),
    "logistic_ridge": LinearClassifier(loss="log_loss", penalty="l2"),
    "kernel_regression": KernelRegressor(loss="squared_error", penalty=None),
    "kernel_svr": KernelRegressor(loss="epsilon_insensitive", penalty="l2"),
    "kernel_svm": KernelClassifier(loss="hinge", penalty="l2"),
    "kernel_l2_svm": KernelClassifier(loss="squared_hinge", penalty="l2"),
}
