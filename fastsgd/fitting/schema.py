"""The columns that a model was trained on, and the check of other data against them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastsgd.core.rows import MOST_INDEX, Matrix, checked_rows, is_sparse, require_matrix
from fastsgd.fitting.warning import warn
from fastsgd.io._archive import Section, Tree


class OffsetSource(NamedTuple):
    """Says that a model was trained with an offset, and from where in a table that came."""

    column: str | None = None
    exposure: bool = False  # Whether the offset is the logarithm of that column.


@dataclass(frozen=True, slots=True, eq=False, repr=False)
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
        return cls(matrix.shape[1], _names_of(X)), matrix

    def matrix(self, X: Any, owner: str, grow: bool | None = None) -> Matrix:
        """X with the right width and names, but unchecked contents.

        With `grow` any width will do. It is None where there is no such parameter.
        """
        matrix = _as_matrix(X, owner)
        if grow and matrix.shape[1] != self.n_features:
            self.widened(X, owner)  # Checks the names.
            return _resized(matrix, self.n_features)
        try:
            self._require_names(_names_of(X), owner)
            self.require_width(matrix.shape[1], owner)
        except ValueError as error:
            if grow is None or matrix.shape[1] == self.n_features:
                raise
            raise ValueError(f"{error} With grow=True, new columns may follow.") from None
        return matrix

    def require_width(self, width: int, owner: str) -> None:
        if width != self.n_features:
            raise ValueError(
                f"X has {width} features, but {owner} is expecting {self.n_features} features as "
                "input."
            )

    def _require_names(self, names: np.ndarray | None, owner: str) -> None:
        """scikit-learn's checks of an estimator, and users' filters, look for these words."""
        if names is None:
            if self.names is not None:
                warn(
                    f"X does not have valid feature names, but {owner} was fitted with feature "
                    "names"
                )
        elif self.names is None:
            warn(f"X has feature names, but {owner} was fitted without feature names")
        elif list(names) != list(self.names):
            given, known = set(names), set(self.names)
            causes = _listed("unseen at fit time", given - known)
            causes += _listed("seen at fit time, yet now missing", known - given)
            raise ValueError(
                "The feature names should match those that were passed during fit.\n"
                + (causes or "Feature names must be in the same order as they were in fit.\n")
            )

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
            "offset": self.offset and self.offset._asdict(),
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


def _names_of(X: Any) -> np.ndarray | None:
    """Those of a data frame's columns, if they are strings."""
    if not hasattr(X, "columns"):
        return None
    names = list(X.column_names if hasattr(type(X), "column_names") else X.columns)
    if str not in (kinds := set(map(type, names))):
        return None
    if len(kinds) > 1:
        raise TypeError(
            "Feature names are only supported if all input features have string names, but X's "
            f"are of the types {sorted(kind.__name__ for kind in kinds)}. Convert them, as with "
            "X.columns = X.columns.astype(str)."
        )
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"Expected unique column names, but X has {twice!r} more than once.")
    return np.array(names, object)


def _listed(caption: str, names: set[str]) -> str:
    shown = sorted(names)[:5] + ["..."] * (len(names) > 5)
    return "".join([f"Feature names {caption}:\n", *map("- {}\n".format, shown)]) if names else ""


def _as_matrix(X: Any, owner: str) -> Matrix:
    if is_sparse(X):
        if X.ndim != 2 or not X.shape[0]:
            require_matrix(X)
        return X
    if hasattr(X, "asformat") and hasattr(X, "fill_value"):  # An array of pydata's `sparse`.
        return _as_matrix(X.asformat("coo").to_scipy_sparse().tocsr(), owner)
    try:
        return array if (array := _plain_array(X)) is not None else _converted(X, owner)
    except ValueError as error:
        if "string" not in str(error):
            raise
        raise ValueError(
            f"{owner} takes only numbers: {str(error).rstrip('.')}. Put fastsgd.TableEncoder() "
            "before it in a Pipeline, or for a list of texts fastsgd.TfidfVectorizer()."
        ) from None


def _plain_array(X: Any) -> np.ndarray | None:
    """The usual input and the usual mistakes, for which nobody need wait on scikit-learn."""
    if type(X) is np.ndarray:
        array = X.astype(np.float64) if X.dtype == object else X
    elif X is None or isinstance(X, list | tuple | str | int | float):
        if (array := np.asarray(X)).dtype.kind != "c":
            array = np.asarray(X, np.float64) if array.dtype != np.float64 else array
    elif hasattr(X, "columns") and _has_plain_numbers(X):
        array = np.asarray(X, np.float32 if np.result_type(*X.dtypes) == np.float32 else np.float64)
    else:
        return None
    if array.dtype.kind not in "biuf":
        return None
    if array.ndim < 2:
        raise ValueError(
            f"Expected 2D array, got {'1D' if array.ndim else 'scalar'} array instead. Reshape "
            "your data: X needs a row for each example, so for a single one pass [X]."
        )
    if array.ndim > 2:
        raise ValueError(f"Found array with dim {array.ndim}, while dim <= 2 is required.")
    if not array.size:  # scikit-learn's checks look for these words.
        lacking = "feature" if len(array) else "sample"
        raise ValueError(
            f"Found array with 0 {lacking}(s) (shape={array.shape}) while a minimum of 1 is "
            "required."
        )
    return array


def _has_plain_numbers(frame: Any) -> bool:
    dtypes = list(getattr(frame, "dtypes", ())) or [None]
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)


def _converted(X: Any, owner: str) -> Matrix:
    from sklearn.utils import check_array

    return check_array(
        X,
        accept_sparse=True,
        dtype="numeric" if isinstance(X, np.ndarray) else [np.float64, np.float32],
        ensure_all_finite=False,
        input_name="X",
        estimator=owner,
    )


def _resized(matrix: Matrix, n_columns: int) -> Matrix:
    if not is_sparse(matrix):
        return np.pad(matrix[:, :n_columns], ((0, 0), (0, max(n_columns - matrix.shape[1], 0))))
    checked = checked_rows(matrix)
    if checked.n_columns > n_columns:
        return checked.to_csr()[:, :n_columns]
    return replace(checked, n_columns=n_columns).to_csr()
