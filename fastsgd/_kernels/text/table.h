// A hash table that numbers terms in the order of their arrival.
#pragma once
#include <random>
#include <stdexcept>

#include "buffer.h"

namespace text {

constexpr uint32_t ABSENT = UINT32_MAX;

// Up to 16 bytes of a term, with zeros behind them.
struct Chunk {
    uint64_t low, high;

    Chunk(const uint8_t* bytes, size_t size) {
        static constexpr uint64_t masks[4] = {UINT64_MAX, UINT64_MAX, 0, 0};
        const uint8_t* mask =
            reinterpret_cast<const uint8_t*>(masks) + 16 - std::min<size_t>(size, 16);
        low = load<uint64_t>(bytes) & load<uint64_t>(mask);
        high = load<uint64_t>(bytes + 8) & load<uint64_t>(mask + 8);
    }
};

// Its keys are drawn anew in each process, so nobody can prepare words that collide.
class KeyedHash {
  public:
    static const KeyedHash& of_this_process() {
        static const KeyedHash hash;
        return hash;
    }

    uint32_t operator()(const uint8_t* bytes, size_t size) const {
        uint64_t state = keys[0];
        size_t done = 0;
        do {
            Chunk chunk(bytes + done, size - done);
            state = fold(chunk.low ^ keys[1], chunk.high ^ state) + keys[2];
        } while ((done += 16) < size);
        return fold(state, keys[3] + 2 * size) * 0x9E3779B97F4A7C15 >> 32;
    }

  private:
    KeyedHash() {
        std::random_device device;
        for (uint64_t& key : keys) key = uint64_t(device()) << 32 | device();
    }

    static uint64_t fold(uint64_t a, uint64_t b) {
        __uint128_t product = __uint128_t(a) * b;
        return uint64_t(product) ^ uint64_t(product >> 64);
    }

    uint64_t keys[4];
};

class Table {
  public:
    // Records lie one after another, so the common terms, which come early, share cache lines.
    struct Record {
        uint32_t number, size;

        const uint8_t* bytes() const { return reinterpret_cast<const uint8_t*>(this + 1); }
    };

    explicit Table(size_t expected = 0) {
        make_room(expected);
        uint32_t* empty = records.reserve(FIRST + PADDING / 4);  // What an empty slot points to.
        std::fill_n(empty, FIRST + PADDING / 4, ABSENT);
    }

    size_t size() const { return count; }
    size_t term_bytes() const { return bytes_in_all; }
    const Record& record(uint32_t place) const {
        return *reinterpret_cast<Record*>(&records[place]);
    }

    template <class Visit> void each_place(Visit visit) const {
        for (size_t place = FIRST; place < end; place += record_words(record(place).size))
            visit(place);
    }

    // After this, only the records can be read.
    void drop_slots() { slots = {}; }

    // Both take a window of terms. A term that `find` does not know is ABSENT.
    void find(const uint8_t* bytes, const Span* terms, size_t n, uint32_t* numbers) const {
        look_up(bytes, terms, n, numbers, [&](const uint8_t* term, uint32_t size, Slot guess) {
            return guess.place ? record(slot_of(term, size, guess.hash).place).number : ABSENT;
        });
    }

    void add(const uint8_t* bytes, const Span* terms, size_t n, uint32_t* numbers) {
        make_room(count + n);
        look_up(bytes, terms, n, numbers, [&](const uint8_t* term, uint32_t size, Slot guess) {
            Slot& slot = slot_of(term, size, guess.hash);
            if (!slot.place) slot = {guess.hash, append(term, size)};
            return record(slot.place).number;
        });
    }

  private:
    struct Slot {
        uint32_t hash, place;
    };

    static constexpr size_t FIRST = 2;

    static size_t record_words(size_t size) { return 2 + (size + 3) / 4; }

    static bool holds(const Record& record, const uint8_t* term, size_t size) {
        if (record.size != size) return false;
        size_t done = 0;
        do {
            Chunk a(record.bytes() + done, size - done), b(term + done, size - done);
            if ((a.low ^ b.low) | (a.high ^ b.high)) return false;
        } while ((done += 16) < size);
        return true;
    }

    // Three passes, each of which fetches from memory what the next will read.
    template <class Miss> void look_up(const uint8_t* bytes, const Span* terms, size_t n,
                                       uint32_t* numbers, Miss miss) const {
        const KeyedHash hash = KeyedHash::of_this_process();
        const Slot* table = slots.data();
        Slot guesses[WINDOW];
        for (size_t i = 0; i < n; i++) {
            guesses[i].hash = hash(bytes + terms[i].start, terms[i].size);
            __builtin_prefetch(table + home(guesses[i].hash));
        }
        for (size_t i = 0; i < n; i++) {
            size_t at = home(guesses[i].hash);
            // One branch, since a match and an empty slot are both likely.
            while (std::min(table[at].hash ^ guesses[i].hash, table[at].place))
                at = (at + 1) & last;
            guesses[i].place = table[at].place;
            __builtin_prefetch(&records[table[at].place]);
            __builtin_prefetch(&records[table[at].place] + 5);
        }
        for (size_t i = 0; i < n; i++) {
            const Record& guess = record(guesses[i].place);
            const uint8_t* term = bytes + terms[i].start;
            uint32_t size = terms[i].size;
            numbers[i] = holds(guess, term, size) ? guess.number : miss(term, size, guesses[i]);
        }
    }

    // By the hash's top bits, so that growing keeps the slots' order.
    size_t home(uint32_t hash) const { return hash >> shift; }

    Slot& slot_of(const uint8_t* term, uint32_t size, uint32_t hash) const {
        for (size_t at = home(hash);; at = (at + 1) & last) {
            Slot& slot = slots[at];
            if (!slot.place || (slot.hash == hash && holds(record(slot.place), term, size)))
                return slot;
        }
    }

    uint32_t append(const uint8_t* term, uint32_t size) {
        size_t place = end, next = end + record_words(size);
        if (next > UINT32_MAX) throw std::invalid_argument(
            "The distinct terms take more than 16 GB. HashingVectorizer keeps no terms.");
        uint32_t* words = records.reserve(next + PADDING / 4) + place;
        words[0] = count++, words[1] = size;
        copy_padded(reinterpret_cast<uint8_t*>(words + 2), term, size);
        end = next, bytes_in_all += size;
        return place;
    }

    // At most half full, and a quarter while the slots fit in the cache.
    void make_room(size_t terms) {
        size_t wanted = std::max({2 * terms, std::min<size_t>(4 * terms, 1 << 18), size_t(16)});
        if (wanted <= last + 1) return;
        int bits = std::min(bit_length(wanted - 1), 32);
        size_t old_size = slots.data() ? last + 1 : 0;
        Buffer<Slot> old = std::exchange(slots, Buffer<Slot>::zeros(size_t(1) << bits));
        last = (size_t(1) << bits) - 1, shift = 32 - bits;
        // Gathering the used slots first spares a branch that nobody could predict.
        size_t used = 0;
        for (size_t i = 0; i < old_size; i++) old[used] = old[i], used += old[i].place != 0;
        for (size_t i = 0; i < used; i++) {
            size_t at = home(old[i].hash);
            while (slots[at].place) at = (at + 1) & last;
            slots[at] = old[i];
        }
    }

    Buffer<Slot> slots;
    Buffer<uint32_t> records;
    size_t count = 0, bytes_in_all = 0, end = FIRST, last = 0, shift = 0;
};

}  // namespace text
