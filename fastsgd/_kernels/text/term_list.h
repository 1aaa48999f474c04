// Lists of terms in one array of bytes: sorting a table into one, and merging two.
#pragma once
#include <vector>

#include "counters.h"

namespace text {

// No UTF-8 holds this byte, so it can end each term.
constexpr uint8_t TERMINATOR = 0xFF;

struct TermList {
    uint8_t* bytes;   // With PADDING behind the last term.
    int64_t* starts;  // One more than there are terms.
    size_t size;

    const uint8_t* term(size_t i) const { return bytes + starts[i]; }
    size_t term_size(size_t i) const { return starts[i + 1] - starts[i] - 1; }

    void append(const uint8_t* term, size_t term_size) {
        uint8_t* out = bytes + starts[size];
        copy_padded(out, term, term_size);
        out[term_size] = TERMINATOR;
        starts[size + 1] = starts[size] + term_size + 1;
        size++;
    }
};

// Seven bytes of a term, and then how many it has left, up to 8. Keys sort as their terms do,
// and two terms with equal keys both go on.
inline uint64_t sort_key(const uint8_t* bytes, size_t size) {
    uint64_t first = load<uint64_t>(bytes) & ((uint64_t(1) << 8 * std::min<size_t>(size, 7)) - 1);
    return __builtin_bswap64(first) | std::min<size_t>(size, 8);
}

// A radix sort from the most significant bit. Its time is linear in the bytes that terms share.
class TermSorter {
  public:
    struct __attribute__((packed, aligned(4))) Item {
        uint64_t key;
        uint32_t place;
    };

    static Buffer<Item> sort(const Table& table, Interrupts& interrupts) {
        TermSorter sorter(table);
        while (!sorter.groups.empty()) {
            Group group = sorter.groups.back();
            sorter.groups.pop_back();
            sorter.split(group);
            interrupts.after(group.size);
        }
        return std::move(sorter.items);
    }

  private:
    // Terms that agree before the byte `depth`, where their keys begin.
    struct Group {
        size_t start, size, depth;
    };

    static constexpr size_t FEW = 24;
    static constexpr int WIDEST = 12;

    explicit TermSorter(const Table& table)
        : table(table), items(table.size()), spare(table.size()) {
        size_t n = 0;
        table.each_place([&](uint32_t place) { items[n++] = {key_at(place, 0), place}; });
        if (n > 1) groups.push_back({0, n, 0});
    }

    uint64_t key_at(uint32_t place, size_t depth) const {
        const Table::Record& record = table.record(place);
        return sort_key(record.bytes() + depth, record.size - depth);
    }

    void split(Group group) {
        Item* some = &items[group.start];
        uint64_t differing = 0;
        for (size_t i = 1; i < group.size; i++) differing |= some[i].key ^ some[0].key;
        if (!differing) return go_deeper(group);
        if (group.size <= FEW) return sort_few(group);
        int width = std::min(bit_length(group.size) + 1, WIDEST);
        int shift = std::max(bit_length(differing) - width, 0);
        uint32_t mask = (1u << width) - 1, places[1 << WIDEST];
        std::fill_n(places, mask + 1, 0);
        for (size_t i = 0; i < group.size; i++) places[some[i].key >> shift & mask]++;
        for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
            uint32_t size = std::exchange(places[digit], start);
            if (size > 1) groups.push_back({group.start + start, size, group.depth});
            start += size;
        }
        Item* out = spare.data();
        for (size_t i = 0; i < group.size; i++)
            out[places[some[i].key >> shift & mask]++] = some[i];
        std::copy_n(out, group.size, some);
    }

    void go_deeper(Group group) {
        Item* some = &items[group.start];
        group.depth += 7;
        for (size_t i = 0; i < group.size; i++) {
            if (i + 16 < group.size) __builtin_prefetch(&table.record(some[i + 16].place));
            some[i].key = key_at(some[i].place, group.depth);
        }
        groups.push_back(group);
    }

    // A term's place is the number of smaller keys, behind the equal ones that came before.
    void sort_few(Group group) {
        Item copy[FEW], *some = &items[group.start];
        uint8_t taken[FEW] = {};
        std::copy_n(some, group.size, copy);
        for (size_t i = 0; i < group.size; i++) {
            size_t rank = 0;
            for (size_t j = 0; j < group.size; j++) rank += copy[j].key < copy[i].key;
            some[rank + taken[rank]++] = copy[i];
            __builtin_prefetch(&table.record(copy[i].place));
        }
        for (size_t i = 0; i < group.size; i++)
            if (taken[i] > 1) groups.push_back({group.start + i, taken[i], group.depth});
    }

