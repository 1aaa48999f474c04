// A row scaled to length 1, as a tree sees it in training and in prediction.
#pragma once
#include <algorithm>
#include <cmath>

#include "simd/table.h"

template <class T> void scale_to_unit(const T* values, int64_t length, float* unit) {
    double squares = 0;
    for (int64_t i = 0; i < length; i++) squares += double(values[i]) * values[i];
    if (squares > 1e-200 && squares < 1e200) {
        const double scale = 1 / std::sqrt(squares);
        for (int64_t i = 0; i < length; i++) unit[i] = values[i] * scale;
        return;
    }
    // The squares are beyond float64.
    double largest = squares = 0;
    for (int64_t i = 0; i < length; i++) largest = std::max<double>(largest, std::abs(values[i]));
    for (int64_t i = 0; i < length; i++) squares += (values[i] / largest) * (values[i] / largest);
    for (int64_t i = 0; i < length; i++) unit[i] = values[i] / largest / std::sqrt(squares);
}

inline void scale_to_unit(const Row& row, int64_t item_size, float* unit) {
    if (item_size == 4) scale_to_unit((const float*)row.values, row.length, unit);
    else scale_to_unit((const double*)row.values, row.length, unit);
}
