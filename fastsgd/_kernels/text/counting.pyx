"""Count the terms of texts without the GIL. The headers beside this file hold the loops.

Long calls take `check`, a function that they call ten times a second and that may raise.
"""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.unicode cimport (
    PyUnicode_DATA, PyUnicode_DecodeUTF8, PyUnicode_GET_LENGTH, PyUnicode_KIND
)
from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from enum import IntEnum

import numpy as np


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object)
    int PyUnicode_READY(object) except -1


cdef extern from "text/term_list.h" namespace "text" nogil:
    const size_t PADDING
    const uint8_t TERMINATOR

    enum CUnit "text::Unit":
        pass

    ctypedef struct String:
        const void *data
        uint32_t length
        uint8_t width
        bint ascii

    ctypedef struct Array:
        void *data
        size_t size, item_size
        bint floating

    cppclass CTexts "text::Texts":
        vector[String] strings
        vector[size_t] ends
        size_t characters

    cppclass CTable "text::Table":
        CTable() except +
        size_t size()
        size_t term_bytes()

    cppclass CCensus "text::Census":
        CCensus() except +
        CTable table

    ctypedef struct CAnalysis "text::Analysis":
        CUnit unit
        bint lower, single_letters
        size_t min_n, max_n
        const CTable *stop_words

    cppclass CBlock "text::Block":
        CBlock()
        vector[size_t] ends
        size_t size()
        void renumber(const uint32_t *, size_t, PyObject *) except +
        void add_counts(int64_t *)
        void write(size_t, bint, Array, Array, Array)

    cppclass CTermList "text::TermList":
        uint8_t *bytes
        int64_t *starts
        size_t size
        const uint8_t *term(size_t)
        size_t term_size(size_t)
        void append(const uint8_t *, size_t)

    cppclass Counted:
        CTermList terms
        const uint32_t *counts
        uint32_t *ranks

    void count_learning(CAnalysis, CTexts, CCensus, CBlock, PyObject *) except +
    void count_known(CAnalysis, CTexts, CTable, CBlock, PyObject *) except +
    void count_hashed(CAnalysis, CTexts, uint32_t, bint, CBlock, PyObject *) except +
    void list_in_order(CCensus, CTermList, uint32_t *, uint32_t *, PyObject *) except +
    size_t count_before(CTermList, CTermList, size_t)
    void c_merge "text::merge"(Counted, Counted, CTermList, uint32_t *)
    void add_all(CTermList, CTable, PyObject *) except +
    void c_weigh "text::weigh"(size_t, Array, Array, Array, Array, int)
    uint64_t c_dict_version "text::dict_version"(PyObject *)


Unit = IntEnum("Unit", "WORDS TOKENS CHARACTERS CHARACTERS_IN_WORDS", start=0)  # As in analyzer.h.
# At 4 bytes each, with a space for each token, places within a text fit 32 bits.
LONGEST_TEXT = 1_000_000_000
MOST_FOR_INT32 = INT32_MAX
cdef object INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)
# A text costs about as much time as this many more characters.
cdef size_t COST_OF_A_TEXT = 16


def dict_version(dict mapping not None):
    """A number that differs from its last value if the dict has been changed since."""
    return c_dict_version(<PyObject *>mapping)


