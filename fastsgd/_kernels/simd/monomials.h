// Turns a row into the row of its monomials, which the linear rules then treat like any other.
//
// The monomials of one degree are each variable times the end of the list of the degree below, so
// a whole run is one multiplication of values and one addition of keys. A key is the monomial's
// column, or else the sum of its variables' hashes, read as a fraction of the buckets.
#pragma once
#include <algorithm>

#include "table.h"
#include "vectors.h"

namespace {

INLINE uint32_t hash_of(uint32_t number) {
    uint32_t bits = number + 0x9e3779b9u;
    bits = (bits ^ bits >> 16) * 0x7feb352du;
    bits = (bits ^ bits >> 15) * 0x846ca68bu;
    return bits ^ bits >> 16;
}

// The hash of a monomial's last variable. Neighbouring columns get neighbouring buckets, so that
// the weights of a one-hot field share cache lines and pages, as they do without hashing.
INLINE uint32_t hash_of_last(uint32_t column, uint32_t per_bucket) {
    return hash_of(~(column >> 10)) + (column & 1023) * per_bucket;
}

// Maps keys to buckets, and adds up the values that share one: the rules need distinct columns.
template <class T> INLINE int64_t fill_buckets(Monomials& plan, uint32_t* keys, T* values, int64_t count) {
    // An entry is in use if it is above the stamp, which saves clearing the table for each row.
    if (plan.stamp > UINT32_MAX - count) {
        std::fill_n(plan.seen, plan.seen_size, 0);
        plan.stamp = 0;
    }
    const uint32_t stamp = plan.stamp;
    const uint64_t n_buckets = plan.n_buckets;
    const uint32_t mask = std::min<int64_t>(plan.seen_size, 32ull << (63 - __builtin_clzll(count | 1))) - 1;
    uint32_t* seen = plan.seen;
    const char* weights = (const char*)plan.weights;
    const int64_t record_size = plan.record_size;
    uint32_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bucket = keys[i] * n_buckets >> 32;
        __builtin_prefetch(weights + bucket * record_size, 0, 2);
        uint32_t at = bucket & mask;
        while (__builtin_expect(seen[at] > stamp, 0) && keys[seen[at] - stamp - 1] != bucket)
            at = (at + 1) & mask;
        if (__builtin_expect(seen[at] > stamp, 0)) {
            values[seen[at] - stamp - 1] += values[i];
        } else {
            keys[kept] = bucket, values[kept] = values[i];
            seen[at] = stamp + ++kept;
        }
    }
    plan.stamp += kept;
    return kept;
}

// Whole vectors are read and written, up to 16 items past the last monomial.
template <class T> int64_t expand(const Row& row, Monomials& plan, int32_t* columns, void* out) {
    constexpr int N = LANES<T>;
    const int64_t length = row.length, skip = plan.distinct;
    const int32_t* shifts = plan.shifts;
    const T* x = (const T*)row.values;
    uint32_t* keys = (uint32_t*)columns;
    T* values = (T*)out;
    int32_t* starts = plan.starts;  // Where each variable's run begins, in the degree below.
    for (int64_t i = 0; i < length; i++) {
        keys[i] = shifts ? row.columns[i] : hash_of_last(row.columns[i], plan.per_bucket);
        values[i] = x[i], starts[i] = i;
        __asm__("" : "+r"(i));  // Keeps the compiler from vectorising this loop, to its cost.
    }
    int64_t count = length;
    for (int64_t m = 0; m < plan.degree - 1; m++) {
        const int64_t end = starts[length] = count;
        for (int64_t i = 0; i < length; i++) {
            const int64_t first = starts[i + skip];
            const uint32_t shift = shifts ? shifts[m * plan.n_columns + row.columns[i]] : hash_of(row.columns[i]);
            const T factor = x[i];
            for (int64_t k = 0; k < end - first; k += N) {
                store(keys + count + k, load<Vector<uint32_t, N>>(keys + first + k) + shift);
                store(values + count + k, load<Vector<T>>(values + first + k) * factor);
            }
            starts[i] = count;
            count += end - first;
        }
    }
    return shifts ? count : fill_buckets(plan, keys, values, count);
}

}  // namespace
