// Moves the scattered records of several columns (a weight and its state) into one vector for
// each slot, and back. One wide load a record and a few shuffles beat a gather for each slot.
#pragma once
#include "vectors.h"

namespace {

template <int Bytes> using Bits = Vector<float, Bytes / 4>;

#if defined(__AVX2__)
INLINE Bits<32> join(Bits<16> a, Bits<16> b) { return _mm256_set_m128(b, a); }
INLINE Bits<16> low_half(Bits<32> a) { return _mm256_castps256_ps128(a); }
INLINE Bits<16> high_half(Bits<32> a) { return _mm256_extractf128_ps(a, 1); }
#endif
#if defined(__AVX512F__)
INLINE Bits<64> join(Bits<32> a, Bits<32> b) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(a), b, 1);
}
INLINE Bits<32> low_half(Bits<64> a) { return _mm512_castps512_ps256(a); }
INLINE Bits<32> high_half(Bits<64> a) { return _mm512_extractf32x8_ps(a, 1); }
#endif

// Loads are what a sweep runs short of, so columns come two to a load.
template <int N> struct Places {
    uint64_t column[N];

    explicit INLINE Places(const int32_t* columns) {
        for (int k = 0; k < N; k += 2) {
            uint64_t pair = load<uint64_t>(columns + k);
            __asm__("" : "+r"(pair));  // Or the compiler would load its halves.
            column[k] = uint32_t(pair), column[k + 1] = pair >> 32;
        }
    }
};
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

// Bytes / Size records of Size bytes, side by side. Each is `Stride` columns after the last.
template <int Bytes, int Size, int Stride>
INLINE Bits<Bytes> pack(const char* base, const uint64_t* columns) {
    auto at = [=](int i) { return base + columns[i * Stride] * Size; };
    if constexpr (Bytes == Size) {
        return load<Bits<Bytes>>(at(0));
#if defined(__AVX2__)
    } else if constexpr (Bytes == 32 && Size == 8) {  // Blends are quicker than inserts.
        auto all = [=](int i) { return _mm256_broadcast_sd((const double*)at(i)); };
        return (Bits<32>)_mm256_blend_pd(_mm256_blend_pd(all(0), all(1), 2),
                                         _mm256_blend_pd(all(2), all(3), 8), 12);
    } else if constexpr (Bytes == 32 && Size == 4) {
        auto all = [=](int i) { return _mm256_broadcast_ss((const float*)at(i)); };
        auto two = [=](int i) { return _mm256_blend_ps(all(i), all(i + 1), 0xaa); };
        auto four = [=](int i) { return _mm256_blend_ps(two(i), two(i + 2), 0xcc); };
        return _mm256_blend_ps(four(0), four(4), 0xf0);
#endif
    } else if constexpr (Bytes == 16 && Size == 8) {
        return (Bits<16>)Vector<double, 2>{load<double>(at(0)), load<double>(at(1))};
    } else if constexpr (Bytes == 16) {
        return Bits<16>{load<float>(at(0)), load<float>(at(1)), load<float>(at(2)),
                        load<float>(at(3))};
    } else {
        return join(pack<Bytes / 2, Size, Stride>(base, columns),
                    pack<Bytes / 2, Size, Stride>(base, columns + Bytes / 2 / Size * Stride));
    }
}

template <int Index, int Bytes, int Size> INLINE void put(char* to, Bits<Bytes> v) {
    constexpr int HALF = Bytes / 2 / Size;
    if constexpr (Bytes == Size) store(to, v);
    else if constexpr (Bytes == 16) store(to, ((Vector<double, 2>)v)[Index]);
    else if constexpr (Index < HALF) put<Index, Bytes / 2, Size>(to, low_half(v));
    else put<Index - HALF, Bytes / 2, Size>(to, high_half(v));
}

template <int... Lane, class V> INLINE V shuffle(V a, V b) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, Lane...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){Lane...});
#endif
}

// Record r lies in vector r % S. Transposing each S x S block gives a vector for each slot, and
// back again, with the cheap shuffles that stay within a block.
template <int S, class V, int... I> INLINE void transpose(V* v, std::integer_sequence<int, I...>) {
    constexpr int N = sizeof...(I);
    for (int round = 1; round < S; round *= 2) {
        V mixed[S];
        for (int k = 0; k < S / 2; k++) {
            mixed[2 * k] = shuffle<(I / S * S + I % S / 2 + I % 2 * N)...>(v[k], v[S / 2 + k]);
            mixed[2 * k + 1] =
                shuffle<(I / S * S + (S + I % S) / 2 + I % 2 * N)...>(v[k], v[S / 2 + k]);
        }
        for (int k = 0; k < S; k++) v[k] = mixed[k];
    }
}

// The records of one vector's worth of columns, S slots each.
template <class T, int S> struct Records {
    static constexpr int N = LANES<T>, SIZE = S * sizeof(T);
    using V = Vector<T>;
    using Lanes = std::make_integer_sequence<int, N>;

    static INLINE void read(const T* base, const int32_t* columns, V* slots) {
        const Places<N> at(columns);
        for (int k = 0; k < S; k++)
            slots[k] = (V)pack<VECTOR_BYTES, SIZE, S>((const char*)base, at.column + k);
        transpose<S>(slots, Lanes());
    }

    // Last to first, so that padding lanes, which repeat the first column, are overwritten.
    template <int... I>
    static INLINE void write(T* base, const int32_t* columns, V* slots, std::integer_sequence<int, I...>) {
        const Places<N> at(columns);
        transpose<S>(slots, Lanes());
        (put<(N - 1 - I) / S, VECTOR_BYTES, SIZE>((char*)base + at.column[N - 1 - I] * SIZE,
                                                  (Bits<VECTOR_BYTES>)slots[(N - 1 - I) % S]), ...);
    }
};

// Stores lone weights through the integer registers, which beats lane extracts and scatters.
template <class T> INLINE void scatter(T* base, const int32_t* columns, const T* weights) {
    constexpr int N = LANES<T>;
    const Places<N> at(columns);
    for (int k = 0; k < N; k += 8 / sizeof(T)) {
        uint64_t word = load<uint64_t>(weights + k);
        __asm__("" : "+r"(word));
        if constexpr (sizeof(T) == 8) store(base + at.column[k], word);
        else store(base + at.column[k], uint32_t(word)), store(base + at.column[k + 1], uint32_t(word >> 32));
    }
}

}  // namespace
