// What the Cython loops see of the row primitives: one table for each instruction set and dtype.
#pragma once
#include <cstdint>

#include "gram_table.h"

// Columns are distinct, because a vector store keeps only one of two writes to the same place.
struct Row {
    const int32_t* columns;
    const void* values;
    int64_t length;
};

// A C array of columns x slots x outputs: a weight lies next to its optimiser state.
struct Weights {
    void* data;
    int64_t slots, outputs;
    int64_t stride;  // From slot to slot: the outputs, and any room for more.
    // Optional scratch of KEPT_BYTES, for a caller whose every update follows the scoring of the
    // same row: scoring leaves the records here, already in lanes, and the update starts from them.
    void* kept = nullptr;
};

// Weights stored column by column, as in core/sparse_weights.py.
struct SparseWeights {
    const void* offsets;
    const int32_t* outputs;
    const void* values;
    int64_t offset_size, n_outputs;

    int64_t offset(int64_t column) const {
        return offset_size == 4 ? ((const int32_t*)offsets)[column] : ((const int64_t*)offsets)[column];
    }
};

constexpr int KEPT_BYTES = 1 << 14;

struct ScaledStep {
    double scale;      // w = scale * v
    double scale_sum;  // the sum of the scales of the averaged steps
    double l1_due;     // the L1 penalty that each weight could have paid so far
    bool averaged, l1;
};

struct AdaptiveStep {
    double damping, offset;  // 1 / rate = damping * history + offset
    double l1_due, l2_due;     // penalty strengths, summed over the steps so far
    double mean_count;         // the summed averaging weights
    double floor, limit;       // scale-free rule: least history per x^2, largest trusted |w x|
    double per_lag;            // above 0, the mean is trusted, and the limit is on |lag x| times this
    bool scale_free;
};

// How to expand a row into its monomials.
struct Monomials {
    int64_t degree, n_columns, n_buckets;
    bool distinct;          // No variable occurs twice in a monomial.
    const int32_t* shifts;  // (degree - 1) x columns: what a variable adds to a column. NULL: hash.
    int32_t* starts;        // Scratch, one longer than the row.
    uint32_t* seen;         // Scratch, zeros at first: a hash table of the row's buckets.
    int64_t seen_size;      // A power of 2, at least twice the row's monomials.
    uint32_t stamp, per_bucket;  // per_bucket: 2^32 / n_buckets, rounded up.
    // Hashing prefetches the buckets' records as it goes, which hides their wait behind its work.
    const void* weights;
    int64_t record_size;
};

// A factorized polynomial. Its Weights are columns x outputs x slots.
struct Factors {
    int64_t degree, count;
    bool distinct;
    void* scratch;  // Aligned: degree x (a cache line + outputs x padded factors).
    uint32_t seed;
    double start;  // The largest |factor * x| of a column that is met for the first time.
    double damping, floor;  // As in AdaptiveStep.
    double strength;          // Of the factors' L2 penalty, as a multiple of alpha.
};

// What a run of stored values holds. A descent is a column that is not above the one before it.
struct Scan {
    int64_t outside, non_finite, zeros, ones, descents;
    double squares;
};

// Rows against float64 vectors, or against float64 columns x outputs.
struct WidePrimitives {
    double (*dot)(const Row& row, const double* vector);
    double (*weighted_dot)(const Row& row, const double* vector, const double* weights);
    void (*add)(const Row& row, double step, double* vector);
    void (*add_outer)(const Row& row, double step, int64_t side, double* lower_triangle);
    void (*dots)(const Row& row, const double* weights, int64_t outputs, double* scores);
    void (*adds)(const Row& row, const double* steps, int64_t outputs, double* weights);
};

// Structs go by reference: copying a freshly written one stalls until all earlier stores land.
struct Primitives {
    GramPrimitives gram;
    WidePrimitives wide;
    void (*scan)(const Row& run, int64_t n_columns, Scan* found);
    void (*sort)(const Row& row, int32_t* columns, void* values);
    double (*squares)(const Row& row);
    int64_t (*nonzeros)(const Row& row);
    void (*dot)(const Row& row, const Weights& weights, double* scores);
    void (*scaled_update)(const Row& row, const Weights& weights, const double* steps, const ScaledStep* step);
    // Fills sums with 3 x outputs: x.w, x.lag, and the score change per unit of slope.
    void (*adaptive_scores)(const Row& row, const Weights& weights, const AdaptiveStep* step, double* sums);
    void (*adaptive_update)(const Row& row, const Weights& weights, const double* slopes,
                            const AdaptiveStep* step);
    int64_t (*expand)(const Row& row, Monomials& plan, int32_t* columns, void* values);
    // Like dot, adaptive_scores and adaptive_update. `step` is that of the linear weights.
    void (*factor_dot)(const Row& row, const Weights& weights, const Factors& model, double* scores);
    void (*factor_scores)(const Row& row, const Weights& weights, const Factors& model,
                          const AdaptiveStep* step, double* sums);
    void (*factor_update)(const Row& row, const Weights& weights, const Factors& model,
                          const AdaptiveStep* step, const double* slopes);
    // `sums` is scratch, with room for the outputs in the row's dtype.
    void (*sparse_dot)(const Row& row, const SparseWeights& weights, void* sums, double* scores);
};
