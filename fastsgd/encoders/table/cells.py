"""One column of one batch, read so that a value is the same whether it came typed or as text."""

import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from fastsgd._kernels.cells import read_numbers, read_texts
from fastsgd.encoders.table.frames import as_arrow
from fastsgd.io._arrow import PROBED_ROWS, coded_if_repeating, pa, pc
from fastsgd.io._table import Table, quoted

GAP, WHOLE, FRACTION, CODE, WORD = range(5)  # The kinds of _kernels/cells.h.
LARGEST_WHOLE = 2**53
NO_TEXT = pa.scalar("", pa.large_string())
_SPACES = " \t\n\v\f\r\xa0"


@dataclass
class Cells:
    """Where values repeat, each is read once, and rows point to them."""

    table: Table
    name: str
    values: Any  # Arrow numbers, or large strings without nulls.
    of_rows: np.ndarray | None  # Each row's place in `values`. None if that is its own number.
    declared_categorical: bool = False
    # Counts by the vectorizer that made them, so that fit_transform splits the words once.
    counted: dict[Any, Any] = field(default_factory=dict, init=False)

    @classmethod
    def read(cls, table: Table, position: int) -> "Cells":
        name = table.names[position]
        values, of_rows = as_arrow(table.columns[position], name), None
        declared = pa.types.is_dictionary(values.type) and table.places is None
        if declared and (len(values) <= PROBED_ROWS or not len(values.dictionary)):
            values = values.dictionary_decode()
        elif declared:  # Renumbered, since a dictionary may hold values that no row uses.
            used = values.indices.dictionary_encode(null_encoding="encode")
            values, of_rows = values.dictionary.take(used.dictionary), used.indices.to_numpy()
        elif pa.types.is_dictionary((values := coded_if_repeating(values)).type):
            values, of_rows = values.dictionary, values.indices.to_numpy()
        if pa.types.is_integer(values.type) and _too_long_for_floats(values):
            values = values.cast(pa.large_string())
        if pa.types.is_large_string(values.type):
            values = _composed(values.fill_null(NO_TEXT) if values.null_count else values)
        return cls(table, name, values, of_rows, declared)

    @classmethod
    def named(cls, table: Table, name: str) -> "Cells":
        return cls.read(table, table.find([name])[0])

    @property
    def is_text(self) -> bool:
        return pa.types.is_large_string(self.values.type)

    @cached_property
    def _read(self) -> tuple[np.ndarray, ...]:
        if self.is_text:
            return tuple(read_texts(self.values, ord(self.table.decimal)))
        numbers = np.asarray(self.values.to_numpy(zero_copy_only=False), np.float64)
        kinds, keys = read_numbers(numbers)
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
        return replace(self, values=pa.array(numbers))

    def as_written(self) -> "Cells":
        """A float32 0.1 is then the category 0.1, and not 0.100000001."""
        if not pa.types.is_float32(self.values.type):
            return self
        return replace(self, values=self.spellings(), table=replace(self.table, decimal="."))

    def texts(self) -> np.ndarray:
        """Each value as text, and a gap as none."""
        texts = (self.values if self.is_text else self.spellings()).to_numpy(zero_copy_only=False)
        texts[self.kinds == GAP] = ""
        return texts

    def spellings(self) -> Any:
        """The usual way to write each value, which has the same key when it is read back."""
        whole, fraction = self.kinds == WHOLE, self.kinds == FRACTION
        if self.is_text:
            spelt = pc.utf8_trim(self.values, _SPACES)
            if fraction.any():
                spelt = pc.if_else(fraction, pa.array(self.numbers).cast(spelt.type), spelt)
        else:
            spelt = self.values.cast(pa.large_string())
        if whole.any():
            integers = np.where(whole, self.numbers, 0).astype(np.int64)
            spelt = pc.if_else(whole, pa.array(integers).cast(spelt.type), spelt)
        gaps = self.kinds == GAP
        return pc.if_else(gaps, NO_TEXT, spelt) if gaps.any() else spelt

    def first(self, flagged: np.ndarray) -> str:
        """Names the first row whose value is flagged, and quotes the cell."""
        top = flagged[0 if self.of_rows is None else self.of_rows[0]]
        row = 0 if top else int(self.by_row(flagged).argmax())
        value = self.values[row if self.of_rows is None else self.of_rows[row]].as_py()
        return f"{quoted('' if value is None else str(value))} in {self.table.place(row)}"

    def refuse(self, flagged: np.ndarray, cause: str) -> NoReturn:
        raise ValueError(f"Column {quoted(self.name)} has {self.first(flagged)}, {cause}")


def numbers_of(spellings: Any) -> np.ndarray:
    return read_texts(spellings, ord("."))[1]


def keys_of(spellings: Any) -> np.ndarray:
    return read_texts(spellings, ord("."))[2]


def _composed(texts: Any) -> Any:
    """An accented letter is the same whether it is stored as one character or, as on a Mac, two."""
    if (plain := pc.string_is_ascii(texts)).false_count:
        accented = pc.invert(plain)
        given = texts.filter(accented).to_pylist()
        if (composed := [unicodedata.normalize("NFC", text) for text in given]) != given:
            return pc.replace_with_mask(texts, accented, pa.array(composed, texts.type))
    return texts


def _too_long_for_floats(integers: Any) -> bool:
    if integers.type.bit_width < 64:
        return False
    # As floats, 2^53 + 1 rounds down, so 2^53 counts too. A null is NaN.
    numbers = integers.to_numpy(zero_copy_only=False).astype(np.float64)
    return bool((np.abs(numbers) >= LARGEST_WHOLE).any())
