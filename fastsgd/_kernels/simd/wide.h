// A row of either dtype against float64 vectors. A proof of optimality needs more digits than
// float32 sums keep, and converting X would copy it.
#pragma once
#include "gapless.h"
#include "table.h"
#include "vectors.h"

namespace {

using Doubles = Vector<double>;

// Calls visit(x, read, write) for each vector's worth of non-zeros. Padding lanes hold x = 0.
template <class T, class Visit> INLINE void across_stored(Row row, Visit visit) {
    const T* values = (const T*)row.values;
#if defined(__AVX512F__)
    auto step = [&](int64_t i, __mmask8 mask) __attribute__((always_inline)) {
        const __m256i at = _mm256_maskz_loadu_epi32(mask, row.columns + i);
        Doubles x;
        if constexpr (sizeof(T) == 4) x = _mm512_cvtps_pd(_mm256_maskz_loadu_ps(mask, values + i));
        else x = _mm512_maskz_loadu_pd(mask, values + i);
        visit(
            x, [=](const double* v) { return _mm512_mask_i32gather_pd(Doubles{}, mask, at, v, 8); },
            [=](double* v, Doubles lanes) { _mm512_mask_i32scatter_pd(v, mask, at, lanes, 8); });
    };
    int64_t i = 0;
    for (; i + 8 < row.length; i += 8) step(i, 0xFF);
    step(i, (1u << (row.length - i)) - 1);
#else
    constexpr int N = LANES<double>;
    auto step = [&](int64_t i, int count) __attribute__((always_inline)) {
        const int32_t* at = row.columns + i;
        Doubles x{};
        for (int k = 0; k < count; k++) x[k] = values[i + k];
        visit(
            x,
            [=](const double* v) {
                Doubles lanes{};
                for (int k = 0; k < count; k++) lanes[k] = v[at[k]];
                return lanes;
            },
            [=](double* v, Doubles lanes) {
                for (int k = 0; k < count; k++) v[at[k]] = lanes[k];
            });
    };
    int64_t i = 0;
    for (; i + N <= row.length; i += N) step(i, N);
    for (; i < row.length; i++) step(i, 1);
#endif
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

template <class T> double wide_dot(const Row& row, const double* vector) {
    if (is_gapless(row)) return gapless_dot<T>(row, vector);
    Doubles sums{};
    across_stored<T>(row, [&](Doubles x, auto read, auto) { sums += x * read(vector); });
    return total(sums);
}

template <class T> double wide_weighted_dot(const Row& row, const double* vector, const double* weights) {
    Doubles sums{};
    across_stored<T>(row, [&](Doubles x, auto read, auto) { sums += x * read(weights) * read(vector); });
    return total(sums);
}

template <class T> void wide_add(const Row& row, double step, double* vector) {
    if (is_gapless(row)) return gapless_add<T>(row, step, vector);
    across_stored<T>(row, [&](Doubles x, auto read, auto write) { write(vector, read(vector) + step * x); });
}

template <class T> void wide_dots(const Row& row, const double* weights, int64_t outputs, double* scores) {
    across_classes<T, false>(row, (double*)weights, outputs, 0, scores);
}

template <class T> void wide_adds(const Row& row, const double* steps, int64_t outputs, double* weights) {
    across_classes<T, true>(row, weights, outputs, 0, (double*)steps);
}

template <class T>
constexpr WidePrimitives WIDE = {wide_dot<T>, wide_weighted_dot<T>, wide_add<T>, wide_dots<T>, wide_adds<T>};

}  // namespace
