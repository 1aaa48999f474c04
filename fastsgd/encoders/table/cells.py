"""One column of one batch, read so that a value is the same whether it came typed or as text.

A list of plain Python values needs no pyarrow, so `arrays` is imported only for other columns.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np

from fastsgd._kernels.cells import Reader, Reading, distinct_objects
from fastsgd.encoders.analyzer import iterate
from fastsgd.encoders.table.frames import Declared
from fastsgd.encoders.table.lists import LONG_LIST, TypedDate, as_list
from fastsgd.io._table import Table, quoted

if TYPE_CHECKING:
    import pyarrow as pa

    from fastsgd.encoders.term_counts import TextRows

GAP, WHOLE, FRACTION, TRUTH, CODE, WORD = range(6)  # The kinds of _kernels/cells.h.
USUAL_GAPS = (
    "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NAN", "NaT", "null", "NULL", "Null",
    "None",
)  # fmt: skip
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


@dataclass(eq=False, repr=False)
class Cells:
    """Where values repeat, each is read once, and rows point to them."""

    table: Table
    name: str
    values: "pa.Array | list[object]"  # Numbers, large strings without nulls, or plain values.
    of_rows: np.ndarray | None  # Each row's place in `values`. None if that is its own number.
    notation: Notation
    reading: Reading
    declared: Declared = ""
    threads: int = 1  # For splitting its words.
    counted: "TextRows | None" = field(default=None, init=False)  # So that a fit splits them once.

    @classmethod
    def read(cls, table: Table, position: int, notation: Notation, threads: int = 1) -> "Cells":
        """The marks of decimals and thousands are the table's, and there is no unit."""
        values = as_list(table.columns[position], notation.first_edition)
        own, of_rows = Notation(*notation[:3], table.dialect.decimal, table.dialect.thousands), None
        if values is not None and len(values) > LONG_LIST:
            values, of_rows = distinct_objects(values, LONG_LIST) or (values, None)
        if values is None or (reading := reader_of(own).read(values)) is None:
            return cls.read_by_arrow(table, position, notation, threads)
        return cls(table, table.names[position], values, of_rows, own, reading, threads=threads)

    @classmethod
    def read_by_arrow(
        cls, table: Table, position: int, notation: Notation, threads: int = 1
    ) -> "Cells":
        """The same, but `values` is an Arrow array, whatever the column."""
        from fastsgd.encoders.table.arrays import distinct_values

        name, dialect = table.names[position], table.dialect
        values, of_rows, declared = distinct_values(table, position, notation.first_edition)
        marks = (dialect.decimal, dialect.thousands) if declared != "numbers" else (".", None)
        notation = Notation(*notation[:3], *marks)
        return cls(
            table, name, values, of_rows, notation, _read(values, notation), declared, threads
        )

    @classmethod
    def named(cls, table: Table, name: str, missing: tuple[str, ...] = USUAL_GAPS) -> "Cells":
        return cls.read(table, table.find([name])[0], Notation(missing))

    @property
    def is_text(self) -> bool:
        return self.reading.is_text

    @property
    def kinds(self) -> np.ndarray:
        return self.reading.kinds

    @property
    def numbers(self) -> np.ndarray:
        """NaN for a gap or a word."""
        return self.reading.numbers

    @property
    def keys(self) -> np.ndarray:
        """Hashes that are equal within a category: even for numbers, and odd for the rest."""
        return self.reading.keys

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows that hold each value."""
        if self.of_rows is None:
            return np.ones(len(self.values), np.int64)
        return np.bincount(self.of_rows, minlength=len(self.values))

    @cached_property
    def arrow(self) -> "pa.Array":
        """The values, and those of a list as text."""
        from fastsgd.io._arrow import from_strings

        is_list, texts = isinstance(self.values, list), map(self.written, range(len(self.values)))
        return from_strings(map(_composed, texts)) if is_list else self.values

    def are_typed_dates(self) -> np.ndarray:
        """Which values came as dates, and not as text."""
        if isinstance(self.values, list):
            return np.array([type(value) is TypedDate for value in self.values], bool)
        return np.full(len(self.values), self.declared == "times")

    def by_row(self, by_value: np.ndarray) -> np.ndarray:
        return by_value if self.of_rows is None else by_value[self.of_rows]

    def holding(self, reading: Reading) -> "Cells":
        """The same cells, read as the numbers of a role."""
        return self if reading is self.reading else replace(self, reading=reading)

    def settled(self, notation: Notation) -> "Cells":
        """Under a column's notation, but for its marks and its unit."""
        own = Notation(*notation[:3], *self.notation[3:])
        if own == self.notation:
            return self
        # Spelling matters only to text that reads as a number.
        if own[:2] == self.notation[:2] and (not self.is_text or (self.keys & np.uint64(1)).all()):
            return replace(self, notation=own)
        return replace(self, notation=own, reading=_read(self.values, own))

    def as_written(self) -> "Cells":
        """A float32 0.1 is then the category 0.1, and not 0.100000001."""
        is_single = not isinstance(self.values, list) and str(self.values.type) == "float"
        return self.as_text() if is_single else self

    def as_text(self) -> "Cells":
        if self.is_text:
            return self
        values, notation = self.spellings(), Notation(*self.notation[:3])
        if isinstance(self.values, list):  # Its texts stay as they are.
            pairs = zip(self.values, values.to_pylist(), strict=True)
            values = [cell if isinstance(cell, str) else spelt for cell, spelt in pairs]
        return replace(self, values=values, notation=notation, reading=_read(values, notation))

    def texts(self) -> Iterator[str]:
        """Each value as text, and a gap as an empty one. Only a few are in memory at a time."""
        values = self.as_text().values
        texts = map(_composed, map(str, values)) if isinstance(values, list) else iterate(values)
        return (text if kind else "" for text, kind in zip(texts, self.kinds.tolist(), strict=True))

    def spellings(self) -> "pa.Array":
        """The usual way to write each value, which has the same key when it is read back."""
        from fastsgd.encoders.table.arrays import spelt_usually

        kinds = self.kinds
        flags = kinds == GAP, kinds == WHOLE, kinds == FRACTION, kinds == CODE
        return spelt_usually(self.arrow, self.numbers, *flags, self.notation.decimal)

    def matching(self, pattern: str, among: np.ndarray) -> np.ndarray:
        """For a pattern of short cells with digits, which matters only if many match it.

        Of many values in Arrow, a probe spares other columns the time.
        """
        places, found = np.flatnonzero(among), np.zeros(len(among), bool)
        step = 1 if isinstance(self.values, list) else len(places) // _PROBED_VALUES + 1
        for place in places[::step].tolist():
            if len(text := self.written(place)) <= _LONGEST_PROBED and re.search(r"\d", text):
                found[place] = bool(re.search(pattern, text, re.ASCII))
            if found[place] and step > 1:
                from fastsgd.io._arrow import pc, to_numpy

                return among & to_numpy(pc.match_substring_regex(self.arrow, pattern))
        return found

    def first(self, flagged: np.ndarray) -> Example:
        """The first row whose value is flagged."""
        top = flagged[0 if self.of_rows is None else self.of_rows[0]]
        return self.example(0 if top else int(self.by_row(flagged).argmax()))

    def written(self, place: int) -> str:
        """One of the values."""
        value = self.values[place] if isinstance(self.values, list) else self.values[place].as_py()
        return "" if value is None or value != value else str(value)

    def example(self, row: int) -> Example:
        place = row if self.of_rows is None else self.of_rows[row]
        return Example(self.written(place), self.table.place(row))

    def refuse(self, flagged: np.ndarray, cause: str) -> NoReturn:
        raise ValueError(f"Column {quoted(self.name)} has {self.first(flagged)}, {cause}")


