// Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang, 2013) for a block of outputs.
#pragma once
#include <algorithm>

#include "block.h"

namespace {

struct Tally {                       // Of each row just before its step.
    double gap;                      // The sum of the `row_gaps` that are above 0.
    PerLane loss;                    // Weighted.
    PerLane violations, violators;  // The sum of the squared negative leeways, and their number.
};

constexpr int64_t RECORDS_AHEAD = 8, ROW_AHEAD = 3;

template <class L> INLINE void look_ahead(const BlockView& block, const int32_t* upcoming, int64_t left) {
    if (left > RECORDS_AHEAD) {
        const int64_t i = upcoming[RECORDS_AHEAD];
        fetch(block.X.offsets + i * block.X.offset_size);
        fetch(block.norms + i);
        fetch(block.members + i);
        fetch(block.row_gaps + i);
        if (block.row_weights) fetch(block.row_weights + i);
        for (size_t at = 0; at < sizeof(L); at += 64) fetch((char*)block.duals + i * sizeof(L) + at);
    }
    if (left > ROW_AHEAD) fetch_row(block.X, upcoming[ROW_AHEAD]);
}

template <class L, class Loss>
void take_steps(const BlockView& view, const Loss loss, const int32_t* order, int64_t count, Tally& tally) {
    using T = typename L::T;
    using V = typename L::V;
    const BlockView block = view;  // A copy, which no store can change.
    LaneState& state = *block.state;
    T *sums = (T*)block.sums, *duals = (T*)block.duals;
    const L bias = L::of(state.bias), margin = L::of(state.margin), live = L::of(state.live);
    const bool fetches = are_far<L>(block.X);
    for (int64_t first = 0; first < count; first += SUMMED_ROWS) {
        PerLane start;
        for (int k = 0; k < L::N; k++) start[k] = state.center[k] + state.bias[k] * state.tilt[k];
        const L intercept = L::of(start);
        L tilt = {}, losses = {}, violations = {}, violators = {};
        double gaps = 0;
        for (int64_t at = first; at < std::min(first + SUMMED_ROWS, count); at++) {
            const int64_t i = order[at];
            const Entries row = entries_of(block.X, i);
            const L scores = dot<L>(block.X, row, sums, block.threshold);
            look_ahead<L>(block, order + at, count - at);
            const double row_weight = weight_of(block, i);
            const T weight = row_weight, reach = row_weight * block.reach;
            const T squares = block.norms[i].squares, lone = reach * T(block.norms[i].lone);
            L steps;
            V moved = {}, gap = {}, nearness = all<V>(Loss::SETTLES ? -1 : 1);
            EACH_PART(p) {
                T* own = duals + i * L::N + p * L::WIDTH;
                const V a = load<V>(own), y = L::signs(block.members[i], p);
                const V z = y * (scores[p] + (intercept[p] + bias[p] * tilt[p])) + lone * a;
                const Move<V> move = loss.step(z, a, reach * (squares + bias[p]) + all<V>(1e-18));
                const V next = live[p] > 0 ? move.dual : a;
                store(own, next);
                steps[p] = (next - a) * (y * reach);
                tilt[p] += steps[p];
                moved = larger(moved, magnitude(steps[p]));
                losses[p] += weight * loss.value(z);
                gap += live[p] * move.gap;
                if constexpr (Loss::SETTLES) {
                    const V violation = smaller(move.leeway, V{});
                    violations[p] += violation * violation;
                    violators[p] += violation < 0 ? all<V>(1) : V{};
                    nearness = larger(nearness, (margin[p] - move.leeway) * live[p]);
                }
            }
            const T row_gap = weight * std::max(total(gap), T(0));
            block.row_gaps[i] = any_above(nearness, V{}) ? std::min(row_gap, T(1e30)) : -1;
            gaps += row_gap;
            if (!any_above(moved, V{})) continue;
            add<L>(block.X, row, steps, sums, fetches && at + 1 < count ? entries_of(block.X, order[at + 1]) : Entries{});
        }
        tilt.add_to(state.tilt);
        losses.add_to(tally.loss), tally.gap += gaps;
        violations.add_to(tally.violations), violators.add_to(tally.violators);
    }
}

// One step for each row in `order`. Notes what each added to the gap, or -1 if it is settled.
void steps(const BlockView& block, const int32_t* order, int64_t count, Tally& tally) {
    with_loss(block, [&](auto lanes, auto loss) { take_steps<decltype(lanes)>(block, loss, order, count, tally); });
}

// Adds to the sums and the tilt what the duals of these rows give.
void add_duals(const BlockView& block, const int32_t* rows, int64_t count) {
    with_lanes(block, [&](auto lanes) {
        using L = decltype(lanes);
        using T = typename L::T;
        for (int64_t at = 0; at < count; at++) {
            const int64_t i = rows[at];
            L steps = L::at((T*)block.duals + i * L::N);
            typename L::V moved = {};
            EACH_PART(p) {
                steps[p] *= L::signs(block.members[i], p) * T(weight_of(block, i) * block.reach);
                moved = larger(moved, magnitude(steps[p]));
            }
            if (!any_above(moved, typename L::V{})) continue;
            steps.add_to(block.state->tilt);
            add<L>(block.X, entries_of(block.X, i), steps, (T*)block.sums);
        }
    });
}

// The proximal point method: the anchor moves up to the weights, and draws the sums along.
void move_anchor(const BlockView& block, void* anchor, double tie_share) {
    with_lanes(block, [&](auto lanes) {
        using L = decltype(lanes);
        using T = typename L::T;
        using V = typename L::V;
        const L live = L::of(block.state->live);
        for (int64_t j = 0; j < block.X.n_columns; j++) {
            EACH_PART(p) {
                T *sum = (T*)block.sums + j * L::N + p * L::WIDTH, *tied = (T*)anchor + j * L::N + p * L::WIDTH;
                const V old = load<V>(tied);
                const V weight = live[p] > 0 ? shrunk(load<V>(sum), all<V>(block.threshold)) : old;
                store(sum, load<V>(sum) + T(tie_share) * (weight - old));
                store(tied, weight);
            }
        }
    });
}

}  // namespace
