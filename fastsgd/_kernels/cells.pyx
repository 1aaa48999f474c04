"""Reads the cells of a table's column.

Texts are an Arrow large_string array without nulls, or a pair of its offsets and its UTF-8.
"""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport NAN, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fastsgd._kernels.views cimport address

from collections.abc import Mapping
from unicodedata import normalize

import numpy as np


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object)


cdef extern from "cells.h" namespace "cells" nogil:
    ctypedef struct Cell:
        uint8_t kind
        double number
        uint64_t key

    ctypedef struct Date:
        double seconds[3]
        char separator

    const uint64_t LARGEST_WHOLE
    Cell of_number(double)
    Cell unless_gap(Cell, const Notation&)
    Cell read_cell(Text, const Notation&)
    double read_time_of_day(Text)
    bint is_ascii(Text)
    int64_t count_marked(Text)
    Date read_date(Text)
    double in_known_order(Date, const int*)
    int64_t count_words(Text)
    int64_t count_unspaced(Text)


cdef enum:
    AS_WRITTEN, AS_NUMBERS, AS_DATES, AS_TIMES

cdef dict ROLES = {"numeric": AS_NUMBERS, "integer": AS_NUMBERS, "date": AS_DATES, "time": AS_TIMES}
cdef object ndarray = np.ndarray, integer = np.integer, duration = np.timedelta64, truth = np.bool_


cdef inline Text text_at(const Texts* texts, int64_t i) noexcept nogil:
    if texts.offsets:
        return Text(texts.characters + texts.offsets[i], texts.offsets[i + 1] - texts.offsets[i])
    return texts.listed[i] if texts.listed else Text()


cdef class Reading:
    """The kind, number and key of each cell, and the highest of the kinds.

    `is_text` says that all but the gaps came as text.
    """

    @property
    def kinds(self):
        return np.frombuffer(self.storage, np.uint8, self.count, len(self.storage) - self.count)

    @property
    def numbers(self):
        return np.frombuffer(self.storage, np.float64, self.count)

    @property
    def keys(self):
        return np.frombuffer(self.storage, np.uint64, self.count, 8 * self.count)

    def dates(self):
        """Seconds since 1970 (3 x cells: year, day and month first), and each cell's separator."""
        found = np.empty((3, self.count)), np.empty(self.count, np.uint8)
        cdef double* seconds = <double*>address(found[0], True)
        cdef char* separators = <char*>address(found[1], True)
        cdef int64_t i, order
        cdef Date date
        with nogil:
            for i in range(self.count):
                date = read_date(text_at(&self.texts, i))
                separators[i] = date.separator
                for order in range(3):
                    seconds[order * self.count + i] = date.seconds[order]
        return found

    def measures(self):
        """3 x cells: the words, and the characters of scripts without spaces, and with marks."""
        found = np.zeros((3, self.count), np.int64)
        cdef int64_t* counts = <int64_t*>address(found, True)
        cdef int64_t i
        cdef Text text
        with nogil:
            for i in range(self.count):
                text = text_at(&self.texts, i)
                counts[i] = count_words(text)
                if not is_ascii(text):
                    counts[self.count + i] = count_unspaced(text)
                    counts[2 * self.count + i] = count_marked(text)
        return found


cdef Reading new_reading(int64_t count, object owner, bint listed=False):
    """One allocation, since a single row has one for each of its columns."""
    cdef Reading found = Reading.__new__(Reading)
    cdef int64_t size = count * (16 + listed * sizeof(Text))
    found.count, found.owner = count, owner
    found.storage = PyByteArray_FromStringAndSize(NULL, size + count)
    cdef char* start = PyByteArray_AS_STRING(found.storage)
    found.number, found.key = <double*>start, <uint64_t*>start + count
    found.kind = <uint8_t*>start + size
    found.texts.listed = <const Text*>(start + 16 * count) if listed else NULL
    return found


cdef Reading of_texts(object offsets, object characters, int64_t first, int64_t count):
    cdef Reading found = new_reading(count, (offsets, characters))
    found.is_text = True
    if count:
        found.texts.offsets = <const int64_t*>address(offsets) + first
        found.texts.characters = <const char*>address(characters)
    return found


cdef Reading of_objects(list cells, bint first_edition):
    """Each is taken as Arrow would take it. None if one is of another type than JSON has."""
    cells = cells[:]  # It keeps the texts alive, whatever becomes of the caller's list.
    cdef Reading found = new_reading(len(cells), cells, True)
    cdef Text* texts = <Text*>found.texts.listed
    cdef Py_ssize_t i, size
    cdef const char* characters
    cdef long long whole
    cdef int overflow
    found.is_text = True
    for i in range(found.count):
        cell, texts[i] = cells[i], Text()
        if isinstance(cell, str):
            if not PyUnicode_IS_ASCII(cell):
                cells[i] = cell = normalize("NFC", cell).encode(errors="replace")
                texts[i] = Text(<bytes>cell, len(<bytes>cell))
                continue
        elif cell is None or isinstance(cell, float):
            found.number[i] = NAN if cell is None else <double>cell
            found.is_text &= isnan(found.number[i])
            continue
        elif cell is True or cell is False or type(cell) is truth:
            if first_edition:  # It let Arrow make 1 of a True among numbers.
                return None
            cell, found.is_text = "true" if cell else "false", False
        elif isinstance(cell, int) or (isinstance(cell, integer) and type(cell) is not duration):
            whole, found.is_text = PyLong_AsLongLongAndOverflow(cell, &overflow), False
            if not overflow and -<long long>LARGEST_WHOLE < whole < <long long>LARGEST_WHOLE:
                found.number[i] = whole
                continue
            cells[i] = cell = str(int(cell))
        else:
            return None
        characters = PyUnicode_AsUTF8AndSize(cell, &size)
        texts[i] = Text(characters, size)
    return found


cdef inline void put(Reading found, int64_t i, Cell cell) noexcept nogil:
    found.kind[i], found.number[i], found.key[i] = cell.kind, cell.number, cell.key


cdef inline uint8_t highest_of(const uint8_t* kinds, int64_t count) noexcept nogil:
    cdef uint8_t highest = GAP
    cdef int64_t i
    for i in range(count):
        highest = max(highest, kinds[i])
    return highest


cdef class Reader:
    """Reads cells by a notation, in which the keys `gaps` mean a gap. Threads may share it.

    `prepared` reads by the rest. `orders` has the order of the dates that -, / and . separate,
    or -1.
    """

    def __init__(self, written, gaps, role="", Reader with_unit=None, orders=(-1, -1, -1)):
        cdef bytes unit = written.unit.encode()
        cdef Notation* own = &self.notation
        own.decimal, own.thousands = ord(written.decimal), ord(written.thousands or "\0")
        own.first_edition, own.by_spelling = written.first_edition, written.by_spelling
        own.unit, self.owned = Text(unit, len(unit)), (unit, gaps)
        own.gaps, own.n_gaps = <const uint64_t*>address(gaps), len(gaps)
        cdef size_t k
        for k in range(own.n_gaps):
            own.gap_filter |= (<uint64_t>1) << (own.gaps[k] >> 58)
        self.role, self.with_unit, self.orders = ROLES.get(role, AS_WRITTEN), with_unit, orders

    cpdef Reading read(self, values):
        """Of texts, of a float64 array, or of a list. None if that holds unusual objects."""
        cdef Reading found
        if isinstance(values, list):
            found = of_objects(<list>values, self.notation.first_edition)
            if found is None:
                return None
        elif isinstance(values, ndarray):
            found = new_reading(len(values), None)
            if found.count:
                memcpy(found.number, address(values), 8 * found.count)
        elif isinstance(values, tuple):
            found = of_texts(values[0], values[1], 0, len(values[0]) - 1)
        else:
            _, offsets, characters = values.buffers()
            found = of_texts(offsets, characters, values.offset, len(values))
        if found.count < LONG_LOOP:
            self._read(found)
        else:
            with nogil:
                self._read(found)
        return found

    cdef void _read(self, Reading found) noexcept nogil:
        cdef int64_t i
        cdef Text text
        for i in range(found.count):
            text = text_at(&found.texts, i)
            if found.texts.offsets or text.data():
                put(found, i, read_cell(text, self.notation))
            else:
                put(found, i, unless_gap(of_number(found.number[i]), self.notation))
        found.highest = highest_of(found.kind, found.count)

    cpdef Reading prepared(self, Reading written):
        """As the numbers of its role: 07 is 7, and a date is seconds. What is none is a WORD."""
        if self.role == AS_WRITTEN or (self.role == AS_NUMBERS and written.highest < TRUTH):
            return written
        cdef Reading found = new_reading(written.count, written)
        found.texts, found.is_text = written.texts, written.is_text
        if found.count < LONG_LOOP:
            self._prepare(written, found)
        else:
            with nogil:
                self._prepare(written, found)
        return found

    cdef void _prepare(self, Reading written, Reading found) noexcept nogil:
        cdef int64_t i
        cdef double number
        cdef Text text
        for i in range(found.count):
            number, text = written.number[i], text_at(&found.texts, i)
            if written.kind[i] == GAP:
                pass
            elif self.role == AS_DATES:
                number = in_known_order(read_date(text), self.orders)
            elif self.role == AS_TIMES:
                number = read_time_of_day(text)
            elif written.kind[i] == WORD and self.with_unit is not None:
                number = read_cell(text, self.with_unit.notation).number
            put(found, i, of_number(number))
            if isnan(number) and written.kind[i] != GAP:
                found.kind[i] = WORD
        found.highest = highest_of(found.kind, found.count)


def columns_of_rows(rows):
    """The names in a list of mappings, and a list of the cells of each. None for any other list."""
    cdef dict columns = {}
    cdef Py_ssize_t k, count = len(rows)
    for k, row in enumerate(rows[:]):
        if not (isinstance(row, dict) or isinstance(row, Mapping)):
            return None
        for name, cell in row.items():
            column = columns.get(name)
            if column is None:
                column = columns[name] = [None] * count
            (<list>column)[k] = cell
    return list(columns), list(columns.values())


def distinct_objects(list cells, int64_t n_probed):
    """The different cells, and each row's place among them. None if the first hardly repeat."""
    cdef int64_t row, count = len(cells)
    cdef list values = []
    cdef dict places = {}
    of_rows = np.empty(count, np.int32)
    cdef int32_t* found = <int32_t*>address(of_rows, True)
    for row in range(count):
        cell = cells[row]
        kind = type(cell)
        if not (kind is str or kind is int or kind is float or kind is bool or cell is None):
            return None
        if row == n_probed and len(values) > 0.9 * n_probed:
            return None
        place = places.get(cell)
        if place is None or type(values[<Py_ssize_t>place]) is not kind:  # To Python, True is 1.
            place = places[cell] = len(values)
            values.append(cell)
        found[row] = place
    return values, of_rows


def distinct_integers(const int64_t[::1] cells):
    """The same, without hashing. None unless they lie close together."""
    cdef int64_t row, low = cells[0], high = cells[0], count = len(cells)
    with nogil:
        for row in range(count):
            low, high = min(low, cells[row]), max(high, cells[row])
    if <uint64_t>high - <uint64_t>low > <uint64_t>min(count // 2, 1 << 18):
        return None
    size = high - low + 1
    values, places = np.empty(size, np.int64), np.full(size, -1, np.int32)
    of_rows = np.empty(count, np.int32)
    cdef int64_t* value = <int64_t*>address(values, True)
    cdef int32_t* place = <int32_t*>address(places, True)
    cdef int32_t* found = <int32_t*>address(of_rows, True)
    cdef int32_t n_values = 0
    with nogil:
        for row in range(count):
            if place[cells[row] - low] < 0:
                place[cells[row] - low], value[n_values] = n_values, cells[row]
                n_values += 1
            found[row] = place[cells[row] - low]
    return values[:n_values], of_rows
