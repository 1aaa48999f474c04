# The calls into collecting.h. `piece` is a `_Piece` of solvers/lanes/collector.py.

from libcpp.vector cimport vector


cdef extern from "lanes/collecting.h" nogil:
    ctypedef struct Piece:
        const int32_t* outputs
        int32_t* columns
        uint16_t* masks
        char* values
        int64_t item_size, n_outputs, n_columns, n_values
    ctypedef struct SparseView:
        const int32_t* counts
        int64_t* offsets
        int32_t* outputs
        void* values
        int64_t item_size, n_columns, n_outputs, size

    void c_append_part "append_part"(const void*, int64_t, const int32_t*, int64_t, Piece&)
    int64_t c_copy_part "copy_part"(const void*, int64_t, const Piece&, void*, int64_t, int64_t)
    void c_expand_piece "expand_piece"(Piece, void*, int64_t, int64_t)
    void c_count_weights "count_weights"(const Piece&, int32_t*)
    int64_t c_padded_size "padded_size"(const int32_t*, int64_t, int64_t)
    void c_merge_pieces "merge_pieces"(Piece*, int64_t, SparseView) except +


cdef Piece view_piece(piece) except *:
    return Piece(
        <int32_t*>address(piece.outputs), <int32_t*>address(piece.columns),
        <uint16_t*>address(piece.masks), <char*>address(piece.values), piece.values.itemsize,
        len(piece.outputs), len(piece.columns), len(piece.values),
    )


def append_part(part, const int32_t[::1] columns, piece, int64_t n_columns, int64_t n_values):
    """To a piece that holds so many columns and values so far. Gives the new numbers."""
    cdef Piece view = view_piece(piece)
    cdef void* source = address(part)
    cdef int64_t width = part.shape[1]
    view.n_columns, view.n_values = n_columns, n_values
    with nogil:
        c_append_part(source, width, &columns[0], columns.shape[0], view)
    return view.n_columns, view.n_values


def copy_part(part, columns, outputs, array):
    cdef Piece view = Piece(
        <int32_t*>address(outputs), <int32_t*>address(columns), NULL, NULL, part.itemsize,
        len(outputs), len(columns), 0,
    )
    cdef void* source = address(part)
    cdef void* target = address(array, True)
    cdef int64_t width = part.shape[1], item_size = array.itemsize, stride = array.shape[1], count
    with nogil:
        count = c_copy_part(source, width, view, target, item_size, stride)
    return count


def expand_piece(piece, array):
    cdef Piece view = view_piece(piece)
    cdef void* target = address(array, True)
    cdef int64_t item_size = array.itemsize, stride = array.shape[1]
    with nogil:
        c_expand_piece(view, target, item_size, stride)


def count_weights(piece, int32_t[::1] counts):
    cdef Piece view = view_piece(piece)
    with nogil:
        c_count_weights(view, &counts[0])


def padded_size(const int32_t[::1] counts, int64_t n_outputs):
    return c_padded_size(&counts[0], counts.shape[0], n_outputs)


def merge_pieces(pieces, counts, int64_t n_outputs, offsets, outputs, values):
    cdef vector[Piece] views
    for piece in pieces:
        views.push_back(view_piece(piece))
    cdef SparseView weights = SparseView(
        <int32_t*>address(counts), <int64_t*>address(offsets, True),
        <int32_t*>address(outputs, True), address(values, True), values.itemsize, len(counts),
        n_outputs, len(values),
    )
    with nogil:
        c_merge_pieces(views.data(), views.size(), weights)
