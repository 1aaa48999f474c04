// The primitives of kernel models: blocks of a Gram matrix, and searches along one of its rows.
#pragma once
#include <cstdint>

struct Row;

enum GramKind { GRAM_RBF, GRAM_POLY, GRAM_LINEAR, GRAM_EXP_DOT };

constexpr int PANEL = 64;  // Every array along a basis is padded to a multiple of this.

// The rows that others are compared with, stored by column.
struct Basis {
    int kind;
    int64_t degree;
    double gamma, coef0;
    int64_t padded, n_columns;
    const double* squares;
    const double* values;  // Without `offsets`: panels x columns x PANEL.
    const int64_t* offsets;
    const int32_t* members;
};

// A working set of the dual problem. Row i is at rest if low[i] <= scores[i] + b <= high[i].
struct Wants {
    int64_t padded;
    double *scores, *low, *high, *bends;
};

struct Choice {
    int64_t index;
    double value;
};

struct GramPrimitives {
    // Writes each row's kernel values to out[r]. With `factors`, adds their combination to `totals`.
    void (*fill)(const Basis& basis, const Row* rows, int64_t count, double* const* out,
                 const double* factors, double* totals);
    // out = values @ upper, for count x padded values and a triangle in panels, cut to `width`.
    void (*whiten)(const double* values, int64_t count, int64_t padded, const double* upper,
                   int64_t width, void* out);
    void (*combine)(const double* values, double factor, int64_t padded, double* totals);
    // Adds step * (up - down) to the scores, then finds the largest low - score.
    Choice (*shift)(const Wants& wants, const double* up, const double* down, double step);
    // The row to lower along with raising row i, and the least high - score of any row.
    Choice (*partner)(const Wants& wants, const double* gram_row, int64_t i);
};
