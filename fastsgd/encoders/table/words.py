"""A text column as tf-idf words."""

from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from fastsgd._kernels.text.counting import weigh
from fastsgd.encoders.analyzer import Analyzer
from fastsgd.encoders.table.cells import Cells
from fastsgd.encoders.table.features import Context
from fastsgd.encoders.text import TextEncoding
from fastsgd.encoders.vocabulary import Buckets, Terms
from fastsgd.io._archive import FLOATS, Section, Tree


class Words:
    """Sublinear counts times smooth idf, in rows of length 1."""

    kind: ClassVar[str] = "words"

    def __init__(self, counter: TextEncoding, n_rows: int, rows_with: np.ndarray) -> None:
        self.counter, self.n_rows, self.rows_with = counter, n_rows, rows_with
        self.width = len(rows_with) if isinstance(counter.columns, Terms) else None
        self._idf = idf(n_rows, rows_with, smooth=True).astype(counter.dtype)

    def terms(self) -> list[str]:
        return self.counter.columns.strings() if isinstance(self.counter.columns, Terms) else []

    @cached_property
    def listed(self) -> list[str]:
        return self.terms()

    def mean_squares(self) -> np.ndarray:
        """About those of its columns in training, given that a row's squares add up to 1."""
        squares = self.rows_with * self._idf.astype(np.float64) ** 2
        return squares / (squares.sum() or 1.0)

    def names(self, column: str) -> list[str]:
        return [f"{column}: {word}" for word in self.terms()]

    def encode(self, cells: Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The offsets, columns and values of the entries of each value."""
        counts, cells.counted = cells.counted, None  # They are about to become weights.
        offsets, columns, values, _ = counts or self.counter.encode(cells.texts(), cells.threads)
        np.log(values, out=values)
        values += 1
        weigh(0, offsets[1:], columns, values, self._idf, 2)
        return offsets.astype(np.int64), columns.astype(np.int32, copy=False), values

    def fields(self) -> Tree:
        counter = self.counter.fields()
        return {"vectorizer": counter, "n_rows": self.n_rows, "rows_with": self.rows_with}

    @classmethod
    def read(cls, fields: Section, context: Context) -> Self:
        counter = TextEncoding.read(fields.section("vectorizer"))
        analyzer, buckets = (
            counter.analyzer,
            context.n_buckets and Buckets(context.n_buckets, False),
        )
        plain = Analyzer(
            analyzer=analyzer.analyzer,
            ngram_range=analyzer.ngram_range,
            token_pattern=analyzer.token_pattern,
        )
        if not (
            (counter.columns == buckets if buckets else isinstance(counter.columns, Terms))
            and (analyzer, counter.binary, counter.weighting) == (plain, False, None)
            and counter.dtype.name in FLOATS
        ):
            fields.refuse("vectorizer", "only count words")
        rows_with = fields.array("rows_with", (counter.width,), ["int64"], least=0)
        return cls(counter, fields.integer("n_rows", int(rows_with.max(initial=0))), rows_with)


def idf(n_rows: int, rows_with: np.ndarray, smooth: bool) -> np.ndarray:
    return 1 + np.log((n_rows + smooth) / (rows_with + smooth))
