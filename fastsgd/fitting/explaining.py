"""The reasons for a linear model's scores, whatever it reads: rows, texts or a table."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from fastsgd.core import sparse as sp
from fastsgd.core.rows import Scored, checked_rows
from fastsgd.encoders.analyzer import iterate
from fastsgd.encoders.corpus import Corpus
from fastsgd.encoders.reasons import Namer, Part, Reasons, bucket_namer, reasons_of
from fastsgd.encoders.term_counts import scored
from fastsgd.encoders.text import TextEncoding
from fastsgd.encoders.vocabulary import Terms
from fastsgd.fitting.fitted import Fitted

if TYPE_CHECKING:
    from fastsgd.encoders.table.encoding import TableEncoding
    from fastsgd.encoders.table.terms import Term


class Explainer:
    """Serves any number of batches. `names` are those of the columns, if there is no encoding."""

    def __init__(
        self,
        fitted: Fitted,
        encoding: "TableEncoding | TextEncoding | None" = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self._fitted, self._encoding = fitted, encoding
        self._given_names = fitted.schema.names if names is None else names

    def reasons(
        self,
        X: object,
        top: int | None,
        offset: np.ndarray | None = None,
        warns: bool = True,
    ) -> list[Reasons]:
        """X is what the encoding takes, or without one a matrix of the right width.

        `warns` says whether to warn of a table that is unlike the one of training.
        """
        if (encoding := self._encoding) is None:
            return self.of_rows(X, top, offset)
        if isinstance(encoding, TextEncoding):
            return self._of_texts(encoding, X, top)
        from fastsgd.encoders.table.drift import Watch
        from fastsgd.encoders.table.parts import table_parts

        encoded = encoding.encode(X, 1, None if warns else Watch())
        rows = scored(encoding.rows(encoded))
        return self._of_parts(rows, table_parts(encoding, encoded), top, offset)

    def of_rows(
        self,
        X: Scored,
        top: int | None,
        offset: np.ndarray | None = None,
        name: Namer | None = None,
    ) -> list[Reasons]:
        if not X.shape[0]:
            return []
        rows = checked_rows(X)
        part = Part(rows.offsets, rows.columns, rows.values, name or self._column_name)
        return self._of_parts(rows, [part], top, offset)

    def _of_texts(self, encoding: TextEncoding, X: object, top: int | None) -> list[Reasons]:
        if isinstance(encoding.columns, Terms):
            return self.of_rows(scored(encoding.encode(X)), top)
        texts = list(iterate(X))

        def terms_of(row: int) -> list[str]:
            if encoding.analyzer.input != "content":  # An open file cannot be read again.
                return []
            return Corpus(encoding.analyzer, [texts[row]]).terms.strings()

        name = bucket_namer(terms_of, encoding.width)
        return self.of_rows(scored(encoding.encode(texts)), top, name=name)

    def _of_parts(
        self, X: Scored, parts: Iterable[Part], top: int | None, offset: np.ndarray | None
    ) -> list[Reasons]:
        model, source = self._fitted.model, self._fitted.schema.offset
        if not (n_rows := X.shape[0]):
            return []
        _require_width(X.shape[1], self._fitted)
        outputs = np.zeros(n_rows, np.intp)
        if model.weights.shape[1] > 1:
            outputs = model.predict(X, lambda scores: scores.argmax(axis=1), 1)
        if offset is not None and source and source.column is not None:
            parts = [*parts, Part(np.arange(n_rows + 1), None, offset, source.column)]
        return reasons_of(parts, model.held(), outputs, top)

    @cached_property
    def _names(self) -> Sequence[str] | np.ndarray | None:
        if isinstance(encoding := self._encoding, TextEncoding):
            return encoding.names()
        return self._given_names

    def _column_name(self, row: int, column: int) -> str:
        """Without names, as svmlight text numbered it, or as scikit-learn would call it."""
        if self._names is not None:
            return str(self._names[column])
        zero_based = self._fitted.schema.zero_based
        return f"x{column}" if zero_based is None else str(column + (not zero_based))


def checked_top(top: int | None) -> int | None:
    if top is not None and (not isinstance(top, Integral) or isinstance(top, bool) or top < 1):
        raise ValueError(f"top must be None or a whole number of at least 1, not {top!r}.")
    return top


def offset_in(X: object, fitted: Fitted) -> np.ndarray | None:
    """What a table holds in the column from which the model's offset came, if it did."""
    if (source := fitted.schema.offset) is None or source.column is None:
        return None
    from fastsgd.encoders.table.frames import as_table
    from fastsgd.encoders.table.row_columns import RowColumns

    return RowColumns(None, source.column, source.exposure).read(as_table(X), None).offset


def terms_in(encoding: "TableEncoding", fitted: Fitted) -> list["Term"]:
    """The whole effect of each column and cross."""
    if encoding.n_buckets is not None:
        raise ValueError(
            "effects cannot name levels that were hashed by n_buckets. explain still gives the "
            "reasons for each row."
        )
    from fastsgd.encoders.table.terms import terms_of

    _require_width(encoding.width, fitted)
    if isinstance(weights := fitted.model.held(), np.ndarray):
        matrix = sp.csr_array(weights)
    else:
        matrix = sp.csr_array((weights.values, weights.outputs, weights.offsets), weights.shape)
    return list(terms_of(encoding, matrix.astype(np.float64)))


def _require_width(width: int, fitted: Fitted) -> None:
    if width != fitted.schema.n_features:
        raise ValueError(
            f"The encoder gives {width:,} columns, but the estimator was fitted on "
            f"{fitted.schema.n_features:,}."
        )
