"""scikit-learn's face of a `TableEncoding`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypedDict, Unpack

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fastsgd.core.row_data import RowData
from fastsgd.core.threads import thread_count
from fastsgd.encoders.table.encoding import TableEncoding, as_matrix
from fastsgd.encoders.table.settings import Names, TableSettings
from fastsgd.encoders.term_counts import TextRows
from fastsgd.io._fields import Unpickled

if TYPE_CHECKING:
    from fastsgd.encoders.table.fit import Fit

PICKLE_VERSION = 2
_FITTED = ("_encoding", "roles_", "crosses_", "n_features_in_", "feature_names_in_")


class _RowKeywords(TypedDict, total=False):
    """A named `sample_weight` would tell scikit-learn that weights count as copies of rows.

    They only steer the choice of crosses.
    """

    sample_weight: Any
    offset: Any
    groups: Any


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of categories, numbers, dates and text into a sparse matrix.

    Each column gets a role from its contents, unless a parameter names it. A missing cell, called a
    gap, is a value of its own. At `transform`, columns are found by name, so their order and any
    others do not matter. Given 20 rows or more, it warns of a column that no longer fits the
    training data. Needs pyarrow, from the `tables` extra.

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
        The type of the output's values.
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
    __metadata_request__fit: ClassVar = {"sample_weight": False, "offset": False, "groups": False}

    _encoding: TableEncoding
    roles_: dict[str, str]
    crosses_: list[tuple[str, str]]
    n_features_in_: int
    feature_names_in_: np.ndarray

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
            `sample_weight`, `offset` and `groups`, as the estimator gets them, for crosses="auto".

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
        return _as_configured(self._fit(X, y, True, **row_data).rows())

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
        return _as_configured(encoding_of(self).transform(X, thread_count(self.n_jobs)))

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
        encoding, names = encoding_of(self), None
        if input_features is not None:
            names, own = [str(name) for name in input_features], list(encoding.roles)
            if encoding.named and names != own:
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(names) != len(own):
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({len(own)}), got {len(names)}"
                )
        return np.array(encoding.names(names), dtype=object)

    def __sklearn_tags__(self) -> Tags:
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
        if state["version"] > PICKLE_VERSION:
            raise ValueError("A newer fastsgd pickled this TableEncoder. Upgrade it.")
        for name, value in (TableEncoder().get_params() | state["attributes"]).items():
            setattr(self, name, value)
        if state["fitted"] is not None:
            teach(self, TableEncoding.read(Unpickled(state["fitted"], {})))

    def _fit(
        self,
        X: Any,
        y: Any,
        encodes: bool,
        sample_weight: Any = None,
        offset: Any = None,
        groups: Any = None,
    ) -> "Fit":
        from fastsgd.encoders.table.fit import fit_table  # It needs pyarrow.

        fit = fit_table(X, settings_of(self), RowData(y, sample_weight, offset, groups), encodes)
        teach(self, fit.encoding)
        return fit


def settings_of(encoder: TableEncoder) -> TableSettings:
    return TableSettings(
        **{each.name: getattr(encoder, each.name) for each in fields(TableSettings)}
    )


def encoding_of(encoder: TableEncoder) -> TableEncoding:
    if not hasattr(encoder, "_encoding"):
        raise NotFittedError("This TableEncoder is not fitted yet. Call fit first.")
    return encoder._encoding


def teach(encoder: TableEncoder, encoding: TableEncoding) -> None:
    """Leaves the encoder as if it had been fitted to this result."""
    encoder._encoding, encoder.roles_, encoder.crosses_ = encoding, encoding.roles, encoding.pairs
    encoder.n_features_in_ = len(encoding.columns)
    if encoding.named:
        encoder.feature_names_in_ = np.array(list(encoding.roles), dtype=object)
    elif hasattr(encoder, "feature_names_in_"):
        del encoder.feature_names_in_


def _as_configured(rows: TextRows) -> sp.csr_matrix | sp.csr_array:
    X = as_matrix(rows)
    return sp.csr_array(X) if get_config().get("sparse_interface") == "sparray" else X
