"""One column of one batch, read so that a value is the same whether it came typed or as text."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np

from fastsgd._kernels.cells import read_numbers, read_texts
from fastsgd.encoders.table.arrays import Declared, as_arrow
from fastsgd.io._arrow import PROBED_ROWS, coded_if_repeating, pa, pc
from fastsgd.io._table import Table, quoted

if TYPE_CHECKING:
    from fastsgd.encoders.term_counts import TextRows

GAP, WHOLE, FRACTION, TRUTH, CODE, WORD = range(6)  # The kinds of _kernels/cells.h.
LARGEST_WHOLE = 2**53
NO_TEXT = pa.scalar("", pa.large_string())
USUAL_GAPS = (
    "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NAN", "NaT", "null", "NULL", "Null",
    "None",
)  # fmt: skip
SPACES = " \t\n\v\f\r\xa0"
# For patterns that both Python and Arrow read. Any character beyond ASCII counts as a letter, since
# Arrow takes far longer to compile a class of Unicode's than to read a small table.
LETTER = r"[^\x00-@\[-`{-\x7f]"
_PROBED_VALUES = 64
_LONGEST_PROBED = 80


class Notation(NamedTuple):
    """The rules by which a column's cells are read."""

    missing: tuple[str, ...] = USUAL_GAPS  # The words that mean a gap, as an empty cell does.
    # Those of version 0.2, which an encoder of that time keeps. True is a word and not 1, and
    # typed cells count as Arrow or Python writes them.
    first_edition: bool = False
    by_spelling: bool = False  # Whether 3.10 and 1E3 are codes, and not 3.1 and 1000.
    decimal: str = "."
    thousands: str | None = None
    unit: str = ""  # That may stand before or after a number.


class Example(NamedTuple):
    """A cell for a message."""

    text: str
    place: str

    def __str__(self) -> str:
        return f"{quoted(self.text)} in {self.place}"


