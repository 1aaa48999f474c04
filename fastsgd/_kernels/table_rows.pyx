"""Puts the entries that a table's features give for distinct cells together into CSR rows."""

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from fastsgd._kernels.views cimport address


cdef struct Part:
    const int32_t* cells  # Of each row. NULL if row i has cell i.
    const int64_t* offsets  # Of each cell's entries. NULL if cell i has entry i alone.
    const int32_t* columns  # Where there are no offsets, -1 stands for no entry.
    const void* values  # NULL if all are 1.
    int32_t first_column


cdef inline int64_t fill_row(
    const Part* parts, int64_t n_parts, int64_t row, int32_t* columns, floating* values
) noexcept nogil:
    cdef int64_t k, cell, entry, length = 0
    cdef const Part* part
    cdef const floating* given
    cdef int32_t column
    for k in range(n_parts):
        part = &parts[k]
        given = <const floating*>part.values
        cell = part.cells[row] if part.cells else row
        if part.offsets:
            for entry in range(part.offsets[cell], part.offsets[cell + 1]):
                columns[length] = part.first_column + part.columns[entry]
                values[length] = given[entry]
                length += 1
        else:
            column = part.columns[cell]
            columns[length] = part.first_column + column
            values[length] = given[cell] if given else 1
            length += column >= 0
    return length


def fill_rows(features, int64_t start, int64_t stop, offsets_out, columns_out, values_out):
    """Each feature is the fields of a Part, with values of the output's dtype.

    Goes on from offsets_out[start]. The outputs need room for a -1 as for any other entry.
    """
    cdef vector[Part] parts
    for cells, cell_offsets, cell_columns, cell_values, first_column in features:
        parts.push_back(Part(
            <const int32_t*>address(cells), <const int64_t*>address(cell_offsets),
            <const int32_t*>address(cell_columns), address(cell_values), first_column,
        ))
    cdef int64_t* offsets = <int64_t*>address(offsets_out, True)
    cdef int32_t* columns = <int32_t*>address(columns_out, True)
    cdef void* values = address(values_out, True)
    cdef bint single = values_out.itemsize == 4
    cdef int64_t row, at = offsets[start], n_parts = parts.size()
    with nogil:
        for row in range(start, stop):
            if single:
                at += fill_row(parts.data(), n_parts, row, columns + at, <float*>values + at)
            else:
                at += fill_row(parts.data(), n_parts, row, columns + at, <double*>values + at)
            offsets[row + 1] = at


def count_strays(
    of_rows, int64_t n_rows, int64_t step, kinds, numbers, places, int32_t n_known,
    double low, double high, double least, double top,
):
    """Of every so many rows: the counts and the first rows that `Strays` in drift.py holds."""
    cdef const int32_t* cells = <const int32_t*>address(of_rows)
    cdef const uint8_t* kind = <const uint8_t*>address(kinds)
    cdef const double* number = <const double*>address(numbers)
    cdef const int32_t* place = <const int32_t*>address(places)
    cdef int64_t[3] counts = [0, 0, 0]
    cdef int64_t[3] firsts = [-1, -1, -1]
    cdef int64_t k, cell, stray, n_numbers = 0, n_checked = (n_rows + step - 1) // step
    cdef double x = 0
    for k in range(n_checked):
        cell, stray = cells[k * step] if cells else k * step, -1
        if not kind[cell]:
            stray = 0
        elif number:
            x = number[cell]
            if x < low or x > high or 0 < fabs(x) < least:
                stray = 2
            n_numbers += x != 0 or stray == 2
        if stray < 0 and place and not 0 <= place[cell] < n_known and x <= top:
            stray = 1
        if stray >= 0:
            firsts[stray] = firsts[stray] if counts[stray] else k * step
            counts[stray] += 1
    return (n_checked, counts[0], counts[1], n_numbers, counts[2]), firsts
