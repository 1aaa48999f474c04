"""Drop-in replacements for scikit-learn's SGDClassifier and SGDRegressor."""

from typing import Any, Self

from fastsgd.core.row_data import RowData
from fastsgd.estimators.attributes import Field, install
from fastsgd.estimators.base import job_of
from fastsgd.estimators.coefficients import LinearEstimator
from fastsgd.estimators.offsets import OffsetClassifier, OffsetRegressor
from fastsgd.estimators.stochastic import StochasticEstimator
from fastsgd.fitting import driver, recipes
from fastsgd.fitting.dataset import MemoryData, validation_in_memory


class BaseSGD(StochasticEstimator, LinearEstimator):
    solver_ = Field("training", "solver")

    def fit(  # type: ignore[override]  # In scikit-learn's order.
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
    ) -> Self:
        """Train a new model.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        coef_init : array in the shape of `coef_`, optional
            The weights to start from.
        intercept_init : array in the shape of `intercept_`, optional
            The intercept to start from.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        groups : array of shape (rows,), optional
            Rows of one group stay on one side of every fold and hold-out that alpha='auto' and
            `early_stopping` make. A splitter in `cv` is given them.
        X_val : as X, optional
            Rows that are scored after each epoch, into `history_`. With `early_stopping=True` they
            decide when to stop, in place of held-out rows of X.
        y_val : as y, optional
            Their targets.
        sample_weight_val : as sample_weight, optional
            Their weights.
        offset_val : as offset, optional
            Their offsets, which they need if X has any.
        """
        data = MemoryData(X, RowData(y, sample_weight, offset, groups))
        held = validation_in_memory(X_val, RowData(y_val, sample_weight_val, offset_val))
        install(self, driver.fit(job_of(self), data, held, (coef_init, intercept_init)))
        return self


