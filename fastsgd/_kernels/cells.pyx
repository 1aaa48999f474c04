"""Reads the cells of a table's column. `texts` is an Arrow large_string array without nulls."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastsgd._kernels.views cimport address

import numpy as np


cdef extern from "cells.h" namespace "cells" nogil:
    cdef cppclass Text:
        Text()
        Text(const char*, size_t)

    ctypedef struct Cell:
        uint8_t kind
        double number
        uint64_t key

    ctypedef struct Date:
        double seconds[3]
        char separator

    Cell of_number(double)
    Cell read_cell(Text, char)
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


def read_texts(texts, char decimal_mark):
    """The kind, number and key of each cell."""
    cdef Texts source = view_texts(texts)
    found = [np.empty(source.count, dtype) for dtype in (np.uint8, np.float64, np.uint64)]
    cdef uint8_t* kinds = <uint8_t*>address(found[0], True)
    cdef double* numbers = <double*>address(found[1], True)
    cdef uint64_t* keys = <uint64_t*>address(found[2], True)
    cdef int64_t i
    cdef Cell cell
    with nogil:
        for i in range(source.count):
            cell = read_cell(text_at(&source, i), decimal_mark)
            kinds[i], numbers[i], keys[i] = cell.kind, cell.number, cell.key
    return found


def read_numbers(numbers):
    """The kind and key of each float64."""
    cdef int64_t i, count = len(numbers)
    found = np.empty(count, np.uint8), np.empty(count, np.uint64)
    cdef const double* source = <const double*>address(numbers)
    cdef uint8_t* kinds = <uint8_t*>address(found[0], True)
    cdef uint64_t* keys = <uint64_t*>address(found[1], True)
    cdef Cell cell
    with nogil:
        for i in range(count):
            cell = of_number(source[i])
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


def measure_texts(texts):
    """2 x cells: the words, and the characters of scripts that leave no space between words."""
    cdef Texts source = view_texts(texts)
    found = np.empty((2, source.count), np.int64)
    cdef int64_t* counts = <int64_t*>address(found, True)
    cdef int64_t i
    with nogil:
        for i in range(source.count):
            counts[i] = count_words(text_at(&source, i))
            counts[source.count + i] = count_unspaced(text_at(&source, i))
    return found