@cython.final
cdef class TermList:
    """Terms in one array: the UTF-8 of each, and then the byte 0xFF."""

    cdef CTermList list
    cdef object padded, starts

    @staticmethod
    cdef TermList with_room(size_t n_terms, size_t n_bytes):
        cdef TermList self = TermList.__new__(TermList)
        self.padded = np.zeros(n_bytes + PADDING, np.uint8)
        self.starts = np.zeros(n_terms + 1, np.int64)
        cdef uint8_t[::1] padded = self.padded
        cdef int64_t[::1] starts = self.starts
        self.list.bytes, self.list.starts, self.list.size = &padded[0], &starts[0], 0
        return self

    @staticmethod
    def from_bytes(data):
        """Copies them. Whatever follows the last 0xFF is left out."""
        data = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(data == TERMINATOR)
        cdef TermList self = TermList.with_room(len(ends), len(data))
        self.padded[:len(data)] = data
        np.add(ends, 1, out=self.starts[1:])
        self.list.size = len(ends)
        return self

    @staticmethod
    def from_strings(strings):
        return TermList.from_bytes(
            b"\xff".join([*(str.encode(each, "utf-8", "surrogatepass") for each in strings), b""])
        )

    def __len__(self):
        return self.list.size

    cdef size_t n_bytes(self) noexcept nogil:
        return self.list.starts[self.list.size] - self.list.starts[0]

    def as_bytes(self):
        """Not a copy."""
        return self.padded[self.list.starts[0]:self.list.starts[self.list.size]]

    def part(self, size_t start, size_t stop):
        """Not a copy."""
        cdef TermList part = TermList.__new__(TermList)
        part.padded, part.starts, part.list = self.padded, self.starts[start:], self.list
        part.list.starts += start
        part.list.size = stop - start
        return part

    def as_strings(self):
        cdef size_t i
        strings = []
        for i in range(self.list.size):
            strings.append(PyUnicode_DecodeUTF8(
                <const char *>self.list.term(i), self.list.term_size(i), "surrogatepass"
            ))
            if i % 65536 == 0:
                PyErr_CheckSignals()
        return strings

    def take(self, const int64_t[::1] places):
        cdef size_t n_bytes = 0
        cdef Py_ssize_t i
        for i in range(places.shape[0]):
            n_bytes += self.list.term_size(places[i]) + 1
        cdef TermList part = TermList.with_room(places.shape[0], n_bytes)
        with nogil:
            for i in range(places.shape[0]):
                part.list.append(self.list.term(places[i]), self.list.term_size(places[i]))
        return part

    def count_before(self, TermList other not None, size_t place):
        """How many of these sorted terms come before the one at `place` in `other`."""
        return count_before(self.list, other.list, place)

    @staticmethod
    def join(parts):
        cdef TermList part, whole
        cdef size_t n_terms = 0, n_bytes = 0, i, first = 0
        for part in parts:
            n_terms, n_bytes = n_terms + part.list.size, n_bytes + part.n_bytes()
        if n_terms > <size_t>INT32_MAX:
            raise ValueError("There are too many distinct terms. HashingVectorizer keeps none.")
        whole = TermList.with_room(n_terms, n_bytes)
        cdef int64_t *starts = whole.list.starts
        for part in parts:
            with nogil:
                memcpy(whole.list.bytes + starts[first], part.list.term(0), part.n_bytes())
                for i in range(1, part.list.size + 1):
                    starts[first + i] = starts[first] + part.list.starts[i] - part.list.starts[0]
            first += part.list.size
        whole.list.size = n_terms
        return whole


def merge(TermList a not None, a_counts, a_ranks, TermList b not None, b_counts, b_ranks):
    """Gives the union of two sorted lists and the sums of their counts, and fills in the ranks."""
    cdef size_t most = a.list.size + b.list.size
    cdef TermList both = TermList.with_room(most, a.n_bytes() + b.n_bytes())
    cdef Counted first, second
    first.terms, first.counts, first.ranks = a.list, first_of(a_counts), first_of(a_ranks)
    second.terms, second.counts, second.ranks = b.list, first_of(b_counts), first_of(b_ranks)
    counts = np.empty(most, np.uint32)
    cdef uint32_t *count = first_of(counts)
    with nogil:
        c_merge(first, second, both.list, count)
    return both, counts[:both.list.size]


cdef uint32_t *first_of(uint32_t[::1] numbers) except? NULL:
    return &numbers[0] if numbers.shape[0] else NULL


@cython.final
cdef class Table:
    """Finds a term's place in a list. It is shorter than the list if a term comes twice."""

    cdef CTable table

    def __cinit__(self, TermList terms not None, check):
        with nogil:
            add_all(terms.list, self.table, <PyObject *>check)

    def __len__(self):
        return self.table.size()


