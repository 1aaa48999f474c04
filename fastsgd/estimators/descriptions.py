"""What each parameter and fitted attribute means, from which the classes' docstrings are made."""

from collections.abc import Mapping
from typing import Any

from fastsgd.docstrings import Entry, insert, parameters_section, section
from fastsgd.estimators.parameters import Allowed

PARAMETERS = {
    "loss": "What a wrong score costs. An exact solver needs some L2 penalty for a loss with a "
    "kink. In a regressor, 'poisson', 'gamma' and 'tweedie' have a log link: `predict` gives "
    "exp(score). In a classifier, 'log_loss' and 'modified_huber' give probabilities.",
    "alpha": "The penalty's strength; 1 / (rows * C) for scikit-learn's C. 'auto', where it "
    "is allowed, chooses the one that scores best on held-out rows.",
    "average": "Use the plain mean of the weights over all steps, or from that many rows on.",
    "bounds": "Limits on each weight. A side is None, a number, or one number for each column.",
    "cache_size": "The memory that may be spent on keeping kernel values or landmark features.",
    "class_weight": "Multiplies the weights of each class's rows. 'balanced' gives all classes "
    "the same total.",
    "coef0": "The constant in the 'poly' kernel.",
    "cv": "The folds on which alpha='auto' scores, unless `fit` is given `X_val`. None holds out "
    "a fifth of the rows, or takes 5 folds of fewer than 5,000.",
    "degree": "The polynomial's highest total degree.",
    "early_stopping": "Stop when the score on held-out rows stops improving, and keep the best "
    "epoch. The rows are `X_val` if that is given, and otherwise part of X.",
    "epsilon": "The width of 'huber' and of the insensitive losses.",
    "eta0": "The step size of the rules that take one. 'auto' and 'optimal' do not.",
    "fit_intercept": "Whether there is an intercept. It is never penalised.",
    "gamma": "The kernel's scale. 'scale' is 1 / (columns * X.var()), with rows counted by "
    "weight, and 'auto' is 1 / columns.",
    "grow": "Let `partial_fit` take classes and columns that first appear later. Rows may then "
    "be narrower or wider than those before, also in `predict`.",
    "half_life": "In `partial_fit`, a row counts half as much after that many more rows. With "
    "None, the past fades when the data changes. It needs the step rule 'auto'.",
    "interaction_only": "Leave out the monomials in which a column occurs more than once.",
    "kernel": "'rbf' is `exp(-gamma |x - z|^2)`, 'poly' is `(gamma x.z + coef0)^degree`, 'linear' "
    "is `x.z`, and 'exp_dot' is `exp(gamma x.z)`.",
    "l1_radius": "A limit on the L1 norm of the weights, for each class.",
    "l1_ratio": "The L1 share of the 'elasticnet' penalty.",
    "learning_rate": "The step rule. 'auto' chooses its method and needs no tuning. 'adagrad' "
    "and 'ftrl' give each weight its own step, and the others are scikit-learn's.",
    "max_iter": "The most epochs, or iterations of an exact solver.",
    "multi_class": "'ovr' fits each class against the rest. 'multinomial' fits them together, and "
    "needs loss='log_loss'. A y with a 0/1 column for each label is multilabel, and needs 'ovr'.",
    "n_buckets": "An integer hashes the monomials into so many weights, and None gives each its "
    "own. 'auto' is exact up to 2^22 monomials, and hashes into 2^22 beyond.",
    "n_components": "None is exact. A number confines the expansion to that many rows, drawn at "
    "random, which makes the time linear in the rows.",
    "n_factors": "The length of each column's embedding. All degrees from 2 up share the factors.",
    "n_iter_no_change": "How many epochs in a row must bring no progress before training stops.",
    "n_jobs": "Threads for fitting and predicting: None is one, and -1 all cores. The same seed "
    "and `n_jobs` give the same model.",
    "penalty": "The penalty on the weights: half their squares, their sizes, a mix, or none.",
    "power": "For 'tweedie', the power of the mean that y's variance grows with. 1 is 'poisson' "
    "and 2 is 'gamma'.",
    "power_t": "The exponent of the 'invscaling' rule.",
    "quantile": "The quantile that loss='quantile' estimates.",
    "random_state": "Seeds the order of the rows and every other random choice.",
    "sampling": "How rows are shuffled. 'block' is faster, but unsafe on rows sorted by label. "
    "'uniform' draws with replacement.",
    "scoring": "What alpha='auto' and `early_stopping` maximise, such as 'roc_auc' or "
    "'neg_log_loss'. None means `score`.",
    "shuffle": "Whether each epoch visits the rows in a new random order.",
    "solver": "'auto' chooses from the loss, the penalty and the data, and changes course if "
    "progress stalls.",
    "stopping": "What `tol` applies to.",
    "tol": "The least gain that counts as progress, relative to the objective. None runs all "
    "`max_iter` epochs.",
    "validation_fraction": "The share of the rows that `early_stopping` holds out.",
    "verbose": "1 shows a progress bar.",
    "warm_start": "Whether `fit` starts from the fitted `coef_` and `intercept_`.",
}
# In the estimators that are solved to a tolerance.
EXACT = {
    "tol": "The relative distance from the optimal objective that is allowed. With solver='gd' it "
    "limits the norm of the gradient instead, and with 'newton' that of the step.",
    "random_state": "Seeds every random choice. None is a fixed seed.",
}

