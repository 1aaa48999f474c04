"""The first pass: what a column holds, and so its role."""

import math
import re
from typing import NamedTuple

import numpy as np

from fastsgd.constants import FEWEST_IDS, INTEGER_REPEATS, MANY_CATEGORIES, MOST_OF
from fastsgd.encoders.table.amounts import AmountSurvey, doubt_of_points, gap_advice
from fastsgd.encoders.table.cells import (
    FRACTION,
    GAP,
    USUAL_GAPS,
    WHOLE,
    WORD,
    Cells,
    Notation,
)
from fastsgd.encoders.table.date_formats import format_advice
from fastsgd.encoders.table.dates import ORDERS, DateSurvey
from fastsgd.encoders.table.drift import Usual
from fastsgd.encoders.table.frames import Declared
from fastsgd.encoders.table.summaries import KeySample
from fastsgd.io._arrow import from_numpy, pc
from fastsgd.io._table import SPACES, Table, quoted

ROLES = ("numeric", "categorical", "integer", "date", "time", "text", "ignored")

_ID_NAME = re.compile(r"(^|[\W_])(?i:id|index|uuid)$|[a-z]I[dD]$|^Unnamed: \d+$")


class Verdict(NamedTuple):
    role: str
    reason: str = ""  # Why it is ignored.
    doubt: str = ""  # A warning, if it looks like something that it is not read as.


