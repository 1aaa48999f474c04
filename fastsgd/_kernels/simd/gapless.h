// Rows that hold every column up to their last, such as landmark features, need no indices.
#pragma once
#include "table.h"
#include "vectors.h"

namespace {

INLINE bool is_gapless(const Row& row) {
    return row.length >= 32 && row.columns[row.length - 1] == row.length - 1;
}

template <class T> INLINE Vector<double> load_as_doubles(const T* values) {
#if defined(__AVX512F__)
    if constexpr (sizeof(T) == 4) return _mm512_cvtps_pd(_mm256_loadu_ps(values));
#elif defined(__AVX2__)
    if constexpr (sizeof(T) == 4) return _mm256_cvtps_pd(_mm_loadu_ps(values));
#endif
    return convert<Vector<double>>(load<Vector<T, LANES<double>>>(values));
}

template <class T> double gapless_dot(Row row, const double* vector) {
    constexpr int N = LANES<double>;
    const T* values = (const T*)row.values;
    Vector<double> sums[4] = {};
    double rest = 0;
    int64_t i = 0;
    for (; i + 4 * N <= row.length; i += 4 * N)
        for (int k = 0; k < 4; k++)
            sums[k] += load_as_doubles(values + i + k * N) * load<Vector<double>>(vector + i + k * N);
    for (; i + N <= row.length; i += N)
        sums[0] += load_as_doubles(values + i) * load<Vector<double>>(vector + i);
    for (; i < row.length; i++) rest += values[i] * vector[i];
    return rest + total(sums[0] + sums[1] + (sums[2] + sums[3]));
}

template <class T> void gapless_add(Row row, double step, double* vector) {
    constexpr int N = LANES<double>;
    const T* values = (const T*)row.values;
    int64_t i = 0;
    for (; i + N <= row.length; i += N)
        store(vector + i, load<Vector<double>>(vector + i) + step * load_as_doubles(values + i));
    for (; i < row.length; i++) vector[i] += step * values[i];
}

}  // namespace
