"""The public class and its stored form. What needs pyarrow is imported on first use."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypedDict, Unpack

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from fastsgd.core.loss import LOSSES
from fastsgd.core.row_data import RowData
from fastsgd.io._archive import FLOATS, Damaged, Section, Tree
from fastsgd.io._fields import Unpickled
from fastsgd.io._table import Batches
from fastsgd.io._values import read_value, write_value

if TYPE_CHECKING:
    from sklearn.utils import Tags

    from fastsgd.encoders.table.columns import Settings
    from fastsgd.encoders.table.encoding import Encoded, Encoding

Names = Sequence[str] | None

PICKLE_VERSION = 2
_ROLE_OF = {
    "categorical": "categorical",
    "numeric": "numeric",
    "text": "text",
    "dates": "date",
    "ignore": "ignored",
}


class _RowKeywords(TypedDict, total=False):
    """A named `sample_weight` would tell scikit-learn that weights count as copies of rows.

    They only steer the choice of crosses.
    """

    sample_weight: Any
    offset: Any


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of categories, numbers, dates and text into a sparse matrix.

    Each column gets a role from its contents, unless a parameter names it. A gap is a value of its
    own. At `transform`, columns are found by name, so their order and any others do not matter.
    Given 20 rows or more, it warns of a column that no longer fits the training data.
    Needs pyarrow, from the `tables` extra.

    Parameters
    ----------
    categorical : list of str, optional
        Columns to encode one-hot.
    numeric : list of str, optional
        Columns to encode as a standardized value and one-hot quantile bins.
    text : list of str, optional
        Columns to encode as tf-idf words.
    dates : list of str or dict, optional
        Columns to encode as the parts of a date, one-hot, and a trend. A dict gives each its
        `datetime.strptime` format, or None. Times of day count too.
    ignore : list of str, optional
        Columns to leave out.
    ngram_range : (int, int), default=(1, 1)
        The fewest and the most words in a row that make a feature of a text column.
    min_frequency : int, default=1
        Categories with fewer rows share one output column, which unseen ones then use too.
    n_buckets : int, optional
        Hash into this many output columns, and keep no list of words or categories.
    dtype : {numpy.float32, numpy.float64}, default=numpy.float32
        Of the output.
    n_jobs : int, optional
        Threads; -1 for all cores. The result does not depend on it.
    crosses : list of (str, str), or "auto", optional
        Pairs of columns, of any role but text, whose levels get a feature for each combination.
        "auto" chooses the pairs that help to predict y, if there are any.
    cross_loss : str, optional
        The loss by which "auto" chooses. By default "log_loss" if y is not numbers or has two
        values, and otherwise "squared_error".
    missing : list of str, optional
        The words or numbers that mean a gap, in place of NA, null, None and the like. An empty
        cell always does.

    Attributes
    ----------
    roles_ : dict
        Each column's role: "numeric", "categorical", "integer" (both of those), "date", "time",
        "text" or "ignored".
    crosses_ : list of (str, str)
        The pairs of columns that are crossed. Chosen ones come in the order of their gains.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, unless X was an array.

    Examples
    --------
    >>> from fastsgd import TableEncoder
    >>> table = {"city": ["Oslo", "Lima", None, "Oslo"], "price": [1.5, 2.0, 4.0, 4.5]}
    >>> encoder = TableEncoder().fit(table)
    >>> encoder.roles_
    {'city': 'categorical', 'price': 'numeric'}
    >>> encoder.get_feature_names_out().tolist()
    ['city is missing', 'city=Lima', 'city=Oslo', 'price', 'price < 3', 'price >= 3']
    """

    # Under metadata routing, a Pipeline passes these only if asked to.
    __metadata_request__fit: ClassVar = {"sample_weight": False, "offset": False}

    def __init__(
        self,
        *,
        categorical: Names = None,
        numeric: Names = None,
        text: Names = None,
        dates: Names | Mapping[str, str | None] = None,
        ignore: Names = None,
        ngram_range: tuple[int, int] = (1, 1),
        min_frequency: int = 1,
        n_buckets: int | None = None,
        dtype: DTypeLike = np.float32,
        n_jobs: int | None = None,
        crosses: Sequence[tuple[str, str]] | Literal["auto"] | None = None,
        cross_loss: str | None = None,
        missing: Sequence[str | float] | None = None,
    ) -> None:
        self.categorical = categorical
        self.numeric = numeric
        self.text = text
        self.dates = dates
        self.ignore = ignore
        self.ngram_range = ngram_range
        self.min_frequency = min_frequency
        self.n_buckets = n_buckets
        self.dtype = dtype
        self.n_jobs = n_jobs
        self.crosses = crosses
        self.cross_loss = cross_loss
        self.missing = missing

    def fit(self, X: Any, y: Any = None, **row_data: Unpack[_RowKeywords]) -> Self:
        """Give each column its role, and learn its categories, ranges or words.

        Parameters
        ----------
        X : table
            A pandas or Polars DataFrame, an Arrow table, a dict of columns, a list of dicts, or a
            2-d array, whose columns are named x0, x1 and so on.
        y : array of shape (rows,), optional
            The targets or class labels, which only crosses="auto" reads.
        **row_data : arrays of shape (rows,)
            `sample_weight` and `offset`, as the estimator gets them, for crosses="auto".

        Returns
        -------
        self
        """
        self._fit(X, y, False, **row_data)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, **row_data: Unpack[_RowKeywords]
    ) -> sp.csr_matrix:
        """Fit, and encode the same table without reading it again.

        Parameters
        ----------
        X : table
            As in `fit`.
        y : array of shape (rows,), optional
            As in `fit`.
        **row_data : arrays of shape (rows,)
            As in `fit`.

        Returns
        -------
        CSR matrix with a row for each of X.
        """
        encoded = self._fit(X, y, True, **row_data)
        return _as_configured(encoding_of(self).rows(encoded))

    def transform(self, X: Any) -> sp.csr_matrix:
        """Encode a table.

        Parameters
        ----------
        X : table
            Holds every column that is not ignored. Letter case and outer spaces in the names do
            not matter.

        Returns
        -------
        CSR matrix with a row for each of X.
        """
        from fastsgd.encoders.table.drift import Watch
        from fastsgd.encoders.table.frames import as_table

        rows = encoding_of(self).transform(*as_table(X), self.n_jobs, watch := Watch())
        watch.warn(stacklevel=3)
        return _as_configured(rows)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each output column, such as "city=Oslo", "price in [2, 3.5)" or "review: good".

        Parameters
        ----------
        input_features : array-like of str, optional
            Names for the columns of an array. For a table they must be `feature_names_in_`.

        Returns
        -------
        ndarray of str
        """
        encoding = encoding_of(self)
        columns = encoding.columns
        if input_features is not None:
            names = [str(name) for name in input_features]
            if encoding.named and names != [column.name for column in columns]:
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(names) != len(columns):
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({len(columns)}), got {len(names)}"
                )
            columns = [replace(each, name=name) for each, name in zip(columns, names, strict=True)]
        return np.array(encoding.names(columns), dtype=object)

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.required = isinstance(self.crosses, str)
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The parameters, and under "fitted" the fields that a model file has."""
        attributes = {name: value for name, value in vars(self).items() if name not in _FITTED}
        fitted = self._encoding.fields() if "_encoding" in vars(self) else None
        return {"version": PICKLE_VERSION, "attributes": attributes, "fitted": fitted}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The fitted fields may also come as the Section of a model file."""
        if state["version"] > PICKLE_VERSION:
            raise ValueError("A newer fastsgd pickled this TableEncoder. Upgrade it.")
        self.__dict__ = TableEncoder().get_params() | state["attributes"]
        if (fitted := state["fitted"]) is not None:
            from fastsgd.encoders.table.encoding import Encoding

            section = fitted if isinstance(fitted, Section) else Unpickled(fitted, {})
            self._adopt(Encoding.read(section))

    def _fit(
        self, X: Any, y: Any, encodes: bool, sample_weight: Any = None, offset: Any = None
    ) -> list["Encoded"]:
        from fastsgd.encoders.table.fit import fit_encoding
        from fastsgd.encoders.table.frames import as_table

        settings, roles, formats = checked_parameters(self)
        data, named = (X, True) if isinstance(X, Batches) else as_table(X)
        if settings.crosses == "auto" and y is None and not isinstance(X, Batches):
            raise ValueError("crosses='auto' requires y to be passed, but the target y is None.")
        fit = fit_encoding(data, named, roles, formats, settings)
        encoding = fit.encoding
        encoded = fit.encoded(self.n_jobs) if fit.cells and (encodes or settings.crosses) else []
        if settings.crosses:
            from fastsgd.encoders.table.crossing import with_crosses

            whole = (
                data if isinstance(data, Batches) else (encoded, RowData(y, sample_weight, offset))
            )
            encoding = with_crosses(encoding, whole, fit.n_rows, settings)
        for message in fit.warnings:
            warnings.warn(message, stacklevel=3)
        self._adopt(encoding)
        return encoded

    def _adopt(self, encoding: "Encoding") -> None:
        self._encoding = encoding
        self.roles_ = {column.name: column.role for column in encoding.columns}
        self.crosses_ = encoding.pairs
        self.n_features_in_ = len(self.roles_)
        self.__dict__.pop("feature_names_in_", None)
        if encoding.named:
            self.feature_names_in_ = np.array(list(self.roles_), dtype=object)


_FITTED = ("_encoding", "roles_", "crosses_", "n_features_in_", "feature_names_in_")


def encoding_of(encoder: TableEncoder) -> "Encoding":
    if "_encoding" not in vars(encoder):
        raise NotFittedError("This TableEncoder is not fitted yet. Call fit first.")
    return encoder._encoding


def target_of(encoder: object) -> str | None:
    """The name of the target's column, if this is a TableEncoder that was fitted on a file."""
    return encoding_of(encoder).target if isinstance(encoder, TableEncoder) else None


