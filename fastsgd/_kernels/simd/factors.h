// The factorized polynomial, with its factors in the lanes. The manual's algorithms.md has the maths.
//
// In training, a column holds one block for each output: a head of one cache line, which starts with
// the linear weight's record, and then three slots, each `padded` factors wide.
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
    enum { FACTOR, HISTORY, LAG };
    static constexpr int N = LANES<T>, HEAD = 64 / sizeof(T);
    static constexpr int STAMP = 4;  // In the head: the penalty that the factors have paid up to.
    static constexpr T TINY = std::numeric_limits<T>::min();
    using V = Vector<T>;
    const Row row;
    const Factors& model;
    T* const data;
    const int64_t output, stride, padded;
    const T damping, floor, due, strength, faint, mean_count;

    INLINE FactorStep(const Row& row, const Weights& weights, const Factors& model,
                      const AdaptiveStep* step, int64_t output)
        : row(row), model(model), data((T*)weights.data + output * weights.slots), output(output),
          stride(weights.outputs * weights.slots), padded((weights.slots - HEAD) / 3),
          damping(model.damping), floor(model.floor), due(step->l1_due + step->l2_due),
          strength(model.strength), faint(1e-5 * model.start), mean_count(step->mean_count) {}

    INLINE T x(int64_t i) const { return ((const T*)row.values)[i]; }
    INLINE T* block(int64_t i) const { return data + row.columns[i] * stride; }
    INLINE T* place(int64_t i, int which, int64_t first) const { return block(i) + HEAD + which * padded + first; }
    // Not through a V*: state that was unpickled or read from a file may be unaligned.
    INLINE V slot(int64_t i, int which, int64_t first) const { return load<V>(place(i, which, first)); }
    INLINE T owed(int64_t i) const { return larger(strength * (due - block(i)[STAMP]), TINY); }
    // Where scoring leaves the sums of a vector of factors for the update.
    INLINE V* kept(int64_t first) const {
        return (V*)model.scratch + model.degree * (1 + (output * padded + first) / N);
    }

    // A column's factors are drawn when it is first met, and shrink when its values grow, so that
    // factor * x keeps its size at any scale.
    INLINE void meet(int64_t i, int64_t first, V least) const {
        const V history = slot(i, HISTORY, first), raised = larger(history, least);
        store(place(i, HISTORY, first), raised);
        for (int which : {FACTOR, LAG})
            store(place(i, which, first), slot(i, which, first) * root(history / raised));
        if (history[0] > 0) return;
        const uint32_t key = hash_of(hash_of(model.seed + output) ^ row.columns[i]);
        V drawn{};
        for (int k = 0; k < std::min<int64_t>(N, model.count - first); k++)
            drawn[k] = int32_t(hash_of(key + first + k)) * 0x1p-31 * model.start / std::abs(x(i));
        store(place(i, FACTOR, first), drawn);
        store(place(i, LAG, first), drawn * mean_count);
    }

    INLINE void score(const AdaptiveScores<T, true> linear, double* totals, int64_t outputs) const {
        const T per_count = mean_count ? 1 / mean_count : 0;
        T sums[3] = {};
        for (int64_t i = 0; i < row.length; i++) {
            T record[STAMP];  // A copy, since only the update may change it.
            std::copy_n(block(i), STAMP, record);
            linear.apply(x(i), record, T(0), sums);
        }
        V now{}, mean{}, reach{};
        for (int64_t first = 0; first < model.count; first += N) {
            Products<V, Degree> current(model, row.length, kept(first));
            Products<V, Degree> averaged(model, row.length, model.scratch);
            current.clear(), averaged.clear();
            for (int64_t i = 0; i < row.length; i++) {
                const V least = splat<V>(floor * x(i) * x(i));
                if (__builtin_expect(any_above(least, slot(i, HISTORY, first)), 0) && least[0] > 0)
                    meet(i, first, least);
                const V factors = slot(i, FACTOR, first);
                current.add(factors * x(i));
                averaged.add((factors - slot(i, LAG, first) * per_count) * x(i));
            }
            for (int64_t i = 0; i < row.length; i++) {
                const V change = current.derivative(slot(i, FACTOR, first) * x(i)) * x(i);
                reach += change * change / (damping * slot(i, HISTORY, first) + owed(i));
            }
            now += current.value(), mean += averaged.value();
            if (Degree) *kept(first) = current.sums[0];
        }
        totals[0] = sums[0] + total(now);
        totals[outputs] = sums[1] + total(now - mean) * mean_count;
        totals[2 * outputs] = sums[2] + total(reach);
    }

    // Unlike a linear weight's, a factor's rate does not fall with the penalty paid so far: steps
    // that stay large, once averaged, overfit less.
    INLINE void update(const AdaptiveUpdate<T, true> linear, T slope) const {
        for (int64_t first = 0; first < model.count; first += N) {
            Products<V, Degree> current(model, row.length, kept(first));
            if (Degree) current.sums[0] = *kept(first);
            for (int64_t i = 0; i < row.length; i++) {
                const V old = slot(i, FACTOR, first), history = slot(i, HISTORY, first);
                const V gradient = current.derivative(old * x(i)) * (slope * x(i));
                const V size = magnitude(gradient * x(i));
                const V inertia = damping * larger(history, size * T(0.5));
                V moved = (inertia * old - gradient) / (inertia + owed(i));
                // Fading stops short of 0: that avoids slow denormals, and leaves a seed to grow from.
                const V faded = magnitude(old * x(i)) < faint ? magnitude(old) : V{};
                moved = magnitude(moved) < faded ? old : moved;
                store(place(i, FACTOR, first), moved);
                store(place(i, HISTORY, first), history + size * (size / (history + history + size + TINY)));
                store(place(i, LAG, first), slot(i, LAG, first) + mean_count * (moved - old));
            }
        }
        for (int64_t i = 0; i < row.length; i++) {
            linear.apply(x(i), block(i), slope, (T*)nullptr);
            block(i)[STAMP] = due;
        }
    }
};

template <class T>
void factor_scores(const Row& row, const Weights& weights, const Factors& model, const AdaptiveStep* step,
                   double* sums) {
    const AdaptiveScores<T, true> linear(step);
    for (int64_t k = 0; k < weights.outputs; k++)
        if (model.degree == 2) FactorStep<T, 2>(row, weights, model, step, k).score(linear, sums + k, weights.outputs);
        else FactorStep<T, 0>(row, weights, model, step, k).score(linear, sums + k, weights.outputs);
}

template <class T>
void factor_update(const Row& row, const Weights& weights, const Factors& model, const AdaptiveStep* step,
                   const double* slopes) {
    const AdaptiveUpdate<T, true> linear(step);
    for (int64_t k = 0; k < weights.outputs; k++)
        if (model.degree == 2) FactorStep<T, 2>(row, weights, model, step, k).update(linear, slopes[k]);
        else FactorStep<T, 0>(row, weights, model, step, k).update(linear, slopes[k]);
}

}  // namespace
