// Cuts a text into the terms that scikit-learn's analyzers give.
#pragma once
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "table.h"
#include "unicode.h"

namespace text {

// TOKENS are words that Python has already cut.
enum Unit { WORDS, TOKENS, CHARACTERS, CHARACTERS_IN_WORDS };

struct Analysis {
    Unit unit;
    bool lower, single_letters;
    size_t min_n, max_n;
    const Table* stop_words;  // May be null.
};

using Bytes = uint8_t __attribute__((vector_size(16)));

inline Bytes between(Bytes bytes, uint8_t first, uint8_t last) {
    return Bytes(Bytes(bytes - first) <= uint8_t(last - first));
}

inline uint64_t top_bits(Bytes bytes) {
#ifdef __SSE2__
    return _mm_movemask_epi8(__m128i(bytes));
#else
    uint64_t halves[2];
    std::memcpy(halves, &bytes, 16);
    auto gather = [](uint64_t half) {
        return (half & 0x8080808080808080) * 0x0002040810204081 >> 56;
    };
    return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

// Calls sink(bytes, spans, count) with windows of terms.
template <class Sink> class Analyzer {
  public:
    Analyzer(const Analysis& analysis, Sink& sink, Interrupts& interrupts)
        : analysis(analysis), sink(sink), interrupts(interrupts),
          encoder(analysis.lower, analysis.unit == WORDS) {}

    // A text is one string, or with TOKENS any number of them.
    void run(const String* strings, size_t count) {
        if (analysis.unit == TOKENS) return word_ngrams(take_tokens(strings, count));
        size_t size = encode(*strings);
        if (analysis.unit == WORDS) return word_ngrams(find_words(size));
        if (analysis.unit == CHARACTERS) return character_ngrams(size);
        ngrams_in_words(size);
    }

  private:
    // Into `encoded`, with at least 64 zeros behind it.
    size_t encode(const String& string) {
        uint8_t* bytes = encoded.reserve(string.most_bytes() + 64 + PADDING);
        size_t size = encoder.write(string, bytes, interrupts) - bytes;
        std::memset(bytes + size, 0, 64);
        if (!analysis.lower || !string.ascii) return size;
        for (size_t at = 0; at < size; at += 16) {
            Bytes some = load<Bytes>(bytes + at);
            some |= between(some, 'A', 'Z') & 32;
            std::memcpy(bytes + at, &some, 16);
        }
        return size;
    }

    // The runs of \w, into `words`. The encoder left no other character beyond ASCII.
    size_t find_words(size_t size) {
        const uint8_t* bytes = encoded.data();
        size_t n_edges = 0, n_words = 0;
        uint64_t inside = 0;
        for (size_t at = 0; at <= size; at += 64) {
            uint64_t letters = 0;
            for (int k = 0; k < 64; k += 16) {
                Bytes some = load<Bytes>(bytes + at + k);
                some |= between(some | 32, 'a', 'z') | between(some, '0', '9') | Bytes(some == '_');
                letters |= top_bits(some) << k;
            }
            uint32_t* edge = edges.reserve(n_edges + 64);
            for (uint64_t changes = letters ^ (letters << 1 | inside); changes;
                 changes &= changes - 1)
                edge[n_edges++] = at + __builtin_ctzll(changes);
            inside = letters >> 63;
        }
        Span* found = words.reserve(n_edges / 2);
        const uint32_t* edge = edges.data();
        const uint32_t allowance = analysis.single_letters;
        for (size_t i = 0; i < n_edges; i += 2) {
            Span word = {edge[i], edge[i + 1] - edge[i]};
            found[n_words] = word;
            n_words += word.size + allowance > utf8_size(bytes[word.start]);
        }
        return n_words;
    }

    size_t take_tokens(const String* tokens, size_t count) {
        Span* found = words.reserve(count);
        uint32_t size = 0;
        for (size_t i = 0; i < count; i++) {
            uint8_t* out = encoded.reserve(size + tokens[i].most_bytes() + PADDING) + size;
            found[i] = {size, uint32_t(encoder.write(tokens[i], out, interrupts) - out)};
            size += found[i].size;
        }
        return count;
    }

    size_t drop_stop_words(size_t count) {
        size_t kept = 0;
        uint32_t numbers[WINDOW];
        for (size_t first = 0; first < count; first += WINDOW) {
            size_t n = std::min(WINDOW, count - first);
            analysis.stop_words->find(encoded.data(), &words[first], n, numbers);
            for (size_t i = 0; i < n; i++)
                words[kept] = words[first + i], kept += numbers[i] == ABSENT;
            interrupts.after(n);
        }
        return kept;
    }

    void word_ngrams(size_t count) {
        if (analysis.stop_words) count = drop_stop_words(count);
        const bool single_words = analysis.min_n == 1 || analysis.max_n == 1;
        if (single_words)
            for (size_t first = 0; first < count; first += WINDOW)
                hand_on(encoded.data(), &words[first], std::min(WINDOW, count - first));
        const size_t min_n = single_words ? 2 : analysis.min_n;
        if (std::min(analysis.max_n, count) < min_n) return;
        // With one space behind each word, every n-gram is a part of the same bytes.
        const Span last = count ? words[count - 1] : Span{};
        uint8_t* out = joined.reserve(last.start + last.size + count + PADDING);
        uint32_t* starts = edges.reserve(count + 1);
        const uint8_t* bytes = encoded.data();
        uint32_t size = 0;
        for (size_t i = 0; i < count; i++) {
            Span word = words[i];
            starts[i] = size;
            copy_padded(out + size, bytes + word.start, word.size);
            size += word.size;
            out[size++] = ' ';
        }
        starts[count] = size;
        ngrams(starts, count, min_n, 1);
        flush();
    }

    // Two or more white spaces count as one space, but a single one stays what it is.
    void character_ngrams(size_t size) {
        const uint8_t* bytes = encoded.data();
        uint8_t* out = joined.reserve(size + PADDING);
        uint32_t* starts = edges.reserve(size + 1);
        size_t count = 0, written = 0;
        bool after_space = false;
        for (size_t at = 0, width; at < size; at += width) {
            bool space = is_space(bytes + at, width = utf8_size(bytes[at]));
            if (space & after_space) {
                out[starts[count - 1]] = ' ';
                written = starts[count - 1] + 1;
            } else {
                starts[count++] = written;
                std::memcpy(out + written, bytes + at, 4);
                written += width;
            }
            after_space = space;
            interrupts.after(1);
        }
        starts[count] = written;
        ngrams(starts, count, analysis.min_n, 0);
        flush();
    }

    // Each word has a space on both sides. One too short for any n-gram is a term as it is.
    void ngrams_in_words(size_t size) {
        const uint8_t* bytes = encoded.data();
        uint8_t* out = joined.reserve(size + 2 + PADDING);
        uint32_t* starts = edges.reserve(size + 3);
        uint32_t written = 1;
        out[0] = ' ';
        for (size_t at = 0; at < size;) {
            size_t count = 1;
            starts[0] = written - 1;
            while (at < size) {
                const uint8_t* character = bytes + at;
                uint32_t width = utf8_size(*character);
                at += width;
                if (is_space(character, width)) break;
                starts[count++] = written;
                std::memcpy(out + written, character, 4);
                written += width;
            }
            if (count == 1) continue;
            starts[count++] = written;
            out[written++] = ' ';
            starts[count] = written;
            ngrams(starts, count, std::min(analysis.min_n, count), 0);
        }
        flush();
    }

    // Of `count` units in `joined`, each of which ends `gap` bytes before the next starts.
    // As in scikit-learn, an n of 0 gives the empty term at every edge.
    void ngrams(const uint32_t* starts, size_t count, size_t min_n, uint32_t gap) {
        for (size_t n = min_n; n <= std::min(analysis.max_n, count); n++) {
            const uint32_t cut = n ? gap : 0;
            for (size_t first = 0, end = count - n + 1; first < end;) {
                size_t some = std::min(end - first, WINDOW - waiting);
                const uint32_t* start = starts + first;
                Span* out = window + waiting;
                for (size_t i = 0; i < some; i++)
                    out[i] = {start[i], start[i + n] - start[i] - cut};
                first += some;
                if ((waiting += some) == WINDOW) flush();
            }
        }
    }

    void flush() {
        if (waiting) hand_on(joined.data(), window, std::exchange(waiting, 0));
    }

    void hand_on(const uint8_t* bytes, const Span* terms, size_t count) {
        sink(bytes, terms, count);
        interrupts.after(count * (1 + terms[count - 1].size / 16));
    }

    const Analysis analysis;
    Sink& sink;
    Interrupts& interrupts;
    Encoder encoder;
    Buffer<uint8_t> encoded, joined;
    Buffer<uint32_t> edges;
    Buffer<Span> words;
    Span window[WINDOW];
    size_t waiting = 0;
};

}  // namespace text
