# The calls into the headers beside this file. Each instruction set's module includes it.

import numpy as np

from fastsgd import constants

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memset

from fastsgd._kernels.draws cimport draw_below
from fastsgd._kernels.duals cimport Form, form_of
from fastsgd._kernels.losses cimport Loss
from fastsgd._kernels.views cimport Matrix, address, view_matrix


cdef extern from "lanes/gap.h" nogil:
    enum:
        MOST_LANES
    ctypedef double PerLane[16]
    ctypedef struct RowView:
        const char* offsets
        const int32_t* columns
        const char* values
        int64_t offset_size, item_size, n_columns, value_stride, column_stride
    ctypedef struct Shape:
        bint logistic
        double low, high, dead, softness
    ctypedef struct RowNorms:
        pass
    ctypedef struct LaneState:
        PerLane center, tilt, bias, margin, live
    ctypedef struct BlockView:
        RowView X
        const RowNorms* norms
        const uint16_t* members
        const double* row_weights
        void* duals
        void* sums
        LaneState* state
        Shape shape
        int64_t width, lane_size
        double reach, threshold, relaxation
    ctypedef struct Tally:
        PerLane loss, gap, violations, violators

    void steps(const BlockView&, const int32_t*, int64_t, uint8_t*, Tally&)
    void c_add_duals "add_duals"(const BlockView&, const int32_t*, int64_t)
    void move_anchor(const BlockView&, void*, double)
    void c_score "score"(const BlockView&, const void*, const int32_t*, int64_t, void*)
    void c_sum_losses "sum_losses"(
        const BlockView&, const int32_t*, int64_t, const void*, int64_t, PerLane*, PerLane*,
        PerLane*,
    )
    void c_sum_rooms "sum_rooms"(const BlockView&, const int32_t*, int64_t, PerLane*)
    void c_sum_heights "sum_heights"(
        const BlockView&, const int32_t*, int64_t, const void*, double*, PerLane*
    )
    void c_sum_weights "sum_weights"(
        const BlockView&, const void*, const void*, double, const int32_t*, int64_t, PerLane*
    )


cdef extern from "lanes/packing.h" nogil:
    ctypedef struct ColumnWord:
        pass
    ctypedef struct UsedColumns:
        int32_t* columns
        int32_t* sources
        void* values
    ctypedef struct PackedView:
        int64_t* offsets
        int32_t* columns
        void* values
        RowNorms* norms

    int64_t c_mark_columns "mark_columns"(
        const RowView&, const int32_t*, int64_t, ColumnWord*, bint
    )
    void c_count_columns "count_columns"(ColumnWord*, int64_t)
    void c_list_columns "list_columns"(const ColumnWord*, int64_t, const UsedColumns&)
    void c_pack_rows "pack_rows"(
        const RowView&, const int32_t*, int64_t, int64_t, const ColumnWord*, const UsedColumns&,
        const PackedView&,
    )
    void c_measure_rows "measure_rows"(const RowView&, int64_t, int64_t, RowNorms*)
    void c_read_weights "read_weights"(
        const BlockView&, const void*, const UsedColumns&, int64_t, int64_t, double*, void*
    )


cdef RowView view_rows(rows) except *:
    cdef Matrix X = view_matrix(rows)
    return RowView(
        X.offsets, X.columns, X.values, X.offset_size, X.item_size, X.n_columns, X.value_stride,
        X.column_stride,
    )


cdef UsedColumns view_used(packed) except *:
    return UsedColumns(
        <int32_t*>address(packed.columns), <int32_t*>address(packed.sources),
        address(packed.lone_values),
    )


cdef Shape shape_of(Loss loss) except *:
    cdef Form form = form_of(&loss)
    if not form.piecewise:
        return Shape(True, 0, 1, 0, 0)
    cdef double high = min(form.high, 1e18)
    return Shape(False, 0 if form.one_sided else -high, high, form.dead, form.softness)


cdef BlockView view_block(block) except *:
    cdef BlockView view
    view.X, view.norms = view_rows(block.packed.rows), <RowNorms*>address(block.packed.norms)
    view.members = <uint16_t*>address(block.members)
    view.row_weights = <double*>address(block.row_weights)
    view.duals, view.sums = address(block.duals, True), address(block.sums, True)
    view.state, view.shape = <LaneState*>address(block.state, True), shape_of(block.loss_struct)
    view.width, view.lane_size = block.duals.shape[1], block.duals.itemsize
    view.reach, view.threshold, view.relaxation = block.reach, block.threshold, block.relaxation
    return view


def mark_columns(rows, const int32_t[::1] chosen, words, bint fold):
    cdef RowView X = view_rows(rows)
    cdef ColumnWord* marks = <ColumnWord*>address(words, True)
    cdef int64_t stored
    with nogil:
        stored = c_mark_columns(X, &chosen[0], chosen.shape[0], marks, fold)
    return stored


def count_columns(words):
    c_count_columns(<ColumnWord*>address(words, True), len(words))


def list_columns(words, packed):
    cdef ColumnWord* marks = <ColumnWord*>address(words)
    cdef UsedColumns used = view_used(packed)
    cdef int64_t count = len(words)
    with nogil:
        c_list_columns(marks, count, used)


