// Gathers the weights of blocks into one model. See solvers/lanes/collector.py.
#pragma once
#include <algorithm>
#include <numeric>
#include <vector>

#include "block.h"
#include "masks.h"

namespace {

struct Piece {  // A block's non-zeros. Bit k of a column's mask says that it has a value for output k.
    const int32_t* outputs;
    int32_t* columns;
    uint16_t* masks;
    char* values;  // With `SLACK` after them.
    int64_t item_size, n_outputs, n_columns, n_values;

    bool is_adjacent() const { return outputs[n_outputs - 1] - outputs[0] == n_outputs - 1; }
};

// Calls run(zero) with a float or a double.
template <class Run> INLINE void with_float(int64_t item_size, Run run) {
    if (item_size == 4) run(0.0f);
    else run(0.0);
}

// A part has `width` numbers for each of its columns, of the piece's type.
void append_part(const void* part, int64_t width, const int32_t* columns, int64_t count, Piece& piece) {
    with_float(piece.item_size, [&](auto zero) {
        using T = decltype(zero);
        Piece own = piece;
        for (int64_t i = 0; i < count; i++) {
            const T* from = (const T*)part + i * width;
            const unsigned bits = nonzero_bits(from, own.n_outputs);
            own.n_values += compress(from, own.n_outputs, bits, (T*)own.values + own.n_values);
            own.columns[own.n_columns] = columns[i], own.masks[own.n_columns] = bits;
            own.n_columns += bits != 0;
        }
        piece = own;
    });
}

// Into an array of columns x `stride`. The piece only describes the part. Counts the non-zeros.
int64_t copy_part(const void* part, int64_t width, const Piece& piece, void* array, int64_t item_size, int64_t stride) {
    int64_t nonzeros = 0;
    with_float(piece.item_size, [&](auto from_zero) {
        with_float(item_size, [&](auto to_zero) {
            using To = decltype(to_zero);
            const int64_t count = piece.n_outputs, last = piece.n_columns - 1;
            const int32_t *outputs = piece.outputs, *columns = piece.columns;
            const bool adjacent = piece.is_adjacent();
            for (int64_t i = 0; i <= last; i++) {
                const auto* __restrict from = (const decltype(from_zero)*)part + i * width;
                To* __restrict to = (To*)array + columns[i] * stride;
                const To* ahead = (To*)array + columns[std::min(i + (adjacent ? 16 : 3), last)] * stride;
                if (adjacent) {
                    fetch(ahead + outputs[0]), fetch(ahead + outputs[count - 1]);
                    if (count == MOST_LANES) std::copy(from, from + MOST_LANES, to + outputs[0]);
                    else for (int64_t k = 0; k < count; k++) to[outputs[k]] = from[k];
                } else {
                    for (int64_t k = 0; k < count; k++) fetch(ahead + outputs[k]), to[outputs[k]] = from[k];
                }
                nonzeros += __builtin_popcount(nonzero_bits(from, count));
            }
        });
    });
    return nonzeros;
}

// Takes the piece's first column off it, and writes that into a row of all outputs.
// With `whole`, the 16 places from its first output on are its own, or nobody's.
template <class To> INLINE void take_column(Piece& piece, To* row, bool whole) {
    const unsigned bits = *piece.masks++;
    with_float(piece.item_size, [&](auto zero) __attribute__((always_inline)) {
        const auto* from = (const decltype(zero)*)piece.values;
        if (whole) return expand(from, bits, row + piece.outputs[0]);
        To spread[MOST_LANES];
        expand(from, bits, spread);
        for (int64_t k = 0; k < piece.n_outputs; k++) row[piece.outputs[k]] = spread[k];
    });
    piece.columns++, piece.n_columns--, piece.values += piece.item_size * __builtin_popcount(bits);
}

void expand_piece(Piece piece, void* array, int64_t item_size, int64_t stride) {
    const bool whole = piece.is_adjacent() && piece.n_outputs == MOST_LANES;
    with_float(item_size, [&](auto zero) {
        while (piece.n_columns) take_column(piece, (decltype(zero)*)array + *piece.columns * stride, whole);
    });
}

void count_weights(const Piece& piece, int32_t* counts) {
    for (int64_t i = 0; i < piece.n_columns; i++) counts[piece.columns[i]] += __builtin_popcount(piece.masks[i]);
}

// `SparseWeights` lists all outputs of a column that is over half full.
INLINE int64_t padded(int64_t count, int64_t n_outputs) { return 2 * count > n_outputs ? n_outputs : count; }

int64_t padded_size(const int32_t* counts, int64_t n_columns, int64_t n_outputs) {
    int64_t size = 0;
    for (int64_t j = 0; j < n_columns; j++) size += padded(counts[j], n_outputs);
    return size;
}

struct SparseView {
    const int32_t* counts;  // Of each column's non-zeros, those of the pieces included.
    int64_t* offsets;
    int32_t* outputs;  // These two have grown to `size`, the new `padded_size` and `SLACK` more.
    void* values;
    int64_t item_size, n_columns, n_outputs, size;
};

// Works in place: the weights so far move to the end of their arrays, and the merged ones never catch up.
void merge_pieces(Piece* pieces, int64_t count, const SparseView weights) {
    with_float(weights.item_size, [&](auto zero) {
        using T = decltype(zero);
        constexpr int STEP = std::max(LANES<int32_t>, 8);
        const int64_t n_outputs = weights.n_outputs, held = weights.offsets[weights.n_columns];
        std::vector<T> numbers_of_row(n_outputs + MOST_LANES);
        std::vector<int32_t> all_outputs(numbers_of_row.size());
        std::vector<uint8_t> whole(count);
        std::iota(all_outputs.begin(), all_outputs.end(), 0);
        for (int64_t p = 0; p < count; p++)
            whole[p] = pieces[p].is_adjacent() && pieces[p].n_outputs == std::min<int64_t>(MOST_LANES, n_outputs - pieces[p].outputs[0]);
        T *row = numbers_of_row.data(), *values = (T*)weights.values;
        const int32_t* numbers = all_outputs.data();
        const T* old_values = std::copy_backward(values, values + held, values + weights.size);
        const int32_t* old_outputs = std::copy_backward(weights.outputs, weights.outputs + held, weights.outputs + weights.size);
        for (int64_t j = 0, read = 0, written = 0; j < weights.n_columns; j++) {
            for (const int64_t stop = weights.offsets[j + 1]; read < stop; read++) row[old_outputs[read]] = old_values[read];
            if (weights.counts[j]) {
                for (int64_t p = 0; p < count; p++)
                    if (pieces[p].n_columns && *pieces[p].columns == j) take_column(pieces[p], row, whole[p]);
                const unsigned padding = -unsigned(padded(weights.counts[j], n_outputs) == n_outputs);
                for (int64_t k = 0; k < n_outputs; k += STEP) {
                    const unsigned bits = nonzero_bits(row + k, STEP) | (padding & ((1u << std::min<int64_t>(STEP, n_outputs - k)) - 1));
                    compress(numbers + k, STEP, bits, weights.outputs + written);
                    written += compress(row + k, STEP, bits, values + written);
                    std::fill(row + k, row + k + STEP, zero);
                }
            }
            weights.offsets[j + 1] = written;
        }
    });
}

}  // namespace
