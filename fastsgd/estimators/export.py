"""`to_sklearn`: the same model in scikit-learn's own classes."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils.validation import check_is_fitted

from fastsgd.core.problem import Criterion
from fastsgd.encoders.text_fields import KINDS as VECTORIZERS
from fastsgd.encoders.vectorizers import sklearn_copy
from fastsgd.estimators.attributes import fitted_of
from fastsgd.estimators.coefficients import LinearEstimator
from fastsgd.estimators.saving import KINDS as ESTIMATORS
from fastsgd.fitting.recipes import criterion_of
from fastsgd.fitting.warning import warn

_SGD = ("loss", "epsilon", "penalty", "alpha", "l1_ratio", "class_weight")
# The losses that scikit-learn's SGD lacks: the class for each, and the parameters that it shares.
_OTHER_LOSSES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "multinomial": (linear_model.LogisticRegression, ("class_weight",)),
    "quantile": (linear_model.QuantileRegressor, ("quantile",)),
    "poisson": (linear_model.PoissonRegressor, ()),
    "gamma": (linear_model.GammaRegressor, ()),
    "tweedie": (partial(linear_model.TweedieRegressor, link="log"), ("power",)),
}


def to_sklearn(model: Any) -> Any:
    """A fitted copy of a model in scikit-learn's own classes, which predicts the same.

    It suits tools that look at an estimator's class, and its pickle loads without fastsgd.

    Parameters
    ----------
    model : estimator, vectorizer or Pipeline
        An `SGD*` or `Linear*` estimator, a vectorizer, or a Pipeline of them. Steps that are
        not fastsgd's are copied.

    Raises
    ------
    TypeError
        If scikit-learn has no class that can hold the model: for polynomial, FM and kernel models,
        `TableEncoder`, and your subclasses.

    Notes
    -----
    A classifier becomes an `SGDClassifier`; a multinomial one of more than two classes, a
    `LogisticRegression`; and a multilabel one, a `OneVsRestClassifier` of `SGDClassifier` models.
    A regressor becomes an `SGDRegressor`, or by its loss a `QuantileRegressor`,
    `PoissonRegressor`, `GammaRegressor` or `TweedieRegressor`. A vectorizer keeps its name.

    Predictions and probabilities are the same up to rounding, except where all of a row's scores
    are very low. The weights are dense and float64. The two `SGD*` classes also get the loss, the
    penalty and `alpha`. Other settings of training keep scikit-learn's defaults, so a new `fit`
    of the copy gives another model.

    Examples
    --------
    >>> import fastsgd
    >>> model = fastsgd.LinearRegressor().fit([[0.0], [1.0]], [1.0, 3.0])
    >>> fastsgd.to_sklearn(model).predict([[2.0]]).round(2)
    array([5.])
    """
    kind = type(model)
    if kind is Pipeline:
        steps = [
            (name, step if step in (None, "passthrough") else to_sklearn(step))
            for name, step in model.steps
        ]
        return clone(model).set_params(steps=steps)
    if kind in VECTORIZERS.values():
        return sklearn_copy(model)
    if kind in ESTIMATORS.values() and isinstance(model, LinearEstimator):
        return _linear(model)
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"to_sklearn takes an estimator or a Pipeline, not {kind.__name__}.")
    for part in (model, *model.get_params().values()):
        if any(base.__module__.startswith("fastsgd.") for base in type(part).__mro__):
            within = "" if part is model else f" within a {kind.__name__}"
            raise TypeError(
                f"scikit-learn has no counterpart of a {type(part).__name__}{within}. to_sklearn "
                "takes fastsgd's own SGD and Linear estimators and vectorizers, alone or as the "
                "steps of a Pipeline."
            )
    return deepcopy(model)


def _linear(model: LinearEstimator) -> Any:
    check_is_fitted(model)
    fitted = fitted_of(model)
    if fitted.schema.offset:
        warn("This model was trained with an offset, which the copy's scores will leave out.")
    coef = np.array(fitted.model.read_out().T, np.float64, order="C")
    intercept = np.array(np.broadcast_to(fitted.model.intercept, len(coef)), np.float64)
    shared = {
        name: deepcopy(getattr(model, name))
        for name in ("n_features_in_", "feature_names_in_", "classes_")
        if hasattr(model, name)
    }
    theirs = _counterpart(criterion_of(model, fitted).frozen(), len(coef))
    if fitted.labels.multilabel_dtype:
        labels = [
            _with(clone(theirs), shared, classes_=np.arange(2), coef_=w[None], intercept_=b[None])
            for w, b in zip(coef, intercept, strict=True)
        ]
        flags = LabelBinarizer(sparse_output=True).fit(np.eye(len(coef), dtype=int))
        return _with(
            OneVsRestClassifier(theirs), shared, estimators_=labels, label_binarizer_=flags
        )
    if is_classifier(model):
        return _with(theirs, shared, coef_=coef, intercept_=intercept)
    if isinstance(theirs, linear_model.SGDRegressor):
        return _with(theirs, shared, coef_=coef[0], intercept_=intercept)
    theirs.fit([[0.0]], [1.0])  # Only a fit sets up the link that `predict` needs.
    return _with(theirs, shared, coef_=coef[0], intercept_=intercept[0])


def _counterpart(criterion: Criterion, outputs: int) -> Any:
    """Unfitted."""
    sgd = linear_model.SGDRegressor if criterion.regression else linear_model.SGDClassifier
    kind, names = _OTHER_LOSSES.get(criterion.loss_for(outputs).name, (sgd, _SGD))
    settings = {name: getattr(criterion, name) for name in (*names, "fit_intercept")}
    if criterion.regression:
        settings.pop("class_weight", None)
    if settings.get("l1_ratio", 0) is None:  # scikit-learn 1.6 wants a number even if it is unused.
        del settings["l1_ratio"]
    return kind(**settings)


def _with(estimator: Any, shared: dict[str, Any], **own: Any) -> Any:
    for name, value in (shared | own).items():
        setattr(estimator, name, value)
    return estimator
