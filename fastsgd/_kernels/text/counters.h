// The three ways to give a term its column: learn it, look it up, or hash it.
#pragma once
#include "analyzer.h"
#include "block.h"
#include "murmur.h"

namespace text {

// Texts as strings, and where each text's strings end.
struct Texts {
    std::vector<String> strings;
    std::vector<size_t> ends;
    size_t characters = 0;
};

// The row in the making, behind the finished rows of a block.
struct Row {
    Block& block;
    size_t start = 0, size = 0, terms = 0;

    Entry* with_room_for(size_t more) {
        if ((terms += more) > INT32_MAX)
            throw std::invalid_argument("A text has more than 2,147,483,647 terms. Split it.");
        return block.entries.reserve(start + size + more) + start;
    }

    void finish() {
        block.ends.push_back(start += size);
        size = terms = 0;
    }
};

template <class Counter> void count_texts(const Analysis& analysis, const Texts& texts,
                                          Counter& counter, Interrupts& interrupts) {
    Block& block = counter.row.block;
    block.ends.reserve(texts.ends.size());
    block.entries.reserve(std::min<size_t>(texts.characters / 2, 1 << 22));
    Analyzer<Counter> analyzer(analysis, counter, interrupts);
    size_t first = 0;
    for (size_t end : texts.ends) {
        if (end < texts.strings.size()) __builtin_prefetch(texts.strings[end].data);
        analyzer.run(texts.strings.data() + first, end - first);
        counter.finish_row();
        first = end;
    }
    block.entries.resize(block.size());
}

// The terms met so far. Rows hold their numbers, in no order, until the columns are known.
struct Census {
    struct Tally {
        uint32_t texts, latest_entry;
    };

    Table table;
    Buffer<Tally> tallies;
};

struct Learning {
    Row row;
    Census& census;

    void operator()(const uint8_t* bytes, const Span* terms, size_t n) {
        uint32_t numbers[WINDOW];
        size_t known = census.table.size();
        census.table.add(bytes, terms, n, numbers);
        Census::Tally* tallies = census.tallies.reserve(census.table.size());
        std::fill(tallies + known, tallies + census.table.size(), Census::Tally{});
        for (size_t i = 0; i < n; i++) __builtin_prefetch(tallies + numbers[i]);
        Entry* entries = row.with_room_for(n);
        uint32_t size = row.size;
        for (size_t i = 0; i < n; i++) {
            // Without a branch: a new entry is always laid out, and kept if the row has no other.
            Census::Tally& tally = tallies[numbers[i]];
            entries[size] = {numbers[i], 0};
            uint32_t at = std::min(tally.latest_entry, size);
            at = entries[at].column == numbers[i] ? at : size;
            entries[at].count++;
            tally = {tally.texts + (at == size), at};
            size += at == size;
        }
        row.size = size;
    }

    void finish_row() { row.finish(); }
};

// Rows get an entry for each term, and equal columns are added up by sorting.
struct Sorting {
    Row row;
    RowSorter sorter;
    size_t added_up = 0;

    // A long text is added up on the way, so that its memory follows its distinct terms.
    Entry* next_entries(size_t n) {
        if (row.size > 4 * added_up + (1 << 16)) add_up();
        return row.with_room_for(n) + row.size;
    }

    void add_up() {
        added_up = row.size = sorter.sort_and_add(&row.block.entries[row.start], row.size);
    }

    void finish_row() {
        if (row.size) add_up();
        row.finish();
        added_up = 0;
    }
};

struct LookingUp : Sorting {
    const Table& table;

    void operator()(const uint8_t* bytes, const Span* terms, size_t n) {
        uint32_t columns[WINDOW];
        table.find(bytes, terms, n, columns);
        Entry* entries = next_entries(n);
        size_t kept = 0;
        for (size_t i = 0; i < n; i++)
            entries[kept] = {columns[i], 1}, kept += columns[i] != ABSENT;
        row.size += kept;
    }
};

struct Hashing : Sorting {
    uint32_t n_columns;
    bool alternate_sign, may_meet_surrogates;

    void operator()(const uint8_t* bytes, const Span* terms, size_t n) {
        if (may_meet_surrogates) refuse_surrogates(bytes, terms, n);
        uint32_t hashes[WINDOW];
        for (size_t i = 0; i < n; i++) hashes[i] = murmur(bytes + terms[i].start, terms[i].size);
        Entry* entries = next_entries(n);
        const uint32_t limit = n_columns;
        const int32_t flip = alternate_sign ? -2 : 0;
        for (size_t i = 0; i < n; i++) {
            uint32_t negative = 0 - (hashes[i] >> 31),
                     magnitude = (hashes[i] ^ negative) - negative;
            uint32_t column = limit & (limit - 1) ? magnitude % limit : magnitude & (limit - 1);
            entries[i] = {column, 1 + (flip & int32_t(negative))};
        }
        row.size += n;
    }

    // They have no UTF-8 form to hash. The error is the one that scikit-learn meets.
    static void refuse_surrogates(const uint8_t* bytes, const Span* terms, size_t n) {
        for (size_t i = 0; i < n; i++) {
            const uint8_t* term = bytes + terms[i].start;
            for (size_t at = 0; at < terms[i].size; at++) {
                if (term[at] != 0xED || term[at + 1] < 0xA0) continue;
                with_gil([&] {
                    PyObject* string =
                        PyUnicode_DecodeUTF8((const char*)term, terms[i].size, "surrogatepass");
                    PyObject* encoded = string ? PyUnicode_AsUTF8String(string) : nullptr;
                    Py_XDECREF(string);
                    return encoded;
                });
            }
        }
    }
};

inline bool has_surrogate(const String& string) {
    auto among = [&](auto* codes) {
        uint32_t found = 0;
        for (size_t i = 0; i < string.length; i++) found |= codes[i] >> 11 == 0xD800 >> 11;
        return found != 0;
    };
    if (string.width == 1) return false;
    return string.width == 2 ? among((const Py_UCS2*)string.data)
                             : among((const Py_UCS4*)string.data);
}

inline void count_learning(const Analysis& analysis, const Texts& texts, Census& census,
                           Block& block, PyObject* check) {
    Interrupts interrupts(check);
    Learning counter{{block}, census};
    count_texts(analysis, texts, counter, interrupts);
}

inline void count_known(const Analysis& analysis, const Texts& texts, const Table& table,
                        Block& block, PyObject* check) {
    Interrupts interrupts(check);
    LookingUp counter{{{block}, RowSorter(std::max<size_t>(table.size(), 1))}, table};
    count_texts(analysis, texts, counter, interrupts);
}

inline void count_hashed(const Analysis& analysis, const Texts& texts, uint32_t n_columns,
                         bool alternate_sign, Block& block, PyObject* check) {
    Interrupts interrupts(check);
    bool surrogates = analysis.unit != WORDS &&
                      std::any_of(texts.strings.begin(), texts.strings.end(), has_surrogate);
    Hashing counter{{{block}, RowSorter(n_columns)}, n_columns, alternate_sign, surrogates};
    count_texts(analysis, texts, counter, interrupts);
}

}  // namespace text
