// Kernel values and working-set searches. All in float64: dual coefficients cancel heavily.
#pragma once
#include <initializer_list>

#include "table.h"
#include "vectors.h"

namespace {
namespace gram {

constexpr int N = LANES<double>;
constexpr int HELD = 8;  // Independent sums, enough to hide the latency of an addition.
using V = Vector<double>;
using Bits = Vector<int64_t, N>;

// To within 2 units in the last place. Tiny results are 0, since denormals are slow to work with.
INLINE V exponential(V x) {
    constexpr double ROUNDER = 0x1.8p52 + 1023;  // Leaves the biased exponent in the low bits.
    const V rounded = x * 1.4426950408889634 + ROUNDER, twos = rounded - ROUNDER;
    const V rest = x - twos * 0x1.62e42feep-1 - twos * 0x1.a39ef35793c76p-33;
    V sum = splat<V>(1 / 479001600.0);
    for (double factorial : {39916800.0, 3628800.0, 362880.0, 40320.0, 5040.0, 720.0, 120.0, 24.0,
                             6.0, 2.0, 1.0, 1.0})
        sum = sum * rest + 1 / factorial;
    return x < -600.0 ? V{} : sum * (V)((Bits)rounded << 52);
}

template <int Kind> INLINE V from_product(const Basis& basis, V product, double square, int64_t at) {
    if constexpr (Kind == GRAM_RBF) {
        const V closeness = 2 * product - (square + load<V>(basis.squares + at));
        return exponential(smaller(V{}, basis.gamma * closeness));
    } else if constexpr (Kind == GRAM_EXP_DOT) {
        const V x = basis.gamma * product;
        return x > 709.0 ? splat<V>(double(INFINITY)) : exponential(x);
    } else if constexpr (Kind == GRAM_POLY) {
        V base = basis.gamma * product + basis.coef0, power = splat<V>(1.0);
        for (int64_t left = basis.degree; left; left >>= 1, base *= base)
            if (left & 1) power *= base;
        return power;
    } else {
        return product;
    }
}

template <int Kind>
void finish_as(const Basis& basis, double square, int64_t start, int64_t stop, double* out) {
    const Basis local = basis;  // A store to `out` could otherwise change it.
#pragma GCC unroll 4
    for (int64_t at = start; at < stop; at += N)
        store(out + at, from_product<Kind>(local, load<V>(out + at), square, at));
}

inline void finish(const Basis& basis, double square, int64_t start, int64_t stop, double* out) {
    if (basis.kind == GRAM_RBF) finish_as<GRAM_RBF>(basis, square, start, stop, out);
    if (basis.kind == GRAM_POLY) finish_as<GRAM_POLY>(basis, square, start, stop, out);
    if (basis.kind == GRAM_EXP_DOT) finish_as<GRAM_EXP_DOT>(basis, square, start, stop, out);
}

inline void combine(const double* values, double factor, int64_t padded, double* totals) {
    for (int64_t at = 0; at < padded; at += N)
        store(totals + at, load<V>(totals + at) + factor * load<V>(values + at));
}

template <class T> INLINE void panel_products(Row row, const double* panel, double* out) {
    for (int first = 0; first < PANEL; first += HELD * N) {
        V sums[HELD] = {};
        for (int64_t i = 0; i < row.length; i++) {
            const double x = ((const T*)row.values)[i];
            const double* column = panel + int64_t(row.columns[i]) * PANEL + first;
            for (int k = 0; k < HELD; k++) sums[k] += x * load<V>(column + k * N);
        }
        for (int k = 0; k < HELD; k++) store(out + first + k * N, sums[k]);
    }
}

template <class T> INLINE void sparse_products(Row row, const Basis& basis, double* out) {
    std::memset(out, 0, basis.padded * sizeof(double));
    for (int64_t i = 0; i < row.length; i++) {
        const double x = ((const T*)row.values)[i];
        const int64_t* span = basis.offsets + row.columns[i];
        for (int64_t at = span[0]; at < span[1]; at++) out[basis.members[at]] += x * basis.values[at];
    }
}

// Takes at most PANEL rows, which share each panel while it is in cache.
template <class T>
void fill(const Basis& basis, const Row* rows, int64_t count, double* const* out,
          const double* factors, double* totals) {
    double squares[PANEL] = {};
    for (int64_t r = 0; r < count; r++) {
        const T* values = (const T*)rows[r].values;
        for (int64_t i = 0; i < rows[r].length; i++) squares[r] += double(values[i]) * values[i];
    }
    const int64_t width = basis.offsets ? basis.padded : PANEL;
    for (int64_t at = 0; at < basis.padded; at += width) {
        for (int64_t r = 0; r < count; r++) {
            if (basis.offsets) sparse_products<T>(rows[r], basis, out[r]);
            else panel_products<T>(rows[r], basis.values + at * basis.n_columns, out[r] + at);
            finish(basis, squares[r], at, at + width, out[r]);
            if (factors) combine(out[r] + at, factors[r], width, totals + at);
        }
    }
}

// Unlike BLAS this skips the zeros, wakes no threads, and rounds a row alike in any block.
template <class T>
void whiten(const double* values, int64_t count, int64_t padded, const double* upper, int64_t width,
            void* out) {
    constexpr int ROWS = 6, PARTS = N == 8 ? 4 : 2, SPAN = PARTS * N;  // What the registers hold.
    for (int64_t first = 0; first < width; first += SPAN) {
        const double* panel = upper + first / PANEL * PANEL * padded + first % PANEL;
        const int64_t depth = smaller(first + SPAN, width);
        for (int64_t top = 0; top < count; top += ROWS) {
            const double* rows[ROWS];
            V sums[ROWS][PARTS] = {};
            for (int r = 0; r < ROWS; r++) rows[r] = values + smaller(top + r, count - 1) * padded;
            for (int64_t k = 0; k < depth; k++)
                for (int r = 0; r < ROWS; r++)
                    for (int p = 0; p < PARTS; p++)
                        sums[r][p] += rows[r][k] * load<V>(panel + k * PANEL + p * N);
            Vector<T, N> results[ROWS][PARTS];
            for (int r = 0; r < ROWS; r++)
                for (int p = 0; p < PARTS; p++) results[r][p] = convert<Vector<T, N>>(sums[r][p]);
            for (int r = 0; r < ROWS && top + r < count; r++) {
                T* to = (T*)out + (top + r) * width + first;
                if (depth - first == SPAN) std::memcpy(to, results[r], sizeof results[r]);
                else std::memcpy(to, results[r], (depth - first) * sizeof(T));
            }
        }
    }
}

// The largest value seen in each lane, and where. Of equal values the first wins, at any width.
struct Leader {
    V values = splat<V>(-double(INFINITY));
    Bits starts{};

