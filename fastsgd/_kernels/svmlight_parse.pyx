"""Parse whole lines of svmlight text into the caller's arrays, without the GIL."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t


cdef extern from "svmlight_parse.h" namespace "svmlight" nogil:
    ctypedef struct Rules:
        int32_t lowest_column, highest_column
        double lowest_value, highest_value
        bint whole_values, multilabel, needs_query_id

    ctypedef struct Marks:
        int64_t newlines, colons, commas

    ctypedef struct Entry:
        pass

    ctypedef struct Arrays:
        int32_t *indptr
        int32_t *columns
        int32_t *label_indptr
        double *values
        double *labels
        int64_t *query_ids
        Entry *sort_space

    ctypedef struct Summary:
        int32_t lines, rows, entries, labels
        int32_t lowest_column, highest_column, highest_column_line
        int32_t fault, fault_offset

    Marks count_text_marks "svmlight::count_marks"(const char *text, int64_t size)
    Summary parse(const char *text, int64_t size, Rules rules, Arrays out)


def count_marks(const uint8_t[::1] text):
    """Give the numbers of newlines, colons and commas."""
    cdef Marks marks
    with nogil:
        marks = count_text_marks(<const char *>&text[0], text.shape[0])
    return marks.newlines, marks.colons, marks.commas


@cython.boundscheck(False)  # It only takes addresses, and an array may be empty.
def parse_lines(
    const uint8_t[::1] text,
    Rules rules,
    int32_t[::1] indptr,
    int32_t[::1] columns,
    double[::1] values,
    int32_t[::1] label_indptr,
    double[::1] labels,
    int64_t[::1] query_ids,
    double[:, ::1] sort_space,
):
    """Fill arrays that were sized by count_marks, and give the Summary as a dict."""
    if not 0 < text.shape[0] < INT32_MAX or text[text.shape[0] - 1] != c"\n":
        raise ValueError("text must end with a newline and be under 2 GiB")
    cdef Arrays out
    cdef Summary summary
    out.indptr = &indptr[0]
    out.columns = &columns[0]
    out.values = &values[0]
    out.label_indptr = &label_indptr[0]
    out.labels = &labels[0]
    out.query_ids = &query_ids[0]
    out.sort_space = <Entry *>&sort_space[0, 0]
    with nogil:
        summary = parse(<const char *>&text[0], text.shape[0], rules, out)
    return summary
