// Vector types for the instruction set being compiled. The helpers take scalars and vectors alike.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#define INLINE inline __attribute__((always_inline))

namespace {

#if defined(__AVX512F__)
constexpr int VECTOR_BYTES = 64;
#elif defined(__AVX2__)
constexpr int VECTOR_BYTES = 32;
#else
constexpr int VECTOR_BYTES = 16;
#endif

template <class T> constexpr int LANES = VECTOR_BYTES / sizeof(T);

template <class T, int N> struct VectorOf {
    typedef T type __attribute__((vector_size(N * sizeof(T))));
};
template <class T> struct VectorOf<T, 1> {
    typedef T type;
};
template <class T, int N = LANES<T>> using Vector = typename VectorOf<T, N>::type;

template <class V> INLINE V load(const void* from) {
    V value;
    std::memcpy(&value, from, sizeof value);
    return value;
}
template <class V> INLINE void store(void* to, V value) { std::memcpy(to, &value, sizeof value); }

template <class V, class T> INLINE V splat(T value) { return value - V{}; }
template <class V> INLINE V larger(V a, V b) { return a > b ? a : b; }
template <class V> INLINE V smaller(V a, V b) { return a < b ? a : b; }
template <class V> INLINE V magnitude(V a) { return larger(a, -a); }
template <class V> INLINE V clamp(V a, V low, V high) { return smaller(larger(a, low), high); }

// May answer true in doubt: it only guards shortcuts.
template <class V> INLINE bool any_above(V a, V b) {
    if constexpr (std::is_arithmetic_v<V>) return a > b;
#if defined(__AVX512F__)
    else if constexpr (sizeof a == 64 && sizeof a[0] == 4) return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
    else if constexpr (sizeof a == 64) return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ);
#endif
#if defined(__AVX2__)
    else if constexpr (sizeof a == 32) return _mm256_movemask_ps((__m256)(a > b));
#endif
#if defined(__SSE2__)
    else if constexpr (sizeof a == 16) return _mm_movemask_ps((__m128)(a > b));
#endif
    else return true;
}

template <class V> INLINE V root(V a) {
    if constexpr (std::is_floating_point_v<V>) {
        return std::sqrt(a);
    } else {
        for (unsigned i = 0; i < sizeof a / sizeof a[0]; i++) a[i] = std::sqrt(a[i]);
        return a;
    }
}

template <class To, class From> INLINE To convert(From value) {
    if constexpr (std::is_arithmetic_v<From>) return value;
    else return __builtin_convertvector(value, To);
}

template <int First, class V, int... I> INLINE auto half(V a, std::integer_sequence<int, I...>) {
    return Vector<std::decay_t<decltype(a[0])>, sizeof...(I)>{a[First + I]...};
}

template <class V> INLINE auto total(V a) {
    if constexpr (std::is_arithmetic_v<V>) {
        return a;
    } else {
        constexpr int N = sizeof a / sizeof a[0];
        const auto lanes = std::make_integer_sequence<int, N / 2>();
        auto low = half<0>(a, lanes), high = half<N / 2>(a, lanes);
#if defined(__SSE2__)
        // Or the compiler would use a horizontal add, which is slow.
        if constexpr (N == 2 && std::is_floating_point_v<decltype(high)>) __asm__("" : "+x"(high));
#endif
        return total(low + high);
    }
}

// The first `count` lanes come from memory and the others are `fill`; nothing past them is read.
template <int N, class T> INLINE Vector<T, N> load_first(const T* from, int count, T fill) {
    using V = Vector<T, N>;
    V lanes = splat<V>(fill);
#if defined(__AVX512F__)
    const unsigned mask = (1u << count) - 1;
    if constexpr (sizeof(T) == 8 && N == 8) return (V)_mm512_mask_loadu_epi64((__m512i)lanes, mask, from);
    else if constexpr (sizeof(T) == 8) return (V)_mm256_mask_loadu_epi64((__m256i)lanes, mask, from);
    else if constexpr (N == 16) return (V)_mm512_mask_loadu_epi32((__m512i)lanes, mask, from);
    else if constexpr (N == 4) return (V)_mm_mask_loadu_epi32((__m128i)lanes, mask, from);
    else return (V)_mm256_mask_loadu_epi32((__m256i)lanes, mask, from);
#elif defined(__AVX2__)
    const Vector<int32_t, 8> word = {0, 1, 2, 3, 4, 5, 6, 7};
    const auto mask = (__m256i)(word < count * int(sizeof(T) / 4));
    const __m256i read = _mm256_maskload_epi32((const int*)from, mask);
    const auto wanted = load<Vector<std::conditional_t<sizeof(T) == 4, int32_t, int64_t>, N>>(&mask);
    return wanted ? load<V>(&read) : lanes;
#else
    for (int i = 0; i < count; i++) lanes[i] = from[i];
    return lanes;
#endif
}

}  // namespace
