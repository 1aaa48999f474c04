from libc.stdint cimport int32_t, int64_t, uint32_t


cdef extern from "simd/table.h" nogil:
    ctypedef struct Row:
        const int32_t* columns
        const void* values
        int64_t length

    ctypedef struct Weights:
        void* data
        int64_t slots, outputs
        void* kept

    enum:
        KEPT_BYTES

    ctypedef struct ScaledStep:
        double scale, scale_sum, l1_due
        bint averaged, l1

    ctypedef struct AdaptiveStep:
        double stiffness, offset, l1_due, l2_due, mean_count, floor, limit
        bint scale_free

    ctypedef struct Monomials:
        int64_t degree, n_columns, n_buckets
        bint distinct
        const int32_t* shifts
        int32_t* starts
        uint32_t* seen
        int64_t seen_size
        uint32_t stamp, per_bucket
        const void* weights
        int64_t record_size

    ctypedef struct Factors:
        int64_t degree, count
        bint distinct
        void* scratch
        uint32_t seed
        double start, stiffness, floor, strength

    ctypedef struct Survey:
        int64_t outside, non_finite, zeros, ones, descents
        double squares

    ctypedef struct Primitives:
        void (*survey)(Row, int64_t, Survey*) noexcept nogil
        void (*sort)(Row, int32_t*, void*) noexcept nogil
        double (*squares)(Row) noexcept nogil
        void (*dot)(Row, Weights, double*) noexcept nogil
        void (*scaled_update)(Row, Weights, const double*, const ScaledStep*) noexcept nogil
        void (*adaptive_scores)(Row, Weights, const AdaptiveStep*, double*) noexcept nogil
        void (*adaptive_update)(Row, Weights, const double*, const AdaptiveStep*) noexcept nogil
        int64_t (*expand)(Row, Monomials, int32_t*, void*) noexcept nogil
        void (*factor_dot)(Row, Weights, Factors, double*) noexcept nogil
        void (*factor_scores)(Row, Weights, Factors, const AdaptiveStep*, double*) noexcept nogil
        void (*factor_update)(
            Row, Weights, Factors, const AdaptiveStep*, const double*
        ) noexcept nogil
