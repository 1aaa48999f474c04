"""Linear models that are solved to a stated tolerance."""

from typing import Any, Self

from fastsgd.core.row_data import RowData
from fastsgd.estimators.attributes import Field, install
from fastsgd.estimators.base import job_of
from fastsgd.estimators.coefficients import LinearEstimator
from fastsgd.estimators.offsets import OffsetClassifier, OffsetRegressor
from fastsgd.fitting import driver, recipes
from fastsgd.fitting.dataset import MemoryData


class BaseLinear(LinearEstimator):
    gap_ = Field("training", "gap")
    solver_ = Field("training", "solver")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, groups: Any = None
    ) -> Self:
        """Minimise the objective to within `tol`, or give a ConvergenceWarning.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        groups : array of shape (rows,), optional
            Rows of one group stay on one side of every fold and hold-out that alpha='auto' and
            `early_stopping` make. A splitter in `cv` is given them.
        """
        data = MemoryData(X, RowData(y, sample_weight, offset, groups))
        install(self, driver.fit(job_of(self), data))
        return self


@recipes.parametrized
class LinearClassifier(recipes.LinearClassifier, OffsetClassifier, BaseLinear):
    """A linear classifier that is fitted to the optimum of its objective, with a proof.

    Parameters
    ----------
    loss : str, default='log_loss'
        The loss that training minimises: 'hinge', 'squared_hinge', 'modified_huber', 'log_loss',
        'squared_error', 'huber', 'epsilon_insensitive', 'squared_epsilon_insensitive'. 'log_loss'
        and 'modified_huber' give probabilities. A loss with a corner, such as
        'epsilon_insensitive', needs an L2 penalty.
    penalty : {'l2', 'l1', 'elasticnet', None}, default='l2'
        The penalty on the weights. 'l2' is half the sum of their squares, 'l1' is the sum of their
        absolute values, and 'elasticnet' mixes the two.
    alpha : float or 'auto', default=0.0001
        The penalty's strength. scikit-learn's C corresponds to alpha = 1 / (rows * C). 'auto'
        chooses the value that does best on held-out rows.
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
    cv : int, splitter, pairs of row numbers or None, default=None
        The folds on which alpha='auto' scores. None holds out a random fifth of the rows, or uses 5
        folds if there are fewer than 5,000 rows. If you will predict later rows, pass a
        `TimeSeriesSplit`.
    scoring : str, callable or None, default=None
        What alpha='auto' maximises, such as 'roc_auc'. With None, the lowest value of the model's
        own loss wins, or under a hinge or the perceptron loss the highest accuracy.
    l1_ratio : float or None, default=0.15
        The L1 share of the 'elasticnet' penalty.
    warm_start : bool, default=False
        Whether `fit` starts from the fitted `coef_` and `intercept_`.
    solver : {'auto', 'normal', 'newton', 'sdca', 'cd', 'gd', 'saga'}, default='auto'
        'auto' chooses a solver for the loss, the penalty and the data, and switches to another if
        progress stalls.
    tol : float, default=0.0001
        How far the objective may end above its optimum, as a share of the optimum. With solver='gd'
        it limits the norm of the gradient instead, and with 'newton' that of the step.
    bounds : a pair (low, high), or None, default=None
        Limits on each weight. A side is None, a number, or one number for each column.
    l1_radius : float or None, default=None
        A limit on the L1 norm of the weights, for each class.
    class_weight : dict, 'balanced' or None, default=None
        Multiplies the weights of each class's rows. 'balanced' gives all classes the same total.
    multi_class : {'ovr', 'multinomial'}, default='ovr'
        'ovr' fits each class against the rest. 'multinomial' fits them together, and needs
        loss='log_loss'. A y with a 0/1 column for each label is multilabel, and needs 'ovr'.

    Attributes
    ----------
    coef_ : array of shape (outputs, columns)
        The weights, which can be edited or assigned. There is one output for two classes, and else
        one for each class.
    alpha_ : float
        The penalty's strength that was used.
    alpha_search_ : dict of lists
        After alpha='auto': each `alpha` that was tried, strongest first, and its `score`.
    intercept_ : array of shape (outputs,)
        Added to each score.
    classes_ : array
        The class labels, sorted.
    gap_ : float
        The objective is proven to lie at most this share above its optimum. It is NaN if neither a
        penalty nor a constraint confines the weights.
    solver_ : str
        The method that ran, such as 'sdca', or 'sdca+newton' if a second one took over.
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
    >>> X, y = fastsgd.datasets.make_sparse_classification(2000, 100, random_state=0)
    >>> model = fastsgd.LinearClassifier(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """


@recipes.parametrized
class LinearRegressor(recipes.LinearRegressor, OffsetRegressor, BaseLinear):
    """A linear regressor that is fitted to the optimum of its objective, with a proof.

    Parameters
    ----------
    loss : str, default='squared_error'
        The loss that training minimises: 'squared_error', 'huber', 'epsilon_insensitive',
        'squared_epsilon_insensitive', 'quantile', 'poisson', 'tweedie', 'gamma'. Under the last
        three, the score is the logarithm of what `predict` gives. A loss with a corner, such as
        'epsilon_insensitive', needs an L2 penalty.
    penalty : {'l2', 'l1', 'elasticnet', None}, default='l2'
        The penalty on the weights. 'l2' is half the sum of their squares, 'l1' is the sum of their
        absolute values, and 'elasticnet' mixes the two.
    alpha : float or 'auto', default=0.0001
        The penalty's strength. scikit-learn's C corresponds to alpha = 1 / (rows * C). 'auto'
        chooses the value that does best on held-out rows.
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
    cv : int, splitter, pairs of row numbers or None, default=None
        The folds on which alpha='auto' scores. None holds out a random fifth of the rows, or uses 5
        folds if there are fewer than 5,000 rows. If you will predict later rows, pass a
        `TimeSeriesSplit`.
    scoring : str, callable or None, default=None
        What alpha='auto' maximises, such as 'roc_auc'. With None, the lowest value of the model's
        own loss wins, or under a hinge or the perceptron loss the highest accuracy.
    l1_ratio : float or None, default=0.15
        The L1 share of the 'elasticnet' penalty.
    warm_start : bool, default=False
        Whether `fit` starts from the fitted `coef_` and `intercept_`.
    solver : {'auto', 'normal', 'newton', 'sdca', 'cd', 'gd', 'saga'}, default='auto'
        'auto' chooses a solver for the loss, the penalty and the data, and switches to another if
        progress stalls.
    tol : float, default=0.0001
        How far the objective may end above its optimum, as a share of the optimum. With solver='gd'
        it limits the norm of the gradient instead, and with 'newton' that of the step.
    bounds : a pair (low, high), or None, default=None
        Limits on each weight. A side is None, a number, or one number for each column.
    l1_radius : float or None, default=None
        A limit on the L1 norm of the weights, for each class.
    quantile : float, default=0.5
        The quantile that loss='quantile' estimates.
    power : float, default=1.5
        For 'tweedie', the power of the mean that y's variance grows with. 1 is 'poisson' and 2 is
        'gamma'.

    Attributes
    ----------
    coef_ : array of shape (columns,)
        The weights, which can be edited or assigned.
    alpha_ : float
        The penalty's strength that was used.
    alpha_search_ : dict of lists
        After alpha='auto': each `alpha` that was tried, strongest first, and its `score`.
    intercept_ : array of shape (1,)
        Added to each score.
    gap_ : float
        The objective is proven to lie at most this share above its optimum. It is NaN if neither a
        penalty nor a constraint confines the weights.
    solver_ : str
        The method that ran, such as 'sdca', or 'sdca+newton' if a second one took over.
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
    >>> X, y = fastsgd.datasets.make_sparse_regression(2000, 100, random_state=0)
    >>> model = fastsgd.LinearRegressor(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """
