"""Reads the cells of a table's column. `texts` is an Arrow large_string array without nulls."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastsgd._kernels.views cimport address

import numpy as np


cdef extern from "cells.h" namespace "cells" nogil:
    cdef cppclass Text:
        Text()
        Text(const char*, size_t)

    cdef cppclass Notation:
        char decimal, thousands
        Text unit
        bint first_edition, by_spelling
        const uint64_t* gaps
        size_t n_gaps
        uint64_t gap_filter

    ctypedef struct Cell:
        uint8_t kind
        double number
        uint64_t key

    ctypedef struct Date:
        double seconds[3]
        char separator

    Cell of_number(double)
    Cell unless_gap(Cell, const Notation&)
    Cell read_cell(Text, const Notation&)
    double read_time_of_day(Text)
    bint is_ascii(Text)
    int64_t count_marked(Text)
    Date read_date(Text)
    int64_t count_words(Text)
    int64_t count_unspaced(Text)


cdef struct Texts:
    const int64_t* offsets
    const char* characters
    int64_t count


cdef Texts view_texts(object texts) except *:
    if not len(texts):
        return Texts(NULL, NULL, 0)
    _, offsets, characters = texts.buffers()
    return Texts(
        <const int64_t*>address(offsets) + <int64_t>texts.offset,
        <const char*>address(characters),
        len(texts),
    )


cdef inline Text text_at(const Texts* texts, int64_t i) noexcept nogil:
    return Text(texts.characters + texts.offsets[i], texts.offsets[i + 1] - texts.offsets[i])


cdef void set_gaps(Notation* notation, object gaps) except *:
    notation.gaps, notation.n_gaps = <const uint64_t*>address(gaps), len(gaps)
    cdef size_t k
    for k in range(notation.n_gaps):
        notation.gap_filter |= (<uint64_t>1) << (notation.gaps[k] >> 58)


def read_texts(texts, written, gaps):
    """The kind, number and key of each cell. `gaps` are the keys that mean a gap."""
    cdef Notation notation
    cdef bytes unit = written.unit.encode()
    notation.decimal, notation.thousands = ord(written.decimal), ord(written.thousands or "\0")
    notation.first_edition, notation.by_spelling = written.first_edition, written.by_spelling
    notation.unit = Text(unit, len(unit))
    set_gaps(&notation, gaps)
    cdef Texts source = view_texts(texts)
    found = [np.empty(source.count, dtype) for dtype in (np.uint8, np.float64, np.uint64)]
    cdef uint8_t* kinds = <uint8_t*>address(found[0], True)
    cdef double* numbers = <double*>address(found[1], True)
    cdef uint64_t* keys = <uint64_t*>address(found[2], True)
    cdef int64_t i
    cdef Cell cell
    with nogil:
        for i in range(source.count):
            cell = read_cell(text_at(&source, i), notation)
            kinds[i], numbers[i], keys[i] = cell.kind, cell.number, cell.key
    return found


def read_numbers(numbers, gaps):
    """The kind and key of each float64."""
    cdef Notation notation
    set_gaps(&notation, gaps)
    cdef int64_t i, count = len(numbers)
    found = np.empty(count, np.uint8), np.empty(count, np.uint64)
    cdef const double* source = <const double*>address(numbers)
    cdef uint8_t* kinds = <uint8_t*>address(found[0], True)
    cdef uint64_t* keys = <uint64_t*>address(found[1], True)
    cdef Cell cell
    with nogil:
        for i in range(count):
            cell = unless_gap(of_number(source[i]), notation)
            kinds[i], keys[i] = cell.kind, cell.key
    return found


def read_dates(texts):
    """Seconds since 1970 (3 x cells: year, day and month first), and each cell's separator."""
    cdef Texts source = view_texts(texts)
    found = np.empty((3, source.count)), np.empty(source.count, np.uint8)
    cdef double* seconds = <double*>address(found[0], True)
    cdef char* separators = <char*>address(found[1], True)
    cdef int64_t i, order
    cdef Date date
    with nogil:
        for i in range(source.count):
            date = read_date(text_at(&source, i))
            separators[i] = date.separator
            for order in range(3):
                seconds[order * source.count + i] = date.seconds[order]
    return found


def read_times(texts):
    """Seconds since midnight, and NaN for a cell that is no time of day."""
    cdef Texts source = view_texts(texts)
    found = np.empty(source.count)
    cdef double* seconds = <double*>address(found, True)
    cdef int64_t i
    with nogil:
        for i in range(source.count):
            seconds[i] = read_time_of_day(text_at(&source, i))
    return found


def measure_texts(texts):
    """3 x cells: the words, and the characters of scripts without spaces, and with marks."""
    cdef Texts source = view_texts(texts)
    found = np.zeros((3, source.count), np.int64)
    cdef int64_t* counts = <int64_t*>address(found, True)
    cdef int64_t i
    cdef Text text
    with nogil:
        for i in range(source.count):
            text = text_at(&source, i)
            counts[i] = count_words(text)
            if not is_ascii(text):
                counts[source.count + i] = count_unspaced(text)
                counts[2 * source.count + i] = count_marked(text)
    return found
