#pragma once
#include "simd/vectors.h"

// Which of `width` weights, a multiple of 4, are above the threshold in size. NaN is.
INLINE unsigned large_bits(const float* weights, int width, float threshold) {
    unsigned bits = 0;
#if defined(__SSE2__)
    for (int k = 0; k < 16 && k < width; k += 4) {
        const __m128 sizes = _mm_andnot_ps(_mm_set1_ps(-0.0f), _mm_loadu_ps(weights + k));
        bits |= _mm_movemask_ps(_mm_cmpnle_ps(sizes, _mm_set1_ps(threshold))) << k;
    }
#else
    for (int k = 0; k < width; k++) bits |= unsigned(!(std::abs(weights[k]) <= threshold)) << k;
#endif
    return bits;
}
