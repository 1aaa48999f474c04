// A row against sparse weights. Each output adds its terms in the order and precision of `dot`,
// so a model with several outputs gives the same scores, bit for bit, however it is held.
#pragma once
#include <algorithm>

#include "table.h"
#include "vectors.h"

namespace {

template <class T, int N = LANES<T>>
INLINE void add_full_column(T x, const T* weights, int64_t first, int64_t count, T* sums) {
    using V = Vector<T, N>;
    for (; first + N <= count; first += N)
        store(sums + first, load<V>(sums + first) + splat<V>(x) * load<V>(weights + first));
    if constexpr (N > 1) add_full_column<T, N / 2>(x, weights, first, count, sums);
}

template <class T>
void sparse_dot(const Row& row, const SparseWeights& given, void* scratch, double* scores) {
    constexpr int BATCH = 32;
    const SparseWeights weights = given;
    const T* values = (const T*)weights.values;
    T* __restrict sums = (T*)scratch;
    std::fill_n(sums, weights.n_outputs, T(0));
    for (int64_t first = 0; first < row.length; first += BATCH) {
        // Finding a batch of columns before adding any lets their cache misses overlap.
        const int count = std::min<int64_t>(BATCH, row.length - first);
        int64_t starts[BATCH], stops[BATCH];
        for (int i = 0; i < count; i++) {
            starts[i] = weights.offset(row.columns[first + i]);
            stops[i] = weights.offset(row.columns[first + i] + int64_t(1));
            __builtin_prefetch(values + starts[i]);
            __builtin_prefetch(weights.outputs + starts[i]);
        }
        for (int i = 0; i < count; i++) {
            const T x = ((const T*)row.values)[first + i];
            if (stops[i] - starts[i] == weights.n_outputs)
                add_full_column(x, values + starts[i], 0, weights.n_outputs, sums);
            else
#pragma GCC unroll 4
                for (int64_t at = starts[i]; at < stops[i]; at++) sums[weights.outputs[at]] += x * values[at];
        }
    }
    std::copy_n(sums, weights.n_outputs, scores);
}

}  // namespace
