// Moves the scattered records of several columns (a weight and its state) into one vector for
// each slot, and back. One wide load a record and a few shuffles beat a gather for each slot.
#pragma once
#include "vectors.h"

namespace {

constexpr bool HAS_SCATTER = VECTOR_BYTES == 64;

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

// Bytes / Size records of Size bytes, side by side.
template <int Bytes, int Size> INLINE Bits<Bytes> pack(const char* base, const int32_t* columns) {
    auto at = [=](int i) { return base + int64_t(columns[i]) * Size; };
    if constexpr (Bytes == Size) {
        return load<Bits<Bytes>>(at(0));
    } else if constexpr (Bytes == 16 && Size == 8) {
        return (Bits<16>)Vector<double, 2>{load<double>(at(0)), load<double>(at(1))};
    } else if constexpr (Bytes == 16) {
        return Bits<16>{load<float>(at(0)), load<float>(at(1)), load<float>(at(2)),
                        load<float>(at(3))};
    } else {
        return join(pack<Bytes / 2, Size>(base, columns),
                    pack<Bytes / 2, Size>(base, columns + Bytes / 2 / Size));
    }
}

// Stores last to first, so that padding lanes, which repeat the first column, are overwritten.
template <int Bytes, int Size> INLINE void unpack(char* base, const int32_t* columns, Bits<Bytes> v) {
    auto at = [=](int i) { return base + int64_t(columns[i]) * Size; };
    if constexpr (Bytes == Size) {
        store(at(0), v);
    } else if constexpr (Bytes == 16) {
        const auto records = (Vector<std::conditional_t<Size == 8, double, float>, 16 / Size>)v;
        for (int i = 16 / Size - 1; i >= 0; i--) store(at(i), records[i]);
    } else {
        unpack<Bytes / 2, Size>(base, columns + Bytes / 2 / Size, high_half(v));
        unpack<Bytes / 2, Size>(base, columns, low_half(v));
    }
}

template <int... Lane, class V> INLINE V shuffle(V a, V b) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, Lane...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){Lane...});
#endif
}

// Splits S vectors of records into a vector for each slot, as log2(S) even-odd splits.
template <int S, class V, int... I> INLINE void unzip(V* v, std::integer_sequence<int, I...>) {
    for (int round = 1; round < S; round *= 2) {
        V split[S];
        for (int k = 0; k < S / 2; k++) {
            split[k] = shuffle<2 * I...>(v[2 * k], v[2 * k + 1]);
            split[S / 2 + k] = shuffle<(2 * I + 1)...>(v[2 * k], v[2 * k + 1]);
        }
        for (int k = 0; k < S; k++) v[k] = split[k];
    }
}

template <int S, class V, int... I> INLINE void zip(V* v, std::integer_sequence<int, I...>) {
    constexpr int N = sizeof...(I);
    for (int round = 1; round < S; round *= 2) {
        V mixed[S];
        for (int k = 0; k < S / 2; k++) {
            mixed[2 * k] = shuffle<(I / 2 + I % 2 * N)...>(v[k], v[S / 2 + k]);
            mixed[2 * k + 1] = shuffle<(N / 2 + I / 2 + I % 2 * N)...>(v[k], v[S / 2 + k]);
        }
        for (int k = 0; k < S; k++) v[k] = mixed[k];
    }
}

// The records of one vector's worth of columns, S slots each.
template <class T, int S> struct Records {
    static constexpr int N = LANES<T>, SIZE = S * sizeof(T);
    using V = Vector<T>;

    static INLINE void read(const T* base, const int32_t* columns, V* slots) {
        for (int k = 0; k < S; k++)
            slots[k] = (V)pack<VECTOR_BYTES, SIZE>((const char*)base, columns + k * N / S);
        unzip<S>(slots, std::make_integer_sequence<int, N>());
    }

    static INLINE void write(T* base, const int32_t* columns, V* slots) {
#if defined(__AVX512F__)
        if constexpr (SIZE == 4)
            return _mm512_i32scatter_ps(base, load<__m512i>(columns), slots[0], 4);
        else if constexpr (S == 1)
            return _mm512_i32scatter_pd(base, load<__m256i>(columns), slots[0], 8);
#endif
        zip<S>(slots, std::make_integer_sequence<int, N>());
        for (int k = S - 1; k >= 0; k--)
            unpack<VECTOR_BYTES, SIZE>((char*)base, columns + k * N / S,
                                       (Bits<VECTOR_BYTES>)slots[k]);
    }
};

}  // namespace
