// exp(x) for -700 < x <= 0, within 2 ulp. A step waits for its loss, and a call into the C library
// would add to that wait and make the loop save its registers.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>

namespace {

const struct Roots {
    double of_two[64];
    Roots() {
        for (int k = 0; k < 64; k++) of_two[k] = std::exp2(k / 64.0);
    }
} ROOTS;

inline __attribute__((always_inline)) double exp_below_zero(double x) {
    // x = k * log(2) / 64 + r. Adding ROUNDER leaves k in the low bits; k * HIGH is exact.
    constexpr double ROUNDER = 0x1.8p52, HIGH = 0x1.62e42feep-7, LOW = 0x1.a39ef35793c76p-39;
    const double rounded = x * (64 / M_LN2) + ROUNDER, k = rounded - ROUNDER;
    const double r = x - k * HIGH - k * LOW, square = r * r;
    uint64_t whole, bits;
    std::memcpy(&whole, &rounded, 8);
    std::memcpy(&bits, &ROOTS.of_two[whole & 63], 8);
    bits += whole >> 6 << 52;
    double power;
    std::memcpy(&power, &bits, 8);
    const double high_terms = square * square * (1.0 / 24 + r * (1.0 / 120));
    return power + power * (r + square * (0.5 + r * (1.0 / 6)) + high_terms);
}

}  // namespace
