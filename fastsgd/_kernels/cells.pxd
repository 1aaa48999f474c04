# What table_rows.pyx shares with cells.pyx.

from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef extern from "cells.h" namespace "cells" nogil:
    enum:
        GAP, WHOLE, FRACTION, TRUTH, CODE, WORD

    cdef cppclass Text:
        Text()
        Text(const char*, size_t)
        const char* data()

    cdef cppclass Notation:
        char decimal, thousands
        Text unit
        bint first_edition, by_spelling
        const uint64_t* gaps
        size_t n_gaps
        uint64_t gap_filter


cdef enum:
    # Of fewer values or rows, a loop keeps the GIL: getting it back can take far longer.
    LONG_LOOP = 256


cdef struct Texts:  # With neither offsets nor a list, the cells are numbers.
    const int64_t* offsets
    const char* characters
    const Text* listed  # One without data stands for a number.


cdef class Reading:
    cdef readonly int64_t count
    cdef readonly uint8_t highest
    cdef readonly bint is_text
    cdef uint8_t* kind
    cdef double* number
    cdef uint64_t* key
    cdef Texts texts
    cdef bytearray storage
    cdef object owner  # Of the texts.


cdef class Reader:
    cdef Notation notation
    cdef Reader with_unit
    cdef int role
    cdef int[3] orders
    cdef object owned

    cpdef Reading read(self, values)
    cpdef Reading prepared(self, Reading written)
    cdef void _read(self, Reading found) noexcept nogil
    cdef void _prepare(self, Reading written, Reading found) noexcept nogil
