"""The textbook models by name: each is an estimator with a loss and a penalty."""

from typing import Any

from fastsgd.estimators.base import Estimator
from fastsgd.estimators.kernel import KernelClassifier, KernelRegressor
from fastsgd.estimators.linear import LinearClassifier, LinearRegressor
from fastsgd.estimators.sgd import SGDClassifier

MODELS: dict[str, tuple[type[Estimator], dict[str, Any]]] = {
    "least_squares": (LinearRegressor, {"loss": "squared_error", "penalty": None}),
    "ridge": (LinearRegressor, {"loss": "squared_error", "penalty": "l2"}),
    "lasso": (LinearRegressor, {"loss": "squared_error", "penalty": "l1"}),
    "elastic_net": (LinearRegressor, {"loss": "squared_error", "penalty": "elasticnet"}),
    "svr": (LinearRegressor, {"loss": "epsilon_insensitive", "penalty": "l2"}),
    # Its optimum is all zeros, so it is defined by its steps.
    "perceptron": (
        SGDClassifier,
        {"loss": "perceptron", "penalty": None, "learning_rate": "constant", "eta0": 1.0},
    ),
    "svm": (LinearClassifier, {"loss": "hinge", "penalty": "l2"}),
    "l2_svm": (LinearClassifier, {"loss": "squared_hinge", "penalty": "l2"}),
    "logistic_regression": (LinearClassifier, {"loss": "log_loss", "penalty": None}),
    "logistic_ridge": (LinearClassifier, {"loss": "log_loss", "penalty": "l2"}),
    "kernel_regression": (KernelRegressor, {"loss": "squared_error", "penalty": None}),
    "kernel_svr": (KernelRegressor, {"loss": "epsilon_insensitive", "penalty": "l2"}),
    "kernel_svm": (KernelClassifier, {"loss": "hinge", "penalty": "l2"}),
    "kernel_l2_svm": (KernelClassifier, {"loss": "squared_hinge", "penalty": "l2"}),
}


def make_model(name: str, **params: Any) -> Any:
    """An unfitted estimator for a textbook model.

    Parameters
    ----------
    name : str
        "least_squares", "ridge", "lasso", "elastic_net", "svr", "perceptron", "svm", "l2_svm",
        "logistic_regression", "logistic_ridge", "kernel_regression", "kernel_svr", "kernel_svm"
        or "kernel_l2_svm".
    **params
        Parameters of the estimator, which override the model's own.

    Examples
    --------
    >>> import fastsgd
    >>> fastsgd.make_model("lasso", alpha=0.1)
    LinearRegressor(alpha=0.1, penalty='l1')
    """
    if not isinstance(name, str) or name not in MODELS:
        raise ValueError(f"There is no model named {name!r}. The names are {', '.join(MODELS)}.")
    estimator, settings = MODELS[name]
    return estimator(**settings | params)
