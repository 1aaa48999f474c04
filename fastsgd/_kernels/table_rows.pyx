"""Puts the entries that a table's features give for distinct cells together into CSR rows."""

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.algorithm cimport lower_bound
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from fastsgd._kernels.views cimport address

import numpy as np


cdef extern from "cells.h" namespace "cells" nogil:
    uint64_t mixed(uint64_t)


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


cdef struct Grid:
    const int32_t* cells[2]  # As in Part.
    const double* positions[2]  # Of each cell: a level, and the share of the next one. Or -1.
    int64_t width


cdef struct Crossing:
    Grid grid
    const int32_t* table  # The column of each key, or else
    const int64_t* keys  # the key of each column, or else keys are hashed.
    int64_t n_columns
    int32_t first_column


cdef Grid grid_of(first, second, int64_t width) except *:
    cdef Grid grid
    for k, (cells, positions) in enumerate((first, second)):
        grid.cells[k] = <const int32_t*>address(cells)
        grid.positions[k] = <const double*>address(positions)
    grid.width = width
    return grid


cdef inline int corners(
    const Grid* grid, int64_t row, int64_t* keys, double* shares
) noexcept nogil:
    """The cells around a row's two positions, in ascending order. Gives their number."""
    cdef double x = grid.positions[0][grid.cells[0][row] if grid.cells[0] else row]
    cdef double y = grid.positions[1][grid.cells[1][row] if grid.cells[1] else row]
    if x < 0 or y < 0:
        return 0
    cdef int64_t key = <int64_t>x * grid.width + <int64_t>y
    x, y = x - <int64_t>x, y - <int64_t>y
    cdef int count = 1
    keys[0], shares[0] = key, (1 - x) * (1 - y)
    keys[count], shares[count] = key + 1, (1 - x) * y
    count += y > 0
    keys[count], shares[count] = key + grid.width, x * (1 - y)
    count += x > 0
    keys[count], shares[count] = key + grid.width + 1, x * y
    return count + ((x > 0) & (y > 0))


cdef inline int64_t fill_crosses(
    const Crossing* crosses, int64_t n_crosses, int64_t row, int32_t* columns, floating* values
) noexcept nogil:
    cdef int64_t k, corner, column, length = 0
    cdef int64_t[4] keys
    cdef double[4] shares
    cdef const Crossing* cross
    cdef int64_t* listed
    for k in range(n_crosses):
        cross = &crosses[k]
        for corner in range(corners(&cross.grid, row, keys, shares)):
            if cross.table:
                column = cross.table[keys[corner]]
            elif cross.keys:
                listed = <int64_t*>cross.keys
                column = lower_bound(listed, listed + cross.n_columns - 1, keys[corner]) - listed
                column = column if listed[column] == keys[corner] else -1
            else:
                column = mixed(keys[corner] + 1) % <uint64_t>cross.n_columns
            columns[length] = cross.first_column + column
            values[length] = shares[corner]
            length += column >= 0
    return length


def weigh_cells(first, second, sizes, int64_t n_rows):
    """The keys of a grid's cells that rows have a share in, in any order, and the sums of those."""
    cdef Grid grid = grid_of(first, second, sizes[1])
    cdef bint is_small = sizes[0] * sizes[1] <= 8 * n_rows
    every = np.zeros(sizes[0] * sizes[1] if is_small else 0)
    cdef double* sums = <double*>address(every, True)
    cdef unordered_map[int64_t, double] some
    cdef int64_t row, corner
    cdef int64_t[4] keys
    cdef double[4] shares
    with nogil:
        for row in range(n_rows):
            for corner in range(corners(&grid, row, keys, shares)):
                if is_small:
                    sums[keys[corner]] += shares[corner]
                else:
                    some[keys[corner]] += shares[corner]
    if is_small:
        return np.flatnonzero(every), every[every > 0]
    found = np.empty(some.size(), np.int64), np.empty(some.size())
    cdef int64_t* found_keys = <int64_t*>address(found[0], True)
    sums, row = <double*>address(found[1], True), 0
    for cell in some:
        found_keys[row], sums[row], row = cell.first, cell.second, row + 1
    return found


def fill_rows(
    features, crossings, int64_t start, int64_t stop, offsets_out, columns_out, values_out
):
    """Each feature is the fields of a Part, with values of the output's dtype.

    Goes on from offsets_out[start]. The outputs need room for a -1 as for any other entry.
    """
    cdef vector[Part] parts
    for cells, cell_offsets, cell_columns, cell_values, first_column in features:
        parts.push_back(Part(
            <const int32_t*>address(cells), <const int64_t*>address(cell_offsets),
            <const int32_t*>address(cell_columns), address(cell_values), first_column,
        ))
    cdef vector[Crossing] crosses
    for first, second, width, table, keys, n_columns, first_column in crossings:
        crosses.push_back(Crossing(
            grid_of(first, second, width), <const int32_t*>address(table),
            <const int64_t*>address(keys), n_columns, first_column,
        ))
    cdef int64_t* offsets = <int64_t*>address(offsets_out, True)
    cdef int32_t* columns = <int32_t*>address(columns_out, True)
    cdef void* values = address(values_out, True)
    cdef bint single = values_out.itemsize == 4
    cdef int64_t row, at = offsets[start], n_parts = parts.size(), n = crosses.size()
    with nogil:
        for row in range(start, stop):
            if single:
                at += fill_row(parts.data(), n_parts, row, columns + at, <float*>values + at)
                at += fill_crosses(crosses.data(), n, row, columns + at, <float*>values + at)
            else:
                at += fill_row(parts.data(), n_parts, row, columns + at, <double*>values + at)
                at += fill_crosses(crosses.data(), n, row, columns + at, <double*>values + at)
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
