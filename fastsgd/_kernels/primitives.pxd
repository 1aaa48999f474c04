from libc.stdint cimport int32_t, int64_t, uint32_t


cdef extern from "simd/table.h" nogil:
    ctypedef struct Row:
        const int32_t* columns
        const void* values
        int64_t length

    ctypedef struct Weights:
        void* data
        int64_t slots, outputs, stride
        void* kept

    ctypedef struct SparseWeights:
        const void* offsets
        const int32_t* outputs
        const void* values
        int64_t offset_size, n_outputs

    enum:
        KEPT_BYTES

    ctypedef struct ScaledStep:
        double scale, scale_sum, l1_due
        bint averaged, l1

    ctypedef struct AdaptiveStep:
        double damping, offset, l1_due, l2_due, mean_count, floor, limit, per_lag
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
        double start, damping, floor, strength

    ctypedef struct Scan:
        int64_t outside, non_finite, zeros, ones, descents
        double squares

    ctypedef struct WidePrimitives:
        double (*dot)(Row, const double*) noexcept nogil
        double (*weighted_dot)(Row, const double*, const double*) noexcept nogil
        void (*add)(Row, double, double*) noexcept nogil
        void (*add_outer)(Row, double, int64_t, double*) noexcept nogil
        void (*dots)(Row, const double*, int64_t, double*) noexcept nogil
        void (*adds)(Row, const double*, int64_t, double*) noexcept nogil

    enum:
        GRAM_RBF, GRAM_POLY, GRAM_LINEAR, GRAM_EXP_DOT, PANEL

    ctypedef struct Basis:
        int kind
        int64_t degree
        double gamma, coef0
        int64_t padded, n_columns
        const double* squares
        const double* values
        const int64_t* offsets
        const int32_t* members

    ctypedef struct Wants:
        int64_t padded
        double* scores
        double* low
        double* high
        double* bends

    ctypedef struct Choice:
        int64_t index
        double value

    ctypedef struct GramPrimitives:
        void (*fill)(Basis, const Row*, int64_t, double**, const double*, double*) noexcept nogil
        void (*whiten)(
            const double*, int64_t, int64_t, const double*, int64_t, void*
        ) noexcept nogil
        void (*combine)(const double*, double, int64_t, double*) noexcept nogil
        Choice (*shift)(Wants, const double*, const double*, double) noexcept nogil
        Choice (*partner)(Wants, const double*, int64_t) noexcept nogil

    ctypedef struct Primitives:
        GramPrimitives gram
        WidePrimitives wide
        void (*scan)(Row, int64_t, Scan*) noexcept nogil
        void (*sort)(Row, int32_t*, void*) noexcept nogil
        double (*squares)(Row) noexcept nogil
        int64_t (*nonzeros)(Row) noexcept nogil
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
        void (*sparse_dot)(Row, SparseWeights, void*, double*) noexcept nogil