@recipes.parametrized
class SGDClassifier(recipes.SGDClassifier, OffsetClassifier, BaseSGD):
    """A linear classifier trained by stochastic gradient descent, for sparse or dense rows.

    It takes the place of scikit-learn's class of this name, and needs no step size.

    Parameters
    ----------
    loss : str, default='hinge'
        The loss that training minimises: 'hinge', 'perceptron', 'squared_hinge', 'modified_huber',
        'log_loss', 'squared_error', 'huber', 'epsilon_insensitive', 'squared_epsilon_insensitive'.
        'log_loss' and 'modified_huber' give probabilities.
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
        The limit on the number of epochs, which are passes over the rows.
    n_jobs : int or None, default=None
        Threads for fitting and predicting: None is one, and -1 all cores. The same seed and
        `n_jobs` give the same model.
    random_state : int, RandomState or None, default=None
        Seeds the order of the rows and every other random choice.
    verbose : int, default=0
        1 shows a progress bar, and 2 also prints the plan of a default fit.
    cv : int, splitter, pairs of row numbers or None, default=None
        The folds on which alpha='auto' scores, unless `fit` is given `X_val`. None holds out a
        random fifth of the rows, or uses 5 folds if there are fewer than 5,000 rows. If you will
        predict later rows, pass a `TimeSeriesSplit`.
    scoring : str, callable or None, default=None
        What alpha='auto' maximises, such as 'roc_auc'. With None, the lowest value of the model's
        own loss wins, or under a hinge or the perceptron loss the highest accuracy. If it is set,
        `early_stopping` goes by it too.
    l1_ratio : float or None, default=0.15
        The L1 share of the 'elasticnet' penalty.
    warm_start : bool, default=False
        Whether `fit` starts from the fitted `coef_` and `intercept_`.
    tol : float or None, default=0.001
        An epoch counts as progress if it lowers the objective by more than this share. None runs
        all `max_iter` epochs.
    n_iter_no_change : int, default=5
        How many epochs in a row must bring no progress before training stops.
    early_stopping : bool, default=False
        Stop when the score on held-out rows stops improving, and keep the best epoch. The rows are
        `X_val` if that is given, and otherwise part of X.
    validation_fraction : float, default=0.1
        The share of the rows that `early_stopping` holds out.
    shuffle : bool, default=True
        Whether each epoch visits the rows in a new random order.
    sampling : {'permutation', 'block', 'uniform'}, default='permutation'
        How rows are shuffled. 'block' is faster, but unsafe on rows sorted by label. 'uniform'
        draws with replacement.
    half_life : float or None, default=None
        In `partial_fit`, a row counts half as much after that many more rows. With None, the model
        forgets its older rows only when it notices that the data has changed. It needs the step
        rule 'auto'.
    learning_rate : str, default='auto'
        The step rule. 'auto' chooses its method and needs no tuning. 'adagrad' and 'ftrl' give each
        weight its own step. 'constant', 'optimal', 'invscaling', 'adaptive', 'pa1' and 'pa2' are
        scikit-learn's.
    eta0 : float, default=0.01
        The step size. The rules 'auto' and 'optimal' do not use it.
    power_t : float, default=0.5
        The exponent of the 'invscaling' rule.
    average : bool or int, default=False
        With True, the model is the plain mean of the weights over all steps. With a number, the
        mean starts after that many rows.
    stopping : {'objective', 'weights'}, default='objective'
        Whether `tol` applies to the fall in the objective, or to how far the weights move.
    grow : bool, default=False
        Let `partial_fit` take classes and columns that first appear later. Rows may then be
        narrower or wider than those before, also in `predict`.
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
    solver_ : str
        The method that ran, such as 'sdca', or 'sdca+newton' if a second one took over.
    n_iter_ : int
        The epochs or iterations of the last call.
    history_ : dict of lists
        The `objective`, `validation_score` and `seconds` of each of those.
    progressive_loss_ : float
        After `partial_fit`: the mean loss of that batch, each row scored before it was learnt.
    t_ : float
        The rows trained on over all epochs, plus 1.
    n_features_in_ : int
        The columns of X.
    feature_names_in_ : array of str
        Their names, only if X had any.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_classification(2000, 100, random_state=0)
    >>> model = fastsgd.SGDClassifier(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, offset: Any = None
    ) -> Self:
        """Make one pass over a batch, from where earlier training stopped.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        classes : array, optional
            All the labels that will ever occur. The first call needs it, unless `grow` is set.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        """
        return self._learn(X, RowData(y, sample_weight, offset), classes)


@recipes.parametrized
class SGDRegressor(recipes.SGDRegressor, OffsetRegressor, BaseSGD):
    """A linear regressor trained by stochastic gradient descent, for sparse or dense rows.

    It takes the place of scikit-learn's class of this name, and needs no step size.

    Parameters
    ----------
    loss : str, default='squared_error'
        The loss that training minimises: 'squared_error', 'huber', 'epsilon_insensitive',
        'squared_epsilon_insensitive', 'quantile', 'poisson', 'tweedie', 'gamma'. Under the last
        three, the score is the logarithm of what `predict` gives.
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
        The limit on the number of epochs, which are passes over the rows.
    n_jobs : int or None, default=None
        Threads for fitting and predicting: None is one, and -1 all cores. The same seed and
        `n_jobs` give the same model.
    random_state : int, RandomState or None, default=None
        Seeds the order of the rows and every other random choice.
    verbose : int, default=0
        1 shows a progress bar, and 2 also prints the plan of a default fit.
    cv : int, splitter, pairs of row numbers or None, default=None
        The folds on which alpha='auto' scores, unless `fit` is given `X_val`. None holds out a
        random fifth of the rows, or uses 5 folds if there are fewer than 5,000 rows. If you will
        predict later rows, pass a `TimeSeriesSplit`.
    scoring : str, callable or None, default=None
        What alpha='auto' maximises, such as 'roc_auc'. With None, the lowest value of the model's
        own loss wins, or under a hinge or the perceptron loss the highest accuracy. If it is set,
        `early_stopping` goes by it too.
    l1_ratio : float or None, default=0.15
        The L1 share of the 'elasticnet' penalty.
    warm_start : bool, default=False
        Whether `fit` starts from the fitted `coef_` and `intercept_`.
    tol : float or None, default=0.001
        An epoch counts as progress if it lowers the objective by more than this share. None runs
        all `max_iter` epochs.
    n_iter_no_change : int, default=5
        How many epochs in a row must bring no progress before training stops.
    early_stopping : bool, default=False
        Stop when the score on held-out rows stops improving, and keep the best epoch. The rows are
        `X_val` if that is given, and otherwise part of X.
    validation_fraction : float, default=0.1
        The share of the rows that `early_stopping` holds out.
    shuffle : bool, default=True
        Whether each epoch visits the rows in a new random order.
    sampling : {'permutation', 'block', 'uniform'}, default='permutation'
        How rows are shuffled. 'block' is faster, but unsafe on rows sorted by label. 'uniform'
        draws with replacement.
    half_life : float or None, default=None
        In `partial_fit`, a row counts half as much after that many more rows. With None, the model
        forgets its older rows only when it notices that the data has changed. It needs the step
        rule 'auto'.
    learning_rate : str, default='auto'
        The step rule. 'auto' chooses its method and needs no tuning. 'adagrad' and 'ftrl' give each
        weight its own step. 'constant', 'optimal', 'invscaling', 'adaptive', 'pa1' and 'pa2' are
        scikit-learn's.
    eta0 : float, default=0.01
        The step size. The rules 'auto' and 'optimal' do not use it.
    power_t : float, default=0.25
        The exponent of the 'invscaling' rule.
    average : bool or int, default=False
        With True, the model is the plain mean of the weights over all steps. With a number, the
        mean starts after that many rows.
    stopping : {'objective', 'weights'}, default='objective'
        Whether `tol` applies to the fall in the objective, or to how far the weights move.
    grow : bool, default=False
        Let `partial_fit` take classes and columns that first appear later. Rows may then be
        narrower or wider than those before, also in `predict`.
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
    solver_ : str
        The method that ran, such as 'sdca', or 'sdca+newton' if a second one took over.
    n_iter_ : int
        The epochs or iterations of the last call.
    history_ : dict of lists
        The `objective`, `validation_score` and `seconds` of each of those.
    progressive_loss_ : float
        After `partial_fit`: the mean loss of that batch, each row scored before it was learnt.
    t_ : float
        The rows trained on over all epochs, plus 1.
    n_features_in_ : int
        The columns of X.
    feature_names_in_ : array of str
        Their names, only if X had any.

    Examples
    --------
    >>> import fastsgd
    >>> X, y = fastsgd.datasets.make_sparse_regression(2000, 100, random_state=0)
    >>> model = fastsgd.SGDRegressor(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Make one pass over a batch, from where earlier training stopped.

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
        """
        return self._learn(X, RowData(y, sample_weight, offset))
