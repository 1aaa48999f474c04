// Austin Appleby's MurmurHash3 in its 32-bit form with seed 0, by which scikit-learn finds columns.
#pragma once
#include "buffer.h"

namespace text {

inline uint32_t rotate(uint32_t word, int by) { return word << by | word >> (32 - by); }

inline uint32_t murmur(const uint8_t* bytes, uint32_t size) {
    auto scramble = [](uint32_t word) { return rotate(word * 0xCC9E2D51, 15) * 0x1B873593; };
    auto absorb = [&](uint32_t state, const uint8_t* word) {
        return rotate(state ^ scramble(load<uint32_t>(word)), 13) * 5 + 0xE6546B64;
    };
    // Some words are absorbed whether the term has them or not, which is cheaper than a branch.
    constexpr uint32_t ALWAYS = 3;
    uint32_t states[ALWAYS + 1] = {0};
    for (uint32_t i = 0; i < ALWAYS; i++) states[i + 1] = absorb(states[i], bytes + 4 * i);
    uint32_t words = size / 4, state = states[std::min(words, ALWAYS)];
    for (uint32_t i = ALWAYS; i < words; i++) state = absorb(state, bytes + 4 * i);
    state ^= scramble(load<uint32_t>(bytes + 4 * words) & ((1u << size % 4 * 8) - 1)) ^ size;
    state = (state ^ state >> 16) * 0x85EBCA6B;
    state = (state ^ state >> 13) * 0xC2B2AE35;
    return state ^ state >> 16;
}

}  // namespace text
