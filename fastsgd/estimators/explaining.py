"""`explain` and `effects`: a linear model's predictions and weights, in the terms of its input."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from fastsgd.core.rows import Matrix, checked_rows
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.core.threads import thread_count
from fastsgd.encoders.fields import Encoder
from fastsgd.encoders.reasons import Namer, Part, Reasons, bucket_namer, reasons_of
from fastsgd.encoders.table.encoder import TableEncoder, encoding_of
from fastsgd.estimators.attributes import fitted_of
from fastsgd.estimators.saving import steps_of
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.recipes import require_linear

if TYPE_CHECKING:
    from fastsgd.encoders.table.drift import Watch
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
    if top is not None and (not isinstance(top, Integral) or isinstance(top, bool) or top < 1):
        raise ValueError(f"top must be None or a whole number of at least 1, not {top!r}.")
    encoder, fitted = linear_parts(model, "explain")
    if not isinstance(encoder, TableEncoder):
        X = (
            fitted.schema.matrix(X, "explain", getattr(model, "grow", None))
            if encoder is None
            else X
        )
        return Explainer(encoder, fitted).reasons(X, None, top)
    from fastsgd.encoders.table.drift import Watch
    from fastsgd.encoders.table.frames import as_table
    from fastsgd.encoders.table.row_columns import RowColumns

    offset, source = None, fitted.schema.offset
    if source and source.column is not None:
        offset = RowColumns(None, source.column, source.exposure).read(as_table(X), None).offset
    reasons = Explainer(encoder, fitted, watch := Watch()).reasons(X, offset, top)
    watch.warn(stacklevel=2)
    return reasons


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
    if (encoding := encoding_of(encoder)).n_buckets is not None:
        raise ValueError(
            "effects cannot name levels that were hashed by n_buckets. explain still gives the "
            "reasons for each row."
        )
    from fastsgd.encoders.table.terms import terms_of

    weights = fitted.model.held()
    _require_width(encoding.width, fitted)
    if isinstance(weights, SparseWeights):
        matrix = sp.csr_array((weights.values, weights.outputs, weights.offsets), weights.shape)
    else:
        matrix = sp.csr_array(weights)
    return list(terms_of(encoding, matrix.astype(np.float64)))


class Explainer:
    """Serves any number of batches. `names` are those of the columns, if there is no encoder."""

    def __init__(
        self,
        encoder: Encoder | None,
        fitted: Fitted,
        watch: "Watch | None" = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self._encoder, self._fitted, self._watch = encoder, fitted, watch
        self._names = fitted.schema.names if names is None else names
        if not isinstance(encoder, TableEncoder) and hasattr(encoder, "get_feature_names_out"):
            self._names = encoder.get_feature_names_out()  # type: ignore[union-attr]

    def reasons(self, X: Any, offset: np.ndarray | None, top: int | None) -> list[Reasons]:
        """X is what the encoder takes, or without one a matrix of the right width."""
        model, source = self._fitted.model, self._fitted.schema.offset
        matrix, parts = self._parts(X)
        if not (n_rows := matrix.shape[0]):
            return []
        _require_width(matrix.shape[1], self._fitted)
        outputs = np.zeros(n_rows, np.intp)
        if model.weights.shape[1] > 1:
            outputs = model.predict(matrix, lambda scores: scores.argmax(axis=1), 1)
        if offset is not None and source and source.column is not None:
            parts = [*parts, Part(np.arange(n_rows + 1), None, offset, source.column)]
        return reasons_of(parts, model.held(), outputs, top)

    def _parts(self, X: Any) -> tuple[Matrix, Iterable[Part]]:
        encoder = self._encoder
        name: Namer = self._column_name
        if isinstance(encoder, TableEncoder):
            from fastsgd.encoders.table.encoding import as_matrix
            from fastsgd.encoders.table.parts import table_parts

            encoding = encoding_of(encoder)
            encoded = encoding.encode(X, thread_count(encoder.n_jobs), self._watch)
            return as_matrix(encoding.rows(encoded)), table_parts(encoding, encoded)
        if encoder is not None:
            texts = X if isinstance(X, str) or self._names is not None else list(X)
            X = encoder.transform(texts)
            if self._names is None:
                name = bucket_namer(_terms_reader(encoder, texts), X.shape[1])
        rows = checked_rows(X).to_csr()
        return rows, [Part(rows.indptr, rows.indices, rows.data, name)]

    def _column_name(self, row: int, column: int) -> str:
        """Without names, as svmlight text numbered it, or as scikit-learn would call it."""
        if self._names is not None:
            return str(self._names[column])
        zero_based = self._fitted.schema.zero_based
        return f"x{column}" if zero_based is None else str(column + (not zero_based))


def _terms_reader(hasher: Any, texts: Any) -> Callable[[int], list[str]]:
    if hasher.input != "content":  # An open file cannot be read again.
        return lambda row: []
    analyze = hasher.build_analyzer()
    return lambda row: [term for term in analyze(texts[row]) if isinstance(term, str)]


def _require_width(width: int, fitted: Fitted) -> None:
    if width != fitted.schema.n_features:
        raise ValueError(
            f"The encoder gives {width:,} columns, but the estimator was fitted on "
            f"{fitted.schema.n_features:,}."
        )