    const Table& table;
    Buffer<Item> items, spare;
    std::vector<Group> groups;
};

// Empties the census. `ranks` go by the terms' numbers, and `text_counts` by their ranks.
inline void list_in_order(Census& census, TermList& out, uint32_t* ranks, uint32_t* text_counts,
                          PyObject* check) {
    Interrupts interrupts(check);
    const Table& table = census.table;
    census.table.drop_slots();
    Buffer<TermSorter::Item> items = TermSorter::sort(table, interrupts);
    for (size_t first = 0; first < table.size(); first += WINDOW) {
        size_t n = std::min(WINDOW, table.size() - first);
        uint32_t numbers[WINDOW];
        for (size_t i = 0; i < n; i++) {
            const Table::Record& record = table.record(items[first + i].place);
            __builtin_prefetch(&record), __builtin_prefetch(record.bytes() + 15);
        }
        for (size_t i = 0; i < n; i++) {
            const Table::Record& record = table.record(items[first + i].place);
            numbers[i] = record.number;
            __builtin_prefetch(ranks + record.number),
                __builtin_prefetch(&census.tallies[record.number]);
            out.append(record.bytes(), record.size);
        }
        for (size_t i = 0; i < n; i++) {
            ranks[numbers[i]] = first + i;
            text_counts[first + i] = census.tallies[numbers[i]].texts;
        }
        interrupts.after(n);
    }
    census = Census();
}

inline int compare(const TermList& first, size_t i, const TermList& second, size_t j) {
    const uint8_t *a = first.term(i), *b = second.term(j);
    size_t a_size = first.term_size(i), b_size = second.term_size(j);
    for (size_t done = 0;; done += 7) {
        uint64_t a_key = sort_key(a + done, a_size - done),
                 b_key = sort_key(b + done, b_size - done);
        if (a_key != b_key || (a_key & 0xFF) < 8) return (a_key > b_key) - (a_key < b_key);
    }
}

// How many terms of a sorted list come before one of another list.
inline size_t count_before(const TermList& terms, const TermList& other, size_t place) {
    size_t low = 0, high = terms.size;
    while (low < high) {
        size_t middle = (low + high) / 2;
        bool before = compare(terms, middle, other, place) < 0;
        before ? low = middle + 1 : high = middle;
    }
    return low;
}

// Sorted terms, with a count for each and room for its rank in a union.
struct Counted {
    TermList terms;
    const uint32_t* counts;
    uint32_t* ranks;
};

// The union, in which the counts of equal terms are added up.
inline void merge(const Counted& a, const Counted& b, TermList& out, uint32_t* counts) {
    size_t i = 0, j = 0;
    while (i < a.terms.size && j < b.terms.size) {
        int order = compare(a.terms, i, b.terms, j);
        uint32_t from_a = order <= 0, from_b = order >= 0;
        a.ranks[i] = b.ranks[j] = out.size;
        counts[out.size] = from_a * a.counts[i] + from_b * b.counts[j];
        const uint8_t* terms[] = {b.terms.term(j), a.terms.term(i)};
        size_t sizes[] = {b.terms.term_size(j), a.terms.term_size(i)};
        out.append(terms[from_a], sizes[from_a]);
        i += from_a, j += from_b;
    }
    const Counted& rest = i < a.terms.size ? a : b;
    for (size_t k = &rest == &a ? i : j; k < rest.terms.size; k++) {
        rest.ranks[k] = out.size, counts[out.size] = rest.counts[k];
        out.append(rest.terms.term(k), rest.terms.term_size(k));
    }
}

// A term's number in the table is its place in the list, if no term comes twice.
inline void add_all(const TermList& terms, Table& table, PyObject* check) {
    Interrupts interrupts(check);
    table = Table(terms.size);
    Span spans[WINDOW];
    uint32_t numbers[WINDOW];
    for (size_t first = 0, n; first < terms.size; first += n) {
        for (n = 0; n < std::min(WINDOW, terms.size - first); n++) {
            if (terms.starts[first + n + 1] - terms.starts[first] >= UINT32_MAX) break;
            spans[n] = {uint32_t(terms.starts[first + n] - terms.starts[first]),
                        uint32_t(terms.term_size(first + n))};
        }
        if (!n) throw std::invalid_argument("A term is longer than 4 GB.");
        table.add(terms.term(first), spans, n, numbers);
        interrupts.after(n);
    }
}

}  // namespace text
