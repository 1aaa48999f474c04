"""Models with one weight for each monomial, which never build the expanded matrix."""

from fastsgd.estimators.attributes import Derived, as_coef, read_only_by_output
from fastsgd.estimators.stochastic import (
    StochasticClassifier,
    StochasticEstimator,
    StochasticRegressor,
)  # fmt: skip
from fastsgd.fitting import recipes


class BasePolynomial(StochasticEstimator):
    coef_ = Derived(lambda fitted: as_coef(read_only_by_output(fitted), fitted))
    n_buckets_ = Derived(lambda fitted: fitted.model.function.n_buckets)


@recipes.parametrized
class PolynomialClassifier(recipes.PolynomialClassifier, StochasticClassifier, BasePolynomial):
    """A classifier with a weight for each product of a row's columns, trained by SGD.

    Such a product is called a monomial. The matrix of all monomials is never built. A row may
    expand to at most 2^22 monomials.

    Parameters
    ----------
    loss : str, default='log_loss'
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
        1 shows a progress bar.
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
    degree : int, default=2
        The polynomial's highest total degree.
    interaction_only : bool, default=False
        Leave out the products in which a column occurs more than once, such as its square.
    n_buckets : int, 'auto' or None, default='auto'
        An integer hashes the products of columns into that many weights, and None gives each
        product its own weight. 'auto' hashes only if there are over 2^22 products, and then into
        2^22 weights.
    class_weight : dict, 'balanced' or None, default=None
        Multiplies the weights of each class's rows. 'balanced' gives all classes the same total.
    multi_class : {'ovr', 'multinomial'}, default='ovr'
        'ovr' fits each class against the rest. 'multinomial' fits them together, and needs
        loss='log_loss'. A y with a 0/1 column for each label is multilabel, and needs 'ovr'.

    Attributes
    ----------
    coef_ : array of shape (outputs, monomials)
        The weight of each monomial, in the order of `PolynomialFeatures`, or of each bucket. There
        is one output for two classes, and else one for each class.
    alpha_ : float
        The penalty's strength that was used.
    alpha_search_ : dict of lists
        After alpha='auto': each `alpha` that was tried, strongest first, and its `score`.
    intercept_ : array of shape (outputs,)
        Added to each score.
    classes_ : array
        The class labels, sorted.
    n_buckets_ : int or None
        How many buckets the monomials are hashed into, if any.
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
    >>> model = fastsgd.PolynomialClassifier(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """


@recipes.parametrized
class PolynomialRegressor(recipes.PolynomialRegressor, StochasticRegressor, BasePolynomial):
    """A regressor with a weight for each product of a row's columns, trained by SGD.

    Such a product is called a monomial. The matrix of all monomials is never built. A row may
    expand to at most 2^22 monomials.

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
        1 shows a progress bar.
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
    degree : int, default=2
        The polynomial's highest total degree.
    interaction_only : bool, default=False
        Leave out the products in which a column occurs more than once, such as its square.
    n_buckets : int, 'auto' or None, default='auto'
        An integer hashes the products of columns into that many weights, and None gives each
        product its own weight. 'auto' hashes only if there are over 2^22 products, and then into
        2^22 weights.
    quantile : float, default=0.5
        The quantile that loss='quantile' estimates.
    power : float, default=1.5
        For 'tweedie', the power of the mean that y's variance grows with. 1 is 'poisson' and 2 is
        'gamma'.

    Attributes
    ----------
    coef_ : array of shape (monomials,)
        The weight of each monomial, in the order of `PolynomialFeatures`, or of each bucket.
    alpha_ : float
        The penalty's strength that was used.
    alpha_search_ : dict of lists
        After alpha='auto': each `alpha` that was tried, strongest first, and its `score`.
    intercept_ : array of shape (1,)
        Added to each score.
    n_buckets_ : int or None
        How many buckets the monomials are hashed into, if any.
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
    >>> model = fastsgd.PolynomialRegressor(random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.8)
    True
    """