@cython.final
cdef class Census:
    """The terms that one thread has met, and how many texts hold each."""

    cdef CCensus census

    def finish(self, check):
        """Gives the sorted terms, the rank of each by its number, and their counts of texts."""
        cdef size_t size = self.census.table.size()
        cdef TermList terms = TermList.with_room(size, self.census.table.term_bytes() + size)
        ranks, text_counts = np.empty(size, np.uint32), np.empty(size, np.uint32)
        cdef uint32_t *rank = first_of(ranks)
        cdef uint32_t *text_count = first_of(text_counts)
        with nogil:
            list_in_order(self.census, terms.list, rank, text_count, <PyObject *>check)
        return terms, ranks, text_counts


@cython.final
cdef class Batch:
    """Texts that the loops can read without the GIL. A text is a str, or a list of tokens."""

    cdef CTexts texts
    cdef list owners
    cdef bint is_last

    def __cinit__(self, iterator, size_t characters, bint tokens, as_string, size_t first):
        """Takes texts until it has that many characters.

        `as_string(text, number)` gets those that are no str, and `first` is the first's number.
        """
        cdef size_t before, cost = 0
        self.owners = []
        for text in iterator:
            before = self.texts.characters
            if tokens:
                text = tuple(text)
                for token in <tuple>text:
                    self.add(token)
            else:
                if not isinstance(text, str):
                    text = as_string(text, first + self.texts.ends.size())
                self.add(text)
            self.owners.append(text)
            if self.texts.characters - before > <size_t>LONGEST_TEXT + 1:
                raise ValueError(
                    f"Text {first + self.texts.ends.size()} has more than {LONGEST_TEXT:,} "
                    "characters. Split it."
                )
            self.texts.ends.push_back(self.texts.strings.size())
            cost += COST_OF_A_TEXT
            if self.texts.characters + cost >= characters:
                return
        self.is_last = True

    cdef int add(self, string) except -1:
        if not isinstance(string, str):
            raise TypeError(f"Expected a str, not {type(string).__name__}.")
        PyUnicode_READY(string)
        cdef String view
        view.data, view.length = PyUnicode_DATA(string), PyUnicode_GET_LENGTH(string)
        view.width, view.ascii = PyUnicode_KIND(string), PyUnicode_IS_ASCII(string)
        self.texts.strings.push_back(view)
        self.texts.characters += PyUnicode_GET_LENGTH(string) + 1
        return 0


def batches(iterator, double characters, bint tokens, as_string):
    """Those that are not empty. The first ones have that many characters."""
    cdef size_t first = 0, k = 0
    cdef Batch batch = None
    while batch is None or not batch.is_last:
        batch = Batch(iterator, <size_t>characters, tokens, as_string, first)
        if batch.texts.ends.size():
            yield batch
        first, k = first + batch.texts.ends.size(), k + 1
        # Each is about 3% of those before it, so that threads finish together on any amount.
        if 32 < k <= 152:
            characters *= 1.03


@cython.final
cdef class Block:
    """The rows of counts that a batch gave."""

    cdef CBlock block
    cdef public int thread  # The number of the one that counted it.

    @property
    def n_rows(self):
        return self.block.ends.size()

    def add_counts(self, int64_t[::1] totals):
        if totals.shape[0]:
            with nogil:
                self.block.add_counts(&totals[0])

    def renumber(self, uint32_t[::1] columns, size_t n_columns, check):
        """Gives each term its column, drops those whose column is 2^32 - 1, and sorts the rows."""
        cdef uint32_t *column = first_of(columns)
        with nogil:
            self.block.renumber(column, n_columns, <PyObject *>check)