ATTRIBUTES: dict[str, Entry] = {
    "coef_": (
        "array of shape (outputs, columns)",
        "The linear weights; a regressor's have one axis. There is one output for a regressor or "
        "two classes, and else one for each class. A polynomial has a column for each monomial, "
        "in the order of `PolynomialFeatures`, or for each bucket. Only those of a linear model "
        "can be edited or assigned.",
    ),
    "alpha_": ("float", "The penalty's strength that was used."),
    "alpha_search_": (
        "dict of lists",
        "After alpha='auto': each `alpha` that was tried, strongest first, and its `score`.",
    ),
    "intercept_": ("array of shape (outputs,)", "Added to each score."),
    "classes_": ("array", "The class labels, sorted."),
    "factors_": (
        "array of shape (outputs, columns, n_factors)",
        "A column that training never met has zeros.",
    ),
    "factor_alpha_": (
        "float",
        "The strength of the L2 penalty on `factors_`: 3 * alpha * the loss's typical slope.",
    ),
    "n_buckets_": ("int or None", "How many buckets the monomials are hashed into, if any."),
    "support_": ("array of int", "The training rows in the expansion."),
    "support_vectors_": ("array, or CSR if X was sparse", "Those rows."),
    "dual_coef_": ("array of shape (outputs, support vectors)", "Their weights."),
    "gamma_": ("float", "The value of `gamma` that was used."),
    "gap_": (
        "float",
        "A proven bound on the relative distance from the optimal objective. NaN if neither a "
        "penalty nor a constraint confines the weights.",
    ),
    "solver_": ("str", "What ran, such as 'sdca', or 'sdca+newton' after a change of course."),
    "n_iter_": ("int", "The epochs or iterations of the last call."),
    "history_": (
        "dict of lists",
        "The `objective`, `validation_score` and `seconds` of each of those.",
    ),
    "progressive_loss_": (
        "float",
        "After `partial_fit`: the mean loss of that batch, each row scored before it was learnt.",
    ),
    "t_": ("float", "The rows trained on over all epochs, plus 1."),
    "n_features_in_": ("int", "The columns of X."),
    "feature_names_in_": ("array of str", "Their names, only if X had any."),
}

ARGUMENTS: dict[str, Entry] = {
    "X": ("sparse matrix, array or DataFrame of shape (rows, columns)", "It is never changed."),
    "y": (
        "array of shape (rows,)",
        "The targets or class labels. For multilabel data it has a 0/1 column for each label, "
        "and may be sparse.",
    ),
    "sample_weight": ("array of shape (rows,)", "How much each row counts."),
    "coef_init": ("array in the shape of `coef_`", "The weights to start from."),
    "intercept_init": ("array in the shape of `intercept_`", "The intercept to start from."),
    "X_val": (
        "as X",
        "Rows that are scored after each epoch, into `history_`. With `early_stopping=True` they "
        "decide when to stop, in place of held-out rows of X.",
    ),
    "y_val": ("as y", "Their targets."),
    "sample_weight_val": ("as sample_weight", "Their weights."),
    "classes": (
        "array",
        "All the labels that will ever occur. The first call needs it, unless `grow` is set.",
    ),
    "path": (
        "path, or open binary file",
        "A path is replaced only once the new file is complete.",
    ),
    "compact": ("bool", "Leave out the training state and the history."),
}


def describe(kind: Any, allowed: Mapping[str, Allowed], own: Mapping[str, str]) -> None:
    """Gives an estimator class's docstring its parameters and attributes."""
    meanings = PARAMETERS | dict(own)
    table = {name: (allowed[name].description, meanings[name]) for name in allowed}
    attributes = [(name, *entry) for name, entry in ATTRIBUTES.items() if hasattr(kind, name)]
    insert(kind, parameters_section(kind, table) + section("Attributes", attributes))
