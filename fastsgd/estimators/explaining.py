"""`explain` and `effects`: a linear model's predictions and weights, in the terms of its input."""

from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

from fastsgd.encoders.analyzer import iterate
from fastsgd.encoders.fields import Encoder
from fastsgd.encoders.reasons import Reasons, bucket_namer
from fastsgd.encoders.table.encoder import TableEncoder, encoding_of
from fastsgd.encoders.vectorizers import Vectorizer
from fastsgd.estimators.attributes import fitted_of
from fastsgd.estimators.base import Trainable
from fastsgd.estimators.saving import steps_of
from fastsgd.fitting.explaining import Explainer, checked_top, offset_in, terms_in
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.recipes import require_linear

if TYPE_CHECKING:
    from fastsgd.encoders.table.terms import Key, Term


def explain(model: Any, X: Any, *, top: int | None = 5) -> list[Reasons]:
    """The reasons for each prediction of a linear model: what its inputs add to the score.

    With `top=None` a row's contributions and the intercept add up to its score, which is that of
    the best class or label if there are several. The score is what `decision_function` gives, or
    for a regressor the prediction, or under a log link its logarithm.

    Parameters
    ----------
    model : fitted SGD or Linear estimator, or a Pipeline of an encoder and one
    X : whatever `model.predict` takes
        If the model remembers the column of its offset, the table holds that too, and the offset
        is one of the reasons.
    top : int or None, default=5
        The most reasons for a row.

    Returns
    -------
    list of lists of (name, contribution)
        For each row, largest in size first, and without those of 0. A name is that of a column,
        of a cross ("origin & hour") or of a word ("review: lovely"). A vectorizer's words stand
        alone.

    Examples
    --------
    >>> import fastsgd
    >>> from sklearn.pipeline import make_pipeline
    >>> table = {"city": ["Oslo", "Lima"] * 10, "garden": [True] * 10 + [False] * 10}
    >>> prices = [14, 6] * 5 + [12, 4] * 5
    >>> model = make_pipeline(fastsgd.TableEncoder(), fastsgd.LinearRegressor()).fit(table, prices)
    >>> (reasons,) = fastsgd.explain(model, [{"city": "Lima", "garden": True}])
    >>> [(name, round(contribution, 1)) for name, contribution in reasons]
    [('city', -4.0), ('garden', 1.0)]
    """
    top, (encoder, fitted) = checked_top(top), linear_parts(model, "explain")
    if encoder is None:
        X = fitted.schema.matrix(X, "explain", getattr(model, "grow", None))
        return Explainer(fitted).reasons(X, top)
    if isinstance(encoder, TableEncoder):
        return Explainer(fitted, encoding_of(encoder)).reasons(X, top, offset_in(X, fitted))
    return _explain_texts(encoder, fitted, X, top)


def _explain_texts(
    vectorizer: Vectorizer, fitted: Fitted, X: Any, top: int | None
) -> list[Reasons]:
    """Through the vectorizer itself, which may hold code that no `TextEncoding` can."""
    if hasattr(vectorizer, "get_feature_names_out"):
        names = vectorizer.get_feature_names_out()
        return Explainer(fitted, names=names).of_rows(vectorizer.transform(X), top)
    texts, analyze = list(iterate(X)), vectorizer.build_analyzer()

    def terms_of(row: int) -> list[str]:
        if vectorizer.input != "content":  # An open file cannot be read again.
            return []
        return [term for term in analyze(texts[row]) if isinstance(term, str)]

    rows = vectorizer.transform(texts)
    return Explainer(fitted).of_rows(rows, top, name=bucket_namer(terms_of, rows.shape[1]))


def effects(model: Any) -> dict["Key", dict[str, list[Any]]]:
    """The whole effect on the score of each level of a table's columns and crosses.

    A number's value, bin and code are added up, and a range has the effect at the mean of its
    training rows. A date lists the levels of its parts, and its effect is the sum of one of each.
    A cross of numbers lists points between which its effect is linear. A word has the effect of a
    text of that word alone.

    Parameters
    ----------
    model : fitted Pipeline of a TableEncoder and an SGD or Linear estimator
        Hashed levels have no names, so the encoder may not have `n_buckets`.

    Returns
    -------
    dict
        From a column's name, or a cross's pair of names, to lists under "level" and "effect". A
        level is a string, or in a cross a pair of them. With several outputs an effect is a list in
        the order of `classes_`.

    Examples
    --------
    >>> import fastsgd
    >>> from sklearn.pipeline import make_pipeline
    >>> model = make_pipeline(fastsgd.TableEncoder(), fastsgd.LinearRegressor())
    >>> city = fastsgd.effects(model.fit({"city": ["Oslo", "Lima"] * 10}, [14, 6] * 10))["city"]
    >>> city["level"], [round(effect, 1) for effect in city["effect"]]
    (['Lima', 'Oslo'], [-4.0, 4.0])
    """
    found: dict[Key, dict[str, list[Any]]] = {}
    for term in table_terms(model):
        lists, values = (
            found.setdefault(term.key, {"level": [], "effect": []}),
            term.effects.toarray(),
        )
        own = isinstance(term.key, str) and len(term.axes) > 1  # Two parts of one date.
        lists["level"] += map(" & ".join, term.levels) if own else term.levels
        lists["effect"] += (values[:, 0] if values.shape[1] == 1 else values).tolist()
    return found


def linear_parts(model: Any, purpose: str) -> tuple[Encoder | None, Fitted]:
    encoder, estimator = steps_of(model)
    if not isinstance(estimator, Trainable):
        library, name = type(estimator).__module__.partition(".")[0], type(estimator).__name__
        raise ValueError(
            f"{purpose} needs an SGD or Linear estimator of fastsgd, not {library}'s {name}. "
            "fastsgd.load gives one from a model file, and a search holds it as best_estimator_."
        )
    require_linear(estimator, purpose)
    check_is_fitted(estimator)
    return encoder, fitted_of(estimator)


def table_terms(model: Any) -> list["Term"]:
    encoder, fitted = linear_parts(model, "effects")
    if not isinstance(encoder, TableEncoder):
        raise ValueError(
            "effects needs a Pipeline that starts with a TableEncoder. Any other model has a "
            "weight for each column of its input, in coef_."
        )
    return terms_in(encoding_of(encoder), fitted)
