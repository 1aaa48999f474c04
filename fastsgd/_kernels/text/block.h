// The term counts of some texts, and the rows of a CSR matrix that they become.
#pragma once
#include <cmath>
#include <vector>

#include "interpreter.h"
#include "table.h"

namespace text {

struct Entry {
    uint32_t column;
    int32_t count;
};

// Sorts a row by column without comparisons, whose branches would cost most of the time.
class RowSorter {
  public:
    explicit RowSorter(size_t n_columns) : bits(std::max(bit_length(n_columns - 1), 1)) {}

    // Gives where the sorted entries are: in `row`, or in memory of its own.
    const Entry* sort(Entry* row, size_t n) {
        Entry* other = spare.reserve(n);
        if (n <= FEW) return by_rank(row, n, other);
        int widest = std::clamp(bit_length(n) + 1, 8, WIDEST);
        switch ((bits + widest - 1) / widest) {
            case 1: return by_digits<1>(row, n, other);
            case 2: return by_digits<2>(row, n, other);
            case 3: return by_digits<3>(row, n, other);
            default: return by_digits<4>(row, n, other);
        }
    }

    // Also adds up the entries of each column, and gives how many are left.
    size_t sort_and_add(Entry* row, size_t n) {
        if (n < 2) return n;
        const Entry* sorted = sort(row, n);
        Entry sum = sorted[0];
        size_t last = 0;
        for (size_t i = 1; i < n; i++) {
            Entry next = sorted[i];
            bool same = next.column == sum.column;
            row[last] = sum;
            last += !same;
            sum = {next.column, next.count + (sum.count & -int32_t(same))};
        }
        row[last] = sum;
        return last + 1;
    }

  private:
    static constexpr size_t FEW = 48;
    static constexpr int WIDEST = 11;

    // An entry's place is the number of smaller columns, behind the equal ones that came before.
    static const Entry* by_rank(const Entry* row, size_t n, Entry* out) {
        using Lanes = int32_t __attribute__((vector_size(16)));
        int32_t columns[FEW + 8], ranks[FEW + 8];
        uint8_t taken[FEW] = {};
        for (size_t i = 0; i < n; i++) columns[i] = row[i].column;
        std::fill_n(columns + n, 8, 0);
        for (size_t i = 0; i < n; i += 8) {
            Lanes a = load<Lanes>(columns + i), b = load<Lanes>(columns + i + 4), below[2] = {};
            for (size_t j = 0; j < n; j++) below[0] -= a > columns[j], below[1] -= b > columns[j];
            std::memcpy(ranks + i, below, sizeof below);
        }
        for (size_t i = 0; i < n; i++) out[ranks[i] + taken[ranks[i]]++] = row[i];
        return out;
    }

    template <int PASSES> const Entry* by_digits(Entry* from, size_t n, Entry* to) const {
        const int width = (bits + PASSES - 1) / PASSES;
        const uint32_t mask = (1u << width) - 1;
        uint32_t places[PASSES][1 << WIDEST], sums[PASSES] = {};
        for (auto& place : places) std::fill_n(place, mask + 1, 0);
        for (size_t i = 0; i < n; i++) {
            uint32_t column = from[i].column;
            for (auto& place : places) place[column & mask]++, column >>= width;
        }
        for (uint32_t digit = 0; digit <= mask; digit++)
            for (int pass = 0; pass < PASSES; pass++)
                sums[pass] += std::exchange(places[pass][digit], sums[pass]);
        for (int pass = 0; pass < PASSES; pass++, std::swap(from, to)) {
            for (size_t i = 0; i < n; i++) {
                Entry entry = from[i];
                to[places[pass][entry.column >> pass * width & mask]++] = entry;
            }
        }
        return from;
    }

    int bits;
    Buffer<Entry> spare;
};

// A NumPy array of integers or floats, of 4 or 8 bytes each.
struct Array {
    void* data;
    size_t size, item_size;
    bool floating;
};

template <class Call> void with_integers(Array array, Call call) {
    array.item_size == 4 ? call((int32_t*)array.data) : call((int64_t*)array.data);
}

template <class Call> void with_floats(Array array, Call call) {
    array.item_size == 4 ? call((float*)array.data) : call((double*)array.data);
}

struct Block {
    Buffer<Entry> entries;
    std::vector<size_t> ends;  // Of each row.

    size_t size() const { return ends.empty() ? 0 : ends.back(); }

    // Gives each term its column, leaves out those that are ABSENT, and sorts the rows.
    void renumber(const uint32_t* columns, size_t n_columns, PyObject* check) {
        Interrupts interrupts(check);
        RowSorter sorter(n_columns);
        Entry* all = entries.data();
        size_t read = 0, written = 0, total = size();
        for (size_t& end : ends) {
            Entry* row = all + written;
            size_t n = 0;
            for (; read < end; read++) {
                __builtin_prefetch(columns + all[std::min(read + 32, total - 1)].column);
                Entry entry = {columns[all[read].column], all[read].count};
                row[n] = entry;
                n += entry.column != ABSENT;
            }
            if (n > 1) std::memmove(row, sorter.sort(row, n), n * sizeof(Entry));
            end = written += n;
            interrupts.after(n);
        }
        entries.resize(written);
    }

    void add_counts(int64_t* totals) const {
        for (size_t i = 0, n = size(); i < n; i++) totals[entries[i].column] += entries[i].count;
    }

    // `row_ends` count from the matrix's first entry, and this block's first is `offset`.
    void write(size_t offset, bool binary, Array row_ends, Array columns, Array values) const {
        with_integers(columns, [&](auto* column) {
            auto row_end = static_cast<decltype(column)>(row_ends.data);
            for (size_t row = 0; row < ends.size(); row++) row_end[row] = offset + ends[row];
            auto fill = [&](auto* value) {
                const Entry* all = entries.data();
                for (size_t i = 0, n = size(); i < n; i++) {
                    column[offset + i] = all[i].column;
                    value[offset + i] = binary ? 1 : all[i].count;
                }
            };
            values.floating ? with_floats(values, fill) : with_integers(values, fill);
        });
    }
};

// Multiplies by `idf` unless it is null, and scales rows to length 1 unless `norm` is 0.
// Each operation has the type and order that it has in scikit-learn, to round in the same way.
template <class Index, class Value>
void weigh(size_t start, const Index* row_ends, size_t n_rows, const Index* columns, Value* values,
           const Value* idf, int norm) {
    for (size_t row = 0; row < n_rows; start = row_ends[row++]) {
        const size_t end = row_ends[row];
        if (idf)
            for (size_t i = start; i < end; i++) values[i] *= idf[columns[i]];
        double length = 0;
        if (norm == 1)
            for (size_t i = start; i < end; i++) length += std::abs(values[i]);
        if (norm == 2) {
            for (size_t i = start; i < end; i++) length += values[i] * values[i];
            length = std::sqrt(length);
        }
        if (length != 0)
            for (size_t i = start; i < end; i++) values[i] /= length;
    }
}

inline void weigh(size_t start, Array row_ends, Array columns, Array values, Array idf, int norm) {
    with_integers(columns, [&](auto* column) {
        with_floats(values, [&](auto* value) {
            weigh(start, static_cast<decltype(column)>(row_ends.data), row_ends.size, column, value,
                  static_cast<decltype(value)>(idf.data), norm);
        });
    });
}

}  // namespace text
