// Primitives on the stored columns and values alone.
#pragma once
#include <algorithm>
#include <limits>
#include <numeric>

#include "table.h"
#include "vectors.h"

namespace {

// In vectors of at most 256 bits. Dual steps call this for every row, and use no wider ones
// otherwise: on Skylake, these alone would slow the whole pass by a fifth.
template <class T> double squares(const Row& row) {
    constexpr int N = LANES<double> < 4 ? LANES<double> : 4;
    constexpr bool PAIRED = LANES<double> > N;
    using Part = Vector<double, N>;
    const T* values = (const T*)row.values;
    const auto add = [](Part& sums, Vector<T, N> stored) __attribute__((always_inline)) {
        Part x;
#if defined(__AVX2__)
        if constexpr (sizeof(T) == 4) x = _mm256_cvtps_pd(stored);
        else
#endif
            x = convert<Part>(stored);
        sums += x * x;
    };
    Part low{}, high{};
    int64_t i = 0;
    for (; i + LANES<double> <= row.length; i += LANES<double>) {
        add(low, load<Vector<T, N>>(values + i));
        if (PAIRED) add(high, load<Vector<T, N>>(values + i + N));
    }
    const int left = row.length - i, first = left < N ? left : N;
    add(low, load_first<N>(values + i, first, T(0)));
    if (PAIRED) add(high, load_first<N>(values + i + first, left - first, T(0)));
    return total(PAIRED ? low + high : low);
}

template <class T> int64_t nonzeros(const Row& row) {
    constexpr int N = LANES<T>;
    const T* values = (const T*)row.values;
    const int64_t whole = row.length / N * N;
    auto counts = load_first<N>(values + whole, row.length - whole, T(0)) != 0;  // -1 where true.
    for (int64_t i = 0; i < whole; i += N) {
        __builtin_prefetch(values + i + 4096 / sizeof(T), 0, 2);
        counts += load<Vector<T>>(values + i) != 0;
    }
    return -total(counts);
}

template <class T, int N> struct Tallies {
    static constexpr int HALF = (N + 1) / 2, STEP = sizeof(T) == 4 ? N : HALF;
    using Columns = Vector<int32_t, N>;
    using Values = Vector<T, STEP>;
    Columns outside{}, descents{};
    Values zeros{}, ones{};
    Vector<double, HALF> squares{};

    INLINE void add(const int32_t* columns, const int32_t* next, const T* values, uint32_t width) {
        outside = load<Vector<uint32_t, N>>(columns) >= width ? outside + 1 : outside;
        descents = load<Columns>(next) <= load<Columns>(columns) ? descents + 1 : descents;
        for (int k = 0; k < N; k += STEP) {
            zeros = load<Values>(values + k) == 0 ? zeros + 1 : zeros;
            ones = load<Values>(values + k) == 1 ? ones + 1 : ones;
        }
        Vector<double, HALF> sum{};
        for (int k = 0; k < N; k += HALF) {
            const auto x = convert<Vector<double, HALF>>(load<Vector<T, HALF>>(values + k));
            sum += x * x;
        }
        squares += sum;
    }

    INLINE void report(Scan* found) const {
        found->outside += total(outside);
        found->descents += total(descents);
        found->zeros += int64_t(total(zeros));
        found->ones += int64_t(total(ones));
        found->squares += total(squares);
    }
};

// One pass without branches, so that the check runs at the speed of memory.
template <class T> void scan(const Row& run, int64_t n_columns, Scan* found) {
    constexpr int BLOCK = 2048, N = LANES<int32_t>, AHEAD = 1024;
    for (int64_t start = 0; start < run.length; start += BLOCK) {
        const int count = std::min<int64_t>(BLOCK, run.length - start);
        const int32_t* columns = run.columns + start;
        const T* values = (const T*)run.values + start;
        const int pairs = count - (start + count == run.length);
        Tallies<T, N> wide;
        Tallies<T, 1> rest;
        int i = 0;
        for (; i + N <= pairs; i += N) {
            __builtin_prefetch(columns + i + AHEAD, 0, 2);
            for (int k = 0; k < N; k += 64 / sizeof(T)) __builtin_prefetch(values + i + k + AHEAD, 0, 2);
            wide.add(columns + i, columns + i + 1, values + i, n_columns);
        }
        const int32_t above_all = INT32_MAX;
        for (; i < count; i++)
            rest.add(columns + i, i < pairs ? columns + i + 1 : &above_all, values + i, n_columns);
        wide.report(found);
        rest.report(found);
        if (!std::isfinite(found->squares))  // The only sign of NaN or infinity, or an overflow.
            for (i = 0; i < count; i++) found->non_finite += !std::isfinite(values[i]);
    }
}

// Counting the smaller columns is quadratic, but has no branches and wins on all but long rows.
template <class T> void sort(const Row& row, int32_t* columns, void* values) {
    constexpr int N = LANES<int32_t>, LONG_ROW = 64 * N;
    const int32_t* from = row.columns;
    int32_t* source = columns;
    bool ranked = row.length <= LONG_ROW;
    if (ranked) {
        const int whole = row.length / N * N;
        const auto rest = load_first<N>(from + whole, row.length - whole, INT32_MAX);
        std::fill_n(source, row.length, -1);
        for (int i = 0; i < row.length; i++) {
            auto below = rest < from[i];
            for (int k = 0; k < whole; k += N) below += load<Vector<int32_t>>(from + k) < from[i];
            source[-total(below)] = i;
        }
        ranked = std::find(source, source + row.length, -1) == source + row.length;  // No ties.
    }
    if (!ranked) {
        std::iota(source, source + row.length, 0);
        std::sort(source, source + row.length, [=](int a, int b) { return from[a] < from[b]; });
    }
    for (int64_t i = 0; i < row.length; i++) {
        ((T*)values)[i] = ((const T*)row.values)[source[i]];
        columns[i] = from[source[i]];
    }
}

}  // namespace
