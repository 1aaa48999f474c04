# The calls into the headers beside this file. Each instruction set's module includes it.

import numpy as np

from fastsgd import constants

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memset

from fastsgd._kernels.draws cimport draw_below
from fastsgd._kernels.duals cimport Form, form_of
from fastsgd._kernels.losses cimport Loss
from fastsgd._kernels.views cimport Matrix, address, view_matrix

include "collecting.pxi"


cdef extern from "lanes/gap.h" nogil:
    enum:
        MOST_LANES, MOST_TRIALS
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
        float* row_gaps
        LaneState* state
        Shape shape
        int64_t width, lane_size
        double reach, threshold
    ctypedef struct Tally:
        double gap
        PerLane loss, violations, violators

    void steps(const BlockView&, const int32_t*, int64_t, Tally&)
    void c_add_duals "add_duals"(const BlockView&, const int32_t*, int64_t)
    void move_anchor(const BlockView&, void*, double)
    void c_score "score"(const BlockView&, const int32_t*, int64_t, void*)
    void c_sum_losses "sum_losses"(
        const BlockView&, const int32_t*, int64_t, const void*, int64_t, PerLane*, PerLane*,
        PerLane*,
    )
    void c_sum_rooms "sum_rooms"(const BlockView&, const int32_t*, int64_t, PerLane*)
    void c_sum_heights "sum_heights"(
        const BlockView&, const int32_t*, int64_t, const void*, double*, PerLane*
    )
    void c_sum_weights "sum_weights"(
        const BlockView&, const void*, double, const int32_t*, int64_t, PerLane*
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
        int64_t item_size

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
        const BlockView&, const UsedColumns&, int64_t, int64_t, double*, void*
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
    view.row_gaps = <float*>address(block.row_gaps, True)
    view.state, view.shape = <LaneState*>address(block.state, True), shape_of(block.loss_struct)
    view.width, view.lane_size = block.duals.shape[1], block.duals.itemsize
    view.reach, view.threshold = block.reach, block.threshold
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
        packed.rows.values.itemsize,
    )
    with nogil:
        c_pack_rows(X, &chosen[0], start, stop, marks, used, out)


def measure_rows(rows, int64_t start, int64_t stop, norms):
    cdef RowView X = view_rows(rows)
    cdef RowNorms* out = <RowNorms*>address(norms, True)
    with nogil:
        c_measure_rows(X, start, stop, out)


def read_weights(block, int64_t start, int64_t stop, double[::1] scales, out):
    cdef BlockView view = view_block(block)
    cdef UsedColumns used = view_used(block.packed)
    cdef void* result = address(out, True)
    with nogil:
        c_read_weights(view, used, start, stop, &scales[0], result)


def add_duals(block, const int32_t[::1] rows):
    cdef BlockView view = view_block(block)
    with nogil:
        c_add_duals(view, &rows[0], rows.shape[0])


def score(block, const int32_t[::1] rows, scores):
    cdef BlockView view = view_block(block)
    cdef void* out = address(scores, True)
    with nogil:
        c_score(view, &rows[0], rows.shape[0], out)


def sum_losses(block, const int32_t[::1] rows, scores, scales, intercepts):
    cdef BlockView view = view_block(block)
    cdef int64_t trials = len(scales)
    assert trials <= MOST_TRIALS
    totals = np.zeros((MOST_TRIALS, MOST_LANES))
    cdef PerLane* out = <PerLane*>address(totals, True)
    cdef PerLane* times = <PerLane*>address(scales)
    cdef PerLane* plus = <PerLane*>address(intercepts)
    cdef void* source = address(scores)
    with nogil:
        c_sum_losses(view, &rows[0], rows.shape[0], source, trials, times, plus, out)
    return totals[:trials]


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


def sum_weights(block, const int32_t[::1] rows):
    cdef BlockView view = view_block(block)
    totals = np.zeros((3, MOST_LANES))
    cdef PerLane* out = <PerLane*>address(totals, True)
    cdef void* anchor = address(block.anchor)
    cdef double tie = block.tie
    with nogil:
        c_sum_weights(view, anchor, tie, &rows[0], rows.shape[0], out)
    return totals


cdef double SETTLED_LEEWAY = constants.SETTLED_LEEWAY


cdef void shuffle_runs(
    int32_t* order, int64_t count, int64_t length, uint64_t seed, int64_t drawn
) noexcept nogil:
    """Keeps runs of neighbours together, as they share cache lines and pages."""
    cdef int64_t run, at, other
    for run in range(count // length):
        other = draw_below(run + 1, seed, drawn + run) * length - run * length
        for at in range(run * length, (run + 1) * length):
            order[at], order[at + other] = order[at + other], order[at]


cdef int64_t keep(int32_t* order, int64_t count, const float* gaps, float least) noexcept nogil:
    cdef int64_t at, kept = 0
    for at in range(count):
        order[kept] = order[at]
        kept += gaps[order[kept]] >= least
    return kept


cdef void recenter(LaneState* state, double share) noexcept nogil:
    """The method of multipliers: the intercept's penalty is measured from where it now stands."""
    cdef int64_t k
    for k in range(MOST_LANES):
        state.center[k] += share * state.live[k] * state.bias[k] * state.tilt[k]


cdef void set_margins(LaneState* state, const Tally* tally) noexcept nogil:
    cdef int64_t k
    for k in range(MOST_LANES):
        if tally.violators[k]:
            state.margin[k] = SETTLED_LEEWAY * sqrt(tally.violations[k] / tally.violators[k])


def ascend(
    block, int32_t[::1] order, uint64_t seed, int64_t passes, int64_t budget, float least,
    double enough, tick,
):
    """Passes over these rows, each over those to which the last gave a gap of `least` or more.

    They end after so many `passes`, after `budget` steps, or once the gaps add up to `enough`.
    A seed of 0 keeps the order. Gives the steps taken, and each lane's loss in the last pass.
    """
    cdef BlockView view = view_block(block)
    cdef void* anchor = address(block.anchor, True)
    cdef double tie_share = block.tie / (1 + block.tie)
    cdef int64_t stride = block.stride, period = block.recentering, longest = block.run_length
    cdef int64_t count = order.shape[0], taken = 0, told = 0, at, size
    cdef int64_t least_runs = constants.LEAST_RUNS
    cdef bint greedy = least > 0  # Rows that matter are left out.
    cdef Tally tally
    with nogil:
        while True:
            if seed:
                size = max(min(longest, count // least_runs), 1)
                shuffle_runs(&order[0], count, size, seed, taken)
            memset(&tally, 0, sizeof(Tally))
            at = 0
            while at < count:
                size = min(stride, count - at, period - at % period if period else count)
                steps(view, &order[at], size, tally)
                at, taken = at + size, taken + size
                if period and (at % period == 0 or at == count):
                    # A few greedy rows cannot bring the tilt back, so whole moves would overshoot.
                    recenter(view.state, (at % period or period) / <double>period if greedy else 1)
                if taken - told >= stride:
                    with gil:
                        tick(taken - told)
                    told = taken
            if not greedy:
                set_margins(view.state, &tally)
                if anchor:
                    move_anchor(view, anchor, tie_share)
            passes -= 1
            if not passes or taken >= budget or tally.gap <= enough:
                break
            count = keep(&order[0], count, view.row_gaps, least)
            if not count:
                break
    tick(taken - told)
    return taken, np.array(tally.loss)
