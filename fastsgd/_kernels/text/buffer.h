// Arrays that grow without copying, and that give their memory back to the system when freed.
#pragma once
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#ifdef __has_feature
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__  // As GCC does.
#endif
#endif

namespace text {

// malloc keeps freed blocks of up to 32 MB, which would count twice beside the finished matrix.
// The sanitizers see only what malloc gives.
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
constexpr size_t SMALLEST_MAPPING = 256 << 10;

inline void* remap(void* old, size_t old_bytes, size_t bytes) {
    void* pages = old ? mremap(old, old_bytes, bytes, MREMAP_MAYMOVE)
                      : mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    madvise(pages, bytes, MADV_HUGEPAGE);
    return pages;
}
#else
constexpr size_t SMALLEST_MAPPING = SIZE_MAX;

inline void* remap(void*, size_t, size_t) { throw std::bad_alloc(); }
#endif

// Room for plain values. The owner keeps count of how many are in use.
template <class T> class Buffer {
  public:
    Buffer() = default;
    explicit Buffer(size_t count) { resize(count); }
    Buffer(Buffer&& other) noexcept { swap(other); }
    Buffer& operator=(Buffer&& other) noexcept { return swap(other), *this; }
    ~Buffer() { mapped ? void(munmap(items, room * sizeof(T))) : std::free(items); }

    static Buffer zeros(size_t count) {
        Buffer buffer(count);
        if (!buffer.mapped) std::memset(buffer.items, 0, count * sizeof(T));
        return buffer;
    }

    T* data() const { return items; }
    T& operator[](size_t i) const { return items[i]; }

    // Keeps the contents, but may move them.
    T* reserve(size_t count) {
        if (count > room || !items) resize(std::max(count, 2 * room));
        return items;
    }

    void resize(size_t count) {
        count = std::max<size_t>(count, 1);
        size_t bytes = count * sizeof(T);
        void* moved;
        if (mapped) {
            moved = remap(items, room * sizeof(T), bytes);
        } else if (bytes >= SMALLEST_MAPPING) {
            moved = remap(nullptr, 0, bytes);
            if (items) std::memcpy(moved, items, room * sizeof(T));
            std::free(items);
            mapped = true;
        } else if (!(moved = std::realloc(items, bytes))) {
            throw std::bad_alloc();
        }
        items = static_cast<T*>(moved), room = count;
    }

  private:
    void swap(Buffer& other) {
        std::swap(items, other.items), std::swap(room, other.room), std::swap(mapped, other.mapped);
    }

    T* items = nullptr;
    size_t room = 0;
    bool mapped = false;
};

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "words are read with the first byte lowest");

template <class T> inline T load(const void* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

inline int bit_length(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

// Terms are read and copied 16 bytes at a time, so this many must follow the last one.
constexpr size_t PADDING = 16;

inline void copy_padded(uint8_t* to, const uint8_t* from, size_t size) {
    size_t done = 0;
    do std::memcpy(to + done, from + done, 16);
    while ((done += 16) < size);
}

// A term, as a part of some bytes. Terms are handed on in windows, whose cache misses overlap.
struct Span {
    uint32_t start, size;
};

constexpr size_t WINDOW = 256;

}  // namespace text
