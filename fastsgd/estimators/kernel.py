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


class KernelClassifier(recipes.KernelClassifier, Classifier, BaseKernel):
    """A kernel classifier at the optimum of weighted mean loss plus alpha / 2 * a'Ka.

    Parameters
    ----------
    loss : str, default='hinge'
        What a wrong score costs: 'hinge', 'squared_hinge', 'modified_huber', 'log_loss',
        'squared_error', 'huber', 'epsilon_insensitive', 'squared_epsilon_insensitive'. 'log_loss'
        and 'modified_huber' give probabilities. A loss with a kink needs some L2 penalty.
    penalty : {'l2', None}, default='l2'
        The penalty on the weights: half their squares, their sizes, a mix, or none.
    alpha : float, default=0.0001
        The penalty's strength; 1 / (rows * C) for scikit-learn's C.
    fit_intercept : bool, default=True
        Whether there is an intercept. It is never penalised.
    epsilon : float, default=0.1
        The width of 'huber' and of the insensitive losses.
    max_iter : int, default=1000
        The most iterations of the solver.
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
        None is exact. A number confines the expansion to that many rows, drawn at random, which
        makes the time linear in the rows.
    cache_size : float, default=256
        The memory, in MiB, that may be spent on keeping kernel values or landmark features.
    tol : float, default=0.0001
        The relative distance from the optimal objective that is allowed.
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
        The training rows in the expansion.
    support_vectors_ : array, or CSR if X was sparse
        Those rows.
    dual_coef_ : array of shape (outputs, support vectors)
        Their weights.
    gamma_ : float
        The value of `gamma` that was used.
    gap_ : float
        A proven bound on the relative distance from the optimal objective. NaN if neither a penalty
        nor a constraint confines the weights.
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


class KernelRegressor(recipes.KernelRegressor, Regressor, BaseKernel):
    """A kernel regressor at the optimum of weighted mean loss plus alpha / 2 * a'Ka.

    With `penalty=None`, squared error gives the best fit that has the smallest norm.

    Parameters
    ----------
    loss : str, default='squared_error'
        What a wrong score costs: 'squared_error', 'huber', 'epsilon_insensitive',
        'squared_epsilon_insensitive', 'quantile', 'poisson', 'tweedie', 'gamma'. The last three
        have a log link, so `predict` gives exp(score). A loss with a kink needs some L2 penalty.
    penalty : {'l2', None}, default='l2'
        The penalty on the weights: half their squares, their sizes, a mix, or none.
    alpha : float, default=0.0001
        The penalty's strength; 1 / (rows * C) for scikit-learn's C.
    fit_intercept : bool, default=True
        Whether there is an intercept. It is never penalised.
    epsilon : float, default=0.1
        The width of 'huber' and of the insensitive losses.
    max_iter : int, default=1000
        The most iterations of the solver.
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
        None is exact. A number confines the expansion to that many rows, drawn at random, which
        makes the time linear in the rows.
    cache_size : float, default=256
        The memory, in MiB, that may be spent on keeping kernel values or landmark features.
    tol : float, default=0.0001
        The relative distance from the optimal objective that is allowed.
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
        The training rows in the expansion.
    support_vectors_ : array, or CSR if X was sparse
        Those rows.
    dual_coef_ : array of shape (outputs, support vectors)
        Their weights.
    gamma_ : float
        The value of `gamma` that was used.
    gap_ : float
        A proven bound on the relative distance from the optimal objective. NaN if neither a penalty
        nor a constraint confines the weights.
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
