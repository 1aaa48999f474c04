"""`make_model`."""

from typing import Any

from fastsgd.estimators.saving import KINDS
from fastsgd.fitting.recipes import parameters_of
from fastsgd.fitting.textbook import MODELS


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
    return KINDS[type(recipe := MODELS[name]).__name__](**parameters_of(recipe) | params)
