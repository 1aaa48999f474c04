"""The first pass: what a column holds, and so its role."""

import math
import re
from typing import Any

import numpy as np

from fastsgd._kernels.cells import measure_texts
from fastsgd.constants import FEWEST_IDS, INTEGER_REPEATS, MOST_OF
from fastsgd.encoders.table.cells import CODE, FRACTION, GAP, WHOLE, WORD, Cells
from fastsgd.encoders.table.dates import DateSurvey
from fastsgd.encoders.table.summaries import KeySample
from fastsgd.io._arrow import pc
from fastsgd.io._table import quoted

ROLES = ("numeric", "categorical", "integer", "date", "text", "ignored")

_ID_NAME = re.compile(r"(^|[\W_])(?i:id|index|uuid)$|[a-z]I[dD]$|^Unnamed: \d+$")
_SIGNS = r"-\x{2212}()%\p{Sc}\s\x{a0}\x{202f}"  # A plus only comes first: 3+ is a category.
_GROUP = r"[.,'\x{2019}_ \x{a0}\x{202f}]"
_DRESSED_NUMBER = (
    rf"^[{_SIGNS}+]*(\d+|\d{{1,3}}({_GROUP}\d{{2,3}})*{_GROUP}\d{{3}}|[.,]\d+)([.,]\d+)?"
    rf"([eE][-+]?\d+)?[{_SIGNS}]*$"
)


def are_dressed_numbers(texts: Any) -> np.ndarray:
    """Which are numbers to a person, such as 1,5 or 1 200 or $3 or 12%."""
    return np.asarray(pc.match_substring_regex(texts, _DRESSED_NUMBER))


def number_advice(decimal: str) -> str:
    mend, mark = ("Pass --decimal ,", "comma") if decimal == "." else ("Drop --decimal", "point")
    return (
        "Write a plain number there (in a spreadsheet, the format General), or leave the cell "
        f"empty. {mend} if decimals are written with a {mark}"
    )