    INLINE void offer(V candidates, int64_t at) {
        starts = candidates > values ? splat<Bits>(at) : starts;
        values = larger(candidates, values);
    }
    INLINE Choice best() const {
        Choice found{starts[0], values[0]};
        for (int k = 1; k < N; k++)
            if (values[k] > found.value || (values[k] == found.value && starts[k] + k < found.index))
                found = {starts[k] + k, values[k]};
        return found;
    }
};

inline Choice shift(const Wants& given, const double* up, const double* down, double step) {
    const Wants wants = given;
    Leader leader;
    for (int64_t at = 0; at < wants.padded; at += N) {
        const V scores = load<V>(wants.scores + at) + step * (load<V>(up + at) - load<V>(down + at));
        store(wants.scores + at, scores);
        leader.offer(load<V>(wants.low + at) - scores, at);
    }
    return leader.best();
}

// A pair's step gains conflict^2 / (2 * bend) if no bound is in the way.
inline Choice partner(const Wants& wants, const double* gram_row, int64_t i) {
    const double wanted = wants.low[i] - wants.scores[i], own = wants.bends[i];
    V least = splat<V>(double(INFINITY));
    Leader leader;
    for (int64_t at = 0; at < wants.padded; at += N) {
        const V allowed = load<V>(wants.high + at) - load<V>(wants.scores + at);
        const V both = own + load<V>(wants.bends + at), conflict = larger(wanted - allowed, V{});
        const V bend = larger(both - 2 * load<V>(gram_row + at), 1e-14 * both + 1e-150);
        least = smaller(least, allowed);
        leader.offer(conflict * conflict / bend, at);
    }
    Choice found{leader.best().index, least[0]};
    for (int k = 1; k < N; k++) found.value = smaller(found.value, least[k]);
    return found;
}

template <class T> constexpr GramPrimitives TABLE = {fill<T>, whiten<T>, combine, shift, partner};

}  // namespace gram
}  // namespace
