"""The columns that a model was trained on, and the check of other data against them."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from fastsgd.core.rows import MOST_INDEX, Matrix, checked_rows, require_matrix
from fastsgd.fitting.warning import warn
from fastsgd.io._archive import Section, Tree


@dataclass(frozen=True, slots=True)
class OffsetSource:
    """Says that a model was trained with an offset, and from where in a table that came."""

    column: str | None = None
    exposure: bool = False  # Whether the offset is the logarithm of that column.


@dataclass(frozen=True, slots=True)
class Schema:
    n_features: int = 0  # 0 before a fit.
    names: np.ndarray | None = None
    zero_based: bool | None = None  # How the svmlight text that they came from counts them.
    offset: OffsetSource | None = None
    label_separator: str | None = None  # What joined a row's labels in the table.

    @classmethod
    def of(cls, X: Any, owner: str) -> tuple["Schema", Matrix]:
        """The schema of X, and X as a SciPy matrix or a 2-D array of numbers."""
        matrix = _as_matrix(X, owner)
        if not hasattr(X, "columns"):
            return cls(matrix.shape[1]), matrix
        holder = _stand_in(owner)()
        validate_data(holder, X, skip_check_array=True)
        return cls(matrix.shape[1], getattr(holder, "feature_names_in_", None)), matrix

    def matrix(self, X: Any, owner: str, grow: bool | None = None) -> Matrix:
        """X with the right width and names, but unchecked contents.

        With `grow` any width will do. It is None where there is no such parameter.
        """
        matrix, named = _as_matrix(X, owner), hasattr(X, "columns")
        if grow and matrix.shape[1] != self.n_features:
            self.widened(X, owner)  # Checks the names.
            return _resized(matrix, self.n_features)
        # scikit-learn's check takes longer than predicting a row, so it runs only with cause.
        if named or self.names is not None or matrix.shape[1] != self.n_features:
            holder = _stand_in(owner)()
            holder.n_features_in_ = self.n_features
            if self.names is not None:
                holder.feature_names_in_ = self.names
            try:
                validate_data(holder, X if named else matrix, skip_check_array=True, reset=False)
            except ValueError as error:
                if grow is None or matrix.shape[1] == self.n_features:
                    raise
                raise ValueError(f"{error} With grow=True, new columns may follow.") from None
        return matrix

    def expect_offset(self, offset: Any, owner: str) -> None:
        if self.offset and offset is None:
            source, column = self.offset, ""
            if source.column is not None:
                column = f" from {'the logarithm of ' * source.exposure}column {source.column!r}"
            warn(
                f"{owner} was trained with an offset{column}, but is given none. Pass offset=, or "
                "offset=0 if none is meant."
            )

    def widened(self, X: Any, owner: str) -> "Schema":
        """With any further columns that X has after these."""
        other = Schema.of(X, owner)[0]
        if other.n_features == self.n_features:
            return self
        if self.names is not None:
            shared = min(self.n_features, other.n_features)
            if other.names is None or list(other.names[:shared]) != list(self.names[:shared]):
                raise ValueError(
                    f"The columns of X must start as those that {owner} knows do, with the same "
                    "names in the same order. New ones go at the end."
                )
        if other.n_features < self.n_features:
            return self
        names = None if self.names is None else other.names
        return replace(self, n_features=other.n_features, names=names)

    def write(self) -> Tree:
        return {
            "n_features": self.n_features,
            "feature_names": None if self.names is None else list(map(str, self.names)),
            "zero_based": self.zero_based,
            "offset": self.offset and asdict(self.offset),
            "label_separator": self.label_separator,
        }

    @classmethod
    def read(cls, fields: Section) -> "Schema":
        n_features, names = fields.integer("n_features", 1, MOST_INDEX), None
        if fields.has("feature_names"):
            listed = fields.items("feature_names")
            fields.require(
                len(listed.fields) == n_features, "feature_names", "have one name for each column"
            )
            names = np.array([listed.text(k) for k in listed.fields], object)
        zero_based = fields.flag("zero_based") if fields.has("zero_based") else None
        offset = None
        if fields.fields.get("offset") is not None:  # Version 2 has none.
            stored = fields.section("offset")
            column = stored.text("column") if stored.has("column") else None
            offset = OffsetSource(column, stored.flag("exposure"))
        separated = fields.fields.get("label_separator") is not None
        separator = fields.text("label_separator") if separated else None
        fields.require(separator != "", "label_separator", "not be empty")
        return cls(n_features, names, zero_based, offset, separator)


def _as_matrix(X: Any, owner: str) -> Matrix:
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f"
    if plain or sp.issparse(X):
        if X.ndim != 2 or not X.shape[0]:
            require_matrix(X)
        return X
    if hasattr(X, "asformat") and hasattr(X, "fill_value"):  # An array of pydata's `sparse`.
        return _as_matrix(X.asformat("coo").to_scipy_sparse().tocsr(), owner)
    try:
        return check_array(
            X,
            accept_sparse=True,
            dtype="numeric" if isinstance(X, np.ndarray) else [np.float64, np.float32],
            ensure_all_finite=False,
            input_name="X",
            estimator=owner,
        )
    except ValueError as error:
        if "string" not in str(error):
            raise
        raise ValueError(
            f"{owner} takes only numbers: {str(error).rstrip('.')}. Put fastsgd.TableEncoder() "
            "before it in a Pipeline, or for a list of texts fastsgd.TfidfVectorizer()."
        ) from None


def _resized(matrix: Matrix, n_columns: int) -> Matrix:
    if not sp.issparse(matrix):
        return np.pad(matrix[:, :n_columns], ((0, 0), (0, max(n_columns - matrix.shape[1], 0))))
    checked = checked_rows(matrix)
    if checked.n_columns > n_columns:
        return checked.to_csr()[:, :n_columns]
    return replace(checked, n_columns=n_columns).to_csr()


@cache
def _stand_in(owner: str) -> type:
    """scikit-learn's check keeps the columns on an estimator, and its messages name the class."""
    return type(owner, (BaseEstimator,), {})
