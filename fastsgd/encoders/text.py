"""A fitted encoder of texts, on NumPy alone. docs/reference/model-files.md lists its fields."""

import codecs
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from fastsgd._kernels.text.counting import Batch, Block
from fastsgd.core.threads import stop_if_cancelled
from fastsgd.encoders.analyzer import WORDS, Analyzer
from fastsgd.encoders.term_counts import TextRows, Weighting, count_batches, row_writer
from fastsgd.encoders.vocabulary import Buckets, Terms
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.io._values import read_value, write_value

_OF_ALL = {
    "analyzer", "binary", "decode_error", "dtype", "encoding", "input", "lowercase", "n_jobs",
    "ngram_range", "preprocessor", "stop_words", "strip_accents", "token_pattern", "tokenizer",
}  # fmt: skip
_OF_COUNTS = _OF_ALL | {"max_df", "max_features", "min_df", "vocabulary"}
PARAMETERS = {  # Of each kind of vectorizer.
    "CountVectorizer": _OF_COUNTS,
    "TfidfVectorizer": _OF_COUNTS | {"norm", "smooth_idf", "sublinear_tf", "use_idf"},
    "HashingVectorizer": _OF_ALL | {"alternate_sign", "n_features", "norm"},
}
KINDS = tuple(PARAMETERS)
DTYPES = ("bool", *FLOATS, *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))
_NORMS = ("l1", "l2")


@dataclass(frozen=True, eq=False, repr=False)
class TextEncoding:
    """Cuts texts into terms, counts them in their columns, and weights the counts.

    Nothing in it changes, so threads may share it.
    """

    analyzer: Analyzer
    columns: Terms | Buckets
    dtype: np.dtype
    binary: bool = False
    weighting: Weighting | None = None

    @property
    def width(self) -> int:
        return self.columns.n_columns

    def names(self) -> list[str] | None:
        """The term of each column. Buckets have none."""
        return self.columns.strings() if isinstance(self.columns, Terms) else None

    def encode(self, texts: object, threads: int = 1) -> TextRows:
        blocks = count_batches(self.analyzer.batches(texts), [self._count] * threads)
        if not blocks and self.weighting and isinstance(self.columns, Terms):  # As in scikit-learn.
            raise ValueError("Found 0 samples: there are no texts to transform.")
        return self._write(blocks, threads)

    transform = encode  # As a table's encoding calls it.

    @cached_property
    def _write(self) -> Callable[[list[Block], int], TextRows]:
        return row_writer(self.width, self.dtype, self.binary, self.weighting)

    @cached_property
    def _count(self) -> Callable[[Batch], Block]:
        analysis, columns = self.analyzer.analysis, self.columns
        if isinstance(columns, Terms):
            return partial(analysis.look_up, columns.table, stop_if_cancelled)
        signed = columns.alternate_sign and self.dtype.kind != "b"  # A sum of bools cannot cancel.
        return partial(analysis.hash, columns.n_columns, signed, stop_if_cancelled)

    def fields(self) -> Tree:
        """Those of the vectorizer that does the same. Of a hashing one's weighting, only `norm`."""
        words, weighting = self.analyzer.stop_words, self.weighting
        values = asdict(self.analyzer) | {"dtype": self.dtype.name, "binary": self.binary}
        values["stop_words"] = None if words is None else sorted(words)
        tree: Tree = {"kind": "CountVectorizer"}
        if isinstance(self.columns, Buckets):
            tree["kind"] = "HashingVectorizer"
            values["n_features"], values["alternate_sign"] = self.columns
            values["norm"] = None if weighting is None else weighting.norm
        else:
            tree |= {"fixed_vocabulary": False, "terms": self.columns.listed.as_bytes()}
            if weighting is not None:
                tree |= {"kind": "TfidfVectorizer", "weighting": weighting._asdict()}
        return tree | {"parameters": {key: write_value(each, key) for key, each in values.items()}}

    @classmethod
    def read(cls, fields: Section) -> Self:
        """Reads only the parameters that shape a row. Those that steer a fit are not checked."""
        kind, parameters = fields.choice("kind", KINDS), fields.section("parameters")
        analyzer, binary = _read_analyzer(parameters), parameters.flag("binary")
        dtype = np.dtype(np.float64 if kind == "HashingVectorizer" else np.intc)
        if parameters.has("dtype"):
            dtype = np.dtype(parameters.choice("dtype", DTYPES))
        if kind == "HashingVectorizer":
            n_columns = parameters.integer("n_features", 1, 2**31 - 2)
            buckets = Buckets(n_columns, parameters.flag("alternate_sign"))
            norm = _optional(parameters, "norm", _NORMS)
            return cls(analyzer, buckets, dtype, binary, Weighting(norm=norm) if norm else None)
        stored = fields.array("terms", (None,), ["uint8"])
        if 0xFF not in stored:
            fields.refuse("terms", "hold a term")
        try:
            terms = Terms.from_bytes(stored)
        except ValueError as rule:
            fields.refuse("terms", str(rule))
        if kind == "CountVectorizer":
            return cls(analyzer, terms, dtype, binary)
        weights = fields.section("weighting")
        weighting = Weighting(
            weights.flag("sublinear_tf"),
            weights.array("idf", (len(terms),), FLOATS) if weights.has("idf") else None,
            _optional(weights, "norm", _NORMS),
            weights.flag("use_idf"),
            weights.flag("smooth_idf"),
        )
        return cls(analyzer, terms, dtype, binary, weighting)


def _optional(fields: Section, name: str, options: tuple[str, ...]) -> str | None:
    return fields.choice(name, options) if fields.has(name) else None


def _read_analyzer(parameters: Section) -> Analyzer:
    match read_value(parameters, "ngram_range"):
        case tuple((int(low), int(high))) if 0 <= low <= high:
            pass
        case _:
            rule = "be a tuple of two ascending integers, neither negative"
            parameters.refuse("ngram_range", rule)
    encoding = parameters.text("encoding")
    try:
        codecs.lookup(encoding)
    except (LookupError, ValueError):
        parameters.refuse("encoding", "name an encoding")
    unit, pattern = parameters.choice("analyzer", ("word", "char", "char_wb")), WORDS
    if unit == "word":
        pattern = parameters.text("token_pattern")
        try:
            groups = re.compile(pattern).groups
        except (re.error, OverflowError, RecursionError):
            parameters.refuse("token_pattern", "be a regular expression")
        if groups > 1:
            parameters.refuse("token_pattern", "have at most one group")
    return Analyzer(
        input=parameters.choice("input", ("content", "filename", "file")),
        encoding=encoding,
        decode_error=parameters.choice("decode_error", ("strict", "ignore", "replace")),
        strip_accents=_optional(parameters, "strip_accents", ("ascii", "unicode")),
        lowercase=parameters.flag("lowercase"),
        stop_words=_read_stop_words(parameters),
        token_pattern=pattern,
        ngram_range=(low, high),
        analyzer=unit,
    )


def _read_stop_words(parameters: Section) -> frozenset[str] | None:
    if not parameters.has("stop_words"):
        return None
    if parameters.raw("stop_words") == "english":  # Files of version 2 name the list.
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return ENGLISH_STOP_WORDS
    words = parameters.items("stop_words")
    return frozenset(map(words.text, words.fields))