def pack_rows(rows, const int32_t[::1] chosen, int64_t start, int64_t stop, words, packed):
    cdef RowView X = view_rows(rows)
    cdef ColumnWord* marks = <ColumnWord*>address(words)
    cdef UsedColumns used = view_used(packed)
    cdef PackedView out = PackedView(
        <int64_t*>address(packed.rows.offsets, True), <int32_t*>address(packed.rows.columns, True),
        address(packed.rows.values, True), <RowNorms*>address(packed.norms, True),
    )
    with nogil:
        c_pack_rows(X, &chosen[0], start, stop, marks, used, out)


def measure_rows(rows, int64_t start, int64_t stop, norms):
    cdef RowView X = view_rows(rows)
    cdef RowNorms* out = <RowNorms*>address(norms, True)
    with nogil:
        c_measure_rows(X, start, stop, out)


def read_weights(block, weights, int64_t start, int64_t stop, double[::1] scales, out):
    cdef BlockView view = view_block(block)
    cdef UsedColumns used = view_used(block.packed)
    cdef void* source = address(weights)
    cdef void* result = address(out, True)
    with nogil:
        c_read_weights(view, source, used, start, stop, &scales[0], result)


def add_duals(block, const int32_t[::1] rows):
    cdef BlockView view = view_block(block)
    with nogil:
        c_add_duals(view, &rows[0], rows.shape[0])


def score(block, weights, const int32_t[::1] rows, scores):
    cdef BlockView view = view_block(block)
    cdef void* source = address(weights)
    cdef void* out = address(scores, True)
    with nogil:
        c_score(view, source, &rows[0], rows.shape[0], out)


def sum_losses(block, const int32_t[::1] rows, scores, scales, intercepts):
    cdef BlockView view = view_block(block)
    cdef int64_t trials = len(scales)
    totals = np.zeros((trials, MOST_LANES))
    cdef PerLane* out = <PerLane*>address(totals, True)
    cdef PerLane* times = <PerLane*>address(scales)
    cdef PerLane* plus = <PerLane*>address(intercepts)
    cdef void* source = address(scores)
    with nogil:
        c_sum_losses(view, &rows[0], rows.shape[0], source, trials, times, plus, out)
    return totals


def sum_rooms(block, const int32_t[::1] rows):
    cdef BlockView view = view_block(block)
    totals = np.zeros((3, MOST_LANES))
    cdef PerLane* out = <PerLane*>address(totals, True)
    with nogil:
        c_sum_rooms(view, &rows[0], rows.shape[0], out)
    return totals


def sum_heights(block, const int32_t[::1] rows, scores, double[::1] shares):
    cdef BlockView view = view_block(block)
    totals = np.zeros((4, MOST_LANES))
    cdef PerLane* out = <PerLane*>address(totals, True)
    cdef void* source = address(scores)
    with nogil:
        c_sum_heights(view, &rows[0], rows.shape[0], source, &shares[0], out)
    return totals


def sum_weights(block, weights, const int32_t[::1] rows):
    cdef BlockView view = view_block(block)
    totals = np.zeros((3, MOST_LANES))
    cdef PerLane* out = <PerLane*>address(totals, True)
    cdef void* source = address(weights)
    cdef void* anchor = address(block.anchor)
    cdef double tie = block.tie
    with nogil:
        c_sum_weights(view, source, anchor, tie, &rows[0], rows.shape[0], out)
    return totals


cdef double SETTLED_LEEWAY = constants.SETTLED_LEEWAY


def ascend(
    block, int32_t[::1] order, int64_t count, int64_t passes, int64_t budget, double drop,
    uint64_t seed, int64_t recenter, int64_t stride, tick,
):
    """Passes over fewer and fewer of order[:count], which is shuffled unless the seed is 0."""
    cdef BlockView view = view_block(block)
    flags, tallies = np.empty(count, np.uint8), np.zeros((2, 4, MOST_LANES))
    cdef uint8_t* unsettled = <uint8_t*>address(flags, True)
    cdef Tally* tally = <Tally*>address(tallies, True)
    cdef void* anchor = address(block.anchor, True)
    cdef double tie_share = block.tie / (1 + block.tie), first = 0, now
    cdef int64_t done = 0, taken = 0, told = 0, at, other, kept, k, size, piece
    cdef LaneState* state = view.state
    with nogil:
        while True:
            for at in range(count if seed else 0):
                other = draw_below(at + 1, seed, taken + at)
                order[at], order[other] = order[other], order[at]
            memset(tally + 1, 0, sizeof(Tally))
            at, piece = 0, count // max(recenter, 1) + 1
            while at < count:
                size = min(stride, count - at, piece - at % piece)
                steps(view, &order[at], size, unsettled + at, tally[1])
                at, taken = at + size, taken + size
                if recenter and (at % piece == 0 or at == count):
                    for k in range(MOST_LANES):
                        state.center[k] += state.live[k] * state.bias[k] * state.tilt[k]
                if taken - told >= stride:
                    with gil:
                        tick(taken - told)
                    told = taken
            if anchor:
                move_anchor(view, anchor, tie_share)
            if not done:
                tally[0] = tally[1]
            now, kept = 0, 0
            for k in range(MOST_LANES):
                now += tally[1].gap[k] * state.live[k]
                if tally[1].violators[k]:
                    state.margin[k] = SETTLED_LEEWAY * sqrt(
                        tally[1].violations[k] / tally[1].violators[k]
                    )
            for at in range(count):
                order[kept], order[at] = order[at], order[kept]
                kept += unsettled[at]
            count, done = kept, done + 1
            if not count or done == passes or taken >= budget or now <= drop:
                break
    return count, taken, done, tallies
