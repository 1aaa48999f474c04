// The losses of a classifier on vectors, in terms of the margin z = y * score and the dual a = -y * slope.
//     loss(z) = max over a of  height(a) - a * z
#pragma once
#include "rows.h"

namespace {

struct Shape {  // Of a loss; see duals.pxd. The logistic loss has only `high`, which is 1.
    bool logistic;
    double low, high, dead, softness;
};

template <class V> using ScalarOf = std::decay_t<decltype(V{}[0])>;
template <class V> using BitsOf = decltype(V{} < V{});
template <class V> INLINE V all(double number) { return splat<V>(ScalarOf<V>(number)); }
template <class V> constexpr bool IS_SINGLE = sizeof(ScalarOf<V>) == 4;
template <class V> constexpr int MANTISSA = IS_SINGLE<V> ? 23 : 52;

// exp(-x) for x >= 0. Past 40 it is lost in rounding, and smaller results would breed denormals.
template <class V> INLINE V decay(V x) {
    x = smaller(x, all<V>(40));
    // x = k * log(2) - r. Adding `rounder` leaves k in the low bits, and k times the high part is exact.
    const V rounder = all<V>(IS_SINGLE<V> ? 0x1.8p23 : 0x1.8p52);
    const V rounded = x * all<V>(1 / M_LN2) + rounder, k = rounded - rounder;
    const V r = k * all<V>(0x1.62e4p-1) - x + k * all<V>(0x1.7f7d1cf79abcap-20);
    constexpr int TERMS = IS_SINGLE<V> ? 7 : 13;
    double coefficient = 1;
    for (int n = 2; n <= TERMS; n++) coefficient /= n;
    V sum = all<V>(coefficient);
    _Pragma("GCC unroll 16") for (int n = TERMS; n > 0; n--) sum = sum * r + all<V>(coefficient *= n);
    return (V)((BitsOf<V>)sum - (((BitsOf<V>)rounded & 63) << MANTISSA<V>));
}

// log((1 + s) / (1 - s)) for |s| <= 1/3.
template <class V> INLINE V log_of_ratio(V s) {
    constexpr int TERMS = IS_SINGLE<V> ? 7 : 16;
    V sum = all<V>(2.0 / (2 * TERMS - 1));
    _Pragma("GCC unroll 16") for (int n = TERMS - 1; n > 0; n--) sum = sum * (s * s) + all<V>(2.0 / (2 * n - 1));
    return sum * s;
}

// log(1 + x) for -1/2 <= x <= 1.
template <class V> INLINE V log_near_one(V x) { return log_of_ratio(x / (x + 2)); }

template <class V> INLINE V logarithm(V x) {
    using Bits = BitsOf<V>;
    const Bits exponent = ((Bits)x - (Bits)all<V>(0.75)) & -((Bits{} + 1) << MANTISSA<V>);
    const V rounder = all<V>(IS_SINGLE<V> ? 0x1.8p23 : 0x1.8p52);
    const V power = (V)((Bits)rounder + (exponent >> MANTISSA<V>)) - rounder;
    return power * all<V>(M_LN2) + log_near_one((V)((Bits)x - exponent) - 1);
}

template <class V> struct Move {
    V dual;
    V gap;     // About what the row added to the duality gap before it.
    V leeway;  // How far the margin could move with no step needed. Negative: how far it is from that.
};

template <class V> struct Logistic {
    explicit Logistic(const Shape&) {}
    static constexpr bool SETTLES = false;

    INLINE V value(V z) const { return log_near_one(decay(magnitude(z))) - smaller(z, V{}); }

    INLINE V height(V a) const {
        const V less = larger(smaller(a, 1 - a), all<V>(1e-30));
        return -less * logarithm(less) - (1 - less) * log_near_one(-less);
    }

    // Towards the slope, as far as the largest curvature on the way makes safe: no logarithm is needed.
    INLINE Move<V> step(V z, V a, V q) const {
        const V tail = decay(magnitude(z)), best = (z > 0 ? tail : all<V>(1)) / (1 + tail), way = best - a;
        const V nearest = clamp(all<V>(0.5), smaller(a, best), larger(a, best));
        const V curvature = nearest * (1 - nearest);
        return {a + way / (1 + q * curvature), way * way / (2 * curvature + all<V>(1e-18)), V{}};
    }
};

template <class V> struct Piecewise {
    V low, high, dead, softness, per_softness;
    static constexpr bool SETTLES = true;

    explicit Piecewise(const Shape& shape)
        : low(all<V>(shape.low)), high(all<V>(shape.high)), dead(all<V>(shape.dead)),
          softness(all<V>(shape.softness)), per_softness(all<V>(shape.softness ? 1 / shape.softness : 1e18)) {}

    INLINE V peak(V shortfall, V give) const { return clamp(shrunk(shortfall, dead) * give, low, high); }
    INLINE V cost(V a) const { return dead * magnitude(a) + softness * all<V>(0.5) * a * a; }
    INLINE V height(V a) const { return a - cost(a); }

    INLINE V value(V z) const {
        const V best = peak(1 - z, per_softness);
        return best * (1 - z) - cost(best);
    }

    INLINE Move<V> step(V z, V a, V q) const {
        const V shortfall = 1 - z, pull = shortfall - softness * a, far = all<V>(1e18);
        const V below = pull - (a > 0 ? dead : -dead), above = (a < 0 ? -dead : dead) - pull;
        const V leeway = smaller(a > low ? below : far, a < high ? above : far);
        const V moved = leeway < 0 ? peak(shortfall + q * a, 1 / (softness + q)) : a;
        return {moved, value(z) - (a * shortfall - cost(a)), leeway};
    }
};

}  // namespace
