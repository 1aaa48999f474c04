"""A vectorizer's settings, split into the steps that Python takes and those of the loops."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, count
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from fastsgd._kernels.text.counting import LONGEST_TEXT, Analysis, Batch, Table, TermList, Unit
from fastsgd.core.threads import stop_if_cancelled

BATCH_CHARACTERS = 1 << 17  # Of the first batches.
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
# The methods of scikit-learn that the loops stand in for, and that a subclass may have replaced.
_STEPS = frozenset({
    "decode", "build_analyzer", "build_preprocessor", "build_tokenizer", "_white_spaces",
    "_word_ngrams", "_char_ngrams", "_char_wb_ngrams", "_sort_features", "_limit_features",
})  # fmt: skip


def can_compile(vectorizer: Any) -> bool:
    """A user's tokenizer or analyzer may give any objects as terms, so those stay in Python."""
    sizes = vectorizer.ngram_range
    return (
        (
            vectorizer.analyzer in ("char", "char_wb")
            or (vectorizer.analyzer == "word" and vectorizer.tokenizer is None)
        )
        and type(sizes) is tuple
        and len(sizes) == 2
        and all(isinstance(n, int | np.integer) for n in sizes)
        and 1 <= sizes[0] <= sizes[1] <= LONGEST_TEXT
        and _STEPS.isdisjoint(vars(vectorizer))
        and _keeps_the_steps(vectorizer.__class__)
    )


@lru_cache(maxsize=32)
def _keeps_the_steps(kind: type) -> bool:
    return all(inherits(kind, CountVectorizer, name) for name in _STEPS if hasattr(kind, name))


def inherits(kind: type, base: type, method: str) -> bool:
    return getattr(kind, method) is getattr(base, method)


@lru_cache(maxsize=8)
def _table_of(stop_words: frozenset[Any]) -> Table:
    strings = [word for word in stop_words if isinstance(word, str)]
    return Table(TermList.from_strings(strings), stop_if_cancelled)


class Analyzer:
    """Of a vectorizer for which `can_compile` holds."""

    def __init__(self, vectorizer: Any) -> None:
        pattern, stop_words = vectorizer.token_pattern, None
        unit = _CHARACTER_UNITS.get(vectorizer.analyzer)
        if unit is None:
            unit = Unit.WORDS if pattern in _WORD_PATTERNS else Unit.TOKENS
            if words := vectorizer.get_stop_words():
                vectorizer.build_analyzer()  # It warns of stop words that can never match.
                stop_words = _table_of(frozenset(words))
        self._decode = vectorizer.decode
        self._reads_files = vectorizer.input != "content"
        self._tokenize = vectorizer.build_tokenizer() if unit == Unit.TOKENS else None
        self._preprocess: Callable[[Any], Any] | None = None
        if self._tokenize or vectorizer.preprocessor is not None or vectorizer.strip_accents:
            self._preprocess = vectorizer.build_preprocessor()
        self._takes_objects = vectorizer.preprocessor is not None
        lower = bool(vectorizer.lowercase) and self._preprocess is None
        single_letters = _WORD_PATTERNS.get(pattern, False)
        min_n, max_n = vectorizer.ngram_range
        self.analysis = Analysis(unit, lower, single_letters, min_n, max_n, stop_words)

    def batches(self, documents: Iterable[Any]) -> Iterator[Batch]:
        """Reads `documents` once, and only as far as the batches that are asked for."""
        texts, first = _iterate(documents), 0
        if self._reads_files or self._preprocess is not None:
            texts = map(self._prepare, texts, count())
        as_string = _require_string if self._reads_files or self._preprocess else self._as_string
        # Each is about 3% of those before it, so that threads finish together on any amount.
        for k in count():
            size = BATCH_CHARACTERS * 1.03 ** min(max(k - 32, 0), 120)
            batch = Batch(texts, int(size), bool(self._tokenize), as_string, first)
            if len(batch):
                yield batch
            if batch.is_last:
                return
            first += len(batch)

    def _as_string(self, document: Any, number: int) -> str:
        is_encoded = self._reads_files or isinstance(document, bytes)
        return _require_string(self._decode(document) if is_encoded else document, number)

    def _prepare(self, document: Any, number: int) -> Any:
        text = self._decode(document) if self._takes_objects else self._as_string(document, number)
        if self._preprocess is not None:
            text = _require_string(self._preprocess(text), number)
        return self._tokenize(text) if self._tokenize else text


def _require_string(text: Any, number: int) -> str:
    if isinstance(text, str):
        return text
    if text is None or (isinstance(text, float) and text != text):
        raise ValueError(
            f"Text {number} is missing: {'None' if text is None else 'np.nan'} is an invalid "
            'document, expected byte or unicode string. Replace missing texts with "".'
        )
    raise TypeError(f"Text {number} must be str or bytes, not {type(text).__name__}.")


def _iterate(documents: Any) -> Iterator[Any]:
    """Columns of pandas and Arrow give their strings much sooner in lists than one by one."""
    if isinstance(documents, str):
        raise ValueError("Iterable over raw text documents expected, string object received.")
    library, size = type(documents).__module__.partition(".")[0], _ROWS_OF_A_SLICE
    if library == "pandas" and documents.ndim == 1 and hasattr(documents, "iloc"):
        starts = range(0, len(documents), size)
        return chain.from_iterable(documents.iloc[at : at + size].tolist() for at in starts)
    if library == "pyarrow" and hasattr(documents, "type"):
        starts = range(0, len(documents), size)
        return chain.from_iterable(documents[at : at + size].to_pylist() for at in starts)
    return iter(documents)