@lru_cache(maxsize=256)
def reader_of(
    notation: Notation,
    role: str = "",
    with_unit: Notation | None = None,
    date_orders: tuple[int, ...] = (-1, -1, -1),
) -> Reader:
    gaps = np.empty(0, np.uint64)
    if notation.missing:
        gaps = read_cells(notation.missing, notation._replace(missing=())).keys
    return Reader(notation, gaps, role, with_unit and reader_of(with_unit), date_orders)


def read_cells(texts: "Sequence[str] | pa.Array | np.ndarray", notation: Notation) -> Reading:
    """Of texts, or of float64."""
    return read_by(reader_of(notation), list(texts) if isinstance(texts, tuple) else texts)


def read_by(reader: Reader, values: object) -> Reading:
    """For values that are known to be of a type that it takes."""
    reading = reader.read(values)
    assert reading is not None
    return reading


def stored_notation(notation: Notation) -> Notation:
    """That by which `spellings` are read back."""
    return Notation((), notation.first_edition, notation.by_spelling)


def _read(values: "pa.Array | list[object]", notation: Notation) -> Reading:
    if isinstance(values, list):
        return read_by(reader_of(notation), values)
    from fastsgd.encoders.table.arrays import readable

    return read_by(reader_of(notation), readable(values))


def _composed(text: str) -> str:
    """As the kernel reads it."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).encode(errors="replace").decode()
