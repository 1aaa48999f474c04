"""Write CSR rows as svmlight text into the caller's buffer, without the GIL."""

from libc.math cimport fabs, trunc
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy


cdef extern from "<charconv>" namespace "std" nogil:
    ctypedef struct to_chars_result:
        char *ptr

    ctypedef int chars_format
    const chars_format FIXED "std::chars_format::fixed"

    to_chars_result integer_to_chars "std::to_chars"(char *first, char *last, int64_t value)
    to_chars_result shortest_to_chars "std::to_chars"(char *first, char *last, double value)
    to_chars_result styled_to_chars "std::to_chars"(
        char *first, char *last, double value, chars_format style
    )

cdef enum:
    NUMBER_BYTES = 24  # as in -2.2250738585072014e-308

# Enough for a label, a pair, or a row's qid and line end, with the separators.
ITEM_BYTES = 2 * NUMBER_BYTES + 2


cdef inline char *put_char(char *p, char character) noexcept nogil:
    p[0] = character
    return p + 1


cdef inline char *put_integer(char *p, int64_t value) noexcept nogil:
    return integer_to_chars(p, p + NUMBER_BYTES, value).ptr


cdef inline char *put_number(char *p, double value) noexcept nogil:
    # Tools that read class labels as integers would stop at the shorter 1e+05.
    if fabs(value) < 1e16 and value == trunc(value):
        return styled_to_chars(p, p + NUMBER_BYTES, value, FIXED).ptr
    return shortest_to_chars(p, p + NUMBER_BYTES, value).ptr


def format_rows(
    const int64_t[::1] indptr,
    const int64_t[::1] columns,
    const double[::1] values,
    const int64_t[::1] label_indptr,
    const double[::1] labels,
    const int64_t[::1] query_ids,
    int64_t base,
    uint8_t[::1] text,
):
    """Fill text, which has ITEM_BYTES for each row, entry and label; give the bytes used."""
    cdef char *start = <char *>&text[0]
    cdef char *p = start
    cdef char *line
    cdef Py_ssize_t row, k
    with nogil:
        for row in range(indptr.shape[0] - 1):
            line = p
            for k in range(label_indptr[row], label_indptr[row + 1]):
                if p != line:
                    p = put_char(p, c",")
                p = put_number(p, labels[k])
            if query_ids.shape[0]:
                memcpy(p, b" qid:", 5)
                p = put_integer(p + 5, query_ids[row])
            for k in range(indptr[row], indptr[row + 1]):
                p = put_integer(put_char(p, c" "), columns[k] + base)
                p = put_number(put_char(p, c":"), values[k])
            if p == line:
                # Readers skip blank lines, so a row with nothing in it stores one zero.
                p = put_integer(put_char(p, c" "), base)
                p = put_number(put_char(p, c":"), 0)
            p = put_char(p, c"\n")
    return p - start
