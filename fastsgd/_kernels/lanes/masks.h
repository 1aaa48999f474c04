// Up to 16 numbers as a mask of those that are not 0 and a list of these, and back again.
#pragma once
#include <algorithm>

#include "../simd/vectors.h"

namespace {

constexpr int SLACK = 16;  // So many numbers from a list's end on may be read, or overwritten.

#if defined(__AVX2__) && !defined(__AVX512F__)
// AVX2 can neither compress nor expand a vector, but it can permute its 8 words as a table says.
struct Permutations {
    int8_t compressing[256][8] = {}, expanding[256][8] = {};  // A negative place stands for 0.
    uint8_t doubled[16] = {};                                 // A double is two words.

    constexpr Permutations() {
        for (int bits = 0; bits < 256; bits++)
            for (int k = 0, kept = 0; k < 8; k++) {
                expanding[bits][k] = bits >> k & 1 ? kept : -1;
                if (bits >> k & 1) compressing[bits][kept++] = k;
            }
        for (int bits = 0; bits < 16; bits++)
            for (int k = 0; k < 4; k++) doubled[bits] |= (bits >> k & 1) * 3 << 2 * k;
    }
};
constexpr Permutations PERMUTATIONS;

template <class T> INLINE __m256i places_of(const int8_t (&table)[256][8], unsigned bits) {
    return _mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i*)table[sizeof(T) == 4 ? bits : PERMUTATIONS.doubled[bits]]));
}

template <class T> INLINE Vector<T> load_up_to(const T* from, int count) {
    return count >= LANES<T> ? load<Vector<T>>(from) : load_first<LANES<T>>(from, count, T(0));
}
#endif

// Which of `count` numbers are not 0.
template <class T> INLINE unsigned nonzero_bits(const T* from, int count) {
    unsigned bits = 0;
#if defined(__AVX512F__)
    const unsigned own = (1u << count) - 1;
    if constexpr (sizeof(T) == 4) bits = _mm512_cmpneq_ps_mask(_mm512_maskz_loadu_ps(own, from), __m512{});
    else
        bits = _mm512_cmpneq_pd_mask(_mm512_maskz_loadu_pd(own, from), __m512d{}) |
               (count > 8 ? _mm512_cmpneq_pd_mask(_mm512_maskz_loadu_pd(own >> 8, from + 8), __m512d{}) << 8 : 0);
#elif defined(__AVX2__)
    for (int k = 0; k < count; k += LANES<T>) {
        const auto differs = load_up_to(from + k, count - k) != 0;
        bits |= (sizeof(T) == 4 ? _mm256_movemask_ps((__m256)differs) : _mm256_movemask_pd((__m256d)differs)) << k;
    }
#else
    for (int k = 0; k < count; k++) bits |= unsigned(from[k] != 0) << k;
#endif
    return bits;
}

// Lists those of `count` numbers whose bit is set, and gives how many they are.
template <class T> INLINE int compress(const T* from, int count, unsigned bits, T* list) {
    T* to = list;
#if defined(__AVX512F__)
    for (int k = 0; k < count; k += LANES<T>) {
        const unsigned some = bits >> k & ((1u << LANES<T>) - 1);
        if constexpr (sizeof(T) == 4) store(to, _mm512_maskz_compress_epi32(some, _mm512_maskz_loadu_epi32(some, from + k)));
        else store(to, _mm512_maskz_compress_epi64(some, _mm512_maskz_loadu_epi64(some, from + k)));
        to += __builtin_popcount(some);
    }
#elif defined(__AVX2__)
    for (int k = 0; k < count; k += LANES<T>) {
        const unsigned some = bits >> k & ((1u << LANES<T>) - 1);
        store(to, _mm256_permutevar8x32_epi32((__m256i)load_up_to(from + k, count - k), places_of<T>(PERMUTATIONS.compressing, some)));
        to += __builtin_popcount(some);
    }
#else
    for (int k = 0; k < count; k++) *to = from[k], to += bits >> k & 1;
#endif
    return to - list;
}

// Writes 16 numbers: the next of the list where a bit is set, and else 0.
template <class T, class To> INLINE void expand(const T* list, unsigned bits, To* to) {
#if defined(__AVX2__)
    for (int k = 0; k < 16; k += LANES<T>) {
        const unsigned some = bits >> k & ((1u << LANES<T>) - 1);
        const auto next = load<Vector<T>>(list);
        Vector<T> spread;
#if defined(__AVX512F__)
        if constexpr (sizeof(T) == 4) spread = _mm512_maskz_expand_ps(some, next);
        else spread = _mm512_maskz_expand_pd(some, next);
#else
        const __m256i places = places_of<T>(PERMUTATIONS.expanding, some);
        spread = (Vector<T>)_mm256_andnot_si256(_mm256_srai_epi32(places, 31), _mm256_permutevar8x32_epi32((__m256i)next, places));
#endif
        for (int lane = 0; lane < LANES<T>; lane++) to[k + lane] = spread[lane];
        list += __builtin_popcount(some);
    }
#else
    std::fill(to, to + 16, To(0));
    for (; bits; bits &= bits - 1) to[__builtin_ctz(bits)] = *list++;
#endif
}

}  // namespace