class Survey:
    def __init__(
        self, name: str, named_role: str | None, missing: tuple[str, ...] | None, header: Table
    ) -> None:
        """`missing` is None for the usual words. `header` tells how to word a message."""
        self.name, self.named_role, self._header = name, named_role, header
        self.notation = Notation(USUAL_GAPS if missing is None else missing)
        self._levels_are_values = missing is None
        self.dates, self._amounts = DateSurvey(), AmountSurvey()
        self._n_of_kind = np.zeros(WORD + 1, np.int64)
        self._sample = KeySample()
        self._lowest, self._highest = math.inf, -math.inf
        self._declared: set[Declared] = set()
        self._n_words = self._n_unspaced = self._n_marked = 0
        self._doubt_of_points: str | None = None  # The first batch decides.

    def add(self, cells: Cells) -> Cells:
        self._declared.add(cells.declared)
        if cells.declared == "categories" and cells.is_text:
            cells = self._with_its_levels(cells)
        kinds, counts = cells.kinds, cells.counts
        n_of_kind = np.bincount(kinds, counts, WORD + 1).astype(np.int64)
        self._n_of_kind += n_of_kind
        present = kinds != GAP
        kept = present if n_of_kind[GAP] else slice(None)
        self._sample.add(cells.keys[kept], counts[kept])
        if n_of_kind[WHOLE]:
            whole = cells.numbers[kinds == WHOLE]
            self._lowest = min(self._lowest, whole.min())
            self._highest = max(self._highest, whole.max())
        guessed = self.named_role is None and cells.declared != "categories"
        if guessed and self._doubt_of_points is None:
            self._doubt_of_points = doubt_of_points(cells)
        if n_of_kind[WORD]:
            words, unspaced, marked = cells.reading.measures() @ (counts * (kinds == WORD))
            self._n_words, self._n_unspaced = self._n_words + words, self._n_unspaced + unspaced
            self._n_marked += marked
            if guessed or self.named_role == "numeric":
                self._amounts.add(cells, kinds == WORD)
        if self.named_role == "date":
            self.dates.add(cells, present)
        elif guessed and (n_of_kind[WORD] or self.dates.n_dates or self.dates.n_times):
            self.dates.add(cells, kinds == WORD)  # 20241231 is a date only if so named.
        return cells

    def _with_its_levels(self, cells: Cells) -> Cells:
        """A level such as NA is then a value of this column for good, also as a plain string."""
        if self._levels_are_values and self.named_role in (None, "categorical"):
            levels = pc.utf8_trim(
                cells.arrow.filter(from_numpy(cells.kinds == GAP)), SPACES
            ).unique()
            missing = tuple(w for w in self.notation.missing if w not in levels.to_pylist())
            self.notation = self.notation._replace(missing=missing)
        by_spelling = self.named_role in (None, "categorical")
        return cells.settled(self.notation._replace(by_spelling=by_spelling))

    @property
    def is_unspaced(self) -> bool:
        """Whether the text is mostly in a script that leaves no space between words."""
        return self._n_unspaced > 2 * self._n_words

    @property
    def has_marks(self) -> bool:
        """Whether more than a stray word of the text may have combining marks."""
        return 100 * self._n_marked > self._n_words

    @property
    def _n_present(self) -> int:
        return int(self._n_of_kind[WHOLE:].sum())

    def verdict(self) -> Verdict:
        """Also settles the notation. Raises if a few cells spoil numbers or dates."""
        verdict = self._verdict()
        if verdict.role == "categorical":
            self.notation = self.notation._replace(by_spelling=True)
        if verdict.role == "numeric" and self.notation.decimal == "." and self._doubt_of_points:
            return verdict._replace(
                doubt=f"{self._doubt_of_points} To silence this, pass {self._option('numeric')}."
            )
        if "lists" in self._declared and self.named_role is None:
            return verdict._replace(
                doubt=f"Column {quoted(self.name)} holds lists or vectors, which are read as the "
                "text that Python prints for them. Give each of their numbers a column. If they "
                f"are words, pass {self._option('text')}."
            )
        return verdict

    def _verdict(self) -> Verdict:
        n_gaps, n_whole, n_fractions, n_truths, n_codes, n_words = self._n_of_kind.tolist()
        n_present, n_distinct, dates = self._n_present, self._sample.n_distinct, self.dates
        are_times = 0 < n_present == dates.n_times
        if self.named_role is not None:
            if self.named_role == "numeric":
                self._adopt_unit()
            return Verdict("time" if are_times else self.named_role)
        if n_distinct + bool(n_gaps) <= 1:
            return Verdict("ignored", "constant" if n_present else "empty")
        if "categories" in self._declared:
            all_new = self.reads_as_text() and self._all_differ(0.9)
            doubt = (
                f"Column {quoted(self.name)} is declared as categories, but holds texts that "
                f"hardly repeat. To learn from their words, pass {self._option('text')}."
            )
            return Verdict("categorical", doubt=doubt * bool(all_new))
        if are_times:
            return Verdict("time")
        if _is_most(dates.n_dates, n_present):
            if dates.n_dates < n_present:
                raise ValueError(
                    f"Column {quoted(self.name)} holds dates, but for {self._date_fault()} "
                    f"{self._as_categories}"
                )
            return Verdict("date")
        only_zeros = not (n_fractions or n_truths or n_codes or (n_whole and self._spans_more()))
        if only_zeros and (has_fractions := self._adopt_unit()) is not None:
            return Verdict("numeric" if has_fractions else self._role_of_whole_numbers())
        n_others = n_words + n_truths
        holds_codes = n_codes and not n_fractions and 2 * self._amounts.n_dressed < n_present
        if n_words and not holds_codes:
            self._refuse_spoilt_numbers(n_present - n_words)
        if n_words and self.reads_as_text():
            return Verdict("text", doubt=self._near_miss())
        if n_words or holds_codes or (n_others and (n_distinct <= 2 or not n_fractions)):
            if self._all_differ(0.98):
                return Verdict("ignored", "a row id", self._near_miss())
            return Verdict("categorical", doubt=self._near_miss())
        if n_fractions:
            return Verdict("numeric")
        if "durations" not in self._declared and self._numbers_the_rows():
            return Verdict("ignored", "a row id")
        return Verdict(self._role_of_whole_numbers())

    def _spans_more(self) -> bool:
        return self._lowest != 0 or self._highest != 0

    def _role_of_whole_numbers(self) -> str:
        repeats = self._n_present >= INTEGER_REPEATS * self._sample.n_distinct
        return "integer" if repeats else "numeric"

    def _adopt_unit(self) -> bool | None:
        """Whether the amounts have fractions. None unless all words are amounts of one unit."""
        if (reading := self._amounts.reading(self._header)) is None:
            return None
        (decimal, thousands), has_fractions = reading
        self.notation = self.notation._replace(
            decimal=decimal, thousands=thousands, unit=self._amounts.unit
        )
        return has_fractions

    def _option(self, name: str) -> str:
        return self._header.dialect.option(name, [self.name])

    @property
    def _as_categories(self) -> str:
        return f"If these are categories, pass {self._option('categorical')}."

    def _date_fault(self) -> str:
        dates, dialect = self.dates, self._header.dialect
        if (example := dates.first_unread or dates.first_other) is None:
            return "some numbers. Write dates there, or leave the cells empty."
        if gap := gap_advice(example.text, self._header, self.notation):
            return f"{example}. Mend that cell, or leave it empty. {gap}"
        if dates.n_dates or dates.n_times:  # One format would not read both.
            return f"{example}. Write that cell as the others are, or leave it empty."
        return f"{example}. {format_advice(self.name, example.text, ORDERS, dialect)}"

    def _near_miss(self) -> str:
        dates, amounts, n_present = self.dates, self._amounts, self._n_present
        n_numbers = n_present - int(self._n_of_kind[WORD])

        def are_most(n_words: int) -> bool:
            """With the numbers. Beside more of those, only a column of many values counts."""
            if n_present > 2 * n_numbers:
                return 2 * (n_words + n_numbers) > n_present
            return self._has_many and n_words >= MOST_OF * (n_present - n_numbers)

        if 2 * (dates.n_dates + dates.n_times + dates.n_alike) > n_present:
            kind, fault = "dates or times", self._date_fault()
        elif amounts.has_units and are_most(amounts.n_amounts):
            example, advice = amounts.fault(self.name, self._header, self.notation)
            kind, fault = "amounts", f"{example}. {advice}"
        elif amounts.n_nearly and are_most(amounts.n_nearly + amounts.n_amounts) and self._has_many:
            kind, fault = "amounts", f"{amounts.first_other}. Write them as plain numbers."
        else:
            return ""
        return (
            f"Column {quoted(self.name)} looks like {kind}, but is not read as such, because of "
            f"{fault} {self._as_categories}"
        )

    @property
    def _has_many(self) -> bool:
        """A few, such as <18 and >65, are categories."""
        return self._sample.n_distinct >= FEWEST_IDS

    def _refuse_spoilt_numbers(self, n_numbers: int) -> None:
        keys, amounts, n_present = self._sample.keys, self._amounts, self._n_present
        # Many different numbers beside one "n.a." are numbers, however often that comes.
        varied = len(keys) >= 20 and np.mean(keys % 2 == 0) >= 0.9
        if not (
            (amounts.n_dressed and 2 * (n_numbers + amounts.n_dressed) > n_present)
            or _is_most(n_numbers, n_present)
            or (varied and not self.reads_as_text())
        ):
            return
        example, advice = amounts.fault(self.name, self._header, self.notation)
        mends = [advice, self._as_categories]
        # Such as 98115-4820 or 12B among whole numbers.
        is_code = not (amounts.n_dressed or self._n_of_kind[FRACTION])
        if is_code and any(map(str.isdigit, example.text)):
            mends.reverse()
        raise ValueError(
            f"Column {quoted(self.name)} looks like numbers, but has {example}. {' '.join(mends)}"
        )

    def reads_as_text(self) -> bool:
        """The longer the cells, the less they need to vary: a few long labels are categories."""
        n_present, n_distinct = self._n_present, self._sample.n_distinct
        length = (self._n_words + self._n_unspaced / 2) / max(n_present, 1)
        return (
            (length >= 2 and n_distinct > max(n_present / 2, FEWEST_IDS / length**2))
            or (length >= 3 and n_distinct > min(max(n_present / 10, FEWEST_IDS), 1000))
            or (length >= 8 and n_distinct > min(n_present / 10, FEWEST_IDS))
        )

    def _all_differ(self, share: float) -> bool:
        n_rows, counts = int(self._n_of_kind.sum()), self._sample.counts
        nearly_as_many = self._sample.n_distinct >= 0.9 * n_rows
        return n_rows >= FEWEST_IDS and nearly_as_many and np.mean(counts == 1) >= share

    def _numbers_the_rows(self) -> bool:
        """Amounts may all differ too, but not when they lie so close that some should meet."""
        if _ID_NAME.search(self.name):
            return self._all_differ(0.98)
        span = self._highest - self._lowest + 1
        return len(self._sample.keys) * self._n_present / (2 * span) >= 10 and self._all_differ(1)

    @property
    def numbers_things(self) -> bool:
        """Whether whole numbers seem to be given out in turn, as to customers."""
        n_distinct, span = self._sample.n_distinct, self._highest - self._lowest + 1
        packed = n_distinct >= max(MANY_CATEGORIES, span / 2) and not self._n_of_kind[FRACTION]
        return bool(self._n_of_kind[WHOLE] and (packed or _ID_NAME.search(self.name)))

    def usual(self, min_frequency: int) -> Usual:
        """Values are as often new as they came once, by Good and Turing."""
        n_present, n_distinct, counts = (
            self._n_present,
            self._sample.n_distinct,
            self._sample.counts,
        )
        n_rare = counts[counts < max(min_frequency, 2)].sum() * n_distinct / max(len(counts), 1)
        are_rare_ids = n_distinct >= FEWEST_IDS and n_present < INTEGER_REPEATS * n_distinct
        return Usual(
            gap_share=self._n_of_kind[GAP] / self._n_of_kind.sum(),
            new_share=min((n_rare + 1) / (n_present + 1), 1.0),
            turnover=1.0 if are_rare_ids else 0.5 * (n_distinct >= MANY_CATEGORIES),
        )


def holds_text(table: Table, name: str) -> bool:
    survey = Survey(name, "text", None, table)
    survey.add(Cells.read_by_arrow(table, table.find([name])[0], survey.notation))
    return survey.reads_as_text()


def _is_most(count: int, total: int) -> bool:
    return count >= MOST_OF * total or (total - count <= 2 and 2 * count > total)
