"""Encodes the distinct cells of a table's columns, and puts their entries together into rows."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libc.time cimport time
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from fastsgd._kernels.cells cimport GAP, LONG_LOOP, WORD, Reader, Reading
from fastsgd._kernels.views cimport address

import numpy as np


cdef extern from "table_rows.h" namespace "features" nogil:
    cdef cppclass Lookup:
        int32_t other
        void reserve(int64_t) except +
        void add(uint64_t, int32_t)

    ctypedef struct Cells:
        const uint8_t* kinds
        const double* numbers
        const uint64_t* keys
        int64_t count

    cdef cppclass Feature:
        int kind, part
        double mean, scale, low, high
        vector[double] edges
        uint64_t n_buckets
        Lookup lookup
        void encode(Cells, int32_t*, double*)

    enum:
        IS_GAP "features::Feature::GAP"
        VALUE "features::Feature::VALUE"
        BINS "features::Feature::BINS"
        CATEGORIES "features::Feature::CATEGORIES"
        HASHED "features::Feature::HASHED"
        DATE_PART "features::Feature::DATE_PART"
        WORDS "features::Feature::WORDS"

    const int BUNDLE_SIZE

    cdef cppclass Part:
        Part()
        const int32_t* cells
        const int64_t* offsets
        const int32_t* columns
        const double* values
        const float* singles
        int32_t first_column
        int64_t n_cells

    cdef cppclass Grid:
        const int32_t* cells[2]
        const double* positions[2]
        int64_t width
        int corners(int64_t, int64_t*, double*)

    cdef cppclass Crossing:
        Grid grid
        const int32_t* table
        const int64_t* keys
        int64_t n_columns
        int32_t first_column

    cdef cppclass Rows:
        vector[Part] parts
        vector[Crossing] crosses
        uint32_t n_buckets
        void bundle[Float](int64_t) except +
        void fill[Float](int64_t, int64_t, int64_t*, int32_t*, Float*) except +

    int64_t part_of(int64_t, int)
    int32_t bucket_of(uint64_t, uint64_t)
    double among_knots(const vector[double]&, double)


PARTS = ("year", "month", "day", "weekday", "hour")  # As in table_rows.h.

cdef int64_t ENTRIES_OF_A_SLICE = 1 << 22  # Between two looks at Ctrl-C.
cdef object empty = np.empty, INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


def date_parts(const double[::1] seconds, part):
    found = empty(len(seconds), INT64)
    cdef int64_t* parts = <int64_t*>address(found, True)
    cdef int64_t i, which = PARTS.index(part)
    for i in range(len(seconds)):
        parts[i] = part_of(<int64_t>seconds[i], which)
    return found


def buckets_of(const uint64_t[::1] keys, uint64_t n_buckets):
    found = empty(len(keys), INT32)
    cdef int32_t* buckets = <int32_t*>address(found, True)
    cdef int64_t i
    for i in range(len(keys)):
        buckets[i] = bucket_of(keys[i], n_buckets)
    return found


cdef void fill_lookup(Lookup* lookup, keys, places, int32_t other) except *:
    """Without `places`, each key has its own number."""
    cdef int64_t k, count = len(keys)
    cdef const uint64_t* key = <const uint64_t*>address(keys)
    cdef const int32_t* place = <const int32_t*>address(places)
    lookup.reserve(count)
    lookup.other = other
    for k in range(count):
        lookup.add(key[k], place[k] if place else k)


cdef struct Strays:
    int64_t n_rows, n_numbers
    int64_t counts[3]  # Of gaps, unknown values and far numbers.
    int64_t firsts[3]


cdef class Coder:
    """The features of one column, as encoders/table/features.py holds them. Threads may share it.

    `reader` is for `Layout.encode_plain`, which leaves to Python any column without one, and any
    with a date that lies more than `horizon` seconds ahead. `usual` is a `Usual` of drift.py.
    """

    cdef vector[Feature] features
    cdef int64_t n_values  # The features that give any other value than 1.
    cdef Reader reader
    cdef double horizon
    cdef bint is_watched
    cdef double low, high, least, top
    cdef double[3] tolerated  # The shares of gaps, unknown values and far numbers.
    cdef vector[uint8_t] seen  # A flag for the top bits of hashed categories.
    cdef int64_t seen_shift

    def __init__(self, features, Reader reader=None, double horizon=INFINITY, usual=None):
        self.reader, self.horizon, self.is_watched = reader, horizon, usual is not None
        if usual is not None:
            self.low, self.high = usual.low, usual.high
            self.least, self.top, self.tolerated = usual.least, usual.top, usual.tolerated
            if usual.seen is not None:
                self.seen, self.seen_shift = usual.seen.tobytes(), 65 - len(usual.seen).bit_length()
        self.features.resize(len(features))
        cdef Feature* own
        for k, given in enumerate(features):
            own = &self.features[k]
            if given.kind == "gap":
                own.kind = IS_GAP
            elif given.kind == "value":
                own.kind, own.mean, own.scale = VALUE, given.mean, given.scale
                own.low, own.high = given.low, given.high
                self.n_values += 1
            elif given.kind == "bins":
                own.kind, own.edges = BINS, given.edges.tolist()
            elif given.kind == "categories":
                own.kind = CATEGORIES
                fill_lookup(&own.lookup, given.keys, None, len(given.keys) if given.rare else -1)
            elif given.kind == "hashed_categories":
                own.kind, own.n_buckets, listed = HASHED, given.n_buckets, given.frequent
                if listed is not None:
                    fill_lookup(&own.lookup, listed.astype(INT64), listed, given.rare - 1)
            elif given.kind == "date_part":
                own.kind, own.part = DATE_PART, PARTS.index(given.part)
                fill_lookup(&own.lookup, given.seen, None, -1)
            else:
                own.kind = WORDS

    cpdef Encoded encode(self, Reading reading, of_rows=None, words=None, cells=None):
        """`words` has the offsets, columns and values of each feature of words, by its number."""
        cdef Encoded found = Encoded.__new__(Encoded)
        cdef int64_t size = reading.count * (8 * self.n_values + 4 * self.features.size())
        found.coder, found.reading, found.words, found.cells = self, reading, words, cells
        found.storage = PyByteArray_FromStringAndSize(NULL, size)
        found.values = <double*>PyByteArray_AS_STRING(found.storage)
        found.places = <int32_t*>(found.values + self.n_values * reading.count)
        found.point_to(of_rows)
        cdef Cells source = Cells(reading.kind, reading.number, reading.key, reading.count)
        if reading.count < LONG_LOOP:
            self._encode(source, found.places, found.values)
        else:
            with nogil:
                self._encode(source, found.places, found.values)
        return found

    cdef void _encode(self, Cells source, int32_t* places, double* values) noexcept nogil:
        cdef size_t k
        for k in range(self.features.size()):
            self.features[k].encode(source, places + k * source.count, values)
            values += source.count * (self.features[k].kind == VALUE)

    cdef Encoded _encode_plain(self, values, bint checks):
        if self.reader is None or type(values) is not list:
            return None
        cdef Reading written = self.reader.read(values)
        if written is None:
            return None
        cdef Reading reading = self.reader.prepared(written)
        if reading is not written and reading.highest == WORD:
            return None
        cdef int64_t i
        for i in range(reading.count * (self.horizon < INFINITY)):
            if reading.number[i] > time(NULL) + self.horizon:
                return None
        cdef Encoded found = self.encode(reading)
        return None if checks and not found.is_usual(1) else found


cdef class Encoded:
    """A column of a batch: its distinct cells, prepared, and what each feature makes of them."""

    cdef readonly Reading reading
    cdef readonly object of_rows  # Each row's cell, as int32. None if row i has cell i.
    cdef readonly int64_t n_rows
    cdef readonly object words, cells
    cdef Coder coder
    cdef bytearray storage
    cdef const int32_t* cell_of_row
    cdef int32_t* places
    cdef double* values

    cdef void point_to(self, of_rows) except *:
        self.of_rows, self.cell_of_row = of_rows, <const int32_t*>address(of_rows)
        self.n_rows = self.reading.count if of_rows is None else len(of_rows)

    def taken(self, rows):
        """The same for some of its rows."""
        cdef Encoded found = Encoded.__new__(Encoded)
        found.coder, found.reading, found.words = self.coder, self.reading, self.words
        found.storage, found.places, found.values = self.storage, self.places, self.values
        found.point_to(rows.astype(INT32) if self.of_rows is None else self.of_rows[rows])
        return found

    cpdef bint is_usual(self, int64_t step) except -1:
        """Whether every so many rows hold too few strays to be worth a closer look."""
        if not self.coder.is_watched:
            return True
        cdef Strays found = count_strays(self, step)
        cdef int64_t[3] totals = [found.n_rows, found.n_rows - found.counts[0], found.n_numbers]
        cdef int kind
        for kind in range(3):
            if found.counts[kind] > max(self.coder.tolerated[kind] * totals[kind], 1):
                return False
        return True

    def strays(self, int64_t step):
        """Of every so many rows: the counts and the first rows that `Strays` in drift.py holds."""
        cdef Strays found = count_strays(self, step)
        counts = found.n_rows, found.counts[0], found.counts[1], found.n_numbers, found.counts[2]
        return counts, found.firsts

    def by_row(self, by_cell):
        return by_cell if self.of_rows is None else by_cell[self.of_rows]

    def columns(self, int64_t feature):
        """Each cell's output column, counted from the feature's first, or -1."""
        cdef int64_t count = self.reading.count
        start = count * (8 * self.coder.n_values + 4 * feature)
        return np.frombuffer(self.storage, INT32, count, start)

    def positions(self, feature, knots):
        """Those of its cells on an axis of a cross."""
        found = empty(self.reading.count)
        self.locate(-1 if feature is None else feature, knots, <double*>address(found, True))
        return found

    cdef void locate(self, int64_t feature, const vector[double]& knots, double* found) noexcept:
        cdef int64_t i, count = self.reading.count
        for i in range(count):
            if feature < 0:
                found[i] = among_knots(knots, self.reading.number[i])
            else:
                found[i] = self.places[feature * count + i]

    cdef int64_t list_words(self, int64_t feature, Part* part) except -1:
        """Gives the number of entries that its rows have."""
        offsets, columns, values = self.words[feature]
        part.offsets = <const int64_t*>address(offsets)
        part.columns = <const int32_t*>address(columns)
        if values.itemsize == 4:
            part.singles = <const float*>address(values)
        else:
            part.values = <const double*>address(values)
        cdef int64_t row, cell, size = 0
        for row in range(self.n_rows):
            cell = self.cell_of_row[row] if self.cell_of_row else row
            size += part.offsets[cell + 1] - part.offsets[cell]
        return size


cdef class Layout:
    """Where each feature and cross of a table has its output columns. Threads may share it.

    `starts` has the first column of each feature, and then of each cross.
    """

    cdef list coders, owned
    cdef vector[int32_t] starts
    cdef vector[Crossing] crosses
    cdef vector[int64_t] sides  # The two axes of each cross.
    cdef vector[int64_t] axis_columns, axis_features
    cdef vector[vector[double]] axis_knots
    cdef uint32_t n_buckets
    cdef object dtype
    cdef bint single

    def __init__(self, coders, starts, crosses, n_buckets, dtype):
        self.coders, self.starts, self.n_buckets = list(coders), starts, n_buckets or 0
        self.dtype, self.single, self.owned = dtype, dtype.itemsize == 4, []
        axes = {}
        cdef Crossing own
        for cross, start in zip(crosses, starts[len(starts) - len(crosses) :]):
            self.owned.append((cross.table, cross.keys))
            own.table = <const int32_t*>address(cross.table)
            own.keys = <const int64_t*>address(cross.keys)
            own.grid.width, own.first_column = cross.sizes[1], start
            own.n_columns = cross.width or n_buckets
            self.crosses.push_back(own)
            for axis in cross.axes:
                self.sides.push_back(axes.setdefault(axis, len(axes)))
        for column, feature, knots in axes:
            self.axis_columns.push_back(column)
            self.axis_features.push_back(-1 if feature is None else feature)
            self.axis_knots.push_back(knots)

    def encode_plain(self, columns, positions, bint checks):
        """Each used column that is a list of plain cells which suit it. None for any other.

        If it `checks`, they must also be usual.
        """
        return [
            (<Coder>self.coders[k])._encode_plain(columns[positions[k]], checks)
            for k in range(len(self.coders))
        ]

    def rows(self, list encoded, chosen=None):
        """The offsets, columns and values of CSR rows. `chosen` has places in `starts`."""
        cdef Rows rows
        cdef vector[double] positions
        cdef int64_t n_rows = (<Encoded?>encoded[0]).n_rows
        cdef int64_t size = self._list_features(encoded, chosen, &rows)
        if not self.crosses.empty():
            size += 4 * n_rows * self._list_crosses(encoded, chosen, &rows, &positions)
        rows.n_buckets = self.n_buckets
        cdef vector[int64_t] ends
        ends.resize(n_rows + 1)
        if n_rows >= LONG_LOOP:
            size += BUNDLE_SIZE
            if self.single:
                rows.bundle[float](n_rows)
            else:
                rows.bundle[double](n_rows)
        columns, values = empty(size, INT32), empty(size, self.dtype)
        cdef int32_t* column = <int32_t*>address(columns, True)
        cdef void* value = address(values, True)
        cdef int64_t start = 0, stop, step = n_rows * ENTRIES_OF_A_SLICE // (size + 1) + 1
        if n_rows < LONG_LOOP:
            self._fill(&rows, 0, n_rows, ends.data(), column, value)
            start = n_rows
        while start < n_rows:
            stop = min(start + step, n_rows)
            with nogil:
                self._fill(&rows, start, stop, ends.data(), column, value)
            PyErr_CheckSignals()
            start = stop
        return as_offsets(ends), shortened(columns, ends.back()), shortened(values, ends.back())

    cdef int _fill(
        self, Rows* rows, int64_t start, int64_t stop, int64_t* ends, int32_t* columns, void* values
    ) except -1 nogil:
        if self.single:
            rows.fill[float](start, stop, ends, columns, <float*>values)
        else:
            rows.fill[double](start, stop, ends, columns, <double*>values)
        return 0

    cdef int64_t _list_features(self, list encoded, chosen, Rows* rows) except -1:
        """Gives the most entries that they can have."""
        cdef Encoded each
        cdef Part part
        cdef const double* values
        cdef int64_t k, kind, count, number = 0, size = 0
        rows.parts.reserve(self.starts.size())
        for each in encoded:
            if each.n_rows != (<Encoded>encoded[0]).n_rows:
                raise ValueError("The columns of X differ in length.")
            values, count = each.values, each.reading.count
            for k in range(<int64_t>each.coder.features.size()):
                kind = each.coder.features[k].kind
                part = Part()
                part.cells, part.n_cells = each.cell_of_row, count
                part.columns, part.first_column = each.places + k * count, self.starts[number]
                if kind == VALUE:
                    part.values, values = values, values + count
                if chosen is None or number in chosen:
                    size += each.list_words(k, &part) if kind == WORDS else each.n_rows
                    rows.parts.push_back(part)
                number += 1
        return size

    cdef int64_t _list_crosses(
        self, list encoded, chosen, Rows* rows, vector[double]* positions
    ) except -1:
        """Gives their number."""
        cdef int64_t k, side, axis, n_crosses = self.crosses.size(), size = 0
        cdef int64_t first = self.starts.size() - n_crosses
        cdef vector[double*] located
        cdef Encoded each
        for axis in range(<int64_t>self.axis_columns.size()):
            size += (<Encoded>encoded[self.axis_columns[axis]]).reading.count
        positions.resize(size)
        located.resize(self.axis_columns.size())
        rows.crosses.reserve(n_crosses)
        cdef double* free = positions.data()
        for k in range(n_crosses):
            if chosen is not None and first + k not in chosen:
                continue
            rows.crosses.push_back(self.crosses[k])
            for side in range(2):
                axis = self.sides[2 * k + side]
                each = encoded[self.axis_columns[axis]]
                if not located[axis]:
                    each.locate(self.axis_features[axis], self.axis_knots[axis], free)
                    located[axis], free = free, free + each.reading.count
                rows.crosses.back().grid.cells[side] = each.cell_of_row
                rows.crosses.back().grid.positions[side] = located[axis]
        return rows.crosses.size()


cdef object as_offsets(vector[int64_t]& ends):
    """As int32, unless that is too small."""
    found = empty(ends.size(), INT64 if ends.back() > INT32_MAX else INT32)
    cdef int32_t* narrow = <int32_t*>address(found, True)
    cdef size_t k
    if ends.back() > INT32_MAX:
        memcpy(narrow, ends.data(), 8 * ends.size())
    else:
        for k in range(ends.size()):
            narrow[k] = ends[k]
    return found


cdef object shortened(array, int64_t size):
    if size < len(array):
        array.resize(size, refcheck=False)
    return array


def weigh_cells(first, second, sizes, int64_t n_rows):
    """The keys of a grid's cells that rows have a share in, in any order, and the sums of those.

    Each axis is given as the cell of each row or None, and the position of each cell.
    """
    cdef Grid grid
    for k, (cells, positions) in enumerate((first, second)):
        grid.cells[k] = <const int32_t*>address(cells)
        grid.positions[k] = <const double*>address(positions)
    grid.width = sizes[1]
    cdef bint is_small = sizes[0] * sizes[1] <= 8 * n_rows
    every = np.zeros(sizes[0] * sizes[1] if is_small else 0)
    cdef double* sums = <double*>address(every, True)
    cdef unordered_map[int64_t, double] some
    cdef int64_t row, corner
    cdef int64_t[4] keys
    cdef double[4] shares
    with nogil:
        for row in range(n_rows):
            for corner in range(grid.corners(row, keys, shares)):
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


cdef Strays count_strays(Encoded encoded, int64_t step) except *:
    cdef Reading reading = encoded.reading
    cdef Coder coder = encoded.coder
    cdef double low = coder.low, high = coder.high, least = coder.least, top = coder.top
    cdef const int32_t* places = NULL  # Of categories, which are known below `n_known`.
    cdef const uint8_t* seen = NULL
    cdef const int64_t* words = NULL  # Where those of each cell start.
    cdef uint32_t n_known = 0
    cdef int64_t k
    cdef Feature* feature
    for k in range(<int64_t>coder.features.size()):
        feature = &coder.features[k]
        if feature.kind == CATEGORIES:
            places, n_known = encoded.places + k * reading.count, feature.lookup.other
        elif feature.kind == HASHED and not coder.seen.empty():
            seen = coder.seen.data()
        elif feature.kind == WORDS:
            words = <const int64_t*>address(encoded.words[k][0])
    cdef const int32_t* cells = encoded.cell_of_row
    cdef Strays found
    found.n_rows, found.n_numbers = (encoded.n_rows + step - 1) // step, 0
    for k in range(3):
        found.counts[k], found.firsts[k] = 0, -1
    cdef int64_t cell, stray
    cdef double x = 0
    for k in range(found.n_rows):
        cell, stray = cells[k * step] if cells else k * step, -1
        if reading.kind[cell] == GAP:
            stray = 0
        elif low > -INFINITY:
            x = reading.number[cell]
            if x < low or x > high or 0 < fabs(x) < least:
                stray = 2
            found.n_numbers += x != 0 or stray == 2
        if stray < 0 and x <= top and (
            <uint32_t>places[cell] >= n_known if places
            else not seen[reading.key[cell] >> coder.seen_shift] if seen
            else words != NULL and words[cell] == words[cell + 1]
        ):
            stray = 1
        if stray >= 0:
            found.firsts[stray] = found.firsts[stray] if found.counts[stray] else k * step
            found.counts[stray] += 1
    return found
