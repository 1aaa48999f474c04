// Applies an operation to each weight that a row touches. One output puts the row's non-zeros in
// the lanes; several outputs put the outputs there. An operation is written once, for any lanes:
//
//   slots, sums   how many values a weight's record holds, and how many totals come back
//   cost          how much arithmetic a weight takes, which decides where lanes pay
//   keeps_rest    whether a last, partly filled vector goes through Weights::kept too
//   written       a bit for each slot that it changes
//   apply(x, record, input, sums), where `input` is a number given for each output
#pragma once
#include <algorithm>

#include "records.h"
#include "table.h"

namespace {

// Filling lanes from scattered weights costs as much as a few scalar operations, and a partly
// filled vector costs as much as a full one.
enum Cost { KEPT_VECTORS_PAY, FULL_VECTORS_PAY, ALL_VECTORS_PAY };

// Takes outputs [first, outputs) in blocks of N lanes, and the rest in narrower blocks.
template <class T, int N, class Op>
INLINE void across_outputs(Row row, T* data, int64_t outputs, int64_t stride, int64_t first,
                           const Op op, const double* inputs, double* totals) {
    using V = Vector<T, N>;
    using Wide = Vector<double, N>;
    const T* values = (const T*)row.values;
    for (; first + N <= outputs; first += N) {
        V input{}, sums[Op::sums + 1] = {};
        if (Op::written) input = convert<V>(load<Wide>(inputs + first));
        for (int64_t i = 0; i < row.length; i++) {
            T* at = data + row.columns[i] * (Op::slots * stride) + first;
            V record[Op::slots];
            for (int s = 0; s < Op::slots; s++) record[s] = load<V>(at + s * stride);
            op.apply(splat<V>(values[i]), record, input, sums);
            for (int s = 0; s < Op::slots; s++)
                if (Op::written >> s & 1) store(at + s * stride, record[s]);
        }
        for (int s = 0; s < Op::sums; s++) store(totals + s * outputs + first, convert<Wide>(sums[s]));
    }
    if constexpr (N > 1)
        across_outputs<T, N / 2>(row, data, outputs, stride, first, op, inputs, totals);
}

template <class T, class Op>
INLINE void across_columns(Row row, T* data, T* kept, const Op op, const double* inputs,
                           double* totals) {
    using V = Vector<T>;
    using Access = Records<T, Op::slots>;
    constexpr int N = LANES<T>, S = Op::slots;
    const T* values = (const T*)row.values;
    const V input = splat<V>(T(Op::written ? inputs[0] : 0));
    V sums[Op::sums + 1] = {};
    auto visit = [&](const int32_t* columns, V x, T* keep) __attribute__((always_inline)) {
        V record[S];
        if (Op::written && keep)
            for (int s = 0; s < S; s++) record[s] = load<V>(keep + s * N);
        else
            Access::read(data, columns, record);
        if (!Op::written && keep)
            for (int s = 0; s < S; s++) store(keep + s * N, record[s]);
        op.apply(x, record, input, sums);
        if constexpr (Op::written && S == 1) store(keep, record[0]);
        else if constexpr (Op::written) Access::write(data, columns, record, typename Access::Lanes());
    };
    auto place = [=](int64_t i) { return kept && i < KEPT_BYTES / Access::SIZE ? kept + i * S : nullptr; };

    int64_t i = 0;
    if constexpr (Op::cost == KEPT_VECTORS_PAY) {
        const int64_t count = kept ? std::min<int64_t>(row.length, KEPT_BYTES / Access::SIZE) : 0;
        for (; i + N <= count; i += N) visit(row.columns + i, load<V>(values + i), kept + i * S);
        if constexpr (S == 1)
            for (int64_t k = 0; k < i; k += N) scatter(data, row.columns + k, kept + k);
    } else {
        for (; i + N <= row.length; i += N) visit(row.columns + i, load<V>(values + i), place(i));
    }
    if constexpr (Op::cost == ALL_VECTORS_PAY) {
        if (const int rest = row.length - i) {
            // Padding lanes hold x = 0 and a column that is safe to read.
            int32_t columns[N];
            store(columns, load_first<N>(row.columns + i, rest, row.columns[i]));
            __asm__("" : "+m"(columns));  // Reloading them is quicker than extracting them.
            visit(columns, load_first<N>(values + i, rest, T(0)), Op::keeps_rest ? place(i) : nullptr);
        }
        for (int s = 0; s < Op::sums; s++) totals[s] = total(sums[s]);
    } else {
        T whole[Op::sums + 1] = {}, rest[Op::sums + 1] = {};
        if (i)
            for (int s = 0; s < Op::sums; s++) whole[s] = total(sums[s]);
        for (; i < row.length; i++) {
            op.apply(values[i], data + int64_t(row.columns[i]) * S, input[0], rest);
            __asm__("" : "+r"(i));  // Keeps the compiler from vectorising this loop, to its cost.
        }
        for (int s = 0; s < Op::sums; s++) totals[s] = whole[s] + rest[s];
    }
}

// Each case is a function of its own, or the commonest would pay for the registers of them all.
template <class T, class Op, bool OneOutput, class Step>
__attribute__((noinline)) void sweep_case(const Row& row, const Weights& weights, const Step* step,
                                          const double* inputs, double* totals) {
    T* data = (T*)weights.data;
    if constexpr (!OneOutput)
        across_outputs<T, LANES<T>>(row, data, weights.outputs, weights.stride, 0, Op(step), inputs,
                                    totals);
    else if constexpr (Op::slots <= LANES<T>)
        across_columns(row, data, (T*)weights.kept, Op(step), inputs, totals);
    else  // A record wider than a vector.
        across_outputs<T, 1>(row, data, 1, 1, 0, Op(step), inputs, totals);
}

template <class T, class Op, class Step>
INLINE void sweep(const Row& row, const Weights& weights, const Step* step, const double* inputs,
                  double* totals) {
    if (weights.outputs == 1) sweep_case<T, Op, true>(row, weights, step, inputs, totals);
    else sweep_case<T, Op, false>(row, weights, step, inputs, totals);
}

}  // namespace
