"""How texts are cut into terms: the steps that Python takes, and those of the loops."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, count, filterfalse
from typing import Any

import numpy as np

from fastsgd._kernels.text.counting import (
    LONGEST_TEXT,
    Analysis,
    Batch,
    Table,
    TermList,
    Unit,
    batches,
)
from fastsgd.core.threads import stop_if_cancelled

BATCH_CHARACTERS = 1 << 17  # Of the first batches.
WORDS = r"(?u)\b\w\w+\b"
_ROWS_OF_A_SLICE = 4096
# The patterns that match whole runs of \w, and whether a run of one character counts.
_WORD_PATTERNS = {
    f"{flag}{edge}{run}{edge}": single_letters
    for flag in ("", "(?u)")
    for edge in ("", r"\b")
    for run, single_letters in [
        (r"\w\w+", False), (r"\w{2,}", False), (r"\w+", True), (r"\w{1,}", True),
    ]
}  # fmt: skip
_CHARACTER_UNITS = {"char": Unit.CHARACTERS, "char_wb": Unit.CHARACTERS_IN_WORDS}


@dataclass(frozen=True, repr=False)
class Analyzer:
    """The fields are the vectorizers' parameters of the same names."""

    input: str = "content"
    encoding: str = "utf-8"
    decode_error: str = "strict"
    strip_accents: str | Callable[[str], str] | None = None
    lowercase: bool = True
    preprocessor: Callable[[Any], str] | None = None
    stop_words: frozenset[str] | None = None
    token_pattern: str = WORDS
    ngram_range: tuple[int, int] = (1, 1)
    analyzer: str = "word"

    @cached_property
    def analysis(self) -> Analysis:
        """What is left to the loops."""
        words = Unit.TOKENS if self._tokenize else Unit.WORDS
        unit = _CHARACTER_UNITS.get(self.analyzer, words)
        stop_words = _table_of(self.stop_words) if self.stop_words and unit == words else None
        min_n, max_n = (min(n, 4 * LONGEST_TEXT) for n in self.ngram_range)  # No text is longer.
        lower = self.lowercase and not self._lowers_in_python
        single_letters = _WORD_PATTERNS.get(self.token_pattern, False)
        return Analysis(unit, lower, single_letters, min_n, max_n, stop_words)

    def batches(self, documents: object) -> Iterator[Batch]:
        """Reads `documents` once, and only as far as the batches that are asked for."""
        texts = iterate(documents)
        if self.input != "content" or self._lowers_in_python:
            texts = map(self._prepare, texts, count())
        return batches(texts, BATCH_CHARACTERS, self._tokenize is not None, self._as_string)

    @cached_property
    def _tokenize(self) -> Callable[[str], list[str]] | None:
        if self.analyzer != "word" or self.token_pattern in _WORD_PATTERNS:
            return None
        if (pattern := re.compile(self.token_pattern)).groups > 1:
            raise ValueError("More than 1 capturing group in token pattern. Capture only one.")
        return pattern.findall

    @cached_property
    def _lowers_in_python(self) -> bool:
        return bool(self._tokenize or self.strip_accents) or self.preprocessor is not None

    def _prepare(self, document: Any, number: int) -> str | list[str]:
        if self.input == "filename":
            with open(document, "rb") as file:
                document = file.read()
        elif self.input == "file":
            document = document.read()
        if self.preprocessor is not None:
            is_text = isinstance(document, bytes) or document is np.nan
            text = self.preprocessor(self._as_string(document, number) if is_text else document)
        else:
            text = self._as_string(document, number)
            if self.lowercase and self._lowers_in_python:
                text = text.lower()
            if self.strip_accents:
                text = _without_accents(text, self.strip_accents)
        text = _require_string(text, number)
        return self._tokenize(text) if self._tokenize else text

    def _as_string(self, document: object, number: int) -> str:
        if isinstance(document, bytes):
            return document.decode(self.encoding, self.decode_error)
        return _require_string(document, number)


@lru_cache(maxsize=8)
def _table_of(stop_words: frozenset[str]) -> Table:
    strings = [word for word in stop_words if isinstance(word, str)]  # A user's list may hold more.
    return Table(TermList.from_strings(strings), stop_if_cancelled)


def _without_accents(text: str, method: str | Callable[[str], str]) -> str:
    if callable(method):
        return method(text)
    if text.isascii():
        return text
    parts = unicodedata.normalize("NFKD", text)
    if method == "ascii":
        return parts.encode("ascii", "ignore").decode()
    return "".join(filterfalse(unicodedata.combining, parts))


def _require_string(text: object, number: int) -> str:
    if isinstance(text, str):
        return text
    if text is None or (isinstance(text, float) and text != text):
        raise ValueError(
            f"Text {number} is missing: {'None' if text is None else 'np.nan'} is an invalid "
            'document, expected byte or unicode string. Replace missing texts with "".'
        )
    raise TypeError(f"Text {number} must be str or bytes, not {type(text).__name__}.")


def iterate(documents: Any) -> Iterator[Any]:
    """Columns of pandas and Arrow give their strings much sooner in lists than one by one."""
    if type(documents) is list:
        return iter(documents)
    if isinstance(documents, str):
        raise ValueError("Iterable over raw text documents expected, string object received.")
    library, size = type(documents).__module__.partition(".")[0], _ROWS_OF_A_SLICE
    values = documents.values() if isinstance(documents, Mapping) else ()
    if any(isinstance(value, str | list) for value in values):  # scikit-learn allows it.
        warnings.warn(
            "The texts are a dict, so its keys are read and its values are not. Pass a list of "
            "texts.",
            stacklevel=2,
        )
    if library == "pandas" and hasattr(documents, "iloc"):
        if documents.ndim != 1:
            raise ValueError(
                "The texts are a DataFrame, whose column names would be read as texts. Pass one "
                "column, as in X['text'], or use a TableEncoder."
            )
        starts = range(0, len(documents), size)
        return chain.from_iterable(documents.iloc[at : at + size].tolist() for at in starts)
    if library == "pyarrow" and hasattr(documents, "type"):
        starts = range(0, len(documents), size)
        return chain.from_iterable(documents[at : at + size].to_pylist() for at in starts)
    return iter(documents)