def missing_of(encoder: object) -> tuple[str, ...] | None:
    """The words that mean a gap, unless they are the usual ones."""
    if not isinstance(encoder, TableEncoder) or encoder.missing is None:
        return None
    return tuple(map(str, _names(encoder.missing)))


def _as_configured(X: sp.csr_matrix) -> sp.csr_matrix | sp.csr_array:
    return sp.csr_array(X) if get_config().get("sparse_interface") == "sparray" else X


def checked_parameters(
    encoder: TableEncoder,
) -> tuple["Settings", list[tuple[str, str]], dict[str, str | None]]:
    """The settings, the roles that were given, and the formats of dates."""
    from fastsgd.encoders.table.columns import Settings
    from fastsgd.encoders.table.encoding import MOST_BUCKETS

    def require(name: str, holds: bool, rule: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {rule}, not {getattr(encoder, name)!r}.")

    roles = []
    for parameter, role in _ROLE_OF.items():
        names = _names(getattr(encoder, parameter))
        require(parameter, all(isinstance(name, str | Integral) for name in names), "column names")
        roles += [(str(name), role) for name in names]
    formats = dict(encoder.dates) if isinstance(encoder.dates, Mapping) else {}
    valid = all(
        each is None or (isinstance(each, str) and "%" in each) for each in formats.values()
    )
    require("dates", valid, "column names, or map them to formats such as '%d/%m/%Y'")
    ngrams, n_buckets, n_jobs = encoder.ngram_range, encoder.n_buckets, encoder.n_jobs
    valid = isinstance(ngrams, tuple | list) and len(ngrams) == 2 and all(map(_is_count, ngrams))
    require("ngram_range", valid and ngrams[0] <= ngrams[1], "(low, high) with 1 <= low <= high")
    require("min_frequency", _is_count(encoder.min_frequency), "a whole number of at least 1")
    valid = n_buckets is None or _is_count(n_buckets, MOST_BUCKETS)
    require("n_buckets", valid, f"None, or a whole number from 1 to {MOST_BUCKETS:,}")
    require(
        "n_jobs",
        n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0),
        "None or a whole number other than 0",
    )
    require("dtype", _dtype_name(encoder.dtype) in FLOATS, "float32 or float64")
    valid = all(isinstance(word, str | Real) for word in _names(encoder.missing))
    require("missing", valid, "a list of words or numbers")
    pairs = _pairs(encoder.crosses)
    require("crosses", pairs is not None, "'auto', or a list of pairs of column names")
    losses = [name for name, loss in LOSSES.items() if loss.classifies or loss.regresses]
    require("cross_loss", encoder.cross_loss in (None, *losses), f"one of {', '.join(losses)}")
    settings = Settings(
        (int(ngrams[0]), int(ngrams[1])),
        int(encoder.min_frequency),
        n_buckets and int(n_buckets),
        np.dtype(_dtype_name(encoder.dtype)),
        n_jobs,
        missing_of(encoder),
        pairs or (),
        encoder.cross_loss,
    )
    return settings, roles, {str(name): each for name, each in formats.items()}


