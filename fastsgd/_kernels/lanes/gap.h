// The sums from which solvers/lanes/gap.py proves a block's duality gap.
#pragma once
#include "steps.h"

namespace {

// Calls visit(sums, at) for each place of range(count), and adds the sums to `totals`.
template <class L, int COUNT, class Visit> INLINE void sum_over(int64_t count, PerLane* totals, Visit visit) {
    for (int64_t first = 0; first < count; first += SUMMED_ROWS) {
        L sums[COUNT] = {};
        for (int64_t at = first; at < std::min(first + SUMMED_ROWS, count); at++) visit(sums, at);
        for (int k = 0; k < COUNT; k++) sums[k].add_to(totals[k]);
    }
}

// The rows' scores under the weights, those of lone columns too, but without the intercept.
void score(const BlockView& view, const int32_t* rows, int64_t count, void* scores) {
    with_lanes(view, [&](auto lanes) {
        using L = decltype(lanes);
        using T = typename L::T;
        const BlockView block = view;
        for (int64_t at = 0; at < count; at++) {
            const int64_t i = rows[at];
            L found = dot<L>(block.X, entries_of(block.X, i), (T*)block.sums, block.threshold);
            if (const T lone = block.norms[i].lone * weight_of(block, i) * block.reach) {
                const L a = L::at((T*)block.duals + i * L::N);
                EACH_PART(p) found[p] += L::signs(block.members[i], p) * lone * a[p];
            }
            found.put((T*)scores + at * L::N);
        }
    });
}

constexpr int MOST_TRIALS = 6;

// The weighted sum of the losses, for each of `trials` pairs of a scale of the scores and an intercept.
void sum_losses(const BlockView& block, const int32_t* rows, int64_t count, const void* scores, int64_t trials,
                const PerLane* scales, const PerLane* intercepts, PerLane* totals) {
    with_loss(block, [&](auto lanes, auto loss) {
        using L = decltype(lanes);
        using T = typename L::T;
        L scale[MOST_TRIALS], intercept[MOST_TRIALS];
        for (int t = 0; t < trials; t++) scale[t] = L::of(scales[t]), intercept[t] = L::of(intercepts[t]);
        sum_over<L, MOST_TRIALS>(count, totals, [&](L* sums, int64_t at) __attribute__((always_inline)) {
            const L score = L::at((const T*)scores + at * L::N);
            const T weight = weight_of(block, rows[at]);
            EACH_PART(p) {
                const auto y = L::signs(block.members[rows[at]], p);
                _Pragma("GCC unroll 1") for (int t = 0; t < trials; t++)
                    sums[t][p] += weight * loss.value(y * (scale[t][p] * score[p] + intercept[t][p]));
            }
        });
    });
}

// How far a dual may move to level the intercept's slope. That costs next to nothing where it is not at
// an end of its range. One that is, and that may shrink, gives a little all the same.
template <class V> INLINE V room(V a, V per_high, BitsOf<V> shrinks) {
    const V size = magnitude(a);
    return size * (1 - size * per_high * (shrinks ? all<V>(0.99) : all<V>(1)));
}

// Weighted sums: of y * a, of the room for it to fall, and of the room for it to rise.
void sum_rooms(const BlockView& block, const int32_t* rows, int64_t count, PerLane* totals) {
    with_lanes(block, [&](auto lanes) {
        using L = decltype(lanes);
        using T = typename L::T;
        using V = typename L::V;
        const V per_high = all<V>(1 / block.shape.high);
        sum_over<L, 3>(count, totals, [&](L* sums, int64_t at) __attribute__((always_inline)) {
            const int64_t i = rows[at];
            const L a = L::at((T*)block.duals + i * L::N);
            const T weight = weight_of(block, i);
            EACH_PART(p) {
                const V signed_a = a[p] * L::signs(block.members[i], p);
                sums[0][p] += weight * signed_a;
                sums[1][p] += weight * room(a[p], per_high, signed_a > 0);
                sums[2][p] += weight * room(a[p], per_high, signed_a < 0);
            }
        });
    });
}

// With each y * a lowered by `share` of its room, weighted sums: of height(a) - y * a * score; of that
// move times the row's length; of |a| times the row's length; and of |a|.
void sum_heights(const BlockView& block, const int32_t* rows, int64_t count, const void* scores, const PerLane shares,
                 PerLane* totals) {
    with_loss(block, [&](auto lanes, auto loss) {
        using L = decltype(lanes);
        using T = typename L::T;
        using V = typename L::V;
        const V per_high = all<V>(1 / block.shape.high);
        const L share = L::of(shares);
        sum_over<L, 4>(count, totals, [&](L* sums, int64_t at) __attribute__((always_inline)) {
            const int64_t i = rows[at];
            const L a = L::at((T*)block.duals + i * L::N);
            const L score = scores ? L::at((const T*)scores + at * L::N) : L{};
            const T weight = weight_of(block, i), length = weight * std::sqrt(T(block.norms[i].squares));
            EACH_PART(p) {
                const V y = L::signs(block.members[i], p), way = y * share[p];
                const V move = way * room(a[p], per_high, a[p] * way > 0), level = a[p] - move;
                sums[0][p] += weight * (loss.height(level) - y * level * score[p]);
                sums[1][p] += length * magnitude(move);
                sums[2][p] += length * magnitude(level);
                sums[3][p] += weight * magnitude(level);
            }
        });
    });
}

// Sums over the weights w, those of lone columns too: of |w| and of w^2.
// The third is of g(w) + g*(v) - w * v, for g(w) = w^2 / 2 + price * |w| and the v that the duals alone give.
void sum_weights(const BlockView& block, const void* anchor, double tie, const int32_t* rows,
                 int64_t count, PerLane* totals) {
    with_lanes(block, [&](auto lanes) {
        using L = decltype(lanes);
        using T = typename L::T;
        using V = typename L::V;
        const V threshold = all<V>(block.threshold), price = all<V>(block.threshold * (1 + tie));
        sum_over<L, 3>(block.X.n_columns, totals, [&](L* sums, int64_t j) __attribute__((always_inline)) {
            EACH_PART(p) {
                const int64_t at = j * L::N + p * L::WIDTH;
                V v = load<V>((T*)block.sums + at);
                const V w = shrunk(v, threshold);
                if (anchor) v += T(tie) * (v - load<V>((const T*)anchor + at));
                const V within = clamp(v, -price, price), apart = v - within - w;
                sums[0][p] += magnitude(w);
                sums[1][p] += w * w;
                sums[2][p] += T(0.5) * apart * apart + (price * magnitude(w) - within * w);
            }
        });
        sum_over<L, 1>(count, totals + 1, [&](L* sums, int64_t at) __attribute__((always_inline)) {
            const int64_t i = rows[at];
            if (!block.norms[i].lone) return;
            const T reach = weight_of(block, i) * block.reach, lone = block.norms[i].lone;
            const L a = L::at((T*)block.duals + i * L::N);
            EACH_PART(p) sums[0][p] += (reach * a[p]) * (reach * lone * a[p]);
        });
    });
}

}  // namespace