@cython.final
cdef class Writer:
    """The CSR arrays that some blocks become. Threads may write different blocks at once."""

    cdef readonly object offsets, columns, values
    cdef Array ends, column, value
    cdef list blocks
    cdef vector[size_t] first_rows, first_entries

    def __cinit__(self, list blocks not None, size_t n_columns, dtype):
        cdef Block block
        cdef size_t n_rows = 0, n_entries = 0
        for block in blocks:
            self.first_rows.push_back(n_rows)
            self.first_entries.push_back(n_entries)
            n_rows, n_entries = n_rows + block.block.ends.size(), n_entries + block.block.size()
        index = INT32 if max(n_rows, n_entries, n_columns) <= <size_t>MOST_FOR_INT32 else INT64
        self.blocks, self.offsets = blocks, np.zeros(n_rows + 1, index)
        self.columns, self.values = np.empty(n_entries, index), np.empty(n_entries, dtype)
        self.ends, self.column = array_of(self.offsets), array_of(self.columns)
        self.value = array_of(self.values)

    def write(self, size_t k, bint binary, adjust, idf, int norm):
        """Moves block k's counts into the arrays, calls `adjust` on them, and does as `weigh`."""
        cdef Block block = self.blocks[k]
        cdef size_t first = self.first_entries[k], size = block.block.size()
        cdef Array ends = self.ends
        ends.data = <char *>ends.data + (self.first_rows[k] + 1) * ends.item_size
        ends.size = block.block.ends.size()
        with nogil:
            block.block.write(first, binary, ends, self.column, self.value)
            block.block = CBlock()
        if adjust is not None:
            adjust(self.values[first:first + size])
        if norm or idf is not None:
            weigh_arrays(first, ends, self.column, self.value, idf, norm)


@cython.final
cdef class Analysis:
    """How texts are cut into terms. Each method counts a batch, and gives a Block."""

    cdef CAnalysis analysis
    cdef Table stop_words

    def __cinit__(
        self, int unit, bint lower, bint single_letters, size_t min_n, size_t max_n,
        Table stop_words,
    ):
        self.stop_words = stop_words
        self.analysis = CAnalysis(<CUnit>unit, lower, single_letters, min_n, max_n, NULL)
        if stop_words is not None:
            self.analysis.stop_words = &stop_words.table

    def learn(self, Census census not None, check, Batch batch not None):
        cdef Block out = Block.__new__(Block)
        with nogil:
            count_learning(self.analysis, batch.texts, census.census, out.block, <PyObject *>check)
        return out

    def look_up(self, Table table not None, check, Batch batch not None):
        cdef Block out = Block.__new__(Block)
        with nogil:
            count_known(self.analysis, batch.texts, table.table, out.block, <PyObject *>check)
        return out

    def hash(self, uint32_t n_columns, bint alternate_sign, check, Batch batch not None):
        cdef Block out = Block.__new__(Block)
        with nogil:
            count_hashed(
                self.analysis, batch.texts, n_columns, alternate_sign, out.block, <PyObject *>check
            )
        return out


def weigh(size_t offset, row_ends, columns, values, idf, int norm):
    """Multiplies the rows from `offset` on by `idf` or None, and divides by norm 1, 2 or 0."""
    weigh_arrays(offset, array_of(row_ends), array_of(columns), array_of(values), idf, norm)


cdef int weigh_arrays(size_t start, Array ends, Array column, Array value, idf, int norm) except -1:
    cdef Array factors = Array(NULL, 0, value.item_size, True) if idf is None else array_of(idf)
    if ends.item_size != column.item_size or factors.item_size != value.item_size or (
        ends.floating or column.floating or not (value.floating and factors.floating)
    ):
        raise TypeError("The arrays of a matrix do not match in type.")
    with nogil:
        c_weigh(start, ends, column, value, factors, norm)
    return 0


cdef Array array_of(array) except *:
    """Valid while the array lives. Fused memoryviews take longer than a short text does."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef char code = view.format[0]
    cdef Array found = Array(view.buf, view.len // view.itemsize, view.itemsize, code in b"fd")
    PyBuffer_Release(&view)
    if code not in b"fdilq":
        raise TypeError(f"Expected int32, int64, float32 or float64, not {array.dtype}.")
    return found
