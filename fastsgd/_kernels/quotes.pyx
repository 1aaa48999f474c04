"""Finds the quotes of CSV text that Arrow would read otherwise than their writer meant."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr

from fastsgd._kernels.views cimport address

cdef enum:
    QUOTE = 34
    SPACE = 32
    NEWLINE = 10
    TAB = 9
    BAR = 124
    # Prose may hold a few commas by chance, evenly spread over its lines, but hardly so many.
    FEWEST_COMMAS = 8
    FEWEST_TIGHT_COMMAS = 3  # If no space follows any, as one does in prose.
    FEWEST_BYTES = 16


def count_marks(const char[::1] text):
    """The line ends, and the quotes that follow a space."""
    cdef int64_t start = 0, size = text.shape[0], n_lines = 0, n_padded = 0, k
    if not size:
        return 0, 0
    cdef const char* at = &text[0]
    cdef uint8_t lines, padded  # Sums of bytes fill a vector's lanes.
    with nogil:
        while start < size - 1:
            lines = padded = 0
            for k in range(start, min(start + 240, size - 1)):
                lines += at[k] == NEWLINE
                padded += (at[k] == SPACE) & (at[k + 1] == QUOTE)
            start, n_lines, n_padded = start + 240, n_lines + lines, n_padded + padded
    return n_lines + (at[size - 1] == NEWLINE), n_padded


cdef inline char* find(char* start, char* end, char wanted) noexcept nogil:
    cdef char* found = <char*>memchr(start, wanted, end - start)
    return found if found else end


cdef bint holds_rows(
    char* text, char* opening, char* closing, char* end, char separator, int64_t n_columns
) noexcept nogil:
    """Whether each line of a quoted cell would be a whole row, were the quotes plain text."""
    cdef int64_t in_line = 0, total = 0, n_spaced = 0
    if closing - opening < FEWEST_BYTES:
        return False
    while opening > text and (opening - 1)[0] != NEWLINE:
        opening -= 1
    while opening < end:
        if opening[0] == separator:
            in_line += 1
            n_spaced += opening < closing and opening[1] == SPACE
        if opening[0] == NEWLINE:
            if in_line != n_columns - 1:
                return False
            if opening > closing:
                break
            in_line, total = 0, total + in_line
        opening += 1
    if separator == TAB or separator == BAR:
        return total > 0
    return total >= (FEWEST_COMMAS if n_spaced else FEWEST_TIGHT_COMMAS)


def check_quotes(buffer, int64_t size, char separator, int64_t n_columns, bint unpad):
    """Gives the places of two opening quotes in the first `size` bytes, or -1 for none.

    The first is that of a cell which spans lines and goes on after its closing quote. The second
    is that of a cell whose lines look like rows. With `unpad`, spaces before the quotes of a cell
    of one line move inside them.
    """
    cdef char* text = <char*>address(buffer, True)
    cdef char* end = text + size
    cdef char* opening = text - 1
    cdef char* start
    cdef char* closing
    cdef char* after
    cdef bint closes_cell, spans_lines, doubled
    cdef int64_t runs_on = -1, swallows = -1
    with nogil:
        while runs_on < 0:
            start = opening = find(opening + 1, end, QUOTE)
            if opening == end:
                break
            while start > text and (start - 1)[0] == SPACE and separator != SPACE:
                start -= 1
            if start > text and (start - 1)[0] != separator and (start - 1)[0] != NEWLINE:
                continue
            closing, doubled = find(opening + 1, end, QUOTE), False
            while closing + 1 < end and closing[1] == QUOTE:
                closing, doubled = find(closing + 2, end, QUOTE), True
            if closing == end:
                if start == opening:
                    break
                continue
            after = closing + 1
            while after < end and after[0] == SPACE and separator != SPACE:
                after += 1
            closes_cell = after == end or after[0] == separator or after[0] == NEWLINE
            spans_lines = find(opening, closing, NEWLINE) < closing
            if start < opening:
                if not unpad or spans_lines or not closes_cell:
                    continue
                start[0], opening[0] = QUOTE, SPACE
            elif spans_lines and not closes_cell:
                runs_on = opening - text
            elif spans_lines and swallows < 0 and not doubled:
                if holds_rows(text, opening, closing, end, separator, n_columns):
                    swallows = opening - text
            opening = closing
    return runs_on, swallows
