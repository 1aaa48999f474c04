// A row of either dtype against float64 vectors. A proof of optimality needs more digits than
// float32 sums keep, and converting X would copy it.
#pragma once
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

// Outputs [first, outputs) of feature-major weights, in blocks of N and then narrower ones.
template <class T, bool Add, int N = 2 * LANES<double>>
INLINE void across_classes(Row row, double* weights, int64_t outputs, int64_t first, double* each) {
    constexpr int WIDTH = N < LANES<double> ? N : LANES<double>, PARTS = N / WIDTH;
    using V = Vector<double, WIDTH>;
    const T* values = (const T*)row.values;
    for (; first + N <= outputs; first += N) {
        V held[PARTS] = {};
        for (int p = 0; Add && p < PARTS; p++) held[p] = load<V>(each + first + p * WIDTH);
        for (int64_t i = 0; i < row.length; i++) {
            double* at = weights + row.columns[i] * outputs + first;
            const double x = values[i];
            for (int p = 0; p < PARTS; p++, at += WIDTH) {
                if (Add) store(at, load<V>(at) + x * held[p]);
                else held[p] += x * load<V>(at);
            }
        }
        for (int p = 0; !Add && p < PARTS; p++) store(each + first + p * WIDTH, held[p]);
    }
    if constexpr (N > 1) across_classes<T, Add, N / 2>(row, weights, outputs, first, each);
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

template <class T> void wide_dots(const Row& row, const double* weights, int64_t outputs, double* scores) {
    across_classes<T, false>(row, (double*)weights, outputs, 0, scores);
}

template <class T> void wide_adds(const Row& row, const double* steps, int64_t outputs, double* weights) {
    across_classes<T, true>(row, weights, outputs, 0, (double*)steps);
}

template <class T>
constexpr WidePrimitives WIDE = {wide_dot<T>, wide_weighted_dot<T>, wide_add<T>,
                                 wide_add_outer<T>, wide_dots<T>, wide_adds<T>};

}  // namespace
