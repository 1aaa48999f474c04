// Balanced spherical 2-means over the labels' vectors.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ranking.h"
#include "simd/table.h"

struct Term {
    int32_t column;
    float value;
};

using LabelVector = std::vector<Term>;

inline void normalise(LabelVector& vector) {
    double squares = 1e-300;
    for (const Term& term : vector) squares += double(term.value) * term.value;
    const double scale = 1 / std::sqrt(squares);
    for (Term& term : vector) term.value *= scale;
}

inline void add_squares(const LabelVector& vector, float* masses) {
    for (const Term& term : vector) masses[term.column] += term.value * term.value;
}

inline void rescale(LabelVector& vector, const float* scales) {
    for (Term& term : vector) term.value *= scales[term.column];
    normalise(vector);
}

// Sums rows in `dense`, which has a 0 for each column before and after.
class VectorSum {
public:
    void add(const Row& row, float weight, float* dense) {
        if (touched_.size() < count_ + row.length) touched_.resize(2 * (count_ + row.length));
        int32_t* next = touched_.data() + count_;
        for (int64_t i = 0; i < row.length; i++) {
            float& sum = dense[row.columns[i]];
            *next = row.columns[i], next += sum == 0;
            sum += weight * ((const float*)row.values)[i];
        }
        count_ = next - touched_.data();
    }

    // The sum, scaled to length 1. The next `add` starts a new one.
    void take(float* dense, LabelVector& vector) {
        terms_.resize(count_);
        size_t size = 0;
        for (size_t i = 0; i < count_; i++) {  // A sum that passed through 0 is listed twice.
            float& sum = dense[touched_[i]];
            terms_[size] = {touched_[i], sum}, size += sum != 0, sum = 0;
        }
        vector.assign(terms_.begin(), terms_.begin() + size);
        normalise(vector);
        count_ = 0;
    }

private:
    std::vector<int32_t> touched_;
    LabelVector terms_;
    size_t count_ = 0;
};

// With T the sum of all the vectors and S that of the first half, the centres are S and T - S.
// Each vector's product with T is fixed, so a round takes one product for each, with S alone, and
// S changes only by the vectors that move. The last products are those with the halves' own T.
class Halving {
public:
    int64_t terms = 0;

    // `dense` has a 0 for each column, here and after `finish`. Two vectors are the first centres.
    // `with_all` has each label's product with T, or NaN if no earlier halving has left it there.
    void start(const LabelVector* vectors, int32_t* labels, double* with_all, int64_t count, int64_t half,
               int64_t one, int64_t other, float* dense, int64_t n_columns) {
        vectors_ = vectors, labels_ = labels, half_ = half, dense_ = dense, n_columns_ = n_columns;
        with_all_ = with_all, with_first_.resize(count), leanings_.resize(count), first_.assign(count, 0);
        for (int64_t i = 0; i < count; i++) terms += vector(i).size();
        if (std::isnan(with_all[0])) {
            for (int64_t i = 0; i < count; i++) add(i, 1);
            for (int64_t i = 0; i < count; i++) with_all_[i] = dot(i);
            clear();
        }
        add(one, 1), add(other, -1);
        for (int64_t i = 0; i < count; i++) leanings_[i] = {dot(i), i};
        add(one, -1), add(other, 1);
    }

    // Gives the number of vectors that changed sides.
    int64_t round() {
        const int64_t count = first_.size(), moved = cut();
        double squares[2] = {};
        for (int64_t i = 0; i < count; i++) {
            with_first_[i] = dot(i);
            squares[first_[i]] += with_own(i);
        }
        const double second = std::sqrt(std::abs(squares[0]) + 1e-30), first = std::sqrt(std::abs(squares[1]) + 1e-30);
        for (int64_t i = 0; i < count; i++)
            leanings_[i] = {with_first_[i] / first - (with_all_[i] - with_first_[i]) / second, i};
        return moved;
    }

    // Puts the first half's labels first.
    void finish() {
        clear();
        ranked_.clear();
        for (const uint8_t side : {1, 0})
            for (size_t i = 0; i < first_.size(); i++)
                if (first_[i] == side) ranked_.push_back({with_own(i), labels_[i]});
        for (size_t i = 0; i < first_.size(); i++) with_all_[i] = ranked_[i].score, labels_[i] = ranked_[i].number;
    }

private:
    const LabelVector& vector(int64_t i) const { return vectors_[labels_[i]]; }

    double with_own(int64_t i) const { return first_[i] ? with_first_[i] : with_all_[i] - with_first_[i]; }

    void add(int64_t i, float sign) {
        for (const Term& term : vector(i)) dense_[term.column] += sign * term.value;
    }

    void clear() {
        if (n_columns_ < 8 * terms) return void(std::fill_n(dense_, n_columns_, 0));
        for (size_t i = 0; i < first_.size(); i++)
            for (const Term& term : vector(i)) dense_[term.column] = 0;
    }

    float dot(int64_t i) const {
        const Term *term = vector(i).data(), *end = term + vector(i).size();
        float sums[4] = {};
        for (; end - term >= 4; term += 4)
            for (int k = 0; k < 4; k++) sums[k] += term[k].value * dense_[term[k].column];
        for (; term < end; term++) sums[0] += term->value * dense_[term->column];
        return (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }

    int64_t cut() {
        int64_t moved = 0;
        ranked_ = leanings_;
        std::nth_element(ranked_.begin(), ranked_.begin() + half_, ranked_.end(), is_better);
        for (const Scored& each : leanings_) {
            const uint8_t side = is_better(each, ranked_[half_]);
            if (side != first_[each.number]) first_[each.number] = side, add(each.number, side ? 1 : -1), moved++;
        }
        return moved;
    }

    const LabelVector* vectors_;
    int32_t* labels_;
    int64_t half_, n_columns_;
    float* dense_;
    double* with_all_;
    std::vector<double> with_first_;
    std::vector<Scored> leanings_, ranked_;
    std::vector<uint8_t> first_;
};
