// What each update rule does to one weight. docs/explanation/algorithms.md derives the formulas.
#pragma once
#include <limits>

#include "sweep.h"

namespace {

template <int Slots> struct Dot {
    static constexpr int slots = Slots, sums = 1, written = 0, cost = FULL_VECTORS_PAY;
    explicit Dot(const void*) {}
    template <class V> INLINE void apply(V x, V* record, V, V* sum) const { sum[0] += x * record[0]; }
};

template <class T> void dot(const Row& row, const Weights& weights, double* scores) {
    const void* no_step = nullptr;
    if (weights.slots == 1) sweep<T, Dot<1>>(row, weights, no_step, nullptr, scores);
    else if (weights.slots == 2) sweep<T, Dot<2>>(row, weights, no_step, nullptr, scores);
    else sweep<T, Dot<4>>(row, weights, no_step, nullptr, scores);
}

// The record is v, then the L1 penalty paid, and last the correction that gives the mean.
template <class T, bool L1, bool Averaged> struct ScaledUpdate {
    static constexpr int slots = 1 << (L1 + Averaged), PAID = 1, MEAN = slots - 1;
    static constexpr int sums = 0, written = 1 | L1 << PAID | Averaged << MEAN;
    static constexpr int cost = L1 ? ALL_VECTORS_PAY : KEPT_VECTORS_PAY, keeps_rest = false;
    T scale, unscale, scale_sum, due;

    explicit ScaledUpdate(const ScaledStep* step)
        : scale(step->scale), unscale(1 / step->scale), scale_sum(step->scale_sum),
          due(step->l1_due) {}

    template <class V> INLINE void apply(V x, V* record, V step, V*) const {
        V v = record[0] + step * x;
        if constexpr (L1) {
            const V w = v * scale, charge = clamp(w, -due - record[PAID], due - record[PAID]);
            record[PAID] += charge;
            v = charge == w ? V{} : v - charge * unscale;
        }
        if constexpr (Averaged) record[MEAN] -= scale_sum * (v - record[0]);
        record[0] = v;
    }
};

template <class T>
void scaled_update(const Row& row, const Weights& weights, const double* steps, const ScaledStep* step) {
    if (step->l1 && step->averaged) sweep<T, ScaledUpdate<T, true, true>>(row, weights, step, steps, nullptr);
    else if (step->l1) sweep<T, ScaledUpdate<T, true, false>>(row, weights, step, steps, nullptr);
    else if (step->averaged) sweep<T, ScaledUpdate<T, false, true>>(row, weights, step, steps, nullptr);
    else sweep<T, ScaledUpdate<T, false, false>>(row, weights, step, steps, nullptr);
}

template <class T, bool ScaleFree> struct Adaptive {
    enum { WEIGHT, PAID, HISTORY, LAG };
    static constexpr int slots = 4, cost = ALL_VECTORS_PAY, keeps_rest = true;
    static constexpr T TINY = std::numeric_limits<T>::min();
    T damping, offset, l1_due, l2_due, mean_count, floor, limit, per_lag;

    explicit Adaptive(const AdaptiveStep* step)
        : damping(step->damping), offset(step->offset), l1_due(step->l1_due),
          l2_due(step->l2_due + TINY), mean_count(step->mean_count), floor(step->floor),
          limit(step->limit), per_lag(step->per_lag) {}

    // A weight learnt from values smaller than x would swamp the score. It shrinks, until it
    // adds no more than it did at its old scale, or no more than the limit. Of an inherited
    // weight, only the lead over its mean is in doubt.
    template <class V> INLINE void meet(V x, V* record) const {
        if constexpr (ScaleFree) {
            const V least = floor * x * x, history = record[HISTORY];
            if (!any_above(least, history)) return;
            const V doubted = per_lag ? record[LAG] * per_lag : record[WEIGHT];
            const V share = magnitude(doubted * x) + TINY;
            const V kept = larger(root(history / least), limit / share);
            const V factor = history > 0 ? (kept < 1 ? kept : 1 + V{}) : 1 + V{};  // NaN gives 1.
            if (per_lag) {
                const V cut = (1 - factor) * doubted;
                record[WEIGHT] -= cut, record[PAID] -= l2_due * cut, record[LAG] *= factor;
            } else {
                for (int slot : {WEIGHT, PAID, LAG}) record[slot] *= factor;
            }
            record[HISTORY] = larger(history, least);
        }
    }
};

template <class T, bool ScaleFree> struct AdaptiveScores : Adaptive<T, ScaleFree> {
    using Rule = Adaptive<T, ScaleFree>;
    using Rule::Rule;
    static constexpr int sums = 3, written = 0;

    template <class V> INLINE void apply(V x, V* record, V, V* sum) const {
        this->meet(x, record);
        sum[0] += x * record[Rule::WEIGHT];
        sum[1] += x * record[Rule::LAG];
        if (ScaleFree) sum[2] += x * x / (this->damping * record[Rule::HISTORY] + this->l2_due);
    }
};

template <class T, bool ScaleFree> struct AdaptiveUpdate : Adaptive<T, ScaleFree> {
    using Rule = Adaptive<T, ScaleFree>;
    using Rule::Rule;
    static constexpr int sums = 0, written = 15;

    template <class V> INLINE void apply(V x, V* record, V slope, V*) const {
        this->meet(x, record);
        const V gradient = slope * x, old = record[Rule::WEIGHT], due = splat<V>(this->l1_due);
        V& history = record[Rule::HISTORY];
        if (!ScaleFree) history = root(history * history + gradient * gradient);
        V inertia = this->damping * history + this->offset, rate = 1 / (inertia + this->l2_due);
        if (ScaleFree) {
            // The rate comes from earlier rows, so its division need not wait for this row's loss,
            // unless this gradient dwarfs them.
            const V size = magnitude(gradient * x), twice = history + history;
            if (any_above(size, twice)) {
                inertia = this->damping * larger(history, size * T(0.5));
                rate = 1 / (inertia + this->l2_due);
            }
            // Grows like the root of the summed squares, but squares nothing, so cannot overflow.
            history += size * (size / (twice + size + Rule::TINY));
        }
        const V pull = inertia * old + record[Rule::PAID] - gradient;
        const V l1_paid = clamp(pull, -due, due), w = (pull - l1_paid) * rate;
        record[Rule::PAID] = l1_paid + (this->l2_due - Rule::TINY) * w;
        record[Rule::LAG] += this->mean_count * (w - old);
        record[Rule::WEIGHT] = w;
    }
};

template <class T>
void adaptive_scores(const Row& row, const Weights& weights, const AdaptiveStep* step, double* sums) {
    if (step->scale_free) sweep<T, AdaptiveScores<T, true>>(row, weights, step, nullptr, sums);
    else sweep<T, AdaptiveScores<T, false>>(row, weights, step, nullptr, sums);
}

template <class T>
void adaptive_update(const Row& row, const Weights& weights, const double* slopes, const AdaptiveStep* step) {
    if (step->scale_free) sweep<T, AdaptiveUpdate<T, true>>(row, weights, step, slopes, nullptr);
    else sweep<T, AdaptiveUpdate<T, false>>(row, weights, step, slopes, nullptr);
}

}  // namespace