def _names(given: Any) -> list[Any]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(given) if several else [] if given is None else [given]


def _pairs(given: Any) -> tuple[tuple[str, str], ...] | Literal["auto"] | None:
    """None if it is neither."""
    if isinstance(given, str):
        return "auto" if given == "auto" else None
    pairs = [_names(pair) for pair in _names(given)]
    if all(len(pair) == 2 and all(isinstance(k, str | Integral) for k in pair) for pair in pairs):
        return tuple((str(a), str(b)) for a, b in pairs)
    return None


def _is_count(value: Any, most: int = 2**31) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= most


def _dtype_name(dtype: Any) -> str:
    try:
        return "" if dtype is None else np.dtype(dtype).name
    except (TypeError, ValueError, SyntaxError):
        return ""


def write_table_encoder(encoder: TableEncoder) -> Tree:
    fitted = encoding_of(encoder).fields()
    checked_parameters(encoder)  # Or the file could not be read.
    parameters = encoder.get_params() | {"dtype": _dtype_name(encoder.dtype)}
    for name in (*_ROLE_OF, "missing"):
        if not isinstance(parameters[name], str | list | tuple | Mapping | None):
            parameters[name] = _names(parameters[name])  # Such as a pandas Index.
    if not isinstance(encoder.crosses, str | None):
        parameters["crosses"] = [
            pair if isinstance(pair, list | tuple) else tuple(_names(pair))
            for pair in _names(encoder.crosses)
        ]
    written = {name: write_value(value, name) for name, value in parameters.items()}
    return {"kind": "TableEncoder", "parameters": written, **fitted}


def read_table_encoder(section: Section) -> tuple[TableEncoder, int]:
    """The encoder, and the number of columns that it gives."""
    encoder, stored = TableEncoder(), section.section("parameters")
    for name in stored.fields:
        if name not in encoder.get_params():
            stored.refuse(name, "be a parameter of TableEncoder; a newer fastsgd may know it")
        setattr(encoder, name, read_value(stored, name))
    if "dtype" in stored.fields:
        encoder.dtype = np.dtype(stored.choice("dtype", FLOATS)).type
    try:
        checked_parameters(encoder)
    except ValueError as error:
        raise Damaged(str(error).rstrip(".")) from None
    encoder.__setstate__(encoder.__getstate__() | {"fitted": section})
    return encoder, encoding_of(encoder).width
