"""The column of a term: its place in a list, its hash, or its value in the dict that users know."""

import codecs
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np

from fastsgd._kernels.text.counting import Table, TermList, dict_version
from fastsgd.core.arrays import row_blocks
from fastsgd.core.threads import stop_if_cancelled


class Buckets(NamedTuple):
    """Terms are hashed into this many columns."""

    n_columns: int
    alternate_sign: bool = False


class Terms:
    """Distinct strings in the order of their columns."""

    def __init__(self, listed: TermList) -> None:
        self.listed, self.n_columns = listed, len(listed)

    @classmethod
    def from_strings(cls, strings: Iterable[str]) -> Self:
        return cls(TermList.from_strings(strings))

    @classmethod
    def from_bytes(cls, data: np.ndarray) -> Self:
        """The reverse of `listed.as_bytes()`. A ValueError says what else `data` must be."""
        terms = cls(TermList.from_bytes(data))
        if len(terms.listed.as_bytes()) != len(data):
            raise ValueError("end with the byte 255")
        decoder = codecs.getincrementaldecoder("utf-8")("surrogatepass")
        try:
            for block in row_blocks(data):  # The last ends in a space, so none is left half read.
                decoder.decode(block.tobytes().replace(b"\xff", b" "))
        except UnicodeDecodeError:
            raise ValueError("be UTF-8") from None
        if len(terms.table) != len(terms):
            raise ValueError("hold no term twice")
        return terms

    def __len__(self) -> int:
        return self.n_columns

    def strings(self) -> list[str]:
        return self.listed.as_strings()

    @cached_property
    def table(self) -> Table:
        return Table(self.listed, stop_if_cancelled)


class Vocabulary:
    """Makes the dict only when it is asked for, and from then on follows any edit of it."""

    def __init__(self, source: Terms | dict[str, int]) -> None:
        self._source, self._version = source, -1
        self._terms = source if isinstance(source, Terms) else None

    def __len__(self) -> int:
        return len(self._source)

    def mapping(self) -> dict[str, int]:
        if isinstance(source := self._source, Terms):
            source = dict(zip(source.strings(), range(len(source)), strict=True))
            self._version, self._source = dict_version(source), source
        return source

    def terms(self) -> Terms | None:
        """None unless it is a plain dict that gives each column one string."""
        if type(source := self._source) is dict and (now := dict_version(source)) != self._version:
            self._terms, self._version = _terms_of(source), now
        return self._terms


def _terms_of(mapping: dict[str, int]) -> Terms | None:
    if not (_all_are(mapping, str) and _all_are(mapping.values(), Integral)):
        return None
    if sorted(mapping.values()) != list(range(len(mapping))):
        return None
    return Terms.from_strings(sorted(mapping, key=mapping.__getitem__))


def _all_are(values: Iterable[object], kind: type) -> bool:
    return all(issubclass(found, kind) for found in set(map(type, values)))