@dataclass
class Cells:
    """Where values repeat, each is read once, and rows point to them."""

    table: Table
    name: str
    values: pa.Array  # Numbers, or large strings without nulls.
    of_rows: np.ndarray | None  # Each row's place in `values`. None if that is its own number.
    notation: Notation
    declared: Declared = ""
    written: "Cells | None" = None  # Those that these numbers were read from.
    threads: int = 1  # For splitting its words.
    counted: "TextRows | None" = field(default=None, init=False)  # So that a fit splits them once.

    @classmethod
    def read(cls, table: Table, position: int, notation: Notation, threads: int = 1) -> "Cells":
        """The marks of decimals and thousands are the table's, and there is no unit."""
        name, dialect, of_rows = table.names[position], table.dialect, None
        values, declared = as_arrow(table.columns[position], name, dialect, notation.first_edition)
        coded = pa.types.is_dictionary(values.type)
        if table.places is not None:  # A file's column may have been coded only to save room.
            declared = "" if declared == "categories" else declared
            declared = "categories" if name in table.categories else declared
        if coded and (len(values) <= PROBED_ROWS or not len(values.dictionary)):
            values = values.dictionary_decode()
        elif coded:  # Renumbered, since a dictionary may hold values that no row uses.
            used = values.indices.dictionary_encode(null_encoding="encode")
            values, of_rows = values.dictionary.take(used.dictionary), used.indices.to_numpy()
        elif pa.types.is_dictionary((values := coded_if_repeating(values)).type):
            values, of_rows = values.dictionary, values.indices.to_numpy()
        marks = (dialect.decimal, dialect.thousands) if declared != "numbers" else (".", None)
        if pa.types.is_integer(values.type) and _too_long_for_floats(values):
            values = values.cast(pa.large_string())
        if pa.types.is_large_string(values.type):
            values = _composed(values.fill_null(NO_TEXT) if values.null_count else values)
        notation = Notation(*notation[:3], *marks)
        return cls(table, name, values, of_rows, notation, declared, threads=threads)

    @classmethod
    def named(cls, table: Table, name: str, missing: tuple[str, ...] = USUAL_GAPS) -> "Cells":
        return cls.read(table, table.find([name])[0], Notation(missing))

    @property
    def is_text(self) -> bool:
        return pa.types.is_large_string(self.values.type)

    @cached_property
    def _read(self) -> tuple[np.ndarray, ...]:
        if self.is_text:
            return tuple(read_cells(self.values, self.notation))
        numbers = np.asarray(self.values.to_numpy(zero_copy_only=False), np.float64)
        kinds, keys = read_numbers(numbers, _keys_of_gaps(self.notation))
        if self.notation.missing not in ((), USUAL_GAPS):  # Such as -999.
            numbers = np.where(kinds == GAP, np.nan, numbers)
        return kinds, numbers, keys

    @property
    def kinds(self) -> np.ndarray:
        return self._read[0]

    @property
    def numbers(self) -> np.ndarray:
        """NaN for a gap or a word."""
        return self._read[1]

    @property
    def keys(self) -> np.ndarray:
        """Hashes that are equal within a category: even for numbers, and odd for the rest."""
        return self._read[2]

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows that hold each value."""
        if self.of_rows is None:
            return np.ones(len(self.values), np.int64)
        return np.bincount(self.of_rows, minlength=len(self.values))

    def by_row(self, by_value: np.ndarray) -> np.ndarray:
        return by_value if self.of_rows is None else by_value[self.of_rows]

    def holding(self, numbers: np.ndarray) -> "Cells":
        return replace(self, values=pa.array(numbers), notation=Notation(()), written=self)

    def in_rows(self, table: Table, of_rows: np.ndarray) -> "Cells":
        """The same values, for other rows."""
        cells = replace(self, table=table, of_rows=of_rows)
        vars(cells)["_read"] = self._read
        return cells

    def settled(self, notation: Notation) -> "Cells":
        """Under a column's notation, but for its marks and its unit."""
        own = Notation(*notation[:3], *self.notation[3:])
        if own == self.notation:
            return self
        cells = replace(self, notation=own)
        # Spelling matters only to text that reads as a number.
        if own[:2] == self.notation[:2] and (not self.is_text or (self.keys & np.uint64(1)).all()):
            vars(cells)["_read"] = self._read
        return cells

    def as_written(self) -> "Cells":
        """A float32 0.1 is then the category 0.1, and not 0.100000001."""
        if not pa.types.is_float32(self.values.type):
            return self
        return replace(self, values=self.spellings(), notation=Notation(*self.notation[:3]))

    def texts(self) -> np.ndarray:
        """Each value as text, and a gap as none."""
        texts = (self.values if self.is_text else self.spellings()).to_numpy(zero_copy_only=False)
        texts[self.kinds == GAP] = ""
        return texts

    def spellings(self) -> pa.Array:
        """The usual way to write each value, which has the same key when it is read back."""
        whole, fraction = self.kinds == WHOLE, self.kinds == FRACTION
        if self.is_text:
            spelt = pc.utf8_trim(self.values, SPACES)
            if fraction.any():
                spelt = pc.if_else(fraction, pa.array(self.numbers).cast(spelt.type), spelt)
            if (codes := self.kinds == CODE).any():
                spelt = pc.if_else(codes, _with_a_point(spelt, self.notation.decimal), spelt)
        else:
            spelt = self.values.cast(pa.large_string())
        if whole.any():
            integers = np.where(whole, self.numbers, 0).astype(np.int64)
            spelt = pc.if_else(whole, pa.array(integers).cast(spelt.type), spelt)
        gaps = self.kinds == GAP
        return pc.if_else(gaps, NO_TEXT, spelt) if gaps.any() else spelt

    def matching(self, pattern: str, among: np.ndarray) -> np.ndarray:
        """For a pattern of short cells with digits, which matters only if many match it.

        A probe spares other columns the time.
        """
        places = np.flatnonzero(among)
        probe = self.values.take(places[:: len(places) // _PROBED_VALUES + 1]).to_pylist()
        short = (
            text for text in probe if len(text) <= _LONGEST_PROBED and re.search("[0-9]", text)
        )
        if not any(re.search(pattern, text, re.ASCII) for text in short):
            return np.zeros(len(among), bool)
        return among & np.asarray(pc.match_substring_regex(self.values, pattern))

    def first(self, flagged: np.ndarray) -> Example:
        """The first row whose value is flagged."""
        top = flagged[0 if self.of_rows is None else self.of_rows[0]]
        return self.example(0 if top else int(self.by_row(flagged).argmax()))

    def example(self, row: int) -> Example:
        values = (self.written or self).values
        value = values[row if self.of_rows is None else self.of_rows[row]].as_py()
        return Example("" if value is None else str(value), self.table.place(row))

    def refuse(self, flagged: np.ndarray, cause: str) -> NoReturn:
        raise ValueError(f"Column {quoted(self.name)} has {self.first(flagged)}, {cause}")


def read_cells(texts: pa.Array, notation: Notation) -> list[np.ndarray]:
    """Their kinds, numbers and keys."""
    return read_texts(texts, notation, _keys_of_gaps(notation))


def read_words(words: list[str] | tuple[str, ...], notation: Notation) -> list[np.ndarray]:
    return read_cells(pa.array(words, pa.large_string()), notation)


def stored_notation(notation: Notation) -> Notation:
    """That by which `spellings` are read back."""
    return Notation((), notation.first_edition, notation.by_spelling)


@lru_cache(maxsize=256)
def _keys_of_gaps(notation: Notation) -> np.ndarray:
    if not notation.missing:
        return np.empty(0, np.uint64)
    words = [unicodedata.normalize("NFC", word) for word in notation.missing]
    return read_words(words, notation._replace(missing=()))[2]


def _with_a_point(numbers: pa.Array, decimal: str) -> pa.Array:
    signed = pc.replace_substring_regex(numbers, r"^[(\x{2212}]", "-")
    return pc.replace_substring(
        pc.replace_substring_regex(signed, rf"[^-+\deE{decimal}]", ""), decimal, "."
    )


def _composed(texts: pa.Array) -> pa.Array:
    """An accented letter is the same whether it is stored as one character or, as on a Mac, two."""
    if (plain := pc.string_is_ascii(texts)).false_count:
        accented = pc.invert(plain)
        given = texts.filter(accented).to_pylist()
        if (composed := [unicodedata.normalize("NFC", text) for text in given]) != given:
            return pc.replace_with_mask(texts, accented, pa.array(composed, texts.type))
    return texts


def _too_long_for_floats(integers: pa.Array) -> bool:
    if integers.type.bit_width < 64:
        return False
    # As floats, 2^53 + 1 rounds down, so 2^53 counts too. A null is NaN.
    numbers = integers.to_numpy(zero_copy_only=False).astype(np.float64)
    return bool((np.abs(numbers) >= LARGEST_WHOLE).any())
