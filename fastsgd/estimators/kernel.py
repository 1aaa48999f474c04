"""Kernel models: b + sum of a_i k(x_i, x), exact or on landmarks."""

from typing import Any

import numpy as np

from fastsgd.estimators.attributes import Derived, Field, Holder
from fastsgd.estimators.base import Estimator
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.regressor import Regressor
from fastsgd.fitting import recipes


class _ByOutput(Field):
    def __set__(self, holder: Holder, value: Any) -> None:
        super().__set__(holder, np.atleast_2d(np.asarray(value, np.float64)).T)


class BaseKernel(Estimator):
    dual_coef_ = _ByOutput("parts", "weights", lambda fitted: fitted.model.read_out().T)
    support_ = Derived(lambda fitted: fitted.model.function.support)
    support_vectors_ = Derived(lambda fitted: fitted.model.function.shown_vectors)
    gamma_ = Derived(lambda fitted: fitted.model.function.kernel.gamma)
    gap_ = Field("training", "gap")


@recipes.parametrized
class KernelClassifier(recipes.KernelClassifier, Classifier, BaseKernel):
    """A kernel classifier, like scikit-learn's SVC, for sparse or dense rows.

    Parameters
    ----------
    loss : str, default='hinge'
        The loss that training minimises: 'hinge', 'squared_hinge', 'modified_huber', 'log_loss',
        'squared_error', 'huber', 'epsilon_insensitive', 'squared_epsilon_insensitive'. 'log_loss'
        and 'modified_huber' give probabilities. A loss with a corner, such as
        'epsilon_insensitive', needs an L2 penalty.
    penalty : {'l2', None}, default='l2'
        'l2' is a'Ka / 2, where a is `dual_coef_`, and K holds the kernel's values between the
        support vectors.
    alpha : float, default=0.0001
        The penalty's strength. scikit-learn's C corresponds to alpha = 1 / (rows * C).
    fit_intercept : bool, default=True
        Whether there is an intercept. It is never penalised.
    epsilon : float, default=0.1
        The error beyond which 'huber' becomes linear, and within which the 'insensitive' losses are
        0.
    max_iter : int, default=1000
        The limit on the number of the solver's iterations.
    n_jobs : int or None, default=None
        Threads for fitting and predicting: None is one, and -1 all cores. The same seed and
        `n_jobs` give the same model.
    random_state : int, RandomState or None, default=None
        Seeds every random choice. None is a fixed seed.
    verbose : int, default=0
        1 shows a progress bar.
    kernel : {'rbf', 'poly', 'linear', 'exp_dot'}, default='rbf'
        'rbf' is `exp(-gamma |x - z|^2)`, 'poly' is `(gamma x.z + coef0)^degree`, 'linear' is `x.z`,
        and 'exp_dot' is `exp(gamma x.z)`.
    gamma : float, 'scale' or 'auto', default='scale'
        The kernel's scale. 'scale' is 1 / (columns * X.var()), with rows counted by weight, and
        'auto' is 1 / columns.
    degree : int, default=3
        The polynomial's highest total degree.
    coef0 : float, default=1.0
        The constant in the 'poly' kernel.
    n_components : int or None, default=None
        With None, the model is exact. With a number, it is built from only that many training rows,
        drawn at random, and the time of a fit grows in proportion to the rows.
    cache_size : float, default=256
        The memory, in MiB, that may be spent on keeping kernel values or landmark features.
    tol : float, default=0.0001
        How far the objective may end above its optimum, as a share of the optimum.
    class_weight : dict, 'balanced' or None, default=None
        Multiplies the weights of each class's rows. 'balanced' gives all classes the same total.
    multi_class : {'ovr', 'multinomial'}, default='ovr'
        'ovr' fits each class against the rest. 'multinomial' fits them together, and needs
        loss='log_loss'. A y with a 0/1 column for each label is multilabel, and needs 'ovr'.

    Attributes
    ----------
    alpha_ : float
        The penalty's strength that was used.
    intercept_ : array of shape (outputs,)
        Added to each score.
    classes_ : array
        The class labels, sorted.
    support_ : array of int
        The numbers of the training rows that the model keeps.
    support_vectors_ : array, or CSR if X was sparse
        Those rows.
    dual_coef_ : array of shape (outputs, support vectors)
        Their weights.
    gamma_ : float
        The value of `gamma` that was used.
    gap_ : float
        The objective is proven to lie at most this share above its optimum. It is NaN if neither a
        penalty nor a constraint confines the weights.
    n_iter_ : int
        The epochs or iterations of the last call.
    history_ : dict of lists
        The `objective`, `validation_score` and `seconds` of each of those.
    n_features_in_ : int
        The columns of X.
    feature_names_in_ : array of str
        Their names, only if X had any.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_classification(300, 100, random_state=0)
    >>> model = fastsgd.KernelClassifier(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """


@recipes.parametrized
class KernelRegressor(recipes.KernelRegressor, Regressor, BaseKernel):
    """A kernel regressor, like scikit-learn's KernelRidge and SVR, for sparse or dense rows.

    With `penalty=None`, squared error gives the best fit that has the smallest norm.

    Parameters
    ----------
    loss : str, default='squared_error'
        The loss that training minimises: 'squared_error', 'huber', 'epsilon_insensitive',
        'squared_epsilon_insensitive', 'quantile', 'poisson', 'tweedie', 'gamma'. Under the last
        three, the score is the logarithm of what `predict` gives. A loss with a corner, such as
        'epsilon_insensitive', needs an L2 penalty.
    penalty : {'l2', None}, default='l2'
        'l2' is a'Ka / 2, where a is `dual_coef_`, and K holds the kernel's values between the
        support vectors.
    alpha : float, default=0.0001
        The penalty's strength. scikit-learn's C corresponds to alpha = 1 / (rows * C).
    fit_intercept : bool, default=True
        Whether there is an intercept. It is never penalised.
    epsilon : float, default=0.1
        The error beyond which 'huber' becomes linear, and within which the 'insensitive' losses are
        0.
    max_iter : int, default=1000
        The limit on the number of the solver's iterations.
    n_jobs : int or None, default=None
        Threads for fitting and predicting: None is one, and -1 all cores. The same seed and
        `n_jobs` give the same model.
    random_state : int, RandomState or None, default=None
        Seeds every random choice. None is a fixed seed.
    verbose : int, default=0
        1 shows a progress bar.
    kernel : {'rbf', 'poly', 'linear', 'exp_dot'}, default='rbf'
        'rbf' is `exp(-gamma |x - z|^2)`, 'poly' is `(gamma x.z + coef0)^degree`, 'linear' is `x.z`,
        and 'exp_dot' is `exp(gamma x.z)`.
    gamma : float, 'scale' or 'auto', default='scale'
        The kernel's scale. 'scale' is 1 / (columns * X.var()), with rows counted by weight, and
        'auto' is 1 / columns.
    degree : int, default=3
        The polynomial's highest total degree.
    coef0 : float, default=1.0
        The constant in the 'poly' kernel.
    n_components : int or None, default=None
        With None, the model is exact. With a number, it is built from only that many training rows,
        drawn at random, and the time of a fit grows in proportion to the rows.
    cache_size : float, default=256
        The memory, in MiB, that may be spent on keeping kernel values or landmark features.
    tol : float, default=0.0001
        How far the objective may end above its optimum, as a share of the optimum.
    quantile : float, default=0.5
        The quantile that loss='quantile' estimates.
    power : float, default=1.5
        For 'tweedie', the power of the mean that y's variance grows with. 1 is 'poisson' and 2 is
        'gamma'.

    Attributes
    ----------
    alpha_ : float
        The penalty's strength that was used.
    intercept_ : array of shape (1,)
        Added to each score.
    support_ : array of int
        The numbers of the training rows that the model keeps.
    support_vectors_ : array, or CSR if X was sparse
        Those rows.
    dual_coef_ : array of shape (outputs, support vectors)
        Their weights.
    gamma_ : float
        The value of `gamma` that was used.
    gap_ : float
        The objective is proven to lie at most this share above its optimum. It is NaN if neither a
        penalty nor a constraint confines the weights.
    n_iter_ : int
        The epochs or iterations of the last call.
    history_ : dict of lists
        The `objective`, `validation_score` and `seconds` of each of those.
    n_features_in_ : int
        The columns of X.
    feature_names_in_ : array of str
        Their names, only if X had any.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_regression(300, 100, random_state=0)
    >>> model = fastsgd.KernelRegressor(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """
