// Rows of X against columns x lanes. A non-zero costs one multiply-add for all the lanes.
#pragma once
#include <algorithm>

#include "../simd/vectors.h"

namespace {

struct RowView {  // As `Matrix` in views.pxd.
    const char* offsets;
    const int32_t* columns;
    const char* values;
    int64_t offset_size, item_size, n_columns, value_stride, column_stride;
};

struct Entries {
    const int32_t* columns;
    const char* values;
    int64_t length;
};

INLINE Entries entries_of(const RowView& X, int64_t i) {
    const auto at = [&](int64_t k) -> int64_t {
        return X.offset_size == 4 ? ((const int32_t*)X.offsets)[k] : ((const int64_t*)X.offsets)[k];
    };
    const int64_t start = at(i);
    return {X.columns + start * X.column_stride, X.values + start * X.value_stride, at(i + 1) - start};
}

INLINE void fetch(const void* at) {
    __builtin_prefetch(at, 0, 2);
    __asm__ volatile("");  // Or GCC would delete a function that only prefetches.
}

INLINE void fetch_bytes(const void* start, int64_t count) {
    for (uintptr_t line = (uintptr_t)start & ~uintptr_t(63); line < (uintptr_t)start + count; line += 64)
        fetch((const void*)line);
}

// Only its start. The processor foresees the rest by itself.
INLINE void fetch_row(const RowView& X, int64_t i) {
    const Entries row = entries_of(X, i);
    const int64_t length = std::min<int64_t>(row.length, 64);
    if (X.column_stride) fetch_bytes(row.columns, 4 * length);
    if (X.value_stride) fetch_bytes(row.values, X.item_size * length);
}

template <class V> INLINE V shrunk(V value, V threshold) {
    return value - clamp(value, -threshold, threshold);
}

// N lanes of T, as the few vectors that the instruction set needs for them.
template <class T_, int N_> struct Lanes {
    using T = T_;
    static constexpr int N = N_, WIDTH = N < LANES<T> ? N : LANES<T>, PARTS = N / WIDTH;
    using V = Vector<T, WIDTH>;
    V part[PARTS];

    INLINE V& operator[](int p) { return part[p]; }
    INLINE const V& operator[](int p) const { return part[p]; }

    // Part by part: a copy of the whole may go in narrower pieces, and the next read would wait for them.
    static INLINE Lanes at(const T* from) {
        Lanes lanes;
        _Pragma("GCC unroll 8") for (int p = 0; p < PARTS; p++) lanes[p] = load<V>(from + p * WIDTH);
        return lanes;
    }
    INLINE void put(T* to) const { _Pragma("GCC unroll 8") for (int p = 0; p < PARTS; p++) store(to + p * WIDTH, part[p]); }

    static INLINE Lanes of(const double* numbers) {
        T rounded[N];
        for (int k = 0; k < N; k++) rounded[k] = numbers[k];
        return at(rounded);
    }
    INLINE void add_to(double* totals) const {
        T numbers[N];
        put(numbers);
        for (int k = 0; k < N; k++) totals[k] += numbers[k];
    }
    // 1 in the lanes of part p whose bit is set, and -1 in the others.
    static INLINE V signs(unsigned bits, int p) {
        using Whole = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
        Vector<Whole, WIDTH> own{};
        for (int k = 0; k < WIDTH; k++) own[k] = 1 << k;
        return (own & Whole(bits >> p * WIDTH)) != 0 ? splat<V>(T(1)) : splat<V>(T(-1));
    }
};

#define EACH_PART(p) _Pragma("GCC unroll 8") for (int p = 0; p < L::PARTS; p++)

constexpr int64_t WEIGHTS_AHEAD = 64;  // Non-zeros. The processor by itself looks less far.

// Whether the weights are too many for the nearer caches, so that it pays to fetch them ahead.
template <class L> INLINE bool are_far(const RowView& X) { return X.n_columns * sizeof(L) > 2 << 20; }

template <class L> INLINE void fetch_column(const void* weights, int32_t column) {
    for (size_t line = 0; line < sizeof(L); line += 64) __builtin_prefetch((const char*)weights + column * sizeof(L) + line);
}

template <class L, class Value, bool SHRUNK>
INLINE L dot_as(const Entries& row, const typename L::T* weights, typename L::V threshold, bool far) {
    using T = typename L::T;
    using V = typename L::V;
    constexpr int CHAINS = L::PARTS < 4 ? 4 / L::PARTS : 1;  // Sums that need not wait on each other.
    const Value* values = (const Value*)row.values;
    L sums[CHAINS] = {};
    const auto add = [&](L& sum, int64_t at) __attribute__((always_inline)) {
        const T *column = weights + int64_t(row.columns[at]) * L::N, value = values[at];
        EACH_PART(p) {
            const V weight = load<V>(column + p * L::WIDTH);
            sum[p] += value * (SHRUNK ? shrunk(weight, threshold) : weight);
        }
    };
    int64_t at = 0;
    for (; far && at + WEIGHTS_AHEAD + CHAINS <= row.length; at += CHAINS)
        _Pragma("GCC unroll 4") for (int c = 0; c < CHAINS; c++) {
            fetch_column<L>(weights, row.columns[at + WEIGHTS_AHEAD + c]);
            add(sums[c], at + c);
        }
    for (; at + CHAINS <= row.length; at += CHAINS)
        _Pragma("GCC unroll 4") for (int c = 0; c < CHAINS; c++) add(sums[c], at + c);
    for (; at < row.length; at++) add(sums[0], at);
    _Pragma("GCC unroll 4") for (int c = 1; c < CHAINS; c++) EACH_PART(p) sums[0][p] += sums[c][p];
    return sums[0];
}

// The row's scores under the weights, after these are moved towards 0 by the threshold.
template <class L>
INLINE L dot(const RowView& X, const Entries& row, const typename L::T* weights, typename L::T threshold) {
    const auto cut = splat<typename L::V>(threshold);
    const bool far = are_far<L>(X);
    if (X.item_size == 4)
        return threshold ? dot_as<L, float, true>(row, weights, cut, far) : dot_as<L, float, false>(row, weights, cut, far);
    return threshold ? dot_as<L, double, true>(row, weights, cut, far) : dot_as<L, double, false>(row, weights, cut, far);
}

// Its own weights are in cache by now, so it fetches those of the `next` row meanwhile.
template <class L, class Value>
INLINE void add_as(const Entries& row, const L& steps, typename L::T* weights, const Entries& next) {
    using T = typename L::T;
    const Value* values = (const Value*)row.values;
    const int32_t *columns = row.columns, *upcoming = next.columns;
    const int64_t length = row.length, both = std::min(length, next.length);
    const L step = steps;
    const auto add = [&](int64_t at) __attribute__((always_inline)) {
        T* column = weights + int64_t(columns[at]) * L::N;
        const T value = values[at];
        EACH_PART(p) store(column + p * L::WIDTH, load<typename L::V>(column + p * L::WIDTH) + value * step[p]);
    };
    int64_t at = 0;
    _Pragma("GCC unroll 2") for (; at < both; at++) {
        fetch_column<L>(weights, upcoming[at]);
        add(at);
    }
    _Pragma("GCC unroll 2") for (; at < length; at++) add(at);
}

template <class L>
INLINE void add(const RowView& X, const Entries& row, const L& steps, typename L::T* weights, const Entries& next = {}) {
    if (X.item_size == 4) add_as<L, float>(row, steps, weights, next);
    else add_as<L, double>(row, steps, weights, next);
}

}  // namespace
