// What a table's features make of a cell, and how those entries and the crosses become a row.
// encoders/table/features.py and crosses.py say what each of them means.
#pragma once

#include <memory>
#include <vector>

#include "cells.h"

namespace features {

// The places of distinct keys, in a table with open addressing that is at most half full.
class Lookup {
  public:
    int32_t other = -1;  // The place of any key that is not listed.

    void reserve(int64_t count) {
        while ((int64_t(1) << (64 - shift)) < 2 * count) shift--;
        slots.assign(size_t(1) << (64 - shift), {0, -1});
    }

    void add(uint64_t key, int32_t place) { slots[slot_of(key)] = {key, place}; }

    int32_t find(uint64_t key) const {
        int32_t place = slots[slot_of(key)].second;
        return place < 0 ? other : place;
    }

    bool is_used() const { return !slots.empty(); }

  private:
    std::vector<std::pair<uint64_t, int32_t>> slots;
    int shift = 62;

    size_t slot_of(uint64_t key) const {
        size_t at = key * 0x9E3779B97F4A7C15 >> shift;
        while (slots[at].second >= 0 && slots[at].first != key) at = (at + 1) & (slots.size() - 1);
        return at;
    }
};

inline int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0); }

enum DatePart { YEAR, MONTH, DAY, WEEKDAY, HOUR };

// Years are counted from March, which puts a leap day last, and in cycles of 400.
inline int64_t part_of(int64_t seconds, int part) {
    int64_t days = floor_divide(seconds, 86400);
    if (part == HOUR) return (seconds - 86400 * days) / 3600;
    if (part == WEEKDAY) return days + 3 - 7 * floor_divide(days + 3, 7);
    int64_t cycle = floor_divide(days + 719468, 146097);
    uint32_t day = days + 719468 - 146097 * cycle;
    uint32_t year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    day -= 365 * year + year / 4 - year / 100;
    uint32_t month = (5 * day + 2) / 153;
    if (part == YEAR) return 400 * cycle + year + (month >= 10);
    return part == MONTH ? (month + 2) % 12 + 1 : day - (153 * month + 2) / 5 + 1;
}

// Of one ascending number or more, how many are at most x. It has no branch to mispredict.
inline int64_t count_up_to(const std::vector<double> &numbers, double x) {
    const double *first = numbers.data();
    for (size_t size = numbers.size(); size > 1; size -= size / 2) {
        first += first[size / 2 - 1] <= x ? size / 2 : 0;
    }
    return first - numbers.data() + (*first <= x);
}

inline int32_t bucket_of(uint64_t key, uint64_t n_buckets) { return (key >> 1) % n_buckets; }

struct Cells {
    const uint8_t *kinds;
    const double *numbers;
    const uint64_t *keys;
    int64_t count;
};

struct Feature {
    enum Kind { GAP, VALUE, BINS, CATEGORIES, HASHED, DATE_PART, WORDS };
    int kind = GAP, part = YEAR;
    double mean = 0, scale = 1, low = 0, high = 0;
    std::vector<double> edges;
    uint64_t n_buckets = 1;
    Lookup lookup;

    // Each cell's output column or -1. Only a VALUE writes `values`, and Python encodes WORDS.
    void encode(Cells in, int32_t *columns, double *values) const {
        auto each = [&](auto column_of) {
            for (int64_t i = 0; i < in.count; i++) columns[i] = column_of(i);
        };
        auto each_present = [&](auto column_of) {
            each([&](int64_t i) { return in.kinds[i] == cells::GAP ? -1 : column_of(i); });
        };
        switch (kind) {
        case GAP:
            return each([&](int64_t i) { return in.kinds[i] == cells::GAP ? 0 : -1; });
        case VALUE:
            return each([&](int64_t i) {
                values[i] = (std::min(std::max(in.numbers[i], low), high) - mean) / scale;
                return std::fabs(values[i]) > 0 ? 0 : -1;  // A gap's NaN has come through.
            });
        case BINS:
            return each_present([&](int64_t i) { return count_up_to(edges, in.numbers[i]); });
        case CATEGORIES:
            return each([&](int64_t i) { return lookup.find(in.keys[i]); });
        case HASHED:
            return each([&](int64_t i) {
                int32_t bucket = bucket_of(in.keys[i], n_buckets);
                return lookup.is_used() ? lookup.find(bucket) : bucket;
            });
        case DATE_PART:
            return each_present(
                [&](int64_t i) { return lookup.find(part_of(int64_t(in.numbers[i]), part)); });
        }
    }
};

// A number's position among knots: a level, and the share of the next one.
inline double among_knots(const std::vector<double> &knots, double x) {
    if (std::isnan(x)) return knots.size();
    int64_t below = count_up_to(knots, x) - 1;
    if (below < 0 || below + 1 == int64_t(knots.size())) return std::max<int64_t>(below, 0);
    return below + std::min((x - knots[below]) / (knots[below + 1] - knots[below]), 1.0);
}

// A feature's entries, for the distinct cells of a batch.
struct Part {
    const int32_t *cells;    // Of each row. Null if row i has cell i.
    const int64_t *offsets;  // Of each cell's entries. Null if cell i has entry i alone.
    const int32_t *columns;  // Where there are no offsets, -1 stands for no entry.
    const double *values;    // Null if all are 1.
    const float *singles;    // Where there are offsets, these may stand for `values`.
    int32_t first_column;
    int64_t n_cells;
    std::shared_ptr<void> bundles;  // One for each cell, in place of its columns and values.
};

constexpr int BUNDLE_SIZE = 4;

// What several features make of one cell. A row copies it whole, whatever its length.
template <typename Float>
struct Bundle {
    int32_t columns[BUNDLE_SIZE];
    Float values[BUNDLE_SIZE];
    int32_t length;