class Survey:
    def __init__(self, name: str, named_role: str | None) -> None:
        self.name, self.named_role = name, named_role
        self.dates = DateSurvey()
        self._n_of_kind = np.zeros(WORD + 1, np.int64)
        self._sample = KeySample()
        self._lowest, self._highest = math.inf, -math.inf
        self._declared_categorical = False
        self._n_dressed = self._n_words = self._n_unspaced = 0
        self._first_word = self._first_dressed = self._decimal = ""

    def add(self, cells: Cells) -> Cells:
        kinds, counts = cells.kinds, cells.counts
        n_of_kind = np.bincount(kinds, counts, WORD + 1).astype(np.int64)
        self._n_of_kind += n_of_kind
        self._declared_categorical |= cells.declared_categorical
        present = kinds != GAP if n_of_kind[GAP] else slice(None)
        self._sample.add(cells.keys[present], counts[present])
        if n_of_kind[WHOLE]:
            whole = cells.numbers[kinds == WHOLE]
            self._lowest = min(self._lowest, whole.min())
            self._highest = max(self._highest, whole.max())
        if n_of_kind[WORD]:
            self._add_words(cells, kinds == WORD)
        if self.named_role == "date":
            self.dates.add(cells)
        elif self.named_role is None and (n_of_kind[WORD] or self.dates.n_dates):
            self.dates.add(cells, among=kinds == WORD)  # 20241231 is a date only if so named.
        return cells

    def _add_words(self, cells: Cells, is_word: np.ndarray) -> None:
        n_words, n_unspaced = measure_texts(cells.values) @ (cells.counts * is_word)
        self._n_words += int(n_words)
        self._n_unspaced += int(n_unspaced)
        if self.named_role is not None:
            return
        self._first_word = self._first_word or cells.first(is_word)
        self._decimal = cells.table.decimal
        if (dressed := is_word & are_dressed_numbers(cells.values)).any():
            self._n_dressed += int(cells.counts[dressed].sum())
            self._first_dressed = self._first_dressed or cells.first(dressed)

    @property
    def is_unspaced(self) -> bool:
        """Whether the text is mostly in a script that leaves no space between words."""
        return self._n_unspaced > 2 * self._n_words

    def role(self) -> tuple[str, str]:
        """And, if that is "ignored", why. Raises if a few cells spoil numbers or dates."""
        if self.named_role is not None:
            return self.named_role, ""
        n_gaps, n_whole, n_fractions, n_codes, n_others = self._n_of_kind[
            [GAP, WHOLE, FRACTION, CODE, WORD]
        ].tolist()
        n_present = n_whole + n_fractions + n_codes + n_others
        n_distinct = self._sample.n_distinct
        if n_distinct + bool(n_gaps) <= 1:
            return "ignored", "constant" if n_present else "empty"
        if self._declared_categorical and not self.reads_as_text(n_present):
            return "categorical", ""
        if _is_most(self.dates.n_dates, n_present):
            if self.dates.n_dates < n_present:
                raise ValueError(
                    f"Column {quoted(self.name)} holds dates, but for "
                    f"{self.dates.first_other or 'some numbers'}. Write a date there, or leave the "
                    f"cell empty. Or give the format with --date. {self._as_categories}"
                )
            return "date", ""
        holds_codes = n_codes and not n_fractions and 2 * self._n_dressed < n_present
        if n_others and not holds_codes:
            self._refuse_spoilt_numbers(n_present - n_others, n_present)
        if n_others and self.reads_as_text(n_present):
            return "text", ""
        if n_others or holds_codes:
            return ("ignored", "a row id") if self._all_differ(0.98) else ("categorical", "")
        if n_fractions:
            return "numeric", ""
        if self._numbers_the_rows(n_present):
            return "ignored", "a row id"
        return "integer" if n_present >= INTEGER_REPEATS * n_distinct else "numeric", ""

    @property
    def _as_categories(self) -> str:
        return (
            f"If these are categories, pass --categorical {quoted(self.name)} "
            "(in Python, categorical=)."
        )

    def _refuse_spoilt_numbers(self, n_numbers: int, n_present: int) -> None:
        keys = self._sample.keys
        # Many different numbers beside one "n.a." are numbers, however often that comes.
        varied = len(keys) >= 20 and np.mean(keys % 2 == 0) >= 0.9
        if self._n_dressed and 2 * (n_numbers + self._n_dressed) > n_present:
            example = self._first_dressed
        elif _is_most(n_numbers, n_present) or (varied and not self.reads_as_text(n_present)):
            example = self._first_word
        else:
            return
        raise ValueError(
            f"Column {quoted(self.name)} looks like numbers, but has {example}. "
            f"{number_advice(self._decimal)}. {self._as_categories}"
        )

    def reads_as_text(self, n_present: int) -> bool:
        """The longer the cells, the less they need to vary: a few long labels are categories."""
        length = (self._n_words + self._n_unspaced / 2) / n_present
        n_distinct = self._sample.n_distinct
        return (
            (length >= 2 and n_distinct > max(n_present / 2, FEWEST_IDS / length**2))
            or (length >= 3 and n_distinct > min(max(n_present / 10, FEWEST_IDS), 1000))
            or (length >= 8 and n_distinct > min(n_present / 10, FEWEST_IDS))
        )

    def _all_differ(self, share: float) -> bool:
        n_rows, counts = int(self._n_of_kind.sum()), self._sample.counts
        nearly_as_many = self._sample.n_distinct >= 0.9 * n_rows
        return n_rows >= FEWEST_IDS and nearly_as_many and np.mean(counts == 1) >= share

    def _numbers_the_rows(self, n_present: int) -> bool:
        """Amounts may all differ too, but not when they lie so close that some should meet."""
        if _ID_NAME.search(self.name):
            return self._all_differ(0.98)
        meetings = len(self._sample.keys) * n_present / (2 * (self._highest - self._lowest + 1))
        return meetings >= 10 and self._all_differ(1)


def holds_text(cells: Cells) -> bool:
    survey = Survey(cells.name, "text")
    survey.add(cells)
    return survey.reads_as_text(cells.table.n_rows)


def _is_most(count: int, total: int) -> bool:
    return count >= MOST_OF * total or (total - count <= 2 and 2 * count > total)
