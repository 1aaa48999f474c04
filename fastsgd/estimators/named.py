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
        One of those in the table below.
    **params
        Parameters of the estimator, which override the model's own.

    Notes
    -----
    With n rows, or a total weight of n, C is 1 / (n * alpha).

    =================== =================== ======= =============================================
    name                loss                penalty in scikit-learn
    =================== =================== ======= =============================================
    least_squares       squared_error       none    LinearRegression()
    ridge               squared_error       L2      Ridge(n * alpha)
    lasso               squared_error       L1      Lasso(alpha)
    elastic_net         squared_error       both    ElasticNet(alpha, l1_ratio=l1_ratio)
    svr                 epsilon_insensitive L2      SVR(kernel="linear", C=C)
    svm                 hinge               L2      SVC(kernel="linear", C=C)
    l2_svm              squared_hinge       L2      LinearSVC(C=C), which penalises the intercept
    logistic_regression log_loss            none    LogisticRegression(C=np.inf)
    logistic_ridge      log_loss            L2      LogisticRegression(C=C)
    perceptron          perceptron          none    Perceptron()
    kernel_svm          hinge               L2      SVC(C=C)
    kernel_l2_svm       squared_hinge       L2
    kernel_svr          epsilon_insensitive L2      SVR(C=C)
    kernel_regression   squared_error       none
    =================== =================== ======= =============================================

    "perceptron" is an `SGDClassifier` with a constant step: the textbook rule, which returns its
    last iterate. That settles only on separable classes. On others, and above all on unscaled
    columns, its accuracy swings with the seed. Pass `average=True` to steady it, or use "svm".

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
