// The factorized polynomial, with its factors in the lanes. docs/polynomial-and-fm.md has the maths.
//
// In training, a column holds one block for each output: the linear weight's record, padded to a
// cache line, and then the four slots of the adaptive rule, each `padded` factors wide.
#pragma once
#include "monomials.h"
#include "rules.h"

namespace {

// sums[m - 1] adds up the products of m of the z = factor * x seen so far. With Degree = 2 they
// live in registers; 0 stands for any degree, in the caller's memory.
template <class V, int Degree> struct Products {
    V own[2], *sums;
    int64_t degree;
    bool distinct;

    INLINE Products(const Factors& model, int64_t length, void* memory)
        : sums(Degree ? own : (V*)memory), degree(Degree ? Degree : model.degree),
          distinct(model.distinct) {
        if (!Degree && distinct) degree = std::clamp<int64_t>(length, 1, degree);
    }
    INLINE void clear() {
        for (int64_t m = 0; m < degree; m++) sums[m] = V{};
    }
    INLINE void add(V z) {
        V below = V{} + 1;
        for (int64_t m = 0; m < degree; m++) {
            const V old = sums[m];
            sums[m] = old + z * below;
            below = distinct ? old : sums[m];
        }
    }
    INLINE V value() const {
        V all{};
        for (int64_t m = 1; m < degree; m++) all += sums[m];
        return all;
    }
    // The derivative of value() by one z, once all have been added.
    INLINE V derivative(V z) const {
        V all{}, term = V{} + 1;
        z = distinct ? -z : z;
        for (int64_t m = 1; m < degree; m++) all += term = sums[m - 1] + z * term;
        return all;
    }
};

template <class T, int N, int Degree>
INLINE T interactions(const Row& row, const T* factors, int64_t stride, int64_t first, const Factors& model) {
    using V = Vector<T, N>;
    T score = 0;
    for (; first + N <= model.count; first += N) {
        Products<V, Degree> products(model, row.length, model.scratch);
        products.clear();
        for (int64_t i = 0; i < row.length; i++)
            products.add(load<V>(factors + row.columns[i] * stride + first) * ((const T*)row.values)[i]);
        score += total(products.value());
    }
    if constexpr (N > 1) score += interactions<T, N / 2, Degree>(row, factors, stride, first, model);
    return score;
}

// Scores under a finished model: columns x outputs x (the linear weight, then the factors).
template <class T> void factor_dot(const Row& row, const Weights& weights, const Factors& model, double* scores) {
    const int64_t stride = weights.outputs * weights.slots;
    for (int64_t k = 0; k < weights.outputs; k++) {
        const T* data = (const T*)weights.data + k * weights.slots;
        double linear = 0;
        for (int64_t i = 0; i < row.length; i++) {
            linear += data[row.columns[i] * stride] * ((const T*)row.values)[i];
            __asm__("" : "+r"(i));  // Keeps the compiler from vectorising this loop, to its cost.
        }
        scores[k] = linear + (model.degree == 2 ? interactions<T, LANES<T>, 2>(row, data + 1, stride, 0, model)
                                                : interactions<T, LANES<T>, 0>(row, data + 1, stride, 0, model));
    }
}

// One output's view of the training state, for one row.
template <class T, int Degree> struct FactorStep {
    enum { WEIGHT, PAID, HISTORY, LAG };
    static constexpr int N = LANES<T>, HEAD = 64 / sizeof(T);
    using V = Vector<T>;
    const Row row;
    const Factors& model;
    T* const data;
    const int64_t output, stride, padded;
    V* const kept;  // For each vector of factors, its sums: the update starts from them.

    INLINE FactorStep(const Row& row, const Weights& weights, const Factors& model, int64_t output)
        : row(row), model(model), data((T*)weights.data + output * weights.slots),
          output(output), stride(weights.outputs * weights.slots), padded((weights.slots - HEAD) / 4),
          kept((V*)model.scratch + model.degree * (1 + output * (padded / N))) {}

    INLINE T x(int64_t i) const { return ((const T*)row.values)[i]; }
    INLINE T* block(int64_t i) const { return data + row.columns[i] * stride; }
    INLINE V& slot(int64_t i, int which, int64_t first) const {
        return *(V*)(block(i) + HEAD + which * padded + first);
    }

    // A column's factors are drawn when it is first met, and shrink when its values grow, so that
    // factor * x keeps its size at any scale.
    INLINE void meet(int64_t i, int64_t first, T least) const {
        const V history = slot(i, HISTORY, first), raised = larger(history, splat<V>(least));
        for (int which : {WEIGHT, PAID, LAG}) slot(i, which, first) *= root(history / raised);
        slot(i, HISTORY, first) = raised;
        if (history[0] > 0) return;
        const uint32_t key = hash_of(hash_of(model.seed + output) ^ row.columns[i]);
        V drawn{};
        for (int k = 0; k < std::min<int64_t>(N, model.count - first); k++)
            drawn[k] = int32_t(hash_of(key + first + k)) * 0x1p-31 * model.start / std::abs(x(i));
        slot(i, WEIGHT, first) = drawn;
        slot(i, LAG, first) = drawn * T(model.step.mean_count);
    }

    INLINE void score(const AdaptiveStep* linear_step, double* totals, int64_t outputs) const {
        const AdaptiveScores<T, true> linear(linear_step), rule(&model.step);
        const T per_count = rule.mean_count ? 1 / rule.mean_count : 0;
        T sums[3] = {};
        for (int64_t i = 0; i < row.length; i++) linear.apply(x(i), block(i), T(0), sums);
        V now{}, mean{}, reach{};
        for (int64_t first = 0; first < model.count; first += N) {
            V* memory = kept + first / N * model.degree;
            Products<V, Degree> current(model, row.length, memory), averaged(model, row.length, model.scratch);
            current.clear(), averaged.clear();
            for (int64_t i = 0; i < row.length; i++) {
                const T least = rule.floor * x(i) * x(i);
                if (__builtin_expect(any_above(splat<V>(least), slot(i, HISTORY, first)), 0) && least > 0)
                    meet(i, first, least);
                const V factors = slot(i, WEIGHT, first);
                current.add(factors * x(i));
                averaged.add((factors - slot(i, LAG, first) * per_count) * x(i));
            }
            for (int64_t i = 0; i < row.length; i++) {
                const V change = current.derivative(slot(i, WEIGHT, first) * x(i)) * x(i);
                reach += change * change / (rule.stiffness * slot(i, HISTORY, first) + rule.l2_due);
            }
            now += current.value(), mean += averaged.value();
            if (Degree) memory[0] = current.sums[0];
        }
        totals[0] = sums[0] + total(now);
        totals[outputs] = sums[1] + total(now - mean) * rule.mean_count;
        totals[2 * outputs] = sums[2] + total(reach);
    }

    INLINE void update(const AdaptiveStep* linear_step, T slope) const {
        const AdaptiveUpdate<T, true> linear(linear_step), rule(&model.step);
        for (int64_t i = 0; i < row.length; i++) linear.move(x(i), block(i), slope);
        for (int64_t first = 0; first < model.count; first += N) {
            V* memory = kept + first / N * model.degree;
            Products<V, Degree> current(model, row.length, memory);
            if (Degree) current.sums[0] = memory[0];
            for (int64_t i = 0; i < row.length; i++) {
                V record[4];
                for (int s = 0; s < 4; s++) record[s] = slot(i, s, first);
                rule.move(splat<V>(x(i)), record, slope * current.derivative(record[WEIGHT] * x(i)));
                for (int s = 0; s < 4; s++) slot(i, s, first) = record[s];
            }
        }
    }
};

template <class T>
void factor_scores(const Row& row, const Weights& weights, const Factors& model, const AdaptiveStep* step,
                   double* sums) {
    for (int64_t k = 0; k < weights.outputs; k++)
        if (model.degree == 2) FactorStep<T, 2>(row, weights, model, k).score(step, sums + k, weights.outputs);
        else FactorStep<T, 0>(row, weights, model, k).score(step, sums + k, weights.outputs);
}

template <class T>
void factor_update(const Row& row, const Weights& weights, const Factors& model, const AdaptiveStep* step,
                   const double* slopes) {
    for (int64_t k = 0; k < weights.outputs; k++)
        if (model.degree == 2) FactorStep<T, 2>(row, weights, model, k).update(step, slopes[k]);
        else FactorStep<T, 0>(row, weights, model, k).update(step, slopes[k]);
}

}  // namespace
