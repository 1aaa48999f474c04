// Python strings as UTF-8, lower-cased as by str.lower. What a character is, Python itself says.
// Lone surrogates take three bytes, so the order of bytes is always that of code points.
#pragma once
#include <atomic>

#include "buffer.h"
#include "interpreter.h"

namespace text {

// The characters of a str, which its owner keeps alive.
struct String {
    const void* data;
    uint32_t length;
    uint8_t width;
    bool ascii;

    size_t most_bytes() const { return size_t(length) * (ascii ? 1 : std::min(width + 1, 4)); }
};

constexpr uint32_t CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2;
constexpr uint32_t DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307;

// The bytes of a character, the first lowest.
inline uint32_t utf8(uint32_t code) {
    auto rest = [&](int shift) { return 0x80 | (code >> shift & 63); };
    if (code < 0x80) return code;
    if (code < 0x800) return 0xC0 | code >> 6 | rest(0) << 8;
    if (code < 0x10000) return 0xE0 | code >> 12 | rest(6) << 8 | rest(0) << 16;
    return 0xF0 | code >> 18 | rest(12) << 8 | rest(6) << 16 | rest(0) << 24;
}

inline uint32_t utf8_size(uint8_t first) { return 1 + (0xE5000000u >> (first >> 4 << 1) & 3); }

inline bool is_space(const uint8_t* character, uint32_t size) {
    Py_UCS4 code = size == 1 ? *character : *character & 0x7F >> size;
    for (uint32_t i = 1; i < size; i++) code = code << 6 | (character[i] & 63);
    return Py_UNICODE_ISSPACE(code);
}

// A sigma is final after a cased letter and before none, with case-ignorable characters skipped.
// The C API does not tell which those are, so str.lower is tried on each once.
enum Casing : uint8_t { UNKNOWN, CASED, IGNORABLE, UNCASED };

inline Casing casing(uint32_t code) {
    static std::atomic<Casing> known[0x110000];
    Casing found = known[code].load(std::memory_order_relaxed);
    if (found != UNKNOWN) return found;
    with_gil([&]() -> PyObject* {
        Py_UCS4 codes[] = {'a', CAPITAL_SIGMA, code, ' ', 'a', code, CAPITAL_SIGMA};
        PyObject* probe = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, codes, 7);
        PyObject* lower = probe ? PyObject_CallMethod(probe, "lower", nullptr) : nullptr;
        Py_XDECREF(probe);
        if (!lower) return nullptr;
        bool final_before = PyUnicode_READ_CHAR(lower, 1) == FINAL_SIGMA;
        bool final_after =
            PyUnicode_READ_CHAR(lower, PyUnicode_GET_LENGTH(lower) - 1) == FINAL_SIGMA;
        found = !final_before ? CASED : final_after ? IGNORABLE : UNCASED;
        return lower;
    });
    known[code].store(found, std::memory_order_relaxed);
    return found;
}

template <class Char> bool meets_cased(const Char* codes, int64_t length, int64_t from, int step) {
    for (int64_t i = from + step; 0 <= i && i < length; i += step)
        if (Casing found = casing(codes[i]); found != IGNORABLE) return found == CASED;
    return false;
}

class Encoder {
  public:
    // With `words_only`, what is neither ASCII nor matched by \w becomes a space.
    Encoder(bool lower, bool words_only) : lower(lower), words_only(words_only) {
        static std::atomic<uint32_t> tables[4][0x10000];
        known = tables[2 * lower + words_only];
    }

    // Gives the end of what it wrote, and may write 3 bytes more. A string that is all ASCII
    // keeps its case, since the caller lowers ASCII faster.
    uint8_t* write(const String& string, uint8_t* out, Interrupts& interrupts) {
        if (string.ascii) return std::memcpy(out, string.data, string.length), out + string.length;
        for (size_t from = 0; from < string.length; from += PIECE) {
            size_t to = std::min<size_t>(from + PIECE, string.length);
            if (string.width == 1) out = write<Py_UCS1>(string, from, to, out);
            if (string.width == 2) out = write<Py_UCS2>(string, from, to, out);
            if (string.width == 4) out = write<Py_UCS4>(string, from, to, out);
            interrupts.after(to - from);
        }
        return out;
    }

  private:
    static constexpr size_t PIECE = 1 << 16;

    template <class Char>
    uint8_t* write(const String& string, size_t from, size_t to, uint8_t* out) {
        const Char* codes = static_cast<const Char*>(string.data);
        const std::atomic<uint32_t>* table = known;
        for (size_t i = from; i < to; i++) {
            uint32_t code = codes[i];
            uint32_t bytes = code < 0x10000 ? table[code].load(std::memory_order_relaxed) : 0;
            if (__builtin_expect(!bytes, 0)) bytes = work_out(codes, string.length, i);
            std::memcpy(out, &bytes, 4);
            // Comparisons would become branches, which fail at each word of a script like Cyrillic.
            auto above = [&](uint64_t limit) { return (limit - bytes) >> 63; };
            out += 1 + above(0xFF) + above(0xFFFF) + (sizeof(Char) == 4 ? above(0xFFFFFF) : 0);
        }
        return out;
    }

    template <class Char>
    __attribute__((noinline)) uint32_t work_out(const Char* codes, size_t length, size_t at) {
        uint32_t code = codes[at];
        if (lower && code == CAPITAL_SIGMA) {
            bool final = meets_cased(codes, length, at, -1) && !meets_cased(codes, length, at, 1);
            return utf8(final ? FINAL_SIGMA : FINAL_SIGMA + 1);
        }
        // The one character whose lower case is two.
        uint32_t bytes = lower && code == DOTTED_CAPITAL_I
                             ? 'i' | kept(DOT_ABOVE) << 8
                             : kept(lower ? Py_UNICODE_TOLOWER(code) : code);
        if (code < 0x10000) known[code].store(bytes, std::memory_order_relaxed);
        return bytes;
    }

    uint32_t kept(uint32_t code) const {
        return words_only && code >= 0x80 && !Py_UNICODE_ISALNUM(code) ? ' ' : utf8(code);
    }

    bool lower, words_only;
    std::atomic<uint32_t>* known;  // What each character becomes, or 0 until it is first met.
};

}  // namespace text
