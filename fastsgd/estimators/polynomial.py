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


class PolynomialClassifier(recipes.PolynomialClassifier, StochasticClassifier, BasePolynomial):
    """A classifier that is linear in the monomials of a row, trained by SGD.

    It never builds the expanded matrix. A row may expand to at most 2^22 monomials.

    Parameters
    ----------
    loss : str, default='log_loss'
        What a wrong score costs: 'hinge', 'perceptron', 'squared_hinge', 'modified_huber',
        'log_loss', 'squared_error', 'huber', 'epsilon_insensitive', 'squared_epsilon_insensitive'.
        'log_loss' and 'modified_huber' give probabilities.
    penalty : {'l2', 'l1', 'elasticnet', None}, default='l2'
        The penalty on the weights: half their squares, their sizes, a mix, or none.
    alpha : float or 'auto', default=0.0001
        The penalty's strength; 1 / (rows * C) for scikit-learn's C. 'auto' chooses the one that
        does best on held-out rows.
    fit_intercept : bool, default=True
        Whether there is an intercept. It is never penalised.
    epsilon : float, default=0.1
        The width of 'huber' and of the insensitive losses.
    max_iter : int, default=1000
        The most epochs.
    n_jobs : int or None, default=None
        Threads for fitting and predicting: None is one, and -1 all cores. The same seed and
        `n_jobs` give the same model.
    random_state : int, RandomState or None, default=None
        Seeds the order of the rows and every other random choice.
    verbose : int, default=0
        1 shows a progress bar.
    cv : int, splitter, pairs of row numbers or None, default=None
        The folds on which alpha='auto' scores, unless `fit` is given `X_val`. None holds out a
        fifth of the rows, or takes 5 folds of fewer than 5,000.
    scoring : str, callable or None, default=None
        What alpha='auto' maximises, such as 'roc_auc'. None means minus the model's own loss, or
        accuracy under a hinge. It also replaces `score` in `early_stopping`.
    l1_ratio : float or None, default=0.15
        The L1 share of the 'elasticnet' penalty.
    tol : float or None, default=0.001
        The least gain that counts as progress, relative to the objective. None runs all `max_iter`
        epochs.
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
        In `partial_fit`, a row counts half as much after that many more rows. With None, the past
        fades when the data changes. It needs the step rule 'auto'.
    degree : int, default=2
        The polynomial's highest total degree.
    interaction_only : bool, default=False
        Leave out the monomials in which a column occurs more than once.
    n_buckets : int, 'auto' or None, default='auto'
        An integer hashes the monomials into so many weights, and None gives each its own. 'auto' is
        exact up to 2^22 monomials, and hashes into 2^22 beyond.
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


class PolynomialRegressor(recipes.PolynomialRegressor, StochasticRegressor, BasePolynomial):
    """A regressor that is linear in the monomials of a row, trained by SGD.

    It never builds the expanded matrix. A row may expand to at most 2^22 monomials.

    Parameters
    ----------
    loss : str, default='squared_error'
        What a wrong score costs: 'squared_error', 'huber', 'epsilon_insensitive',
        'squared_epsilon_insensitive', 'quantile', 'poisson', 'tweedie', 'gamma'. The last three
        have a log link, so `predict` gives exp(score).
    penalty : {'l2', 'l1', 'elasticnet', None}, default='l2'
        The penalty on the weights: half their squares, their sizes, a mix, or none.
    alpha : float or 'auto', default=0.0001
        The penalty's strength; 1 / (rows * C) for scikit-learn's C. 'auto' chooses the one that
        does best on held-out rows.
    fit_intercept : bool, default=True
        Whether there is an intercept. It is never penalised.
    epsilon : float, default=0.1
        The width of 'huber' and of the insensitive losses.
    max_iter : int, default=1000
        The most epochs.
    n_jobs : int or None, default=None
        Threads for fitting and predicting: None is one, and -1 all cores. The same seed and
        `n_jobs` give the same model.
    random_state : int, RandomState or None, default=None
        Seeds the order of the rows and every other random choice.
    verbose : int, default=0
        1 shows a progress bar.
    cv : int, splitter, pairs of row numbers or None, default=None
        The folds on which alpha='auto' scores, unless `fit` is given `X_val`. None holds out a
        fifth of the rows, or takes 5 folds of fewer than 5,000.
    scoring : str, callable or None, default=None
        What alpha='auto' maximises, such as 'roc_auc'. None means minus the model's own loss, or
        accuracy under a hinge. It also replaces `score` in `early_stopping`.
    l1_ratio : float or None, default=0.15
        The L1 share of the 'elasticnet' penalty.
    tol : float or None, default=0.001
        The least gain that counts as progress, relative to the objective. None runs all `max_iter`
        epochs.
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
        In `partial_fit`, a row counts half as much after that many more rows. With None, the past
        fades when the data changes. It needs the step rule 'auto'.
    degree : int, default=2
        The polynomial's highest total degree.
    interaction_only : bool, default=False
        Leave out the monomials in which a column occurs more than once.
    n_buckets : int, 'auto' or None, default='auto'
        An integer hashes the monomials into so many weights, and None gives each its own. 'auto' is
        exact up to 2^22 monomials, and hashes into 2^22 beyond.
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
