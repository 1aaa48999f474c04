// What the kernels see of a block: see `Block` in solvers/lanes/block.py.
#pragma once
#include "losses.h"

namespace {

constexpr int MOST_LANES = 16;
using PerLane = double[MOST_LANES];

struct RowNorms {
    double squares, lone;  // Of all the row's values, and of those in columns that no other row holds.
};

struct LaneState {
    PerLane center, tilt, bias;  // The intercept is center + bias * tilt.
    PerLane margin;              // A row with more leeway than this is settled.
    PerLane live;                // 1, or 0 in a lane that takes no more steps.
};

struct BlockView {
    RowView X;
    const RowNorms* norms;
    const uint16_t* members;
    const double* row_weights;  // NULL when all are 1.
    void *duals, *sums;
    float* row_gaps;
    LaneState* state;
    Shape shape;
    int64_t width, lane_size;
    double reach, threshold;
};

INLINE double weight_of(const BlockView& block, int64_t i) { return block.row_weights ? block.row_weights[i] : 1.0; }

// Sums in float32 lose digits as they grow, so they move to float64 after so many rows.
constexpr int64_t SUMMED_ROWS = 256;

template <class T, class Run> INLINE void with_width(const BlockView& block, Run run) {
    if (block.width == 4) run(Lanes<T, 4>{});
    else if (block.width == 8) run(Lanes<T, 8>{});
    else run(Lanes<T, 16>{});
}

// Calls run(lanes), for the sake of its type.
template <class Run> INLINE void with_lanes(const BlockView& block, Run run) {
    if (block.lane_size == 4) with_width<float>(block, run);
    else with_width<double>(block, run);
}

// Calls run(lanes, loss).
template <class Run> INLINE void with_loss(const BlockView& block, Run run) {
    with_lanes(block, [&](auto lanes) {
        using V = typename decltype(lanes)::V;
        if (block.shape.logistic) run(lanes, Logistic<V>(block.shape));
        else run(lanes, Piecewise<V>(block.shape));
    });
}

}  // namespace