    void add(const Part &part, int64_t cell) {
        columns[length] = part.first_column + part.columns[cell];
        values[length] = part.values ? Float(part.values[cell]) : 1;
        length += part.columns[cell] >= 0;
    }
};

struct Grid {
    const int32_t *cells[2];     // As in Part.
    const double *positions[2];  // Of each cell, or -1.
    int64_t width;

    // The cells around a row's two positions, in ascending order. Gives their number.
    int corners(int64_t row, int64_t *keys, double *shares) const {
        double x = positions[0][cells[0] ? cells[0][row] : row];
        double y = positions[1][cells[1] ? cells[1][row] : row];
        if (x < 0 || y < 0) return 0;
        int64_t key = int64_t(x) * width + int64_t(y);
        x -= int64_t(x), y -= int64_t(y);
        int count = 1;
        keys[0] = key, shares[0] = (1 - x) * (1 - y);
        keys[count] = key + 1, shares[count] = (1 - x) * y;
        count += y > 0;
        keys[count] = key + width, shares[count] = x * (1 - y);
        count += x > 0;
        keys[count] = key + width + 1, shares[count] = x * y;
        return count + ((x > 0) & (y > 0));
    }
};

struct Crossing {
    Grid grid;
    const int32_t *table;  // The column of each key, or else
    const int64_t *keys;   // the key of each column, or else keys are hashed.
    int64_t n_columns;
    int32_t first_column;

    int64_t column_of(int64_t key) const {
        if (table) return table[key];
        if (!keys) return cells::mixed(key + 1) % uint64_t(n_columns);
        const int64_t *found = std::lower_bound(keys, keys + n_columns - 1, key);
        return *found == key ? found - keys : -1;
    }
};

// Turns a row's columns into buckets, sorts them and adds up those that are equal.
template <typename Float>
int64_t fold(int32_t *columns, Float *values, int64_t length, uint32_t n_buckets,
             std::vector<std::pair<int32_t, Float>> &entries) {
    entries.resize(length);
    for (int64_t k = 0; k < length; k++) entries[k] = {uint32_t(columns[k]) % n_buckets, values[k]};
    std::sort(entries.begin(), entries.end(), [](auto a, auto b) { return a.first < b.first; });
    length = 0;
    for (auto [column, value] : entries) {
        if (length && columns[length - 1] == column) values[length - 1] += value;
        else columns[length] = column, values[length++] = value;
    }
    return length;
}

struct Rows {
    std::vector<Part> parts;
    std::vector<Crossing> crosses;
    uint32_t n_buckets = 0;

    // Joins the parts of each column whose cells repeat often enough for that to pay.
    template <typename Float>
    void bundle(int64_t n_rows) {
        std::vector<Part> joined;
        for (size_t first = 0, last = 0; first < parts.size(); first = last) {
            Part part = parts[first];
            auto joins = [&](size_t k) {
                return !parts[k].offsets && parts[k].cells == part.cells;
            };
            bool repeats = part.cells && 4 * part.n_cells < n_rows && joins(first);
            size_t most = repeats ? std::min(first + BUNDLE_SIZE, parts.size()) : first;
            for (last = first + 1; last < most && joins(last);) last++;
            if (last > first + 1) {
                std::shared_ptr<Bundle<Float>[]> bundles(new Bundle<Float>[part.n_cells]());
                for (size_t k = first; k < last; k++) {
                    for (int64_t i = 0; i < part.n_cells; i++) bundles[i].add(parts[k], i);
                }
                part.bundles = bundles;
            }
            joined.push_back(part);
        }
        parts = joined;
    }

    // Goes on from offsets[start]. The outputs need room for a -1 as for any other entry, and for
    // a bundle after the last.
    template <typename Float>
    void fill(int64_t start, int64_t stop, int64_t *offsets, int32_t *columns,
              Float *values) const {
        std::vector<std::pair<int32_t, Float>> scratch;
        for (int64_t row = start, at = offsets[start]; row < stop; offsets[++row] = at) {
            int64_t length = fill_row(row, columns + at, values + at);
            at += n_buckets ? fold(columns + at, values + at, length, n_buckets, scratch) : length;
        }
    }

  private:
    template <typename Float>
    int64_t fill_row(int64_t row, int32_t *__restrict columns, Float *__restrict values) const {
        int64_t length = 0;
        for (const Part &part : parts) {
            int64_t cell = part.cells ? part.cells[row] : row;
            if (auto *bundles = static_cast<const Bundle<Float> *>(part.bundles.get())) {
                std::memcpy(columns + length, bundles[cell].columns, sizeof bundles->columns);
                std::memcpy(values + length, bundles[cell].values, sizeof bundles->values);
                length += bundles[cell].length;
                continue;
            }
            if (!part.offsets) {
                int32_t column = part.columns[cell];
                columns[length] = part.first_column + column;
                values[length] = part.values ? Float(part.values[cell]) : 1;
                length += column >= 0;
                continue;
            }
            for (int64_t k = part.offsets[cell]; k < part.offsets[cell + 1]; k++, length++) {
                columns[length] = part.first_column + part.columns[k];
                values[length] = part.singles ? Float(part.singles[k]) : Float(part.values[k]);
            }
        }
        for (const Crossing &cross : crosses) {
            int64_t keys[4];
            double shares[4];
            for (int k = 0, count = cross.grid.corners(row, keys, shares); k < count; k++) {
                int64_t column = cross.column_of(keys[k]);
                columns[length] = cross.first_column + column;
                values[length] = shares[k];
                length += column >= 0;
            }
        }
        return length;
    }
};

}  // namespace features
