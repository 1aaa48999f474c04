// Primitives on the stored columns and values alone.
#pragma once
#include <algorithm>
#include <limits>
#include <numeric>

#include "table.h"
#include "vectors.h"

namespace {

template <class T> double squares(Row row) {
    constexpr int N = LANES<double>;
    const T* values = (const T*)row.values;
    Vector<double> sums{};
    int64_t i = 0;
    for (; i + N <= row.length; i += N) {
        const auto x = convert<Vector<double>>(load<Vector<T, N>>(values + i));
        sums += x * x;
    }
    const auto x = convert<Vector<double>>(load_first<N>(values + i, row.length - i, T(0)));
    return total(sums + x * x);
}

// Branch-free, so that the compiler vectorises it and the check runs at the speed of memory.
template <class T> void survey(Row run, int64_t n_columns, Survey* found) {
    constexpr int64_t BLOCK = 256, AHEAD = 512;
    for (int64_t start = 0; start < run.length; start += BLOCK) {
        const int count = std::min(BLOCK, run.length - start);
        const int32_t* columns = run.columns + start;
        const T* values = (const T*)run.values + start;
        for (int i = 0; i < BLOCK; i += 16) __builtin_prefetch(columns + AHEAD + i);
        for (int i = 0; i < BLOCK; i += 64 / sizeof(T)) __builtin_prefetch(values + AHEAD + i);
        const int pairs = count - (start + count == run.length);
        int outside = 0, descents = 0, zeros = 0, non_finite = 0;
        for (int i = 0; i < count; i++) outside += uint32_t(columns[i]) >= uint32_t(n_columns);
        for (int i = 0; i < pairs; i++) descents += columns[i + 1] <= columns[i];
        for (int i = 0; i < count; i++) zeros += values[i] == 0;
        const double sum = squares<T>({columns, values, count});
        if (!std::isfinite(sum))
            for (int i = 0; i < count; i++) non_finite += !std::isfinite(values[i]);
        found->outside += outside;
        found->descents += descents;
        found->zeros += zeros;
        found->non_finite += non_finite;
        found->squares += sum;
    }
}

// Counting the smaller columns is quadratic, but has no branches and wins on all but long rows.
template <class T> void sort(Row row, int32_t* columns, void* values) {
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
