// Renumbers the columns that several rows share, and sets aside those that one row holds alone.
#pragma once
#include "block.h"

namespace {

struct ColumnWord {  // Of 64 columns. Bits are few enough to stay in cache, however wide X is.
    uint64_t used, shared;
    int32_t used_before, shared_before;
};

// For each used column. `source` is its new number, with a `value` of 0; or for a lone one, ~row.
struct UsedColumns {
    int32_t *columns, *sources;
    void* values;
};

// Gives the number of values in these rows.
int64_t mark_columns(const RowView& X, const int32_t* rows, int64_t count, ColumnWord* words, bool fold) {
    int64_t stored = 0;
    for (int64_t at = 0; at < count; at++) {
        const Entries row = entries_of(X, rows[at]);
        if (at + 4 < count && rows[at + 4] != rows[at] + 4) fetch_row(X, rows[at + 4]);
        for (int64_t k = 0; k < row.length; k++) {
            ColumnWord& word = words[row.columns[k] >> 6];
            const uint64_t bit = uint64_t(1) << (row.columns[k] & 63);
            word.shared |= fold ? word.used & bit : bit;
            word.used |= bit;
        }
        stored += row.length;
    }
    return stored;
}

// The last word is empty, so it ends up with the totals.
void count_columns(ColumnWord* words, int64_t count) {
    for (int64_t w = 1; w < count; w++) {
        words[w].used_before = words[w - 1].used_before + __builtin_popcountll(words[w - 1].used);
        words[w].shared_before = words[w - 1].shared_before + __builtin_popcountll(words[w - 1].shared);
    }
}

void list_columns(const ColumnWord* words, int64_t count, const UsedColumns& used) {
    for (int64_t w = 0; w < count; w++) {
        int32_t at = words[w].used_before, shared = words[w].shared_before;
        for (uint64_t bits = words[w].used; bits; bits &= bits - 1, at++) {
            const int bit = __builtin_ctzll(bits);
            used.columns[at] = 64 * w + bit;
            used.sources[at] = shared;
            shared += words[w].shared >> bit & 1;
        }
    }
}

struct PackedView {
    int64_t* offsets;
    int32_t* columns;  // With room for one more.
    void* values;
    RowNorms* norms;
    int64_t item_size;  // At most that of X.
};

template <class Value, class Kept>
void pack_as(const RowView& X, const int32_t* rows, int64_t start, int64_t stop, const ColumnWord* words,
             const UsedColumns& used, const PackedView& packed) {
    constexpr int64_t RUN = 256;
    int32_t lone_places[RUN];  // Listing them first spares a branch that no processor could foresee.
    for (int64_t i = start; i < stop; i++) {
        const Entries row = entries_of(X, rows[i]);
        if (i + 4 < stop && rows[i + 4] != rows[i] + 4) fetch_row(X, rows[i + 4]);
        const Value* values = (const Value*)row.values;
        int64_t end = packed.offsets[i];
        double squares = 0, lone = 0;
        for (int64_t first = 0; first < row.length; first += RUN) {
            int64_t lones = 0;
            for (int64_t k = first; k < std::min(first + RUN, row.length); k++) {
                const int32_t column = row.columns[k];
                const ColumnWord& word = words[column >> 6];
                const uint64_t up_to = word.shared << (63 - (column & 63)), shared = up_to >> 63;
                packed.columns[end] = word.shared_before + __builtin_popcountll(up_to) - 1;
                ((Kept*)packed.values)[end] = values[k];
                squares += double(values[k]) * values[k];
                lone_places[lones] = k;
                end += shared, lones += 1 - shared;
            }
            for (int64_t n = 0; n < lones; n++) {
                const int32_t k = lone_places[n], column = row.columns[k];
                const ColumnWord& word = words[column >> 6];
                const int64_t at = word.used_before + __builtin_popcountll(word.used << (63 - (column & 63))) - 1;
                used.sources[at] = ~i;
                ((Kept*)used.values)[at] = values[k];
                lone += double(values[k]) * values[k];
            }
        }
        packed.offsets[i + 1] = end;
        packed.norms[i] = {squares, lone};
    }
}

void pack_rows(const RowView& X, const int32_t* rows, int64_t start, int64_t stop, const ColumnWord* words,
               const UsedColumns& used, const PackedView& packed) {
    const auto pack = packed.item_size == 8 ? pack_as<double, double> : X.item_size == 8 ? pack_as<double, float> : pack_as<float, float>;
    pack(X, rows, start, stop, words, used, packed);
}

template <class Value> double squares_of(const Entries& row) {
    constexpr int N = LANES<double>;
    const Value* values = (const Value*)row.values;
    Vector<double> sums = {};
    int64_t at = 0;
    for (; at + N <= row.length; at += N) {
        const auto some = convert<Vector<double>>(load<Vector<Value, N>>(values + at));
        sums += some * some;
    }
    double sum = total(sums);
    for (; at < row.length; at++) sum += double(values[at]) * values[at];
    return sum;
}

void measure_rows(const RowView& X, int64_t start, int64_t stop, RowNorms* norms) {
    for (int64_t i = start; i < stop; i++)
        norms[i] = {(X.item_size == 4 ? squares_of<float> : squares_of<double>)(entries_of(X, i)), 0};
}

// The weights of used columns [start, stop), each lane times its scale. Without `sources`, X was not packed.
void read_weights(const BlockView& block, const UsedColumns& used, int64_t start, int64_t stop,
                  const PerLane scales, void* out) {
    with_lanes(block, [&](auto lanes) {
        using L = decltype(lanes);
        using T = typename L::T;
        const L scale = L::of(scales);
        const T* const arrays[] = {(T*)block.sums, (T*)block.duals};
        for (int64_t at = start; at < stop; at++) {
            // Lone and shared columns alternate at random, so both are read alike, with no branch.
            const int64_t source = used.sources ? used.sources[at] : at, lone = source < 0, i = ~source & -lone;
            const double value = !used.sources ? 0 : block.X.item_size == 4 ? ((float*)used.values)[at] : ((double*)used.values)[at];
            const T size = (1 - lone) + value * weight_of(block, i) * block.reach;
            L found = L::at(arrays[lone] + (source ^ -lone) * L::N);
            EACH_PART(p) {
                const auto sign = L::signs(block.members[i] | (lone - 1), p);
                found[p] = shrunk(found[p], all<typename L::V>(block.threshold)) * size * sign * scale[p] + 0;  // Never -0.
            }
            found.put((T*)out + (at - start) * L::N);
        }
    });
}

}  // namespace
