"""A vectorizer's terms, as the loops read them and as the dict that users know."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from fastsgd._kernels.text.counting import Table, TermList, dict_version
from fastsgd.core.threads import stop_if_cancelled


class Terms:
    """Distinct strings in the order of their columns."""

    def __init__(self, listed: TermList) -> None:
        self.listed = listed

    @classmethod
    def from_bytes(cls, data: np.ndarray) -> Self:
        """The reverse of `listed.as_bytes()`. A ValueError says what else `data` must be."""
        terms = cls(TermList.from_bytes(data))
        if len(terms.listed.as_bytes()) != len(data):
            raise ValueError("end with the byte 255")
        try:
            data.tobytes().replace(b"\xff", b" ").decode("utf-8", "surrogatepass")
        except UnicodeDecodeError:
            raise ValueError("be UTF-8") from None
        if len(terms.table) != len(terms):
            raise ValueError("hold no term twice")
        return terms

    def __len__(self) -> int:
        return len(self.listed)

    @property
    def table(self) -> Table:
        if "_table" not in vars(self):
            self._table = Table(self.listed, stop_if_cancelled)
        return self._table


class Vocabulary:
    """Makes the dict only when it is asked for, and from then on follows any edit of it."""

    def __init__(self, source: Terms | Any) -> None:
        """`source` may also be a mapping of terms to columns."""
        is_terms = isinstance(source, Terms)
        self._mapping: Any = None if is_terms else source
        self._terms: Terms | None = source if is_terms else None
        self._version: int | None = None

    def __len__(self) -> int:
        return len(self._terms or () if self._mapping is None else self._mapping)

    def mapping(self) -> Any:
        if self._mapping is None and self._terms is not None:
            strings = self._terms.listed.as_strings()
            mapping = dict(zip(strings, range(len(strings)), strict=True))
            self._version, self._mapping = dict_version(mapping), mapping
        return self._mapping

    def terms(self) -> Terms | None:
        """None unless it is a plain dict that gives each column one string."""
        if self._mapping is None:
            return self._terms
        if type(self._mapping) is not dict:
            return None
        if (version := dict_version(self._mapping)) != self._version:
            self._terms, self._version = _terms_of(self._mapping), version
        return self._terms


def _terms_of(mapping: dict[Any, Any]) -> Terms | None:
    if not (_all_are(mapping, str) and _all_are(mapping.values(), Integral)):
        return None
    terms = sorted(mapping, key=mapping.__getitem__)
    if sorted(mapping.values()) != list(range(len(terms))):
        return None
    return Terms(TermList.from_strings(terms))


def _all_are(values: Any, kind: type) -> bool:
    return all(issubclass(found, kind) for found in set(map(type, values)))
