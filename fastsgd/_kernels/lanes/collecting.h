// Gathers the weights of blocks into one model. See solvers/lanes/collector.py.
#pragma once
#include <algorithm>
#include <vector>

#include "block.h"

namespace {

// Which of `count` numbers, at most 16, are not 0.
template <class T> INLINE unsigned nonzero_bits(const T* from, int count) {
#if defined(__AVX512F__)
    const unsigned own = (1u << count) - 1;
    if constexpr (sizeof(T) == 4) return _mm512_cmpneq_ps_mask(_mm512_maskz_loadu_ps(own, from), __m512{});
    else
        return _mm512_cmpneq_pd_mask(_mm512_maskz_loadu_pd(own, from), __m512d{}) |
               (count > 8 ? _mm512_cmpneq_pd_mask(_mm512_maskz_loadu_pd(own >> 8, from + 8), __m512d{}) << 8 : 0);
#else
    unsigned bits = 0;
    for (int k = 0; k < count; k++) bits |= unsigned(from[k] != 0) << k;
    return bits;
#endif
}

// Writes, side by side, those of 16 numbers whose bit is set. It touches no others.
template <class T> INLINE void compress(const T* from, unsigned bits, T* to) {
#if defined(__AVX512F__)
    const auto first = [](unsigned some) { return (1u << __builtin_popcount(some)) - 1; };
    if constexpr (sizeof(T) == 4) {
        _mm512_mask_storeu_epi32(to, first(bits), _mm512_maskz_compress_epi32(bits, _mm512_maskz_loadu_epi32(bits, from)));
    } else {
        for (unsigned half = 0; half < 16; half += 8) {
            const unsigned some = bits >> half & 255;
            _mm512_mask_storeu_epi64(to, first(some), _mm512_maskz_compress_epi64(some, _mm512_maskz_loadu_epi64(some, from + half)));
            to += __builtin_popcount(some);
        }
    }
#else
    for (; bits; bits &= bits - 1) *to++ = from[__builtin_ctz(bits)];
#endif
}

struct Piece {  // A block's non-zeros. Bit k of a column's mask says that it has a value for output k.
    const int32_t* outputs;
    int32_t* columns;
    uint16_t* masks;
    char* values;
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
            compress(from, bits, (T*)own.values + own.n_values);
            own.columns[own.n_columns] = columns[i], own.masks[own.n_columns] = bits;
            own.n_columns += bits != 0, own.n_values += __builtin_popcount(bits);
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

// Takes the piece's last column off it, and writes that into a row of all outputs.
// With `whole`, its outputs are 16 neighbours that are still 0 there, or the last few.
template <class To> INLINE void take_column(Piece& piece, To* row, bool whole) {
    unsigned bits = piece.masks[--piece.n_columns];
    piece.n_values -= __builtin_popcount(bits);
    with_float(piece.item_size, [&](auto zero) __attribute__((always_inline)) {
        const auto* from = (const decltype(zero)*)piece.values + piece.n_values;
#if defined(__AVX512F__)
        if constexpr (sizeof zero == 4) {
            if (whole) return store(row + piece.outputs[0], convert<Vector<To, 16>>((Vector<float, 16>)_mm512_maskz_expandloadu_ps(bits, from)));
        }
#endif
        for (; bits; bits &= bits - 1) row[piece.outputs[__builtin_ctz(bits)]] = *from++;
    });
}

void expand_piece(Piece piece, void* array, int64_t item_size, int64_t stride) {
    with_float(item_size, [&](auto zero) {
        while (piece.n_columns) take_column(piece, (decltype(zero)*)array + piece.columns[piece.n_columns - 1] * stride, false);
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
    int32_t* outputs;  // These two have grown to `size`, the new `padded_size`.
    void* values;
    int64_t item_size, n_columns, n_outputs, size;
};

// Works in place, from the last column to the first. No piece has wider values than the weights.
void merge_pieces(Piece* pieces, int64_t count, const SparseView weights) {
    with_float(weights.item_size, [&](auto zero) {
        using T = decltype(zero);
        const int64_t n_outputs = weights.n_outputs;
        std::vector<T> row(n_outputs + MOST_LANES);
        std::vector<int32_t> numbers(row.size());
        std::vector<uint8_t> whole(count);
        for (size_t k = 0; k < numbers.size(); k++) numbers[k] = k;
        for (int64_t p = 0; p < count; p++)
            whole[p] = pieces[p].is_adjacent() && pieces[p].n_outputs == std::min<int64_t>(MOST_LANES, n_outputs - pieces[p].outputs[0]);
        T* values = (T*)weights.values;
        for (int64_t j = weights.n_columns - 1, end = weights.size; j >= 0; j--) {
            for (int64_t at = weights.offsets[j]; at < weights.offsets[j + 1]; at++) row[weights.outputs[at]] = values[at];
            weights.offsets[j + 1] = end;
            if (!weights.counts[j]) continue;
            for (int64_t p = 0; p < count; p++)
                if (pieces[p].n_columns && pieces[p].columns[pieces[p].n_columns - 1] == j) take_column(pieces[p], row.data(), whole[p]);
            const int64_t length = padded(weights.counts[j], n_outputs);
            end -= length;
            for (int64_t k = 0, at = end; k < n_outputs; k += MOST_LANES) {
                const unsigned all_here = (1u << std::min<int64_t>(MOST_LANES, n_outputs - k)) - 1;
                const unsigned bits = nonzero_bits(&row[k], MOST_LANES) | (all_here & -unsigned(length == n_outputs));
                compress(&row[k], bits, values + at), compress(&numbers[k], bits, weights.outputs + at);
                store(&row[k], Vector<T, MOST_LANES>{});
                at += __builtin_popcount(bits);
            }
        }
    });
}

}  // namespace
