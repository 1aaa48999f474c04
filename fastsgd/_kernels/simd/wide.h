// A row of either dtype against float64 vectors. A proof of optimality needs more digits than
// float32 sums keep, and converting X would copy it.
#pragma once
#include <algorithm>

#include "gapless.h"
#include "table.h"
#include "vectors.h"

namespace {

// Scalar loads and stores around narrow vectors: twice as fast as gather and scatter instructions.
constexpr int GROUP = LANES<double> < 4 ? 2 : 4;
using Doubles = Vector<double, GROUP>;

INLINE Doubles gathered(const double* vector, const int32_t* at) {
#if defined(__AVX2__)
    return Doubles{vector[at[0]], vector[at[1]], vector[at[2]], vector[at[3]]};
#else
    return Doubles{vector[at[0]], vector[at[1]]};
#endif
}

template <class T> INLINE Doubles widened(const T* values) {
#if defined(__AVX2__)
    if constexpr (sizeof(T) == 4) return _mm256_cvtps_pd(_mm_loadu_ps(values));
#endif
    return convert<Doubles>(load<Vector<T, GROUP>>(values));
}

template <class T, bool Weighted>
INLINE double weighted_sum(Row row, const double* vector, const double* weights) {
    const T* values = (const T*)row.values;
    Doubles sums{};
    double rest = 0;
    int64_t i = 0;
    for (; i + GROUP <= row.length; i += GROUP) {
        Doubles x = widened(values + i);
        if (Weighted) x *= gathered(weights, row.columns + i);
        sums += x * gathered(vector, row.columns + i);
    }
    for (int k = 1; k < GROUP && i < row.length; k++, i++)
        rest += values[i] * (Weighted ? weights[row.columns[i]] : 1.0) * vector[row.columns[i]];
    return rest + total(sums);
}

template <class T> double wide_dot(const Row& row, const double* vector) {
    if (is_gapless(row)) return gapless_dot<T>(row, vector);
    return weighted_sum<T, false>(row, vector, nullptr);
}

template <class T>
double wide_weighted_dot(const Row& row, const double* vector, const double* weights) {
    return weighted_sum<T, true>(row, vector, weights);
}

template <class T> INLINE void add_scaled(Row row, double step, double* vector) {
    const T* values = (const T*)row.values;
    int64_t i = 0;
    for (; i + GROUP <= row.length; i += GROUP) {
        int32_t at[GROUP];
        for (int k = 0; k < GROUP; k++) at[k] = row.columns[i + k];
        const Doubles sums = gathered(vector, at) + step * widened(values + i);
        for (int k = 0; k < GROUP; k++) vector[at[k]] = sums[k];
    }
    for (int k = 1; k < GROUP && i < row.length; k++, i++) vector[row.columns[i]] += step * values[i];
}

template <class T> void wide_add(const Row& row, double step, double* vector) {
    if (is_gapless(row)) return gapless_add<T>(row, step, vector);
    add_scaled<T>(row, step, vector);
}

template <class T> void wide_add_outer(const Row& row, double step, int64_t side, double* matrix) {
    for (int64_t i = 0; i < row.length; i++)
        add_scaled<T>({row.columns, row.values, i + 1}, step * ((const T*)row.values)[i],
                      matrix + row.columns[i] * side);
}

// Calls each(first output, lanes) on blocks that cover the outputs.
template <int N = LANES<double>, class Each>
INLINE void across_lanes(int64_t first, int64_t outputs, Each each) {
    for (; first + N <= outputs; first += N) each(first, Vector<double, N>{});
    if constexpr (N > 1) across_lanes<N / 2>(first, outputs, each);
}

// A column's weights span several cache lines, and the time goes into waiting for them.
template <class T> void wide_dots(const Row& row, const double* weights, int64_t outputs, double* scores) {
    constexpr int AHEAD = 24, LINE = 8;
    const T* values = (const T*)row.values;
    const int32_t* columns = row.columns;
    const int64_t length = row.length;
    int64_t i = 0, fetched = is_gapless(row) ? length : 0;
    std::fill_n(scores, outputs, 0.0);
    for (; i + 4 <= length; i += 4) {
        for (; fetched < std::min(i + AHEAD, length); fetched++) {
            const double* ahead = weights + columns[fetched] * outputs;
            for (int64_t k = 0; k < outputs - 1; k += LINE) __builtin_prefetch(ahead + k);
            __builtin_prefetch(ahead + outputs - 1);
        }
        const double* at[4];
        double x[4];
        for (int j = 0; j < 4; j++) at[j] = weights + columns[i + j] * outputs, x[j] = values[i + j];
        across_lanes(0, outputs, [&](int64_t k, auto lanes) __attribute__((always_inline)) {
            using V = decltype(lanes);
            const V sum = x[0] * load<V>(at[0] + k) + x[1] * load<V>(at[1] + k) +
                          (x[2] * load<V>(at[2] + k) + x[3] * load<V>(at[3] + k));
            store(scores + k, load<V>(scores + k) + sum);
        });
    }
    for (; i < length; i++)
        for (int64_t k = 0; k < outputs; k++) scores[k] += values[i] * weights[columns[i] * outputs + k];
}

template <class T> void wide_adds(const Row& row, const double* steps, int64_t outputs, double* weights) {
    const T* values = (const T*)row.values;
    const int32_t* columns = row.columns;
    const int64_t length = row.length;
    // Under a hinge, most outputs of most rows take no step.
    if ((outputs - std::count(steps, steps + outputs, 0.0)) * LANES<double> < outputs) {
        for (int64_t k = 0; k < outputs; k++)
            if (const double step = steps[k])
                for (int64_t i = 0; i < length; i++) weights[columns[i] * outputs + k] += step * values[i];
        return;
    }
    for (int64_t i = 0; i < length; i++) {
        double* at = weights + columns[i] * outputs;
        const double x = values[i];
        across_lanes(0, outputs, [&](int64_t k, auto lanes) __attribute__((always_inline)) {
            using V = decltype(lanes);
            store(at + k, load<V>(at + k) + x * load<V>(steps + k));
        });
    }
}

template <class T>
constexpr WidePrimitives WIDE = {wide_dot<T>, wide_weighted_dot<T>, wide_add<T>,
                                 wide_add_outer<T>, wide_dots<T>, wide_adds<T>};

}  // namespace
